// Structs, unions, bit-fields, and the values that the IR holds without looking into them.
#include "frontend/clang/lower.h"

#include "ir/walk.h"

namespace ebbtide::frontend::c {
namespace {

bool is_lvalue(const Node& node) {
    return node.kind == Syntax::Variable || node.kind == Syntax::Member || node.kind == Syntax::Subscript ||
           node.kind == Syntax::Literal || is_unary(node, "*");
}

/// The array of which this is an element, if that is no pointer.
const Node* enclosing_array(const Node& object) {
    const bool is_element = object.kind == Syntax::Subscript && object[0].kind == Syntax::Cast &&
                            object[0][0].type->kind == Type::Array;
    return is_element ? &object[0][0] : nullptr;
}

/// The text of an lvalue in a union, which is operand 0.
std::string path_in_union(Lowering& l, const Node& object, std::vector<Expr>& operands, bool& holds_reals,
                          Block& out) {
    if (!is_in_union(object)) {
        operands.push_back(as_operand(value_in(lower_record(l, object, out))));
        holds_reals = l.flows.holds_reals(*object.type);
        return "$0";
    }
    if (object.kind == Syntax::Member) {
        const std::string& name = object[0].type->fields.at(object.integer).name;
        return path_in_union(l, object[0], operands, holds_reals, out) + (name.empty() ? "" : "." + name);
    }
    const std::string array = path_in_union(l, *enclosing_array(object), operands, holds_reals, out);
    operands.push_back(lower_value(l, object[1], out));
    return array + "[$" + std::to_string(operands.size() - 1) + "]";
}

Expr lower_object_cast(Lowering& l, const Node& cast, Block& out) {
    const Node& operand = cast[0];
    const bool is_value = operand.type->kind == Type::Scalar;
    if (cast.type->kind != Type::Pointer && !cast.type->spelling.ends_with('*'))
        refuse_type(cast.position, *cast.type, "this");
    if (!is_value && operand.type->kind != Type::Function && pointee_of(l, operand))
        refuse(cast.position,
               "this pointer is converted to '" + cast.type->spelling + "', where it cannot be followed",
               "keep one type in each 'void *' variable or field");
    const Expr value = is_value ? lower_value(l, operand, out) : as_operand(lower_object(l, operand, out));
    return ir::source_text(snippet_of(l, "(" + ir::escaped(cast.type->spelling) + ")$0"), ir::Type::Object,
                           {value});
}

} // namespace

Place field_place(Lowering& l, const Place& record, const Type& type, std::size_t k) {
    if (record.kind == Place::Fields) return record.fields.at(k);
    if (!is_record(type) || record.kind != Place::Number) refuse_type(l.position, type, "this");
    const Var field = l.layouts.field(type, k);
    if (!field) {
        const Field& hidden = l.layouts.fields(type)[k];
        refuse(l.position,
               "the field '" + hidden.name + "' has type '" + hidden.type->spelling + "', without a length",
               "make it a pointer, with an allocation of its own");
    }
    const Var member = ir::member(record.at.var, field);
    if (!field->links.empty()) member->intent = field->intent;
    return place_at(member, record.at.subscripts);
}

Place lower_record(Lowering& l, const Node& node, Block& out) {
    const Type& type = *node.type;
    if (is_lvalue(node)) return lower_place(l, node, out);
    if (node.kind == Syntax::Binary && node.text == ",") {
        lower_effects(l, node[0], out);
        return lower_record(l, node[1], out);
    }
    if (node.kind == Syntax::Assign && type.kind != Type::Complex) {
        Place target = lower_place(l, node[0], out);
        copy_object(l, target, lower_record(l, node[1], out), type, out);
        return target;
    }
    const bool is_received = node.kind == Syntax::Call || node.kind == Syntax::Text;
    const std::string name = callee_name(node).empty() ? "value" : callee_name(node) + "_result";
    Place place = make_temporary(l, type, name, is_received ? Holding::Whole : Holding::Parts, out);
    if (type.kind == Type::Complex || node.kind == Syntax::List) {
        initialise(l, place, type, &node, out);
    } else if (node.kind == Syntax::Call) {
        lower_call(l, node, {value_in(place)}, out);
    } else if (node.kind == Syntax::Text) {
        lower_text(l, node, node.text, static_cast<ir::Effect>(node.integer), value_in(place), out);
    } else if (node.kind == Syntax::Conditional) {
        ir::Stmt choice = ir::if_then(lower_condition(l, node[0], out), {}, {}, l.position);
        initialise(l, place, type, &node[1], choice.body);
        initialise(l, place, type, &node[2], choice.otherwise);
        out.push_back(std::move(choice));
    } else if (node.kind == Syntax::Statements && !node[0].children.empty()) {
        const std::span<const Node* const> items(node[0].children);
        l.scopes.emplace_back();
        lower_items(l, items.first(items.size() - 1), out);
        initialise(l, place, type, items.back(), out);
        close_scope(l, out);
    } else {
        refuse_construct(node);
    }
    return place;
}

Expr record_address(Lowering& l, const Place& place, const Type& type, Block& out) {
    if (place.kind != Place::Fields) return as_operand(value_in(place));
    const Place copy = make_temporary(l, type, "argument", Holding::Whole, out);
    copy_object(l, copy, place, type, out);
    return as_operand(value_in(copy));
}

Expr lower_object(Lowering& l, const Node& node, Block& out) {
    const auto text = [&](const std::string& words) {
        return ir::source_text(snippet_of(l, words), ir::Type::Object);
    };
    if (is_null_pointer(node) && node.type->kind != Type::Other)
        return ir::source_text({"0"}, ir::Type::Object);
    if (const Function* function = known_function(l, node)) return function_address(l, *function);
    if (node.kind == Syntax::Cast) return lower_object_cast(l, node, out);
    if (is_unary(node, "*") && node.type->kind == Type::Function) return lower_object(l, node[0], out);
    if (node.kind == Syntax::Variable && node.variable->is_system) return text(node.variable->name);
    if (is_unary(node, "&") && node[0].variable && node[0].variable->kind == Declaration::Global &&
        !pointee_of(l, node))
        return text("&" + node[0].variable->name);
    if (node.kind == Syntax::List)
        return node.children.empty() ? ir::source_text({"0"}, ir::Type::Object)
                                     : lower_object(l, node[0], out);
    const Place place = lower_record(l, node, out);
    if (place.kind != Place::Number && place.kind != Place::Known)
        refuse(node.position, "this pointer is kept where it cannot be followed",
               "keep one type in each 'void *' variable or field");
    return value_in(place);
}

Expr as_operand(const Expr& value) {
    return value->op == Op::Load && value->type == ir::Type::Object ? ir::address(value->var, value->operands)
                                                                    : value;
}

Expr fitted(Lowering& l, const Node& target, const Expr& value) {
    if (target.kind != Syntax::Member || value->type == ir::Type::Bool) return value;
    const Field& field = l.linker.definition(*target[0].type).fields.at(target.integer);
    if (!field.is_bit_field || field.bits >= 8 * ir::bytes_of(value->type)) return value;
    const auto constant = [&](std::uint64_t bits) {
        return ir::integer(static_cast<std::int64_t>(bits), value->type);
    };
    Expr low = ir::apply(Op::BitAnd, {value, constant((std::uint64_t{1} << field.bits) - 1)});
    if (ir::is_unsigned(value->type)) return low;
    const Expr sign = constant((std::uint64_t{1} << field.bits) / 2);
    return ir::sub(ir::apply(Op::BitXor, {low, sign}), sign);
}

bool is_in_union(const Node& object) {
    if (const Node* array = enclosing_array(object)) return is_in_union(*array);
    return object.kind == Syntax::Member && (object[0].type->kind == Type::Union || is_in_union(object[0]));
}

Expr access_union(Lowering& l, const Node& object, const std::function<Expr(const Expr&)>& change,
                  Block& out) {
    if (object.type->kind != Type::Scalar)
        refuse(object.position, "only the numbers in a union can be used", "make it a struct");
    std::vector<Expr> operands;
    bool holds_reals = false;
    const std::string path = path_in_union(l, object, operands, holds_reals, out);
    // A real that is put in could come back as any member, as it could through a file.
    const ir::Effect effect = holds_reals ? ir::Effect::External : ir::Effect::None;
    const std::string last = "$" + std::to_string(operands.size());
    Expr value = ir::load(make_local(l, {.name = "member", .type = object.type->scalar, .generated = true}));
    operands.push_back(ir::address(value->var));
    const std::size_t reading = out.size();
    out.push_back(ir::opaque({last + " = " + path + ";"}, operands, {value->var}, effect, l.position));
    if (!change) return value;
    operands.back() = change(value);
    const Block later(out.begin() + static_cast<std::ptrdiff_t>(reading) + 1, out.end());
    if (!ir::variables_of(later).contains(value->var))
        out.erase(out.begin() + static_cast<std::ptrdiff_t>(reading));
    out.push_back(ir::opaque({path + " = " + last + ";"}, operands, {operands[0]->var}, effect, l.position));
    return operands.back();
}

} // namespace ebbtide::frontend::c
