// Expressions that give pointers, and their assignment: an integer offset or a Bind.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

void check_elements(Lowering& l, const Pointer& pointer, const Type& pointee, const Node& node) {
    if (ends_in_void(pointee)) return;
    ir::Variable wanted{.storage = ir::Storage::Pointer, .shape = {unbounded_dimension()}};
    if (!l.layouts.lay_out(leaf_of(pointee), nullptr, wanted) ||
        !have_same_elements(pointer, start_of(std::make_shared<ir::Variable>(std::move(wanted)))))
        refuse_punning(node);
}

Pointer string_constant(const Node& text) {
    std::vector<Expr> bytes;
    for (const char byte : text.text + '\0') bytes.push_back(ir::integer(byte, ir::Type::I8));
    return start_of(ir::make_variable({.name = "text",
                                       .type = ir::Type::I8,
                                       .scope = ir::Scope::Constant,
                                       .shape = {{ir::integer(0), ir::integer(text.text.size())}},
                                       .generated = true,
                                       .spelling = "char",
                                       .values = std::move(bytes)}));
}

/// As in `dot(3, &a.x, &b.x)`. The derivatives of fields do not lie side by side.
void refuse_walk_over_fields(Lowering& l, const Node& address) {
    const Node& object = address[0];
    if (object.kind != Syntax::Member || !l.flows.reach(&address).steps) return;
    const std::vector<Field>& fields = l.linker.definition(*object[0].type).fields;
    const auto next = static_cast<std::size_t>(object.integer) + 1;
    const Type& type = leaf_of(*object.type);
    const auto is_alike = [&](const Field& field) { return l.flows.is_same(leaf_of(*field.type), type); };
    const bool has_like_neighbour = (next < fields.size() && is_alike(fields[next])) ||
                                    (!container_of(object) && std::ranges::all_of(fields, is_alike));
    if (has_like_neighbour && object.type->kind != Type::Pointer && object.type->kind != Type::Array)
        refuse(address.position,
               "the address of the field '" + fields[next - 1].name +
                   "' is used as an array, which may run into the next",
               "make those fields one array, or copy them into one");
}

Pointer address_of_object(Lowering& l, const Node& address, Block& out) {
    const Node& object = address[0];
    if (object.kind == Syntax::String) return string_constant(object);
    if (is_unary(object, "*") && object.type->kind != Type::Array) return lower_pointer(l, object[0], out);
    refuse_walk_over_fields(l, address);
    Place place = lower_record(l, object, out);
    if (place.kind == Place::Handle) return {place.at.var, handle_address(place)->operands, -1};
    const bool is_constant = place.kind == Place::Known || place.kind == Place::Fields ||
                             (place.kind == Place::Number && place.at.var->scope == ir::Scope::Constant &&
                              !ir::is_array(place.at.var));
    if (is_constant || (object.kind == Syntax::Literal && place.kind == Place::Number)) {
        const Node* whole = &object;
        while (whole->kind == Syntax::Member) whole = whole->children[0];
        if (place.kind == Place::Fields && whole->kind == Syntax::Variable && !object.type->is_const)
            refuse_type(object.position, *object.type, "this");
        const bool is_element = l.flows.reach(&address).roams || object.type->kind == Type::Scalar;
        const Place copy =
            make_temporary(l, *object.type, "value", is_element ? Holding::Element : Holding::Whole, out);
        copy_object(l, copy, place, *object.type, out);
        place = copy;
    }
    if (place.kind != Place::Number && place.kind != Place::Array)
        refuse(address.position, "the address of this pointer is not supported",
               "copy it to a local variable first");
    place.at.dimension = -1;
    return place.at;
}

Pointer lower_cast(Lowering& l, const Node& node, Block& out, const Type* pointee) {
    const Node& operand = node[0];
    if (operand.type->kind == Type::Array) {
        if (operand.kind == Syntax::String) return string_constant(operand);
        if (operand.kind == Syntax::Other && operand.text == "PredefinedExpr")
            return string_constant(operand[0]);
        return lower_place(l, operand, out).at;
    }
    if (operand.type->kind != Type::Pointer)
        refuse(node.position, "an integer is converted to a pointer", "use pointer arithmetic instead");
    Pointer pointer =
        lower_pointer(l, operand, out, node.type->element->kind == Type::Void ? pointee : node.type->element);
    check_elements(l, pointer, *node.type->element, node);
    pointer.dimension = -1;
    return pointer;
}

