// Puts the Fortran files together: replacements of the user's; new submodules; and a new file that has a
// module of helpers and then the external procedures.
#include "emit/fortran/kernels.h"
#include "emit/fortran/loop_bounds.h"
#include "emit/fortran/placement.h"
#include "emit/fortran/replacement.h"
#include "emit/fortran/saved.h"
#include "emit/fortran/source_file.h"
#include "emit/fortran/views.h"
#include "emit/hoist.h"
#include "ir/cycles.h"
#include "ir/lineage.h"
#include "ir/parallel.h"

#include <algorithm>

namespace ebbtide::emit {
namespace {

using namespace ir;
using namespace fortran;
using Keys = std::vector<std::string>;
using Texts = std::map<std::string, std::string>; ///< By key.

void prepare_routines(Program& program, Accessors& accessors, Names& routine_names) {
    for (const std::string& key : generated_routines(program, Language::Fortran)) {
        Routine& routine = program.routines.at(key);
        if (const std::string unit = unit_of(program, routine.container, routine.position);
            unit != routine.container)
            routine.submodule = unit;
        view_hidden_storage(program, key, accessors);
    }
    outline_kernels(program, generated_routines(program, Language::Fortran), routine_names);
    for_each_in_parallel(generated_routines(program, Language::Fortran), [&](const std::string& key) {
        hoist_from_selects(program.routines.at(key));
        name_alarming_bounds(program.routines.at(key));
    });
}

std::set<std::string> recursive_among(const Keys& keys, const Program& program) {
    CallGraph graph;
    for (const std::string& key : keys) graph[key] = callees_of(program.routines.at(key));
    return keys_on_cycles(graph);
}

std::string name_for_helpers(const Keys& keys, const Program& program) {
    for (const std::string& key : keys)
        if (const auto& lineage = program.routines.at(key).lineage;
            lineage && !lineage->helper_module.empty())
            return lineage->helper_module;
    const std::string& head = program.routines.at(keys.back()).name;
    return head.starts_with("ebbtide_") ? "derivative_helpers" : head + "_helpers";
}

/// Those whose bodies stand in the module itself.
Keys keys_in(const std::string& module, Keys keys, const Context& context) {
    std::erase_if(keys, [&](const std::string& key) {
        return context.module_of(key) != module || context.parents.contains(key);
    });
    return keys;
}

/// The text of each procedure, in the form and at the depth of the unit that is to hold it.
Texts print_procedures(const Keys& keys, Context& context) {
    std::map<std::string, Form> forms;
    for (const SourceFile& file : context.job.program.files)
        for (const ModuleLayout& module : file.modules) forms[module.name] = form_of(file);
    const auto print = [&](const std::string& key) {
        const std::string& module = context.module_of(key);
        const bool joins_users_text = forms.contains(module) && !context.parents.contains(key);
        Writer out(joins_users_text ? forms.at(module) : Form::FreeFortran, module.empty() ? 0 : 1);
        Needs needs;
        write_procedure(key, context, needs, out);
        return std::pair(out.text(), std::move(needs));
    };
    std::vector<std::pair<std::string, Needs>> printed = map_in_parallel(keys, print);
    Texts texts;
    for (std::size_t k = 0; k < keys.size(); ++k) {
        texts[keys[k]] = std::move(printed[k].first);
        context.needs.add(std::move(printed[k].second));
    }
    return texts;
}

void write_procedures(const Keys& keys, const Texts& texts, Writer& out) {
    for (const std::string& key : keys) {
        out.verbatim("\n");
        out.verbatim(texts.at(key));
    }
}

std::map<std::string, Additions> additions_to_modules(const Keys& keys, const Texts& texts,
                                                      Context& context) {
    const std::set<std::string> exported = exported_routines(keys, context);
    std::map<std::string, Keys> by_module;
    for (const std::string& key : keys) by_module[context.module_of(key)].push_back(key);
    std::map<std::string, Additions> additions;
    for (const SourceFile& file : context.job.program.files)
        for (const ModuleLayout& module : file.modules) {
            const Keys& own = by_module[module.name];
            Writer declarations(form_of(file), 1), procedures(form_of(file), 1);
            std::vector<std::string> shown, hidden;
            for (const std::string& key : own) {
                if (context.separate.contains(key))
                    write_interface(key, context, context.needs, declarations);
                if (exported.contains(key) || !context.parents.contains(key))
                    (exported.contains(key) ? shown : hidden)
                        .push_back(context.job.program.routines.at(key).name);
            }
            if (!shown.empty()) declarations.line("public :: " + join(shown));
            if (!hidden.empty()) declarations.line("private :: " + join(hidden));
            write_procedures(keys_in(module.name, own, context), texts, procedures);
            if (!declarations.text().empty())
                additions[module.name] = {declarations.text(), procedures.text()};
        }
    return additions;
}

void write_unit(const std::string& opening, const std::string& closing, const Keys& keys, const Texts& texts,
                Writer& out) {
    out.gap();
    out.line(opening);
    out.indent();
    out.line("implicit none");
    out.outdent();
    out.line("contains");
    out.indent();
    write_procedures(keys, texts, out);
    out.outdent();
    out.line(closing);
}

/// Without its name, which replacements choose first.
OutputFile new_file(const Keys& keys, const Context& context, const std::function<void(Writer&)>& write) {
    const Routine& last = context.job.program.routines.at(keys.back());
    const std::string source = last.position.file ? *last.position.file : last.name;
    Writer out(Form::FreeFortran);
    out.comment(banner(source));
    write(out);
    return {.name = source,
            .text = out.text(),
            .language = Language::Fortran,
            .beside = file_of(context.job.program, last.position) ? source : ""};
}

std::vector<OutputFile> new_files(const Keys& keys, const Texts& texts, const std::string& helpers,
                                  Names& routine_names, const Context& context) {
    std::vector<OutputFile> files;
    if (const Keys external = keys_in("", keys, context); !external.empty())
        files.push_back(new_file(external, context, [&](Writer& out) {
            if (const Keys own = keys_in(helpers, keys, context); !own.empty())
                write_unit("module " + helpers, "end module " + helpers, own, texts, out);
            write_procedures(external, texts, out);
        }));
    std::map<std::string, Keys> by_parent;
    for (const std::string& key : keys)
        if (context.parents.contains(key)) by_parent[context.parents.at(key)].push_back(key);
    for (const auto& entry : by_parent) {
        const std::string name =
            routine_names.unique(context.job.program.routines.at(entry.second.back()).name + "_body");
        files.push_back(new_file(entry.second, context, [&](Writer& out) {
            write_unit("submodule (" + entry.first + ") " + name, "end submodule " + name, entry.second,
                       texts, out);
        }));
    }
    return files;
}

} // namespace

std::vector<OutputFile> emit_fortran(Job& job) {
    Program& program = job.program;
    if (generated_routines(program, Language::Fortran).empty()) return {};
    Names routine_names(Language::Fortran, program.reserved_names);
    for (const auto& [key, routine] : program.routines) routine_names.forbid(routine.name);
    Accessors accessors(job);
    prepare_routines(program, accessors, routine_names);

    Keys keys = generated_routines(program, Language::Fortran);
    const std::string helpers = routine_names.unique(name_for_helpers(keys, program));
    Context context = {job, find_attributes(program, keys)};
    keys = place_routines(helpers, accessors, context);

    context.recursive = recursive_among(keys, program);
    const Texts texts = print_procedures(keys, context);
    const std::map<std::string, Additions> additions = additions_to_modules(keys, texts, context);
    std::vector<OutputFile> added = new_files(keys, texts, helpers, routine_names, context);
    std::map<std::string, std::vector<Insertion>> insertions;
    for (const SourceFile& file : program.files) insertions[file.path] = share_saved_locals(file, context);

    job.needs.add(context.needs.runtime);
    std::vector<OutputFile> files;
    for (const Slot& slot : context.needs.slots)
        if (slot.has_own_module) files.push_back(slot_file(slot));
    for (const SourceFile& file : program.files)
        if (std::optional<OutputFile> replacement =
                replacement_of(file, additions, insertions[file.path], context))
            files.push_back(std::move(*replacement));
    for (OutputFile& file : added) {
        file.name = claim_stem(job, file.name, Language::Fortran) + ".f90";
        files.push_back(std::move(file));
    }
    return files;
}

} // namespace ebbtide::emit
