// Turns symbols into variables.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

std::string describe(const DataType& type) {
    switch (type.category) {
    case Category::Character: return type.kind == 1 ? "a length that is computed" : "wide characters";
    case Category::Derived:
        return type.derived ? "the type '" + type.derived->name + "'" : "no declared type";
    case Category::None: return "no data type";
    default: return "kind " + std::to_string(type.kind);
    }
}

std::string remedy_for(const DataType& type) {
    switch (type.category) {
    case Category::Character:
        return "give it a constant length, or move the text handling into a routine of its own";
    case Category::Derived: return "use a derived type that has no type parameters";
    default:
        return "use real kind 4 or 8 (give -fdefault-double-8 with -fdefault-real-8), an integer kind up to "
               "8, "
               "or default logical";
    }
}

bool is_captured(const Context& context, const Symbol& symbol) {
    return std::ranges::count(context.procedure.captured, &symbol) > 0;
}

void check_supported(Context& context, const Symbol& symbol) {
    const auto refuse = [&](const std::string& what, const std::string& remedy) {
        unsupported(context, "'" + symbol.name + "' " + what + ", which is not supported", remedy);
    };
    if (symbol.has("Namelist")) refuse("is a namelist", "move this statement into a routine of its own");
    if (!is_variable(symbol) && !is_procedure_variable(symbol))
        refuse("is a procedure that is used as data", "call the procedure by its own name");
    struct Limit {
        const char *trait, *what, *remedy;
    };
    static constexpr Limit limits[] = {
        {"InCommon", "is in COMMON", "move it to a module, or pass it as an argument"},
        {"Equivalenced", "is in an EQUIVALENCE", "use one name for the storage"},
        {"AssumedRank", "has assumed rank", "declare its rank"},
        {"Coarray", "is a coarray", "pass its local part as an ordinary array"},
        {"CrayPointee", "is a Cray pointee", "use a Fortran pointer"},
    };
    for (const Limit& limit : limits)
        if (symbol.has(limit.trait)) refuse(limit.what, limit.remedy);
    if (symbol.has("VALUE") && !symbol.bounds.empty())
        refuse("is an array passed by value", "remove 'value'");
    if (!declared_properties(context, symbol))
        refuse("has " + describe(symbol.type), remedy_for(symbol.type));
    const bool starts_set =
        symbol.target || (symbol.has("Initialised") && !is_handle(symbol) && !is_procedure(symbol) &&
                          (!symbol.initial || constant_elements(*symbol.initial, symbol.type).empty()));
    if (starts_set && !is_in_module(symbol) && is_static(context.global.catalogue, symbol))
        refuse("is saved with an initial value of this type", "move it to a module");
}

ir::Intent intent_of(const Symbol& symbol) {
    if (symbol.has("POINTER")) return ir::Intent::Unknown; // A pointer's intent says nothing of its elements.
    if (symbol.has("INTENT_IN")) return ir::Intent::In;
    if (symbol.has("INTENT_OUT")) return ir::Intent::Out;
    return symbol.has("INTENT_INOUT") ? ir::Intent::InOut : ir::Intent::Unknown;
}

/// All but the scope and the bounds.
ir::Variable properties_of(Context& context, const Symbol& symbol) {
    if (std::optional<ir::Variable> made = declared_properties(context, symbol)) return std::move(*made);
    // Only in the interface of a routine that is unsupported. A real must not look passive.
    ir::Variable made{.name = symbol.name,
                      .type = holds_reals(symbol.type) ? ir::Type::F64 : ir::Type::I8,
                      .position = symbol.position};
    made.shape.resize(symbol.bounds.size());
    return made;
}

Var make_parameter(Context& context, const Symbol& symbol, ir::Intent intent, bool by_value) {
    ir::Variable made = properties_of(context, symbol);
    const bool is_bindable = made.storage != ir::Storage::Value;
    made.scope = ir::Scope::Parameter;
    made.intent = is_procedure(symbol) ? ir::Intent::Unknown : intent;
    made.assumed_shape = symbol.has("AssumedShape");
    made.is_optional = symbol.has("OPTIONAL");
    made.rebinds_argument = is_bindable;
    if (!is_bindable && !by_value) made.storage = ir::Storage::Reference;
    return ir::make_variable(std::move(made));
}

