// The names in a procedure.
#include "emit/fortran/procedure.h"

#include "emit/fortran/source_file.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

std::set<std::string> hosts_of(const std::string& key, const Context& context) {
    std::set<std::string> hosts;
    const std::string& module = context.module_of(key);
    if (!module.empty()) hosts.insert(module);
    const auto parent = context.parents.find(key);
    if (parent == context.parents.end() || parent->second == module) return hosts;
    // Whichever of the module's submodules the original names must be around it.
    for (const SourceFile& file : context.job.program.files)
        for (const ModuleLayout& layout : file.modules)
            if (layout.ancestor == module) hosts.insert(layout.name);
    return hosts;
}

std::string c_kind_of(Type type) {
    if (is_real(type)) return type == Type::F32 ? "c_float" : "c_double";
    return "c_int" + std::to_string(8 * bytes_of(type)) + "_t";
}

std::vector<Import> imports_of(const Procedure& procedure, const VarSet& variables) {
    std::vector<Import> all;
    const auto add = [&](const Snippet& snippet) {
        all.insert(all.end(), snippet.imports.begin(), snippet.imports.end());
    };
    for (const std::string& key : callees_of(procedure.routine))
        all.push_back(
            {procedure.context.module_of(key), procedure.context.job.program.routines.at(key).name});
    for (const Var& var : variables)
        if (var->object && !var->owner) add(var->object->spelling);
    for_each_snippet(procedure.routine.body, [&](const Snippet& snippet, const auto&) { add(snippet); });
    std::ranges::stable_partition(all, [&](const Import& import) {
        return import.module.empty() || procedure.imports.is_host(import.module);
    });
    return all;
}

/// A snippet may call an intrinsic, or declare something, by a name that a generated variable would like.
void forbid_snippet_words(Procedure& procedure, const VarSet& variables) {
    std::set<std::string> users;
    for (const Var& var : variables)
        if (!var->generated) users.insert(var->name);
    const auto forbid = [&](const std::string& text, bool only_functions) {
        with_words_replaced(text, Language::Fortran, [&](const std::string& word) {
            if (!users.contains(lower_case(word)) &&
                (!only_functions || text.find(word + "(") != std::string::npos))
                procedure.names.forbid(lower_case(word));
            return word;
        });
    };
    for_each_snippet(procedure.routine.body, [&](const Snippet& snippet, const std::vector<Expr>& operands) {
        forbid(snippet.text, true);
        for (const std::string& declaration : snippet.declarations) {
            // The file that a namelist reads has the names of its variables.
            for (const std::size_t k : placeholders_in(declaration))
                if (k < operands.size() && operands[k]->var) procedure.names.declare(operands[k]->var);
            forbid(declaration, false);
        }
    });
}

} // namespace

void Needs::add(Needs more) {
    runtime.add(more.runtime);
    slots.merge(more.slots);
    imports.merge(more.imports);
    hosted_privates.merge(more.hosted_privates);
    globals.merge(more.globals);
}

const std::string& Context::module_of(const std::string& key) const {
    const auto planned = modules.find(key);
    return planned == modules.end() ? job.program.routines.at(key).container : planned->second;
}

std::string home_of(const Var& global) {
    if (global->common) return global->is_private ? "" : global->container;
    return global->host.empty() ? global->container : fitted_name("ebbtide_saved_" + global->host);
}

Procedure::Procedure(const std::string& key, const Context& context, Needs& needs, const Procedure* host)
    : context(context), needs(needs), routine(context.job.program.routines.at(key)),
      module(context.module_of(key)), hosts(host ? host->hosts : hosts_of(key, context)),
      names(Language::Fortran, context.job.program.reserved_names), imports(names, hosts),
      text(names, imports, context.job.options.changed_default_kinds) {
    text.position = routine.position;
}

void Procedure::name_outer_variables(const VarSet& variables) {
    const std::vector<Import> expected = imports_of(*this, variables);
    names.expect(variables);
    names.forbid(routine.name);
    names.forbid(module);
    for (const Import& import : expected) names.forbid(import.module);
    for (const Var& var : variables) {
        if (var->scope != Scope::Global || var->owner) continue;
        names.forbid(home_of(var));
        if (imports.is_host(home_of(var))) names.adopt(var);
    }
    for (const Import& import : expected) imports.expect(import);
    for (const bool generated : {false, true})
        for (const Var& parameter : routine.parameters)
            if (parameter->generated == generated) names.declare(parameter);
    forbid_snippet_words(*this, variables);
    for (const Var& var : variables)
        if (var->scope == Scope::Global || var->scope == Scope::Constant) names.declare(var);
    if (routine.result) names.declare(routine.result);
}

std::string Procedure::type_of(const Var& var, std::size_t dimension) {
    const auto behind = [&](const Link& link) { return link.dimension > static_cast<int>(dimension); };
    const auto link = std::ranges::find_if(var->links, behind);
    if (var->owner || link == var->links.end()) {
        if (var->type == Type::Tape) use_runtime();
        // gfortran warns of a kind that does not come from iso_c_binding, even if it is the same.
        const bool meets_c = routine.binds_to_c && (var->scope == Scope::Parameter || var == routine.result);
        if (meets_c && (is_real(var->type) || is_signed(var->type)))
            return (is_real(var->type) ? "real(" : "integer(") +
                   imports.use({"iso_c_binding", c_kind_of(var->type)}) + ")";
        if (!var->object) return text.type_name(var->type);
        const bool is_local_pointer = var->scope == Scope::Local && var->storage == Storage::Pointer;
        const Snippet spelling = is_local_pointer ? pointee_spelling(*var->object) : var->object->spelling;
        return text.snippet(spelling, spelling.text, {});
    }
    const std::vector<Slot> slots = slots_of(var, context.job.program);
    needs.slots.insert(slots.begin(), slots.end());
    const Snippet spelling = slots.at(link - var->links.begin()).spelling();
    return imports.localised(spelling, spelling.text);
}

std::string Procedure::name_of_callee(const std::string& key) {
    const Routine& callee = context.job.program.routines.at(key);
    return &callee == &routine ? callee.name : imports.use({context.module_of(key), callee.name});
}

void Procedure::use_runtime() {
    needs.runtime.fortran_module = true;
    runtime_modules.insert("ebbtide_runtime");
}

void Procedure::use_runtime_for(Type type, std::size_t rank) {
    const ArrayKind kind = {type, static_cast<int>(rank)};
    needs.runtime.arrays.insert(kind);
    runtime_modules.insert(emit::module_of(kind));
}

} // namespace ebbtide::emit::fortran
