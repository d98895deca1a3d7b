// Chooses one variable for each stretch of storage that COMMON or EQUIVALENCE gives several names.
#include "frontend/fortran/legacy/rewrites.h"
#include "ir/build.h"

#include <algorithm>
#include <tuple>

namespace ebbtide::frontend::fortran {
namespace {

std::int64_t count_of(const Symbol& symbol) {
    std::int64_t count = 1;
    for (const auto& [lower, upper] : symbol.bounds) count *= upper.value_or(0) - lower.value_or(1) + 1;
    return count;
}

std::int64_t element_size(const Symbol& symbol) {
    return symbol.size / std::max<std::int64_t>(count_of(symbol), 1);
}

bool has_same_shape(const Symbol& a, const Symbol& b) {
    return std::ranges::equal(a.bounds, b.bounds, [](const ConstantBounds& x, const ConstantBounds& y) {
        return x.lower == y.lower && x.upper == y.upper;
    });
}

/// One name, with the bytes that it is used to reach.
struct Claim {
    Symbol* symbol;
    std::int64_t begin, end;
};
using Claims = std::vector<Claim>;

/// Those that overlap, directly or through others.
std::vector<Claims> clusters_of(Claims claims) {
    std::ranges::stable_sort(claims, {}, &Claim::begin);
    std::vector<Claims> clusters;
    std::int64_t end = 0;
    for (const Claim& claim : claims) {
        if (clusters.empty() || claim.begin >= end) clusters.emplace_back();
        clusters.back().push_back(claim);
        end = std::max(end, claim.end);
    }
    return clusters;
}

struct Uses {
    std::set<const Symbol*> used;
    std::set<const Symbol*> ends_at_one; ///< Declared as `a(1)` or `a(n, 1)`, with that very digit.
    std::set<const Symbol*> overrun;     ///< Indexed further, or passed on.
    std::set<const Symbol*> used_whole;

    bool is_open_ended(const Symbol* symbol) const {
        return overrun.contains(symbol) && !used_whole.contains(symbol);
    }

    void add(const Node& node, bool is_code) {
        if (is(node, "EquivalenceStmt") || is(node, "DataStmt")) return;
        is_code = is_code || is(node, "ExecutionPart") || is(node, "Expr");
        if (is_code)
            add_reference(node);
        else if (const Node* spec = child(node, "ArraySpec"); spec && node.children.front().symbol) {
            const Nodes bounds = outermost(*spec, "Expr");
            if (!bounds.empty() && bounds.back()->text == "1")
                ends_at_one.insert(node.children.front().symbol);
        }
        for (const Node& inner : node.children) add(inner, is_code);
    }

    void add_reference(const Node& node) {
        if (node.symbol) used.insert(node.symbol);
        const Symbol* symbol = ends_at_one.empty() ? nullptr : base_symbol(node);
        if (!ends_at_one.contains(symbol) || !is(node, "Designator")) return;
        if (is(node, "ActualArg"))
            overrun.insert(symbol);
        else if (node.rank > 0 && node.symbol)
            used_whole.insert(symbol);
        else if (!node.children.empty() && node.children.back().text != "1")
            overrun.insert(symbol);
    }
};

bool is_in_head(const Symbol& symbol, const std::vector<std::string>& heads) {
    return symbol.scope->symbol && is_head(*symbol.scope->symbol, heads);
}

class Unifier {
public:
    Unifier(Tree& tree, const std::vector<std::string>& heads) : tree_(tree), heads_(heads) {
        for (const Node& file : tree.files) uses_.add(file, false);
    }

    std::map<const Symbol*, View> views;

    /// `members` are those of all its declarations.
    CommonLayout unify_block(const std::string& name, const std::vector<Symbol*>& members) {
        CommonLayout layout{name};
        for (const Symbol* member : members)
            layout.size = std::max(layout.size, member->offset + member->size);
        for (const Claims& cluster : usable_clusters(members, layout.size)) {
            Symbol& storage = tree_.symbols.emplace_back(storage_for(cluster, name.empty() ? "blank" : name));
            storage.traits = {"ObjectEntity", "Saved"};
            for (const Claim& claim : cluster)
                for (const char* trait : {"TARGET", "OmpThreadprivate"})
                    if (claim.symbol->has(trait) ||
                        (claim.symbol->common && claim.symbol->common->has(trait)))
                        storage.traits.insert(trait);
            storage.scope = &common_scope();
            storage.common = nullptr;
            storage.initial.reset();
            storage.import_module = storage.import_name = "";
            add_views(cluster, storage);
            layout.variables.push_back(&storage);
        }
        return layout;
    }

