// Calls of the user's procedures.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

/// One call, with its callee resolved.
struct Call {
    const Node& node;
    const Symbol& callee;    ///< As the caller sees it.
    const Procedure* source; ///< Null if it was not given.
    Nodes actuals;

    const Symbol& interface() const { return source ? *source->symbol : callee; }
    const Symbol* dummy(std::size_t k) const {
        return has_interface(interface()) ? interface().members[k] : nullptr;
    }
    std::string quoted_name() const { return "'" + callee.name + "'"; }
};

/// Flang takes these for external functions, with an implicit type that may be wrong.
bool is_gnu_intrinsic(std::string_view name) {
    static const std::set<std::string_view> names = {
        "algama", "besj0",  "besj1",  "besjn",  "besy0",  "besy1",  "besyn",  "cotan",
        "dacosh", "dasinh", "datanh", "dbesj0", "dbesj1", "dbesjn", "dbesy0", "dbesy1",
        "dbesyn", "dcosd",  "dcotan", "dgamma", "dlgama", "dsind",  "dtand",  "lgamma"};
    return names.contains(name);
}

void check_callee(const Context& context, const Call& call) {
    const auto refuse = [&](const std::string& cause, const std::string& remedy) {
        unsupported(context, call.node, call.quoted_name() + cause, remedy);
    };
    const Symbol& callee = call.callee;
    if (callee.has("Dummy") || callee.has("POINTER"))
        refuse(" is a procedure argument or pointer, which is not supported",
               "call the procedure by its own name");
    if (callee.name == "omp_get_thread_num" || callee.name == "omp_get_num_threads")
        refuse(" makes the result depend on the threads", "share out the work with '!$omp do'");
    if (is_from_ieee_module(callee))
        refuse(" is not supported", "call it outside the head, or in a routine that carries no derivative");
    if (!call.source && callee.has("MODULE"))
        refuse(" is defined in a submodule, which is not supported", "move its body into the module");
    if (!call.source && !has_interface(callee) && is_gnu_intrinsic(callee.name))
        refuse(" is an intrinsic of gfortran only, which is not supported",
               "use the standard generic name, or add the source of your own routine");
    if (has_other_label(call.interface()))
        refuse(" is bound to another name outside a module, which is not supported",
               "declare it in a module");
    const Symbol* result = call.interface().result;
    if (result && (result->has("POINTER") || (result->bounds.empty() ? is_handle(*result) : !call.source)))
        refuse(" has a kind of result that is not supported here", "return it through an argument");
    const bool is_function = !is(call.node, "CallStmt") && !is(call.node, "AssignmentStmt");
    if (call.source && (is_function != (result != nullptr) || (result && result->type != call.node.type)))
        refuse(" is declared here with another type than its definition has", "make the two agree");
    const bool complete =
        std::ranges::count(call.actuals, nullptr) == 0 &&
        (!has_interface(call.interface()) || call.actuals.size() == call.interface().members.size());
    if (!complete) refuse(" is not given exactly its arguments", "pass every argument, optional ones too");
}

void check_argument(const Context& context, const Call& call, const Symbol& dummy, const Value& actual) {
    const bool is_element = actual.regular && ir::is_array(actual.var);
    const bool rank_fits = dummy.bounds.empty() ? !actual.is_array() : actual.is_array() || is_element;
    const bool needs_rank = dummy.has("AssumedShape") || is_handle(dummy);
    if (ir_type(dummy.type) != actual.type || !rank_fits ||
        (needs_rank && actual.axes.size() != dummy.bounds.size()) ||
        (is_handle(dummy) && !(actual.whole && ir::is_handle(actual.var))))
        unsupported(context, call.node,
                    "the argument '" + dummy.name + "' of " + call.quoted_name() +
                        " is given another type or rank than it has",
                    "make the call agree with the definition");
}

