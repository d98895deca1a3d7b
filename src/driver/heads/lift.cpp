#include "driver/heads/lift.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "driver/files.h"
#include "driver/heads/excerpt.h"
#include "driver/report.h"
#include "driver/sources.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <cctype>
#include <sstream>

namespace ebbtide::driver {
using namespace ir;
namespace {

/// Of a routine that holds just the host's call of the lifted one, with the host's variables.
std::string call_key(const std::string& key) { return key + " call"; }

std::size_t find_word(const std::string& text, const std::string& word) {
    const auto is_letter = [&](std::size_t at) {
        return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) || text[at] == '_');
    };
    std::size_t at = 0;
    while ((at = text.find(word, at)) != std::string::npos &&
           (is_letter(at - 1) || is_letter(at + word.size())))
        ++at;
    return at;
}

/// The IR holds a C scalar whose address is passed on as an array of one, and an array of rows as a flat one.
std::string c_argument(const Var& own, const Var& parameter, bool is_cxx) {
    const std::string declarator = after_declared_name(own).value_or("");
    const bool has_rows = declarator.starts_with('[') || declarator.starts_with(")[");
    const bool is_array_of_one =
        own->shape.size() == 1 && own->shape[0].upper && is_constant(own->shape[0].upper, 0) && !has_rows;
    const bool is_lvalue =
        (!is_array(own) || is_array_of_one) && (own->storage == Storage::Value || own->is_cxx_reference);
    if ((is_lvalue && parameter->storage == Storage::Reference) ||
        (parameter->rebinds_argument && !own->rebinds_argument))
        return "&" + own->name;
    return (has_rows && is_handle(own) && !is_cxx ? "(void *)" : "") + own->name;
}

std::set<std::string> reached_from(const Program& program, const Block& body) {
    std::set<std::string> reached;
    for_each_stmt(body, [&](const Stmt& stmt) {
        if (!analysis::calls_routine(stmt) || reached.contains(stmt.callee)) return;
        for (const std::string& key : analysis::callees_first(program, stmt.callee)) reached.insert(key);
    });
    return reached;
}

bool is_used_as(const Block& body, const Var& var, Op op) {
    return any_stmt(body, [&](const Stmt& stmt) {
        bool found = false;
        for_each_expr(stmt, [&](const Expr& expr) {
            found =
                found || any_node(expr, [&](const Expr& node) { return node->op == op && node->var == var; });
        });
        return found;
    });
}

void make_parameter(Variable& parameter, const Var& own, const Lift& lift, const analysis::Effects& effects) {
    const bool is_c = lift.routine.language == Language::C;
    const Block& body = lift.routine.body;
    const bool is_constant = !is_array(own) && !own->object && !effects.writes.contains(own) &&
                             !is_used_as(body, own, Op::Address);
    parameter.scope = Scope::Parameter;
    parameter.generated = false;
    parameter.host = parameter.container = "";
    parameter.is_private = parameter.is_cxx_reference = parameter.is_thread_local = false;
    parameter.common = nullptr;
    parameter.values.clear();
    if (own->intent != Intent::In) parameter.intent = is_constant && !is_c ? Intent::In : Intent::Unknown;
    if (!is_handle(own))
        parameter.storage = is_c && is_constant && (own->storage == Storage::Value || own->is_cxx_reference)
                                ? Storage::Value
                                : Storage::Reference;
    else if (!is_c || effects.rebinds.contains(own))
        parameter.rebinds_argument = own->storage == Storage::Pointer || !is_c;
    else if (!own->rebinds_argument && !is_used_as(body, own, Op::IsBound))
        parameter.storage = Storage::Reference;
}

void require_distinct_names(const Lift& lift) {
    std::set<std::string> names;
    for (const Var& var : lift.shared)
        if (!names.insert(var->name).second)
            throw Refusal(var->position,
                          "the head uses two variables named " + in_quotes(var->name) +
                              ", of which only one can be passed to it",
                          "rename one of them");
}

/// What is lifted from a routine that could not be lowered exists nowhere, so it cannot just be called.
void require_printable_callees(const Program& program, const Block& body) {
    std::vector<Diagnostic> errors;
    for (const std::string& key : reached_from(program, body))
        if (const Routine& callee = program.routines.at(key); callee.origin == Origin::Generated)
            errors.insert(errors.end(), callee.unsupported.begin(), callee.unsupported.end());
    refuse_if_any(errors);
}

} // namespace

