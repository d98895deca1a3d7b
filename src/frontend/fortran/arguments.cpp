// How each actual argument reaches its dummy.
#include "frontend/fortran/calls.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

using Form = ir::ObjectType::Form;

bool has_type_of(Context& context, const Symbol& dummy, const Value& actual) {
    if (dummy.type.category == Category::Character) return has_form(actual.object, Form::Character);
    if (is_odd_logical(context, dummy.type)) return actual.object == placeholder(context, &dummy)->object;
    if (const auto number = ir_type(dummy.type)) return number == actual.type;
    const Object object = object_type(context, dummy.type);
    if (!object || !actual.object) return false;
    return dummy.type.is_polymorphic ? has_form(actual.object, Form::Record)
                                     : object->name == actual.object->name &&
                                           (object->form != Form::Complex || object == actual.object);
}

void check_argument(Context& context, const Call& call, const Symbol& dummy, const Value& actual) {
    if (dummy.has("AssumedRank")) {
        const bool has_extents = !actual.is_array() || actual.axes.back().extent;
        if (call.source && call.source->ranked.contains(&dummy) && has_extents &&
            has_type_of(context, dummy, actual))
            return;
        unsupported(context, call.node,
                    "the argument '" + dummy.name + "' of " + call.quoted_name() +
                        " has assumed rank, which is not supported here",
                    "declare its rank");
    }
    const bool is_string = dummy.type.category == Category::Character;
    const bool rank_fits =
        dummy.bounds.empty() ? !actual.is_array() : actual.is_array() || is_string || starts_sequence(actual);
    const bool needs_rank = dummy.has("AssumedShape") || is_handle(dummy);
    if (!has_type_of(context, dummy, actual) || !rank_fits ||
        (needs_rank && actual.axes.size() != dummy.bounds.size()) ||
        (is_handle(dummy) && !actual.is_handle && !dummy.has("INTENT_IN")))
        unsupported(context, call.node,
                    "the argument '" + dummy.name + "' of " + call.quoted_name() +
                        " is given another type or rank than it has",
                    "make the call agree with the definition");
}

bool may_write(const Call& call, const Symbol* dummy) {
    if (dummy && (dummy->has("VALUE") || dummy->has("INTENT_IN"))) return false;
    return !call.source || call.source->usage.may_write(dummy);
}

/// Whether the callee must be given a copy, which is then copied back.
bool needs_copy(const Call& call, const Symbol* dummy, const Value& actual) {
    if (!actual.var) return false;
    if (actual.scattered) return true;
    if (is_parent_part(actual))
        return !dummy || !dummy->type.is_polymorphic || !call.source || call.source->usage.asks_type;
    const bool is_substring =
        !actual.regular && !actual.is_array() && has_form(actual.object, Form::Character);
    return is_substring && may_write(call, dummy);
}

Expr pass_handle(Context& context, const Call& call, const Symbol& dummy, const Value& actual) {
    if (!actual.is_handle ||
        (dummy.has("POINTER") &&
         ir::handle_at(handle_address(actual)).value_or(ir::Level()).storage != ir::Storage::Pointer)) {
        // A pointer with intent(in) may be given a plain target.
        const Value pointer = new_handle(context, dummy.name, actual, ir::Storage::Pointer);
        emit(context, binding(pointer, target_address(context, actual)));
        return handle_address(pointer);
    }
    if (!call.source || call.source->usage.rebound.contains(&dummy)) forget_bounds(context, actual.var);
    return handle_address(actual);
}

Expr pass_scalar(Context& context, const Call& call, const Symbol* dummy, const Value& actual) {
    Expr value = element(actual);
    if (actual.type == ir::Type::Object) return operand_of(value);
    // An optional one may be absent here too.
    if (dummy && dummy->has("VALUE")) return value;
    const bool written = call.source && call.source->usage.written.contains(dummy);
    const bool read_only =
        actual.var && !ir::is_array(actual.var) &&
        (actual.var->scope == ir::Scope::Constant || context.active_indices.contains(actual.var));
    if (read_only && !written) return value;
    if (actual.regular && !read_only) return address_of(actual);
    // `(x)` is a copy, which a write to `x` in the callee must not reach.
    return written || value->op == Op::Load ? address_of(copy_of(context, actual, "argument")) : value;
}

