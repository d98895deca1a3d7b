// Calls of the user's procedures. One that is chosen at run time becomes a chain of tests.
#include "frontend/fortran/calls.h"

#include "frontend/fortran/passive.h"
#include "frontend/fortran/runtime_calls.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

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
    if (is_from_ieee_module(callee))
        refuse(" is not supported", "call it outside the head, or in a routine that carries no derivative");
    if (is_intrinsic(callee))
        refuse(" is an intrinsic that is passed as an argument, which is not supported",
               "wrap it in a function of your own");
    if (!call.source && !has_interface(callee) && is_gnu_intrinsic(callee.name))
        refuse(" is an intrinsic of gfortran only, which is not supported",
               "use the standard generic name, or add the source of your own routine");
    const Symbol* result = call.interface().result;
    if (result && is_procedure(*result))
        refuse(" has a kind of result that is not supported here", "return it through an argument");
    const bool has_other_type = result && (result->type.category != call.node.type.category ||
                                           result->type.kind != call.node.type.kind);
    if (call.source && (call.is_function() != (result != nullptr) || has_other_type))
        refuse(" is declared here with another type than its definition has", "make the two agree");
    bool complete =
        !has_interface(call.interface()) || call.actuals.size() == call.interface().members.size();
    for (std::size_t k = 0; k < call.actuals.size(); ++k)
        complete = complete && (call.actuals[k] || (call.dummy(k) && call.dummy(k)->has("OPTIONAL")));
    for (std::size_t k = 0; call.source && complete && k < call.actuals.size(); ++k)
        complete = (call.dummy(k) == nullptr) == (call.actuals[k] && is(*call.actuals[k], "AltReturnSpec"));
    if (!complete) refuse(" is not given exactly its arguments", "make the call agree with the definition");
}

std::vector<Call> possible_calls(Context& context, const Node& node, const Symbol& callee) {
    const Catalogue& catalogue = context.global.catalogue;
    std::vector<Target> targets;
    if (!context.procedure.given.contains(&callee))
        targets = targets_of(catalogue, node);
    else if (const Symbol* given = context.procedure.given.at(&callee))
        targets = {{given}};
    const bool is_tested = is_procedure_variable(callee) && !context.procedure.given.contains(&callee);
    std::vector<Call> calls;
    for (Target& target : targets) {
        const Procedure* source = source_of(catalogue, *target.procedure);
        // An internal procedure comes only as an argument, for which the callee is specialised.
        if (is_tested && source && source->host) continue;
        Nodes actuals = arguments_of(node);
        if (source && !source->symbol->members.empty() && actuals.size() <= source->symbol->members.size())
            source = &specialise(context, *source, actuals);
        else if (source && source->host)
            source = &specialise(context, *source, {});
        calls.push_back({node, *target.procedure, source, std::move(actuals), std::move(target.types)});
        check_callee(context, calls.back());
    }
    return calls;
}

