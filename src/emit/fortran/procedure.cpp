// A procedure's heading and declarations, which are written once its statements have shown what it uses.
#include "emit/fortran/procedure.h"

#include "emit/lower.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

std::string intent_of(const Var& var, const Procedure& procedure) {
    const bool is_known = procedure.routine.origin == Origin::Generated;
    const bool changed =
        is_known ? procedure.context.attributes.changed.contains(var) : var->intent != Intent::In;
    if (var->storage == Storage::Pointer) return var->rebinds_argument || changed ? "" : ", intent(in)";
    if (var->storage == Storage::Value && !is_array(var)) return ", value";
    if (var->intent == Intent::In) return changed ? "" : ", intent(in)";
    if (var->intent == Intent::Unknown) return "";
    // A derivative may read what its original only wrote.
    return var->intent == Intent::Out && !is_known ? ", intent(out)" : ", intent(inout)";
}

std::string attributes_of(const Var& var, const Procedure& procedure) {
    const Attributes& attributes = procedure.context.attributes;
    std::string text = procedure.text.type_name(var->type);
    if (var->scope == Scope::Constant) return text + ", parameter";
    if (var->storage == Storage::Allocatable) text += ", allocatable";
    if (var->storage == Storage::Pointer)
        text += is_array(var) && var->scope == Scope::Local && var != procedure.routine.result &&
                        attributes.is_contiguous(var)
                    ? ", pointer, contiguous"
                    : ", pointer";
    if (var->scope == Scope::Parameter) text += intent_of(var, procedure);
    return text + (var->storage != Storage::Pointer && attributes.targets.contains(var) ? ", target" : "");
}

std::string shape_of(const Var& var, Procedure& procedure) {
    if (is_handle(var)) return procedure.text.bounds(std::vector<Dimension>(var->shape.size()), "");
    std::vector<Dimension> shape = var->shape;
    if (var->assumed_shape)
        for (Dimension& dimension : shape) dimension.upper = nullptr;
    return procedure.text.bounds(shape, var->assumed_shape ? "" : "*");
}

Entity entity_of(const Var& var, Procedure& procedure) {
    if (var->type == Type::Tape) procedure.use_runtime();
    return {attributes_of(var, procedure), procedure.names.declare(var) + shape_of(var, procedure)};
}

Entity constant_of(const Var& var, Procedure& procedure) {
    Entity entity = entity_of(var, procedure);
    std::vector<std::string> values, extents;
    for (const Expr& value : var->values) values.push_back(procedure.text.exact(convert(value, var->type)));
    for (auto d = var->shape.rbegin(); d != var->shape.rend(); ++d)
        extents.push_back(procedure.text.compact(extent_of(*d)));
    const std::string list = "[" + join(values) + "]";
    entity.declarator += " = " + (extents.empty()       ? values.at(0)
                                  : extents.size() == 1 ? list
                                                        : procedure.text.intrinsic("reshape") + "(" + list +
                                                              ", [" + join(extents) + "])");
    return entity;
}

/// Neighbours with the same attributes share a line.
void write_entities(const std::vector<Entity>& entities, Writer& out) {
    std::string line;
    for (std::size_t k = 0; k < entities.size(); ++k) {
        const Entity& entity = entities[k];
        if (k > 0 && entity.attributes == entities[k - 1].attributes &&
            out.fits(line + ", " + entity.declarator)) {
            line += ", " + entity.declarator;
            continue;
        }
        if (k > 0) out.line(line);
        line = entity.attributes + " :: " + entity.declarator;
    }
    if (!line.empty()) out.line(line);
}

/// Each parameter comes after those that its shape names.
void add_parameter(const Var& var, Procedure& procedure, VarSet& done, std::vector<Entity>& entities) {
    if (var->scope != Scope::Parameter || !done.insert(var).second) return;
    for (const Var& needed : variables_of(address(var))) add_parameter(needed, procedure, done, entities);
    entities.push_back(entity_of(var, procedure));
}

std::vector<Entity> parameters_of(Procedure& procedure) {
    std::vector<Entity> entities;
    VarSet done;
    for (const Var& var : procedure.routine.parameters) add_parameter(var, procedure, done, entities);
    if (procedure.routine.result) entities.push_back(entity_of(procedure.routine.result, procedure));
    return entities;
}

