#include "driver/commands.h"
#include "driver/compile/makefile.h"
#include "driver/folder.h"
#include "driver/load.h"
#include "driver/own/inclusion.h"
#include "driver/own/upkeep.h"
#include "driver/produce.h"
#include "driver/report.h"
#include "driver/words.h"
#include "ir/text.h"

#include <algorithm>
#include <cstdio>

namespace ebbtide::driver {
namespace {

/// A derivative that DIR is to hold.
struct Item {
    Wish wish;
    Resolved resolved;
    bool is_new = true;
};

/// A folder holds one derivative of each kind for a head and a target. Tangents sort first.
std::string kind_of(const Wish& wish) {
    if (wish.jacobian || wish.is_port) return kind_name(wish);
    return std::to_string(static_cast<int>(wish.mode)) + (wish.directions > 1 ? "v" : "");
}

std::string slot_of(const Wish& wish) { return kind_of(wish) + " " + ir::name_of(wish.target); }

struct Plan {
    /// Sorted, so that the bytes do not depend on the order of the commands.
    std::map<std::pair<std::string, std::string>, Item> items;
    std::vector<ir::Diagnostic> dropped; ///< Earlier ones that it will lose.

    void drop(const Wish& wish, const std::string& reason) {
        dropped.push_back(
            {{},
             "the earlier " + kind_name(wish) + " of " + in_quotes(wish.head) + " is dropped: " + reason});
    }

    /// Whether a new one has the name that `old` had.
    bool displaces(const std::string& head, const Wish& old) const {
        return items.contains({head, slot_of(old)}) || std::ranges::any_of(items, [&](const auto& entry) {
                   const Wish& wish = entry.second.wish;
                   return entry.first.first == head && kind_of(wish) == kind_of(old) && !wish.names_target &&
                          !old.names_target;
               });
    }

    /// Routines that would differ only in their targets get names that tell them apart.
    void name_targets() {
        std::map<std::pair<std::string, std::string>, int> namesakes;
        for (const auto& [key, item] : items)
            namesakes[{key.first, kind_of(item.wish)}] += item.wish.names_target ? 0 : 1;
        for (auto& [key, item] : items)
            if (namesakes[{key.first, kind_of(item.wish)}] > 1)
                item.resolved.request.names_target = item.wish.names_target = true;
    }

    /// `seed` and `harvest` can serve one only.
    const Item* running_in_place() const {
        for (const auto& [key, item] : items)
            if (item.resolved.head().excerpt) return &item;
        return nullptr;
    }

