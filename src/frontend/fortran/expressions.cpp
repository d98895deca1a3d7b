// Constants, operators and intrinsic functions.
#include "frontend/fortran/passive.h"
#include "frontend/shared/thread_numbers.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

/// Flang folds the body of an implied DO once for each value of the index, and keeps the last.
bool uses_implied_index(const Node& expr) {
    bool found = false;
    walk(expr, [&](const Node& node) {
        found = found || (node.symbol && node.symbol->scope->kind == "ImpliedDos");
        return !found;
    });
    return found;
}

/// Real arithmetic keeps the form and the names that the user gave it.
bool is_folded(const Node& expr) {
    if (!expr.constant || uses_implied_index(expr)) return false;
    if (expr.type.category == Category::Character) return expr.rank == 0 || !expr.symbol;
    if (expr.type.category == Category::Derived) return is(expr, "Designator") && !expr.symbol;
    if (!ir_type(expr.type)) return false;
    if (expr.symbol) return expr.rank == 0 && expr.type.category != Category::Real;
    if (expr.type.category != Category::Real) return true;
    const bool has_plain_operands = std::ranges::all_of(
        expr.children, [](const Node& operand) { return ir_type(operand.type).has_value(); });
    if (expr.kinds.front().starts_with("Expr::")) return !has_plain_operands;
    return !is(expr, "ArrayElement") || !expr.children.front().symbol;
}

bool takes_or_gives(const Node& call, Category category) {
    return call.type.category == category || std::ranges::any_of(arguments_of(call), [&](const Node* actual) {
               return actual && actual->type.category == category;
           });
}

/// The IR chooses only between numbers.
Value merge_records(Context& context, const Node& call) {
    std::vector<Value> operands;
    for (const Node* argument : arguments_of(call, {"tsource", "fsource", "mask"}))
        operands.push_back(lower_value(context, *argument));
    const Object object = object_type(context, call.type);
    Value merged = elementwise(operands, ir::Type::Object, [&context, object](const Exprs& x) {
        Expr chosen = element(new_variable(context, "chosen", ir::Type::Object, object));
        emit(context, ir::if_then(x[2], {ir::assign(chosen, x[0], context.position)},
                                  {ir::assign(chosen, x[1], context.position)}));
        return chosen;
    });
    merged.object = object;
    return merged;
}

Value lower_on_objects(Context& context, const Node& call, const std::string& name) {
    if (name == "reshape" || name == "transpose" || name == "spread" || name == "cshift" || name == "pack" ||
        name == "transfer")
        if (std::optional<Value> value = lower_rearrangement(context, call, name)) return std::move(*value);
    if (takes_or_gives(call, Category::Character)) return lower_string_operation(context, call);
    if (name == "merge") return merge_records(context, call);
    unsupported(context, call, "the intrinsic '" + name + "' is not supported on this type",
                "write it as a loop");
}

Value lower_operation(Context& context, const Node& expr) {
    static const std::map<std::string_view, Op> operators = {
        {"Expr::Negate", Op::Neg},      {"Expr::NOT", Op::Not},      {"Expr::Power", Op::Pow},
        {"Expr::Multiply", Op::Mul},    {"Expr::Divide", Op::Div},   {"Expr::Add", Op::Add},
        {"Expr::Subtract", Op::Sub},    {"Expr::LT", Op::Less},      {"Expr::LE", Op::LessEqual},
        {"Expr::EQ", Op::Equal},        {"Expr::NE", Op::NotEqual},  {"Expr::GT", Op::Greater},
        {"Expr::GE", Op::GreaterEqual}, {"Expr::AND", Op::And},      {"Expr::OR", Op::Or},
        {"Expr::EQV", Op::Equal},       {"Expr::NEQV", Op::NotEqual}};
    if (is(expr, "Expr::Concat")) return lower_string_operation(context, expr);
    const auto found = operators.find(expr.kinds.front());
    if (found == operators.end()) {
        type_of(context, expr);
        unsupported(context, expr, "'" + std::string(expr.text) + "' is not supported",
                    "compute it in a routine of its own");
    }
    std::vector<Value> operands;
    operands.reserve(expr.children.size());
    for (const Node& operand : expr.children) operands.push_back(lower_value(context, operand));
    if (expr.children.front().type.category == Category::Character)
        return elementwise(operands, ir::Type::Bool,
                           [op = found->second](const Exprs& x) { return compare_strings(op, x[0], x[1]); });
    if (std::ranges::count(operands, ir::Type::Object, &Value::type) > 0)
        unsupported(context, expr, "'" + std::string(expr.text) + "' is not supported",
                    "compute it in a routine of its own");
    return elementwise(operands, type_of(context, expr),
                       [op = found->second](const Exprs& elements) { return ir::apply(op, elements); });
}

