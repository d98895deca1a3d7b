// Whole procedures.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

Symbols integers_set_once(const Context& context, const Node& block) {
    Symbols assigned;
    Symbols otherwise_written;
    for (const Node& statement : block.children) {
        const Symbol* target = is(statement, "AssignmentStmt") ? statement.children[0].symbol : nullptr;
        Usage usage = usage_of(context.global.catalogue, statement);
        const bool plain = target && target->type.category == Category::Integer && target->bounds.empty() &&
                           !target->has("TARGET") && !is_handle(*target);
        if (plain && assigned.insert(target).second) usage.written.erase(target);
        otherwise_written.merge(usage.written);
        otherwise_written.merge(usage.escaped);
    }
    std::erase_if(assigned, [&](const Symbol* symbol) { return otherwise_written.contains(symbol); });
    return assigned;
}

void survey(Context& context) {
    for (const char* part : {"SpecificationPart", "ExecutionPart"})
        walk(*child(*context.procedure.node, part), [&](const Node& node) {
            context.has_gotos = context.has_gotos || !jump_targets(node).empty();
            context.has_downcasts = context.has_downcasts || is(node, "SelectTypeStmt");
            if (is(node, "FormatStmt")) {
                const std::string_view text = node.text.substr(0, node.text.rfind(')') + 1);
                context.formats[node.label] = text.substr(text.find('('));
            }
            return !is(node, "Expr");
        });
    const Node& code = *child(*context.procedure.node, "ExecutionPart");
    context.exposed = exposed_in(context, code);
    context.set_once = integers_set_once(context, code.children.front());
}

/// What `intent(out)` does on entry.
void clear_on_entry(Context& context, const Symbol& symbol, const Var& var) {
    if (var->intent != ir::Intent::Out) return;
    ir::Block clearing = block_of(context, [&] {
        check_finals(context, symbol.type);
        if (needs_release(var)) emit(context, release(var));
        if (ir::is_handle(var) || symbol.has("AssumedSize")) return;
        begin_life(context, whole(var));
        assign_nested_defaults(context, whole(var), symbol.type);
    });
    if (!var->is_optional || clearing.empty()) return emit(context, std::move(clearing));
    const Expr present = ir::is_handle(var)
                             ? ir::source_text({"present($0)"}, ir::Type::Bool, {ir::address(var)})
                             : ir::is_bound(var);
    emit(context, ir::if_then(present, std::move(clearing)));
}

Var lower_parameter(Context& context, const Symbol* symbol) {
    Var var;
    const Scoped position(context.position, symbol->position);
    attempt(context, [&] {
        var = variable(context, *symbol);
        clear_on_entry(context, *symbol, var);
    });
    return var ? var : placeholder(context, symbol);
}

/// The IR passes every Object by reference.
void copy_changed_values(Context& context, const std::vector<Var>& parameters) {
    for (const Var& parameter : parameters) {
        if (!parameter->object || parameter->storage != ir::Storage::Value ||
            !context.symbols.contains(parameter))
            continue;
        const Symbol* symbol = context.symbols.at(parameter);
        if (!context.procedure.usage.may_write(symbol)) continue;
        if (parameter->is_optional)
            unsupported(context,
                        "'" + symbol->name +
                            "' is an optional value that is assigned, which is not supported for this type",
                        "assign a copy");
        const Var copy = copy_of(context, whole(parameter), symbol->name).var;
        context.variables[symbol] = copy;
        context.symbols[copy] = symbol;
    }
}

void lower_interface(Context& context, ir::Routine& routine) {
    const Procedure& procedure = context.procedure;
    const Symbol& symbol = *procedure.symbol;
    std::vector<const Symbol*> parameters = symbol.members;
    if (has_result_argument(symbol)) parameters.push_back(symbol.result);
    parameters.insert(parameters.end(), procedure.captured.begin(), procedure.captured.end());
    for (const Symbol* parameter : parameters)
        if (parameter && !procedure.given.contains(parameter))
            routine.parameters.push_back(lower_parameter(context, parameter));
    attempt(context, [&] { copy_changed_values(context, routine.parameters); });
    if (std::ranges::count(symbol.members, nullptr) > 0)
        routine.result = context.variables[nullptr] = remember(context, "way_out", ir::integer(0))->var;
    if (!symbol.result || has_result_argument(symbol)) return;
    attempt(context, [&] { routine.result = variable(context, *symbol.result); });
    if (routine.result) return;
    const bool is_string = symbol.result->type.category == Category::Character;
    routine.result =
        ir::temporary(symbol.name, is_string ? ir::Type::Object : placeholder(context, symbol.result)->type);
    if (is_string) routine.result->object = object_type(context, {Category::Character, 1});
}

