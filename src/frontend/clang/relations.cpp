// Tests of pointers: for null, and against each other.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

Expr is_set(const Expr& object) {
    if (object->op == Op::Text && object->snippet->text == "0") return ir::boolean(false);
    return ir::source_text({"$0 != 0"}, ir::Type::Bool, {as_operand(object)});
}

/// Only a handle can be tested, so a parameter is tested through one, once, on entry.
Expr is_given(Lowering& l, const Var& parameter) {
    if (parameter->is_cxx_reference) return ir::boolean(true);
    if (parameter->object || !parameter->links.empty() || !ir::is_array(parameter))
        return ir::source_text({"&$0 != 0"}, ir::Type::Bool,
                               {ir::address(parameter, start_of(parameter).subscripts)});
    Expr& given = l.given_parameters[parameter];
    if (given) return given;
    const Var handle = bound_handle(l, start_of(parameter), "_pointer", l.routine.body);
    given = ir::load(ir::temporary(parameter->name + "_given", ir::Type::Bool));
    l.routine.body.push_back(ir::assign(given, ir::is_bound(handle), l.position));
    return given;
}

/// Addresses need not be the same when code is run again, so this is recorded like the reading of a clock.
Expr measure(Lowering& l, const Pointer& a, const std::string& symbol, const Pointer& b, const Var& result,
             Block& out) {
    const auto operand = [](const Pointer& pointer, const std::string& k) {
        return pointer.subscripts.size() < pointer.var->shape.size() ? "&($" + k + ")" : "&$" + k;
    };
    out.push_back(
        ir::opaque({"$2 = " + operand(a, "0") + " " + symbol + " " + operand(b, "1") + ";"},
                   {ir::address(a.var, a.subscripts), ir::address(b.var, b.subscripts), ir::address(result)},
                   {result}, ir::Effect::Output, l.position));
    return ir::load(result);
}

/// Whether both point into rows of one variable that have a fixed length, such as `c[i].u` and `c[j].u`.
bool are_in_like_rows(const Pointer& a, const Pointer& b) {
    const std::vector<ir::Dimension>& shape = a.var->shape;
    const auto is_fixed = [](const ir::Dimension& row) { return row.upper && ir::integer_value(row.upper); };
    return a.var == b.var && a.var->links.empty() && shape.size() > 1 &&
           a.subscripts.size() == shape.size() && b.subscripts.size() == shape.size() &&
           std::all_of(shape.begin() + 1, shape.end(), is_fixed);
}

/// How many elements the array of `b` starts after that of `a`.
Expr distance(Lowering& l, Pointer a, Pointer b, Block& out) {
    a.subscripts.back() = b.subscripts.back() = ir::integer(0);
    if (are_in_like_rows(a, b)) {
        // Other fields may lie between the rows, but they change neither order nor a defined difference.
        Expr apart = ir::integer(0, ir::Type::I64);
        for (std::size_t d = 0; d + 1 < a.subscripts.size(); ++d) {
            const Expr rows = ir::sub(ir::convert(b.subscripts[d], ir::Type::I64),
                                      ir::convert(a.subscripts[d], ir::Type::I64));
            apart = ir::mul(ir::add(apart, rows),
                            ir::integer(*ir::integer_value(a.var->shape[d + 1].upper) + 1, ir::Type::I64));
        }
        return apart;
    }
    const ir::Variable properties{.name = "distance", .type = ir::Type::I64, .generated = true};
    if (follows_handle(a) || follows_handle(b) || a.subscripts.size() > 1 || b.subscripts.size() > 1 ||
        a.var->scope == ir::Scope::Local || b.var->scope == ir::Scope::Local)
        return measure(l, b, "-", a, make_local(l, properties), out);
    Expr& known = l.distances[{a.var->id, b.var->id}];
    if (!known) known = measure(l, b, "-", a, ir::make_variable(properties), l.routine.body);
    return known;
}

bool is_plain_value(const Lowering& l, const Node& pointer) { return !pointee_of(l, pointer); }

} // namespace

bool in_one_array(const Pointer& a, const Pointer& b) {
    return a.var == b.var && a.subscripts.size() == b.subscripts.size() &&
           block_start(a) + 1 == a.subscripts.size() &&
           std::equal(a.subscripts.begin(), a.subscripts.end() - 1, b.subscripts.begin(), ir::same);
}

Expr is_not_null(Lowering& l, const Node& pointer, Block& out) {
    if (is_null_pointer(pointer)) return ir::boolean(false);
    if (known_function(l, without_casts(pointer))) return ir::boolean(true);
    if (is_plain_value(l, pointer)) return is_set(lower_object(l, without_casts(pointer), out));
    const Pointer value = lower_pointer(l, pointer, out);
    const Var& var = value.var;
    const std::size_t rank = value.subscripts.size();
    if (rank == 0 && var->rebinds_argument && !var->owner && !var->is_cxx_reference)
        return ir::source_text({"&($0) != 0"}, ir::Type::Bool, {ir::address(var)});
    const ir::Level level = ir::level_of(var, std::max<std::size_t>(rank, 1) - 1);
    if (level.storage == ir::Storage::Reference) return var->owner ? ir::boolean(true) : is_given(l, var);
    const bool is_in_handle =
        rank > 0 && level.storage == ir::Storage::Pointer && level.first == block_start(value);
    if (!is_in_handle) return ir::boolean(true);
    return ir::is_bound(
        var, {value.subscripts.begin(), value.subscripts.begin() + static_cast<std::ptrdiff_t>(level.first)});
}

Expr relate_pointers(Lowering& l, const Node& node, Block& out) {
    const Op op = binary_operator(node.text).value_or(Op::Sub);
    const bool is_equality = op == Op::Equal || op == Op::NotEqual;
    if (is_equality && (is_null_pointer(node[0]) || is_null_pointer(node[1]))) {
        const Expr is_set = is_not_null(l, node[is_null_pointer(node[0]) ? 1 : 0], out);
        return op == Op::Equal ? ir::negation(is_set) : is_set;
    }
    if (is_equality && is_plain_value(l, node[0]) && is_plain_value(l, node[1])) {
        const Expr left = as_operand(lower_object(l, node[0], out));
        return ir::source_text({"$0 " + node.text + " $1"}, ir::Type::Bool,
                               {left, as_operand(lower_object(l, node[1], out))});
    }
    const Pointer left = flattened(l, lower_pointer(l, node[0], out), out);
    const Pointer right = flattened(l, lower_pointer(l, node[1], out), out);
    if (!have_same_elements(left, right)) refuse_punning(node);
    Expr base = ir::integer(0, ir::Type::I64);
    if (!in_one_array(left, right)) {
        const bool can_step = in_one_array(left, left) && in_one_array(right, right);
        // A test for one end of a range is a difference too, so that its loop can be counted.
        if (!can_step || (is_equality && is_at_start(left) && is_at_start(right))) {
            const ir::Type type = op == Op::Sub ? ir::Type::I64 : ir::Type::Bool;
            return measure(l, left, node.text, right,
                           make_local(l, {.name = "relation", .type = type, .generated = true}), out);
        }
        base = distance(l, left, right, out);
    }
    Expr result = ir::apply(
        op, {ir::convert(left.subscripts.back(), ir::Type::I64), ir::add(base, right.subscripts.back())});
    if (op != Op::Sub) return result;
    const Type& pointee = *node[0].type->element;
    if (pointee.kind == Type::Void) refuse_punning(node);
    return ir::divide(result, element_count(l, pointee, out));
}

} // namespace ebbtide::frontend::c
