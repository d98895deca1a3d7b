// Constants, designators and operators.
#include "frontend/fortran/lowering.h"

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
    if (!expr.constant || !ir_type(expr.type) || uses_implied_index(expr)) return false;
    if (expr.symbol) return expr.rank == 0 && expr.type.category != Category::Real;
    if (expr.type.category != Category::Real) return true;
    const bool has_plain_operands = std::ranges::all_of(
        expr.children, [](const Node& operand) { return ir_type(operand.type).has_value(); });
    if (expr.kinds.front().starts_with("Expr::")) return !has_plain_operands;
    return !is(expr, "ArrayElement") || !expr.children.front().symbol;
}

Value constant_value(const Node& expr) {
    const ir::Type type = *ir_type(expr.type);
    Exprs elements = constant_elements(*expr.constant, type);
    if (expr.constant->extents.empty()) return scalar_value(elements.front());
    ir::Variable table{.name = "table", .type = type, .scope = ir::Scope::Constant, .generated = true};
    for (const std::int64_t extent : expr.constant->extents)
        table.shape.insert(table.shape.begin(), {ir::integer(1), ir::integer(extent)});
    table.values = std::move(elements);
    return whole(ir::make_variable(std::move(table)));
}

Value named_value(Context& context, const Node& name) {
    if (!name.symbol) unsupported(context, name, "this name could not be resolved", "declare it");
    if (context.aliases.contains(name.symbol)) return context.aliases.at(name.symbol);
    const Scoped position(context.position, name.position.file ? name.position : context.position);
    const Var var = variable(context, *name.symbol);
    const bool folds = var->scope == ir::Scope::Constant && !ir::is_array(var) && !ir::is_real(var->type);
    return folds ? scalar_value(var->values.front()) : whole(var);
}

/// Builds `base(subscripts)` one dimension at a time.
struct Section {
    Context& context;
    const Value& base;
    const Usage* lifetime;
    Value result{.type = base.type, .var = base.var, .regular = base.regular};
    /// For each dimension of the base, its offset from those of the section.
    std::vector<std::function<Expr(const Exprs&)>> offsets;

    Expr subscript(const Node& node, const Expr& otherwise = nullptr) {
        if (is(node, "Absent")) return otherwise;
        const Expr value = lower_scalar(context, node);
        return lifetime ? held_through(context, *lifetime, "place", value) : value;
    }

    void add_triplet(const Node& triplet, const Axis& along) {
        const Expr first = subscript(triplet.children[0], along.lower);
        const Expr step = subscript(triplet.children[2], ir::integer(1));
        Expr last = subscript(triplet.children[1], along.extent ? along.upper() : nullptr);
        const bool unit = ir::is_constant(step, 1);
        if (unit) last = unclamped(first, last);
        const Expr start = ir::sub(first, along.lower);
        offsets.emplace_back([start, step, k = result.axes.size()](const Exprs& own) {
            return ir::add(ir::mul(step, own[k]), start);
        });
        Axis& axis = result.axes.emplace_back(Axis{trip_count(first, last, step)});
        if (unit) axis.first = tidy(ir::add(along.first, start));
    }

    void add_vector(const Node& node, const Axis& along) {
        Value vector = lower_value(context, node);
        if (lifetime || !vector.regular || (base.var && may_share(context, vector.var, base.var)))
            vector = copy_of(context, vector, "places");
        offsets.emplace_back([vector, lower = along.lower, k = result.axes.size()](const Exprs& own) {
            return ir::sub(vector.at({own[k]}), lower);
        });
        result.axes.push_back({.extent = vector.axes[0].extent, .first = vector.axes[0].first});
        result.regular = false;
    }

    void add(const Node& node, const Axis& along) {
        if (is(node, "SubscriptTriplet")) return add_triplet(node, along);
        if (node.rank > 0) return add_vector(node, along);
        offsets.emplace_back(
            [offset = ir::sub(subscript(node), along.lower)](const Exprs&) { return offset; });
    }

    Value finish() {
        result.at = [at = base.at, offsets = offsets](const Exprs& own) {
            Exprs outer;
            for (const auto& offset : offsets) outer.push_back(offset(own));
            return at(outer);
        };
        if (!result.is_array()) result.at = scalar_value(result.at({})).at;
        return result;
    }
};

Value lower_operation(Context& context, const Node& expr) {
    static const std::map<std::string_view, Op> operators = {
        {"Expr::Negate", Op::Neg},      {"Expr::NOT", Op::Not},      {"Expr::Power", Op::Pow},
        {"Expr::Multiply", Op::Mul},    {"Expr::Divide", Op::Div},   {"Expr::Add", Op::Add},
        {"Expr::Subtract", Op::Sub},    {"Expr::LT", Op::Less},      {"Expr::LE", Op::LessEqual},
        {"Expr::EQ", Op::Equal},        {"Expr::NE", Op::NotEqual},  {"Expr::GT", Op::Greater},
        {"Expr::GE", Op::GreaterEqual}, {"Expr::AND", Op::And},      {"Expr::OR", Op::Or},
        {"Expr::EQV", Op::Equal},       {"Expr::NEQV", Op::NotEqual}};
    const auto found = operators.find(expr.kinds.front());
    if (found == operators.end()) {
        type_of(context, expr);
        unsupported(context, expr, "'" + std::string(expr.text) + "' is not supported",
                    "compute it in a routine of its own");
    }
    std::vector<Value> operands;
    operands.reserve(expr.children.size());
    for (const Node& operand : expr.children) operands.push_back(lower_value(context, operand));
    return elementwise(operands, type_of(context, expr),
                       [op = found->second](const Exprs& elements) { return ir::apply(op, elements); });
}

Value lower_function(Context& context, const Node& call) {
    const Symbol* callee = callee_of(call);
    if (callee && is_from_ieee_module(*callee) && callee->name.starts_with("ieee_is_finite"))
        return *lower_elemental(context, call, "ieee_is_finite");
    if (!callee || !is_intrinsic(*callee)) return lower_call(context, call);
    for (const auto lower : {lower_inquiry, lower_reduction, lower_rearrangement, lower_elemental})
        if (std::optional<Value> value = lower(context, call, callee->name)) return std::move(*value);
    type_of(context, call);
    unsupported(context, call, "the intrinsic '" + callee->name + "' is not supported", "write it as a loop");
}

} // namespace

Value lower_value(Context& context, const Node& expr) {
    if (is_folded(expr)) return constant_value(expr);
    if (is(expr, "Designator")) return lower_designator(context, expr);
    if (is_call(expr)) return lower_function(context, expr);
    if (is(expr, "ArrayConstructor")) return lower_constructor(context, expr);
    if (is(expr, "Expr::Parentheses") || is(expr, "Expr::UnaryPlus"))
        return as_expression(lower_value(context, expr.children.front()));
    return lower_operation(context, expr);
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
    if (expr.constant && !uses_implied_index(expr))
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

Value lower_designator(Context& context, const Node& designator, const Usage* lifetime) {
    if (is(designator, "Name")) return named_value(context, designator);
    if (!is(designator, "ArrayElement")) {
        if (const Symbol* base = base_symbol(designator)) variable(context, *base);
        unsupported(context, designator, "this kind of variable is not supported",
                    "copy it to a plain variable");
    }
    const Value base = lower_designator(context, designator.children.front(), lifetime);
    Section section{context, base, lifetime};
    for (std::size_t k = 0; k < base.axes.size(); ++k) section.add(designator.children[k + 1], base.axes[k]);
    return section.finish();
}

} // namespace ebbtide::frontend::fortran