std::string keyword_of(const Routine& routine) { return routine.result ? "function" : "subroutine"; }

std::string heading_of(Procedure& procedure) {
    const Routine& routine = procedure.routine;
    std::vector<std::string> parameters;
    parameters.reserve(routine.parameters.size());
    for (const Var& parameter : routine.parameters) parameters.push_back(procedure.names.declare(parameter));
    const bool binds = routine.binds_to_c && !(routine.origin == Origin::Generated && routine.is_private);
    return keyword_of(routine) + " " + routine.name + "(" + join(parameters) + ")" +
           (routine.result ? " result(" + procedure.names.declare(routine.result) + ")" : "") +
           (routine.language == Language::C ? " bind(c, name='" + routine.name + "')"
            : binds                         ? " bind(c)"
                                            : "");
}

using Imports = std::map<std::string, std::set<std::string>>;

void import_globals(const VarSet& variables, Procedure& procedure, Imports& imports) {
    for (const Var& var : variables) {
        if (var->scope != Scope::Global || !procedure.names.is_used(var)) continue;
        if (!var->container.empty() && var->container == procedure.module) continue;
        if (var->container.empty() || var->is_private)
            throw Refusal(var->position.file ? var->position : procedure.routine.position,
                          "the derivative '" + procedure.routine.name + "' needs '" + var->name +
                              "', which it cannot name",
                          "make it a public variable of a module, or pass it as an argument");
        const std::string& local = procedure.names.of(var);
        imports[var->container].insert(local == var->name ? local : local + " => " + var->name);
    }
}

void write_uses(const Procedure& procedure, const Imports& imports, Writer& out) {
    if (procedure.uses_c_pointers) out.line("use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc");
    for (const std::string& module : procedure.runtime_modules) out.line("use " + module);
    for (const auto& [module, names] : imports)
        out.line("use " + module + ", only: " + join({names.begin(), names.end()}));
    out.line("implicit none");
}

bool needs_interface(const Routine& callee) {
    return callee.binds_to_c || callee.result || callee.origin == Origin::Generated ||
           callee.language == Language::C || std::ranges::any_of(callee.parameters, [](const Var& var) {
               return var->assumed_shape || var->storage != Storage::Reference;
           });
}

void write_interface(const std::string& key, Context& context, Writer& out) {
    Procedure callee(key, context);
    VarSet variables;
    for (const Var& parameter : callee.routine.parameters) collect_variables(address(parameter), variables);
    callee.name_outer_variables(variables);
    const std::vector<Entity> entities = parameters_of(callee);
    Imports imports;
    import_globals(variables, callee, imports);
    out.line("interface");
    out.indent();
    out.line(heading_of(callee));
    out.indent();
    write_uses(callee, imports, out);
    write_entities(entities, out);
    out.outdent();
    out.line("end " + keyword_of(callee.routine));
    out.outdent();
    out.line("end interface");
}

/// Gives the external ones.
std::vector<std::string> import_callees(const Procedure& procedure, Imports& imports) {
    std::vector<std::string> external;
    for (const std::string& key : callees_of(procedure.routine)) {
        const Routine& callee = procedure.context.job.program.routines.at(key);
        const std::string& module = procedure.context.module_of(key);
        if (&callee == &procedure.routine || (!module.empty() && module == procedure.module)) continue;
        if (callee.is_private && callee.origin != Origin::Generated)
            throw Refusal(callee.position,
                          "the derivative '" + procedure.routine.name + "' calls '" + callee.name +
                              "', which is private",
                          "make it a public procedure of a module");
        if (module.empty())
            external.push_back(key);
        else
            imports[module].insert(callee.name);
    }
    return external;
}

bool is_recursive(const Program& program, const std::string& key) {
    std::vector<std::string> open = {key};
    std::set<std::string> reached;
    while (!open.empty()) {
        const std::vector<std::string> callees = callees_of(program.routines.at(open.back()));
        open.pop_back();
        for (const std::string& callee : callees)
            if (program.routines.at(callee).origin == Origin::Generated && reached.insert(callee).second)
                open.push_back(callee);
    }
    return reached.contains(key);
}

