// Which procedures a call may reach.
#include "frontend/fortran/catalogue.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

bool has_same_form(const Symbol* a, const Symbol* b) {
    if (!a || !b) return a == b;
    if (is_procedure(*a) || is_procedure(*b)) return is_procedure(*a) == is_procedure(*b);
    return a->type.category == b->type.category && a->type.kind == b->type.kind &&
           (a->type.derived == b->type.derived || (a->type.derived && a->type.derived->has("Sequence"))) &&
           a->bounds.size() == b->bounds.size() && a->has("AssumedShape") == b->has("AssumedShape") &&
           is_handle(*a) == is_handle(*b) && a->has("VALUE") == b->has("VALUE");
}

/// Whether a call through the pointer or dummy `callee` could validly go to `candidate`.
bool could_be(const Node& call, const Symbol& callee, const Symbol& candidate) {
    if (!has_interface(candidate)) return !candidate.has(is(call, "CallStmt") ? "Function" : "Subroutine");
    if (has_interface(callee))
        return has_same_form(callee.result, candidate.result) &&
               std::ranges::equal(callee.members, candidate.members, has_same_form);
    const auto takes = [](const Symbol* dummy, const Node* actual) {
        return dummy && !dummy->has("AssumedShape") && !is_handle(*dummy) &&
               (is_procedure(*dummy) ||
                (dummy->type.category == actual->type.category && dummy->type.kind == actual->type.kind));
    };
    const bool same_result = candidate.result ? candidate.result->type.category == call.type.category &&
                                                    candidate.result->type.kind == call.type.kind
                                              : is(call, "CallStmt");
    return same_result && std::ranges::equal(candidate.members, arguments_of(call), takes);
}

DataType type_of_object(const Node& call, const Symbol& binding) {
    if (const Node* designator = bound_designator(call)) {
        const Symbol* object = last_symbol(designator->children.front());
        return object ? object->type : DataType();
    }
    return arguments_of(call).at(passed_index(binding).value_or(0))->type;
}

std::vector<Target> overriders(const Catalogue& catalogue, const Symbol& binding, const DataType& object) {
    if (!object.derived) return {};
    const auto bound_in = [&](const Symbol& type) {
        const Symbol* found = find_binding(type, binding.name);
        return (found ? found : &binding)->target;
    };
    if (!object.is_polymorphic || binding.has("NON_OVERRIDABLE")) return {{bound_in(*object.derived)}};
    std::vector<Target> targets;
    for (const Symbol* type : concrete_types(catalogue, *object.derived)) {
        const auto known = std::ranges::find(targets, bound_in(*type), &Target::procedure);
        (known == targets.end() ? targets.emplace_back(Target{bound_in(*type)}) : *known)
            .types.push_back(type);
    }
    if (targets.size() == 1 && !binding.has("DEFERRED") && targets[0].procedure == bound_in(*object.derived))
        targets[0].types.clear();
    return targets;
}

} // namespace

std::vector<const Symbol*> concrete_types(const Catalogue& catalogue, const Symbol& type) {
    std::vector<const Symbol*> types;
    if (!type.has("ABSTRACT")) types.push_back(&type);
    if (const auto found = catalogue.extensions.find(&type); found != catalogue.extensions.end())
        for (const Symbol* extension : found->second) {
            const std::vector<const Symbol*> below = concrete_types(catalogue, *extension);
            types.insert(types.end(), below.begin(), below.end());
        }
    return types;
}

std::vector<Target> targets_of(const Catalogue& catalogue, const Node& call) {
    const Symbol* callee = callee_of(call);
    if (!callee) return {};
    if (callee->has("ProcBinding")) return overriders(catalogue, *callee, type_of_object(call, *callee));
    if (!is_procedure_variable(*callee)) return {{callee}};
    std::vector<Target> targets;
    for (const Symbol* candidate : catalogue.address_taken)
        if (could_be(call, *callee, *candidate)) targets.push_back({candidate});
    return targets;
}

} // namespace ebbtide::frontend::fortran
