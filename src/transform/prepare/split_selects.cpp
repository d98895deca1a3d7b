#include "transform/prepare/split_selects.h"

#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::transform {
using namespace ir;
namespace {

void emit_assignment(Stmt stmt, Block& out);

Expr without_selects(const Expr& expr, const Position& position, Block& out) {
    if (!is_real(expr->type) || expr->op < Op::Convert) return expr;
    if (expr->op == Op::Select) {
        const Expr chosen = load(temporary("chosen", expr->type));
        emit_assignment(assign(chosen, expr, position), out);
        return chosen;
    }
    std::vector<Expr> operands;
    operands.reserve(expr->operands.size());
    for (const Expr& operand : expr->operands) operands.push_back(without_selects(operand, position, out));
    return operands == expr->operands ? expr : rebuild(expr, std::move(operands));
}

void emit_assignment(Stmt stmt, Block& out) {
    if (stmt.value->op != Op::Select || !is_real(stmt.value->type)) {
        stmt.value = without_selects(stmt.value, stmt.position, out);
        out.push_back(std::move(stmt));
        return;
    }
    const std::vector<Expr> operands = stmt.value->operands;
    Stmt branch = if_then(operands[0], {}, {}, stmt.position);
    for (const int arm : {1, 2}) {
        stmt.value = operands[arm];
        emit_assignment(stmt, arm == 1 ? branch.body : branch.otherwise);
    }
    out.push_back(std::move(branch));
}

} // namespace

void split_selects(Routine& routine) {
    for_each_block(routine.body, [](Block& block) {
        Block result;
        for (Stmt& stmt : block) {
            if (stmt.kind == Kind::Call)
                for (Expr& argument : stmt.arguments)
                    argument = without_selects(argument, stmt.position, result);
            if (stmt.kind == Kind::Assign)
                emit_assignment(std::move(stmt), result);
            else
                result.push_back(std::move(stmt));
        }
        block = std::move(result);
    });
}

} // namespace ebbtide::transform