/// Evaluates the declared shape of the result with the dummy arguments standing for the actual ones.
std::vector<Axis> result_axes(Context& context, const Call& call, const std::vector<Value>& actuals) {
    const Scoped aliases(context.aliases);
    const Symbol& function = call.interface();
    for (std::size_t k = 0; k < actuals.size(); ++k)
        if (actuals[k].at) context.aliases[function.members[k]] = actuals[k];
    for (std::size_t k = 0; k < actuals.size(); ++k) {
        const Symbol& dummy = *function.members[k];
        if (dummy.bounds.empty() || is_handle(dummy) || !actuals[k].at) continue;
        const std::vector<ir::Dimension> bounds = declared_bounds(context, dummy);
        Value seen = actuals[k];
        seen.whole = seen.is_handle = false;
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

/// Where a function leaves its value.
Value result_storage(Context& context, const Call& call, const std::vector<Value>& actuals) {
    if (!call.is_function()) return {};
    const std::string name = callee_of(call.node)->name + "_result";
    const Symbol* result = call.interface().result;
    const bool is_odd = result && is_odd_logical(context, result->type);
    const ir::Type type = is_odd ? ir::Type::Object : type_of(context, call.node);
    const Object object = is_odd ? placeholder(context, result)->object
                                 : object_type(context, result ? result->type : call.node.type);
    if (result && !result->has("POINTER")) check_finals(context, result->type);
    if (!result || !(is_handle(*result) || hides_result_shape(context.global.catalogue, call.interface()))) {
        if (!result || result->bounds.empty()) return new_variable(context, name, type, object);
        return new_array(context, name, type, result_axes(context, call, actuals), object);
    }
    const Value model{.type = type,
                      .axes = std::vector<Axis>(result->bounds.size()),
                      .object = placeholder(context, result)->object};
    Value value = new_handle(context, name, model,
                             result->has("POINTER") ? ir::Storage::Pointer : ir::Storage::Allocatable);
    if (!result->has("POINTER"))
        for (Axis& axis : value.axes) axis.lower = ir::integer(1);
    return value;
}

/// Whether an elemental procedure is given a whole array that may be absent, and so may have no elements.
bool may_lack_elements(const Call& call, std::size_t k, const Value& actual) {
    return call.interface().has("ELEMENTAL") && call.actuals[k] && call.actuals[k]->rank > 0 &&
           call.actuals[k]->symbol && call.dummy(k) && call.dummy(k)->has("OPTIONAL") && actual.var &&
           !actual.var->owner && (actual.var->is_optional || ir::is_handle(actual.var));
}

void emit_call(Context& context, const Call& call, const std::vector<Value>& actuals, const Value& value,
               std::size_t settled = 0) {
    for (std::size_t k = settled; k < actuals.size(); ++k) {
        if (!may_lack_elements(call, k, actuals[k])) continue;
        Call shorter = call;
        shorter.actuals[k] = nullptr;
        ir::Block with = block_of(context, [&] { emit_call(context, call, actuals, value, k + 1); });
        ir::Block without = block_of(context, [&] { emit_call(context, shorter, actuals, value, k + 1); });
        return emit(context, ir::if_then(ir::is_bound(actuals[k].var), std::move(with), std::move(without)));
    }
    Arguments arguments = pass_arguments(context, call, actuals);
    Expr result;
    if (has_result_argument(call.interface()))
        arguments.list.push_back(value.is_handle ? handle_address(value) : address_of(value));
    else if (call.is_function())
        result = element(value);
    const Nodes labels = call.is_function() ? Nodes() : outermost(call.node, "AltReturnSpec");
    if (!labels.empty()) result = ir::load(ir::temporary("way_out", ir::Type::I32));
    if (call.source) pass_captures(context, call, arguments.list);
    const std::string key =
        call.source ? routine_key(*call.source) : declare_external(context, call, actuals, result);
    emit(context, ir::call(key, std::move(arguments.list), result, call.node.position));
    for (const auto& [actual, copy] : arguments.copies) copy_elements(context, actual, copy);
    for (std::size_t k = 0; k < labels.size(); ++k)
        emit(context,
             ir::if_then(ir::apply(Op::Equal, {result, ir::integer(static_cast<std::int64_t>(k) + 1)}),
                         jump_to(context, labels[k]->children[0].label)));
}

ir::Stmt stop_for_lack_of_target(const Context& context, const Symbol& callee) {
    const std::string message = "ebbtide: '" + callee.name + "' in '" + context.procedure.symbol->name +
                                "' leads to a procedure whose source was not given";
    return ir::opaque({"error stop " + string_literal(message)}, {}, {}, ir::Effect::Output,
                      context.position);
}

/// Whether an IF stands around the call.
bool is_conditional(const Context& context, const Node& call) {
    bool found = false;
    for (const char* kind : {"IfStmt", "IfConstruct"})
        for (const Node* choice : outermost(*context.procedure.node, kind))
            walk(*choice, [&](const Node& node) {
                found = found || &node == &call;
                return !found;
            });
    return found;
}

/// An elemental subroutine gets the values that its expressions had before it assigned any element.
void hold_expressions(Context& context, const Call& call, std::vector<Value>& actuals) {
    for (Value& actual : actuals) {
        if (!actual.at || actual.var || actual.type == ir::Type::Object) continue;
        const ir::Block evaluation = block_of(context, [&] { copy_of(context, actual); });
        bool changes = false;
        for (std::size_t k = 0; k < actuals.size(); ++k)
            changes = changes || (actuals[k].var && !(call.dummy(k) && call.dummy(k)->has("INTENT_IN")) &&
                                  may_use(context, evaluation, actuals[k].var));
        if (changes) actual = copy_of(context, actual, "argument");
    }
}

Value emit_choice(Context& context, const std::vector<Call>& calls, const std::vector<Value>& actuals) {
    const Node& node = calls.front().node;
    const Symbol& callee = *callee_of(node);
    Value value = result_storage(context, calls.front(), actuals);
    const bool is_indirect = is_procedure_variable(callee) && !context.procedure.given.contains(&callee);
    if (!is_indirect && calls.front().types.empty()) {
        emit_call(context, calls.front(), actuals, value);
        return value;
    }
    Value object;
    if (!is_indirect) {
        const auto passed = passed_index(callee);
        object =
            passed ? actuals[*passed] : lower_designator(context, bound_designator(node)->children.front());
        if (!object.regular)
            unsupported(context, node, "dispatch on this expression is not supported",
                        "assign it to a variable first");
    }
    ir::Block rest = {stop_for_lack_of_target(context, callee)};
    for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
        const Expr test =
            is_indirect ? stands_for(context, node, call->callee) : has_type(context, object, call->types);
        ir::Block body = block_of(context, [&] { emit_call(context, *call, actuals, value); });
        ir::Stmt choice = ir::if_then(test, std::move(body), std::move(rest), context.position);
        rest = {std::move(choice)};
    }
    emit(context, std::move(rest));
    return value;
}

Value call_elemental(Context& context, const std::vector<Call>& calls, const std::vector<Value>& actuals) {
    const auto for_element = [&context, calls, actuals](const Exprs& offsets) {
        std::vector<Value> elements;
        elements.reserve(actuals.size());
        for (const Value& actual : actuals) elements.push_back(element_value(actual, offsets));
        return emit_choice(context, calls, elements);
    };
    const Node& node = calls.front().node;
    std::vector<Value> shaping;
    for (std::size_t k = 0; k < actuals.size(); ++k)
        if (actuals[k].is_array() && !may_lack_elements(calls.front(), k, actuals[k]))
            shaping.push_back(actuals[k]);
    Value result = elementwise(shaping.empty() ? actuals : shaping, ir::Type::I32, {});
    if (!calls.front().is_function()) {
        loop_nest(context, result.axes, for_element);
        return {};
    }
    result.type = type_of(context, node);
    result.object = object_type(context, node.type);
    result.at = [for_element, is_logical = result.type == ir::Type::Bool](const Exprs& offsets) {
        const Value one = for_element(offsets);
        return element(is_logical ? as_logical(one) : one);
    };
    return result;
}

/// A statement function is one expression, so it is written in place.
Value expand(Context& context, const Node& call, const Symbol& callee) {
    std::vector<Value> actuals;
    for (const Node* actual : arguments_of(call)) actuals.push_back(lower_value(context, *actual));
    const Scoped aliases(context.aliases);
    const Node& body = *context.global.catalogue.statement_functions.at(&callee);
    const Usage usage = usage_of(context.global.catalogue, body);
    for (std::size_t k = 0; k < actuals.size(); ++k) {
        const Symbol* dummy = callee.members[k];
        Expr value = ir::convert(element(actuals[k]), ir_type(dummy->type).value_or(actuals[k].type));
        const bool repeated = usage.mentions.contains(dummy) && usage.mentions.at(dummy) > 1;
        if (repeated && ir::is_real(value->type) && value->op > Op::Load)
            value = remember(context, dummy->name, value);
        context.aliases[dummy] = actuals[k].object ? actuals[k] : scalar_value(value);
    }
    const Value value = converted(context, lower_value(context, body), call.type);
    return value.object ? as_expression(value)
                        : scalar_value(ir::convert(element(value), type_of(context, call)));
}

} // namespace

