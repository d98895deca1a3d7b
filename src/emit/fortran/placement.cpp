#include "emit/fortran/placement.h"

#include "emit/fortran/source_file.h"
#include "ir/parallel.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

std::string unit_holding(const std::string& key, const Context& context) {
    const auto parent = context.parents.find(key);
    return parent == context.parents.end() ? context.module_of(key) : "(" + parent->second + ")";
}

/// Modules are listed in an order in which they compile, so an earlier one cannot use a later one.
class ModuleOrder {
public:
    explicit ModuleOrder(const Program& program) {
        for (const SourceFile& file : program.files)
            for (const ModuleLayout& layout : file.modules) places_.emplace(layout.name, places_.size());
    }

    bool is_last(const std::string& module) const { return places_.at(module) + 1 == places_.size(); }
    bool comes_after(const std::string& other, const std::string& module) const {
        const auto place = places_.find(other);
        return place != places_.end() && place->second > places_.at(module);
    }

private:
    std::map<std::string, std::size_t> places_;
};

/// Whether it names only numbers, arrays and routines, of its own module and of earlier ones.
bool plainly_stays(const Routine& routine, const ModuleOrder& order, const Context& context) {
    const auto is_later = [&](const std::string& module) {
        return order.comes_after(module, routine.container);
    };
    const auto is_doubtful = [&](const Var& var) {
        return var->object || !var->links.empty() || !var->host.empty() || var->common ||
               is_later(var->container);
    };
    // The interface of an external routine may import types.
    const auto may_bring_more = [&](const std::string& callee) {
        return context.module_of(callee).empty() || is_later(context.module_of(callee));
    };
    bool imports_later = false;
    for_each_snippet(routine.body, [&](const Snippet& snippet, const auto&) {
        imports_later |= std::ranges::any_of(snippet.imports, is_later, &Import::module);
    });
    return !imports_later && std::ranges::none_of(variables_of(routine), is_doubtful) &&
           std::ranges::none_of(callees_of(routine), may_bring_more);
}

bool needs_later_module(const std::string& key, const ModuleOrder& order, const Context& context) {
    const Program& program = context.job.program;
    const Routine& routine = program.routines.at(key);
    if (order.is_last(routine.container) || plainly_stays(routine, order, context)) return false;
    Needs trial;
    Writer unused(Form::FreeFortran);
    write_procedure(key, context, trial, unused);
    // The module of a routine's saved variables stands in its file.
    for (const Var& var : trial.globals)
        if (order.comes_after(var->container, routine.container)) return true;
    const auto is_in_later_file = [&](const Var& var) {
        const auto host = program.routines.find(var->host);
        return host != program.routines.end() &&
               file_of(program, host->second.position) > file_of(program, routine.position);
    };
    return std::ranges::any_of(trial.globals, is_in_later_file) ||
           std::ranges::any_of(trial.imports, [&](const Import& import) {
               return order.comes_after(import.module, routine.container);
           });
}

bool needs_its_submodule(const std::string& key, const Context& context) {
    const Program& program = context.job.program;
    const Routine& routine = program.routines.at(key);
    bool needs = false;
    const auto add = [&](const Snippet& snippet) {
        for (const Import& import : snippet.imports) {
            const ModuleLayout* layout = layout_of(program, import.module);
            needs |= (import.is_private && import.module == routine.container) ||
                     (layout && !layout->ancestor.empty());
        }
    };
    for_each_snippet(routine.body, [&](const Snippet& snippet, const auto&) { add(snippet); });
    for (const Var& var : variables_of(routine)) {
        if (var->object) add(var->object->spelling);
        needs |= var->scope == Scope::Global && !var->container.empty() &&
                 unit_of(program, var->container, var->position) == routine.submodule;
        needs |= var->field && var->field->is_private;
    }
    return needs || std::ranges::any_of(callees_of(routine), [&](const std::string& called) {
               const Routine& callee = program.routines.at(called);
               return callee.origin != Origin::Generated && callee.is_private &&
                      callee.submodule == routine.submodule;
           });
}

