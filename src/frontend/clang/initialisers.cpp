// Gives objects of any type their values: from initialisers, from other objects, or zeros.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

bool is_complete(const Node* initialiser, const Type& type) {
    if (!initialiser || type.kind != Type::Array) return initialiser != nullptr;
    return initialiser->kind == Syntax::List && std::ssize(initialiser->children) == type.count &&
           std::ranges::all_of(initialiser->children,
                               [&](const Node* item) { return is_complete(item, *type.element); });
}

void initialise_elements(Lowering& l, const Place& place, const Type& type, const Node& initialiser,
                         Block& out) {
    if (type.kind != Type::Array) return initialise(l, place, type, &initialiser, out);
    const bool is_text = initialiser.kind == Syntax::String;
    if (!is_text && initialiser.kind != Syntax::List)
        return copy_object(l, place, lower_place(l, initialiser, out), type, out);
    const std::int64_t given = is_text ? std::ssize(initialiser.text) : std::ssize(initialiser.children);
    for (std::int64_t k = 0; k < std::min(given, type.count); ++k) {
        const Place element =
            dereference(advance(l, place.at, ir::integer(k), *type.element, out), *type.element);
        if (is_text)
            store(l, value_in(element), ir::integer(initialiser.text[k]), out);
        else if (const Node* item = item_of(&initialiser, k))
            initialise_elements(l, element, *type.element, *item, out);
    }
}

void zero_bytes(Lowering& l, const Place& place, Block& out) {
    out.push_back(ir::opaque({"__builtin_memset(&$0, 0, sizeof($0));"}, {as_operand(value_in(place))},
                             {place.at.var}, ir::Effect::None, l.position));
}

void initialise_fields(Lowering& l, const Place& place, const Type& type, const Node* list, Block& out) {
    if (place.kind == Place::Number && place.at.var->object->has_hidden_fields) zero_bytes(l, place, out);
    std::int64_t next = 0;
    const std::vector<Field>& fields = l.layouts.fields(type);
    for (std::size_t k = 0; k < fields.size(); ++k) {
        if (fields[k].is_bit_field && fields[k].name.empty()) continue;
        const Node* item = item_of(list, next++);
        if (item || l.layouts.field(type, k))
            initialise(l, field_place(l, place, type, k), *fields[k].type, item, out);
    }
}

void initialise_tags(Lowering& l, const Place& place, const Type& type, const Node* value, Block& out) {
    if (type.kind != Type::Array) return assign_tag(l, ir::load(place.at.var), *place.base, value, out);
    for (std::int64_t k = 0; k < type.count; ++k)
        assign_tag(l, ir::load(place.at.var, {ir::integer(k)}), *place.base, item_of(value, k), out);
}

} // namespace

const Node* item_of(const Node* list, std::int64_t k) {
    return list && k < std::ssize(list->children) ? list->children[k] : nullptr;
}

void initialise(Lowering& l, const Place& place, const Type& type, const Node* value, Block& out) {
    const bool is_list = !value || value->kind == Syntax::List;
    if (place.kind == Place::Tag) {
        initialise_tags(l, place, type, value, out);
    } else if (type.kind == Type::Array) {
        if (!is_complete(value, type))
            copy_objects(l, place.at, nullptr, leaf_of(type), element_count(l, type, out), out);
        if (value) initialise_elements(l, place, type, *value, out);
    } else if (type.kind == Type::Complex && value) {
        store_parts(l, place, type, lower_parts(l, *value, out), out);
    } else if (is_record(type)) {
        if (is_list)
            initialise_fields(l, place, type, value, out);
        else
            copy_object(l, place, lower_record(l, *value, out), type, out);
    } else if (is_list && (type.kind == Type::Union || type.kind == Type::Other) &&
               !type.spelling.ends_with('*')) {
        if (const Node* item = item_of(value, 0); item && !is_null_pointer(*item))
            refuse_type(value->position, type, "this");
        zero_bytes(l, place, out);
    } else if (value && is_list) {
        initialise(l, place, type, item_of(value, 0), out);
    } else if (place.kind != Place::Number) {
        if (value)
            assign_pointer(l, place, type.element->kind == Type::Void ? nullptr : type.element, *value, out);
        else
            out.push_back({.kind = ir::Kind::Bind, .position = l.position, .target = handle_address(place)});
    } else if (value) {
        assign_value(l, value_in(place), *value, out);
    } else {
        store(l, value_in(place),
              place.at.var->object ? ir::source_text({"0"}, ir::Type::Object) : ir::integer(0), out);
    }
}

void copy_object(Lowering& l, const Place& to, const Place& from, const Type& type, Block& out) {
    if (to.kind == Place::Fields || from.kind == Place::Fields) {
        const std::vector<Field>& fields = l.layouts.fields(type);
        for (std::size_t k = 0; k < fields.size(); ++k)
            copy_object(l, field_place(l, to, type, k), field_place(l, from, type, k), *fields[k].type, out);
    } else if (type.kind == Type::Array) {
        copy_objects(l, to.at, &from.at, leaf_of(type), element_count(l, type, out), out);
    } else if (to.kind == Place::Number) {
        if (from.kind != Place::Number && from.kind != Place::Known) refuse_type(l.position, type, "this");
        store(l, value_in(to), value_in(from), out);
    } else {
        if (from.kind == Place::Number) refuse_type(l.position, type, "this");
        set_pointer(l, to, pointer_in(l, from), out);
    }
}

void copy_objects(Lowering& l, const Pointer& to, const Pointer* from, const Type& leaf, const Expr& count,
                  Block& out) {
    if (leaf.kind == Type::Scalar) return copy_elements(l, to, from, ir::integer(0), count, out);
    const auto copy = [&](const Pointer& target, const Pointer* source, const Expr& k, Block& into) {
        const Place element = dereference(advance(l, target, k, leaf, into), leaf);
        if (source)
            copy_object(l, element, dereference(advance(l, *source, k, leaf, into), leaf), leaf, into);
        else
            initialise(l, element, leaf, nullptr, into);
    };
    if (ir::is_constant(count, 1)) return copy(to, from, ir::integer(0), out);
    const Pointer target = frozen(l, flattened(l, to, out), out);
    const Pointer source = from ? frozen(l, flattened(l, *from, out), out) : Pointer{};
    const Expr last = ir::add(saved(l, count, "count", out), -1);
    const Var k = make_local(l, {.name = "k", .type = count->type, .generated = true});
    Block body;
    copy(target, from ? &source : nullptr, ir::load(k), body);
    out.push_back(ir::for_loop(k, ir::integer(0), last, nullptr, std::move(body), l.position));
}

} // namespace ebbtide::frontend::c
