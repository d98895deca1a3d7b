#include "analysis/calls.h"
#include "driver/commands.h"
#include "driver/folder.h"
#include "driver/generate.h"
#include "driver/load.h"
#include "driver/report.h"
#include "driver/words.h"
#include "ir/text.h"
#include "ir/walk.h"

#include <algorithm>
#include <cstdio>

namespace ebbtide::driver {
namespace {

/// The derivatives that DIR is to hold.
struct Plan {
    std::vector<Wish> wishes;
    std::vector<Resolved> resolved;
    std::vector<ir::Diagnostic> dropped; ///< Earlier ones that it will lose.
};

ir::Diagnostic dropped(const Wish& wish, const std::string& reason) {
    return {{},
            "the earlier " + mode_name(wish.mode) + " of " + in_quotes(wish.head) + " is dropped: " + reason};
}

/// A file has one replacement, so earlier derivatives are made again together with the new one.
Plan plan_with_earlier(const std::vector<ir::Program>& programs, const Wish& wish, const Resolved& resolved,
                       const std::vector<Wish>& earlier) {
    Plan plan;
    // Sorted, so that the bytes do not depend on the order of the commands.
    std::map<std::pair<std::string, transform::Mode>, std::pair<Wish, Resolved>> chosen;
    chosen[{resolved.request.head, wish.mode}] = {wish, resolved};
    for (const Wish& old : earlier) {
        try {
            const Resolved again = resolve(programs, old);
            chosen.insert({{again.request.head, old.mode}, {old, again}});
        } catch (const ir::Refusal& refusal) {
            plan.dropped.push_back(dropped(old, refusal.what()));
        }
    }
    for (const auto& [key, entry] : chosen) {
        plan.wishes.push_back(entry.first);
        plan.resolved.push_back(entry.second);
    }
    return plan;
}

Plan plan_alone(const Wish& wish, const Resolved& resolved, const std::vector<Wish>& earlier,
                const std::string& reason) {
    Plan plan{{wish}, {resolved}};
    for (const Wish& old : earlier)
        if (old.mode != wish.mode || old.head != wish.head) plan.dropped.push_back(dropped(old, reason));
    return plan;
}

void print_remarks(const ir::Program& program, const std::string& derivative) {
    std::set<std::tuple<std::string, int, std::string>> remarks;
    for (const std::string& key : analysis::callees_first(program, derivative)) {
        const ir::Routine& routine = program.routines.at(key);
        if (routine.origin != ir::Origin::Generated) continue;
        ir::for_each_stmt(routine.body, [&](const ir::Stmt& stmt) {
            if (!stmt.remark.empty() && stmt.position.file)
                remarks.emplace(*stmt.position.file, stmt.position.line, stmt.remark);
        });
    }
    for (const auto& [file, line, remark] : remarks)
        std::printf("%s:%d: remark: %s\n", file.c_str(), line, remark.c_str());
}

void print_summary(const Plan& plan, const Resolved& wanted, const std::vector<Derivatives>& derivatives) {
    // derive_all keeps the order of the programs, and of the wishes within each.
    std::vector<Resolved> order = plan.resolved;
    std::stable_sort(order.begin(), order.end(),
                     [](const Resolved& a, const Resolved& b) { return a.program < b.program; });
    auto wish = order.begin();
    for (const Derivatives& derived : derivatives)
        for (const std::string& key : derived.heads) {
            const ir::Routine& routine = derived.program.routines.at(key);
            const bool is_new = &wish->head() == &wanted.head() && wish->request.mode == wanted.request.mode;
            ++wish;
            if (is_new) print_remarks(derived.program, key);
            std::vector<std::string> parameters;
            parameters.reserve(routine.parameters.size());
            for (const ir::Var& parameter : routine.parameters) parameters.push_back(parameter->name);
            std::printf("%s %s(%s)\n", is_new ? "made" : "kept", routine.name.c_str(),
                        joined(parameters).c_str());
        }
}

} // namespace

int write_derivative(const Options& options) {
    const Wish wish = expand_head(options.wish);
    const std::optional<Manifest> earlier = options.print_ir ? std::nullopt : read_manifest(options.folder);
    const std::vector<Wish> earlier_wishes = earlier ? earlier->derivatives : std::vector<Wish>{};
    const bool keeps_earlier = earlier && have_same_input(*earlier, options);
    const std::vector<ir::Program> programs =
        load_programs(options, {wish}, keeps_earlier ? earlier_wishes : std::vector<Wish>{});
    const Resolved resolved = resolve(programs, wish);
    transform::ScheduleOptions schedule;
    if (options.grain) schedule.grain = *options.grain;
    if (options.print_ir) {
        std::fputs(ir::to_text(derive_all(programs, {resolved}, schedule).front().program).c_str(), stdout);
        return exit_done;
    }

    Plan plan = keeps_earlier
                    ? plan_with_earlier(programs, wish, resolved, earlier_wishes)
                    : plan_alone(wish, resolved, earlier_wishes, "it was made from other files or flags");
    std::vector<Derivatives> derivatives;
    try {
        derivatives = derive_all(programs, plan.resolved, schedule);
    } catch (const ir::Refusal& refusal) {
        if (plan.wishes.size() == 1) throw;
        // The fault may lie in an earlier head, which must not stand in the way of this one.
        plan = plan_alone(wish, resolved, earlier_wishes,
                          std::string("an earlier one is now refused: ") + refusal.what());
        derivatives = derive_all(programs, plan.resolved, schedule);
    }
    Bundle bundle = make_bundle(programs, derivatives, options);
    bundle.manifest.derivatives = plan.wishes;

    require_free_places(options.folder, bundle, earlier, options.library);
    std::optional<FileUpdate> library;
    if (!options.library.empty()) {
        const ScratchFolder scratch;
        const Path built = build_library(bundle, options.link_flags, Purpose::Use, scratch.path());
        library = {options.library, read_file(built), true};
    }
    const std::size_t changed = write_folder(options.folder, bundle, earlier, library);

    report(plan.dropped, "warning");
    print_summary(plan, resolved, derivatives);
    for (const Unit& unit : bundle.manifest.units)
        if (unit.role == Unit::Role::Replacement)
            std::printf("compile %s in place of %s\n", (Path(options.folder) / unit.file).c_str(),
                        unit.replaces.c_str());
    std::printf("%s: %s changed\n", (options.folder + (library ? " and " + options.library : "")).c_str(),
                counted(changed, "file").c_str());
    return exit_done;
}

} // namespace ebbtide::driver