Expr constant_bound(std::int64_t value) {
    return ir::integer(value, value == static_cast<std::int32_t>(value) ? ir::Type::I32 : ir::Type::I64);
}

const Procedure* owner_of(const Catalogue& catalogue, const Symbol& local) {
    for (const Scope* scope = local.scope; scope; scope = scope->parent)
        if (const auto found = catalogue.by_symbol.find(scope->symbol); found != catalogue.by_symbol.end())
            return found->second;
    return nullptr;
}

Var make_static(Context& context, const Symbol& symbol) {
    ir::Variable made = properties_of(context, symbol);
    if (!is_handle(symbol)) made.shape = declared_bounds(context, symbol);
    // A constant declared as `x(*)` has the shape of its value.
    for (std::size_t k = 0; symbol.initial && k < made.shape.size(); ++k)
        if (!made.shape[k].upper)
            made.shape[k].upper = ir::add(made.shape[k].lower, symbol.initial->extents[k] - 1);
    std::ranges::reverse(made.shape);
    if (!is_constant(context, symbol)) {
        made.scope = ir::Scope::Global;
        made.is_thread_local = symbol.has("OmpThreadprivate");
        // Only its own module may assign a protected variable.
        made.is_private = !is_public(symbol) || symbol.has("PROTECTED");
        if (is_in_module(symbol)) {
            made.container = import_of(symbol).module;
        } else {
            const Procedure* owner = owner_of(context.global.catalogue, symbol);
            if (!owner) owner = &context.procedure;
            made.container = owner->container;
            made.host = routine_key(*owner);
            if (symbol.initial) made.values = initial_values(*symbol.initial, symbol.type, made.type);
        }
        return ir::make_variable(std::move(made));
    }
    if (!symbol.initial)
        unsupported(context, "the value of '" + symbol.name + "' could not be computed",
                    "write it as a literal");
    made.scope = ir::Scope::Constant;
    if (symbol.type.category == Category::Logical) {
        made.type = ir::Type::Bool;
        made.object = nullptr;
    }
    made.values = constant_elements(*symbol.initial, symbol.type);
    return ir::make_variable(std::move(made));
}

/// Fortran fixes bounds on entry, whereas the IR reads them at each use. Returns whether any needed a copy.
bool hold_bounds(Context& context, const std::string& name, std::vector<ir::Dimension>& bounds) {
    bool copied = false;
    for (ir::Dimension& dimension : bounds)
        for (Expr* bound : {&dimension.lower, &dimension.upper}) {
            if (is_invariant(context, *bound)) continue;
            *bound = remember(context, name + "_bound", *bound);
            copied = true;
        }
    return copied;
}

void shape_local(Context& context, const Symbol& symbol, const Var& var) {
    std::vector<ir::Dimension> bounds = declared_bounds(context, symbol);
    const bool varies = hold_bounds(context, symbol.name, bounds);
    std::ranges::reverse(bounds);
    if (!varies) {
        var->shape = bounds;
        return;
    }
    var->storage = ir::Storage::Allocatable;
    for (std::size_t k = 0; k < bounds.size(); ++k)
        if (ir::is_constant(bounds[k].lower, 1)) var->shape[k].lower = bounds[k].lower;
    emit(context, allocation(var, bounds));
}

bool names_changed_part(const Node& bounds, const Usage& usage) {
    return std::ranges::any_of(outermost(bounds, "Name"), [&](const Node* name) {
        const Symbol* part = name->symbol;
        return part && is_component(*part) &&
               (usage.parts_rebound.contains(part) ||
                usage.parts_written.contains(&root_type(*part->scope->symbol)) ||
                (usage.parts_written.contains(part) && part->type.category != Category::Real));
    });
}

bool host_changes_bounds(const Context& context, const Symbol& symbol) {
    const Catalogue& catalogue = context.global.catalogue;
    if (!is_captured(context, symbol) || !catalogue.array_specs.contains(&symbol)) return false;
    const Procedure* owner = owner_of(catalogue, symbol);
    const Usage& host = (owner                    ? owner
                         : context.procedure.host ? context.procedure.host
                                                  : &context.procedure)
                            ->usage;
    return std::ranges::any_of(
        usage_of(catalogue, *catalogue.array_specs.at(&symbol)).mentions, [&](const auto& entry) {
            const Symbol* read = entry.first;
            const bool real = read->type.category == Category::Real;
            if (read->type.derived)
                return host.written.contains(read) &&
                       names_changed_part(*catalogue.array_specs.at(&symbol), host);
            return (real && !read->bounds.empty() ? host.rebound : host.written).contains(read);
        });
}