void add_lifted(Program& program, const std::string& key, Lift lift) {
    require_distinct_names(lift);
    require_printable_callees(program, lift.routine.body);
    const analysis::Effects effects = analysis::EffectAnalysis(program).of(lift.routine.body);
    const VarSet named = variables_of(lift.routine.body);
    VarSet roots(lift.shared.begin(), lift.shared.end());
    for (const Var& var : named)
        if (!var->owner && (var->scope == Scope::Local || var->scope == Scope::Parameter)) roots.insert(var);
    VarMap<Var> renamed;
    copy_variables(roots, renamed);
    for (const auto& [own, copy] : renamed) {
        if (!is_handle(own)) copy->storage = Storage::Value;
        copy->scope = Scope::Local;
    }

    Routine& routine = lift.routine;
    std::vector<Expr> arguments;
    for (const Var& own : lift.shared) {
        const Var& parameter = routine.parameters.emplace_back(renamed.at(own));
        make_parameter(*parameter, own, lift, effects);
        if (const auto known = lift.bounds.find(own);
            known != lift.bounds.end() && (!is_handle(parameter) || effects.rebinds.contains(own)))
            for (std::size_t k = 0; k < known->second.size(); ++k)
                parameter->shape[k] = {rename(known->second[k].lower, renamed),
                                       rename(known->second[k].upper, renamed)};
        arguments.push_back(address(own));
    }
    for (const Var& var : named)
        if (const Var& root = root_of(var); var != root && roots.contains(root))
            renamed[var] = counterpart(var, root, renamed.at(root));
    rename(routine.body, renamed);
    refresh_labels(routine.body);
    routine.origin = Origin::Generated;
    program.routines[call_key(key)] = {.name = routine.name + "_call",
                                       .language = routine.language,
                                       .origin = Origin::Generated,
                                       .is_private = true,
                                       .body = {call(key, std::move(arguments))}};
    program.routines[key] = std::move(routine);
}

void require_no_overlap(const Block& host, const std::vector<Var>& shared,
                        const std::function<bool(const Stmt&)>& matters) {
    std::vector<const Stmt*> bindings;
    for_each_stmt(host, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Bind && stmt.value && stmt.value->var && !analysis::moves_allocation(stmt) &&
            is_real(stmt.target->type))
            bindings.push_back(&stmt);
    });
    // With all that it may have been set from.
    const auto sources_of = [&](const Var& pointer) {
        VarSet sources{pointer};
        for (std::size_t known = 0; known != sources.size();) {
            known = sources.size();
            for (const Stmt* binding : bindings)
                if (sources.contains(binding->target->var)) sources.insert(binding->value->var);
        }
        return sources;
    };
    const auto is_outer = [&](const Var& var) { return std::ranges::count(shared, root_of(var)) > 0; };
    for (const Stmt* binding : bindings) {
        const Var& pointer = binding->target->var;
        if (!matters(*binding) || !is_outer(pointer) || sources_of(binding->value->var).contains(pointer))
            continue;
        VarSet others = sources_of(binding->value->var);
        for (const Stmt* other : bindings)
            if (same(other->value, binding->value) &&
                !sources_of(other->value->var).contains(other->target->var))
                others.insert(other->target->var);
        for (const Var& other : others)
            if (other != pointer && is_outer(other))
                throw Refusal(binding->position,
                              "the lines of the head use both " + in_quotes(pointer->name) + " and " +
                                  in_quotes(other->name) + ", which share elements",
                              "begin them at this statement, or before it");
    }
}

bool has_word(const std::string& text, const std::string& word) {
    return find_word(text, word) != std::string::npos;
}

std::optional<std::string> after_declared_name(const Var& var) {
    if (!var->position.file) return std::nullopt;
    std::istringstream lines(try_read_file(*var->position.file).value_or(""));
    std::string line;
    for (int number = 0; number < var->position.line; ++number) std::getline(lines, line);
    line.erase(0, std::min<std::size_t>(std::max(var->position.column, 1) - 1, line.size()));
    const std::size_t at = find_word(line, var->name);
    if (at == std::string::npos) return std::nullopt;
    return joined(split(line.substr(at + var->name.size()), " \t"), "");
}

bool is_hosts_own(const Program& program, const Var& global, const std::string& host, const Block& body) {
    return global->scope == Scope::Global && !global->host.empty() && global->host == host &&
           !global->common && std::ranges::none_of(reached_from(program, body), [&](const std::string& key) {
               return variables_of(program.routines.at(key)).contains(global);
           });
}

std::string internal_key(const std::string& key) { return key + " lifted"; }

void lift_internal(Program& program, const std::string& key) {
    const Routine& internal = program.routines.at(key);
    refuse_if_any(internal.unsupported);
    if (internal.first_statement.line == 0)
        throw Refusal(internal.position,
                      "this internal procedure has no statement before which its derivative can run",
                      "name its host, or move it into a module");
    Lift lift{.routine = {.name = internal.name,
                          .container = internal.container,
                          .language = internal.language,
                          .body = internal.body,
                          .position = internal.position,
                          .submodule = internal.submodule,
                          .first_statement = internal.first_statement,
                          .end = internal.end,
                          .excerpt = Excerpt{key, internal.first_statement, {}}},
              .shared = internal.parameters};
    for (const Var& var : variables_of(internal))
        if (!var->owner && (is_hosts_own(program, var, internal.host, internal.body) ||
                            is_hosts_own(program, var, key, internal.body)))
            lift.shared.push_back(var);
    if (internal.result) lift.shared.push_back(internal.result);
    add_lifted(program, internal_key(key), std::move(lift));
}

std::vector<std::string> arguments_in_host(const Program& program, const std::string& key) {
    const Routine& lifted = program.routines.at(key);
    const std::vector<Expr>& arguments = program.routines.at(call_key(key)).body.front().arguments;
    std::vector<std::string> texts;
    const bool in_cxx = lifted.position.file && is_cxx(*lifted.position.file);
    for (std::size_t k = 0; k < arguments.size() && !arguments[k]->var->owner; ++k) {
        const Var& own = arguments[k]->var;
        texts.push_back(lifted.language == Language::C ? c_argument(own, lifted.parameters[k], in_cxx)
                                                       : own->name);
    }
    return texts;
}

} // namespace ebbtide::driver
