// Components, constructors and the lives of records.
#include "frontend/fortran/passive.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

using Form = ir::ObjectType::Form;

/// Whether `test` holds for a field, or for one of a record that lies in it directly.
bool any_field(const Object& object, const std::function<bool(const Var&)>& test) {
    return has_form(object, Form::Record) &&
           (object->has_hidden_fields || std::ranges::any_of(object->fields, [&](const Var& field) {
                return test(field) || (!ir::is_handle(field) && any_field(field->object, test));
            }));
}

Var required_field(Context& context, const Symbol& component) {
    Var field = field_for(context, component);
    if (!field)
        unsupported(context, "'" + component.name + "' is a kind of component that is not supported",
                    "keep it apart from the components that carry derivatives");
    return field;
}

bool has_nested_default(const Symbol& type) {
    return any_part(type, [](const Symbol& part) {
        return std::ranges::any_of(part.members, [](const Symbol* member) {
            return member->initial && (member->type.derived || member->type.category == Category::Complex) &&
                   !member->has("ParentComp") &&
                   !(member->type.derived && is_builtin_type(*member->type.derived));
        });
    });
}

void assign_constant(Context& context, const Value& record, const Symbol& type,
                     const std::map<const Symbol*, std::shared_ptr<const Constant>>& parts) {
    for (const Symbol* part : type.members) {
        const auto given = parts.find(part);
        if (part->has("ParentComp")) {
            const bool is_nested = given != parts.end() && given->second;
            assign_constant(context, record, *part->type.derived,
                            is_nested ? given->second->records.front() : parts);
        } else if (given != parts.end()) {
            if (!given->second || is_handle(*part))
                unsupported(context, "the constant value of '" + part->name + "' could not be computed",
                            "assign it with a statement");
            copy_elements(context, component(record, required_field(context, *part)),
                          constant_value(context, part->type, *given->second));
        }
    }
}

/// `source` may be a handle that has no storage.
void assign_component(Context& context, const Value& target, const Value& source,
                      const DataType& source_type) {
    if (!target.is_handle) return copy_elements(context, target, source);
    if (target.var->field->storage == ir::Storage::Pointer)
        return emit(context, binding(target, target_address(context, source)));
    ir::Block copy =
        block_of(context, [&] { assign_allocatable(context, target, source, source_type, true); });
    if (!source.is_handle) return emit(context, std::move(copy));
    emit(context, ir::if_then(is_bound(source), std::move(copy),
                              block_of(context, [&] { emit(context, release(target)); })));
}

void give_component(Context& context, const Value& record, const Symbol& part, const Node& expr) {
    if (part.has("ParentComp")) {
        Value parent = record;
        parent.object = object_type(context, part.type);
        return assign_fields(context, parent, lower_value(context, expr));
    }
    const Value target = component(record, required_field(context, part));
    if (is_procedure(part)) return point_procedure(context, target, &expr);
    if (is_null(expr)) return emit(context, part.has("POINTER") ? binding(target, nullptr) : release(target));
    assign_component(context, target, converted(context, lower_value(context, expr), part.type), expr.type);
}

const Symbol* find_component(const Symbol& type, std::string_view name) {
    for (const Symbol* part : type.members)
        if (part->name == name) return part;
    return parent_type(type) ? find_component(*parent_type(type), name) : nullptr;
}

/// It only frees allocatables, clears pointers, and sets the record's own components.
bool is_harmless_final(const Catalogue& catalogue, const Symbol& final) {
    const Procedure* source = source_of(catalogue, final);
    if (!source) return !holds_reals(final.members.empty() ? DataType() : final.members[0]->type);
    const auto reaches_reals = [](const Symbol* symbol) { return holds_reals(symbol->type); };
    if (std::ranges::any_of(source->outer_usage.written, reaches_reals)) return false;
    bool harmless = true;
    std::set<const Procedure*> seen;
    const std::function<void(const Procedure&)> inspect = [&](const Procedure& procedure) {
        if (!seen.insert(&procedure).second) return;
        for (const char* kind : {"AllocateObject", "Variable"})
            for (const Node* changed : outermost(*procedure.node, kind))
                for (const Symbol* part : path_of(*changed))
                    if (part->has("POINTER") && reaches_reals(part)) harmless = false;
        for (const auto& [callee, count] : procedure.usage.callees) inspect(*callee);
    };
    inspect(*source);
    return harmless;
}

} // namespace

Expr field_of(const Expr& record, const Var& field) {
    return ir::load(ir::member(record->var, field), record->operands);
}

Value component(const Value& record, const Var& field) {
    const auto in = [field](const Expr& one) { return whole_at(ir::member(one->var, field), one->operands); };
    if (!record.is_array()) return in(element(record));
    const Value own = whole(field);
    Value part{.type = field->type, .axes = own.axes, .object = field->object, .scattered = true};
    if (record.var) part.var = ir::member(record.var, field);
    part.regular = record.regular;
    for (Axis axis : record.axes) {
        axis.lower = ir::integer(1);
        part.axes.push_back(std::move(axis));
    }
    part.at = [in, at = record.at, rank = std::ssize(own.axes)](const Exprs& offsets) {
        return element(in(at({offsets.begin() + rank, offsets.end()})),
                       {offsets.begin(), offsets.begin() + rank});
    };
    return part;
}

bool is_parent_part(const Value& value) {
    return has_form(value.object, Form::Record) && value.var && value.var->object->name != value.object->name;
}

