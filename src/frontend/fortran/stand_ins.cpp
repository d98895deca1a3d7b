// Other ways to reach a routine: as it is, or under another name.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

bool may_be_active(const Symbol* symbol) {
    return !symbol || holds_reals(symbol->type) || is_procedure(*symbol);
}

/// Whether it may set a real that is not plainly its own local, or call code that cannot be seen.
bool may_set_reals(const Catalogue& catalogue, const Procedure& procedure, std::set<const Procedure*>& seen) {
    const bool is_first = seen.empty();
    if (!seen.insert(&procedure).second) return false;
    const auto is_shared = [&](const auto& entry) {
        const Symbol* symbol = entry.first;
        if (is_procedure(*symbol))
            return !is_intrinsic(*symbol) && !symbol->has("Generic") && !symbol->has("Library") &&
                   !source_of(catalogue, *symbol);
        // Under another name, its storage may be a real's.
        if (procedure.usage.may_write(symbol) &&
            (symbol->has("Equivalenced") || symbol->has("CrayPointee") ||
             (symbol->has("InCommon") && symbol->type.category != Category::Character)))
            return true;
        const bool is_given = is_first && std::ranges::count(procedure.symbol->members, symbol) > 0;
        return may_be_active(symbol) && procedure.usage.may_write(symbol) &&
               (is_given || symbol->has("POINTER") || symbol->type.derived ||
                procedure.outer_usage.may_write(symbol));
    };
    return std::ranges::any_of(procedure.usage.mentions, is_shared) ||
           std::ranges::any_of(procedure.usage.callees, [&](const auto& entry) {
               return may_set_reals(catalogue, *entry.first, seen);
           });
}

ir::Snippet call_of(const Symbol& procedure) {
    const std::size_t count = procedure.members.size();
    ir::Snippet call{procedure.result ? "$" + std::to_string(count) + " = " : "call "};
    if (is_in_module(procedure))
        call.imports = {import_of(procedure)};
    else
        call.declarations = {"external :: " + procedure.name};
    call.text += (is_in_module(procedure) ? call.imports[0].name : procedure.name) + "(";
    for (std::size_t k = 0; k < count; ++k) call.text += (k == 0 ? "$" : ", $") + std::to_string(k);
    call.text += ")";
    return call;
}

void add_alias(ProgramContext& global, const Symbol* procedure, const std::string& alias) {
    const Procedure* source = procedure ? source_of(global.catalogue, *procedure) : nullptr;
    if (!source) return;
    std::vector<std::string>& aliases = global.program.routines.at(routine_key(*source)).aliases;
    if (std::ranges::count(aliases, alias) == 0) aliases.push_back(alias);
}

} // namespace

void call_original_instead(ProgramContext& global, const Procedure& procedure, ir::Routine& routine) {
    const Symbol& symbol = *procedure.symbol;
    const bool is_lifted = routine.origin == ir::Origin::Generated;
    std::vector<const Symbol*> outer;
    outer.reserve(procedure.outer_usage.mentions.size());
    for (const auto& [mentioned, count] : procedure.outer_usage.mentions) outer.push_back(mentioned);
    const bool reads_reals =
        std::ranges::any_of(symbol.members, may_be_active) || std::ranges::any_of(outer, may_be_active);
    std::set<const Procedure*> seen;
    if (routine.is_main_program || std::ranges::count(symbol.members, nullptr) > 0 ||
        (reads_reals && (is_lifted || may_set_reals(global.catalogue, procedure, seen))))
        return;
    Context context{.global = global, .procedure = procedure, .position = routine.position};
    // A lifted routine is printed, so this call must compile; the others are only analysed.
    const auto is_declared = [&](const Symbol* dummy) {
        return declared_properties(context, *dummy).has_value();
    };
    if (is_lifted ? !is_in_module(symbol) || is_handle(*symbol.result) ||
                        hides_result_shape(global.catalogue, symbol) || !is_declared(symbol.result) ||
                        !std::ranges::all_of(symbol.members, is_declared)
                  : symbol.result && may_be_active(symbol.result))
        return;
    ir::Stmt call =
        ir::opaque(call_of(symbol), {}, {}, symbol.has("PURE") ? ir::Effect::None : ir::Effect::External,
                   routine.position);
    const auto add = [&](const Var& var, bool is_written) {
        call.arguments.push_back(ir::address(var));
        if (is_written) call.written.insert(var);
    };
    for (std::size_t k = 0; k < routine.parameters.size(); ++k)
        add(routine.parameters[k], routine.parameters[k]->intent != ir::Intent::In &&
                                       (!reads_reals || procedure.usage.may_write(symbol.members[k])));
    if (routine.result) add(routine.result, true);
    sort_captures(outer);
    attempt(context, [&] {
        for (const Symbol* shared : outer)
            add(variable(context, *shared), procedure.outer_usage.may_write(shared));
    });
    if (!context.errors.empty()) return;
    routine.body = {std::move(call)};
    routine.unsupported.clear();
    // What it reads may come back through a file, which analysis follows only in a routine that is not
    // passive.
    routine.is_passive = !is_lifted && !reads_reals;
}

void add_aliases(ProgramContext& global) {
    const Catalogue& catalogue = global.catalogue;
    for (const Symbol* generic : catalogue.generics)
        for (const Symbol* specific : generic->members)
            if (!is_component(*generic)) add_alias(global, specific, generic->name);
    for (const Symbol* type : catalogue.types)
        for (const Symbol* ancestor = type; ancestor; ancestor = parent_type(*ancestor)) {
            for (const Symbol* binding : ancestor->bindings)
                add_alias(global, find_binding(*type, binding->name)->target,
                          type->name + "%" + binding->name);
            for (const Symbol* generic : catalogue.generics)
                for (std::size_t k = 0; generic->scope == ancestor->inner && k < generic->members.size(); ++k)
                    if (const Symbol* binding = find_binding(*type, generic->members[k]->name))
                        add_alias(global, binding->target, type->name + "%" + generic->name);
        }
}

} // namespace ebbtide::frontend::fortran