/// With no interface to object, old code gives an array for its first element, and a scalar for an array of
/// one.
Expr pass_other_rank(Context& context, const Call& call, const Symbol& dummy, const Value& actual,
                     Arguments& arguments) {
    if (actual.object || is_handle(dummy) || dummy.has("AssumedRank") || dummy.has("AssumedShape"))
        return nullptr;
    if (dummy.bounds.empty() && actual.is_array())
        return pass_scalar(context, call, &dummy,
                           element_value(actual, Exprs(actual.axes.size(), ir::integer(0))));
    // What follows a variable in COMMON, or in a record, may be reached through it.
    if (dummy.bounds.empty() || actual.is_array() || starts_sequence(actual) ||
        (actual.var && (actual.var->scope == ir::Scope::Global || actual.var->owner)))
        return nullptr;
    if (actual.var && actual.var->scope == ir::Scope::Parameter) return nullptr;
    const Value one = new_array(context, dummy.name, actual.type, {{ir::integer(1)}});
    const Value first = element_value(one, {ir::integer(0)});
    copy_elements(context, first, actual);
    const bool is_changeable = actual.regular && actual.var->scope != ir::Scope::Constant &&
                               actual.var->intent != ir::Intent::In &&
                               !context.active_indices.contains(actual.var);
    if (is_changeable && may_write(call, &dummy)) arguments.copies.emplace_back(actual, first);
    return address_of(one);
}

Expr pass(Context& context, const Call& call, std::size_t k, const Value& actual, Arguments& arguments) {
    const Symbol* dummy = call.dummy(k);
    const Node* node = call.actuals[k];
    if (!node || (is_null(*node) && !(dummy && is_procedure(*dummy))))
        return ir::absent(placeholder(context, dummy)->type);
    if (!actual.at) {
        if (dummy && !is_procedure(*dummy))
            unsupported(context, *node,
                        "the argument '" + dummy->name + "' of " + call.quoted_name() +
                            " is given a procedure",
                        "declare it EXTERNAL there");
        return procedure_operand(context, *node);
    }
    if (is_odd_logical(context, node->type) && actual.type == ir::Type::Bool) {
        const Symbol model{.type = node->type};
        const Object kind = placeholder(context, &model)->object;
        const Value copy = actual.is_array()
                               ? new_array(context, "flags", ir::Type::Object, actual.axes, kind)
                               : new_variable(context, "flag", ir::Type::Object, kind);
        copy_elements(context, copy, actual);
        return address_of(copy);
    }
    if (dummy && call.source && call.source->container.empty() && !call.source->host &&
        has_type_of(context, *dummy, actual))
        if (Expr adapted = pass_other_rank(context, call, *dummy, actual, arguments)) return adapted;
    if (dummy) check_argument(context, call, *dummy, actual);
    if (dummy && is_handle(*dummy)) return pass_handle(context, call, *dummy, actual);
    if (needs_copy(call, dummy, actual)) {
        const Value copy = copy_of(context, actual, actual.var->field ? actual.var->field->name : "argument");
        if (may_write(call, dummy) && base_symbol(*node)) arguments.copies.emplace_back(actual, copy);
        return address_of(copy);
    }
    if (actual.is_array()) return address_of(actual.regular ? actual : copy_of(context, actual));
    const bool is_parenthesised =
        actual.object && is(*node, "Expr::Parentheses") && element(actual)->op == Op::Load;
    return is_parenthesised ? address_of(copy_of(context, actual, "argument"))
                            : pass_scalar(context, call, dummy, actual);
}

} // namespace

bool names_procedure(const Node& actual) {
    const Symbol* named = actual.symbol ? actual.symbol : last_symbol(actual);
    return named && (is_procedure(*named) || named->has("Generic"));
}

bool starts_sequence(const Value& actual) {
    if (!actual.regular) return false;
    const Var& declared = actual.var->owner ? actual.var->field : actual.var;
    return ir::is_array(declared) && declared->unit_dimensions.empty();
}

Arguments pass_arguments(Context& context, const Call& call, const std::vector<Value>& actuals) {
    Arguments arguments;
    for (std::size_t k = 0; k < actuals.size(); ++k) {
        if (call.source && (!call.dummy(k) || call.source->given.contains(call.dummy(k)))) continue;
        Expr argument = pass(context, call, k, actuals[k], arguments);
        arguments.list.push_back(std::move(argument));
    }
    return arguments;
}

void pass_captures(Context& context, const Call& call, Exprs& arguments) {
    for (const Symbol* symbol : call.source->captured) {
        if (context.privates.contains(symbol) && !call.source->usage.written.contains(symbol))
            unsupported(context, call.node,
                        call.quoted_name() + " reads the host's '" + symbol->name +
                            "', which is private here",
                        "pass it as an argument");
        const Var var = variable(context, *symbol);
        if (call.source->usage.rebound.contains(symbol)) forget_bounds(context, var);
        arguments.push_back(ir::address(var));
    }
}

} // namespace ebbtide::frontend::fortran
