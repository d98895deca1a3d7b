#include "frontend/clang/induction.h"

#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::frontend::c {
using namespace ir;
namespace {

bool advances_integer(const Stmt& stmt) {
    if (!stmt.accumulate) return false;
    const Var& var = stmt.target->var;
    return !is_array(var) && var->scope != Scope::Global && !var->owner && var->storage == Storage::Value &&
           (var->type == Type::I32 || var->type == Type::I64);
}

/// What one iteration adds to each integer that only unconditional, invariant increments change.
VarMap<Expr> strides_of(const Stmt& loop, const WriteAnalysis& analysis) {
    Writes writes{.variables = {loop.index}};
    analysis.add(loop.body, writes);
    VarMap<Expr> strides;
    VarSet irregular;
    const auto note_irregular = [&](const Stmt& stmt) {
        if (stmt.target) irregular.insert(stmt.target->var);
        if (stmt.index) irregular.insert(stmt.index);
    };
    for (const Stmt& stmt : loop.body) {
        if (advances_integer(stmt) && writes.leave_alone(stmt.value)) {
            Expr& stride = strides[stmt.target->var];
            stride = stride ? add(stride, stmt.value) : stmt.value;
            continue;
        }
        note_irregular(stmt);
        for_each_stmt(stmt.body, note_irregular);
        for_each_stmt(stmt.otherwise, note_irregular);
    }
    std::erase_if(strides, [&](const auto& entry) { return irregular.contains(entry.first); });
    return strides;
}

} // namespace

Block substitute_inductions(Stmt& loop, const WriteAnalysis& analysis) {
    const bool is_upward = is_constant(loop.step, 1);
    if (!is_upward && !is_constant(loop.step, -1)) return {};
    const VarMap<Expr> strides = strides_of(loop, analysis);
    if (strides.empty()) return {};
    const auto distance_to = [&](const Expr& index) {
        return is_upward ? sub(index, loop.first) : sub(loop.first, index);
    };
    const Expr trips = apply(Op::Max, {add(distance_to(loop.last), 1), integer(0)});
    VarMap<Expr> values;
    Block afterwards;
    for (const auto& [var, stride] : strides) {
        values[var] = add(load(var), mul(convert(distance_to(load(loop.index)), var->type), stride));
        afterwards.push_back(accumulate(load(var), mul(convert(trips, var->type), stride), loop.position));
    }
    Block body;
    for (Stmt& stmt : loop.body) {
        if (stmt.accumulate && strides.contains(stmt.target->var)) {
            values[stmt.target->var] = add(values[stmt.target->var], stmt.value);
            continue;
        }
        Block one;
        one.push_back(std::move(stmt));
        substitute(one, values);
        append(body, std::move(one));
    }
    loop.body = std::move(body);
    return afterwards;
}

} // namespace ebbtide::frontend::c