Expr pass(Context& context, const Call& call, std::size_t k, const Value& actual) {
    const Symbol* dummy = call.dummy(k);
    if (dummy) check_argument(context, call, *dummy, actual);
    if (dummy && is_handle(*dummy) && (!call.source || call.source->usage.rebound.contains(dummy)))
        forget_bounds(context, actual.var);
    if (actual.is_array()) return address_of(actual.regular ? actual : copy_of(context, actual));
    Expr value = element(actual);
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

/// A routine without source is declared once for each way in which it is called.
std::string declare_external(Context& context, const Call& call, const Exprs& arguments, const Expr& result) {
    const Symbol& callee = call.callee;
    const bool in_module = is_in_module(callee) && (has_interface(callee) || !callee.has("EXTERNAL"));
    ir::Routine routine{.name = callee.name,
                        .container = in_module ? callee.scope->symbol->name : "",
                        .language = ir::Language::Fortran,
                        .origin = ir::Origin::External,
                        .binds_to_c = callee.has("BIND_C"),
                        .position = call.node.position};
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        Symbol implied{.name = "arg" + std::to_string(k + 1), .type = call.actuals[k]->type};
        if (arguments[k]->op == Op::Address && ir::is_array(arguments[k]->var)) implied.bounds.resize(1);
        routine.parameters.push_back(placeholder(call.dummy(k) ? call.dummy(k) : &implied));
    }
    if (result) routine.result = ir::temporary(callee.name, result->type);
    const auto alike = [](const Var& a, const Var& b) {
        return a && b ? a->type == b->type && a->shape.size() == b->shape.size() && a->storage == b->storage
                      : a == b;
    };
    for (std::string key = routine_key(routine.container, routine.name);; key += "'") {
        const ir::Routine& known = context.global.program.routines.try_emplace(key, routine).first->second;
        if (known.origin == ir::Origin::External && alike(known.result, routine.result) &&
            std::ranges::equal(known.parameters, routine.parameters, alike))
            return key;
    }
}

/// Evaluates the declared shape of the result with the dummy arguments standing for the actual ones.
std::vector<Axis> result_axes(Context& context, const Call& call, const std::vector<Value>& actuals) {
    const Scoped aliases(context.aliases);
    const Symbol& function = call.interface();
    for (std::size_t k = 0; k < actuals.size(); ++k) context.aliases[function.members[k]] = actuals[k];
    for (std::size_t k = 0; k < actuals.size(); ++k) {
        const Symbol& dummy = *function.members[k];
        if (dummy.bounds.empty() || is_handle(dummy)) continue;
        const std::vector<ir::Dimension> bounds = declared_bounds(context, dummy);
        Value seen = as_expression(actuals[k]);
        if (seen.axes.size() != bounds.size()) {
            seen.axes.assign(bounds.size(), {});
            seen.at = [&](const Exprs&) -> Expr {
                unsupported(context, call.node, "the shape of this result reads an argument that is reshaped",
                            "pass an array of the declared rank");
            };
        }
        for (std::size_t d = 0; d < bounds.size(); ++d) {
            seen.axes[d].lower = bounds[d].lower;
            if (bounds[d].upper)
                seen.axes[d].extent = trip_count(bounds[d].lower, bounds[d].upper, ir::integer(1));
        }
        context.aliases[&dummy] = seen;
    }
    std::vector<Axis> axes;
    for (const auto& [lower, upper] : declared_bounds(context, *function.result))
        axes.push_back({trip_count(lower, upper, ir::integer(1))});
    return axes;
}

Value array_result(Context& context, const Call& call, const std::vector<Value>& actuals) {
    const std::string name = call.callee.name + "_result";
    const Symbol& result = *call.interface().result;
    if (!is_handle(result))
        return new_array(context, name, type_of(context, call.node), result_axes(context, call, actuals));
    const Var handle = ir::temporary(name, type_of(context, call.node));
    handle->storage = ir::Storage::Allocatable;
    handle->shape.resize(result.bounds.size());
    context.to_free.push_back(handle);
    context.inner_arrays.push_back(handle);
    Value array = whole(handle);
    for (Axis& axis : array.axes) axis.lower = ir::integer(1);
    return array;
}

