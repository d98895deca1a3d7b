// A procedure's heading and declarations, which are written once its statements have shown what it uses.
#include "emit/fortran/procedure.h"
#include "emit/lower.h"
#include "emit/origins.h"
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
    if (is_procedure(var)) return "";
    if (var->storage == Storage::Pointer) return var->rebinds_argument || changed ? "" : ", intent(in)";
    if (var->storage == Storage::Value && !is_array(var)) return ", value";
    if (var->intent == Intent::In) return changed ? "" : ", intent(in)";
    if (var->intent == Intent::Unknown) return "";
    // A derivative may read what its original only wrote.
    return var->intent == Intent::Out && !is_known ? ", intent(out)" : ", intent(inout)";
}

bool is_declared_contiguous(const Var& var, const Procedure& procedure) {
    if (rank_of(parts_of(var).front()) == 0 || !var->links.empty()) return false;
    if (var->storage != Storage::Pointer) return var->assumed_shape && var->is_contiguous;
    return (var->is_contiguous && !var->generated) ||
           (var->scope == Scope::Local && var != procedure.routine.result && !var->object &&
            procedure.context.attributes.is_contiguous(var));
}

std::string attributes_of(const Var& var, Procedure& procedure) {
    std::string text = procedure.type_of(var);
    if (var->scope == Scope::Constant) return text + ", parameter";
    if (var->storage == Storage::Allocatable) text += ", allocatable";
    if (var->storage == Storage::Pointer) text += ", pointer";
    if (is_declared_contiguous(var, procedure)) text += ", contiguous";
    if (var->scope == Scope::Parameter)
        text += intent_of(var, procedure) + (var->is_optional ? ", optional" : "");
    const bool is_target = var->is_target || procedure.context.attributes.targets.contains(var);
    return text + (is_target && var->storage != Storage::Pointer && !is_procedure(var) ? ", target" : "");
}

std::string shape_of(const Var& var, Procedure& procedure) {
    const Part part = parts_of(var).front();
    std::vector<Dimension> shape;
    for (const std::size_t d : written_dimensions(var, 0, part.end)) {
        shape.push_back(is_handle(var) ? Dimension{} : var->shape[d]);
        if (var->assumed_shape) shape.back().upper = nullptr;
    }
    return procedure.text.bounds(shape, var->assumed_shape || is_handle(var) ? "" : "*");
}

Entity entity_of(const Var& var, Procedure& procedure) {
    return {attributes_of(var, procedure), procedure.names.declare(var) + shape_of(var, procedure)};
}

