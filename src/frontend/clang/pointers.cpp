// Pointers: arithmetic becomes subscripts, and assignment becomes an integer offset or a Bind.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

Expr index_sum(const Expr& a, const Expr& b) {
    if (a->op == Op::Integer || b->op == Op::Integer) return as_index(ir::add(a, b));
    return ir::add(ir::convert(a, ir::Type::I64), b);
}

const Type* known_pointee(const Lowering& l, const Type& pointer, const Type* fallback) {
    if (pointer.element->kind != Type::Void) return pointer.element;
    return fallback ? fallback : l.void_element;
}

void check_elements(const Var& var, const Type& pointee, const Node& node) {
    const Type& leaf = leaf_of(pointee);
    if (leaf.kind != Type::Void && (leaf.kind != Type::Scalar || leaf.scalar != var->type))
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

Pointer address_of_object(Lowering& l, const Node& object, Block& out) {
    if (object.kind == Syntax::String) return string_constant(object);
    const Place place = lower_place(l, object, out);
    if (place.kind != Place::Number && place.kind != Place::Array && place.kind != Place::Known)
        refuse_type(object.position,
                    {.kind = Type::Pointer, .element = object.type, .spelling = object.type->spelling + " *"},
                    "this address");
    if (place.kind == Place::Known || !ir::is_array(place.at.var))
        refuse(object.position, "the address of a global scalar or a constant is not supported",
               "copy it to a local variable, and take the address of that");
    Pointer pointer = place.at;
    pointer.dimension = -1;
    return pointer;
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
    Pointer pointer = lower_pointer(l, operand, out, known_pointee(l, *node.type, pointee));
    check_elements(pointer.var, *node.type->element, node);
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
        assign_pointer(l, place, pointee, node[1], out);
        return pointer_in(l, place);
    }
    Expr count = node.kind == Syntax::Assign ? as_index(lower_value(l, node[1], out)) : ir::integer(1);
    if (node.text.ends_with('-')) count = ir::neg(count);
    set_pointer(l, place, advance(l, pointer_in(l, place), count, pointee, out), out);
    const Pointer after = pointer_in(l, place);
    return node.text.starts_with('x') ? advance(l, after, ir::neg(count), pointee, out) : after;
}

Var bound_handle(Lowering& l, const Pointer& pointer, const std::string& suffix, Block& out) {
    const Var& array = pointer.var;
    const bool is_const = array->scope == ir::Scope::Constant || array->intent == ir::Intent::In;
    Var handle = ir::make_variable({.name = array->name + suffix,
                                    .type = array->type,
                                    .storage = ir::Storage::Pointer,
                                    .shape = {{ir::integer(0), nullptr}},
                                    .intent = is_const ? ir::Intent::In : ir::Intent::Unknown,
                                    .generated = true,
                                    .spelling = array->spelling});
    out.push_back(ir::bind(handle, address_of(pointer), l.position));
    return handle;
}

/// Only a handle can be tested, so a parameter is tested through one, once, on entry.
Expr is_given(Lowering& l, const Var& parameter) {
    Expr& given = l.given_parameters[parameter];
    if (given) return given;
    const Var handle = bound_handle(l, start_of(parameter), "_pointer", l.routine.body);
    given = ir::load(ir::temporary(parameter->name + "_given", ir::Type::Bool));
    l.routine.body.push_back(ir::assign(given, ir::is_bound(handle), l.position));
    return given;
}

/// All of a parameter or a global, with one dimension. It is bound on entry, so that no loop has to.
Var flat_view(Lowering& l, const Var& array) {
    if (array->shape.size() == 1) return array;
    Var& view = l.flat_views[array];
    if (!view) view = bound_handle(l, start_of(array), "_flat", l.routine.body);
    return view;
}

/// Whether its value can only be held by a handle.
bool needs_handle(const Node& node) {
    return is_null_pointer(node) || node.kind == Syntax::Conditional || node.kind == Syntax::Call;
}

} // namespace

