#include "emit/fortran/rows.h"

#include "emit/fortran/parts.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

bool needs_row(const Var& var) { return !is_plain(var) || var->object; }
bool has_private_rows(const Stmt& stmt) { return std::ranges::any_of(stmt.parallel.privates, needs_row); }

class Flattener {
public:
    Flattener(const Block& nest, const Attributes& attributes) : attributes_(attributes) {
        for_each_stmt(nest, [&](const Stmt& stmt) {
            if (stmt.target) changed_.insert(stmt.target->var);
            if (stmt.index) changed_.insert(stmt.index);
            if (stmt.kind == Kind::If || stmt.kind == Kind::While) collect_variables(stmt, conditional_);
        });
    }

    Expr flattened(const Expr& node) {
        const Var& var = node->var;
        if (!var || !needs_row(var)) return node;
        if (node->op != Op::Load) return load(row_for(node, {}));
        const Part part = parts_of(var).back();
        const std::vector<std::size_t> dimensions = written_dimensions(var, part.first, part.end);
        std::vector<Expr> prefix = node->operands, subscripts;
        if (!dimensions.empty()) prefix.resize(part.first);
        subscripts.reserve(dimensions.size());
        for (const std::size_t d : dimensions) subscripts.push_back(node->operands[d]);
        return load(row_for(address(var, prefix), dimensions), subscripts);
    }

    std::vector<Row> rows;
    bool is_possible = true;

private:
    bool varies(const Expr& node) const {
        return node->var && (is_array(node->var) || changed_.contains(node->var) ||
                             std::ranges::count(rows, node->var, &Row::plain) > 0);
    }

    Var row_for(const Expr& source, const std::vector<std::size_t>& dimensions) {
        for (const Row& row : rows)
            if (same(row.source, source)) return row.plain;
        const Var& var = source->var;
        const bool is_storage = source->op == Op::Address;
        const bool is_written = is_storage && changed_.contains(var);
        // Two rows of one variable may be one.
        const auto overlaps = [&](const Row& row) {
            return is_written && row.is_written && row.source->var == var;
        };
        const auto moves = [&](const Expr& subscript) {
            return any_node(subscript, [&](const Expr& node) { return varies(node); });
        };
        is_possible &= (source->operands.empty() || !conditional_.contains(var)) &&
                       !root_of(var)->is_thread_local && std::ranges::none_of(source->operands, moves) &&
                       std::ranges::none_of(rows, overlaps);
        Variable plain = {.name = var->name + (is_storage                     ? ""
                                               : source->op == Op::LowerBound ? "_first"
                                                                              : "_last"),
                          .type = source->type,
                          .scope = Scope::Parameter,
                          .storage = Storage::Reference,
                          .assumed_shape = !dimensions.empty() && !attributes_.is_contiguous(var),
                          .generated = true,
                          .alias_class = is_storage ? var->alias_class : 0};
        for (const std::size_t d : dimensions)
            plain.shape.push_back({lower_bound(var, static_cast<int>(d), source->operands),
                                   upper_bound(var, static_cast<int>(d), source->operands)});
        return rows.emplace_back(Row{source, make_variable(std::move(plain)), is_written}).plain;
    }

    const Attributes& attributes_;
    VarSet changed_;
    VarSet conditional_;
};

} // namespace

bool is_flat(const Stmt& nest) {
    return !has_private_rows(nest) && !any_stmt(nest.body, has_private_rows) &&
           std::ranges::none_of(variables_of(nest), needs_row);
}

std::optional<std::vector<Row>> flatten(Stmt& nest, const Attributes& attributes) {
    if (is_flat(nest)) return std::vector<Row>{};
    if (has_private_rows(nest) || any_stmt(nest.body, has_private_rows)) return std::nullopt;
    Block block(1, nest);
    Flattener flattener(block, attributes);
    rewrite(block, [&](const Expr& node) { return flattener.flattened(node); });
    if (!flattener.is_possible) return std::nullopt;
    nest = std::move(block.front());
    return std::move(flattener.rows);
}

} // namespace ebbtide::emit::fortran