    /// `members` are those of one scope that are equivalenced, and not in COMMON.
    void unify_equivalents(std::vector<Symbol*> members) {
        Claims all;
        for (Symbol* member : members) all.push_back({member, member->offset, member->offset + member->size});
        for (const Claims& set : clusters_of(all)) {
            members.clear();
            std::int64_t end = 0;
            for (const Claim& claim : set) {
                members.push_back(claim.symbol);
                end = std::max(end, claim.end);
            }
            const bool is_static = std::ranges::any_of(members, [](const Symbol* member) {
                return member->has("Saved") || member->has("InDataStmt") || member->has("Initialised") ||
                       is_in_module(*member);
            });
            for (const Claims& cluster : usable_clusters(members, end)) unify_equivalent(cluster, is_static);
        }
    }

private:
    void unify_equivalent(const Claims& cluster, bool is_static) {
        Symbol* storage = covering(cluster);
        if (!storage && !is_static) {
            storage = &tree_.symbols.emplace_back(storage_for(cluster, "shared"));
        } else if (!storage || (is_static && !is_in_module(*storage) && has_initial_values(cluster))) {
            for (const Claim& claim : cluster)
                views[claim.symbol].objection =
                    "is saved, and shares storage through EQUIVALENCE in a way that is not supported";
            return;
        }
        storage->traits.erase("Equivalenced");
        if (is_static) storage->traits.insert("Saved");
        for (const Claim& claim : cluster)
            if (claim.symbol->has("TARGET")) storage->traits.insert("TARGET");
        add_views(cluster, *storage);
    }

    bool has_initial_values(const Claims& cluster) const {
        const Symbol& first = *cluster.front().symbol;
        return std::ranges::any_of(tree_.symbols, [&](const Symbol& symbol) {
            return symbol.scope == first.scope && symbol.has("Equivalenced") && !symbol.common &&
                   (symbol.has("InDataStmt") || symbol.has("Initialised")) &&
                   std::ranges::any_of(cluster, [&](const Claim& claim) {
                       return symbol.offset < claim.end && claim.begin < symbol.offset + symbol.size;
                   });
        });
    }

    /// Of the names that are used. Where types differ, reals keep the storage, and the other names are
    /// refused.
    std::vector<Claims> usable_clusters(const std::vector<Symbol*>& members, std::int64_t size) {
        Claims claims;
        for (Symbol* member : members)
            if (uses_.used.contains(member) && member->size > 0)
                claims.push_back({member, member->offset, member->offset + member->size});
        extend_open_ends(claims, members, size);
        const auto preference = [&](const Claim& claim) {
            const DataType& type = claim.symbol->type;
            return std::tuple(!is_in_head(*claim.symbol, heads_), type.category != Category::Real,
                              -type.kind);
        };
        std::ranges::stable_sort(claims, {}, preference);
        std::vector<Claims> usable;
        for (Claims& cluster : clusters_of(claims)) {
            std::ranges::stable_sort(cluster, {}, preference);
            Claims kept;
            std::set<std::tuple<std::int64_t, std::int64_t, Category, int>> seen;
            Claims distinct;
            for (const Claim& claim : cluster) {
                const auto clash =
                    std::ranges::find_if(distinct, [&](const Claim& other) { return clashes(claim, other); });
                if (clash != distinct.end()) {
                    views[claim.symbol].objection =
                        "shares storage with '" + clash->symbol->name + "', which has another type";
                    continue;
                }
                kept.push_back(claim);
                if (seen.emplace(claim.begin, claim.end, claim.symbol->type.category, claim.symbol->type.kind)
                        .second)
                    distinct.push_back(claim);
            }
            for (Claims& part : clusters_of(kept)) {
                std::ranges::stable_sort(part, {}, preference);
                usable.push_back(std::move(part));
            }
        }
        return usable;
    }

    static bool clashes(const Claim& a, const Claim& b) {
        if (a.end <= b.begin || b.end <= a.begin) return false;
        const DataType& x = a.symbol->type;
        const DataType& y = b.symbol->type;
        return x != y || (a.begin - b.begin) % element_size(*a.symbol) != 0;
    }

    /// `a(1)` reaches as far as storage of its type goes on.
    void extend_open_ends(Claims& claims, const std::vector<Symbol*>& members, std::int64_t size) {
        for (Claim& claim : claims) {
            if (!uses_.is_open_ended(claim.symbol)) continue;
            std::int64_t end = size;
            for (const Symbol* other : members)
                if (other->type != claim.symbol->type && other->offset >= claim.end &&
                    uses_.used.contains(other))
                    end = std::min(end, other->offset);
            const std::int64_t slice = claim.symbol->size;
            const std::int64_t slices = (end - claim.begin) / slice;
            if (slices == 1 && end == size && claim.symbol->common && claim.symbol->common->name.empty())
                views[claim.symbol].objection =
                    "ends blank COMMON with one element, and no file that is given declares its true size";
            claim.end = claim.begin + slices * slice;
            claim.symbol->size = slices * slice;
            claim.symbol->bounds.back().upper = slices;
        }
    }

