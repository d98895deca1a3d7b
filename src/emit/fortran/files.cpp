// Decides where each generated Fortran routine goes: into the module of its original, in a replacement of
// that file; or into a new file, which has a module of helpers and then the external procedures.
#include "emit/fortran/kernels.h"
#include "emit/fortran/loop_bounds.h"
#include "emit/fortran/procedure.h"
#include "emit/hoist.h"
#include "emit/lower.h"

#include <algorithm>
#include <sstream>

namespace ebbtide::emit {
namespace {

using namespace ir;
using fortran::Context;

void outline_all_kernels(Program& program, Names& routine_names) {
    const std::vector<std::string> keys = generated_routines(program, Language::Fortran);
    const fortran::Attributes attributes = fortran::find_attributes(program, keys);
    for (const std::string& key : keys) fortran::outline_kernels(program, key, attributes, routine_names);
}

/// The user's modules are compiled before the module of helpers, so what they call must be external.
void place_routines(const std::vector<std::string>& keys, const std::string& helpers, Context& context) {
    const Program& program = context.job.program;
    for (const std::string& key : keys) {
        const Routine& routine = program.routines.at(key);
        context.modules[key] = routine.container.empty() && routine.is_private ? helpers : routine.container;
    }
    for (const std::string& key : keys)
        if (const Routine& routine = program.routines.at(key); !routine.container.empty())
            for (const std::string& callee : callees_of(routine))
                if (context.module_of(callee) == helpers) context.modules[callee] = "";
}

std::vector<std::string> keys_in(const std::string& module, std::vector<std::string> keys,
                                 const Context& context) {
    std::erase_if(keys, [&](const std::string& key) { return context.module_of(key) != module; });
    return keys;
}

void write_procedures(const std::vector<std::string>& keys, Context& context, Writer& out) {
    for (const std::string& key : keys) {
        out.verbatim("\n");
        fortran::write_procedure(key, context, out);
    }
}

/// Heads are public, and so are helpers that are called from elsewhere.
void write_access(const std::string& module, const std::vector<std::string>& keys, const Context& context,
                  Writer& out) {
    const Program& program = context.job.program;
    std::set<std::string> needed;
    for (const std::string& key : keys)
        if (context.module_of(key) != module)
            for (const std::string& callee : callees_of(program.routines.at(key))) needed.insert(callee);
    std::vector<std::string> shown, hidden;
    for (const std::string& key : keys_in(module, keys, context)) {
        const Routine& routine = program.routines.at(key);
        (!routine.is_private || needed.contains(key) ? shown : hidden).push_back(routine.name);
    }
    if (!shown.empty()) out.line("public :: " + join(shown));
    if (!hidden.empty()) out.line("private :: " + join(hidden));
}

/// Text to put before each of these lines of `file`.
std::map<int, std::string> additions_to(const SourceFile& file, const std::vector<std::string>& keys,
                                        Context& context) {
    std::map<int, std::string> additions;
    const Form form = file.fixed_form ? Form::FixedFortran : Form::FreeFortran;
    for (const ModuleLayout& module : file.modules) {
        const std::vector<std::string> own = keys_in(module.name, keys, context);
        if (own.empty()) continue;
        Writer access(form, 1), procedures(form, 1);
        write_access(module.name, keys, context, access);
        if (module.contains_line == 0) access.line("contains");
        procedures.verbatim("\n");
        procedures.comment(banner(file.path) + " Compile this file in its place.");
        write_procedures(own, context, procedures);
        additions[module.contains_line == 0 ? module.end_line : module.contains_line] += access.text();
        additions[module.end_line] += procedures.text();
    }
    return additions;
}

/// Additions go before the line of a module's `contains` or `end`, so no statement may precede that on it.
void require_own_line(const std::string& line, const Position& position) {
    const std::string code = lower_case(line.substr(0, line.find('!')));
    const std::size_t last = code.rfind(';');
    if (last == std::string::npos || code.find_first_not_of(" \t;", last) == std::string::npos) return;
    std::istringstream words(code.substr(0, code.find(';')));
    std::string first;
    if (words >> first && first == "contains" && !mentions(code, "module")) return;
    throw Refusal(position,
                  "the derivative cannot be added to a module at a line that holds several statements",
                  "put the module's 'contains' and its 'end' on lines of their own");
}

OutputFile replacement_of(const SourceFile& file, const std::map<int, std::string>& additions, Job& job) {
    std::istringstream lines(original_text(job, file.path));
    std::string text, line;
    for (int number = 1; std::getline(lines, line); ++number) {
        if (const auto added = additions.find(number); added != additions.end()) {
            require_own_line(line, {std::make_shared<const std::string>(file.path), number, 1});
            text += added->second;
        }
        text += line + "\n";
    }
    return {.name = claim_stem(job, file.path, Language::Fortran) + extension_of(file.path),
            .text = text,
            .language = Language::Fortran,
            .replaces = file.path};
}

std::string new_file_text(const std::string& source, const std::string& helpers,
                          const std::vector<std::string>& keys, Context& context) {
    Writer out(Form::FreeFortran);
    out.comment(banner(source));
    if (const std::vector<std::string> own = keys_in(helpers, keys, context); !own.empty()) {
        out.gap();
        out.line("module " + helpers);
        out.indent();
        out.line("implicit none");
        out.outdent();
        out.line("contains");
        out.indent();
        write_procedures(own, context, out);
        out.outdent();
        out.line("end module " + helpers);
    }
    write_procedures(keys_in("", keys, context), context, out);
    return out.text();
}

void require_module_text(const Program& program, const Routine& routine) {
    for (const SourceFile& file : program.files)
        if (std::ranges::count(file.modules, routine.container, &ModuleLayout::name) > 0) return;
    throw Refusal(routine.position,
                  "'" + routine.name + "' belongs in module '" + routine.container +
                      "', whose text was not given",
                  "name the file that holds the module in the command, and do not include it from another");
}

} // namespace

std::vector<OutputFile> emit_fortran(Job& job) {
    Program& program = job.program;
    Names routine_names(Language::Fortran, program.reserved_names);
    for (const auto& [key, routine] : program.routines) routine_names.forbid(routine.name);
    outline_all_kernels(program, routine_names);
    const std::vector<std::string> keys = generated_routines(program, Language::Fortran);
    if (keys.empty()) return {};
    for (const std::string& key : keys) {
        hoist_from_selects(program.routines.at(key));
        fortran::name_alarming_bounds(program.routines.at(key));
    }

    const Routine& head = program.routines.at(keys.back());
    const std::string helpers = routine_names.unique(head.name + "_helpers");
    Context context = {job, fortran::find_attributes(program, keys)};
    place_routines(keys, helpers, context);
    for (const std::string& key : keys)
        if (const Routine& routine = program.routines.at(key); !routine.container.empty())
            require_module_text(program, routine);

    std::vector<OutputFile> files;
    for (const SourceFile& file : program.files)
        if (const std::map<int, std::string> additions = additions_to(file, keys, context);
            !additions.empty())
            files.push_back(replacement_of(file, additions, job));
    if (const std::vector<std::string> external = keys_in("", keys, context); !external.empty()) {
        const Routine& last = program.routines.at(external.back());
        const std::string source = last.position.file ? *last.position.file : last.name;
        files.push_back({.name = claim_stem(job, source, Language::Fortran) + ".f90",
                         .text = new_file_text(source, helpers, keys, context),
                         .language = Language::Fortran,
                         .beside = file_of(program, last.position) ? source : ""});
    }

    return files;
}

} // namespace ebbtide::emit
