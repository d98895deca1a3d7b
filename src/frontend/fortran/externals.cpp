// Routines whose source was not given.
#include "frontend/fortran/calls.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

bool are_alike(const Var& a, const Var& b) {
    if (!a || !b) return a == b;
    return a->type == b->type && a->object == b->object && a->shape.size() == b->shape.size() &&
           a->storage == b->storage && a->intent == b->intent && a->is_optional == b->is_optional;
}

} // namespace

const Symbol* public_name(const Call& call) {
    if (!is_in_module(call.callee) || is_public(call.callee)) return &call.callee;
    const bool is_by_name =
        (is(call.node, "CallStmt") || is(call.node, "FunctionReference")) && !bound_designator(call.node);
    const Symbol* named = is_by_name ? call.node.children.front().children.front().symbol : nullptr;
    return named && named->has("Generic") && is_public(*named) ? named : nullptr;
}

bool is_declarable(Context& context, const Call& call) {
    if (!public_name(call) || has_result_argument(call.callee)) return false;
    if (call.is_function() &&
        (!ir_type(call.node.type) || (!call.callee.result && is_odd_logical(context, call.node.type))))
        return false;
    for (std::size_t k = 0; k < call.actuals.size(); ++k) {
        const Symbol* dummy = call.dummy(k);
        const Node* actual = call.actuals[k];
        if (dummy &&
            (dummy->has("IgnoresType") || is_procedure(*dummy) || !declared_properties(context, *dummy)))
            return false;
        if (!actual || is(*actual, "DataRef")) continue;
        if (!is(*actual, "Expr") || names_procedure(*actual) ||
            !(ir_type(actual->type) || object_type(context, actual->type)))
            return false;
    }
    return true;
}

// It is declared once for each way in which it is called.
std::string declare_external(Context& context, const Call& call, std::vector<Var> parameters,
                             const Var& result) {
    const Symbol& callee = call.callee;
    const Symbol& named = *public_name(call);
    const bool in_module =
        is_in_module(named) && (&named != &callee || has_interface(callee) || !callee.has("EXTERNAL"));
    ir::Routine routine{.name = in_module ? import_of(named).name : named.name,
                        .container = in_module ? import_of(named).module : "",
                        .language = ir::Language::Fortran,
                        .origin = ir::Origin::External,
                        .binds_to_c = callee.has("BIND_C"),
                        .position = call.node.position,
                        .binding = callee.binding};
    routine.parameters = std::move(parameters);
    routine.result = result;
    for (std::string key = routine_key(routine.container, routine.name);; key += "'") {
        if (context.global.catalogue.keys.contains(key)) continue;
        const ir::Routine& known = context.global.program.routines.try_emplace(key, routine).first->second;
        if (known.origin == ir::Origin::External && known.binding == routine.binding &&
            are_alike(known.result, routine.result) &&
            std::ranges::equal(known.parameters, routine.parameters, are_alike))
            return key;
    }
}

std::string declare_external(Context& context, const Call& call, const std::vector<Value>& actuals,
                             const Expr& result) {
    std::vector<Var> parameters;
    for (std::size_t k = 0; k < actuals.size(); ++k) {
        Symbol implied{.name = "arg" + std::to_string(k + 1), .traits = {"Dummy"}};
        if (call.actuals[k]) implied.type = call.actuals[k]->type;
        implied.type.length.reset();
        implied.type.is_polymorphic = false;
        if (actuals[k].is_array() || starts_sequence(actuals[k])) implied.bounds.resize(1);
        parameters.push_back(placeholder(context, call.dummy(k) ? call.dummy(k) : &implied));
    }
    const Var returned = result ? ir::temporary(call.callee.name, result->type) : nullptr;
    if (returned) returned->object = result->var->object;
    return declare_external(context, call, std::move(parameters), returned);
}

} // namespace ebbtide::frontend::fortran
