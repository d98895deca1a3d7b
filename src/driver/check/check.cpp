#include "driver/check/extents.h"
#include "driver/check/inputs.h"
#include "driver/check/promises.h"
#include "driver/check/shim.h"
#include "driver/commands.h"
#include "driver/folder.h"
#include "driver/generate.h"
#include "driver/load.h"
#include "driver/report.h"
#include "driver/sources.h"
#include "driver/words.h"

#include <algorithm>
#include <cstdio>

namespace ebbtide::driver {
using transform::Mode;
namespace {

/// Low enough that threads run at the sizes of a check.
constexpr long default_grain = 2;

/// The derivative in `mode` that --use DIR holds for the head, inputs and outputs of `wanted`.
Resolved find_in_folder(const std::vector<ir::Program>& programs, const Options& options,
                        const Manifest& manifest, const Resolved& wanted, Mode mode) {
    const std::string remedy = "run `ebbtide " + mode_name(mode) + "` into it with the same files and flags";
    const ir::Position folder = position_of(options.check.folder);
    if (!have_same_input(manifest, options))
        throw ir::Refusal(folder, "this folder was made from other files or flags", remedy);
    for (const Wish& wish : manifest.derivatives) {
        if (wish.mode != mode) continue;
        const Resolved found = resolve(programs, wish);
        if (&found.head() == &wanted.head() && found.request.wrt == wanted.request.wrt &&
            found.request.of == wanted.request.of)
            return found;
    }
    throw ir::Refusal(folder,
                      "this folder has no " + mode_name(mode) + " of " + in_quotes(wanted.head().name) +
                          " with these inputs and outputs",
                      remedy);
}

Vectors globals_at_start(const Runner& runner) {
    const std::vector<Slot>& slots = runner.problem.slots;
    if (std::none_of(slots.begin(), slots.end(),
                     [](const Slot& slot) { return slot.var->scope == ir::Scope::Global; }))
        return Vectors(slots.size());
    // Only globals are read, and only those whose size is known by now.
    Problem sized = runner.problem;
    for (Slot& slot : sized.slots)
        if (slot.bounds_given) slot.bounds.assign(slot.bounds.size(), {});
    const State state = Runner{sized, runner.library, runner.timeout_seconds}.call(Entry::Start, {});
    if (!state.failure.empty()) throw ir::Refusal({}, "the compiled program " + state.failure, "");
    return state.values;
}

void print_table(const std::vector<Finding>& findings) {
    constexpr const char* verdicts[] = {"ok", "ok, at a kink", "FAILED"};
    std::printf("\n%-30s %9s %10s\n", "test", "error", "tolerance");
    for (const Finding& finding : findings) {
        const std::string figures =
            finding.error ? formatted("%9.1e", *finding.error) + formatted("%11.1e", finding.tolerance) : "";
        std::printf("%-30s %20s  %s\n", finding.test.c_str(), figures.c_str(),
                    verdicts[static_cast<int>(finding.verdict)]);
        for (const std::string& line : split(joined(finding.notes, "\n"), "\n"))
            std::printf("    %s\n", line.c_str());
    }
}

} // namespace

int check_derivatives(const Options& options) {
    require_well_formed(options.check);
    const Wish wish = expand_head(options.wish);
    const std::vector<ir::Program> programs = load_programs(options, {wish});
    Resolved adjoint = resolve(programs, wish);
    Resolved tangent = adjoint;
    tangent.request.mode = Mode::Tangent;
    tangent.request.keep_value = false;
    std::optional<Bundle> bundle;
    if (!options.check.folder.empty()) {
        bundle = read_folder(options.check.folder);
        tangent = find_in_folder(programs, options, bundle->manifest, tangent, Mode::Tangent);
        adjoint = find_in_folder(programs, options, bundle->manifest, adjoint, Mode::Adjoint);
    }
    Problem problem = pose_problem(adjoint, options.check);

    // With --use, only the signatures of these are needed.
    const std::vector<Derivatives> derivatives =
        derive_all(programs, {tangent, adjoint}, {options.grain.value_or(default_grain)});
    if (!bundle) bundle = make_bundle(programs, derivatives, options);
    const Derivatives& both = derivatives.front();
    add_shim(*bundle, problem, both.program.routines.at(both.heads[0]),
             both.program.routines.at(both.heads[1]));
    const ScratchFolder scratch;
    const Runner runner{problem, build_library(*bundle, options.link_flags, Purpose::Check, scratch.path()),
                        options.check.timeout_seconds};

    choose_defaults(problem, globals_at_start(runner));
    const Precision precision = precision_of(problem);
    find_extents(problem);
    std::printf("%s, in %s precision, at\n%s", problem.head().name.c_str(), precision.name.c_str(),
                describe_inputs(problem).c_str());
    const std::vector<Finding> findings = test_promises(runner, precision);
    print_table(findings);

    const bool passed = std::none_of(findings.begin(), findings.end(), [](const Finding& finding) {
        return finding.verdict == Verdict::Failed;
    });
    if (const auto overrun = passed ? std::nullopt : find_overrun(problem)) report({*overrun}, "error");
    std::printf("\ncheck %s\n", passed ? "passed" : "FAILED");
    return passed ? exit_done : exit_refused;
}

} // namespace ebbtide::driver
