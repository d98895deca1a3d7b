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

#include <algorithm>

namespace ebbtide::emit {
namespace {

using namespace ir;
using namespace fortran;
using Keys = std::vector<std::string>;

void prepare_routines(Program& program, Accessors& accessors, Names& routine_names) {
    for (const std::string& key : generated_routines(program, Language::Fortran)) {
        Routine& routine = program.routines.at(key);
        if (const std::string unit = unit_of(program, routine.container, routine.position);
            unit != routine.container)
            routine.submodule = unit;
        view_hidden_storage(program, key, accessors);
    }
    const Keys keys = generated_routines(program, Language::Fortran);
    const Attributes attributes = find_attributes(program, keys, Contiguity::Actual);
    for (const std::string& key : keys) outline_kernels(program, key, attributes, routine_names);
    for (const std::string& key : generated_routines(program, Language::Fortran)) {
        hoist_from_selects(program.routines.at(key));
        name_alarming_bounds(program.routines.at(key));
    }
}

/// Those whose bodies stand in the module itself.
Keys keys_in(const std::string& module, Keys keys, const Context& context) {
    std::erase_if(keys, [&](const std::string& key) {
        return context.module_of(key) != module || context.parents.contains(key);
    });
    return keys;
}

void write_procedures(const Keys& keys, Context& context, Writer& out) {
    for (const std::string& key : keys) {
        out.verbatim("\n");
        write_procedure(key, context, out);
    }
}

void add_to_modules(const SourceFile& file, const Keys& keys, Context& context,
                    std::map<std::string, Additions>& additions) {
    const std::set<std::string> exported = exported_routines(keys, context);
    for (const ModuleLayout& module : file.modules) {
        Writer declarations(form_of(file), 1), procedures(form_of(file), 1);
        std::vector<std::string> shown, hidden;
        for (const std::string& key : keys) {
            if (context.module_of(key) != module.name) continue;
            if (context.separate.contains(key)) write_interface(key, context, declarations);
            if (exported.contains(key) || !context.parents.contains(key))
                (exported.contains(key) ? shown : hidden)
                    .push_back(context.job.program.routines.at(key).name);
        }
        if (!shown.empty()) declarations.line("public :: " + join(shown));
        if (!hidden.empty()) declarations.line("private :: " + join(hidden));
        write_procedures(keys_in(module.name, keys, context), context, procedures);
        if (!declarations.text().empty()) additions[module.name] = {declarations.text(), procedures.text()};
    }
}

void write_unit(const std::string& opening, const std::string& closing, const Keys& keys, Context& context,
                Writer& out) {
    out.gap();
    out.line(opening);
    out.indent();
    out.line("implicit none");
    out.outdent();
    out.line("contains");
    out.indent();
    write_procedures(keys, context, out);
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

std::vector<OutputFile> new_files(const Keys& keys, const std::string& helpers, Names& routine_names,
                                  Context& context) {
    std::vector<OutputFile> files;
    if (const Keys external = keys_in("", keys, context); !external.empty())
        files.push_back(new_file(external, context, [&](Writer& out) {
            if (const Keys own = keys_in(helpers, keys, context); !own.empty())
                write_unit("module " + helpers, "end module " + helpers, own, context, out);
            write_procedures(external, context, out);
        }));
    std::map<std::string, Keys> by_parent;
    for (const std::string& key : keys)
        if (context.parents.contains(key)) by_parent[context.parents.at(key)].push_back(key);
    for (const auto& entry : by_parent) {
        const std::string name =
            routine_names.unique(context.job.program.routines.at(entry.second.back()).name + "_body");
        files.push_back(new_file(entry.second, context, [&](Writer& out) {
            write_unit("submodule (" + entry.first + ") " + name, "end submodule " + name, entry.second,
                       context, out);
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
    const std::string& head = program.routines.at(keys.back()).name;
    const std::string helpers =
        routine_names.unique(head.starts_with("ebbtide_") ? "derivative_helpers" : head + "_helpers");
    Context context = {job, find_attributes(program, keys)};
    keys = place_routines(helpers, accessors, context);

    std::map<std::string, Additions> additions;
    for (const SourceFile& file : program.files) add_to_modules(file, keys, context, additions);
    std::vector<OutputFile> added = new_files(keys, helpers, routine_names, context);
    std::map<std::string, std::vector<Insertion>> insertions;
    for (const SourceFile& file : program.files) insertions[file.path] = share_saved_locals(file, context);

    std::vector<OutputFile> files;
    for (const Slot& slot : context.slots)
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
