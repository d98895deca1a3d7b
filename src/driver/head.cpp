#include "driver/head.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "driver/files.h"
#include "driver/report.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

std::string as_spelt_in(Language language, const std::string& name) {
    return language == Language::Fortran ? lower_case(name) : name;
}

bool is_in_file(const Routine& routine, const std::string& file) {
    const auto& own = routine.position.file;
    return own && (Path(*own).filename() == file || is_same_file(*own, file));
}

/// `f`, `module::f`, `::f` for one that is in no module, and any of them after `file:`.
bool answers_to(const Routine& routine, const std::string& text) {
    const std::string qualified = routine.container + "::" + routine.name;
    for (const std::string& name : {routine.name, qualified}) {
        if (!as_spelt_in(routine.language, text).ends_with(name)) continue;
        const std::string before = text.substr(0, text.size() - name.size());
        if (before.empty() ||
            (before.ends_with(':') && is_in_file(routine, before.substr(0, before.size() - 1))))
            return true;
    }
    return false;
}

std::string distinct_name(const Routine& routine) {
    if (!routine.container.empty()) return routine.container + "::" + routine.name;
    return routine.language == Language::C && routine.position.file
               ? *routine.position.file + ":" + routine.name
               : "::" + routine.name;
}

[[noreturn]] void refuse_unknown_head(const std::vector<Program>& programs, const std::string& text) {
    std::map<std::string, const Routine*> defined;
    for (const Program& program : programs)
        for (const auto& [key, routine] : program.routines) {
            if (routine.origin == Origin::External && answers_to(routine, text))
                throw Refusal(routine.position,
                              in_quotes(text) + " is declared, but its source was not given",
                              "add the file that defines it to the command");
            if (routine.origin == Origin::Generated && answers_to(routine, text))
                throw Refusal(routine.position,
                              in_quotes(text) + " is an internal procedure, which cannot be a head",
                              "name its host, or move it into a module");
            if (routine.origin == Origin::User)
                defined[text.find(':') == std::string::npos ? routine.name : distinct_name(routine)] =
                    &routine;
        }
    const std::string cause = "there is no routine named " + in_quotes(text);
    if (defined.empty()) throw Refusal({}, cause, "the files define no routine; add the one that does");
    std::vector<std::string> names;
    names.reserve(defined.size());
    for (const auto& entry : defined) names.push_back(entry.first);
    throw Refusal(defined.at(nearest_name(text, names))->position, cause,
                  suggestion(text, names, "The files define"));
}

} // namespace

Resolved find_head(const std::vector<Program>& programs, const std::string& text) {
    std::vector<Resolved> found;
    for (const Program& program : programs)
        for (const auto& [key, routine] : program.routines)
            if (routine.origin == Origin::User && answers_to(routine, text))
                found.push_back({&program, {.head = key}});
    if (found.empty()) refuse_unknown_head(programs, text);
    if (found.size() == 1) return found.front();

    std::vector<std::string> candidates;
    candidates.reserve(found.size());
    for (const Resolved& candidate : found) candidates.push_back(distinct_name(candidate.head()));
    throw Refusal(found.front().head().position, "the head " + in_quotes(text) + " is ambiguous",
                  "name one of " + joined(candidates));
}

namespace {

/// Judges which variables of a head can be inputs and outputs.
struct Roles {
    const Routine& head;
    const analysis::Effects& effects;

    bool is_input(const Var& var) const {
        return var != head.result && var->intent != Intent::Out &&
               (var->intent != Intent::Unknown || is_passed_by_value(var) || effects.reads.contains(var));
    }

    bool is_output(const Var& var) const {
        return var == head.result || effects.writes.contains(var) || effects.rebinds.contains(var);
    }

    static bool is_passed_by_value(const Var& var) {
        return var->scope == Scope::Parameter && var->storage == Storage::Value;
    }

    [[noreturn]] void refuse(const Var& var, const std::string& fault, const std::string& remedy) const {
        throw Refusal(var->position.file ? var->position : head.position,
                      in_quotes(name_for_user(head, var)) + " " + fault, remedy);
    }

    void require_real(const Var& var, const std::string& flag) const {
        if (!is_real(var->type))
            refuse(var,
                   std::string(is_integer(var->type) ? "is an integer" : "is not real") +
                       ", so it has no derivative",
                   "leave it out of " + flag);
    }

    void require_input(const Var& var) const {
        require_real(var, "--wrt");
        if (var == head.result) refuse(var, "is the function's result, not an input", "move it to --of");
        if (var->intent == Intent::Out)
            refuse(var, "is intent(out), so it has no value on entry",
                   "move it to --of, or make it intent(inout)");
    }

    void require_output(const Var& var) const {
        require_real(var, "--of");
        if (is_passed_by_value(var))
            refuse(var, "is passed by value, so it cannot be an output",
                   "leave it out of --of; a function's result goes by the function's name");
        if (!is_output(var))
            refuse(var, "is never written by " + in_quotes(head.name) + ", so it is not an output",
                   "--of names what the head computes, and --wrt what it computes that from");
    }
};

} // namespace