/// Flang 19 cannot always read back what it knows of a submodule, so the module is the better parent.
void leave_unneeded_submodules(Context& context) {
    std::set<std::string> needed;
    for (const auto& [key, parent] : context.parents)
        if (needs_its_submodule(key, context)) needed.insert(parent);
    for (auto& [key, parent] : context.parents)
        if (!needed.contains(parent)) parent = context.module_of(key);
}

void place(const std::string& key, const std::string& helpers, Context& context) {
    const Routine& routine = context.job.program.routines.at(key);
    context.modules[key] = routine.container.empty() && routine.is_private ? helpers : routine.container;
    if (!routine.submodule.empty()) context.parents[key] = routine.container + ":" + routine.submodule;
    if (!routine.container.empty() && !layout_of(context.job.program, routine.container))
        throw Refusal(
            routine.position,
            "'" + routine.name + "' belongs in module '" + routine.container + "', whose text was not given",
            "name the file that holds the module in the command, and do not include it from another");
}

/// gfortran gives a module's private procedure no symbol, so not even a submodule can call it.
void call_through_wrappers(const std::string& key, Accessors& accessors, Context& context) {
    Program& program = context.job.program;
    Routine& routine = program.routines.at(key);
    for_each_stmt(routine.body, [&](Stmt& stmt) {
        if (stmt.kind != Kind::Call || stmt.runtime != Runtime::None) return;
        const Routine& callee = program.routines.at(stmt.callee);
        if (callee.origin == Origin::Generated || !callee.is_private || callee.container.empty()) return;
        const bool is_beside =
            callee.submodule.empty() ? !context.parents.contains(key) : callee.submodule == routine.submodule;
        if (callee.container != routine.container || !is_beside)
            stmt.callee = accessors.wrapper_of(stmt.callee);
    });
}

} // namespace

std::set<std::string> exported_routines(const std::vector<std::string>& keys, const Context& context) {
    const Program& program = context.job.program;
    std::set<std::string> exported;
    for (const std::string& key : keys) {
        const Routine& routine = program.routines.at(key);
        if (!routine.is_private) exported.insert(key);
        for (const std::string& callee : callees_of(routine))
            if (unit_holding(callee, context) != unit_holding(key, context)) exported.insert(callee);
    }
    return exported;
}

std::vector<std::string> place_routines(const std::string& helpers, Accessors& accessors, Context& context) {
    const Program& program = context.job.program;
    std::vector<std::string> keys = generated_routines(program, Language::Fortran);
    for (const std::string& key : keys) place(key, helpers, context);
    leave_unneeded_submodules(context);
    // The user's modules are compiled before the module of helpers, so what they call must be external.
    for (const std::string& key : keys)
        if (const Routine& routine = program.routines.at(key); !routine.container.empty())
            for (const std::string& callee : callees_of(routine))
                if (context.module_of(callee) == helpers) context.modules[callee] = "";
    const ModuleOrder order(program);
    const std::vector<std::string> parents = map_in_parallel(keys, [&](const std::string& key) {
        const std::string& module = program.routines.at(key).container;
        const bool leaves =
            !module.empty() && !context.parents.contains(key) && needs_later_module(key, order, context);
        return leaves ? module : "";
    });
    const std::size_t unwrapped = program.routines.size();
    for (std::size_t k = 0; k < keys.size(); ++k) {
        if (!parents[k].empty()) context.parents[keys[k]] = parents[k];
        call_through_wrappers(keys[k], accessors, context);
    }

    if (program.routines.size() > unwrapped) {
        keys = generated_routines(program, Language::Fortran);
        for (const std::string& key : keys)
            if (!context.modules.contains(key)) place(key, helpers, context);
        context.attributes = find_attributes(program, keys);
    }
    for (const std::string& key : exported_routines(keys, context))
        if (context.parents.contains(key)) context.separate.insert(key);
    return keys;
}

} // namespace ebbtide::emit::fortran
