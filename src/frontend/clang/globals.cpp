// Constants, globals and static locals.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

/// False if a value is not known until run time.
bool add_constants(const Node* initialiser, const Type& type, std::vector<Expr>& values) {
    if (type.kind == Type::Array) {
        const bool is_text = initialiser && initialiser->kind == Syntax::String;
        if (initialiser && !is_text && initialiser->kind != Syntax::List) return false;
        for (std::int64_t k = 0; k < type.count; ++k) {
            const auto at = static_cast<std::size_t>(k);
            if (is_text)
                values.push_back(ir::integer(at < initialiser->text.size() ? initialiser->text[at] : 0,
                                             type.element->scalar));
            else if (!add_constants(item_of(initialiser, k), *type.element, values))
                return false;
        }
        return type.count > 0;
    }
    if (type.kind != Type::Scalar) return false;
    if (!initialiser || (initialiser->kind == Syntax::List && initialiser->children.empty()))
        values.push_back(ir::number(0, type.scalar));
    else if (initialiser->kind == Syntax::Integer)
        values.push_back(ir::integer(initialiser->integer, type.scalar));
    else if (initialiser->kind == Syntax::Real)
        values.push_back(ir::real(initialiser->real, type.scalar));
    else
        return false;
    return true;
}

bool is_zero(const Node* initialiser) {
    if (!initialiser || is_null_pointer(*initialiser)) return true;
    if (initialiser->kind == Syntax::Real) return initialiser->real == 0;
    return initialiser->kind == Syntax::List && std::ranges::all_of(initialiser->children, is_zero);
}

ir::Variable outer_variable(Lowering& l, const Declaration& declaration, ir::Scope scope) {
    ir::Variable variable{.name = declaration.name, .scope = scope, .position = declaration.position};
    if (!l.layouts.lay_out_declared(*declaration.type, scope == ir::Scope::Global ? &declaration : nullptr,
                                    variable))
        refuse_type(declaration.position, *declaration.type, "'" + declaration.name + "'");
    if (scope == ir::Scope::Constant) return variable;
    variable.is_private = declaration.is_static;
    variable.container = declaration.container;
    variable.is_thread_local = declaration.is_thread_local;
    if (declaration.type->is_const && variable.storage == ir::Storage::Value &&
        !l.flows.holds_pointers(*declaration.type))
        variable.intent = ir::Intent::In;
    return variable;
}

Place outer_place(const Var& var) {
    if (var->scope == ir::Scope::Constant && !ir::is_array(var) && !ir::is_real(var->type))
        return {.kind = Place::Known, .value = var->values[0]};
    return place_at(var, {});
}

/// Whether a pointer to it, or to a struct in it, is ever kept.
bool is_pointed_at(Lowering& l, Slot slot, const Type& type) {
    return type.kind == Type::Struct &&
           (l.flows.escapes(slot) || std::ranges::any_of(l.layouts.fields(type), [&](const Field& field) {
                return is_pointed_at(l, &field, *field.type);
            }));
}

/// Where text can go that follows the declaration; no file if there is no such place.
ir::Position position_after(const Function& function, const Declaration& declaration) {
    if (declaration.next_statement.file) return declaration.next_statement;
    ir::Position after;
    any_node(function.body, [&](const Node& block) {
        for (std::size_t k = 0; block.kind == Syntax::Block && k + 1 < block.children.size(); ++k) {
            const auto declares = [&](const Node* item) { return item->variable == &declaration; };
            if (block[k].kind == Syntax::Declare && std::ranges::any_of(block[k].children, declares))
                after = block[k + 1].position;
        }
        return after.file != nullptr;
    });
    const bool follows = std::pair(after.line, after.column) >
                         std::pair(declaration.position.line, declaration.position.column);
    return follows ? after : ir::Position{};
}

