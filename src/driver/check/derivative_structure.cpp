#include "driver/check/derivative_structure.h"

#include "ir/build.h"
#include "ir/members.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;

Stmt allocate_like(const Expr& target, const Expr& model) {
    const Var& var = model->var;
    Stmt stmt{.kind = Kind::Allocate, .target = target};
    if (!is_array(var)) stmt.bounds = {{integer(0), integer(0)}};
    const std::size_t first = model->operands.size();
    for (std::size_t k = first; is_array(var) && k < level_of(var, first).end; ++k) {
        const auto dimension = static_cast<int>(k);
        stmt.bounds.push_back(var->unit_dimensions.contains(dimension)
                                  ? Dimension{integer(0), integer(0)}
                                  : Dimension{lower_bound(var, dimension, model->operands),
                                              upper_bound(var, dimension, model->operands)});
    }
    if (var->object && var->object->is_polymorphic) stmt.value = model;
    return stmt;
}

Block allocate_members(const Var& primal, const Var& derivative, const std::vector<Var>& members) {
    std::vector<Var> handles; // Owners first.
    for (const Var& wanted : members) {
        const auto place = std::ssize(handles);
        for (Var var = wanted; var != primal; var = var->owner)
            if (is_handle(var->field) && !std::ranges::count(handles, var))
                handles.insert(handles.begin() + place, var);
    }
    const auto units = std::ssize(derivative->shape) - std::ssize(primal->shape);
    Block block;
    for (const Var& handle : handles) {
        const Var twin = counterpart(handle, primal, derivative);
        append(block,
               for_each_row(twin->owner, {}, twin->owner->shape.size(), [&](const std::vector<Expr>& row) {
                   const std::vector<Expr> own(row.begin() + units, row.end());
                   Block otherwise;
                   if (handle->field->storage == Storage::Pointer)
                       otherwise.push_back({.kind = Kind::Bind, .target = address(twin, row)});
                   return Block{if_then(is_bound(handle, own),
                                        {allocate_like(address(twin, row), address(handle, own))},
                                        std::move(otherwise))};
               }));
    }
    return block;
}

} // namespace ebbtide::driver