void lower_body(Context& context, ir::Routine& routine) {
    const Node& unit = *context.procedure.node;
    routine.body = block_of(context, [&] {
        lower_interface(context, routine);
        const std::vector<Var> owned =
            declare_locals(context, *child(unit, "SpecificationPart"), context.procedure.usage);
        context.to_free.insert(context.to_free.end(), owned.begin(), owned.end());
        ir::Block body =
            lower_block(context, child(unit, "ExecutionPart")->children.front(), &unit.children.back());
        if (!body.empty() && body.back().kind == ir::Kind::Return) body.pop_back();
        emit(context, std::move(body));
        context.position = unit.children.back().position;
    });
}

/// Each cause once, at its first place.
std::vector<ir::Diagnostic> distinct(std::vector<ir::Diagnostic> errors) {
    std::set<std::string> causes;
    std::erase_if(errors, [&](const ir::Diagnostic& error) {
        return error.cause.starts_with("'") && !causes.insert(error.cause).second;
    });
    return errors;
}

/// All but the parameters and the body.
ir::Routine heading_of(const Procedure& procedure) {
    const Symbol& symbol = *procedure.symbol;
    const Node& unit = *procedure.node;
    const bool lifted = !procedure.lifted_name.empty();
    ir::Routine routine{.name = lifted ? procedure.lifted_name : symbol.name,
                        .container = procedure.container,
                        .language = ir::Language::Fortran,
                        .origin = lifted ? ir::Origin::Generated : ir::Origin::User,
                        .is_private = lifted || (is_in_module(symbol) && !is_public(symbol)),
                        .binds_to_c = !lifted && symbol.has("BIND_C"),
                        .position = procedure.position,
                        .binding = lifted ? "" : symbol.binding,
                        .submodule = procedure.submodule,
                        .host = procedure.host ? routine_key(*procedure.host) : "",
                        .is_main_program = is(unit, "MainProgram")};
    const Node* contained = child(unit, "InternalSubprogramPart");
    routine.end = (contained ? *contained : unit.children.back()).position;
    const Node& code = child(unit, "ExecutionPart")->children.front();
    routine.first_statement = code.children.empty() ? routine.end : code.children.front().position;
    return routine;
}

ir::Routine lowered(ProgramContext& global, const Procedure& procedure) {
    for (;;) {
        ir::Routine routine = heading_of(procedure);
        Context context{.global = global, .procedure = procedure, .position = routine.position};
        survey(context);
        lower_body(context, routine);
        if (context.lower_again) continue;
        routine.unsupported = std::move(context.errors);
        if (global.keeps_partial_bodies || routine.unsupported.empty()) return routine;
        routine.unsupported = distinct(std::move(routine.unsupported));
        routine.body.clear();
        return routine;
    }
}

/// A lifted routine exists only if it is printed, so one that has no body takes its callers with it.
void refuse_callers_of_lifted(ProgramContext& global) {
    std::map<std::string, std::set<std::string>> callers;
    std::vector<std::string> failed;
    for (const auto& [key, routine] : global.program.routines) {
        if (routine.origin == ir::Origin::Generated && !routine.unsupported.empty()) failed.push_back(key);
        ir::for_each_stmt(routine.body, [&, &caller = key](const ir::Stmt& stmt) {
            if (stmt.kind == ir::Kind::Call) callers[stmt.callee].insert(caller);
        });
    }
    for (std::size_t k = 0; k < failed.size(); ++k) {
        const std::vector<ir::Diagnostic> causes = global.program.routines.at(failed[k]).unsupported;
        for (const std::string& key : callers[failed[k]]) {
            ir::Routine& caller = global.program.routines.at(key);
            if (caller.origin == ir::Origin::Generated && caller.unsupported.empty()) failed.push_back(key);
            caller.unsupported.insert(caller.unsupported.end(), causes.begin(), causes.end());
            if (global.keeps_partial_bodies) continue;
            caller.unsupported = distinct(std::move(caller.unsupported));
            caller.body.clear();
        }
    }
}

} // namespace

const ir::Routine& lower_procedure(ProgramContext& global, const Procedure& procedure) {
    ir::Routine routine = lowered(global, procedure);
    if (!procedure.host && !procedure.general) {
        if (!procedure.lifted_name.empty()) routine.aliases = {procedure.symbol->name};
        if (!routine.unsupported.empty()) call_original_instead(global, procedure, routine);
    }
    return global.program.routines[routine_key(procedure)] = std::move(routine);
}

void lower_procedures(ProgramContext& global) {
    for (const Procedure& procedure : global.catalogue.procedures) lower_procedure(global, procedure);
    refuse_callers_of_lifted(global);
    add_aliases(global);
}

} // namespace ebbtide::frontend::fortran
