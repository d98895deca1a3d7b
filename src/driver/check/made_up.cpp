#include "driver/check/directions.h"
#include "driver/check/extents.h"
#include "driver/check/inputs.h"
#include "driver/check/promises.h"
#include "driver/check/subject.h"
#include "driver/report.h"

#include <algorithm>
#include <cstdio>

namespace ebbtide::driver {
namespace {

Vectors globals_at_start(const LibraryRunner& runner) {
    const std::vector<Slot>& slots = runner.problem.slots;
    if (std::none_of(slots.begin(), slots.end(),
                     [](const Slot& slot) { return slot.var->scope == ir::Scope::Global; }))
        return Vectors(slots.size());
    // Only globals are read, and only those whose size is known by now.
    Problem sized = runner.problem;
    for (Slot& slot : sized.slots)
        if (slot.bounds_given) slot.bounds.assign(slot.bounds.size(), {});
    const State state =
        LibraryRunner(sized, runner.library, runner.timeout_seconds).call(Entry::Start, {}, {}, 1);
    if (!state.failure.empty()) throw ir::Refusal({}, "the compiled program " + state.failure, "");
    return state.values;
}

Vectors starting_point(const Problem& problem) {
    Vectors point(problem.slots.size());
    for (std::size_t k = 0; k < point.size(); ++k) {
        point[k].resize(problem.slots[k].size());
        for (std::int64_t i = 0; i < std::ssize(point[k]); ++i)
            point[k][i] = input_at(problem, k, i - problem.slots[k].before);
    }
    return point;
}

} // namespace

std::vector<Finding> examine_made_up(const Subject& subject) {
    const Options& options = subject.options;
    const int directions = subject.tangent.request.directions;
    Problem problem = pose_problem(subject.original, options.check);
    const Bundle bundle =
        bundle_for(subject, testing_grain,
                   [&](ir::Program& program, const std::string& tangent, const std::string& adjoint) {
                       if (directions > 1)
                           return add_wide_entries(program, problem, tangent, adjoint, directions);
                       add_entries(program, problem, tangent, adjoint);
                   });
    const ScratchFolder scratch;
    const LibraryRunner runner(problem,
                               build_library(bundle, options.link_flags, Purpose::Check, scratch.path()),
                               options.check.timeout_seconds);

    choose_defaults(problem, globals_at_start(runner));
    const Precision precision = precision_of(problem);
    find_extents(problem);
    const auto needs_room = [&] {
        if (std::ranges::none_of(problem.slots, &Slot::is_guessed)) return false;
        const std::string failure = runner.call(Entry::Original, starting_point(problem), {}, 1).failure;
        return failure.starts_with("wrote outside") || failure.starts_with("was killed by signal 11");
    };
    while (needs_room() && grow_guesses(problem)) {
    }
    if (!subject.is_quiet)
        std::printf("%s, in %s precision, at\n%s", problem.head().name.c_str(), precision.name.c_str(),
                    describe_inputs(problem).c_str());
    std::vector<Finding> findings =
        directions > 1 ? test_directions(runner, precision, starting_point(problem), directions)
                       : test_promises(runner, precision, starting_point(problem));
    if (std::ranges::count(findings, Verdict::Failed, &Finding::verdict) == 0) return findings;
    if (const std::optional<ir::Diagnostic> overrun = find_overrun(problem)) {
        for (Finding& finding : findings) finding.proves_nothing = true;
        if (!subject.is_quiet) report({*overrun}, "error");
    }
    return findings;
}

} // namespace ebbtide::driver
