#include "transform/prepare/split_tables.h"

#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/unroll.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

constexpr std::int64_t most_rows = 9;
constexpr std::int64_t most_statements = 400;

bool is_small_table(const Var& var) {
    if (var->scope != Scope::Local || var->storage != Storage::Value || var->owner || !is_real(var->type) ||
        var->is_passive || var->shape.size() != 2 || var->links != std::vector{Link{}})
        return false;
    const auto& [lower, upper] = var->shape[0];
    return is_constant(lower, 0) && integer_value(upper).value_or(most_rows) < most_rows;
}

void for_each_mention(const Block& block, const Var& table, const std::function<void(const Expr&)>& visit) {
    for_each_stmt(block, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->var == table) visit(node);
            });
        });
    });
}

bool chooses_row(const Stmt& loop, const Var& table) {
    bool chooses = false;
    for_each_mention(loop.body, table, [&](const Expr& node) {
        chooses |= !node->operands.empty() && variables_of(node->operands[0]).contains(loop.index);
    });
    return chooses;
}

bool can_unroll(const Stmt& loop) {
    const auto first = integer_value(loop.first), last = integer_value(loop.last);
    if (!first || !last || !(is_constant(loop.step, 1) || is_constant(loop.step, -1)) || loop.label != 0)
        return false;
    std::int64_t size = 0;
    const auto is_directed = [&](const Stmt& stmt) { return ++size, stmt.directive || stmt.reversal; };
    const std::int64_t trips = std::abs(*last - *first) + 1;
    return !is_directed(loop) && !any_stmt(loop.body, is_directed) && trips <= most_rows &&
           trips * size <= most_statements;
}

void unroll_choices(Block& block, const Var& table) {
    Block result;
    for (Stmt& stmt : block) {
        unroll_choices(stmt.body, table);
        unroll_choices(stmt.otherwise, table);
        if (stmt.kind == Kind::For && chooses_row(stmt, table) && can_unroll(stmt))
            append(result, unrolled(stmt));
        else
            result.push_back(std::move(stmt));
    }
    block = std::move(result);
}

/// The Address of a row is also that of the table from there on, `f + 1`. What takes it tells which is meant.
bool never_passes_its_tail(const Program& program, const Block& body, const Var& table) {
    const auto is_row = [&](const Expr& node) {
        return node && node->op == Op::Address && node->var == table && node->operands.size() == 1;
    };
    int in_doubt = 0;
    for_each_mention(body, table, [&](const Expr& node) { in_doubt += is_row(node); });
    for_each_stmt(body, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Bind)
            in_doubt -= is_row(stmt.target) + (is_row(stmt.value) && stmt.target->var->shape.size() <=
                                                                         stmt.target->operands.size() + 1);
        const auto callee = program.routines.find(stmt.callee);
        if (stmt.kind != Kind::Call || callee == program.routines.end()) return;
        const std::vector<Var>& parameters = callee->second.parameters;
        for (std::size_t k = 0; k < std::min(parameters.size(), stmt.arguments.size()); ++k)
            in_doubt -= is_row(stmt.arguments[k]) && parameters[k]->shape.size() <= 1;
    });
    return in_doubt == 0;
}

/// Whether each row is named by a constant, and is only ever pointed at an array outside the table.
bool only_lists_arrays(const Block& body, const Var& table) {
    bool only_lists = true;
    for_each_mention(body, table, [&](const Expr& node) {
        const auto row = node->operands.empty() ? std::nullopt : integer_value(node->operands[0]);
        only_lists &= (node->op == Op::Load || node->op == Op::Address) && row && *row >= 0 &&
                      *row <= table->shape[0].upper->integer;
    });
    return only_lists && !any_stmt(body, [&](const Stmt& stmt) {
               const bool sets_row =
                   stmt.target && stmt.target->var == table && stmt.target->op == Op::Address;
               const bool lists = stmt.kind == Kind::Bind && !(stmt.value && stmt.value->var == table);
               return (sets_row && !lists) || stmt.written.contains(table) ||
                      stmt.parallel.privates.contains(table) ||
                      (stmt.kind == Kind::Opaque && variables_of(stmt).contains(table));
           });
}

void split(Block& body, const Var& table) {
    std::map<std::int64_t, Var> rows;
    rewrite(body, [&](const Expr& node) {
        if (node->var != table) return node;
        const std::int64_t k = node->operands[0]->integer;
        Var& row = rows[k];
        if (!row)
            row = make_variable({.name = table->name + "_" + std::to_string(k),
                                 .type = table->type,
                                 .storage = Storage::Pointer,
                                 .shape = {table->shape[1]},
                                 .intent = table->intent,
                                 .generated = true,
                                 .spelling = table->spelling,
                                 .position = table->position});
        std::vector<Expr> subscripts(node->operands.begin() + 1, node->operands.end());
        return node->op == Op::Load ? load(row, std::move(subscripts)) : address(row, std::move(subscripts));
    });
}

} // namespace

void split_pointer_tables(const Program& program, Routine& routine) {
    if (routine.language != Language::C) return;
    for (const Var& table : variables_of(routine.body)) {
        if (!is_small_table(table)) continue;
        Block body = routine.body;
        unroll_choices(body, table);
        if (!only_lists_arrays(body, table) || !never_passes_its_tail(program, body, table)) continue;
        split(body, table);
        routine.body = std::move(body);
    }
}

} // namespace ebbtide::transform
