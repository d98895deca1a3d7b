#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/rules/names.h"
#include "transform/rules/skeleton.h"
#include "transform/rules/user_rules.h"

#include <algorithm>
#include <sstream>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// `name(of)/(wrt)`
struct RuleText {
    std::string name;
    std::vector<std::string> of, wrt;
};

std::vector<std::string> split(const std::string& list) {
    std::vector<std::string> names;
    std::istringstream stream(list);
    for (std::string name; std::getline(stream, name, ',');) names.push_back(name);
    return names;
}

std::optional<RuleText> parse(const std::string& given) {
    const std::string text = without_blanks(given);
    const std::size_t open = text.find('(');
    const std::size_t middle = text.find(")/(");
    if (open == 0 || open >= middle || middle == std::string::npos || !text.ends_with(')'))
        return std::nullopt;
    RuleText rule{text.substr(0, open), split(text.substr(open + 1, middle - open - 1)),
                  split(text.substr(middle + 3, text.size() - middle - 4))};
    return rule.of.empty() || rule.wrt.empty() ? std::nullopt : std::optional(rule);
}

std::string suffix_of(Mode mode) { return mode == Mode::Tangent ? "_d" : "_b"; }

bool is_passed_alike(const Var& wanted, const Var& found, Language language) {
    if (wanted->type != found->type ||
        (wanted->storage == Storage::Value) != (found->storage == Storage::Value))
        return false;
    if (wanted->type == Type::Object) return true;
    // A C pointer does not tell whether it has one element or many.
    if (language == Language::C)
        return wanted->links == found->links && std::max<std::size_t>(wanted->shape.size(), 1) ==
                                                    std::max<std::size_t>(found->shape.size(), 1);
    return is_array(wanted) == is_array(found) && wanted->assumed_shape == found->assumed_shape &&
           (!wanted->assumed_shape || wanted->shape.size() == found->shape.size());
}

class RuleAdder {
public:
    RuleAdder(Program& program, RuleText text) : program_(program), text_(std::move(text)) {}

    void add() {
        std::vector<std::string> keys = routines_named(program_, text_.name);
        std::erase_if(keys, [&](const std::string& key) { return program_.routines.at(key).is_passive; });
        // A front end declares a routine once for each way in which it is called.
        const auto is_another = [&](const std::string& key) {
            const Routine& first = program_.routines.at(keys[0]);
            const Routine& other = program_.routines.at(key);
            return other.name != first.name || other.container != first.container ||
                   (other.origin != Origin::External && other.position.line != first.position.line);
        };
        if (keys.empty() || std::ranges::any_of(keys, is_another)) {
            std::string candidates;
            for (const std::string& key : keys) candidates += " " + key;
            throw Refusal(
                {},
                "--rule names '" + text_.name +
                    (keys.empty() ? "', which the files neither define nor call" : "', which is ambiguous"),
                keys.empty() ? "write it as in the source" : "name one of:" + candidates);
        }
        for (const std::string& key : keys) add_to(key);
        const Routine& original = program_.routines.at(keys[0]);
        for (const std::string& key : with_variants(program_, keys)) {
            Routine& copy = program_.routines.at(key);
            const auto is_alike = [&](const Var& a, const Var& b) {
                return is_passed_alike(a, b, copy.language);
            };
            if (copy.rule) continue;
            if (!std::ranges::equal(original.parameters, copy.parameters, is_alike))
                throw Refusal(
                    original.position,
                    "'" + original.name +
                        "' is given a routine, or two pointers into one array, so it cannot have a rule",
                    "give the rule to a routine that calls it");
            copy.rule = original.rule;
        }
    }

private:
    void add_to(const std::string& key) {
        Routine& routine = program_.routines.at(key);
        Rule rule{.tangent = find_derivative(routine, Mode::Tangent),
                  .adjoint = find_derivative(routine, Mode::Adjoint)};
        const Stmt* call = first_call(key);
        const bool is_undeclared = routine.origin == Origin::External && call != nullptr &&
                                   (routine.parameters.size() != call->arguments.size() ||
                                    (!routine.parameters.empty() && routine.parameters[0]->name == "arg1"));
        if (is_undeclared && !declare_by_derivative(routine, rule, *call)) declare_by_call(routine, *call);
        rule.wrt = positions_of(routine, text_.wrt);
        rule.of = positions_of(routine, text_.of);
        check_outputs(routine, rule);
        if (rule.tangent.empty() && rule.adjoint.empty())
            throw Refusal(routine.position,
                          "'" + routine.name + "' has a rule, but the files have neither '" + routine.name +
                              "_d' nor '" + routine.name + "_b'",
                          "write one or both, and add their file to the command:\n" +
                              skeleton_of(routine, rule, Mode::Tangent) + "\n\n" +
                              skeleton_of(routine, rule, Mode::Adjoint));
        std::vector<Diagnostic> errors;
        for (const Mode mode : {Mode::Tangent, Mode::Adjoint}) check_signature(routine, rule, mode, errors);
        if (!errors.empty()) throw Refusal(std::move(errors));
        routine.rule = rule;
        // They are called as they stand, so no pass may change their parameters.
        for (const std::string& own : {rule.tangent, rule.adjoint})
            if (!own.empty() && first_call(own) == nullptr) program_.routines.at(own).is_passive = true;
        borrow_extents(routine, rule);
    }

