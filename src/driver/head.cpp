#include "driver/head.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "driver/heads/find_routine.h"
#include "driver/heads/lengths.h"
#include "driver/heads/paths.h"
#include "driver/report.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

/// Judges which variables of a head can be inputs and outputs.
struct Roles {
    const Routine& head;
    const analysis::Effects& effects;

    bool is_input(const Var& var) const {
        if (var->owner) return root_of(var)->intent != Intent::Out && effects.reads.contains(var);
        return !is_result(head, var) && var->intent != Intent::Out &&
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
        if (var->is_passive)
            refuse(var, "is passive, so it has no derivative",
                   "leave it out of " + flag + " or of --passive");
        if (!is_real(var->type))
            refuse(var,
                   std::string(is_integer(var->type) ? "is an integer" : "is not real") +
                       ", so it has no derivative",
                   "leave it out of " + flag);
    }

    void require_input(const Var& var) const {
        require_real(var, "--wrt");
        if (var == head.result) refuse(var, "is the function's result, not an input", "move it to --of");
        if (root_of(var)->intent == Intent::Out)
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

    /// Of `variables`, the reals in `record` that the head uses in this role.
    std::vector<Var> members_used(const Var& record, const std::vector<Var>& variables, bool as_input) const {
        std::vector<Var> used;
        for (const Var& var : variables)
            if (is_within(var, record) && may_vary(var) && (as_input ? is_input(var) : is_output(var)))
                used.push_back(var);
        return used;
    }

    std::vector<Var> inputs_in(const Var& var, const std::vector<Var>& variables) const {
        std::vector<Var> inputs = members_used(var, variables, true);
        // The signature depends on the flags alone, so a record that is not read still has its derivative.
        if (inputs.empty()) inputs = {first_real_in(var)};
        for (const Var& input : inputs) require_input(input);
        return inputs;
    }

    std::vector<Var> outputs_in(const Var& var, const std::vector<Var>& variables) const {
        std::vector<Var> outputs = members_used(var, variables, false);
        if (outputs.empty() && first_real_in(var) != var)
            refuse(var, "has no real member that " + in_quotes(head.name) + " writes, so it is not an output",
                   "--of names what the head computes, and --wrt what it computes that from");
        if (outputs.empty()) outputs = {var};
        for (const Var& output : outputs) require_output(output);
        return outputs;
    }

    static bool may_vary(const Var& var) { return is_real(var->type) && !var->is_passive; }
};

/// What stands between Tapenade's two lists, at the end of `text`: `/` after outputs, `\` or `>` after
/// inputs.
std::string divider_of(const std::string& text) {
    const std::size_t open = text.rfind('('), close = text.rfind(')', open);
    if (open == std::string::npos || close == std::string::npos) return "";
    const std::string between = trimmed(text.substr(close + 1, open - close - 1));
    // `f<double (int)>(int)` is C++.
    const bool ends_template = between == ">" && text.find('<') < close;
    return (between == "/" || between == "\\" || between == ">") && !ends_template ? between : "";
}

/// `f(double *, int)` picks a C++ overload, where `f(y)` is half of Tapenade's form.
bool ends_with_signature(const std::string& text) {
    const std::size_t open = text.find('(');
    if (open == std::string::npos || text.find('/', open) != std::string::npos || !divider_of(text).empty())
        return false;
    if (text.find_first_of("*&<:", open) != std::string::npos) return true;
    const std::set<std::string> types{"double", "float", "int",  "long", "unsigned",
                                      "bool",   "char",  "void", "const"};
    return std::ranges::any_of(split(text.substr(open), "(), \t"),
                               [&](const std::string& word) { return types.contains(word); });
}

} // namespace

Wish expand_head(Wish wish) {
    const std::string text = trimmed(wish.head);
    wish.head = text;
    if (!text.ends_with(')') || ends_with_signature(text)) return wish;
    const std::size_t second = text.rfind('(');
    const std::size_t close = text.rfind(')', second);
    const std::size_t first = text.rfind('(', close);
    const std::string divider = divider_of(text);
    if (divider.empty() || first == std::string::npos)
        throw UsageError("--head " + in_quotes(text) +
                         " is neither a name nor of the form f(outputs)/(inputs)");
    if (!wish.wrt.empty() || !wish.of.empty())
        throw UsageError("--head " + in_quotes(text) + " names inputs and outputs, so --wrt and --of cannot");
    wish.head = trimmed(text.substr(0, first));
    wish.of = split(text.substr(first, close - first), "(), \t\n");
    wish.wrt = split(text.substr(second), "(), \t\n");
    if (divider != "/") std::swap(wish.of, wish.wrt);
    return wish;
}

Resolved resolve(const std::vector<Program>& programs, const Wish& wish) {
    Resolved resolved = find_head(programs, wish.head);
    const Routine& head = resolved.head();
    refuse_if_any(head.unsupported);
    if (wish.directions > 1 && !wish.jacobian && (wish.example || head.excerpt))
        throw Refusal(head.position,
                      head.excerpt ? "a derivative that runs in place of its head has one direction"
                                   : "an example has one direction",
                      head.excerpt ? "leave out --directions, or make these lines a routine of their own"
                                   : "leave out --example or --directions");
    transform::Request& request = resolved.request;
    request.mode = wish.mode;
    request.keep_value = wish.keep_value;
    request.memory = wish.memory;
    request.directions = wish.directions;
    request.target = wish.target;
    request.is_port = wish.is_port;
    request.names_target = wish.names_target;
    request.is_tunable = wish.is_tunable;
    request.flushes_denormals = wish.flushes_denormals;
    request.lengths = given_lengths(*resolved.program, head, wish.extents);
    if (wish.is_port && head.excerpt)
        throw Refusal(head.position, "a region or an internal procedure cannot be ported by itself",
                      "port the routine that holds it");
    if (wish.is_port) return resolved;

    std::vector<Var> variables = interface_of(*resolved.program, request.head);
    if (head.result) variables.push_back(head.result);
    const analysis::EffectAnalysis effects(*resolved.program);
    const Roles roles{head, effects.of_routine(request.head)};
    std::vector<Diagnostic> errors;
    for (const std::string& name : wish.wrt)
        collect_refusal(errors, [&] {
            for (const Var& var : roles.inputs_in(find_variable(head, variables, name, "--wrt"), variables))
                request.wrt.insert(var);
        });
    for (const std::string& name : wish.of)
        collect_refusal(errors, [&] {
            for (const Var& var : roles.outputs_in(find_variable(head, variables, name, "--of"), variables))
                request.of.insert(var);
        });
    refuse_if_any(errors);

    for (const Var& var : variables) {
        if (wish.wrt.empty() && Roles::may_vary(var) && roles.is_input(var)) request.wrt.insert(var);
        if (wish.of.empty() && Roles::may_vary(var) && roles.is_output(var)) request.of.insert(var);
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

bool returns_through_argument(const Routine& routine) {
    return routine.origin == Origin::Generated && routine.host.empty() && !routine.aliases.empty() &&
           routine.name.ends_with("_into");
}

std::string users_name(const Routine& routine) {
    return returns_through_argument(routine) ? routine.name.substr(0, routine.name.rfind('_')) : routine.name;
}

std::string heading_of(const Routine& routine) {
    std::vector<std::string> names;
    for (const Var& parameter : routine.parameters)
        if (!parameter->owner) names.push_back(parameter->name);
    return routine.name + "(" + joined(names) + ")";
}

std::string name_for_user(const Routine& head, const Var& var) {
    return is_result(head, var) ? users_name(head) : var->name;
}

} // namespace ebbtide::driver