/// Fortran has no other way to say that a dummy argument is meant to be unused.
void write_unused(Procedure& procedure, Writer& out) {
    std::vector<std::string> tests;
    for (const Var& parameter : procedure.routine.parameters)
        if (!procedure.names.is_used(parameter))
            tests.push_back("storage_size(" + procedure.names.of(parameter) + ") < 0");
    if (tests.empty()) return;
    out.gap();
    out.comment("not needed here");
    out.line("if (" + join(tests, " .or. ") + ") continue");
}

} // namespace

const std::string& Context::module_of(const std::string& key) const {
    const auto planned = modules.find(key);
    return planned == modules.end() ? job.program.routines.at(key).container : planned->second;
}

Procedure::Procedure(const std::string& key, Context& context)
    : context(context), routine(context.job.program.routines.at(key)), module(context.module_of(key)),
      names(Language::Fortran, context.job.program.reserved_names),
      text(names, context.job.options.changed_default_kinds) {
    text.position = routine.position;
}

void Procedure::name_outer_variables(const VarSet& variables) {
    names.expect(variables);
    names.forbid(routine.name);
    names.forbid(module);
    for (const std::string& key : callees_of(routine)) {
        names.forbid(context.job.program.routines.at(key).name);
        names.forbid(context.module_of(key));
    }
    for (const Var& var : variables) {
        names.forbid(var->container);
        if (var->scope == Scope::Global && var->container == module) names.adopt(var);
    }
    for (const bool generated : {false, true})
        for (const Var& parameter : routine.parameters)
            if (parameter->generated == generated) names.declare(parameter);
    for (const Var& var : variables)
        if (var->scope == Scope::Global || var->scope == Scope::Constant) names.declare(var);
    if (routine.result) names.declare(routine.result);
}

std::string Procedure::declare(const Var& var) {
    if (var->type == Type::Tape) use_runtime();
    const std::string attributes = attributes_of(var, *this), shape = shape_of(var, *this);
    std::string name = names.declare(var, attributes + shape);
    if (local_names.insert(name).second) locals.push_back({attributes, name + shape});
    return name;
}

void Procedure::use_runtime() {
    context.job.needs.fortran_module = true;
    runtime_modules.insert("ebbtide_runtime");
}

void Procedure::use_runtime_for(const Var& handle) {
    if (handle->storage != Storage::Pointer)
        cannot_print(text.position, "saving the allocatable '" + handle->name + "'", Language::Fortran);
    const ArrayKind kind = {handle->type, static_cast<int>(handle->shape.size())};
    context.job.needs.arrays.insert(kind);
    runtime_modules.insert(emit::module_of(kind));
}

void write_procedure(const std::string& key, Context& context, Writer& out) {
    Procedure procedure(key, context);
    const Routine& routine = procedure.routine;
    const VarSet variables = variables_of(routine);
    procedure.name_outer_variables(variables);
    Writer body = out.aside();
    body.indent();
    write_statements(procedure, body);

    std::vector<Entity> entities = parameters_of(procedure);
    for (const Var& var : variables)
        if (var->scope == Scope::Constant && procedure.names.is_used(var))
            entities.push_back(constant_of(var, procedure));
    std::ranges::stable_sort(procedure.locals, std::greater{}, &Entity::attributes);
    entities.insert(entities.end(), procedure.locals.begin(), procedure.locals.end());
    Imports imports;
    import_globals(variables, procedure, imports);
    const std::vector<std::string> external = import_callees(procedure, imports);

    out.line((is_recursive(context.job.program, key) ? "recursive " : "") + heading_of(procedure));
    out.indent();
    write_uses(procedure, imports, out);
    for (const std::string& name : procedure.text.intrinsics)
        if (!routine.container.empty() && context.job.program.reserved_names.contains(name))
            out.line("intrinsic :: " + name);
    write_entities(entities, out);
    for (const std::string& callee : external) {
        if (needs_interface(context.job.program.routines.at(callee)))
            write_interface(callee, context, out);
        else
            out.line("external :: " + context.job.program.routines.at(callee).name);
    }
    write_unused(procedure, out);
    if (!body.text().empty()) out.gap();
    out.verbatim(body.text());
    out.outdent();
    out.line("end " + keyword_of(routine) + " " + routine.name);
}

} // namespace ebbtide::emit::fortran
