// Puts the files of C and C++ together.
#include "emit/c/lower.h"
#include "emit/c/routines.h"
#include "emit/c/statics.h"
#include "emit/c/units.h"
#include "emit/writer.h"
#include "ir/parallel.h"
#include "ir/walk.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

namespace ebbtide::emit {
namespace {

using namespace ir;

using c::Unit;

/// The helpers that are called from another unit than their own.
std::set<std::string> shared_helpers(const Program& program, const std::vector<Unit>& units) {
    std::set<std::string> shared;
    // Fortran may call any of them.
    for (const std::string& key : generated_routines(program, Language::Fortran))
        for (const std::string& callee : callees_of(program.routines.at(key))) shared.insert(callee);
    for (const Unit& unit : units) {
        const std::set<std::string> own(unit.keys.begin(), unit.keys.end());
        for (const std::string& key : unit.keys)
            for (const std::string& callee : callees_of(program.routines.at(key)))
                if (!own.contains(callee)) shared.insert(callee);
    }
    return shared;
}

c::File open_file(const Job& job, const Unit& unit, RuntimeNeeds& needs) {
    c::File file = {job, needs, Names(Language::C, job.program.reserved_names), unit.replaces};
    file.is_cxx = unit.is_cxx;
    if (unit.is_cxx) file.names.forbid_cxx_keywords();
    for (const std::string& key : unit.keys) {
        const Routine& routine = job.program.routines.at(key);
        file.names.forbid(routine.name);
        for (const std::string& callee : callees_of(routine))
            file.names.forbid(job.program.routines.at(callee).name);
        for (const Var& var : variables_of(routine)) {
            if (var->scope == Scope::Global) file.names.forbid(var->name);
            file.variable_names.insert(var->name);
        }
    }
    return file;
}

std::string includes_of(const c::File& file) {
    std::string text;
    for (const std::string& name : file.system_headers) text += "#include <" + name + ">\n";
    for (const std::string& name : file.runtime_headers) text += "#include \"" + name + "\"\n";
    return text;
}

std::string paragraphs(std::vector<std::string> parts) {
    std::erase(parts, "");
    return join(parts, "\n");
}

std::string comment(const std::string& words) {
    Writer out(Form::C);
    out.comment(words);
    return out.text();
}

bool is_called_from_users_text(const Program& program, const Routine& routine) {
    return std::ranges::any_of(program.files, [&](const SourceFile& file) {
        return std::ranges::any_of(
            file.insertions, [&](const Insertion& added) { return mentions(added.text, routine.name); });
    });
}

/// Afterwards a generated routine has a `call_text` exactly if it has the linkage of C++, as the derivative
/// of such a function has, and what goes with that. The others have C's, so that any file can call them.
void settle_linkage(Program& program, const std::vector<Unit>& units) {
    for (const Unit& unit : units)
        for (const std::string& key : unit.keys) {
            Routine& routine = program.routines.at(key);
            const auto is_beside = [&](const std::string& other) {
                const Routine& derived = program.routines.at(other);
                return !derived.is_private && !derived.call_text.empty() &&
                       derived.position.line == routine.position.line;
            };
            const bool is_public = unit.is_cxx && !routine.is_private;
            if (!is_public) routine.container.clear();
            const bool is_mangled = is_public && !routine.binds_to_c &&
                                    !routine.name.starts_with("ebbtide_") &&
                                    std::ranges::any_of(unit.keys, is_beside);
            routine.call_text = is_mangled ? routine.name : "";
        }
}

/// A declaration or definition in C++.
std::string in_scope(const std::string& container, bool has_c_linkage, const std::string& text) {
    std::string scoped = (has_c_linkage ? "extern \"C\" " : "") + text;
    for (std::string rest = container; !rest.empty();) {
        const std::size_t colons = rest.rfind("::");
        scoped = "namespace " + rest.substr(colons == std::string::npos ? 0 : colons + 2) + " {\n" + scoped +
                 "}\n";
        rest.erase(colons == std::string::npos ? 0 : colons);
    }
    return scoped;
}

std::string with_linkage(const Routine& routine, const c::File& file, const std::string& text) {
    if (!file.is_cxx || text.starts_with("static ")) return text;
    // A declaration in its caller has given it a linkage already.
    const bool is_settled =
        routine.origin == Origin::Generated && is_called_from_users_text(file.job.program, routine);
    return in_scope(routine.language == Language::C ? routine.container : "",
                    routine.call_text.empty() && !is_settled, text);
}

/// Whether a generated routine calls it from outside its namespace.
bool is_called_from_outside(const Program& program, const std::string& key) {
    const Routine& routine = program.routines.at(key);
    return routine.language == Language::C && !routine.container.empty() &&
           std::ranges::any_of(program.routines, [&](const auto& entry) {
               const Routine& caller = entry.second;
               return caller.origin == Origin::Generated && caller.container != routine.container &&
                      std::ranges::count(callees_of(caller), key) > 0;
           });
}

/// A variable of C++ is declared already, unless another file of the user's keeps it to itself.
bool needs_declaration(const Var& global, const Unit& unit, const Program& program) {
    if (!unit.is_cxx || global->name.starts_with('(')) return true;
    const SourceFile* file = file_of(program, global->position);
    if (!file || file->path == unit.source) return false;
    return std::ranges::none_of(program.routines, [&](const auto& entry) {
        return entry.second.container != global->container &&
               entry.first.find(global->container + "::") != std::string::npos && !global->container.empty();
    });
}

/// Of what the unit uses before, or without, defining it, unless the user's text already names it.
std::string outer_declarations(const Unit& unit, const std::string& users_text,
                               const std::set<std::string>& shared, c::File& file) {
    const Program& program = file.job.program;
    std::string variables, routines;
    std::set<std::string> declared;
    const auto is_new = [&](const std::string& name) {
        return declared.insert(name).second && !mentions(users_text, name);
    };
    for (const auto& [var, stand_in] : unit.exported) {
        const std::string name = !var->host.empty()
                                     ? c::shared_name(var)
                                     : (var->container.empty() ? "" : var->container + "::") + var->name;
        variables += "__typeof__(" + name + ") *" + stand_in->name.substr(2, stand_in->name.size() - 3) +
                     " = &" + name + ";\n";
    }
    for (const std::string& key : unit.keys) {
        const Routine& routine = program.routines.at(key);
        declared.insert(routine.name);
        for (const Var& var : variables_of(routine)) {
            if (var->scope != Scope::Global || var->is_private || var->owner || !var->host.empty()) continue;
            if (needs_declaration(var, unit, program) && is_new(var->name))
                variables +=
                    in_scope(unit.is_cxx ? var->container : "", false, c::extern_declaration(var, file));
        }
        for (const std::string& called : callees_of(routine)) {
            const Routine& callee = program.routines.at(called);
            const bool is_generated = callee.origin == Origin::Generated;
            // The user's text may have the name of a hook for something else.
            if (is_generated || called.ends_with(" hook")
                    ? declared.insert(callee.name).second
                    : !callee.is_private && callee.call_text.empty() && is_new(callee.name))
                routines += with_linkage(
                    callee, file, c::prototype(callee, callee.is_private && !shared.contains(called), file));
            if (is_generated && is_called_from_outside(program, called) &&
                std::ranges::count(unit.keys, called) == 0)
                routines += "using " + callee.container + "::" + callee.name + ";\n";
        }
    }
    return variables + routines;
}

/// The `#include` lines of other files, outside any `#if`, that `users_text` lacks.
std::string borrowed_includes(const Job& job, const Unit& unit, const std::string& users_text) {
    std::string text;
    for (const std::string& path : unit.borrows_from) {
        std::istringstream lines(original_text(job, path));
        int depth = 0;
        for (std::string line; std::getline(lines, line);) {
            const std::size_t hash = line.find_first_not_of(" \t");
            if (hash == std::string::npos || line[hash] != '#') continue;
            const std::string directive =
                line.substr(std::min(line.find_first_not_of(" \t", hash + 1), line.size()));
            depth += directive.starts_with("if") ? 1 : directive.starts_with("endif") ? -1 : 0;
            const std::size_t open = directive.find_first_of("\"<");
            if (depth != 0 || !directive.starts_with("include") || open == std::string::npos) continue;
            std::string name = directive.substr(open, directive.find_first_of("\">", open + 1) + 1 - open);
            if (users_text.find(name) != std::string::npos || text.find(name) != std::string::npos) continue;
            namespace fs = std::filesystem;
            const fs::path folder = fs::absolute(path).parent_path(),
                           own_folder = fs::absolute(unit.source).parent_path();
            const fs::path beside = folder / name.substr(1, name.size() - 2);
            if (name[0] == '"' && folder != own_folder && fs::exists(beside))
                name = "\"" + beside.lexically_relative(own_folder).string() + "\"";
            text += "#include " + name + "\n";
        }
    }
    return text;
}

/// What snippets declare, and the helpers of the user's types that `code` uses. A helper is an #include, or
/// has its name as its second word.
std::string type_helpers(const Unit& unit, const Program& program, const std::string& code) {
    std::set<const ObjectType*> seen;
    std::set<std::string> printed;
    std::string text;
    const std::function<void(const Var&)> add = [&](const Var& var) {
        if (!var->object || !seen.insert(var->object.get()).second) return;
        for (const std::string& helper : var->object->spelling.declarations) {
            std::string name;
            std::istringstream(helper) >> name >> name;
            if ((helper.starts_with('#') || mentions(code, name)) && printed.insert(helper).second)
                text += helper;
        }
        for (const Var& field : var->object->fields) add(field);
    };
    for (const std::string& key : unit.keys) {
        for (const Var& var : variables_of(program.routines.at(key))) add(var);
        for_each_snippet(program.routines.at(key).body,
                         [&](const Snippet& snippet, const std::vector<Expr>&) {
                             for (const std::string& line : snippet.declarations)
                                 if (printed.insert(line).second) text += line + "\n";
                         });
    }
    return text;
}

/// Inside each routine of the user's that calls a generated one, since that is defined only at the end.
std::vector<Insertion> early_prototypes(const Unit& unit, c::File& file) {
    const Program& program = file.job.program;
    const SourceFile* source = file_of(program, {std::make_shared<const std::string>(unit.source)});
    std::vector<Insertion> prototypes;
    if (!source || source->insertions.empty()) return prototypes;
    for (const std::string& key : unit.keys) {
        const Routine& routine = program.routines.at(key);
        for (const auto& [other, host] : program.routines) {
            const auto is_call = [&](const Insertion& added) {
                return added.line >= host.first_statement.line && added.line <= host.end.line &&
                       mentions(added.text, routine.name);
            };
            if (host.origin != Origin::User || host.excerpt ||
                file_of(program, host.first_statement) != source ||
                std::ranges::none_of(source->insertions, is_call))
                continue;
            prototypes.push_back({host.first_statement.line, host.first_statement.column,
                                  "\n" + c::prototype(routine, false, file)});
        }
    }
    return prototypes;
}

OutputFile header_of(const Unit& unit, const std::string& stem, c::File file) {
    const Job& job = file.job;
    file.is_replacement = false;
    std::string with_c_linkage, others;
    std::set<std::string> tags;
    for (const std::string& key : unit.keys) {
        const Routine& routine = job.program.routines.at(key);
        if (routine.is_private || (unit.is_cxx && is_called_from_users_text(job.program, routine))) continue;
        const std::string prototype = c::prototype(routine, false, file);
        if (routine.call_text.empty())
            with_c_linkage += prototype;
        else
            others += with_linkage(routine, file, prototype);
        // A struct that only the source file defines.
        for (const Var& parameter : routine.parameters)
            if (parameter->object && parameter->object->spelling.text.starts_with("struct "))
                tags.insert(parameter->object->spelling.text + ";\n");
    }
    if (with_c_linkage.empty() && others.empty()) return {};
    if (tags.erase("struct ebbtide_jacobian;\n") > 0) file.runtime_headers.insert("ebbtide_jacobian.h");
    for (const char* name : {"array", "complex", "memory", "span", "vector"})
        if ((with_c_linkage + others).find(std::string("std::") + name + "<") != std::string::npos)
            file.system_headers.insert(name);
    if (!with_c_linkage.empty())
        with_c_linkage = paragraphs({"#ifdef __cplusplus\nextern \"C\" {\n#endif\n", with_c_linkage,
                                     "#ifdef __cplusplus\n}\n#endif\n"});
    return {.name = stem + ".h",
            .text = paragraphs({comment(banner(unit.source)) + "#pragma once\n", includes_of(file),
                                join({tags.begin(), tags.end()}, ""), with_c_linkage, others}),
            .is_header = true};
}

OutputFile source_of(const Unit& unit, const std::string& stem, const std::set<std::string>& shared,
                     c::File file) {
    const Job& job = file.job;
    std::vector<Insertion> additions = early_prototypes(unit, file);
    const std::string opening = includes_of(file);
    VarSet variables;
    for (const std::string& key : unit.keys) variables.merge(variables_of(job.program.routines.at(key)));
    for (const auto& [var, stand_in] : unit.exported) variables.insert(var);
    const c::SharedStatics statics = c::share_statics(variables, file);
    additions.insert(additions.end(), statics.insertions.begin(), statics.insertions.end());
    const std::string users_text = unit.replaces ? source_text(job, unit.source, additions) : "";
    const std::string declarations = outer_declarations(unit, users_text, shared, file);
    std::vector<std::string> definitions;
    for (const std::string& key : unit.keys) {
        const Routine& routine = job.program.routines.at(key);
        const bool is_static =
            routine.is_private && !shared.contains(key) && !is_called_from_users_text(job.program, routine);
        definitions.push_back(with_linkage(routine, file, c::definition(routine, is_static, file)));
        if (is_called_from_outside(job.program, key))
            definitions.back() += "using " + routine.container + "::" + routine.name + ";\n";
    }
    const std::string code = paragraphs(definitions);
    if (code.find("std::abort()") != std::string::npos) file.system_headers.insert({"cstdio", "cstdlib"});
    const std::string notice = unit.replaces ? " Compile this file in its place." : "";
    return {.name = stem + (unit.is_cxx ? extension_of(unit.source) : ".c"),
            .text = paragraphs({opening, users_text,
                                comment(banner(unit.source) + notice) +
                                    borrowed_includes(job, unit, users_text) + includes_of(file),
                                type_helpers(unit, job.program, code), statics.definitions, declarations,
                                join(file.helpers, ""), code}),
            .replaces = unit.replaces ? unit.source : "",
            .beside = unit.replaces ? "" : unit.source};
}

} // namespace

std::vector<OutputFile> emit_c(Job& job) {
    const std::vector<Unit> units = c::plan_units(job);
    std::vector<std::pair<Routine*, const Unit*>> placed;
    for (const Unit& unit : units)
        for (const std::string& key : unit.keys) placed.emplace_back(&job.program.routines.at(key), &unit);
    for_each_in_parallel(placed, [](const auto& one) { c::lower_to_c(*one.first, one.second->is_cxx); });
    settle_linkage(job.program, units);
    const std::set<std::string> shared = shared_helpers(job.program, units);
    std::vector<std::string> stems;
    stems.reserve(units.size());
    for (const Unit& unit : units) stems.push_back(claim_stem(job, unit.source, Language::C));

    std::vector<OutputFile> files(2 * units.size());
    std::vector<RuntimeNeeds> needs(units.size());
    for_each_index(units.size(), [&](std::size_t k) {
        c::File file = open_file(job, units[k], needs[k]);
        files[2 * k] = header_of(units[k], stems[k], file);
        files[2 * k + 1] = source_of(units[k], stems[k], shared, std::move(file));
    });
    for (const RuntimeNeeds& own : needs) job.needs.add(own);
    std::erase_if(files, [](const OutputFile& file) { return file.name.empty(); });
    return files;
}

} // namespace ebbtide::emit
