// Intrinsic functions that ask about an array or a handle, not about its elements.
#include "frontend/fortran/lowering.h"

namespace ebbtide::frontend::fortran {
namespace {

Expr bound_of(const Context& context, const Value& array, std::size_t k, std::string_view name) {
    const Axis& axis = array.axes[k];
    if (name != "lbound" && !axis.extent)
        unsupported(context, "the extent of an assumed-size array is not known", "declare its last bound");
    if (name == "size" || name == "shape") return clamped(axis.extent);
    const int dimension = static_cast<int>(array.prefix.size() + array.axes.size() - k) - 1;
    const bool at_run_time = array.whole && !array.var->generated && !array.var->shape[dimension].upper &&
                             (array.var->assumed_shape || array.is_handle);
    if (name == "lbound")
        return at_run_time && !ir::is_constant(axis.lower, 1)
                   ? reported_lower_bound(array.var, dimension, array.prefix)
                   : axis.lower;
    if (at_run_time) return ir::upper_bound(array.var, dimension, array.prefix);
    return ir::is_constant(axis.lower, 1) ? clamped(axis.extent) : axis.upper();
}

Value lower_bounds(Context& context, const Node& call, std::string_view name) {
    const Nodes arguments = arguments_of(call, {name == "shape" ? "source" : "array", "dim"});
    const Node* dim = name == "shape" ? nullptr : arguments[1];
    const Value array = lower_storage(context, *arguments[0]);
    if (!array.is_array()) {
        if (name == "size") return scalar_value(ir::integer(1, type_of(context, call)));
        unsupported(context, call, "the bounds of a scalar are not supported", "test its rank first");
    }
    const auto bound = [&](std::size_t k) {
        return ir::convert(bound_of(context, array, k, name), type_of(context, call));
    };
    const Expr chosen = dim ? lower_scalar(context, *dim) : nullptr;
    if (ir::integer_value(chosen)) return scalar_value(bound(lower_dim(context, *dim)));
    Exprs bounds;
    for (std::size_t k = 0; k < array.axes.size(); ++k) bounds.push_back(bound(k));
    if (chosen) return scalar_value(list_of(bounds).at({ir::add(chosen, -1)}));
    if (name != "size") return list_of(bounds);
    Expr size = bounds[0];
    for (std::size_t k = 1; k < bounds.size(); ++k) size = ir::mul(size, bounds[k]);
    return scalar_value(size);
}

/// An inquiry that stays in the words of the source.
Value ask(Context& context, std::string_view name, const Nodes& arguments) {
    std::string text(name);
    Exprs operands;
    for (const Node* argument : arguments) {
        if (!argument) continue;
        text += (operands.empty() ? "($" : ", $") + std::to_string(operands.size());
        const Symbol* named = argument->symbol ? argument->symbol : last_symbol(*argument);
        if (named && is_procedure(*named)) {
            operands.push_back(procedure_operand(context, *argument));
            continue;
        }
        const Value value = lower_storage(context, *argument);
        if (!value.regular || is_parent_part(value))
            unsupported(context, *argument, "this argument of '" + std::string(name) + "' is not supported",
                        "give it a variable");
        operands.push_back(value.is_handle && !value.object ? handle_address(value) : address_of(value));
    }
    return scalar_value(ir::source_text({text + ")"}, ir::Type::Bool, std::move(operands)));
}

Value lower_present(Context& context, const Node& dummy) {
    if (const auto known = known_procedure(context, dummy))
        return scalar_value(ir::boolean(*known != nullptr));
    const Var var = variable(context, *dummy.symbol);
    if (!ir::is_handle(var)) return scalar_value(ir::is_bound(var));
    return scalar_value(ir::source_text({"present($0)"}, ir::Type::Bool, {ir::address(var)}));
}

} // namespace

std::size_t lower_dim(Context& context, const Node& dim) {
    const auto value = ir::integer_value(lower_scalar(context, dim));
    if (!value || !dim.constant)
        unsupported(context, dim, "DIM is not a constant", "branch on it, with a constant in each branch");
    return *value - 1;
}

std::optional<Value> lower_inquiry(Context& context, const Node& call, std::string_view name) {
    if (name == "size" || name == "shape" || name == "lbound" || name == "ubound")
        return lower_bounds(context, call, name);
    if (name == "rank")
        return scalar_value(ir::integer(std::ssize(lower_storage(context, *arguments_of(call)[0]).axes)));
    if (name == "present") return lower_present(context, *arguments_of(call)[0]);
    if (name == "same_type_as") return ask(context, name, arguments_of(call, {"a", "b"}));
    if (name == "extends_type_of") return ask(context, name, arguments_of(call, {"a", "mold"}));
    if (name != "allocated" && name != "associated") return std::nullopt;
    const Nodes arguments =
        name == "allocated" ? arguments_of(call) : arguments_of(call, {"pointer", "target"});
    const Symbol* named = last_symbol(*arguments[0]);
    if ((arguments.size() > 1 && arguments[1]) || (named && !is_handle(*named)))
        return ask(context, name, arguments);
    const Value handle = lower_storage(context, *arguments[0]);
    if (!handle.is_handle)
        unsupported(context, call, "this form of '" + std::string(name) + "' is not supported",
                    "keep the answer in a logical variable");
    return scalar_value(is_bound(handle));
}

} // namespace ebbtide::frontend::fortran
