// Decides which C file each generated routine goes into, and puts those files together.
#include "emit/c/lower.h"
#include "emit/c/routines.h"
#include "emit/writer.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit {
namespace {

using namespace ir;

/// The routines that are printed beside one of the user's files.
struct Unit {
    std::string source;
    bool replaces = false;
    std::vector<std::string> keys;
};

/// The file whose private parts `routine` needs, or nothing. What an included file defines belongs to
/// `usual`.
std::string private_file(const Program& program, const Routine& routine, const std::string& usual) {
    std::set<std::string> paths;
    const auto need = [&](const Position& position) {
        const SourceFile* file = file_of(program, position);
        paths.insert(file ? file->path : usual);
    };
    for (const Var& var : variables_of(routine))
        if (var->scope == Scope::Global && var->is_private) need(var->position);
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Opaque) need(stmt.position);
    });
    for (const std::string& key : callees_of(routine)) {
        const Routine& callee = program.routines.at(key);
        if (callee.origin == Origin::Generated || !callee.is_private) continue;
        const auto owner = std::ranges::find_if(
            program.files, [&](const SourceFile& file) { return key == file.path + ":" + callee.name; });
        need(owner == program.files.end() ? callee.position
                                          : Position{std::make_shared<std::string>(owner->path)});
    }
    if (paths.size() > 1)
        throw Refusal(routine.position,
                      "'" + routine.name + "' needs the static parts of both " + base_name(*paths.begin()) +
                          " and " + base_name(*paths.rbegin()),
                      "remove 'static' from what it uses in one of them");
    return paths.empty() ? "" : *paths.begin();
}

std::vector<Unit> plan_units(const Program& program) {
    const std::vector<std::string> keys = generated_routines(program, Language::C);
    // Callers first: a routine from a header goes where its caller goes.
    std::map<std::string, std::string> homes;
    std::set<std::string> replaced;
    for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
        const Routine& routine = program.routines.at(*key);
        std::string& home = homes[*key];
        if (const SourceFile* own = file_of(program, routine.position)) home = own->path;
        for (const SourceFile& file : program.files)
            if (home.empty() && file.language == Language::C) home = file.path;
        if (home.empty()) home = routine.name + ".c";
        if (const std::string needed = private_file(program, routine, home); !needed.empty())
            replaced.insert(home = needed);
        for (const std::string& callee : callees_of(routine)) homes.try_emplace(callee, home);
    }
    std::vector<Unit> units;
    for (const std::string& key : keys) {
        const std::string& home = homes.at(key);
        auto unit = std::ranges::find(units, home, &Unit::source);
        if (unit == units.end()) unit = units.insert(unit, {home, replaced.contains(home)});
        unit->keys.push_back(key);
    }
    return units;
}

/// The helpers that are called from another unit than their own.
std::set<std::string> shared_helpers(const Program& program, const std::vector<Unit>& units) {
    std::set<std::string> shared;
    for (const Unit& unit : units) {
        const std::set<std::string> own(unit.keys.begin(), unit.keys.end());
        for (const std::string& key : unit.keys)
            for (const std::string& callee : callees_of(program.routines.at(key)))
                if (!own.contains(callee)) shared.insert(callee);
    }
    return shared;
}

c::File open_file(Job& job, const Unit& unit) {
    c::File file = {job, Names(Language::C, job.program.reserved_names), unit.replaces};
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

/// Of what the unit uses before, or without, defining it, unless the user's text already names it.
std::string outer_declarations(const Unit& unit, const std::string& users_text,
                               const std::set<std::string>& shared, c::File& file) {
    const Program& program = file.job.program;
    std::string variables, routines;
    std::set<std::string> declared;
    const auto is_new = [&](const std::string& name) {
        return declared.insert(name).second && !mentions(users_text, name);
    };
    for (const std::string& key : unit.keys) {
        const Routine& routine = program.routines.at(key);
        declared.insert(routine.name);
        for (const Var& var : variables_of(routine))
            if (var->scope == Scope::Global && !var->is_private && is_new(var->name))
                variables += c::extern_declaration(var, file);
        for (const std::string& called : callees_of(routine)) {
            const Routine& callee = program.routines.at(called);
            const bool is_generated = callee.origin == Origin::Generated;
            if (is_generated ? declared.insert(callee.name).second
                             : !callee.is_private && is_new(callee.name))
                routines += c::prototype(callee, callee.is_private && !shared.contains(called), file);
        }
    }
    return variables + routines;
}

OutputFile header_of(Job& job, const Unit& unit, const std::string& stem) {
    c::File file = open_file(job, unit);
    file.is_replacement = false;
    std::string prototypes;
    for (const std::string& key : unit.keys)
        if (const Routine& routine = job.program.routines.at(key); !routine.is_private)
            prototypes += c::prototype(routine, false, file);
    if (prototypes.empty()) return {};
    return {.name = stem + ".h",
            .text = paragraphs({comment(banner(unit.source)) + "#pragma once\n", includes_of(file),
                                "#ifdef __cplusplus\nextern \"C\" {\n#endif\n", prototypes,
                                "#ifdef __cplusplus\n}\n#endif\n"}),
            .is_header = true};
}

OutputFile source_of(Job& job, const Unit& unit, const std::string& stem,
                     const std::set<std::string>& shared) {
    c::File file = open_file(job, unit);
    const std::string users_text = unit.replaces ? source_text(job, unit.source) : "";
    const std::string declarations = outer_declarations(unit, users_text, shared, file);
    std::vector<std::string> definitions;
    for (const std::string& key : unit.keys) {
        const Routine& routine = job.program.routines.at(key);
        definitions.push_back(c::definition(routine, routine.is_private && !shared.contains(key), file));
    }
    const std::string notice = unit.replaces ? " Compile this file in its place." : "";
    return {.name = stem + ".c",
            .text = paragraphs({users_text, comment(banner(unit.source) + notice) + includes_of(file),
                                declarations, join(file.helpers, ""), paragraphs(definitions)}),
            .replaces = unit.replaces ? unit.source : ""};
}

} // namespace

std::vector<OutputFile> emit_c(Job& job) {
    for (const std::string& key : generated_routines(job.program, Language::C))
        c::lower_to_c(job.program.routines.at(key));
    const std::vector<Unit> units = plan_units(job.program);
    const std::set<std::string> shared = shared_helpers(job.program, units);
    std::vector<OutputFile> files;
    for (const Unit& unit : units) {
        const std::string stem = claim_stem(job, unit.source, Language::C);
        if (OutputFile header = header_of(job, unit, stem); !header.name.empty())
            files.push_back(std::move(header));
        files.push_back(source_of(job, unit, stem, shared));
    }
    return files;
}

} // namespace ebbtide::emit