Pointer lower_sum(Lowering& l, const Node& node, Block& out) {
    const std::size_t side = node[0].type->kind == Type::Pointer ? 0 : 1;
    const Pointer pointer = lower_pointer(l, node[side], out);
    const Expr count = as_index(lower_value(l, node[1 - side], out));
    return advance(l, pointer, node.text == "-" ? ir::neg(count) : count, *node.type->element, out);
}

Pointer lower_update(Lowering& l, const Node& node, Block& out) {
    const Type& pointee = *node.type->element;
    const Place place = lower_place(l, node[0], out);
    if (node.text.empty()) {
        assign_pointer(l, place, pointee_of(l, node[0]), node[1], out);
        return pointer_in(l, place);
    }
    Expr count = node.kind == Syntax::Assign ? as_index(lower_value(l, node[1], out)) : ir::integer(1);
    if (node.text.ends_with('-')) count = ir::neg(count);
    set_pointer(l, place, advance(l, pointer_in(l, place), count, pointee, out), out);
    const Pointer after = pointer_in(l, place);
    return node.text.starts_with('x') ? advance(l, after, ir::neg(count), pointee, out) : after;
}

Pointer lower_statement_pointer(Lowering& l, const Node& block, Block& out, const Type* pointee) {
    const std::span<const Node* const> items(block.children);
    l.scopes.emplace_back();
    lower_items(l, items.first(items.size() - 1), out);
    Pointer pointer = lower_pointer(l, *items.back(), out, pointee);
    close_scope(l, out);
    return pointer;
}

/// A routine or a text can only set a handle that is a variable, and has rows of no fixed length.
void receive_pointer(Lowering& l, const Place& target, const Type* pointee, const Node& source, Block& out) {
    const Var& handle = target.at.var;
    const bool has_body =
        source.kind == Syntax::Call && source[0].function && l.linker.definition(*source[0].function).body;
    const bool is_direct =
        has_body && target.at.subscripts.size() == 1 && handle->spelling != "void" && !handle->owner;
    const Var received = is_direct ? handle : make_local(l, handle_for(target.at, "_new"));
    if (source.kind == Syntax::Text)
        lower_text(l, source, source.text, static_cast<ir::Effect>(source.integer), ir::address(received),
                   out);
    else
        lower_call(l, source, {ir::address(received), pointee}, out);
    if (!is_direct) set_pointer(l, target, start_of(received), out);
}

} // namespace

const Type* pointee_of(const Lowering& l, const Node& pointer) {
    const Type& type = *pointer.type;
    if (type.kind != Type::Pointer && type.kind != Type::Array) return nullptr;
    if (type.element->kind != Type::Void) return l.flows.is_followed(type) ? type.element : nullptr;
    switch (pointer.kind) {
    case Syntax::Cast:
    case Syntax::Assign: return pointee_of(l, pointer[0]);
    case Syntax::Binary: return pointee_of(l, pointer[pointer.text == "," ? 1 : 0]);
    case Syntax::Conditional: return pointee_of(l, pointer[is_null_pointer(pointer[1]) ? 2 : 1]);
    case Syntax::Call: return nullptr;
    default: break;
    }
    const Slot slot = l.flows.slot_of(pointer);
    const bool is_declared =
        pointer.kind == Syntax::Member || (pointer.variable && pointer.variable->kind == Declaration::Global);
    if (!slot) return nullptr;
    return is_declared ? l.layouts.declared_pointee(slot) : void_pointee(l, slot);
}

bool needs_handle(const Node& node) {
    return is_null_pointer(node) || node.kind == Syntax::Conditional || node.kind == Syntax::Call ||
           node.kind == Syntax::Text;
}