std::string routine_key(const std::string& container, const std::string& name) {
    return container.empty() ? name : container + "::" + name;
}

std::string routine_key(const Procedure& procedure) {
    return routine_key(procedure.container,
                       procedure.lifted_name.empty() ? procedure.symbol->name : procedure.lifted_name);
}

Value lower_call(Context& context, const Node& node) {
    const Symbol* callee = callee_of(node);
    if (!callee)
        unsupported(context, node, "this procedure could not be resolved", "call it by its own name");
    if (context.global.catalogue.statement_functions.contains(callee)) return expand(context, node, *callee);
    if (std::optional<Value> value = lower_runtime_call(context, node, *callee)) return *value;
    const std::vector<Call> calls = possible_calls(context, node, *callee);
    if (calls.empty()) {
        // An optional procedure that is absent is not called; nor is one that nothing in the program stands
        // for.
        const bool is_absent = context.procedure.given.contains(callee);
        const bool is_hook = callee->has("POINTER") && is(node, "CallStmt") && is_conditional(context, node);
        if ((!is_absent && !is_hook && !callee->has("OPTIONAL")) || node.type.is_polymorphic)
            unsupported(context, node,
                        "'" + callee->name +
                            "' is chosen at run time, and no procedure in the given files fits it",
                        "add the file that defines the procedure and passes, binds or points at it");
        emit(context, stop_for_lack_of_target(context, *callee));
        if (is(node, "CallStmt")) return {};
        Value unset = new_variable(context, callee->name + "_result", type_of(context, node),
                                   object_type(context, node.type));
        if (node.rank == 0) return unset;
        Value empty = scalar_value(element(unset));
        empty.axes.assign(node.rank, Axis{ir::integer(0)});
        return empty;
    }
    if (calls.size() == 1 && is_message_call(context, calls.front())) {
        lower_message_call(context, calls.front());
        return {};
    }
    for (const Call& call : calls) {
        if (call.source || is_declarable(context, call)) continue;
        if (&call.callee == callee || (calls.size() == 1 && call.callee.has("Library")))
            return opaque_call(context, node);
        unsupported(context, node, call.quoted_name() + " may be called here, and its source was not given",
                    "add its file to the command");
    }
    std::vector<Value> actuals;
    for (const Node* actual : calls.front().actuals) {
        const bool is_label = actual && is(*actual, "AltReturnSpec") && calls.front().source;
        if (actual && !is_label && !is(*actual, "Expr") && !is(*actual, "DataRef") &&
            !is(*actual, "Variable"))
            unsupported(context, node, "%VAL and %REF are not supported", "pass a plain argument");
        const bool is_data = actual && !is_label && !names_procedure(*actual) && !is_null(*actual);
        actuals.push_back(is_data ? lower_storage(context, *actual) : Value());
    }
    if (calls.front().interface().has("ELEMENTAL") && !calls.front().is_function() &&
        std::ranges::any_of(actuals, &Value::is_array))
        hold_expressions(context, calls.front(), actuals);
    if (calls.front().interface().has("ELEMENTAL") && std::ranges::any_of(actuals, &Value::is_array))
        return call_elemental(context, calls, actuals);
    if (calls.size() > 1)
        for (Value& actual : actuals)
            if (actual.is_array() && !actual.var) actual = copy_of(context, actual);
    return emit_choice(context, calls, actuals);
}

} // namespace ebbtide::frontend::fortran
