#include "driver/check/blame.h"
#include "driver/check/inputs.h"
#include "driver/check/ranks/settings.h"
#include "driver/commands.h"
#include "driver/folder.h"
#include "driver/generate.h"
#include "driver/load.h"
#include "driver/own/in_check.h"
#include "driver/project/generated_sources.h"
#include "driver/report.h"
#include "driver/sources.h"
#include "driver/words.h"
#include "transform/second_order/second_order.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace ebbtide::driver {
using transform::Mode;
namespace {

/// The derivative in `mode` that --use DIR holds for the head, inputs and outputs of `wanted`.
Resolved find_in_folder(const std::vector<ir::Program>& programs, const Options& options,
                        const Manifest& manifest, const Resolved& wanted, Mode mode) {
    const std::string remedy = "run `ebbtide " + mode_name(mode) + "` into it with the same files and flags";
    const ir::Position folder = position_of(options.check.folder);
    if (!have_same_input(manifest, options))
        throw ir::Refusal(folder, "this folder was made from other files or flags", remedy);
    for (const Wish& wish : manifest.derivatives) {
        if (wish.jacobian || wish.is_port || wish.mode != mode ||
            wish.directions != wanted.request.directions)
            continue;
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

/// The tests run again, with a tangent that stops unless the Jacobian agrees with it. The folder of --use
/// holds no such tangent, so it is made afresh.
Finding examine_jacobian(Subject subject, const Wish& wish, const Examine& examine) {
    subject.options.wish = wish;
    subject.folder.reset();
    subject.owned = nullptr;
    subject.is_quiet = true;
    const std::vector<Finding> findings = examine(subject);
    const auto failed = std::ranges::find(findings, Verdict::Failed, &Finding::verdict);
    Finding finding = failed == findings.end() ? Finding{} : *failed;
    finding.test = "Jacobian against the tangent";
    return finding;
}

/// A derivative with a tape has no adjoint, and a folder of second derivatives need not hold one.
bool has_only_tangent(const Resolved& head, const std::optional<Bundle>& folder) {
    if (transform::reaches_tape(*head.program, head.request.head)) return true;
    const auto& file = head.head().position.file;
    return folder && file && is_generated_file(*file) &&
           std::ranges::count(folder->manifest.derivatives, Mode::Adjoint, &Wish::mode) == 0;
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

int check_derivatives(const Options& options, const std::string& owned_folder) {
    for (const CheckOptions& own : options_of_ranks(options.check)) require_well_formed(own);
    const Wish wish = expand_head(options.wish);
    const std::vector<ir::Program> programs = load_programs(options, {wish});
    Resolved adjoint = resolve(programs, wish);
    if (wish.jacobian) adjoint.request.directions = 1;
    if (runs_program(options.check) && std::exchange(adjoint.request.directions, 1) > 1)
        report(
            {{{},
              "on real data, the derivatives with one direction are checked in place of those with several",
              "check those on made-up inputs, without --run and --driver"}},
            "warning");
    const std::optional<OwnedInCheck> owned = find_owned(programs, options, owned_folder, adjoint);
    Resolved tangent = adjoint;
    tangent.request.mode = Mode::Tangent;
    tangent.request.keep_value = false;
    std::optional<Bundle> bundle;
    if (!options.check.folder.empty() && !(owned && owned->completes_folder)) {
        bundle = read_folder(options.check.folder);
        tangent = find_in_folder(programs, options, bundle->manifest, tangent, Mode::Tangent);
    }
    if (has_only_tangent(adjoint, bundle)) {
        adjoint = tangent;
        std::printf("%s is itself a derivative, and its tangent is checked alone\n",
                    adjoint.head().name.c_str());
    } else if (bundle) {
        adjoint = find_in_folder(programs, options, bundle->manifest, adjoint, Mode::Adjoint);
    }
    Subject subject{programs, options, adjoint, adjoint, tangent, adjoint, std::move(bundle)};
    subject.owned = owned ? &*owned : nullptr;
    if (owned) introduce_owned(subject);
    const Examine examine = runs_program(options.check) ? examine_live : examine_made_up;
    subject.options.wish.jacobian = false;
    std::vector<Finding> findings = examine(subject);
    if (wish.jacobian && std::ranges::count(findings, Verdict::Failed, &Finding::verdict) == 0)
        findings.push_back(examine_jacobian(subject, wish, examine));
    print_table(findings);

    const bool passed = std::ranges::count(findings, Verdict::Failed, &Finding::verdict) == 0;
    subject.is_quiet = true;
    if (passed && options.check.time) print_times(subject);
    std::fflush(stdout);
    const auto culprits = !passed && owned ? blame_owned(subject, examine) : std::vector<ir::Diagnostic>{};
    report(culprits, "error");
    // A folder's routines may have been edited, and those that the search generates would not be.
    if (shows_fault(findings) && culprits.empty() && !subject.folder && adjoint.request.mode == Mode::Adjoint)
        report({find_culprit(subject, examine)}, "error");
    std::printf("\ncheck %s\n", passed ? "passed" : "FAILED");
    return passed ? exit_done : exit_refused;
}

} // namespace ebbtide::driver