Pointer pointer_in(Lowering& l, const Place& place) {
    if (place.kind == Place::ToHandle)
        refuse(l.position,
               "'" + place.at.var->name + "' is used as an array of pointers, which is not supported",
               "use one array, as a[i * m + j] or through 'double (*a)[m]'");
    if (place.kind != Place::Offset) return place.at;
    return {flat_view(l, place.at.var ? place.at.var : place_of(l, *place.base, l.position).at.var),
            {place.value}};
}

Pointer flattened(Lowering& l, const Pointer& pointer, Block& out) {
    if (pointer.subscripts.size() == 1) return pointer;
    if (pointer.var->scope == ir::Scope::Local)
        return start_of(l.locals.emplace_back(bound_handle(l, pointer, "_flat", out)));
    Expr offset = pointer.subscripts[0];
    for (std::size_t k = 1; k < pointer.subscripts.size(); ++k)
        offset =
            index_sum(ir::mul(ir::convert(offset, ir::Type::I64), ir::add(pointer.var->shape[k].upper, 1)),
                      pointer.subscripts[k]);
    return {flat_view(l, pointer.var), {offset}};
}

Pointer advance(Lowering& l, Pointer pointer, const Expr& count, const Type& pointee, Block& out) {
    if (pointee.kind == Type::Void)
        refuse(l.position, "arithmetic on a 'void *' counts bytes",
               "convert it to a pointer to its elements first");
    if (ir::is_constant(count, 0)) return pointer;
    if (pointer.subscripts.size() > 1 && pointer.dimension >= 0) {
        Expr& subscript = pointer.subscripts[pointer.dimension];
        subscript = index_sum(subscript, count);
        return pointer;
    }
    pointer = flattened(l, pointer, out);
    const Expr elements =
        pointee.kind != Type::Array
            ? count
            : as_index(ir::mul(ir::convert(count, ir::Type::I64), element_count(l, pointee, out)));
    pointer.subscripts[0] = index_sum(pointer.subscripts[0], elements);
    return pointer;
}

Place dereference(const Pointer& pointer, const Type& pointee) {
    Place place{pointee.kind == Type::Array ? Place::Array : Place::Number, pointer};
    if (place.kind == Place::Array && pointer.dimension >= 0) ++place.at.dimension;
    return place;
}

Expr address_of(const Pointer& pointer, std::size_t rank) {
    const bool is_whole = pointer.subscripts.size() == rank && is_at_start(pointer);
    return is_whole ? ir::address(pointer.var) : ir::address(pointer.var, pointer.subscripts);
}

bool is_at_start(const Pointer& pointer) {
    return std::ranges::all_of(pointer.subscripts, [](const Expr& k) { return ir::is_constant(k, 0); });
}

Pointer lower_pointer(Lowering& l, const Node& node, Block& out, const Type* pointee) {
    if (needs_handle(node)) {
        const Type* known = known_pointee(l, *node.type, pointee);
        const Type& held = known ? *known : *node.type->element;
        const Place place{Place::Handle, start_of(make_handle(l, held, node))};
        assign_pointer(l, place, held, node, out);
        return place.at;
    }
    if (node.kind == Syntax::Cast) return lower_cast(l, node, out, pointee);
    if (node.kind == Syntax::Assign || is_increment(node)) return lower_update(l, node, out);
    if (node.kind == Syntax::Unary && node.text == "&") return address_of_object(l, node[0], out);
    if (node.kind != Syntax::Binary) return pointer_in(l, lower_place(l, node, out));
    if (node.text != ",") return lower_sum(l, node, out);
    lower_effects(l, node[0], out);
    return lower_pointer(l, node[1], out, pointee);
}

