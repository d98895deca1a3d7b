#include "transform/jacobian/derivative_variables.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

bool is_address(const Expr& expr) { return expr && expr->op == Op::Address; }

bool carries(const Expr& expr) {
    return is_address(expr) ? is_derivative(expr->var) : expr && !derivatives_in(expr).empty();
}

class Marker {
public:
    explicit Marker(Program& program) : program_(program) {}

    void run(const std::string& head) {
        reached_ = {head};
        do {
            changed_ = false;
            for (const std::string& key : std::set(reached_)) {
                Routine& routine = program_.routines.at(key);
                for_each_stmt(routine.body, [&](Stmt& stmt) { visit(routine, stmt); });
            }
        } while (changed_);
    }

private:
    void mark(const Routine& routine, const Stmt& stmt, const Var& var) {
        if (is_derivative(var) || !is_real(var->type)) return;
        if (var->scope == Scope::Global ||
            (!var->generated && routine.origin == Origin::Generated && !copies_.contains(&routine)))
            throw Refusal(stmt.position,
                          "the tangent of a rule keeps a derivative in " + in_quotes(var->name) +
                              ", so its sparsity cannot be followed",
                          "keep derivatives in variables of their own");
        var->holds_derivative = changed_ = true;
    }

    void visit(const Routine& routine, Stmt& stmt) {
        if (stmt.kind == Kind::Assign && carries(stmt.value)) mark(routine, stmt, stmt.target->var);
        if (stmt.kind == Kind::Bind && is_address(stmt.value) &&
            (carries(stmt.target) || carries(stmt.value)))
            for (const Expr& end : {stmt.target, stmt.value}) mark(routine, stmt, end->var);
        if (stmt.kind == Kind::Opaque && !stmt.written.empty() &&
            std::ranges::any_of(stmt.arguments, carries) && routine.origin != Origin::Generated)
            throw Refusal(stmt.position, "this statement takes a derivative, and its sparsity cannot be told",
                          "write the rule's tangent without it");
        if (analysis::calls_routine(stmt)) visit_call(routine, stmt);
    }

    void visit_call(const Routine& routine, Stmt& call) {
        if (!analysis::has_body(program_.routines.at(call.callee))) {
            const Routine& unseen = program_.routines.at(call.callee);
            if (unseen.communication || std::ranges::none_of(call.arguments, carries)) return;
            throw Refusal(call.position.file ? call.position : routine.position,
                          "a derivative passes through " + in_quotes(unseen.name) +
                              ", whose sparsity cannot be told without its source",
                          "add its file to the command, or declare the extents of its arrays");
        }
        specialise(call);
        changed_ |= reached_.insert(call.callee).second;
        const Routine& callee = program_.routines.at(call.callee);
        for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k)
            if (is_address(call.arguments[k]) && is_derivative(callee.parameters[k]))
                mark(routine, call, call.arguments[k]->var);
        if (call.target && callee.result && is_derivative(callee.result))
            mark(routine, call, call.target->var);
    }

    /// A rule may apply one linear routine to a value and to its derivative.
    void specialise(Stmt& call) {
        const Routine& callee = program_.routines.at(call.callee);
        std::vector<std::size_t> unmarked;
        std::string key = call.callee;
        for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k) {
            if (!carries(call.arguments[k]) || is_derivative(callee.parameters[k])) continue;
            unmarked.push_back(k);
            key += " " + std::to_string(k);
        }
        if (unmarked.empty()) return;
        if (!program_.routines.contains(key)) {
            if (analysis::is_recursive(program_, call.callee))
                throw Refusal(call.position,
                              "the tangent of a rule passes a derivative to a recursive routine",
                              "leave out the rule, or write it without recursion");
            VarMap<Var> renamed;
            const Routine& copy = program_.routines[key] = clone(callee, renamed);
            for (const std::size_t k : unmarked) copy.parameters[k]->holds_derivative = true;
            copies_.insert(&copy);
        }
        call.callee = key;
    }

    Program& program_;
    std::set<std::string> reached_;
    std::set<const Routine*> copies_;
    bool changed_ = false;
};

void add_derivatives(const Expr& expr, std::vector<Expr>& found) {
    if (expr->op != Op::Load) {
        for (const Expr& operand : expr->operands) add_derivatives(operand, found);
        return;
    }
    const auto is_twin = [&](const Expr& other) { return same(other, expr); };
    if (is_derivative(expr->var) && std::ranges::none_of(found, is_twin)) found.push_back(expr);
}

} // namespace

bool is_derivative(const Var& var) {
    return is_real(var->type) && (var->holds_derivative || root_of(var)->holds_derivative);
}

std::vector<Expr> derivatives_in(const Expr& expr) {
    std::vector<Expr> found;
    add_derivatives(expr, found);
    return found;
}

void mark_derivatives(Program& program, const std::string& head) { Marker(program).run(head); }

} // namespace ebbtide::transform::sparse
