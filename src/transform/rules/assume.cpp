#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/rules/names.h"
#include "transform/rules/stop.h"
#include "transform/rules/user_rules.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace ebbtide::transform {
using namespace ir;
namespace {

Expr parse_value(const std::string& given, Type type) {
    std::string text = lower_case(given);
    if (text == "true" || text == ".true.") text = "1";
    if (text == "false" || text == ".false.") text = "0";
    std::ranges::replace(text, 'd', 'e');
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (text.empty() || *end != '\0' || !(std::abs(value) < (is_real(type) ? 1e300 : 9e15))) return nullptr;
    if (type == Type::Bool && value != 0 && value != 1) return nullptr;
    const Expr constant = number(value, type);
    return is_real(type) || is_constant(constant, value) ? constant : nullptr;
}

/// One assumption, over all that the heads reach.
class Assumption {
public:
    Assumption(Program& program, const std::vector<std::string>& heads, std::string text)
        : program_(program), heads_(heads), text_(std::move(text)) {
        std::set<std::string> seen;
        for (const std::string& head : heads)
            for (const std::string& key : analysis::callees_first(program, head))
                if (seen.insert(key).second) reached_.push_back(key);
    }

    void run() {
        const std::size_t equals = text_.find('=');
        if (equals == std::string::npos) refuse({}, "has no value", "write --assume flag=false");
        const VarSet named = variables_named(program_, heads_, text_.substr(0, equals));
        if (named.empty()) refuse({}, "names no variable that the head reaches", "write it as in the source");
        for (const Var& var : named) {
            if (is_array(var) || var->type == Type::Object || var->scope == Scope::Constant ||
                var->is_optional)
                refuse(var->position, "names an array, a record, a constant or an optional argument",
                       "name a logical or numeric scalar variable");
            values_[var] = parse_value(text_.substr(equals + 1), var->type);
            if (!values_[var])
                refuse(var->position, "gives a value that the variable cannot have",
                       "write true, false or a number");
            if (var->scope == Scope::Global || (var->scope == Scope::Parameter && is_of_a_head(var)))
                at_entry_.insert(var);
        }
        std::map<std::string, VarSet> guarded;
        for (const std::string& head : heads_)
            for (const std::string& key : analysis::callees_first(program_, head))
                for (const Var& var : variables_of(program_.routines.at(key)))
                    if (at_entry_.contains(var) && (var->scope == Scope::Global || key == head)) {
                        guarded[head].insert(var);
                        homes_.emplace(var, key);
                    }
        follow_into_callees();
        for (const std::string& key : reached_)
            fold(program_.routines.at(key).body, program_.routines.at(key));
        refuse_changes();
        for (const auto& [head, variables] : guarded)
            for (const Var& var : variables) {
                Stmt test = entry_guard(var, head);
                Block& body = program_.routines.at(head).body;
                body.insert(body.begin(), std::move(test));
            }
    }

private:
    [[noreturn]] void refuse(const Position& position, const std::string& fault,
                             const std::string& remedy) const {
        throw Refusal(position, "--assume " + text_ + " " + fault, remedy);
    }

    bool is_of_a_head(const Var& var) const {
        return std::ranges::any_of(heads_, [&](const std::string& head) {
            return std::ranges::count(program_.routines.at(head).parameters, var) > 0;
        });
    }

