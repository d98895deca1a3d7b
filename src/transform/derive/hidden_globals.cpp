#include "transform/derive/hidden_globals.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

Var hidden_in(const Stmt& stmt, const VarMap<Routine>& homes) {
    for (const Var& var : variables_of(stmt))
        if (homes.contains(var)) return var;
    return nullptr;
}

void make_parameter(const Var& var, Language language) {
    if (var->scope == Scope::Local && is_handle(var) && !var->owner) {
        var->rebinds_argument = true;
        for (std::size_t d = 0; d < level_of(var, 0).end; ++d)
            if (language == Language::Fortran && !var->unit_dimensions.contains(static_cast<int>(d)))
                var->shape[d] = {};
    }
    if (var->storage == Storage::Value) var->storage = Storage::Reference;
    if (var->intent == Intent::Out) var->intent = Intent::InOut;
    var->scope = Scope::Parameter;
}

/// Adds a routine that runs `code`, and returns its call. `shared` has what other code names too.
Stmt outline(Program& program, Routine helper, Block code, const VarSet& shared) {
    VarSet own = variables_of(code);
    std::erase_if(
        own, [](const Var& var) { return var->scope == Scope::Global || var->scope == Scope::Constant; });
    VarMap<Var> renamed;
    copy_variables(own, renamed);
    std::vector<Expr> arguments;
    for (const auto& [var, copy] : renamed) {
        if (var->scope == Scope::Local && !shared.contains(var)) continue;
        make_parameter(copy, helper.language);
        helper.parameters.push_back(copy);
        arguments.push_back(address(var));
    }
    rename(code, renamed);
    helper.body = std::move(code);
    std::string key = helper.name;
    for (int version = 2; program.routines.contains(key); ++version)
        key = helper.name + std::to_string(version);
    program.routines.emplace(key, std::move(helper));
    return call(key, std::move(arguments));
}

Routine helper_for(const Var& var, const Routine& home, const Routine& caller) {
    return {.name = var->name + "_for_" + caller.name,
            .container = home.container,
            .language = home.language,
            .origin = Origin::Generated,
            .is_private = true,
            .position = home.position,
            .submodule = home.submodule};
}

} // namespace

bool is_hidden_from(const Var& var, const Routine& routine) {
    const Var& root = root_of(var);
    if (root->scope != Scope::Global || (!root->is_private && root->host.empty())) return false;
    const bool same_file =
        root->position.file && routine.position.file && *root->position.file == *routine.position.file;
    if (root->container == routine.container && (same_file || !root->container.empty())) return false;
    return !variables_of(routine).contains(root);
}

VarMap<Routine> find_homes(const Program& program, const Routine& head) {
    VarMap<Routine> homes;
    VarSet seen;
    for (const auto& [key, routine] : program.routines)
        for (const Var& var : variables_of(routine))
            if (var->scope == Scope::Global && !var->owner && seen.insert(var).second &&
                is_hidden_from(var, head))
                homes[var] = helper_for(var, routine, head);
    return homes;
}

Block run_at_home(Program& program, const Routine& routine, Block code, VarSet results) {
    const VarSet named = variables_of(code);
    const auto hidden =
        std::ranges::find_if(named, [&](const Var& var) { return is_hidden_from(var, routine); });
    if (hidden == named.end()) return code;
    VarSet own;
    for_each_stmt(code, [&](const Stmt& stmt) {
        if (stmt.index) own.insert(stmt.index);
        if (stmt.target && stmt.target->op == Op::Load && stmt.target->var->generated)
            own.insert(stmt.target->var);
    });
    for (const Var& var : named)
        if (!own.contains(var)) results.insert(var);
    const Var& root = root_of(*hidden);
    // Derived routines stand beside their originals, and can name what those can.
    const auto home = std::ranges::find_if(
        program.routines, [&](const auto& entry) { return variables_of(entry.second).contains(root); });
    return {outline(program, helper_for(root, home->second, routine), std::move(code), results)};
}

void move_to_homes(Program& program, const std::string& derived, const VarMap<Routine>& homes) {
    if (homes.empty()) return;
    Block statements = std::move(program.routines.at(derived).body);
    // A group ends with an assignment, since the shapes of a routine's parameters cannot read what it sets.
    std::vector<std::pair<Var, Block>> groups;
    for (Stmt& stmt : statements) {
        const Var hidden = hidden_in(stmt, homes);
        if (groups.empty() || groups.back().first != hidden ||
            (hidden && groups.back().second.back().kind == Kind::Assign))
            groups.emplace_back(hidden, Block{});
        groups.back().second.push_back(std::move(stmt));
    }
    VarSet seen;
    VarSet shared;
    for (const auto& [hidden, code] : groups)
        for (const Var& var : variables_of(code))
            if (!seen.insert(var).second) shared.insert(var);
    Block body;
    for (auto& [hidden, code] : groups) {
        if (hidden) code = {outline(program, homes.at(hidden), std::move(code), shared)};
        append(body, std::move(code));
    }
    program.routines.at(derived).body = std::move(body);
}

} // namespace ebbtide::transform
