#include "driver/check/blame.h"

#include "analysis/calls.h"
#include "driver/check/ranks/messages.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <utility>

namespace ebbtide::driver {
using namespace ir;
namespace {

/// Each costs a build.
constexpr int most_checks = 24;

/// As a head, a routine is differentiated from its body. Only a caller uses its rule.
std::string add_caller(Program& program, const std::string& key, transform::Request& request) {
    VarMap<Var> copies;
    const Routine& callee = program.routines.at(key);
    Routine caller = clone(callee, copies);
    caller.name = "ebbtide_caller";
    caller.rule.reset();
    caller.binding.clear();
    std::vector<Expr> arguments;
    arguments.reserve(caller.parameters.size());
    for (const Var& parameter : caller.parameters)
        arguments.push_back(parameter->storage == Storage::Value && !is_array(parameter) &&
                                    parameter->type != Type::Object
                                ? load(parameter)
                                : address(parameter));
    caller.body = {
        call(key, std::move(arguments), caller.result ? load(caller.result) : nullptr, callee.position)};
    for (VarSet* listed : {&request.wrt, &request.of})
        for (const Var& var : std::exchange(*listed, {})) listed->insert(copies.at(var));
    program.routines["ebbtide_caller"] = std::move(caller);
    return "ebbtide_caller";
}

VarSet at_positions(const Routine& routine, const std::set<int>& positions) {
    VarSet variables;
    for (const int k : positions) variables.insert(k < 0 ? routine.result : routine.parameters.at(k));
    return variables;
}

class Search {
public:
    Search(const Subject& subject, const Examine& examine)
        : subject_(subject), examine_(examine), program_(*subject.original.program),
          seen_{subject.original.request.head} {}

    Diagnostic run() {
        std::string key = subject_.original.request.head;
        while (!program_.routines.at(key).rule || key == subject_.original.request.head) {
            unchecked_.clear();
            const std::optional<std::string> inner = first_wrong_below(key);
            if (!inner) break;
            key = *inner;
        }
        const Routine& routine = program_.routines.at(key);
        Diagnostic culprit{routine.position,
                           "the first routine whose derivative is wrong is " + in_quotes(routine.name)};
        if (routine.rule && key != subject_.original.request.head) {
            std::vector<std::string> names;
            for (const std::string& own : {routine.rule->tangent, routine.rule->adjoint})
                if (!own.empty()) names.push_back(in_quotes(program_.routines.at(own).name));
            culprit.remedy =
                "it has a rule, and fails '" + failed_test_ + "': look at " + joined(names, " and ");
        } else if (!unchecked_.empty()) {
            culprit.remedy = "or one of these, which could not be checked alone: " + joined(unchecked_);
        } else {
            culprit.remedy = "unless it freezes a value on purpose, this is a fault in Ebbtide; please "
                             "report it with the input";
        }
        return culprit;
    }

private:
    /// Nothing if the check cannot tell.
    std::optional<bool> is_wrong(const std::string& key) {
        const Routine& routine = program_.routines.at(key);
        if (routine.origin != Origin::User || ++checks_ > most_checks) return std::nullopt;
        std::vector<Program> programs = subject_.programs;
        Program& program = programs[&program_ - subject_.programs.data()];
        try {
            Resolved original{&program, {.head = key}};
            if (routine.rule) {
                original.request.wrt = at_positions(routine, routine.rule->wrt);
                original.request.of = at_positions(routine, routine.rule->of);
            } else {
                original = resolve(programs, {.head = key});
            }
            Subject part{programs, subject_.options, subject_.entrance, original,
                         original, original,         std::nullopt,      true};
            if (routine.rule) part.adjoint.request.head = add_caller(program, key, part.adjoint.request);
            part.adjoint.request.mode = transform::Mode::Adjoint;
            part.adjoint.request.directions = subject_.adjoint.request.directions;
            part.tangent = part.adjoint;
            part.tangent.request.mode = transform::Mode::Tangent;
            part.options.check.arrival = 1;
            part.options.check.settings.clear();
            part.options.check.extents.clear();
            const std::vector<Finding> findings = examine_(part);
            const auto failed = std::ranges::find(findings, Verdict::Failed, &Finding::verdict);
            if (failed == findings.end()) return false;
            if (!shows_fault(findings)) return std::nullopt;
            // It may start a transfer that another routine ends, or need a partner that runs other code.
            if (failed->test.ends_with(" runs") && calls_mpi({&program, key})) return std::nullopt;
            failed_test_ = failed->test;
            return true;
        } catch (const Refusal&) {
            return std::nullopt;
        }
    }

    bool may_carry_derivative(const Stmt& call) const {
        const Routine& callee = program_.routines.at(call.callee);
        if (callee.rule) return true;
        return !callee.is_passive && analysis::has_body(callee) &&
               reaches_stmt(program_, call.callee,
                            [](const Stmt& stmt) { return stmt.target && is_real(stmt.target->type); });
    }

    std::optional<std::string> first_wrong_below(const std::string& key) {
        std::vector<std::string> callees;
        for_each_stmt(program_.routines.at(key).body, [&](const Stmt& stmt) {
            if (analysis::calls_routine(stmt) && seen_.insert(stmt.callee).second &&
                may_carry_derivative(stmt))
                callees.push_back(stmt.callee);
        });
        for (const std::string& callee : callees) {
            const std::optional<bool> verdict = is_wrong(callee);
            if (verdict == true) return callee;
            if (verdict) continue;
            const Routine& routine = program_.routines.at(callee);
            unchecked_.push_back(in_quotes(routine.name) + (routine.rule ? " (which has a rule)" : ""));
            if (routine.rule) continue;
            if (std::optional<std::string> inner = first_wrong_below(callee)) return inner;
        }
        return std::nullopt;
    }

    const Subject& subject_;
    const Examine& examine_;
    const Program& program_;
    std::set<std::string> seen_;
    std::vector<std::string> unchecked_;
    std::string failed_test_;
    int checks_ = 0;
};

} // namespace

bool shows_fault(const std::vector<Finding>& findings) {
    // The runtime has then named the loop that does not converge.
    const auto blames_loop = [](const std::string& note) {
        return note.find("this fixed-point loop") != std::string::npos;
    };
    return std::ranges::any_of(findings, [&](const Finding& finding) {
        return finding.verdict == Verdict::Failed && !finding.proves_nothing &&
               std::ranges::none_of(finding.notes, blames_loop);
    });
}

Diagnostic find_culprit(const Subject& subject, const Examine& examine) {
    return Search(subject, examine).run();
}

} // namespace ebbtide::driver
