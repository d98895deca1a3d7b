#include "emit/mixed_calls.h"

#include "emit/fortran/parts.h"
#include "emit/lower.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"

namespace ebbtide::emit {
namespace {

using namespace ir;

/// Either language takes an array as the address of its first element.
Var flattened(const Var& var, const Routine& callee, Language language) {
    if (var->object || var->rebinds_argument || var->assumed_shape || !var->links.empty() ||
        var->type == Type::Bool)
        cannot_print(callee.position, "the argument '" + var->name + "' of '" + callee.name + "'", language);
    Variable flat = {.name = var->name,
                     .type = var->type,
                     .scope = var->scope,
                     .storage = is_array(var) ? Storage::Reference : var->storage,
                     .intent = var->intent == Intent::In &&
                                       (language == Language::C || callee.origin != Origin::Generated)
                                   ? Intent::In
                                   : Intent::Unknown,
                     .is_optional = var->is_optional};
    if (is_array(var)) flat.shape = {{integer(language == Language::C ? 0 : 1), nullptr}};
    return make_variable(std::move(flat));
}

Routine declaration_of(const Routine& callee, Language language) {
    const bool is_plain_name = callee.language == Language::C || callee.binds_to_c;
    const std::string symbol = !callee.binding.empty()    ? callee.binding
                               : is_plain_name            ? callee.name
                               : callee.container.empty() ? callee.name + "_"
                                                          : "__" + callee.container + "_MOD_" + callee.name;
    // The user's own declarations may differ from this one, so it has another name.
    Routine declared = {.name = fortran::fitted_name(
                            (language == Language::C ? "ebbtide_fortran_" : "ebbtide_c_") + callee.name),
                        .language = language,
                        .origin = Origin::External,
                        .binds_to_c = language == Language::Fortran,
                        .position = callee.position,
                        .binding = symbol};
    for (const Var& parameter : callee.parameters)
        declared.parameters.push_back(flattened(parameter, callee, language));
    if (callee.result) declared.result = flattened(callee.result, callee, language);
    return declared;
}

} // namespace

void declare_foreign_callees(Job& job) {
    Program& program = job.program;
    std::vector<std::string> keys = generated_routines(program, Language::C);
    for (const std::string& key : generated_routines(program, Language::Fortran)) keys.push_back(key);
    std::set<std::string> names;
    for (const std::string& key : keys) {
        Routine& caller = program.routines.at(key);
        for_each_stmt(caller.body, [&](Stmt& stmt) {
            if (stmt.kind != Kind::Call || stmt.runtime != Runtime::None) return;
            Routine& callee = program.routines.at(stmt.callee);
            if (callee.language == caller.language) return;
            if (callee.origin == Origin::Generated && callee.is_private) {
                job.linked_helpers.insert(stmt.callee);
                callee.is_private = false;
                callee.binds_to_c = callee.language == Language::Fortran;
            }
            stmt.callee += " declared";
            if (program.routines.contains(stmt.callee)) return;
            Routine declared = declaration_of(callee, caller.language);
            while (!names.insert(declared.name).second) declared.name += "_";
            program.routines.emplace(stmt.callee, std::move(declared));
        });
    }
}

} // namespace ebbtide::emit
