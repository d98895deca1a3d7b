// A short function that returns a pointer is expanded in place, so that `*cell_at(grid, i)` is a subscript.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

Place bind_parameter(Lowering& l, const Function& accessor, const Declaration& parameter,
                     const Node& argument, Block& out) {
    const Type& type = *parameter.type;
    const bool is_followed = l.flows.is_followed(type) && !is_null_pointer(argument);
    Pointer pointer;
    if (is_followed) {
        pointer = lower_pointer(l, argument, out);
        if (l.flows.reach(&parameter).steps && type.element->kind != Type::Array)
            pointer = flattened(l, pointer, out);
        if (!follows_handle(pointer) || !l.flows.rebinds(accessor))
            return {Place::Fixed, frozen(l, pointer, out)};
    }
    Place place = make_storage(l, parameter, out);
    if (is_followed)
        set_pointer(l, place, pointer, out);
    else
        initialise(l, place, type, &argument, out);
    return place;
}

} // namespace

std::optional<Pointer> expand_accessor(Lowering& l, const Node& call, Block& out) {
    const Function* accessor = call[0].function;
    if (!accessor || !Flows::is_accessor(*accessor) || !accessor->refusals.empty() ||
        !l.flows.is_followed(*accessor->result) || accessor == &l.function ||
        l.expanding.contains(accessor) || accessor->parameters.size() + 1 != call.children.size())
        return std::nullopt;
    Usage usage = usage_of(*accessor, l.flows);
    const bool changes_pointer = std::ranges::any_of(accessor->parameters, [&](const Declaration* parameter) {
        const Use& use = usage[parameter];
        return parameter->type->kind == Type::Pointer &&
               (use.is_assigned || use.address_taken || use.is_freed || ends_in_void(*parameter->type) ||
                parameter->type->element->extent);
    });
    if (changes_pointer) return std::nullopt;
    l.usage.merge(usage);

    const std::size_t first_local = l.locals.size();
    std::vector<Place> places;
    places.reserve(accessor->parameters.size());
    for (std::size_t k = 0; k < accessor->parameters.size(); ++k)
        places.push_back(bind_parameter(l, *accessor, *accessor->parameters[k], call[k + 1], out));
    for (std::size_t k = 0; k < places.size(); ++k) l.places[accessor->parameters[k]] = std::move(places[k]);

    const std::span<const Node* const> items(accessor->body->children);
    l.expanding.insert(accessor);
    l.scopes.emplace_back();
    lower_items(l, items.first(items.size() - 1), out);
    Pointer pointer = lower_pointer(l, (*items.back())[0], out);
    close_scope(l, out);
    l.expanding.erase(accessor);
    for (const Var& var : std::span(l.locals).subspan(first_local)) var->generated = true;
    return pointer;
}

} // namespace ebbtide::frontend::c