void set_pointer(Lowering& l, const Place& target, const Pointer& value, Block& out) {
    if (target.kind == Place::Handle) {
        if (target.at.var != value.var || !is_at_start(value))
            out.push_back(ir::bind(target.at.var, address_of(value), l.position));
        return;
    }
    const Pointer flat = flattened(l, value, out);
    if (target.kind != Place::Offset || pointer_in(l, target).var != flat.var)
        refuse(l.position, "this assignment of a pointer is not supported",
               "assign to a local pointer instead");
    store(l, target.value, flat.subscripts[0], out);
}

void assign_pointer(Lowering& l, const Place& target, const Type& pointee, const Node& value, Block& out) {
    if (target.kind != Place::Handle) {
        set_pointer(l, target, lower_pointer(l, value, out, &pointee), out);
        return;
    }
    const Var& handle = target.at.var;
    const Type* held = pointee.kind == Type::Void ? l.void_element : &pointee;
    const Node& source = without_casts(value);
    if (is_null_pointer(value)) {
        out.push_back(ir::bind(handle, nullptr, l.position));
    } else if (source.kind == Syntax::Conditional && source.type->kind == Type::Pointer) {
        ir::Stmt choice = ir::if_then(lower_condition(l, source[0], out), {}, {}, l.position);
        assign_pointer(l, target, pointee, source[1], choice.body);
        assign_pointer(l, target, pointee, source[2], choice.otherwise);
        out.push_back(std::move(choice));
    } else if (source.kind == Syntax::Call && source.type->kind == Type::Pointer) {
        check_elements(handle, *source.type->element, source);
        if (library_name(l, source) == "assume_aligned")
            assign_pointer(l, target, pointee, source[1], out);
        else if (!lower_allocation(l, source, handle, out))
            lower_call(l, source, ir::address(handle), held, out);
    } else {
        const Pointer pointer = lower_pointer(l, value, out, held);
        if (pointer.var->type != handle->type) refuse_punning(value);
        set_pointer(l, target, pointer, out);
    }
}

Var lower_handle_address(Lowering& l, const Node& node, Block& out) {
    const Node& source = without_casts(node);
    const bool is_address = source.kind == Syntax::Unary && source.text == "&";
    if (is_address || source.kind == Syntax::Variable) {
        const Place place = lower_place(l, is_address ? source[0] : source, out);
        if (place.kind == (is_address ? Place::Handle : Place::ToHandle)) return place.at.var;
    }
    refuse_type(node.position, *node.type, "this");
}

Expr is_not_null(Lowering& l, const Node& pointer, Block& out) {
    if (is_null_pointer(pointer)) return ir::boolean(false);
    const Var var = lower_pointer(l, pointer, out).var;
    if (var->storage == ir::Storage::Reference) return is_given(l, var);
    return ir::is_handle(var) ? ir::is_bound(var) : ir::boolean(true);
}

Expr relate_pointers(Lowering& l, const Node& node, Block& out) {
    const Op op = *binary_operator(node.text);
    if ((op == Op::Equal || op == Op::NotEqual) && (is_null_pointer(node[0]) || is_null_pointer(node[1]))) {
        const Expr is_set = is_not_null(l, node[is_null_pointer(node[0]) ? 1 : 0], out);
        return op == Op::Equal ? ir::negation(is_set) : is_set;
    }
    const Pointer left = flattened(l, lower_pointer(l, node[0], out), out);
    const Pointer right = flattened(l, lower_pointer(l, node[1], out), out);
    if (left.var != right.var)
        refuse(node.position, "these two pointers are not known to point into the same array",
               "use integer indices, or derive both pointers from one variable");
    Expr result = ir::apply(op, {ir::convert(left.subscripts[0], ir::Type::I64), right.subscripts[0]});
    if (op != Op::Sub) return result;
    const Type& pointee = *node[0].type->element;
    if (pointee.kind == Type::Void) refuse_punning(node);
    return ir::divide(result, element_count(l, pointee, out));
}

} // namespace ebbtide::frontend::c