Value emit_call(Context& context, const Call& call, const std::vector<Value>& actuals) {
    Exprs arguments;
    for (std::size_t k = 0; k < actuals.size(); ++k) arguments.push_back(pass(context, call, k, actuals[k]));
    Value value;
    Expr result;
    if (has_array_result(call.interface())) {
        value = array_result(context, call, actuals);
        arguments.push_back(address_of(value));
    } else if (!is(call.node, "CallStmt") && !is(call.node, "AssignmentStmt")) {
        value = whole(ir::temporary(call.callee.name + "_result", type_of(context, call.node)));
        result = element(value);
    }
    std::string key;
    if (const Procedure* source = call.source) {
        pass_captures(context, call, arguments);
        key = routine_key(source->container,
                          source->lifted_name.empty() ? source->symbol->name : source->lifted_name);
    } else {
        key = declare_external(context, call, arguments, result);
    }
    emit(context, ir::call(key, std::move(arguments), result, call.node.position));
    return value;
}

Value call_elemental(Context& context, const Call& call, const std::vector<Value>& actuals) {
    const auto for_element = [&context, call, actuals](const Exprs& offsets) {
        std::vector<Value> elements;
        for (const Value& actual : actuals) {
            Value& one = elements.emplace_back(actual.is_array() ? scalar_value(actual.at(offsets)) : actual);
            one.var = actual.var;
            one.regular = actual.var != nullptr;
        }
        return emit_call(context, call, elements);
    };
    Value result = elementwise(actuals, ir::Type::I32, {});
    if (!call.interface().result) {
        loop_nest(context, result.axes, for_element);
        return {};
    }
    result.type = type_of(context, call.node);
    result.at = [for_element](const Exprs& offsets) { return element(for_element(offsets)); };
    return result;
}

/// A statement function is one expression, so it is written in place.
Value expand(Context& context, const Call& call, const std::vector<Value>& actuals) {
    const Scoped aliases(context.aliases);
    const Node& body = *context.global.catalogue.statement_functions.at(&call.callee);
    const Usage usage = usage_of(context.global.catalogue, body);
    for (std::size_t k = 0; k < actuals.size(); ++k) {
        const Symbol* dummy = call.callee.members[k];
        Expr value = ir::convert(element(actuals[k]), ir_type(dummy->type).value_or(actuals[k].type));
        const bool repeated = usage.mentions.contains(dummy) && usage.mentions.at(dummy) > 1;
        if (repeated && ir::is_real(value->type) && value->op > Op::Load)
            value = remember(context, dummy->name, value);
        context.aliases[dummy] = scalar_value(value);
    }
    return scalar_value(ir::convert(lower_scalar(context, body), type_of(context, call.node)));
}

} // namespace

std::string routine_key(const std::string& container, const std::string& name) {
    return container.empty() ? name : container + "::" + name;
}

Value lower_call(Context& context, const Node& node) {
    const Symbol* callee = callee_of(node);
    if (!callee)
        unsupported(context, node, "a procedure that is bound to a type is not supported",
                    "call it by its own name");
    const Call call{node, *callee, source_of(context.global.catalogue, *callee), arguments_of(node)};
    const bool is_statement_function = context.global.catalogue.statement_functions.contains(callee);
    if (!is_statement_function) check_callee(context, call);
    std::vector<Value> actuals;
    for (const Node* actual : call.actuals) {
        if (!is(*actual, "Expr"))
            unsupported(context, node, "alternate returns, %VAL and %REF are not supported",
                        "pass a plain argument");
        actuals.push_back(lower_value(context, *actual));
    }
    if (is_statement_function) return expand(context, call, actuals);
    if (call.interface().has("ELEMENTAL") && std::ranges::any_of(actuals, &Value::is_array))
        return call_elemental(context, call, actuals);
    return emit_call(context, call, actuals);
}

} // namespace ebbtide::frontend::fortran
