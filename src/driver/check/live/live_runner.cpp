#include "driver/check/live/live_runner.h"

#include "driver/check/ranks/joint.h"

#include <algorithm>
#include <cmath>

namespace ebbtide::driver {

LiveRunner::LiveRunner(StoppedProgram& program, std::vector<Problem> parts, Problem& joint)
    : Runner(joint), program_(program), parts_(std::move(parts)) {
    std::vector<Survey> surveys = survey_slots(program, parts_);
    std::vector<Vectors> values;
    overlap = surveys.front().overlap;
    for (Problem& part : parts_) {
        const RankScripts& rank = ranks_.emplace_back(program, part, std::move(surveys[part.rank]));
        values.push_back(rank.on_arrival);
        if (overlap.verdict != Verdict::Failed) overlap = rank.survey.overlap;
    }
    on_arrival = join_vectors(std::move(values));
    joint = join_problems(parts_, on_arrival);
}

State LiveRunner::call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const {
    return evaluate(entry, values, derivatives, threads, [](const Slot&) { return true; });
}

State LiveRunner::outputs_at(const Vectors& values) const {
    return evaluate(Entry::Original, values, {}, 1, [](const Slot& slot) { return slot.of; });
}

State LiveRunner::evaluate(Entry entry, const Vectors& values, const Vectors& derivatives, int threads,
                           RankScripts::Wanted wanted) const {
    std::vector<Script> scripts;
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        scripts.push_back(ranks_[rank].call(entry, part_of(problem, values, rank),
                                            part_of(problem, derivatives, rank), wanted));
        scripts.back().threads = threads;
    }
    const std::optional<std::size_t> failed = program_.run(scripts);
    std::vector<State> states;
    states.reserve(ranks_.size());
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank)
        states.push_back(ranks_[rank].result(scripts[rank], entry, wanted));
    State state = join_states(std::move(states));
    if (failed) state.failure = scripts[*failed].failure;
    return state;
}

Timing LiveRunner::time(Entry entry, const Vectors& derivatives, int threads) const {
    Timing timing{.seconds = INFINITY};
    // The first script shows how often a call must be repeated to be measured, and how often there is time
    // to.
    std::int64_t repeats = 1;
    for (int rounds = 2, pass = 0; pass < 2; ++pass) {
        std::vector<Script> scripts;
        for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
            scripts.push_back(
                ranks_[rank].calls(entry, part_of(problem, derivatives, rank), rounds, repeats));
            scripts.back().threads = threads;
        }
        if (const std::optional<std::size_t> failed = program_.run(scripts))
            return {.failure = scripts[*failed].failure};
        std::vector<std::int64_t> slowest(rounds);
        for (const Script& script : scripts) {
            std::size_t round = 0;
            for (const Instruction& call : script.instructions) {
                if (call.step != step_of(entry)) continue;
                if (pass == 0 && round == 0) timing.more_bytes = std::max(timing.more_bytes, call.more_bytes);
                slowest[round] = std::max(slowest[round], call.nanoseconds);
                ++round;
            }
        }
        timing.seconds = std::min(timing.seconds, 1e-9 * static_cast<double>(std::ranges::min(slowest)) /
                                                      static_cast<double>(repeats));
        repeats = static_cast<std::int64_t>(std::clamp(2e-5 / timing.seconds, 1.0, 1e3));
        rounds = static_cast<int>(std::clamp(1 / timing.seconds, 2.0, 30.0));
    }
    return timing;
}

} // namespace ebbtide::driver