/// The replacement of the file moves a static local out of its function with a macro of the same name.
void require_shareable(Lowering& l, const Declaration& declaration, const ir::Position& after) {
    const bool has_namesake = any_node(l.function.body, [&](const Node& node) {
        if (node.kind == Syntax::Member) {
            const std::vector<Field>& fields = l.linker.definition(*node[0].type).fields;
            return node.integer < std::ssize(fields) && fields[node.integer].name == declaration.name;
        }
        return node.variable && node.variable != &declaration && node.variable->name == declaration.name;
    });
    const bool is_in_file = after.file && *after.file == l.unit.path;
    if (has_namesake || !is_in_file || declaration.is_thread_local ||
        l.linker.definition(leaf_of(*declaration.type)).must_dissolve)
        refuse(declaration.position,
               "'" + declaration.name +
                   "' is static inside a function, and cannot be shared with a derivative" +
                   (has_namesake ? " while something else there has its name" : ""),
               "move it to file scope, or remove 'static'");
}

Var share_static(Lowering& l, const Declaration& declaration) {
    ir::Variable variable = outer_variable(l, declaration, ir::Scope::Global);
    variable.position = position_after(l.function, declaration);
    require_shareable(l, declaration, variable.position);
    variable.is_private = true;
    variable.host = l.linker.key(l.function);
    variable.access = std::to_string(l.function.end.line) + ":" + std::to_string(l.function.end.column);
    if (!is_zero(declaration.initialiser) &&
        !add_constants(declaration.initialiser, *declaration.type, variable.values))
        refuse(declaration.position,
               "'" + declaration.name +
                   "' is static inside a function, and its initial value is not a number",
               "move it to file scope");
    return ir::make_variable(std::move(variable));
}

} // namespace

std::optional<Place> constant_place(Lowering& l, const Declaration& declaration, const Node* initialiser) {
    if (declaration.type->kind == Type::Struct) {
        if (initialiser && initialiser->kind != Syntax::List) return std::nullopt;
        Place whole{Place::Fields};
        for (const Field& field : l.layouts.fields(*declaration.type)) {
            const Declaration part{.name = declaration.name + "_" + field.name,
                                   .type = field.type,
                                   .position = declaration.position};
            auto place = field.is_bit_field
                             ? std::nullopt
                             : constant_place(l, part, item_of(initialiser, std::ssize(whole.fields)));
            if (!place) return std::nullopt;
            whole.fields.push_back(std::move(*place));
        }
        return whole;
    }
    std::vector<Expr> values;
    if (!add_constants(initialiser, *declaration.type, values)) return std::nullopt;
    ir::Variable constant = outer_variable(l, declaration, ir::Scope::Constant);
    constant.values = std::move(values);
    return outer_place(ir::make_variable(std::move(constant)));
}

Place global_place(Lowering& l, const Declaration& declared, const ir::Position& position) {
    const Declaration& global = l.linker.definition(declared);
    if (const auto known = l.linker.globals.find(&global); known != l.linker.globals.end())
        return outer_place(known->second);
    const Type& type = *global.type;
    if (type.kind != declared.type->kind || leaf_of(type).scalar != leaf_of(*declared.type).scalar)
        refuse(position, "'" + global.name + "' is defined with another type, '" + type.spelling + "'",
               "declare it in one header that both files include");
    if (type.is_const && global.initialiser && !is_pointed_at(l, &global, type))
        if (auto constant = constant_place(l, global, global.initialiser)) {
            if (constant->at.var) l.linker.globals[&global] = constant->at.var;
            return *constant;
        }
    return outer_place(l.linker.globals[&global] =
                           ir::make_variable(outer_variable(l, global, ir::Scope::Global)));
}

std::optional<Place> static_place(Lowering& l, const Declaration& declaration) {
    const Use& use = l.usage[&declaration];
    const Type& type = *declaration.type;
    const bool is_unchanged =
        type.kind == Type::Array ? use.is_only_indexed : !use.is_assigned && !use.address_taken;
    if (type.is_const || is_unchanged) {
        if (!is_pointed_at(l, &declaration, type))
            if (auto constant = constant_place(l, declaration, declaration.initialiser)) return constant;
        // C++ may compute the value, once.
        const bool is_computed = any_node(declaration.initialiser, [](const Node& node) {
            return node.kind == Syntax::Call || node.kind == Syntax::Text ||
                   node.kind == Syntax::Statements || (node.variable && !node.type->is_const);
        });
        if (!is_computed && !l.flows.escapes(&declaration)) return std::nullopt;
    }
    Var& shared = l.linker.globals[&declaration];
    if (!shared) shared = share_static(l, declaration);
    return outer_place(shared);
}

} // namespace ebbtide::frontend::c