void begin_life(Context& context, const Value& records) {
    const auto starts_set = [](const Var& field) { return ir::is_handle(field) || !field->values.empty(); };
    if (records.is_handle || !has_form(records.object, Form::Record)) return;
    if (any_field(records.object, starts_set)) emit(context, allocation(records.var, {}));
}

bool needs_release(const Var& var) {
    if (ir::is_handle(var)) return var->storage == ir::Storage::Allocatable;
    return any_field(var->object,
                     [](const Var& field) { return field->storage == ir::Storage::Allocatable; });
}

void assign_nested_defaults(Context& context, const Value& records, const DataType& type) {
    if (!type.derived || !has_nested_default(*type.derived)) return;
    loop_nest(context, records.axes, [&](const Exprs& offsets) {
        for (const Symbol* part : components_of(*type.derived)) {
            const Var field = is_handle(*part) || is_procedure(*part) ? nullptr : field_for(context, *part);
            if (!field || !(has_form(field->object, Form::Record) || has_form(field->object, Form::Complex)))
                continue;
            const Value inner = component(element_value(records, offsets), field);
            if (part->initial)
                copy_elements(context, inner, constant_value(context, part->type, *part->initial));
            else
                assign_nested_defaults(context, inner, part->type);
        }
    });
}

void check_finals(Context& context, const DataType& type) {
    if (!type.derived) return;
    const Catalogue& catalogue = context.global.catalogue;
    const auto check = [&](const Symbol& part) {
        for (const Symbol* final : part.finals)
            if (!is_harmless_final(catalogue, *final))
                unsupported(context,
                            "'" + final->name +
                                "' is a final procedure that frees or changes reals outside its record, "
                                "which is not supported",
                            "create and destroy records of type '" + part.name +
                                "' outside the head, or use allocatable components");
        return false;
    };
    any_part(*type.derived, check);
    if (type.is_polymorphic)
        for (const Symbol* extension : concrete_types(catalogue, *type.derived)) any_part(*extension, check);
}

void assign_fields(Context& context, const Value& target, const Value& source) {
    const auto declared = std::ranges::find_if(
        context.global.records, [&](const auto& entry) { return entry.second == target.object; });
    for (const Symbol* part : components_of(*declared->first.first)) {
        const Var field = required_field(context, *part);
        assign_component(context, component(target, field), component(source, field), part->type);
    }
}

Value lower_structure_constructor(Context& context, const Node& constructor) {
    const ir::Type object = type_of(context, constructor);
    const Symbol& type = *constructor.type.derived;
    check_finals(context, constructor.type);
    Value record =
        new_variable(context, type.name + "_value", object, object_type(context, constructor.type));
    assign_nested_defaults(context, record, constructor.type);
    const std::vector<const Symbol*> components = components_of(type);
    std::size_t next = 0;
    for (const Node* spec : children(constructor, "ComponentSpec")) {
        const Node& expr = spec->children.back().children.front();
        const Symbol* part = next < components.size() ? components[next] : nullptr;
        const Symbol* given = expr.type.derived;
        if (const Node* keyword = child(*spec, "Keyword")) {
            part = find_component(type, keyword->children.front().text);
        } else if (next == 0 && given && given != &type && extends(type, *given) &&
                   !(part && part->type.derived == given)) {
            part = find_component(type, given->name);
            next = components_of(*given).size();
        } else {
            ++next;
        }
        if (!part) unsupported(context, expr, "this component was not found", "name it with a keyword");
        give_component(context, record, *part, expr);
    }
    return record;
}

Value constant_value(Context& context, const DataType& type, const Constant& constant) {
    const Exprs elements = constant_elements(constant, type);
    const Object object = object_type(context, type);
    if (constant.extents.empty() && !elements.empty()) {
        Value scalar = scalar_value(elements.front());
        scalar.object = object;
        return scalar;
    }
    if (const auto number = ir_type(type)) {
        ir::Variable table{.name = "table",
                           .type = *number,
                           .scope = ir::Scope::Constant,
                           .generated = true,
                           .values = elements};
        for (const std::int64_t extent : constant.extents)
            table.shape.insert(table.shape.begin(), {ir::integer(1), ir::integer(extent)});
        return whole(ir::make_variable(std::move(table)));
    }
    if (!object || has_form(object, Form::Other))
        unsupported(context, "a constant of this type is not supported", "pass it in a variable");
    std::vector<Axis> axes;
    std::int64_t count = 1;
    for (const std::int64_t extent : constant.extents) {
        axes.push_back({ir::integer(extent)});
        count *= extent;
    }
    Value made = axes.empty() ? new_variable(context, "constant", ir::Type::Object, object)
                              : new_array(context, "table", ir::Type::Object, axes, object);
    for (std::int64_t k = 0; k < count; ++k) {
        Exprs offsets;
        for (std::int64_t rest = k; const std::int64_t extent : constant.extents) {
            offsets.push_back(ir::integer(rest % extent));
            rest /= extent;
        }
        const Value one = element_value(made, offsets);
        if (type.derived) assign_constant(context, one, *type.derived, constant.records[k]);
        if (type.category == Category::Character) assign_string(context, element(one), elements[k]);
        for (int part = 0; type.category == Category::Complex && part < 2; ++part)
            emit(context, ir::assign(field_of(element(one), object->fields[part]),
                                     ir::real(constant.reals[2 * k + part])));
    }
    return made;
}

} // namespace ebbtide::frontend::fortran