std::string values_of(const Var& var, Procedure& procedure) {
    std::vector<std::string> values, extents;
    for (const Expr& value : var->values) values.push_back(procedure.text.exact(convert(value, var->type)));
    if (var->shape.empty() ||
        (var->scope == Scope::Global && std::ranges::count(values, values.at(0)) == std::ssize(values)))
        return values.at(0);
    for (auto d = var->shape.rbegin(); d != var->shape.rend(); ++d)
        extents.push_back(procedure.text.compact(extent_of(*d)));
    const std::string list = "[" + join(values) + "]";
    return extents.size() == 1
               ? list
               : procedure.text.intrinsic("reshape") + "(" + list + ", [" + join(extents) + "])";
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
    if (var->scope != Scope::Parameter || var->owner || !done.insert(var).second) return;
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

std::string heading_of(const std::string& key, Procedure& procedure) {
    const Routine& routine = procedure.routine;
    std::vector<std::string> parameters;
    parameters.reserve(routine.parameters.size());
    for (const Var& parameter : routine.parameters) parameters.push_back(procedure.names.declare(parameter));
    const bool is_generated = routine.origin == Origin::Generated;
    const bool binds = routine.binds_to_c && (!is_generated || !routine.is_private);
    const std::string label = routine.binding.empty() ? "" : ", name='" + routine.binding + "'";
    return std::string(is_generated && procedure.context.recursive.contains(key) ? "recursive " : "") +
           (procedure.context.separate.contains(key) ? "module " : "") + keyword_of(routine) + " " +
           routine.name + "(" + join(parameters) + ")" +
           (routine.result ? " result(" + procedure.names.declare(routine.result) + ")" : "") +
           (binds ? " bind(c" + label + ")" : "");
}

/// A block is declared whole, with the routine's own variables in their places.
void write_common(const CommonBlock& block, const std::vector<Var>& used, Procedure& procedure, Writer& out) {
    std::vector<Entity> entities;
    std::vector<std::string> names;
    bool is_thread_local = false;
    for (const Var& listed : block.variables) {
        const auto own =
            std::ranges::find_if(used, [&](const Var& var) { return var->name == listed->name; });
        const Var& var = own == used.end() ? listed : *own;
        // The statements' names are free again, but stay declared.
        names.push_back(own == used.end() ? procedure.names.unique(var->name) : procedure.names.of(var));
        entities.push_back({attributes_of(var, procedure), names.back() + shape_of(var, procedure)});
        is_thread_local |= var->is_thread_local;
    }
    write_entities(entities, out);
    out.line("common /" + block.name + "/ " + join(names));
    if (is_thread_local) out.directive("threadprivate(/" + block.name + "/)");
}

/// Imports the globals that were used, and gives the text of the COMMON blocks.
std::string declare_globals(const VarSet& variables, Procedure& procedure, Writer out) {
    std::map<std::string, std::vector<Var>> blocks;
    for (const Var& var : variables) {
        if (var->scope != Scope::Global || var->owner || !procedure.names.is_used(var)) continue;
        const std::string home = home_of(var);
        if (home.empty() && var->common) {
            blocks[var->common->name].push_back(var);
            continue;
        }
        if (home.empty() || (var->is_private && var->host.empty() && !procedure.imports.is_host(home)))
            throw Refusal(var->position.file ? var->position : procedure.routine.position,
                          "the derivative '" + procedure.routine.name + "' needs '" + var->name +
                              "', which it cannot name",
                          "make it a public variable of a module, or pass it as an argument");
        procedure.imports.use_as({home, var->name}, procedure.names.of(var));
        procedure.needs.globals.insert(var);
    }
    for (const auto& [name, used] : blocks) write_common(*used.front()->common, used, procedure, out);
    return out.text();
}

void write_uses(Procedure& procedure, Writer& out) {
    if (std::ranges::count(procedure.imports.used(), "ebbtide_runtime", &Import::module) > 0)
        procedure.use_runtime();
    if (procedure.uses_c_pointers) out.line("use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc");
    for (const std::string& module : procedure.runtime_modules) out.line("use " + module);
    procedure.imports.write(out);
    for (const Import& import : procedure.imports.used())
        if (!procedure.imports.is_host(import.module))
            procedure.needs.imports.insert({import.module, import.name, "", import.is_private});
}

bool needs_interface(const Routine& callee) {
    return callee.binds_to_c || callee.result || callee.origin == Origin::Generated ||
           std::ranges::any_of(callee.parameters, [](const Var& var) {
               return var->assumed_shape || var->storage != Storage::Reference || var->is_optional ||
                      (var->object && var->object->is_polymorphic);
           });
}

/// Of the external procedures, and what the snippets declare.
void write_externals(Procedure& procedure, Writer& out) {
    std::vector<std::string> declarations = procedure.text.declarations;
    std::set<std::string> declared;
    for (const std::string& key : callees_of(procedure.routine)) {
        const Routine& callee = procedure.context.job.program.routines.at(key);
        if (&callee == &procedure.routine || !procedure.context.module_of(key).empty() ||
            !declared.insert(callee.name).second)
            continue;
        std::erase_if(declarations, [&](const std::string& text) {
            return mentions(text, "external") && mentions(text, callee.name);
        });
        if (needs_interface(callee))
            write_interface(key, procedure.context, procedure.needs, out, &procedure);
        else
            out.line("external :: " + callee.name);
    }
    for (const std::string& declaration : declarations) out.source(declaration);
}

/// Fortran has no other way to say that a dummy argument is meant to be unused.
void write_unused(Procedure& procedure, Writer& out) {
    std::vector<std::string> tests;
    for (const Var& parameter : procedure.routine.parameters)
        if (!procedure.names.is_used(parameter) && !is_procedure(parameter))
            tests.push_back((parameter->object ? "rank(" : "storage_size(") + procedure.names.of(parameter) +
                            ") < 0");
    if (tests.empty()) return;
    out.gap();
    out.comment("not needed here");
    out.line("if (" + join(tests, " .or. ") + ") continue");
}

void write_block(const std::string& opening, const std::vector<std::string>& lines,
                 const std::string& closing, Writer& out) {
    out.line(opening);
    out.indent();
    for (const std::string& line : lines) out.line(line);
    out.outdent();
    out.line(closing);
}

void write_renewers(const Procedure& procedure, Writer& out) {
    if (procedure.renewers.empty()) return;
    out.line("contains");
    out.indent();
    out.comment("intent(out) frees the allocatable parts, and gives the default values");
    for (const auto& [declaration, name] : procedure.renewers)
        write_block("subroutine " + name + "(ebbtide_object)",
                    {declaration, "if (rank(ebbtide_object) < 0) continue"}, "end subroutine", out);
    out.outdent();
}

} // namespace