/// One that the IR has no operation for, and that neither takes nor gives the value of a real.
bool is_passive_intrinsic(const Node& call, const std::string& name) {
    static const std::set<std::string_view> names = {"command_argument_count",
                                                     "iargc",
                                                     "getpid",
                                                     "time",
                                                     "time8",
                                                     "this_image",
                                                     "num_images",
                                                     "is_contiguous",
                                                     "is_iostat_end",
                                                     "is_iostat_eor",
                                                     "iall",
                                                     "iany",
                                                     "iparity",
                                                     "parity",
                                                     "bge",
                                                     "bgt",
                                                     "ble",
                                                     "blt",
                                                     "maskl",
                                                     "maskr",
                                                     "merge_bits",
                                                     "dshiftl",
                                                     "dshiftr",
                                                     "sizeof",
                                                     "storage_size",
                                                     "c_sizeof",
                                                     "selected_int_kind",
                                                     "selected_real_kind",
                                                     "irand",
                                                     "rand"};
    return names.contains(name) || (name == "transfer" && !holds_reals(call.type) &&
                                    !holds_reals(arguments_of(call, {"source"})[0]->type));
}

Value lower_function(Context& context, const Node& call) {
    const Symbol* callee = callee_of(call);
    if (callee && is_from_ieee_module(*callee) && callee->name.starts_with("ieee_is_finite"))
        return *lower_elemental(context, call, "ieee_is_finite");
    if (!callee || !is_intrinsic(*callee)) return lower_call(context, call);
    if (is_passive_intrinsic(call, callee->name)) return opaque_call(context, call);
    if (std::optional<Value> value = lower_inquiry(context, call, callee->name)) return std::move(*value);
    for (const Category category : {Category::Character, Category::Derived, Category::Complex})
        if (takes_or_gives(call, category)) return lower_on_objects(context, call, callee->name);
    for (const auto lower : {lower_reduction, lower_rearrangement, lower_elemental})
        if (std::optional<Value> value = lower(context, call, callee->name)) return std::move(*value);
    type_of(context, call);
    unsupported(context, call, "the intrinsic '" + callee->name + "' is not supported", "write it as a loop");
}

} // namespace

Value lower_value(Context& context, const Node& expr) {
    if (std::optional<Value> value = lower_with_complex(context, expr)) return std::move(*value);
    if (is(expr, "ThreadNumber") || is(expr, "ThreadCount"))
        return scalar_value(
            ir::convert(is(expr, "ThreadNumber") ? thread_number() : thread_count(), type_of(context, expr)));
    if (is_folded(expr)) return constant_value(context, expr.type, *expr.constant);
    if (is_odd_logical(context, expr.type) && (is(expr, "Designator") || is_call(expr)))
        return as_logical(is_call(expr) ? lower_function(context, expr) : lower_designator(context, expr));
    if (is(expr, "Designator") || is(expr, "DataRef")) return lower_designator(context, expr);
    if (is(expr, "StructureConstructor")) return lower_structure_constructor(context, expr);
    if (is_call(expr)) return lower_function(context, expr);
    if (is(expr, "ArrayConstructor")) return lower_constructor(context, expr);
    if (is(expr, "Expr::Parentheses") || is(expr, "Expr::UnaryPlus"))
        return as_expression(lower_value(context, expr.children.front()));
    return lower_operation(context, expr);
}

Value lower_storage(Context& context, const Node& expr) {
    const bool is_kept = is_odd_logical(context, expr.type) && is(expr, "Designator") && !expr.constant;
    return is_kept ? lower_designator(context, expr) : lower_value(context, expr);
}

Expr lower_scalar(Context& context, const Node& expr) { return element(lower_value(context, expr)); }

Expr lower_closed(Context& context, const Node& expr) {
    Expr value;
    emit(context, block_of(context, [&] {
             value = lower_scalar(context, expr);
             if (!context.to_free.empty()) value = remember(context, "outcome", value);
         }));
    return value;
}

Exprs lower_items(Context& context, const Node& expr) {
    Exprs items;
    if (expr.constant && ir_type(expr.type) && !uses_implied_index(expr))
        return constant_elements(*expr.constant, type_of(context, expr));
    if (is(expr, "ArrayConstructor")) {
        const Nodes values = children(expr.children.front(), "AcValue");
        if (std::ranges::all_of(values,
                                [](const Node* item) { return is(*item, "Expr") && item->rank == 0; })) {
            for (const Node* item : values) items.push_back(lower_scalar(context, *item));
            return items;
        }
    }
    const Value vector = lower_value(context, expr);
    const auto count = ir::integer_value(vector.axes.front().extent);
    if (!count) unsupported(context, expr, "the length of this vector is not constant", "list its elements");
    for (std::int64_t k = 0; k < *count; ++k) items.push_back(vector.at({ir::integer(k)}));
    return items;
}

} // namespace ebbtide::frontend::fortran
