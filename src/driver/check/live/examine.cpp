#include "analysis/calls.h"
#include "driver/check/live/driver_file.h"
#include "driver/check/live/gate.h"
#include "driver/check/live/live_runner.h"
#include "driver/check/live/probe.h"
#include "driver/check/promises.h"
#include "driver/check/ranks/joint.h"
#include "driver/check/ranks/messages.h"
#include "driver/check/ranks/settings.h"
#include "driver/check/subject.h"
#include "driver/compile/outline.h"
#include "driver/words.h"
#include "ir/build.h"

#include <algorithm>
#include <cstdio>
#include <sched.h>

namespace ebbtide::driver {
namespace {

/// The Fortran files that hold nothing which the head calls. None, if it calls into an included file.
std::set<std::string> untimed_files(const Problem& problem, const Bundle& bundle) {
    std::set<std::string> reached;
    for (const std::string& key : analysis::callees_first(*problem.program, problem.key))
        if (const ir::Routine& routine = problem.program->routines.at(key);
            routine.language == ir::Language::Fortran && routine.origin != ir::Origin::External &&
            routine.position.file)
            reached.insert(full_path(*routine.position.file));
    std::set<std::string> untimed;
    for (const Unit& unit : bundle.manifest.units) {
        const bool is_original = unit.role == Unit::Role::Original;
        if (!is_original && unit.role != Unit::Role::Replacement) continue;
        const bool is_reached = reached.erase(full_path(is_original ? unit.file : unit.replaces)) > 0;
        if (is_original && !is_reached && unit.language == ir::Language::Fortran) untimed.insert(unit.file);
    }
    if (!reached.empty()) untimed.clear();
    return untimed;
}

Launch build_with_probe(const Subject& subject, const Problem& problem, Purpose purpose,
                        const Path& scratch) {
    const Options& options = subject.options;
    const std::string& driver = options.check.driver;
    const bool wants_public_head =
        !driver.empty() && find_word(lower_case(read_file(driver)), "ebbtide_head") != std::string::npos;
    ProgramPlan plan{.link_flags = options.link_flags, .purpose = purpose};
    Bundle bundle =
        bundle_for(subject, purpose == Purpose::Check ? testing_grain : transform::ScheduleOptions().grain,
                   [&](ir::Program& program, const std::string& tangent, const std::string& adjoint) {
                       add_gate(program, problem, plan);
                       add_probe(program, problem, tangent, adjoint);
                       if (wants_public_head) add_public_head(program, subject.entrance);
                   });
    const bool has_mpi = options.check.ranks > 0 || calls_mpi(problem);
    add_rank_runtime(bundle, has_mpi);
    add_probe_runtime(bundle);
    if (!driver.empty()) {
        const auto& file = subject.entrance.head().position.file;
        const auto own = options.own_flags.find(file ? *file : "");
        plan.main = add_driver_file(
            bundle, driver, own == options.own_flags.end() ? std::vector<std::string>() : own->second);
    }
    plan.untimed = untimed_files(problem, bundle);
    return {.program = build_program(bundle, plan, scratch),
            .arguments = options.check.run.value_or(std::vector<std::string>()),
            .ranks = options.check.ranks,
            .has_mpi = has_mpi,
            .reads_input = true,
            .is_timed = purpose == Purpose::Time,
            .timeout_seconds = options.check.timeout_seconds};
}

std::string describe(const Problem& problem, const Slot& slot, const std::vector<double>& values) {
    if (values.empty()) return slot.name + " has no elements";
    const char* format = ir::is_real(slot.var->type) ? "%g" : "%.0f";
    const auto [low, high] = std::ranges::minmax(values);
    return slot.name + shape_text(problem, slot) + " = " + formatted(format, low) +
           (low == high ? "" : ":" + formatted(format, high)) +
           (slot.origin.empty() ? "" : " (" + slot.origin + ")") +
           (slot.unset.empty() ? "" : ", but for " + std::to_string(slot.unset.size()) + " not finite");
}

/// All that the head keeps in the program starts afresh, but it may also read a clock or a file that it
/// wrote.
std::optional<Finding> find_drift(const LiveRunner& runner, const Precision& precision) {
    const State first = runner.call(Entry::Original, runner.on_arrival, {}, 1);
    const State second = runner.call(Entry::Original, runner.on_arrival, {}, 1);
    if (!first.failure.empty() || find_non_finite(runner.problem, first.values)) return std::nullopt;
    for (std::size_t k = 0; k < first.values.size(); ++k) {
        const std::vector<double>& values = first.values[k];
        if (!runner.problem.slots[k].of || values == second.values[k] ||
            is_within_race(runner.problem, precision, values, second.values[k]))
            continue;
        const std::size_t i = std::ranges::mismatch(values, second.values[k]).in1 - values.begin();
        return Finding{.test = "original repeats",
                       .verdict = Verdict::Failed,
                       .notes = {"two calls from one state give different values of " +
                                 element_name(runner.problem, k, i) +
                                 "; it depends on a clock, a file or another process"},
                       .proves_nothing = true};
    }
    return std::nullopt;
}

/// On each rank.
int threads_to_time(int ranks) {
    const char* wish = std::getenv("OMP_NUM_THREADS");
    if (const long count = wish ? std::strtol(wish, nullptr, 10) : 0; count > 0)
        return static_cast<int>(count);
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::max(CPU_COUNT(&cores) / ranks, 1) : 1;
}

} // namespace

std::vector<Finding> examine_live(const Subject& subject) {
    const CheckOptions& options = subject.options.check;
    const std::vector<Problem> parts = pose_on_ranks(pose_live_problem, subject.original, options);
    const ScratchFolder scratch;
    StoppedProgram program(build_with_probe(subject, parts.front(), Purpose::Check, scratch.path()),
                           options.arrival, subject.original.head());
    Problem problem;
    const LiveRunner runner(program, parts, problem);
    const Precision precision = precision_of(problem);
    if (!subject.is_quiet) {
        std::printf("%s, in %s precision%s, at arrival %d, with\n", problem.head().name.c_str(),
                    precision.name.c_str(), ranks_text(problem, options).c_str(), options.arrival);
        for (std::size_t k = 0; k < problem.slots.size(); ++k)
            if (const Slot& slot = problem.slots[k];
                slot.var != problem.head().result && (slot.has_derivative() || slot.size() > 0))
                std::printf("  %s\n", describe(problem, slot, runner.on_arrival[k]).c_str());
    }
    if (runner.overlap.verdict == Verdict::Failed) return {runner.overlap};
    if (const std::optional<Finding> drift = find_drift(runner, precision)) return {*drift};
    const bool has_adjoint = subject.adjoint.request.mode == transform::Mode::Adjoint;
    std::vector<Finding> findings = test_promises(runner, precision, runner.on_arrival, has_adjoint);
    findings.insert(findings.begin(), runner.overlap);
    return findings;
}

void print_times(const Subject& subject) {
    const CheckOptions& options = subject.options.check;
    const std::vector<Problem> parts = pose_on_ranks(pose_live_problem, subject.original, options);
    const ScratchFolder scratch;
    StoppedProgram program(build_with_probe(subject, parts.front(), Purpose::Time, scratch.path()),
                           options.arrival, subject.original.head());
    Problem problem;
    const LiveRunner runner(program, parts, problem);
    const Vectors direction = randomised(problem, input_scales(problem, runner.on_arrival), Draw::Direction);
    Vectors seed(problem.slots.size());
    for (std::size_t k = 0; k < seed.size(); ++k)
        seed[k].assign(problem.slots[k].of ? problem.slots[k].size() : 0, 1);
    seed = randomised(problem, seed, Draw::Seed);

    const int threads = threads_to_time(static_cast<int>(program.ranks()));
    const Timing original = runner.time(Entry::Original, {}, threads);
    std::printf("\n%-20s %10s %7s %14s\n",
                ("on " + (program.ranks() > 1 ? std::to_string(program.ranks()) + " x " : "") +
                 counted(threads, "thread"))
                    .c_str(),
                "seconds", "ratio", "extra memory");
    for (const auto& [name, timing] : {std::pair("original", original),
                                       std::pair("tangent", runner.time(Entry::Tangent, direction, threads)),
                                       std::pair("adjoint", runner.time(Entry::Adjoint, seed, threads))}) {
        if (name == std::string("adjoint") && subject.adjoint.request.mode != transform::Mode::Adjoint)
            continue;
        if (!timing.failure.empty())
            throw ir::Refusal({}, std::string("while it was timed, the ") + name + " " + timing.failure,
                              "timing calls it several times in a row");
        const double more =
            static_cast<double>(std::max<std::int64_t>(timing.more_bytes - original.more_bytes, 0));
        std::printf("%-20s %10.3e %7.2f %11.1f MB\n", name, timing.seconds, timing.seconds / original.seconds,
                    more / (1 << 20));
    }
}

} // namespace ebbtide::driver
