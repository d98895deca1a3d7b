#include "emit/c/lower.h"

#include "emit/hoist.h"
#include "emit/lower.h"
#include "emit/scopes.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::c {
namespace {

using namespace ir;

Expr from_zero(const Expr& subscript, const Dimension& dimension) {
    return dimension.lower ? difference(subscript, dimension.lower) : subscript;
}

Expr offset_of(const Expr& access) {
    const std::vector<Dimension>& shape = access->var->shape;
    Expr offset = from_zero(access->operands[0], shape[0]);
    for (std::size_t d = 1; d < shape.size(); ++d) {
        const Expr along =
            d < access->operands.size() ? from_zero(access->operands[d], shape[d]) : integer(0);
        if (!shape[d].lower || !shape[d].upper)
            cannot_print(access->var->position, "an array without its inner bounds", Language::C);
        offset = add(mul(convert(offset, Type::I64), convert(extent_of(shape[d]), Type::I64)),
                     convert(along, Type::I64));
    }
    return offset;
}

/// Whether it has rows whose length is not a constant, and nothing else depends on its dimensions.
bool may_flatten(const Var& var) {
    return !var->owner && !var->object && var->links.empty() && var->shape.size() > 1 &&
           std::any_of(var->shape.begin() + 1, var->shape.end(), [](const Dimension& row) {
               return !row.lower || !row.upper || !integer_value(extent_of(row));
           });
}

VarMap<Var> flat_twins(const Routine& routine, bool is_cxx) {
    VarMap<Var> twins;
    const auto flatten = [&](const Var& var) {
        Variable flat = *var;
        flat.shape = {{integer(0), nullptr}};
        // It would pass for the directions of one element.
        flat.holds_derivative = false;
        twins[var] = make_variable(std::move(flat));
    };
    VarSet undeclared(routine.parameters.begin(), routine.parameters.end());
    for (const Var& parameter : routine.parameters) {
        if (may_flatten(parameter)) {
            VarSet in_shape = variables_of(address(parameter));
            in_shape.erase(parameter);
            if (is_cxx || intersects(in_shape, undeclared)) flatten(parameter);
        }
        undeclared.erase(parameter);
    }
    for (const Var& var : variables_of(routine))
        if (var->scope == Scope::Local && is_handle(var) && may_flatten(var)) flatten(var);
    return twins;
}

void rebase_subscripts(Routine& routine, bool is_cxx) {
    const VarMap<Var> twins = flat_twins(routine, is_cxx);
    rewrite(routine.body, [&](const Expr& node) -> Expr {
        if ((node->op != Op::Load && node->op != Op::Address) || node->operands.empty()) return node;
        if (is_section(node)) cannot_print(routine.position, "an array section", Language::C);
        Node access = *node;
        if (const auto twin = twins.find(node->var); twin != twins.end()) {
            access.operands = {offset_of(node)};
            access.var = twin->second;
        } else {
            for (std::size_t d = 0; d < access.operands.size(); ++d)
                access.operands[d] = from_zero(access.operands[d], node->var->shape[d]);
        }
        return std::make_shared<const Node>(std::move(access));
    });
    rename(routine.body, twins);
    for (Var& parameter : routine.parameters)
        if (twins.contains(parameter)) parameter = twins.at(parameter);
    if (routine.result && twins.contains(routine.result)) routine.result = twins.at(routine.result);
}

/// OpenMP has to see which way a loop runs.
void count_iterations(Stmt& loop) {
    const Type type = loop.index->type;
    const Var counter = temporary(loop.index->name + "_count", type);
    loop.body.insert(loop.body.begin(),
                     assign(load(loop.index), add(loop.first, mul(load(counter), loop.step))));
    loop.parallel.privates.insert(loop.index);
    loop.last = add(divide(add(sub(loop.last, loop.first), loop.step), loop.step), -1);
    loop.index = counter;
    loop.first = integer(0, type);
    loop.step = integer(1, type);
}

/// Clang warns of these.
bool assigns_itself(const Stmt& stmt) {
    return stmt.kind == Kind::Assign && !stmt.accumulate && same(stmt.target, stmt.value);
}

} // namespace

void lower_to_c(Routine& routine, bool is_cxx) {
    for_each_block(routine.body, [](Block& block) { std::erase_if(block, assigns_itself); });
    hoist_from_selects(routine);
    rebase_subscripts(routine, is_cxx);
    for_each_stmt(routine.body, [](Stmt& stmt) {
        if (runs_in_parallel(stmt) && !integer_value(stmt.step)) count_iterations(stmt);
    });
}

} // namespace ebbtide::emit::c
