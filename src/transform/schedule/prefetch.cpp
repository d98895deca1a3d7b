#include "transform/schedule/prefetch.h"

#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/schedule/threads.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

/// The processor follows a few streams unaided.
constexpr std::size_t fewest_arrays = 4;
constexpr std::int64_t shortest_row = 16;

VarSet popped_arrays(const Block& body) {
    VarSet popped;
    for_each_stmt(body, [&](const Stmt& stmt) {
        if (stmt.kind != Kind::Pop || stmt.target->op != Op::Address) return;
        const Var& array = stmt.target->var;
        if (array->generated && !array->holds_derivative && is_real(array->type) && array->shape.size() > 1 &&
            array->links.empty() && !array->owner)
            popped.insert(array);
    });
    return popped;
}

/// For each array of the row, the one element that it names; null if there are several, or one in a branch.
VarMap<Expr> elements_of(const Stmt& row) {
    VarMap<Expr> elements;
    for_each_stmt(row.body, [&](const Stmt& stmt) {
        const bool is_in_branch =
            std::less{}(&stmt, &row.body.front()) || std::less{}(&row.body.back(), &stmt);
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->op != Op::Load || node->operands.empty()) return;
                Expr& element = elements.try_emplace(node->var, node).first->second;
                if (element && (is_in_branch || !same(element, node))) element = nullptr;
            });
        });
    });
    return elements;
}

bool runs_along(const Expr& element, const Stmt& row) {
    const auto along = linear_in(Polynomial(element->operands.back()), row.index);
    const VarSet changed = assigned_in(row.body);
    return along && along->coefficient == 1 && !intersects(variables_of(element), changed) &&
           std::none_of(element->operands.begin(), element->operands.end() - 1,
                        [&](const Expr& subscript) { return variables_of(subscript).contains(row.index); });
}

Block prefetches_for(const Stmt& row, const VarSet& stored, Language language) {
    const Polynomial length = trips_of(row);
    const VarMap<Expr> elements = elements_of(row);
    if (!is_constant(row.step, 1) || constant_value(length).value_or(shortest_row) < shortest_row ||
        elements.size() < fewest_arrays)
        return {};
    Block calls;
    for (const auto& [array, element] : elements) {
        if (!element || !stored.contains(array) || !runs_along(element, row)) continue;
        const Expr first = substitute(element, {{row.index, row.first}});
        const Expr bytes = to_expr(length * bytes_of(array->type), Type::I64);
        calls.push_back(call(Runtime::Prefetch, {address(array, first->operands), bytes}));
        calls.back().position = row.position;
    }
    // Fortran may check the subscripts, and an empty row has no first element.
    if (calls.empty() || language != Language::Fortran || constant_value(length)) return calls;
    return {if_then(is_nonnegative(length - 1, row.index->type), std::move(calls), {}, row.position)};
}

void prefetch_rows(Block& block, const VarSet& stored, Language language) {
    Block result;
    for (Stmt& stmt : block) {
        if (stmt.parallel.simd) append(result, prefetches_for(stmt, stored, language));
        result.push_back(std::move(stmt));
    }
    block = std::move(result);
}

} // namespace

void prefetch_stored_arrays(Program& program) {
    for (auto& [key, routine] : program.routines) {
        const VarSet stored = routine.origin == Origin::Generated ? popped_arrays(routine.body) : VarSet{};
        if (stored.empty()) continue;
        for_each_stmt(routine.body, [&, language = routine.language](Stmt& nest) {
            if (nest.parallel.threads)
                for_each_block(nest.body, [&](Block& block) { prefetch_rows(block, stored, language); });
        });
    }
}

} // namespace ebbtide::transform