/// Old code writes `x(1)` for `x(*)`: it then indexes further, or passes the array on unchecked.
bool may_pass_last_bound(const Context& context, const Symbol& symbol) {
    if (symbol.bounds.back().lower != 1 || symbol.bounds.back().upper != 1) return false;
    bool passes = false;
    walk(*context.procedure.node, [&](const Node& node) {
        if (is(node, "ArrayElement") && base_symbol(node) == &symbol)
            passes = passes || !node.children.back().constant;
        if (const Symbol* callee = is_call(node) ? callee_of(node) : nullptr)
            if (!is_intrinsic(*callee) && !has_interface(*callee))
                for (const Node* actual : arguments_of(node))
                    passes = passes || (actual && base_symbol(*actual) == &symbol);
        return !passes;
    });
    return passes;
}

/// The parameter becomes a plain sequence, and a pointer gives it the bounds that it had on entry.
void view_parameter(Context& context, const Symbol& symbol, const Var& var, const Bounds& bounds) {
    Value model = whole(var, bounds);
    Expr size = ir::integer(1);
    for (const Axis& axis : model.axes) size = ir::mul(size, clamped(axis.extent));
    var->shape = {{ir::integer(1), nullptr}};
    const Value view = new_handle(context, symbol.name + "_view", model, ir::Storage::Pointer);
    context.inner_arrays.pop_back();
    ir::Stmt bind = binding(
        view, ir::address(var, {ir::range(ir::integer(1, size->type), size, ir::integer(1, size->type))}));
    bind.bounds.assign(bounds.rbegin(), bounds.rend());
    emit(context, std::move(bind));
    context.aliases[&symbol] = view;
}

void shape_parameter(Context& context, const Symbol& symbol, const Var& var) {
    std::vector<ir::Dimension> bounds = declared_bounds(context, symbol);
    const bool held = hold_bounds(context, symbol.name, bounds);
    const Bounds on_entry = bounds;
    if (held || may_pass_last_bound(context, symbol)) {
        context.aliases[&symbol] = whole(var, bounds);
        context.aliases[&symbol].whole = !held; // Passed as a section, it keeps its extent.
        bounds.back().upper = nullptr;          // The only bound that addressing does not need.
    }
    const auto varies = [&](const ir::Dimension& dimension) {
        return !is_invariant(context, dimension.lower) || !is_invariant(context, dimension.upper);
    };
    const bool moves = host_changes_bounds(context, symbol);
    if (std::ranges::any_of(bounds, varies) && !moves && on_entry.back().upper && !var->object &&
        !var->is_optional)
        return view_parameter(context, symbol, var, on_entry);
    if (std::ranges::any_of(bounds, varies) || moves)
        unsupported(context,
                    "the bounds of '" + symbol.name + "' depend on a call, or on a variable that is assigned",
                    "pass the extent in an argument that stays unchanged");
    var->shape.assign(bounds.rbegin(), bounds.rend());
}

Var allocated_result(Context& context, const Symbol& symbol) {
    Var var = make_parameter(context, symbol, ir::Intent::InOut, false);
    var->storage = ir::Storage::Allocatable;
    var->rebinds_argument = true;
    const Bounds bounds = declared_bounds(context, symbol);
    emit(context, allocation(var, {bounds.rbegin(), bounds.rend()}));
    return var;
}

bool belongs_to_other_entry(const Symbol& procedure, const Symbol& symbol) {
    if (symbol.scope != procedure.inner) return false;
    return symbol.has("Dummy") ? std::ranges::count(procedure.members, &symbol) == 0
                               : symbol.has("Result") && &symbol != procedure.result;
}