    /// In the order of derive_all's results.
    std::vector<Item> in_order() const {
        std::vector<Item> all;
        all.reserve(items.size());
        for (const auto& [key, item] : items) all.push_back(item);
        std::ranges::stable_sort(all, {}, [](const Item& item) { return item.resolved.program; });
        return all;
    }
};

Plan plan_new(const std::vector<ir::Program>& programs, const std::vector<Wish>& wishes) {
    Plan plan;
    std::vector<ir::Diagnostic> errors;
    for (const Wish& wish : wishes)
        collect_refusal(errors, [&] {
            const Resolved resolved = resolve(programs, wish);
            const auto key = std::pair(resolved.request.head, slot_of(wish));
            if (plan.items.contains(key) && plan.items.at(key).wish == wish) return;
            if (plan.items.contains(key))
                throw ir::Refusal(resolved.head().position,
                                  "the " + kind_name(wish) + " of " + in_quotes(wish.head) +
                                      " is asked for twice",
                                  "a folder holds one of each; join their inputs and outputs");
            if (resolved.head().excerpt && plan.running_in_place())
                throw ir::Refusal(
                    resolved.head().position,
                    "two derivatives would run in the place of their heads, and call the same 'seed'",
                    "generate each region or internal procedure, in each mode, into a folder of its own");
            plan.items[key] = {wish, resolved};
        });
    refuse_if_any(errors);
    plan.name_targets();
    return plan;
}

/// A file has one replacement, so earlier derivatives are made again together with the new ones.
Plan with_earlier(Plan plan, const std::vector<ir::Program>& programs, const std::vector<Wish>& earlier) {
    for (const Wish& old : earlier) {
        try {
            const Resolved again = resolve(programs, old);
            const auto key = std::pair(again.request.head, slot_of(old));
            if (plan.displaces(again.request.head, old)) continue;
            if (again.head().excerpt && plan.running_in_place())
                plan.drop(old, "only one derivative can run in the place of its head");
            else
                plan.items[key] = {old, again, false};
        } catch (const ir::Refusal& refusal) {
            plan.drop(old, refusal.what());
        }
    }
    return plan;
}

Plan without_earlier(Plan plan, const std::vector<Wish>& earlier, const std::string& reason) {
    for (const Wish& old : earlier)
        if (std::ranges::none_of(plan.items, [&](const auto& entry) {
                return kind_of(entry.second.wish) == kind_of(old) && entry.second.wish.head == old.head;
            }))
            plan.drop(old, reason);
    return plan;
}

Product produce(std::vector<ir::Program>& programs, const Plan& plan, const Options& options) {
    std::vector<Order> orders;
    for (const Item& item : plan.in_order()) orders.push_back({item.wish, item.resolved});
    return produce(programs, orders, options);
}

std::string summary_of(const Plan& plan, const Product& product, const Path& folder) {
    const std::vector<Item> items = plan.in_order();
    std::string text;
    for (std::size_t k = 0; k < items.size(); ++k) {
        if (items[k].is_new) text += product.remarks[k];
        for (const std::string& heading : product.headings[k])
            text += (items[k].is_new ? "made " : "kept ") + heading + "\n";
    }
    for (const Example& example : product.examples)
        text += "example: " + (folder / example.name).string() + "\n";
    return text;
}

} // namespace

Draft draft_folder(const Options& options, std::vector<Wish> wishes, Earlier keep,
                   const std::optional<Manifest>& earlier, const std::vector<Owned>* owned) {
    for (Wish& wish : wishes) wish = expand_head(wish);
    const std::vector<Wish> earlier_wishes = earlier ? earlier->derivatives : std::vector<Wish>{};
    const bool keeps_earlier = keep == Earlier::Keep && earlier && have_same_input(*earlier, options);
    std::vector<ir::Program> programs =
        load_programs(options, wishes, keeps_earlier ? earlier_wishes : std::vector<Wish>{});
    const Plan asked = plan_new(programs, wishes);
    Plan plan = keeps_earlier
                    ? with_earlier(asked, programs, earlier_wishes)
                    : without_earlier(asked, earlier_wishes,
                                      keep == Earlier::Keep ? "it was made from other files or flags"
                                                            : "the project does not list it");
    Product product;
    try {
        product = produce(programs, plan, options);
    } catch (const ir::Refusal& refusal) {
        if (plan.items.size() == asked.items.size()) throw;
        // The fault may lie in an earlier head, which must not stand in the way of the new ones.
        plan = without_earlier(asked, earlier_wishes,
                               std::string("an earlier one is now refused: ") + refusal.what());
        product = produce(programs, plan, options);
    }
    Draft draft{.dropped = plan.dropped};
    if (options.print_ir) {
        for (const Derivatives& derived : product.derivatives) draft.summary += ir::to_text(derived.program);
        for (const auto& [name, text] : product.modules) draft.summary += text;
        return draft;
    }
    draft.summary = summary_of(plan, product, options.folder);
    for (const Derivatives& derived : product.derivatives) draft.warnings += derived.warnings.size();
    const std::vector<Printed> routines =
        owned ? settle_names(product.derivatives, *owned) : std::vector<Printed>{};
    Bundle& bundle = draft.bundle = make_bundle(programs, std::move(product), options);
    bundle.manifest.grain = options.grain;
    for (const auto& [key, item] : plan.items) bundle.manifest.derivatives.push_back(item.wish);
    if (owned) draft.edition = find_texts(routines, bundle, programs);
    return draft;
}

Regenerate regenerator(Options options, std::vector<Wish> wishes, std::vector<Owned> owned) {
    return [options = std::move(options), wishes = std::move(wishes),
            owned = std::move(owned)](std::optional<long> grain) mutable {
        options.grain = grain;
        return draft_folder(options, wishes, Earlier::Drop, std::nullopt, &owned).edition;
    };
}

int write_derivatives(const Options& options, std::vector<Wish> wishes, Earlier keep,
                      const std::string& owned_folder) {
    if (options.print_ir) {
        std::fputs(draft_folder(options, std::move(wishes), keep, std::nullopt, nullptr).summary.c_str(),
                   stdout);
        return exit_done;
    }
    const std::optional<Manifest> earlier = read_manifest(options.folder);
    const Store store = open_store(options.folder, owned_folder, earlier, options.files);
    Draft draft = draft_folder(options, std::move(wishes), keep, earlier,
                               store.routines.empty() ? nullptr : &store.routines);
    Bundle& bundle = draft.bundle;
    bundle.manifest.owned_folder = owned_folder.empty() && earlier ? earlier->owned_folder : owned_folder;
    keep_owned(draft, store, options, earlier);
    add_makefile(bundle, options.folder);

    require_free_places(options.folder, bundle, earlier, options.library);
    std::optional<FileUpdate> library;
    if (!options.library.empty()) {
        const ScratchFolder scratch;
        const Path built = build_library(detached(bundle), options.link_flags, Purpose::Use, scratch.path());
        library = {options.library, read_file(built), true};
    }
    const std::size_t changed = write_folder(options.folder, bundle, earlier, library);
    forget_refused_request(store);

    report(draft.dropped, "warning");
    std::fputs(draft.summary.c_str(), stdout);
    for (const Unit& unit : bundle.manifest.units)
        if (unit.role == Unit::Role::Replacement)
            std::printf("compile %s in place of %s\n", (Path(options.folder) / unit.file).c_str(),
                        unit.replaces.c_str());
    std::printf("%s: %s changed\n", (options.folder + (library ? " and " + options.library : "")).c_str(),
                counted(changed, "file").c_str());
    // The remarks may have pushed them off the screen.
    if (draft.warnings > 0) std::printf("see %s above\n", counted(draft.warnings, "warning").c_str());
    return exit_done;
}

} // namespace ebbtide::driver
