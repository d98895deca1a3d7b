#include "driver/check/directions.h"
#include "driver/check/extents.h"
#include "driver/check/inputs.h"
#include "driver/check/promises.h"
#include "driver/check/ranks/joint.h"
#include "driver/check/ranks/messages.h"
#include "driver/check/ranks/ranks_runner.h"
#include "driver/check/ranks/settings.h"
#include "driver/check/subject.h"
#include "driver/report.h"

#include <algorithm>
#include <cstdio>

namespace ebbtide::driver {
namespace {

using RunnerFor = std::function<std::unique_ptr<Runner>(const Problem&)>;

/// For each rank.
std::vector<Vectors> globals_at_start(std::vector<Problem> parts, const RunnerFor& runner_for) {
    std::vector<Vectors> values(parts.size(), Vectors(parts.front().slots.size()));
    if (std::ranges::none_of(parts.front().slots,
                             [](const Slot& slot) { return slot.var->scope == ir::Scope::Global; }))
        return values;
    // Only globals are read, and only those whose size is known by now.
    for (Problem& part : parts)
        for (Slot& slot : part.slots)
            if (slot.bounds_given) slot.bounds.assign(slot.bounds.size(), {});
    const Problem sized = join_problems(parts, {});
    const State state = runner_for(sized)->call(Entry::Start, {});
    if (!state.failure.empty()) throw ir::Refusal({}, "the compiled program " + state.failure, "");
    for (std::size_t rank = 0; rank < parts.size(); ++rank) values[rank] = part_of(sized, state.values, rank);
    return values;
}

Vectors starting_point(const std::vector<Problem>& parts) {
    std::vector<Vectors> points;
    for (const Problem& problem : parts) {
        Vectors& point = points.emplace_back(problem.slots.size());
        for (std::size_t k = 0; k < point.size(); ++k) {
            point[k].resize(problem.slots[k].size());
            for (std::int64_t i = 0; i < std::ssize(point[k]); ++i)
                point[k][i] = input_at(problem, k, i - problem.slots[k].before);
        }
    }
    return join_vectors(std::move(points));
}

void choose_inputs(std::vector<Problem>& parts, const RunnerFor& runner_for) {
    const std::vector<Vectors> at_start = globals_at_start(parts, runner_for);
    for (Problem& part : parts) {
        choose_defaults(part, at_start[part.rank]);
        find_extents(part);
    }
    for (bool grows = std::ranges::any_of(join_problems(parts, {}).slots, &Slot::is_guessed); grows;) {
        const Problem problem = join_problems(parts, {});
        const std::string failure = runner_for(problem)->call(Entry::Original, starting_point(parts)).failure;
        if (failure.find("wrote outside") == std::string::npos &&
            failure.find("was killed by signal 11") == std::string::npos)
            return;
        grows = false;
        for (Problem& part : parts) grows |= grow_guesses(part);
    }
}

} // namespace

std::vector<Finding> examine_made_up(const Subject& subject) {
    const Options& options = subject.options;
    const bool has_adjoint = subject.adjoint.request.mode == transform::Mode::Adjoint;
    const int directions = subject.tangent.request.directions;
    std::vector<Problem> parts = pose_on_ranks(pose_problem, subject.original, options.check);
    const Bundle bundle =
        bundle_for(subject, testing_grain,
                   [&](ir::Program& program, const std::string& tangent, const std::string& adjoint) {
                       if (directions > 1)
                           return add_wide_entries(program, parts.front(), tangent, adjoint, directions);
                       add_entries(program, parts.front(), tangent, adjoint);
                   });
    const ScratchFolder scratch;
    std::unique_ptr<StoppedRanks> ranks;
    Path library;
    if (options.check.ranks > 0 || calls_mpi(parts.front())) {
        ranks = start_callers(bundle, parts.front(), options, scratch.path());
        for (Problem& part : parts) give_world(part, ranks->world());
    } else {
        library = build_library(bundle, options.link_flags, Purpose::Check, scratch.path());
    }
    const RunnerFor runner_for = [&](const Problem& problem) -> std::unique_ptr<Runner> {
        if (ranks) return std::make_unique<RanksRunner>(problem, *ranks, options.check.timeout_seconds);
        return std::make_unique<LibraryRunner>(problem, library, options.check.timeout_seconds);
    };

    choose_inputs(parts, runner_for);
    const Vectors point = starting_point(parts);
    const Problem problem = join_problems(parts, point);
    const Precision precision = precision_of(problem);
    if (!subject.is_quiet)
        std::printf("%s, in %s precision%s, at\n%s", problem.head().name.c_str(), precision.name.c_str(),
                    ranks_text(problem, options.check).c_str(), describe_inputs(parts).c_str());
    const std::unique_ptr<Runner> runner = runner_for(problem);
    std::vector<Finding> findings = directions > 1
                                        ? test_directions(*runner, precision, point, directions, has_adjoint)
                                        : test_promises(*runner, precision, point, has_adjoint);
    if (std::ranges::count(findings, Verdict::Failed, &Finding::verdict) == 0) return findings;
    if (const std::optional<ir::Diagnostic> overrun = find_overrun(parts.front())) {
        for (Finding& finding : findings) finding.proves_nothing = true;
        if (!subject.is_quiet) report({*overrun}, "error");
    }
    return findings;
}

} // namespace ebbtide::driver
