#include "transform/prepare/unroll.h"

#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/reversal.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

constexpr std::int64_t most_trips = 9;
constexpr std::int64_t most_statements = 100;
constexpr std::int64_t most_elements = 64;

bool should_unroll(const Stmt& loop) {
    if (loop.kind != Kind::For || loop.parallel.independent || loop.directive || is_checkpointed(loop) ||
        !integer_value(loop.first) || !integer_value(loop.last) || !integer_value(loop.step) ||
        loop.step->integer == 0)
        return false;
    std::int64_t size = 0;
    const bool unsuitable = any_stmt(loop.body, [&](const Stmt& stmt) {
        ++size;
        return stmt.kind != Kind::Assign && stmt.kind != Kind::If;
    });
    const std::int64_t trips =
        std::abs(loop.last->integer - loop.first->integer) / std::abs(loop.step->integer) + 1;
    return !unsuitable && trips <= most_trips && trips * size <= most_statements;
}

bool unroll(Block& block, bool inside_loop) {
    bool changed = false;
    Block result;
    for (Stmt& stmt : block) {
        changed |= unroll(stmt.body, inside_loop || is_loop(stmt));
        changed |= unroll(stmt.otherwise, inside_loop);
        if (!inside_loop || !should_unroll(stmt)) {
            result.push_back(std::move(stmt));
            continue;
        }
        append(result, unrolled(stmt));
        changed = true;
    }
    block = std::move(result);
    return changed;
}

bool has_constant_subscripts(const Expr& node) {
    return node->op == Op::Load && std::ranges::all_of(node->operands, [](const Expr& subscript) {
               return subscript->op == Op::Integer;
           });
}

} // namespace

Block unrolled(const Stmt& loop) {
    Block passes;
    const std::int64_t step = loop.step->integer;
    for (std::int64_t value = loop.first->integer; (loop.last->integer - value) * step >= 0; value += step) {
        Block copy = loop.body;
        substitute(copy, {{loop.index, integer(value, loop.index->type)}});
        refresh_labels(copy);
        append(passes, std::move(copy));
    }
    return passes;
}

bool unroll_short_loops(Routine& routine) {
    const auto is_long = [](const Stmt& stmt) {
        return is_loop(stmt) && !(integer_value(stmt.first) && integer_value(stmt.last) &&
                                  std::abs(stmt.last->integer - stmt.first->integer) < most_trips);
    };
    return unroll(routine.body, !any_stmt(routine.body, is_long));
}

bool is_small_array(const Var& var) {
    if (!is_array(var) || var->scope != Scope::Local || var->storage != Storage::Value || var->owner ||
        var->is_passive || var->type == Type::Object || !var->links.empty())
        return false;
    std::int64_t elements = 1;
    for (const auto& [lower, upper] : var->shape) {
        if (!integer_value(lower) || !integer_value(upper)) return false;
        elements *= upper->integer - lower->integer + 1;
        if (elements > most_elements) return false;
    }
    return true;
}

void split_small_arrays(Routine& routine) {
    VarSet candidates = variables_of(routine.body);
    std::erase_if(candidates, [](const Var& var) { return !is_small_array(var); });
    if (candidates.empty()) return;
    for (const Var& var : variables_of(routine))
        for (const auto& [lower, upper] : var->shape)
            for (const Expr& bound : {lower, upper})
                for (const Var& named : variables_of(bound)) candidates.erase(named);
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        for (const Var& var : stmt.written) candidates.erase(var);
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->var && !has_constant_subscripts(node)) candidates.erase(node->var);
            });
        });
    });

    std::map<Expr, Var, ByStructure> scalars;
    rewrite(routine.body, [&](const Expr& node) {
        if (!node->var || !candidates.contains(node->var)) return node;
        std::vector<Expr> subscripts;
        std::string suffix;
        for (const Expr& subscript : node->operands) {
            subscripts.push_back(integer(subscript->integer));
            const std::string part =
                (subscript->integer < 0 ? "_m" : "_") + std::to_string(std::abs(subscript->integer));
            suffix = routine.language == Language::Fortran ? part + suffix : suffix + part;
        }
        Var& scalar = scalars[load(node->var, subscripts)];
        const bool alone =
            subscripts.size() == 1 && same(node->var->shape[0].lower, node->var->shape[0].upper);
        if (!scalar) scalar = temporary(alone ? node->var->name : node->var->name + suffix, node->type);
        return load(scalar);
    });
}

} // namespace ebbtide::transform
