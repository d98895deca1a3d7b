#include "emit/c/units.h"

#include "emit/snippets.h"
#include "emit/writer.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::c {
namespace {

using namespace ir;

class Planner {
public:
    explicit Planner(Job& job) : job_(job), program_(job.program) {}

    std::vector<Unit> plan() {
        // Callers first: a routine from a header goes where its caller goes.
        std::vector<std::string> keys = generated_routines(program_, Language::C);
        for (auto key = keys.rbegin(); key != keys.rend(); ++key) place(*key);
        std::vector<Unit> ordered;
        const auto unit_for = [&](const std::string& path) {
            const auto found = std::ranges::find(ordered, path, &Unit::source);
            return found != ordered.end() ? found : ordered.insert(found, units_.at(path));
        };
        for (const std::string& key : generated_routines(program_, Language::C))
            unit_for(homes_.at(key))->keys.push_back(key);
        for (const auto& [path, unit] : units_)
            if (!unit.exported.empty()) unit_for(path);
        return ordered;
    }

private:
    Unit& unit(const std::string& path) {
        const auto [found, is_new] = units_.try_emplace(path, Unit{.source = path});
        if (const SourceFile* file =
                is_new ? file_of(program_, {std::make_shared<const std::string>(path)}) : nullptr) {
            found->second.is_cxx = file->is_cxx;
            found->second.replaces = !file->insertions.empty();
        }
        return found->second;
    }

    /// The file that a static routine belongs to, or nothing.
    std::string file_in_key(const std::string& key) const {
        for (const SourceFile& file : program_.files)
            if (key.starts_with(file.path) && key[file.path.size()] == ':') return file.path;
        return "";
    }

    /// `usual` if it includes the header that holds `position`, or if no file seems to.
    std::string file_with(const Position& position, const std::string& usual) {
        if (const SourceFile* file = file_of(program_, position)) return file->path;
        const auto includes = [&](const std::string& path) {
            const auto [text, is_new] = texts_.try_emplace(path);
            if (is_new) text->second = original_text(job_, path);
            return text->second.find(base_name(*position.file)) != std::string::npos;
        };
        if (!position.file ||
            (file_of(program_, {std::make_shared<const std::string>(usual)}) && includes(usual)))
            return usual;
        for (const SourceFile& file : program_.files)
            if (file.language == Language::C && includes(file.path)) return file.path;
        return usual;
    }

    std::string usual_home(const std::string& key, const std::string& callers) {
        const Routine& routine = program_.routines.at(key);
        if (const SourceFile* own = file_of(program_, routine.position); own && own->language == Language::C)
            return own->path;
        if (!callers.empty()) return callers;
        if (std::string path = file_in_key(key); !path.empty()) return path;
        const auto first = std::ranges::find(program_.files, Language::C, &SourceFile::language);
        if (first == program_.files.end()) return routine.name + ".c";
        return file_of(program_, routine.position) ? first->path : file_with(routine.position, first->path);
    }

    std::string file_of_static(const Var& var, const std::string& usual) {
        if (const std::string path = file_in_key(var->host); !path.empty()) return path;
        // Each file that includes a header has its own copy of the statics there.
        return file_of(program_, var->position) ? *var->position.file : usual;
    }

    std::string file_of_static(const std::string& key, const std::string& usual) {
        const std::string path = file_in_key(key);
        return path.empty() ? file_with(program_.routines.at(key).position, usual) : path;
    }

    void place(const std::string& key) {
        Routine& routine = program_.routines.at(key);
        const std::string usual = usual_home(key, homes_[key]);
        const VarSet variables = variables_of(routine);
        VarMap<std::string> statics;
        std::map<std::string, std::string> static_callees;
        std::set<std::string> with_statics, with_declarations;
        const bool is_cxx = unit(usual).is_cxx;
        for (const Var& var : variables) {
            if (var->object || (is_cxx && var->scope == Scope::Global)) with_declarations.insert(usual);
            if (var->scope == Scope::Global && !var->owner && (var->is_private || !var->host.empty()))
                with_statics.insert(statics[var] = file_of_static(var, usual));
        }
        for_each_snippet(routine.body, [&](const Snippet& snippet, const std::vector<Expr>&) {
            if (snippet.file) with_declarations.insert(*snippet.file);
        });
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (stmt.kind == Kind::Opaque && !stmt.snippet->file && file_of(program_, stmt.position))
                with_declarations.insert(*stmt.position.file);
            // A method from another file is expanded with its text.
            if (stmt.kind == Kind::Opaque && is_cxx && stmt.snippet->file)
                with_declarations.insert(file_with(stmt.position, usual));
        });
        for (const std::string& called : callees_of(routine)) {
            const Routine& callee = program_.routines.at(called);
            if (callee.origin == Origin::Generated || callee.language != Language::C) continue;
            if (callee.is_private)
                with_statics.insert(static_callees[called] = file_of_static(called, usual));
            if (!callee.call_text.empty() ||
                std::ranges::any_of(callee.parameters, [](const Var& var) { return var->object != nullptr; }))
                with_declarations.insert(usual);
        }

