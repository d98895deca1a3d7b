#include "transform/derive/swapped_arrays.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/rehearsal.h"
#include "transform/derive/shadows.h"
#include "transform/prepare/inline_calls.h"
#include "transform/prepare/propagate.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// The dimensions of a member that are its owner's.
std::size_t owner_rank(const Var& var) { return var->owner ? var->owner->shape.size() : 0; }

bool is_whole(const Expr& place) {
    return place->op == Op::Address && place->operands.size() == owner_rank(place->var);
}

/// `array`, and every pointer of its form that is set from one of them or that one of them is set from.
VarSet group_of(const Program& program, const Var& array) {
    VarSet group{array};
    for (std::size_t known = 0; known != group.size();) {
        known = group.size();
        for (const auto& [key, routine] : program.routines)
            for_each_stmt(routine.body, [&](const Stmt& stmt) {
                if (stmt.kind == Kind::Bind && stmt.value && is_whole(stmt.target) && is_whole(stmt.value) &&
                    (group.contains(stmt.target->var) || group.contains(stmt.value->var)))
                    group.insert({stmt.target->var, stmt.value->var});
            });
    }
    return group;
}

/// The arrays do not grow with the number of steps, so a loop that swaps them counts as running to its end.
void straighten(Stmt& loop, const VarSet& group) {
    const auto is_indexed = [&](const Expr& node) {
        return node->var && group.contains(node->var) && variables_of(node).contains(loop.index);
    };
    bool indexes_them = false;
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        for_each_expr(stmt,
                      [&](const Expr& expr) { indexes_them |= loop.index && any_node(expr, is_indexed); });
    });
    if (!indexes_them) {
        if (loop.index) loop.body.push_back(assign(load(loop.index), loop.first));
        loop = {.kind = Kind::Labelled, .body = std::move(loop.body), .label = loop.label};
    }
    for_each_block(loop.body, [&](Block& block) {
        std::erase_if(block,
                      [&](const Stmt& stmt) { return stmt.kind == Kind::Exit && stmt.label == loop.label; });
    });
}

/// `u[c ? i : k]` as `c ? u[i] : u[k]`, whose subscripts are known even if `c` is not.
Expr split_choices(const Expr& node) {
    for (std::size_t d = 0; node->op == Op::Load && d < node->operands.size(); ++d) {
        const Expr& subscript = node->operands[d];
        if (subscript->op != Op::Select) continue;
        const auto arm = [&](std::size_t k) {
            std::vector<Expr> subscripts = node->operands;
            subscripts[d] = subscript->operands[k];
            return split_choices(load(node->var, std::move(subscripts)));
        };
        return select(subscript->operands[0], arm(1), arm(2));
    }
    return node;
}

/// Puts `all` in the place of each of the group, and drops the swaps. False if that would lose something.
bool merge_group(Block& body, const VarSet& group, const Var& all) {
    const auto is_swap = [&](const Stmt& stmt) {
        return stmt.kind == Kind::Bind && group.contains(stmt.target->var) && is_whole(stmt.target) &&
               stmt.bounds.empty() && (!stmt.value || is_whole(stmt.value));
    };
    for_each_stmt(body, [&](Stmt& stmt) {
        if (is_loop(stmt) && any_stmt(stmt.body, is_swap)) straighten(stmt, group);
    });
    for_each_block(body, [&](Block& block) { std::erase_if(block, is_swap); });
    bool is_plain = true;
    rewrite(body, [&](const Expr& node) -> Expr {
        if (!node->var || !group.contains(node->var)) return node;
        const std::size_t skipped = owner_rank(node->var);
        const auto own = node->operands.begin() + static_cast<long>(std::min(skipped, node->operands.size()));
        is_plain &= node->var->shape.size() == skipped + all->shape.size() &&
                    node->operands.size() >= skipped &&
                    std::all_of(node->operands.begin(), own, [](const Expr& k) { return is_constant(k, 0); });
        Node merged = *node;
        merged.var = all;
        merged.operands.assign(own, node->operands.end());
        return std::make_shared<const Node>(std::move(merged));
    });
    for_each_stmt(body, [&](Stmt& stmt) {
        if (stmt.kind == Kind::Assign) stmt.value = rewrite(stmt.value, split_choices);
        // A wait reaches no element that the call which began the transfer does not name.
        if (stmt.kind == Kind::Call)
            std::erase_if(stmt.written, [&](const Var& var) { return group.contains(var); });
    });
    return is_plain && !any_stmt(body, [&](const Stmt& stmt) {
               const bool sets =
                   stmt.kind == Kind::Bind || stmt.kind == Kind::Allocate || stmt.kind == Kind::Free;
               return (sets && (stmt.target->var == all || (stmt.value && stmt.value->var == all))) ||
                      intersects(stmt.written, group);
           });
}

} // namespace

std::optional<Extent> extent_of_swapped(const Program& program, const Request& request, const Var& array,
                                        Block& entry) {
    const std::string& head = request.head;
    Routine flat = program.routines.at(head);
    const auto passes_reals = [&](const Stmt& call) {
        return std::ranges::any_of(call.arguments, [&](const Expr& given) {
            return given->op == Op::Address && given->type == array->type && is_array(given->var);
        });
    };
    while (inline_calls(program, flat, passes_reals)) {
    }
    Program merged;
    for_each_stmt(flat.body, [&](const Stmt& stmt) {
        if (!analysis::calls_routine(stmt) || merged.routines.contains(stmt.callee)) return;
        for (const std::string& key : analysis::callees_first(program, stmt.callee))
            merged.routines.try_emplace(key, program.routines.at(key));
    });
    Routine& own = merged.routines[head] = std::move(flat);
    // A size that the code works out would seem to change, and is not yet set on entry.
    propagate_definitions(own, analysis::EffectAnalysis(merged), Sizes::Substitute);

    const std::size_t skipped = owner_rank(array);
    // As a global it means the same in every routine, and without links it counts as a rectangle.
    const Var all =
        make_variable({.name = array->name,
                       .type = array->type,
                       .scope = Scope::Global,
                       .shape = {array->shape.begin() + static_cast<long>(skipped), array->shape.end()}});
    const VarSet group = group_of(merged, array);
    for (auto& [key, routine] : merged.routines)
        if (!is_array(all) || !merge_group(routine.body, group, all)) return std::nullopt;

    std::vector<Dimension> box;
    const auto region = analysis::accessed_region(merged, own.language, own.body, all,
                                                  analysis::Accesses::All, analysis::Fit::Inside);
    if (region) {
        box = region->box;
        for (auto& [lower, upper] : box) {
            lower = select(region->nonempty, lower, integer(0));
            upper = select(region->nonempty, upper, integer(-1));
        }
        freeze(box, entry);
    } else if (const auto found =
                   all->shape.size() == 1 ? covering_extent(merged, own, all, entry) : std::nullopt) {
        box = found->known;
    } else if (const auto given = request.lengths.find(array->name);
               given != request.lengths.end() && all->shape.size() == 1) {
        box = {{integer(0), add(source_text({"(long)(" + escaped(given->second) + ")"}, Type::I64), -1)}};
        freeze(box, entry);
    } else {
        return std::nullopt;
    }
    box.insert(box.begin(), skipped, {integer(0), integer(0)});
    return Extent{array, std::move(box), array->links.empty()};
}

} // namespace ebbtide::transform