    std::string find_derivative(const Routine& routine, Mode mode) const {
        std::string found;
        for (const auto& [key, other] : program_.routines)
            if (other.name == routine.name + suffix_of(mode) && other.origin != Origin::Generated &&
                (found.empty() || other.container == routine.container))
                found = key;
        return found;
    }

    const Stmt* first_call(const std::string& key) const {
        const Stmt* found = nullptr;
        for (const auto& entry : program_.routines)
            for_each_stmt(entry.second.body, [&](const Stmt& stmt) {
                if (found == nullptr && analysis::calls_routine(stmt) && stmt.callee == key) found = &stmt;
            });
        return found;
    }

    bool is_listed(const std::string& name, Language language) const {
        const auto is_it = [&](const std::string& given) { return is_spelt(given, name, language); };
        return std::ranges::any_of(text_.wrt, is_it) || std::ranges::any_of(text_.of, is_it);
    }

    static void declare_result(Routine& routine, const Stmt& call) {
        if (call.target && !routine.result) routine.result = temporary(routine.name, call.target->type);
    }

    /// Fortran can call a routine without an interface. The user's derivative then has its parameters.
    bool declare_by_derivative(Routine& routine, const Rule& rule, const Stmt& call) const {
        if (rule.tangent.empty() && rule.adjoint.empty()) return false;
        VarMap<Var> renamed;
        const Routine model =
            clone(program_.routines.at(rule.tangent.empty() ? rule.adjoint : rule.tangent), renamed);
        std::vector<Var> parameters;
        for (std::size_t k = 0; k < model.parameters.size() && parameters.size() < call.arguments.size();
             ++k) {
            parameters.push_back(model.parameters[k]);
            if (is_listed(model.parameters[k]->name, routine.language)) ++k;
        }
        for (std::size_t k = 0; k < call.arguments.size(); ++k)
            if (k >= parameters.size() || parameters[k]->type != call.arguments[k]->type) return false;
        // The adjoint may only read what the original writes.
        for (const Var& parameter : parameters)
            if (rule.tangent.empty()) parameter->intent = Intent::Unknown;
        routine.parameters = std::move(parameters);
        declare_result(routine, call);
        return true;
    }

    static void declare_by_call(Routine& routine, const Stmt& call) {
        routine.parameters.clear();
        for (const Expr& argument : call.arguments) {
            const bool is_run = argument->op == Op::Address && is_array(argument->var);
            const auto has_its_name = [&](const Var& other) { return other->name == argument->var->name; };
            const bool is_named = argument->var && !argument->var->owner &&
                                  std::ranges::none_of(routine.parameters, has_its_name);
            routine.parameters.push_back(make_variable(
                {.name = is_named ? argument->var->name : "a" + std::to_string(routine.parameters.size() + 1),
                 .type = argument->type,
                 .scope = Scope::Parameter,
                 .storage = Storage::Reference,
                 .shape = std::vector<Dimension>(is_run ? 1 : 0, {integer(1), nullptr}),
                 .object = argument->var ? argument->var->object : nullptr}));
        }
        declare_result(routine, call);
    }

    static std::set<int> positions_of(const Routine& routine, const std::vector<std::string>& names) {
        std::set<int> positions;
        std::string reals;
        for (const Var& parameter : routine.parameters)
            if (is_real(parameter->type)) reals += " " + parameter->name;
        const bool returns_real =
            routine.result && is_real(routine.result->type) && !is_array(routine.result);
        for (const std::string& name : names) {
            const auto is_it = [&](const Var& var) {
                return is_real(var->type) && is_spelt(name, var->name, routine.language);
            };
            const auto found = std::ranges::find_if(routine.parameters, is_it);
            if (found != routine.parameters.end())
                positions.insert(static_cast<int>(found - routine.parameters.begin()));
            else if (returns_real && (is_it(routine.result) || name == "result" ||
                                      is_spelt(name, routine.name, routine.language)))
                positions.insert(-1);
            else
                throw Refusal(routine.position,
                              "--rule names '" + name + "', which is no real argument of '" + routine.name +
                                  "'",
                              "name any of:" + reals + (returns_real ? " result" : ""));
        }
        return positions;
    }