std::string Procedure::declare(const Var& var) {
    const std::string attributes = attributes_of(var, *this), shape = shape_of(var, *this);
    std::string name = names.declare(var, attributes + shape);
    if (local_names.insert(name).second) locals.push_back({attributes, name + shape});
    return name;
}

Entity definition_of(const Var& global, Procedure& procedure) {
    const std::string start = !global->values.empty()               ? " = " + values_of(global, procedure)
                              : global->storage == Storage::Pointer ? " => null()"
                                                                    : "";
    return {attributes_of(global, procedure) + ", save", global->name + shape_of(global, procedure) + start};
}

void write_interface(const std::string& key, const Context& context, Needs& needs, Writer& out,
                     const Procedure* host) {
    Procedure callee(key, context, needs, host);
    const bool is_separate = context.separate.contains(key);
    const VarSet variables = variables_of(callee.routine);
    // With the body's variables too, so that the dummy arguments have the same names in both.
    callee.name_outer_variables(variables);
    const std::vector<Entity> entities = parameters_of(callee);
    out.line("interface");
    out.indent();
    out.line(heading_of(key, callee));
    out.indent();
    const std::string blocks = declare_globals(variables, callee, out.aside());
    write_uses(callee, out);
    const auto is_hosted = [&](const Import& import) { return callee.imports.is_host(import.module); };
    if (!is_separate && std::ranges::any_of(callee.imports.used(), is_hosted)) out.line("import");
    out.line("implicit none");
    out.verbatim(blocks);
    write_entities(entities, out);
    out.outdent();
    out.line("end " + keyword_of(callee.routine));
    out.outdent();
    out.line("end interface");
}

void write_procedure(const std::string& key, const Context& context, Needs& needs, Writer& out) {
    Procedure procedure(key, context, needs);
    const Routine& routine = procedure.routine;
    const VarSet variables = variables_of(routine);
    procedure.name_outer_variables(variables);
    Writer body = out.aside();
    body.indent();
    write_statements(procedure, body);

    std::vector<Entity> entities = parameters_of(procedure);
    for (const Var& var : variables) {
        if (var->scope != Scope::Constant || var->owner || !procedure.names.is_used(var)) continue;
        entities.push_back(entity_of(var, procedure));
        entities.back().declarator += " = " + values_of(var, procedure);
    }
    std::ranges::stable_sort(procedure.locals, std::greater{}, &Entity::attributes);
    entities.insert(entities.end(), procedure.locals.begin(), procedure.locals.end());

    {
        const OriginMark origin(out, routine);
        out.line(heading_of(key, procedure));
    }
    out.indent();
    const std::string blocks = declare_globals(variables, procedure, out.aside());
    write_uses(procedure, out);
    out.line("implicit none");
    for (const std::string& name : procedure.text.intrinsics)
        if (!routine.container.empty() && context.job.program.reserved_names.contains(name))
            out.line("intrinsic :: " + name);
    out.verbatim(blocks);
    for (const auto& [component, name] : procedure.boxes)
        write_block("type " + name, {component}, "end type", out);
    write_entities(entities, out);
    write_externals(procedure, out);
    write_unused(procedure, out);
    if (!body.text().empty()) out.gap();
    out.verbatim(body.text());
    out.outdent();
    write_renewers(procedure, out);
    out.line("end " + keyword_of(routine) + " " + routine.name);
    for (const Import& import : procedure.imports.used())
        if (import.is_private && import.module == procedure.module && context.parents.contains(key))
            needs.hosted_privates.insert({import.module, import.name});
}

} // namespace ebbtide::emit::fortran