Var make_own(Context& context, const Symbol& symbol) {
    const Procedure& procedure = context.procedure;
    Var var;
    if (is_captured(context, symbol)) {
        const bool changes = procedure.usage.may_write(&symbol) || symbol.has("POINTER");
        var = make_parameter(context, symbol, changes ? ir::Intent::InOut : ir::Intent::In, false);
    } else if (belongs_to_other_entry(*procedure.symbol, symbol)) {
        unsupported(context, "'" + symbol.name + "' belongs to another ENTRY, which is not supported",
                    "make each entry a routine of its own");
    } else if (symbol.has("Dummy")) {
        var = make_parameter(context, symbol, intent_of(symbol), symbol.has("VALUE"));
    } else if (&symbol == procedure.symbol->result &&
               hides_result_shape(context.global.catalogue, *procedure.symbol)) {
        return allocated_result(context, symbol);
    } else if (&symbol == procedure.symbol->result && has_result_argument(*procedure.symbol)) {
        var = make_parameter(context, symbol, is_handle(symbol) ? ir::Intent::InOut : ir::Intent::Out, false);
    } else {
        if (!symbol.has("POINTER") && symbol.scope->kind != "MainProgram") check_finals(context, symbol.type);
        var = ir::make_variable(properties_of(context, symbol));
        // A member takes its bounds from its owner once, so those of records cannot be settled late.
        if (is_handle(symbol) && !var->object) context.local_handles.insert(var);
        if (ir::is_array(var) || var->object) context.inner_arrays.push_back(var);
    }
    if (!is_handle(symbol) && !symbol.bounds.empty())
        (var->scope == ir::Scope::Parameter ? shape_parameter : shape_local)(context, symbol, var);
    if (var->scope == ir::Scope::Local && !is_handle(symbol)) {
        begin_life(context, whole(var));
        assign_nested_defaults(context, whole(var), symbol.type);
        if (symbol.initial && symbol.scope->kind == "MainProgram")
            copy_elements(context, whole(var), constant_value(context, symbol.type, *symbol.initial));
    }
    return var;
}

Var construct_index(Context& context, const Symbol& symbol) {
    Var& shared = context.construct_indices[symbol.name];
    if (!shared || shared->type != ir_type(symbol.type) || context.active_indices.contains(shared))
        shared = ir::make_variable(properties_of(context, symbol));
    return shared;
}

} // namespace

std::optional<ir::Type> ir_type(const DataType& type) {
    if (type.category == Category::Logical) return ir::Type::Bool;
    if (type.category == Category::Real && type.kind == 4) return ir::Type::F32;
    if (type.category == Category::Real && type.kind == 8) return ir::Type::F64;
    if (type.category == Category::Integer)
        for (const ir::Type integer : {ir::Type::I8, ir::Type::I16, ir::Type::I32, ir::Type::I64})
            if (ir::bytes_of(integer) == type.kind) return integer;
    return std::nullopt;
}

ir::Type type_of(const Context& context, const Node& expr) {
    if (const auto type = ir_type(expr.type)) return *type;
    const Symbol* derived = expr.type.derived;
    const bool is_record = derived && !derived->has("Parameterised") &&
                           (!is_builtin_type(*derived) || derived->name.starts_with("__builtin_c_"));
    if (is_record || (expr.type.category == Category::Character && expr.type.kind == 1) ||
        (expr.type.category == Category::Complex && ir_type({Category::Real, expr.type.kind})))
        return ir::Type::Object;
    unsupported(context, expr,
                "'" + std::string(expr.text) + "' has " + describe(expr.type) + ", which is not supported",
                remedy_for(expr.type));
}

bool is_constant(const Context& context, const Symbol& symbol) {
    return symbol.has("PARAMETER") || context.global.catalogue.constant_saves.contains(&symbol);
}

Exprs constant_elements(const Constant& constant, ir::Type type) {
    Exprs elements;
    for (const std::int64_t value : constant.integers) elements.push_back(ir::integer(value, type));
    for (const double value : constant.reals) elements.push_back(ir::real(value, type));
    return elements;
}

Exprs constant_elements(const Constant& constant, const DataType& type) {
    if (const auto number = ir_type(type)) return constant_elements(constant, *number);
    Exprs elements;
    if (type.category != Category::Character) return elements;
    std::size_t count = 1;
    for (const std::int64_t extent : constant.extents) count *= extent;
    for (std::size_t k = 0; k < count; ++k) {
        const std::size_t length = constant.text.size() / count;
        elements.push_back(ir::source_text(
            {string_literal(std::string_view(constant.text).substr(k * length, length))}, ir::Type::Object));
    }
    return elements;
}