        const std::set<std::string>& wanted = with_statics.empty() ? with_declarations : with_statics;
        const bool stays = wanted.empty() || wanted.contains(usual) || with_declarations.contains(usual) ||
                           unit(*wanted.begin()).is_cxx != is_cxx;
        const std::string home = homes_[key] = stays ? usual : *wanted.begin();
        unit(home).replaces |= with_statics.contains(home) || !with_declarations.empty();
        for (const std::string& path : with_declarations)
            if (path != home) unit(home).borrows_from.insert(path);
        for (const std::string& callee : callees_of(routine)) homes_.try_emplace(callee, home);
        for (const auto& [var, path] : statics)
            if (path != home) reach_variable(routine, var, path);
        for (const auto& [called, path] : static_callees)
            if (path != home) reach_routine(routine, called, path);
    }

    std::string new_name(const std::string& stem) {
        std::string name = "ebbtide_" + stem;
        for (int number = 2; !program_.reserved_names.insert(name).second; ++number)
            name = "ebbtide_" + stem + std::to_string(number);
        return name;
    }

    void reach_variable(Routine& routine, const Var& var, const std::string& path) {
        if (var->is_thread_local)
            throw Refusal(var->position,
                          "'" + routine.name + "' needs '" + var->name +
                              "', which is a static of each thread in another file",
                          "remove 'static' from it");
        Unit& owner = unit(path);
        owner.replaces = true;
        VarMap<Var>& renamed = stand_ins_[var];
        if (renamed.empty()) {
            const std::vector<Var> members = members_of(var);
            VarSet whole(members.begin(), members.end());
            whole.insert(var);
            copy_variables(whole, renamed);
            Variable& copy = *renamed.at(var);
            copy.name = "(*" + new_name(var->name) + ")";
            copy.is_private = false;
            copy.container.clear();
            copy.host.clear();
            owner.exported.emplace_back(var, renamed.at(var));
        }
        rename(routine.body, renamed);
    }

    void reach_routine(Routine& routine, const std::string& called, const std::string& path) {
        const std::string key = called + " from outside";
        if (!program_.routines.contains(key)) {
            const Routine& callee = program_.routines.at(called);
            VarMap<Var> copies;
            const Routine copy = clone(callee, copies);
            Routine relay{.name = new_name(callee.name),
                          .origin = Origin::Generated,
                          .is_private = true,
                          .parameters = copy.parameters,
                          .result = copy.result,
                          .position = callee.position};
            std::erase_if(relay.parameters, [](const Var& var) { return var->owner != nullptr; });
            const auto given = [](const Var& var) {
                return is_array(var) || var->object || var->storage != Storage::Value ? address(var)
                                                                                      : load(var);
            };
            std::vector<Expr> arguments;
            std::ranges::transform(relay.parameters, std::back_inserter(arguments), given);
            relay.body = {call(called, std::move(arguments), relay.result ? given(relay.result) : nullptr,
                               callee.position)};
            program_.routines[key] = std::move(relay);
            homes_[key] = path;
            unit(path).replaces = true;
        }
        for_each_stmt(routine.body, [&](Stmt& stmt) {
            if (stmt.kind == Kind::Call && stmt.callee == called) stmt.callee = key;
        });
    }

    const Job& job_;
    Program& program_;
    std::map<std::string, std::string> homes_; ///< By key.
    std::map<std::string, std::string> texts_;
    std::map<std::string, Unit> units_;
    VarMap<VarMap<Var>> stand_ins_;
};

} // namespace

std::vector<Unit> plan_units(Job& job) { return Planner(job).plan(); }

} // namespace ebbtide::emit::c