    /// A parameter has the value too if every call gives it a variable that is tested on entry.
    void follow_into_callees() {
        const analysis::EffectAnalysis effects(program_);
        for (bool changed = true; changed;) {
            VarMap<Expr> given;
            VarSet spoilt;
            for (const std::string& key : reached_)
                for_each_stmt(program_.routines.at(key).body, [&](const Stmt& call) {
                    if (!analysis::calls_routine(call)) return;
                    const Routine& callee = program_.routines.at(call.callee);
                    for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size());
                         ++k) {
                        const Var& parameter = callee.parameters[k];
                        const Var source = call.arguments[k] ? call.arguments[k]->var : nullptr;
                        const bool is_plain = source && (call.arguments[k]->op == Op::Load ||
                                                         call.arguments[k]->op == Op::Address);
                        if (is_plain && at_entry_.contains(source) && !is_array(parameter) &&
                            !is_of_a_head(parameter) && !effects.of(callee.body).writes.contains(parameter))
                            given[parameter] = values_.at(source);
                        else
                            spoilt.insert(parameter);
                    }
                });
            changed = false;
            for (const auto& [parameter, value] : given)
                if (!spoilt.contains(parameter) && values_.emplace(parameter, value).second)
                    changed = at_entry_.insert(parameter).second;
        }
    }

    Stmt guard(const Var& var, const Routine& routine, const Position& position) const {
        const Expr& value = values_.at(var);
        const Expr differs = var->type != Type::Bool ? apply(Op::NotEqual, {load(var), value})
                             : is_constant(value, 0) ? load(var)
                                                     : negation(load(var));
        return if_then(differs,
                       {stop_with("this derivative was made with --assume " + text_, routine.language)}, {},
                       position);
    }

    /// A private global is tested beside a routine that can name it.
    Stmt entry_guard(const Var& var, const std::string& head) {
        const Routine& home = program_.routines.at(homes_.at(var));
        if (var->scope != Scope::Global || (!var->is_private && var->host.empty()) || homes_.at(var) == head)
            return guard(var, program_.routines.at(head), program_.routines.at(head).position);
        const std::string key = "assumption " + std::to_string(var->id);
        program_.routines[key] = {.name = "test_" + (var->field ? var->field : var)->name,
                                  .container = home.container,
                                  .language = home.language,
                                  .origin = Origin::Generated,
                                  .is_private = true,
                                  .body = {guard(var, home, home.position)},
                                  .position = home.position,
                                  .submodule = home.submodule};
        return call(key, {}, nullptr, program_.routines.at(head).position);
    }

    void fold(Block& block, const Routine& routine) {
        Block result;
        for (Stmt& stmt : block) {
            fold(stmt.body, routine);
            fold(stmt.otherwise, routine);
            const Expr test = stmt.kind == Kind::If ? substitute(stmt.value, values_) : nullptr;
            if (!test || same(test, stmt.value)) {
                result.push_back(std::move(stmt));
                continue;
            }
            for (const Var& var : variables_of(stmt.value)) {
                if (!values_.contains(var) || at_entry_.contains(var)) continue;
                // The routine's own copy runs wherever it carries no derivative, and that has no guard.
                if (std::ranges::none_of(heads_, [&](const std::string& head) {
                        return &program_.routines.at(head) == &routine;
                    }))
                    refuse(stmt.position, "names a variable of '" + routine.name + "', which is no head",
                           "name the argument of the head, or the global, that it comes from");
                result.push_back(guard(var, routine, stmt.position));
            }
            stmt.value = test;
            if (integer_value(test))
                append(result, std::move(is_constant(test, 0) ? stmt.otherwise : stmt.body));
            else
                result.push_back(std::move(stmt));
        }
        block = std::move(result);
    }

    void refuse_changes() const {
        const analysis::EffectAnalysis effects(program_);
        for (const std::string& key : reached_)
            for_each_stmt(program_.routines.at(key).body, [&](const Stmt& stmt) {
                analysis::Effects own;
                effects.add_own(stmt, own);
                for (const Var& var : own.writes) {
                    // That a library may name any global is no reason to doubt the user's word.
                    const bool is_assumed =
                        analysis::calls_routine(stmt) && !variables_of(stmt).contains(var);
                    const bool keeps_it = stmt.kind == Kind::Assign && !stmt.accumulate &&
                                          values_.contains(var) && same(stmt.value, values_.at(var));
                    if (at_entry_.contains(var) && !is_assumed && !keeps_it)
                        refuse(stmt.position, "names a variable that may change here",
                               "assume only what holds for the whole call");
                }
            });
    }

    Program& program_;
    const std::vector<std::string>& heads_;
    std::string text_;
    std::vector<std::string> reached_;
    VarMap<Expr> values_;
    VarSet at_entry_; ///< One test on entry to the head covers these.
    VarMap<std::string> homes_;
};

} // namespace

void assume(Program& program, const std::vector<std::string>& heads,
            const std::vector<std::string>& assumptions) {
    std::vector<Diagnostic> errors;
    for (const std::string& text : assumptions) {
        try {
            Assumption(program, heads, without_blanks(text)).run();
        } catch (const Refusal& refusal) {
            errors.insert(errors.end(), refusal.errors.begin(), refusal.errors.end());
        }
    }
    if (!errors.empty()) throw Refusal(std::move(errors));
}

} // namespace ebbtide::transform