    static void check_outputs(const Routine& routine, const Rule& rule) {
        if (rule.wrt.contains(-1))
            throw Refusal(routine.position, "the result of '" + routine.name + "' cannot be an input",
                          "write --rule 'name(outputs)/(inputs)'");
        for (const int k : rule.of) {
            const Var parameter = k < 0 ? nullptr : routine.parameters[static_cast<std::size_t>(k)];
            if (parameter && (parameter->storage == Storage::Value || parameter->intent == Intent::In))
                throw Refusal(routine.position,
                              "'" + routine.name + "' cannot change '" + parameter->name +
                                  "', so it is no output",
                              "write --rule 'name(outputs)/(inputs)'");
        }
    }

    void check_signature(const Routine& routine, const Rule& rule, Mode mode,
                         std::vector<Diagnostic>& errors) const {
        const std::string& key = mode == Mode::Tangent ? rule.tangent : rule.adjoint;
        if (key.empty()) return;
        const Routine& found = program_.routines.at(key);
        const Routine wanted = signature_for(routine, rule, mode);
        std::string fault;
        if (found.parameters.size() != wanted.parameters.size())
            fault = "it has " + std::to_string(found.parameters.size()) + " parameters, not " +
                    std::to_string(wanted.parameters.size());
        for (std::size_t k = 0; fault.empty() && k < wanted.parameters.size(); ++k) {
            const Var& own = found.parameters[k];
            const auto has_its_name = [&](const Var& other) { return other->name == own->name; };
            if (!is_passed_alike(wanted.parameters[k], own, routine.language))
                fault = "'" + own->name + "' has another type or rank, or is passed in another way";
            else if (!has_its_name(wanted.parameters[k]) &&
                     std::ranges::any_of(wanted.parameters, has_its_name))
                fault = "'" + own->name + "' stands in the place of '" + wanted.parameters[k]->name + "'";
        }
        const auto type_of = [](const Var& result) {
            return result ? std::optional(result->type) : std::nullopt;
        };
        if (fault.empty() && type_of(found.result) != type_of(wanted.result))
            fault = wanted.result ? "it must return what '" + routine.name + "' returns"
                                  : "it must return nothing";
        if (!fault.empty())
            errors.push_back({found.position, "'" + found.name + "' does not fit its rule: " + fault,
                              "declare it so:\n" + skeleton_of(routine, rule, mode)});
    }

    /// Where the routine declares no extent, its derivatives may.
    void borrow_extents(Routine& routine, const Rule& rule) const {
        for (const std::string& key : {rule.adjoint, rule.tangent}) {
            if (key.empty()) continue;
            VarMap<Var> twins;
            std::size_t position = 0;
            for (int k = 0; k < static_cast<int>(routine.parameters.size()); ++k) {
                twins[program_.routines.at(key).parameters[position]] =
                    routine.parameters[static_cast<std::size_t>(k)];
                position += rule.wrt.contains(k) || rule.of.contains(k) ? 2 : 1;
            }
            const VarSet written = analysis::EffectAnalysis(Program{}).of(routine.body).writes;
            for (const auto& [theirs, own] : twins) {
                if (!is_array(own) || own->shape[0].upper || theirs->shape.size() != own->shape.size() ||
                    !same(theirs->shape[0].lower, own->shape[0].lower) || own->assumed_shape ||
                    is_handle(own))
                    continue;
                const Expr upper = rename(theirs->shape[0].upper, twins);
                if (!intersects(variables_of(upper), written)) own->shape[0].upper = upper;
            }
        }
    }

    Program& program_;
    RuleText text_;
};

} // namespace

void add_rules(Program& program, const std::vector<std::string>& rules) {
    std::vector<Diagnostic> errors;
    for (const std::string& given : rules) {
        try {
            const std::optional<RuleText> text = parse(given);
            if (!text)
                throw Refusal({}, "--rule '" + given + "' cannot be read",
                              "write --rule 'name(outputs)/(inputs)'");
            RuleAdder(program, *text).add();
        } catch (const Refusal& refusal) {
            errors.insert(errors.end(), refusal.errors.begin(), refusal.errors.end());
        }
    }
    if (!errors.empty()) throw Refusal(std::move(errors));
}

std::vector<std::string> rule_routines(const std::vector<std::string>& rules) {
    std::vector<std::string> names;
    for (const std::string& given : rules)
        if (const std::optional<RuleText> text = parse(given))
            for (const Mode mode : {Mode::Tangent, Mode::Adjoint})
                names.push_back(text->name.substr(text->name.rfind(':') + 1) + suffix_of(mode));
    return names;
}

} // namespace ebbtide::transform
