// The extents of a kernel's arrays repeat the bounds of its loops many times over.
#include "analysis/accesses.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/offload/kernel.h"

#include <utility>

namespace ebbtide::transform::device {
using namespace ir;
namespace {

bool names_elements(const Stmt& stmt) {
    const Runtime service = service_named(stmt.callee).value_or(Runtime::EndDevice);
    return service == Runtime::KernelReads || service == Runtime::KernelWrites ||
           service == Runtime::HostReads || service == Runtime::HostWrites;
}

/// Extremes come before tests, and of those the longest, so that each name stands for something whole.
Expr next_to_name(const Block& calls) {
    std::set<Expr, ByStructure> seen;
    Expr extreme, test;
    for (const Stmt& stmt : calls)
        for_each_expr(stmt, [&](const Expr& expr) {
            rewrite(expr, [&](const Expr& node) {
                const bool is_extreme = node->op == Op::Min || node->op == Op::Max;
                if ((!is_extreme && node->op != Op::And) || seen.insert(node).second ||
                    !analysis::is_safe_early(node))
                    return node;
                if (is_extreme && !extreme) extreme = node;
                if (!is_extreme && (!test || same(node->operands[0], test))) test = node;
                return node;
            });
        });
    return extreme ? extreme : test;
}

void add_with_names(Block calls, Block& out) {
    while (const Expr repeated = next_to_name(calls)) {
        const Expr name = load(temporary(repeated->op == Op::And ? "has_points" : "bound", repeated->type));
        out.push_back(assign(name, repeated, calls.front().position));
        rewrite(calls, [&](const Expr& node) { return same(node, repeated) ? name : node; });
    }
    append(out, std::move(calls));
}

} // namespace

void name_common_bounds(Block& host) {
    Block result, calls;
    for (Stmt& stmt : host) {
        if (names_elements(stmt)) {
            calls.push_back(std::move(stmt));
            continue;
        }
        add_with_names(std::exchange(calls, {}), result);
        name_common_bounds(stmt.body);
        name_common_bounds(stmt.otherwise);
        result.push_back(std::move(stmt));
    }
    add_with_names(std::move(calls), result);
    host = std::move(result);
}

} // namespace ebbtide::transform::device
