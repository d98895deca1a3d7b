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
            if (is(node, "FormatStmt")) {
                const std::string_view text = node.text.substr(0, node.text.rfind(')') + 1);
                context.formats[node.label] = text.substr(text.find('('));
            }
            if (is(node, "EntryStmt"))
                context.errors.push_back(
                    {node.position, "ENTRY is not supported", "make each entry a routine of its own"});
            return !is(node, "Expr");
        });
    const Node& code = *child(*context.procedure.node, "ExecutionPart");
    context.exposed = exposed_in(context, code);
    context.set_once = integers_set_once(context, code.children.front());
}

Var lower_parameter(Context& context, const Symbol* symbol) {
    Var var;
    const Scoped position(context.position, symbol ? symbol->position : context.position);
    attempt(context, [&] {
        if (!symbol)
            unsupported(context, "an alternate return is not supported", "return a code in an argument");
        var = variable(context, *symbol);
        if (var->storage == ir::Storage::Allocatable && var->intent == ir::Intent::Out)
            emit(context, release(var));
    });
    return var ? var : placeholder(symbol);
}

void lower_interface(Context& context, ir::Routine& routine) {
    const Symbol& symbol = *context.procedure.symbol;
    if (!context.procedure.host && has_other_label(symbol))
        context.errors.push_back(
            {context.position,
             "'" + symbol.name + "' is bound to another name outside a module, which is not supported",
             "move it into a module"});
    std::vector<const Symbol*> parameters = symbol.members;
    if (has_array_result(symbol)) parameters.push_back(symbol.result);
    parameters.insert(parameters.end(), context.procedure.captured.begin(), context.procedure.captured.end());
    for (const Symbol* parameter : parameters)
        routine.parameters.push_back(lower_parameter(context, parameter));
    if (!symbol.result || has_array_result(symbol)) return;
    attempt(context, [&] {
        if (is_handle(*symbol.result))
            unsupported(context, "a scalar result that is a pointer or allocatable is not supported",
                        "return a plain scalar");
        routine.result = variable(context, *symbol.result);
    });
    if (!routine.result) routine.result = ir::temporary(symbol.name, placeholder(symbol.result)->type);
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

ir::Routine lower_procedure(ProgramContext& global, const Procedure& procedure) {
    const Symbol& symbol = *procedure.symbol;
    const bool lifted = !procedure.lifted_name.empty();
    for (;;) {
        ir::Routine routine{.name = lifted ? procedure.lifted_name : symbol.name,
                            .container = procedure.container,
                            .language = ir::Language::Fortran,
                            .origin = lifted ? ir::Origin::Generated : ir::Origin::User,
                            .is_private = lifted || symbol.has("PRIVATE"),
                            .binds_to_c = !lifted && symbol.has("BIND_C"),
                            .position = procedure.node->position};
        Context context{.global = global, .procedure = procedure, .position = routine.position};
        survey(context);
        lower_body(context, routine);
        if (context.lower_again) continue;
        routine.unsupported = distinct(std::move(context.errors));
        if (!routine.unsupported.empty()) routine.body.clear();
        return routine;
    }
}

/// Stands for a function with an array result under its own name, so that it is refused as a head.
ir::Routine original_of(const Procedure& procedure, const ir::Routine& lifted) {
    ir::VarMap<Var> renamed;
    ir::Routine original = ir::clone(lifted, renamed);
    original.name = procedure.symbol->name;
    original.origin = ir::Origin::User;
    original.is_private = procedure.symbol->has("PRIVATE");
    original.body.clear();
    original.unsupported = {{lifted.position,
                             "'" + original.name + "' returns an array, so it cannot be a head",
                             "call it from a subroutine, and differentiate that"}};
    return original;
}

/// A lifted routine exists only if it is printed, so one that has no body takes its callers with it.
void refuse_callers_of_lifted(ir::Program& program) {
    for (bool changed = true; changed;) {
        changed = false;
        for (auto& [key, routine] : program.routines) {
            std::vector<ir::Diagnostic> inherited;
            std::set<std::string> callees;
            ir::for_each_stmt(routine.body, [&](const ir::Stmt& stmt) {
                if (stmt.kind != ir::Kind::Call || !callees.insert(stmt.callee).second) return;
                const ir::Routine& callee = program.routines.at(stmt.callee);
                if (callee.origin == ir::Origin::Generated)
                    inherited.insert(inherited.end(), callee.unsupported.begin(), callee.unsupported.end());
            });
            if (inherited.empty()) continue;
            routine.unsupported = distinct(std::move(inherited));
            routine.body.clear();
            changed = true;
        }
    }
}

} // namespace

void lower_procedures(ProgramContext& global) {
    for (const Procedure& procedure : global.catalogue.procedures) {
        ir::Routine routine = lower_procedure(global, procedure);
        if (!procedure.host && has_array_result(*procedure.symbol))
            global.program.routines[routine_key(procedure.container, procedure.symbol->name)] =
                original_of(procedure, routine);
        const std::string key = routine_key(routine.container, routine.name);
        global.program.routines[key] = std::move(routine);
    }
    refuse_callers_of_lifted(global.program);
}

} // namespace ebbtide::frontend::fortran