    /// The first name that spans the cluster, and through which all others can be written.
    static Symbol* covering(const Claims& cluster) {
        const std::int64_t begin = std::ranges::min(cluster, {}, &Claim::begin).begin;
        const std::int64_t end = std::ranges::max(cluster, {}, &Claim::end).end;
        for (const Claim& claim : cluster) {
            if (claim.begin != begin || claim.end != end) continue;
            const Symbol& candidate = *claim.symbol;
            const auto fits = [&](const Claim& other) {
                return other.symbol->bounds.empty() || has_same_shape(*other.symbol, candidate);
            };
            if (candidate.bounds.size() == 1 || std::ranges::all_of(cluster, fits)) return claim.symbol;
        }
        return nullptr;
    }

    static Symbol storage_for(const Claims& cluster, const std::string& stem) {
        if (const Symbol* whole = covering(cluster)) return *whole;
        Symbol flat = *cluster.front().symbol;
        const std::int64_t bytes = element_size(flat);
        flat.offset = std::ranges::min(cluster, {}, &Claim::begin).begin;
        const std::int64_t size = std::ranges::max(cluster, {}, &Claim::end).end - flat.offset;
        if (size != flat.size) flat.name = stem + "_" + flat.name;
        flat.size = size;
        flat.bounds = {{1, size / bytes}};
        return flat;
    }

    void add_views(const Claims& cluster, const Symbol& storage) {
        for (const Claim& claim : cluster) {
            View& view = views[claim.symbol];
            view.storage = &storage;
            view.start = (claim.begin - storage.offset) / element_size(storage);
            view.is_same = view.start == 0 && has_same_shape(*claim.symbol, storage);
        }
    }

    const Scope& common_scope() {
        if (common_scope_) return *common_scope_;
        const Scope* global = &*std::ranges::find(tree_.scopes, "Global", &Scope::kind);
        const Symbol& module = tree_.symbols.emplace_back(Symbol{.traits = {"Module"}, .scope = global});
        common_scope_ =
            &tree_.scopes.emplace_back(Scope{.kind = "Module", .parent = global, .symbol = &module});
        return *common_scope_;
    }

    Tree& tree_;
    const std::vector<std::string>& heads_;
    Uses uses_;
    const Scope* common_scope_ = nullptr;
};

/// Whether only one module declares the block, so that its variables are like any others of that module.
bool is_module_storage(const std::vector<Symbol*>& members) {
    return std::ranges::all_of(members, [&](const Symbol* member) {
        return is_in_module(*member) && member->scope == members.front()->scope &&
               !member->has("Equivalenced");
    });
}

} // namespace

std::vector<CommonLayout> unify_storage(Tree& tree, const std::vector<std::string>& heads) {
    std::map<std::string, std::vector<Symbol*>> blocks;
    std::vector<std::vector<Symbol*>> equivalents;
    std::map<const Scope*, std::size_t> places;
    for (Symbol& symbol : tree.symbols) {
        if (!symbol.has("ObjectEntity")) continue;
        if (symbol.common) {
            blocks[symbol.common->name].push_back(&symbol);
        } else if (symbol.has("Equivalenced")) {
            if (places.try_emplace(symbol.scope, equivalents.size()).second) equivalents.emplace_back();
            equivalents[places[symbol.scope]].push_back(&symbol);
        }
    }
    if (blocks.empty() && equivalents.empty()) return {};
    Unifier unifier(tree, heads);
    std::vector<CommonLayout> layouts;
    for (const auto& [name, members] : blocks) {
        const bool has_pointer =
            std::ranges::any_of(members, [](const Symbol* member) { return is_handle(*member); });
        if (is_module_storage(members))
            for (Symbol* member : members) member->traits.erase("InCommon");
        else if (!has_pointer && !members.front()->common->has("BIND_C"))
            layouts.push_back(unifier.unify_block(name, members));
    }
    for (const std::vector<Symbol*>& members : equivalents) unifier.unify_equivalents(members);
    apply_views(tree, unifier.views);
    return layouts;
}

void declare_common_blocks(const std::vector<CommonLayout>& layouts,
                           const std::map<const Symbol*, ir::Var>& variables) {
    for (const CommonLayout& layout : layouts) {
        const auto block = std::make_shared<ir::CommonBlock>(ir::CommonBlock{layout.name});
        std::int64_t end = 0;
        const auto fill_up_to = [&](std::int64_t offset) {
            if (offset <= end) return;
            block->variables.push_back(ir::make_variable(
                {.name = "unused",
                 .type = ir::Type::I8,
                 .scope = ir::Scope::Global,
                 .shape = {{ir::integer(1),
                            ir::integer(offset - end, offset > INT32_MAX ? ir::Type::I64 : ir::Type::I32)}},
                 .generated = true}));
        };
        for (const Symbol* symbol : layout.variables) {
            const auto found = variables.find(symbol);
            if (found == variables.end() || !found->second) continue;
            fill_up_to(symbol->offset);
            block->variables.push_back(found->second);
            end = symbol->offset + symbol->size;
        }
        fill_up_to(layout.size);
        for (const ir::Var& var : block->variables) var->common = block;
    }
}

} // namespace ebbtide::frontend::fortran
