// Variables and their parts.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

/// A constant that is no number has no variable.
Value object_constant(Context& context, const Symbol& symbol) {
    if (!symbol.initial)
        unsupported(context, "the value of '" + symbol.name + "' could not be computed",
                    "write it as a literal");
    Value value = constant_value(context, symbol.type, *symbol.initial);
    for (std::size_t k = 0; k < value.axes.size(); ++k)
        value.axes[k].lower = ir::integer(symbol.bounds[k].lower.value_or(1));
    return value;
}

Value named_value(Context& context, const Node& name) {
    if (!name.symbol) unsupported(context, name, "this name could not be resolved", "declare it");
    if (context.aliases.contains(name.symbol)) return context.aliases.at(name.symbol);
    const Scoped position(context.position, name.position.file ? name.position : context.position);
    if (is_constant(context, *name.symbol) && object_type(context, name.symbol->type))
        return object_constant(context, *name.symbol);
    const Var var = variable(context, *name.symbol);
    const bool folds = var->scope == ir::Scope::Constant && !ir::is_array(var) && !ir::is_real(var->type);
    return folds ? scalar_value(var->values.front()) : whole(var);
}

/// Builds `base(subscripts)` one dimension at a time.
struct Section {
    Context& context;
    const Value& base;
    const Usage* lifetime;
    Value result{.type = base.type, .var = base.var, .regular = base.regular, .object = base.object};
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

    /// In `cells%v(2)`, the subscript is the component's, and the axes of `cells` remain.
    void keep(const Axis& along) {
        offsets.emplace_back([k = result.axes.size()](const Exprs& own) { return own[k]; });
        result.axes.push_back(along);
    }

    Value finish() {
        result.scattered = base.scattered && result.is_array();
        result.at = [at = base.at, offsets = offsets](const Exprs& own) {
            Exprs outer;
            for (const auto& offset : offsets) outer.push_back(offset(own));
            return at(outer);
        };
        if (!result.is_array()) result.at = scalar_value(result.at({})).at;
        return result;
    }
};

/// `species(k)%mass` of a constant reads a table of the masses.
std::optional<Value> constant_column(Context& context, const Node& designator, const Usage* lifetime) {
    const Node& parent = designator.children.front();
    const Symbol* table = is(parent, "ArrayElement") ? parent.children.front().symbol : nullptr;
    const Symbol* part = designator.children.back().symbol;
    if (!table || !is_constant(context, *table) || !table->initial || !table->type.derived || !part ||
        !ir_type(part->type))
        return std::nullopt;
    Constant column;
    for (const auto& record : table->initial->records) {
        const auto found = record.find(part);
        if (found == record.end() || !found->second || found->second->extents.size() != part->bounds.size())
            return std::nullopt;
        column.extents = found->second->extents;
        column.integers.insert(column.integers.end(), found->second->integers.begin(),
                               found->second->integers.end());
        column.reals.insert(column.reals.end(), found->second->reals.begin(), found->second->reals.end());
    }
    column.extents.insert(column.extents.end(), table->initial->extents.begin(),
                          table->initial->extents.end());
    const Value all = constant_value(context, part->type, column);
    Section section{context, all, lifetime};
    for (std::size_t k = 0; k < all.axes.size(); ++k) {
        const bool is_own = k < part->bounds.size();
        Axis axis = all.axes[k];
        axis.lower = ir::integer(
            (is_own ? part->bounds[k] : table->bounds[k - part->bounds.size()]).lower.value_or(1));
        if (is_own)
            section.keep(axis);
        else
            section.add(parent.children[k - part->bounds.size() + 1], axis);
    }
    return section.finish();
}

Value lower_component(Context& context, const Node& designator, const Usage* lifetime) {
    if (std::optional<Value> column = constant_column(context, designator, lifetime))
        return std::move(*column);
    Value record = lower_designator(context, designator.children.front(), lifetime);
    const Node& name = designator.children.back();
    if (has_form(record.object, ir::ObjectType::Form::Complex) && (name.text == "re" || name.text == "im"))
        return component(record, record.object->fields[name.text == "re" ? 0 : 1]);
    if (name.symbol && name.symbol->has("ParentComp")) {
        record.object = object_type(context, name.symbol->type);
        record.is_handle = false;
        return record;
    }
    if (has_form(record.object, ir::ObjectType::Form::Character) && name.text == "len")
        return scalar_value(ir::source_text({"len($0)"}, ir::Type::I32, {operand_of(record)}));
    const Var field = name.symbol && is_component(*name.symbol) ? field_for(context, *name.symbol) : nullptr;
    if (!field || !has_form(record.object, ir::ObjectType::Form::Record))
        unsupported(context, name,
                    "'" + std::string(name.text) + "' is a kind of component that is not supported",
                    "copy it to a plain variable outside the head");
    return component(record, field);
}

} // namespace

Value lower_designator(Context& context, const Node& designator, const Usage* lifetime) {
    if (is(designator, "Name")) return named_value(context, designator);
    if (is(designator, "StructureComponent")) return lower_component(context, designator, lifetime);
    if (is(designator, "Substring")) return lower_substring(context, designator, lifetime);
    if (is_call(designator)) return lower_call(context, designator);
    if (!is(designator, "ArrayElement"))
        unsupported(context, designator, "this kind of variable is not supported",
                    "copy it to a plain variable");
    const Value base = lower_designator(context, designator.children.front(), lifetime);
    Section section{context, base, lifetime};
    for (std::size_t k = 0; k < base.axes.size(); ++k) {
        if (k + 1 < designator.children.size())
            section.add(designator.children[k + 1], base.axes[k]);
        else
            section.keep(base.axes[k]);
    }
    return section.finish();
}

Value lower_selector(Context& context, const Node& selector, const std::string& name, const Usage& usage) {
    const std::vector<const Symbol*> path = path_of(selector);
    for (const Symbol* part : path)
        if (part->has("POINTER") && (usage.rebound.contains(part) || usage.parts_rebound.contains(part)))
            unsupported(context, selector,
                        "the pointer '" + part->name + "' is set while it has an associate name",
                        "use a second pointer instead of ASSOCIATE");
    if (!path.empty()) return lower_designator(context, selector, &usage);
    const Value value = lower_value(context, selector);
    const bool is_temporary = value.object && value.whole && value.var->generated;
    return is_temporary ? value : copy_of(context, value, name);
}

} // namespace ebbtide::frontend::fortran