Wish expand_head(Wish wish) {
    const std::string text = trimmed(wish.head);
    wish.head = text;
    if (!text.ends_with(')')) return wish;
    const std::size_t inputs = text.rfind('(');
    const std::size_t close = text.rfind(')', inputs);
    const std::size_t outputs = text.rfind('(', close);
    if (inputs == std::string::npos || close == std::string::npos || outputs == std::string::npos ||
        trimmed(text.substr(close + 1, inputs - close - 1)) != "/")
        throw UsageError("--head " + in_quotes(text) +
                         " is neither a name nor of the form f(outputs)/(inputs)");
    if (!wish.wrt.empty() || !wish.of.empty())
        throw UsageError("--head " + in_quotes(text) + " names inputs and outputs, so --wrt and --of cannot");
    wish.head = trimmed(text.substr(0, outputs));
    wish.of = split(text.substr(outputs, close - outputs), "(), \t");
    wish.wrt = split(text.substr(inputs), "(), \t");
    return wish;
}

Resolved resolve(const std::vector<Program>& programs, const Wish& wish) {
    Resolved resolved = find_head(programs, wish.head);
    const Routine& head = resolved.head();
    refuse_if_any(head.unsupported);
    transform::Request& request = resolved.request;
    request.mode = wish.mode;
    request.keep_value = wish.keep_value;

    std::vector<Var> variables = interface_of(*resolved.program, request.head);
    if (head.result) variables.push_back(head.result);
    const analysis::EffectAnalysis effects(*resolved.program);
    const Roles roles{head, effects.of_routine(request.head)};
    std::vector<Diagnostic> errors;
    for (const std::string& name : wish.wrt)
        collect_refusal(errors, [&] {
            roles.require_input(*request.wrt.insert(find_variable(head, variables, name, "--wrt")).first);
        });
    for (const std::string& name : wish.of)
        collect_refusal(errors, [&] {
            roles.require_output(*request.of.insert(find_variable(head, variables, name, "--of")).first);
        });
    refuse_if_any(errors);

    for (const Var& var : variables) {
        if (wish.wrt.empty() && is_real(var->type) && roles.is_input(var)) request.wrt.insert(var);
        if (wish.of.empty() && is_real(var->type) && roles.is_output(var)) request.of.insert(var);
    }
    if (request.wrt.empty() || request.of.empty())
        throw Refusal(head.position,
                      in_quotes(head.name) + " has no real " + (request.of.empty() ? "output" : "input"),
                      "choose a head that computes reals from reals");
    return resolved;
}

std::vector<Var> interface_of(const Program& program, const std::string& head) {
    VarSet globals;
    for (const std::string& key : analysis::callees_first(program, head))
        for (const Var& var : variables_of(program.routines.at(key)))
            if (var->scope == Scope::Global) globals.insert(var);
    std::vector<Var> variables = program.routines.at(head).parameters;
    const auto first_global = variables.insert(variables.end(), globals.begin(), globals.end());
    std::stable_sort(first_global, variables.end(),
                     [](const Var& a, const Var& b) { return a->name < b->name; });
    return variables;
}

bool reaches_stmt(const Program& program, const std::string& head,
                  const std::function<bool(const Stmt&)>& test) {
    const std::vector<std::string> keys = analysis::callees_first(program, head);
    return std::any_of(keys.begin(), keys.end(),
                       [&](const std::string& key) { return any_stmt(program.routines.at(key).body, test); });
}

Var find_variable(const Routine& head, const std::vector<Var>& variables, const std::string& name,
                  const std::string& flag) {
    const std::string wanted = as_spelt_in(head.language, name);
    std::vector<Var> globals;
    std::vector<std::string> all_names;
    std::vector<std::string> qualified_names;
    for (const Var& var : variables) {
        all_names.push_back(name_for_user(head, var));
        const std::string qualified = var->container + "::" + var->name;
        const bool is_global = var->scope == Scope::Global;
        if (wanted != all_names.back() && wanted != var->name && !(is_global && wanted == qualified))
            continue;
        if (!is_global) return var; // An argument hides a global.
        globals.push_back(var);
        qualified_names.push_back(qualified);
    }
    if (globals.size() == 1) return globals.front();
    if (globals.size() > 1)
        throw Refusal(head.position, flag + " " + in_quotes(name) + " is ambiguous",
                      "name one of " + joined(qualified_names));
    throw Refusal(head.position,
                  flag + " names " + in_quotes(name) + ", which is neither an argument of " +
                      in_quotes(head.name) + " nor a global that it reaches",
                  all_names.empty() ? "it has none"
                                    : suggestion(name, all_names, in_quotes(head.name) + " has"));
}

std::string name_for_user(const Routine& head, const Var& var) {
    return var == head.result ? head.name : var->name;
}

} // namespace ebbtide::driver