Exprs initial_values(const Constant& constant, const DataType& type, ir::Type stored) {
    Exprs values = constant_elements(constant, type);
    for (Expr& value : values)
        if (value->type != stored)
            value = ir::source_text({value->integer != 0 ? ".true." : ".false."}, stored);
    return values;
}

std::vector<ir::Dimension> declared_bounds(Context& context, const Symbol& symbol) {
    Nodes specs;
    if (const auto found = context.global.catalogue.array_specs.find(&symbol);
        found != context.global.catalogue.array_specs.end())
        walk(*found->second, [&](const Node& node) {
            const bool dimension = is(node, "ExplicitShapeSpec") || is(node, "AssumedShapeSpec") ||
                                   is(node, "AssumedImpliedSpec");
            if (dimension) specs.push_back(&node);
            return !dimension;
        });
    std::vector<ir::Dimension> bounds;
    for (const auto& [lower, upper] : symbol.bounds) {
        const Node* spec = bounds.size() < specs.size() ? specs[bounds.size()] : nullptr;
        const Nodes given = spec ? outermost(*spec, "Expr") : Nodes();
        ir::Dimension& dimension = bounds.emplace_back(ir::Dimension{constant_bound(lower.value_or(1))});
        if (!lower && !given.empty()) dimension.lower = lower_closed(context, *given.front());
        if (upper)
            dimension.upper = constant_bound(*upper);
        else if (spec && is(*spec, "ExplicitShapeSpec"))
            dimension.upper = unclamped(dimension.lower, lower_closed(context, *given.back()));
    }
    return bounds;
}

Var variable(Context& context, const Symbol& symbol) {
    if (const auto found = context.variables.find(&symbol); found != context.variables.end())
        return found->second;
    const auto ranked = context.procedure.ranked.find(&symbol);
    const bool is_ranked = ranked != context.procedure.ranked.end();
    check_supported(context, is_ranked ? *ranked->second : symbol);
    Var var;
    if (is_ranked) {
        var = placeholder(context, ranked->second);
    } else if (is_static(context.global.catalogue, symbol)) {
        if (!context.global.statics[&symbol]) context.global.statics[&symbol] = make_static(context, symbol);
        var = context.global.statics[&symbol];
    } else {
        var = symbol.scope->kind == "Forall" ? construct_index(context, symbol) : make_own(context, symbol);
    }
    context.symbols[var] = &symbol;
    return context.variables[&symbol] = var;
}

Var placeholder(Context& context, const Symbol* symbol) {
    if (!symbol)
        return ir::make_variable({.name = "label", .type = ir::Type::I32, .scope = ir::Scope::Parameter});
    Var var =
        make_parameter(context, *symbol, intent_of(*symbol), symbol->has("VALUE") && symbol->bounds.empty());
    // The extents that are not known do not matter to a caller, which passes only the first element.
    if (!ir::is_handle(var))
        for (ir::Dimension& dimension : var->shape) {
            const bool open = var->assumed_shape || &dimension == &var->shape.front();
            dimension = {ir::integer(1), open ? nullptr : ir::integer(1)};
        }
    return var;
}

std::vector<Var> declare_locals(Context& context, const Node& specification, const Usage& usage) {
    const std::size_t known = context.inner_arrays.size();
    for (const Node* name : outermost(specification, "Name")) {
        const Symbol* symbol = name->symbol;
        if (!symbol || !symbol->has("ObjectEntity") || !usage.mentions.contains(symbol)) continue;
        if (is_static(context.global.catalogue, *symbol)) continue;
        if (symbol->bounds.empty() && !is_handle(*symbol) && !symbol->type.derived && !symbol->initial)
            continue;
        const Scoped position(context.position, name->position);
        attempt(context, [&] { variable(context, *symbol); });
    }
    std::vector<Var> owned;
    for (std::size_t k = known; k < context.inner_arrays.size(); ++k) {
        const Var& var = context.inner_arrays[k];
        if (needs_release(var) && !var->generated) owned.push_back(var);
    }
    return owned;
}

} // namespace ebbtide::frontend::fortran
