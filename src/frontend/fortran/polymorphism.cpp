// Tests of the dynamic type, and views of a record as an extension.
#include "frontend/fortran/lowering.h"

#include <algorithm>
#include <limits>

namespace ebbtide::frontend::fortran {
namespace {

Expr type_test(Context& context, const std::string& intrinsic, const Value& object, const Symbol& type) {
    return ir::source_text({intrinsic + "($0, $1)"}, ir::Type::Bool,
                           {address_of(object), mold_of(context, type)});
}

/// No variable has an abstract type, so its extensions answer for it.
Expr is_extension(Context& context, const Value& object, const Symbol& type) {
    if (!type.has("ABSTRACT")) return type_test(context, "extends_type_of", object, type);
    Expr any = ir::boolean(false);
    const auto& extensions = context.global.catalogue.extensions;
    if (const auto found = extensions.find(&type); found != extensions.end())
        for (const Symbol* extension : found->second)
            any = ir::apply(Op::Or, {any, is_extension(context, object, *extension)});
    return any;
}

/// A pointer to `object` that is declared with an extension of its type.
Value downcast(Context& context, const std::string& name, const Value& object, const DataType& type) {
    Value model = object;
    model.object = object_type(context, type);
    Value view = new_handle(context, name, model, ir::Storage::Pointer);
    emit(context, binding(view, target_address(context, object)));
    return view;
}

std::size_t generation_of(const Symbol& type) {
    return parent_type(type) ? generation_of(*parent_type(type)) + 1 : 0;
}

struct Guard {
    const Node* arm = nullptr;
    const Symbol* type = nullptr; ///< Null for `class default`.
    bool is_exact = false;

    /// Lower ones are tested first.
    std::ptrdiff_t precedence() const {
        if (is_exact) return std::numeric_limits<std::ptrdiff_t>::min();
        return type ? -static_cast<std::ptrdiff_t>(generation_of(*type)) : 1;
    }
};

Guard guard_of(Context& context, const Node& arm) {
    const Node& guard = arm.children.front().children.front();
    if (is(guard, "Default")) return {&arm};
    const Symbol* type = is(guard, "DerivedTypeSpec") ? guard.children.front().symbol : nullptr;
    if (type && type->has("Generic")) type = type->target;
    if (!type || type->has("Parameterised"))
        unsupported(context, arm, "a guard of this type is not supported", "use a generic procedure instead");
    return {&arm, type, is(guard, "TypeSpec")};
}

} // namespace

Expr mold_of(Context& context, const Symbol& type) {
    Var& mold = context.molds[&type];
    if (!mold) {
        if (!is_in_module(type))
            unsupported(context,
                        "'" + type.name + "' is a polymorphic type outside a module, which is not supported",
                        "move it into a module");
        mold = ir::temporary(type.name + "_mold", ir::Type::Object);
        mold->object = object_type(context, {Category::Derived, 0, &type});
    }
    return ir::address(mold);
}

Expr has_type(Context& context, const Value& object, const std::vector<const Symbol*>& types) {
    Expr any = ir::boolean(false);
    for (const Symbol* type : types)
        any = ir::apply(Op::Or, {any, type_test(context, "same_type_as", object, *type)});
    return any;
}

void copy_dynamic(Context& context, const Value& target, const Value& source, const DataType& declared) {
    const auto copy_as = [&](const Symbol& type) {
        const DataType exact{Category::Derived, 0, &type};
        if (components_of(type).empty()) return;
        copy_elements(context, downcast(context, "copy", target, exact),
                      declared.is_polymorphic ? downcast(context, "original", source, exact) : source);
    };
    if (!declared.is_polymorphic) {
        if (object_type(context, declared)->name == target.object->name)
            return copy_elements(context, target, source);
        return copy_as(*declared.derived);
    }
    ir::Block rest = block_of(context, [&] {
        Value inherited = target;
        if (object_type(context, declared)->name != target.object->name)
            inherited = downcast(context, "copy", target, declared);
        copy_elements(context, inherited, source);
    });
    for (const Symbol* type : concrete_types(context.global.catalogue, *declared.derived))
        if (components_of(*type).size() > components_of(*declared.derived).size())
            rest = {ir::if_then(has_type(context, source, {type}), block_of(context, [&] { copy_as(*type); }),
                                std::move(rest), context.position)};
    emit(context, std::move(rest));
}

void lower_select_type(Context& context, const Node& construct) {
    const Usage usage = usage_of(context.global.catalogue, construct);
    const Value object =
        lower_selector(context, construct.children.front().children.back(), "selected", usage);
    std::vector<Guard> guards;
    for (const Node* arm : children(construct, "SelectTypeConstruct::TypeCase"))
        guards.push_back(guard_of(context, *arm));
    std::ranges::stable_sort(guards, {}, &Guard::precedence);
    ir::Block rest;
    for (auto guard = guards.rbegin(); guard != guards.rend(); ++guard) {
        const Scoped position(context.position, guard->arm->position);
        const Scoped aliases(context.aliases);
        ir::Block body = block_of(context, [&] {
            if (const Symbol* name = guarded_symbol(construct, *guard->arm)) {
                const bool is_same =
                    !guard->type || (!guard->is_exact && guard->type->name == object.object->name);
                context.aliases[name] = is_same
                                            ? object
                                            : downcast(context, name->name, object,
                                                       {Category::Derived, 0, guard->type, !guard->is_exact});
            }
            emit(context, lower_block(context, guard->arm->children.back(), &construct.children.back()));
        });
        if (!guard->type) {
            rest = std::move(body);
            continue;
        }
        const Expr test = guard->is_exact ? has_type(context, object, {guard->type})
                                          : is_extension(context, object, *guard->type);
        rest = {ir::if_then(test, std::move(body), std::move(rest), context.position)};
    }
    emit(context, std::move(rest));
}

} // namespace ebbtide::frontend::fortran
