#include "driver/check/live/live_runner.h"

#include "driver/check/live/probe.h"
#include "driver/words.h"

#include <algorithm>
#include <cmath>

namespace ebbtide::driver {
namespace {

int step_of(Entry entry) {
    return entry == Entry::Original  ? step::original
           : entry == Entry::Tangent ? step::tangent
                                     : step::adjoint;
}

} // namespace

LiveRunner::LiveRunner(StoppedProgram& program, Problem& open_problem)
    : Runner(open_problem), survey(survey_slots(program, open_problem)), program_(program), places_{0} {
    for (const Slot& slot : problem.slots)
        places_.push_back(places_.back() + slot.size() * (slot.has_derivative() ? 2 : 1));
    Script script{.values = places_.back()};
    for (std::size_t k = 0; k < problem.slots.size(); ++k)
        if (problem.slots[k].size() > 0) add_transfer(script, EBBTIDE_FETCH, k, false);
    program.run(script);
    if (!script.failure.empty()) throw ir::Refusal({}, "the program's copy " + script.failure, "");
    for (std::size_t k = 0; k < problem.slots.size(); ++k) {
        std::vector<double>& values = on_arrival.emplace_back(fetched(k, false));
        for (std::size_t i = 0; i < values.size(); ++i)
            if (!std::isfinite(values[i])) {
                open_problem.slots[k].unset.insert(i);
                values[i] = 0;
            }
    }
}

std::size_t LiveRunner::place_of(std::size_t slot, bool of_derivative) const {
    return places_[slot] + (of_derivative ? problem.slots[slot].size() : 0);
}

std::span<double> LiveRunner::shared(std::size_t slot, bool of_derivative) const {
    return program_.values.part(place_of(slot, of_derivative), problem.slots[slot].size());
}

std::vector<double> LiveRunner::fetched(std::size_t slot, bool of_derivative) const {
    const std::span<double> values = shared(slot, of_derivative);
    return {values.begin(), values.end()};
}

Instruction& LiveRunner::add_transfer(Script& script, ebbtide_action action, std::size_t slot,
                                      bool of_derivative) const {
    const bool is_twin = of_derivative && has_twin(problem, problem.slots[slot]);
    if (is_twin) action = action == EBBTIDE_STORE ? EBBTIDE_STORE_TWIN : EBBTIDE_FETCH_TWIN;
    Instruction& transfer = of_derivative && !is_twin ? script.add(action, step::derivatives_of(slot))
                                                      : survey.add_visit(script, action, slot);
    transfer.at = static_cast<std::int64_t>(place_of(slot, of_derivative));
    transfer.count = static_cast<std::int64_t>(problem.slots[slot].size());
    return transfer;
}

void LiveRunner::add_preparation(Script& script) const {
    for (const Twin& twin : survey.twins)
        script.add(twin.holds_pointers ? EBBTIDE_TWIN_COPY : EBBTIDE_TWIN_ZEROS, 0, twin.end - twin.start)
            .at = twin.start;
    script.add(EBBTIDE_RELOCATE);
    std::vector<std::int64_t> bounds;
    for (std::size_t k = 0; k < problem.slots.size(); ++k) {
        const Slot& slot = problem.slots[k];
        if (slot.has_derivative() && !survey.answers[k].empty() && !has_twin(problem, slot))
            survey.add_visit(script, EBBTIDE_STEP, k);
        for (std::size_t d = 0; is_sized_by_head(problem, slot) && d < slot.var->shape.size(); ++d) {
            const Bounds known = slot.is_ragged ? Bounds{} : slot.bounds[d];
            bounds.insert(bounds.end(), {known.lower, known.upper});
        }
    }
    script.add(EBBTIDE_STEP, step::prepare);
    script.answer(0, bounds);
}

void LiveRunner::add_inputs(Script& script, Entry entry, const Vectors& values,
                            const Vectors& derivatives) const {
    script.values = places_.back();
    for (std::size_t k = 0; k < problem.slots.size(); ++k) {
        const Slot& slot = problem.slots[k];
        if (slot.wrt) {
            std::ranges::copy(values[k], shared(k, false).begin());
            for (const std::size_t i : slot.unset) shared(k, false)[i] = std::nan("");
            add_transfer(script, EBBTIDE_STORE, k, false);
        }
        if (!slot.has_derivative() || entry == Entry::Original) continue;
        if (k < derivatives.size() && !derivatives[k].empty())
            std::ranges::copy(derivatives[k], shared(k, true).begin());
        else
            std::ranges::fill(shared(k, true), 0);
        add_transfer(script, EBBTIDE_STORE, k, true);
    }
}

State LiveRunner::call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const {
    return evaluate(entry, values, derivatives, threads, [](const Slot&) { return true; });
}

State LiveRunner::outputs_at(const Vectors& values) const {
    return evaluate(Entry::Original, values, {}, 1, [](const Slot& slot) { return slot.of; });
}

State LiveRunner::evaluate(Entry entry, const Vectors& values, const Vectors& derivatives, int threads,
                           bool (*wanted)(const Slot&)) const {
    const std::vector<Slot>& slots = problem.slots;
    Script script{.threads = threads};
    if (entry != Entry::Original) add_preparation(script);
    add_inputs(script, entry, values, derivatives);
    script.add(EBBTIDE_STEP, step_of(entry));
    std::map<std::size_t, std::size_t> fetches;
    for (std::size_t k = 0; k < slots.size(); ++k) {
        if (slots[k].size() == 0 || !wanted(slots[k])) continue;
        if (slots[k].wrt || entry != Entry::Adjoint) fetches[script.instructions.size()] = k;
        add_transfer(script, EBBTIDE_FETCH, k, false);
        if (slots[k].has_derivative() && entry != Entry::Original)
            add_transfer(script, EBBTIDE_FETCH, k, true);
    }
    program_.run(script);

    State state{.values = Vectors(slots.size()),
                .derivatives = Vectors(slots.size()),
                .failure = script.failure,
                .is_in_team = script.is_in_team};
    for (std::size_t k = 0; k < slots.size(); ++k) {
        if (!wanted(slots[k])) continue;
        std::vector<double>& after = state.values[k] = fetched(k, false);
        for (const std::size_t i : slots[k].unset)
            if (!std::isfinite(after[i])) after[i] = 0;
        if (slots[k].has_derivative() && entry != Entry::Original) state.derivatives[k] = fetched(k, true);
    }
    if (!state.failure.empty()) return state;
    for (const auto& [at, k] : fetches)
        if (script.instructions[at].seen != script.instructions[at].count)
            state.failure = "left " + in_quotes(slots[k].name) + " with another size";
    for (const Twin& twin : survey.twins)
        if (twin.start == script.overrun)
            state.failure = "wrote outside the derivative of " + in_quotes(slots[twin.slot].name);
    return state;
}

Timing LiveRunner::time(Entry entry, const Vectors& derivatives, int threads) const {
    Timing timing{.seconds = INFINITY};
    // The first script shows how often a call must be repeated to be measured, and how often there is time
    // to.
    std::int64_t repeats = 1;
    for (int rounds = 2, pass = 0; pass < 2; ++pass) {
        Script script{.threads = threads};
        if (entry != Entry::Original) add_preparation(script);
        std::vector<std::size_t> calls;
        for (int round = 0; round < rounds; ++round) {
            add_inputs(script, entry, on_arrival, derivatives);
            calls.push_back(script.instructions.size());
            script.add(EBBTIDE_STEP, step_of(entry), repeats);
        }
        program_.run(script);
        if (!script.failure.empty()) return {.failure = script.failure};
        if (pass == 0) timing.more_bytes = script.instructions[calls.front()].more_bytes;
        for (const std::size_t at : calls)
            timing.seconds =
                std::min(timing.seconds, 1e-9 * static_cast<double>(script.instructions[at].nanoseconds) /
                                             static_cast<double>(repeats));
        repeats = static_cast<std::int64_t>(std::clamp(2e-5 / timing.seconds, 1.0, 1e3));
        rounds = static_cast<int>(std::clamp(1 / timing.seconds, 2.0, 30.0));
    }
    return timing;
}

} // namespace ebbtide::driver