Pointer lower_pointer(Lowering& l, const Node& node, Block& out, const Type* pointee) {
    const auto choice = l.chosen.find(&node);
    if (choice != l.chosen.end())
        return choice->second ? lower_pointer(l, *choice->second, out, pointee)
                              : start_of(null_handle(l, *node.type->element, node, out));
    if (node.kind == Syntax::Call)
        if (auto pointer = expand_accessor(l, node, out)) return *pointer;
    if (needs_handle(node)) {
        const Type* held =
            node.type->element && node.type->element->kind != Type::Void ? node.type->element : pointee;
        if (!held) held = pointee_of(l, node);
        if (!held) held = l.variant.void_element;
        if (!held) refuse_type(node.position, *node.type, "this");
        const Place place{Place::Handle, start_of(make_handle(l, *held, node))};
        assign_pointer(l, place, held, node, out);
        return place.at;
    }
    if (node.kind == Syntax::Cast) return lower_cast(l, node, out, pointee);
    if (node.kind == Syntax::Assign || is_increment(node)) return lower_update(l, node, out);
    if (is_unary(node, "&")) return address_of_object(l, node, out);
    if (node.kind == Syntax::Statements) return lower_statement_pointer(l, node[0], out, pointee);
    if (node.kind != Syntax::Binary) return pointer_in(l, lower_place(l, node, out));
    if (node.text != ",") return lower_sum(l, node, out);
    lower_effects(l, node[0], out);
    return lower_pointer(l, node[1], out, pointee);
}

Var null_handle(Lowering& l, const Type& pointee, const Node& node, Block& out) {
    Var handle = make_handle(l, pointee, node);
    out.push_back(ir::bind(handle, nullptr, l.position));
    return handle;
}

void set_pointer(Lowering& l, const Place& target, const Pointer& value, Block& out) {
    if (target.kind != Place::Handle) {
        const Pointer flat = flattened(l, value, out);
        if (target.kind != Place::Offset || !in_one_array(pointer_in(l, target), flat))
            refuse(l.position, "this assignment of a pointer is not supported",
                   "assign to a local pointer instead");
        store(l, target.value, flat.subscripts.back(), out);
        return;
    }
    const bool is_lone = block_start(value) == value.subscripts.size();
    if (value.subscripts.empty() || (is_lone && value.subscripts.size() < value.var->shape.size()))
        refuse(l.position, "the address of '" + value.var->name + "' is kept where it cannot be followed",
               "use it only as an argument, or in a local variable that holds nothing but such addresses");
    if (!have_same_elements(target.at, value))
        refuse(l.position, "the bytes of one type are used as another here, which has no derivative",
               "keep one type in each pointer");
    if (target.at.var == value.var && std::ranges::equal(target.at.subscripts, value.subscripts, ir::same))
        return;
    out.push_back({.kind = ir::Kind::Bind,
                   .position = l.position,
                   .target = handle_address(target),
                   .value = address_of(value, target.at.subscripts.size() - target.at.dimension)});
}

void assign_pointer(Lowering& l, const Place& target, const Type* pointee, const Node& value, Block& out) {
    if (target.kind != Place::Handle)
        return set_pointer(l, target, lower_pointer(l, value, out, pointee), out);
    const Node& source = without_casts(value);
    if (!pointee) pointee = l.layouts.element_type(target.at.var, target.at.subscripts.size());
    if (is_null_pointer(value)) {
        out.push_back({.kind = ir::Kind::Bind, .position = l.position, .target = handle_address(target)});
    } else if (!needs_handle(source) || source.type->kind != Type::Pointer) {
        set_pointer(l, target, lower_pointer(l, value, out, pointee), out);
    } else if (source.kind == Syntax::Conditional) {
        ir::Stmt choice = ir::if_then(lower_condition(l, source[0], out), {}, {}, l.position);
        assign_pointer(l, target, pointee, source[1], choice.body);
        assign_pointer(l, target, pointee, source[2], choice.otherwise);
        out.push_back(std::move(choice));
    } else if (const auto expanded =
                   source.kind == Syntax::Call ? expand_accessor(l, source, out) : std::nullopt) {
        set_pointer(l, target, *expanded, out);
    } else if (library_name(l, source) == "assume_aligned") {
        assign_pointer(l, target, pointee, source[1], out);
    } else if (!lower_allocation(l, source, target, out)) {
        check_elements(l, target.at, *source.type->element, source);
        receive_pointer(l, target, pointee, source, out);
    }
}

} // namespace ebbtide::frontend::c
