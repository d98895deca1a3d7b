#include "transform/second_order/guards.h"

#include "analysis/activity.h"
#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/second_order/marks.h"
#include "transform/second_order/saved_pointers.h"

#include <algorithm>

namespace ebbtide::transform {

using namespace ir;

namespace {

/// The parameters that its original lacks; without the original, those that are named after another.
VarSet derivative_parameters(const Program& source, const Routine& derivative) {
    const std::size_t cut = derivative.name.rfind('_');
    const std::string stem = derivative.name.substr(0, cut);
    const char letter = derivative.name[cut + 1];
    const auto original = std::ranges::find_if(source.routines, [&](const auto& entry) {
        const Routine& routine = entry.second;
        return routine.name == stem && routine.origin == Origin::User &&
               routine.container == derivative.container;
    });
    VarSet found;
    std::string previous;
    for (const Var& parameter : derivative.parameters) {
        if (parameter->owner) continue;
        const std::string name = without_number(parameter->name);
        const std::string base = name.substr(0, name.size() - 1);
        const auto is_namesake = [&](const Var& other) { return other->name == parameter->name; };
        const bool is_new = original != source.routines.end()
                                ? std::ranges::none_of(original->second.parameters, is_namesake)
                                : base == previous || base == stem || source.reserved_names.contains(base);
        if (is_new && name.ends_with(letter)) found.insert(parameter);
        previous = parameter->name;
    }
    return found;
}

/// The variables in which the code is linear: its derivatives, and all that is computed from them.
class Weights {
public:
    Weights(const Program& program, const std::vector<std::string>& parts, VarSet seeds)
        : all_(std::move(seeds)) {
        std::map<std::string, Var> saved;
        for (const std::string& key : parts)
            for_each_stmt(program.routines.at(key).body, [&](const Stmt& stmt) {
                if (stmt.kind == Kind::Assign) flow(stmt.value, stmt.target->var);
                if (stmt.kind == Kind::Bind && stmt.value && stmt.value->var)
                    share(stmt.target->var, stmt.value->var);
                if (const Var handle = handle_on_tape(stmt); handle && is_real(handle->type))
                    share(handle, saved.try_emplace(name_on_tape(handle), handle).first->second);
                if (analysis::calls_routine(stmt) && std::ranges::count(parts, stmt.callee) > 0)
                    add_call(stmt, program.routines.at(stmt.callee));
            });
        for (std::vector<Var> waiting(all_.begin(), all_.end()); !waiting.empty();) {
            const std::vector<Var>& next = flows_[waiting.back()];
            waiting.pop_back();
            for (const Var& var : next)
                if (all_.insert(var).second) waiting.push_back(var);
        }
    }

    bool is_weight(const Expr& value) const {
        return std::ranges::any_of(analysis::differentiable_reads(value),
                                   [&](const Var& var) { return all_.contains(root_of(var)); });
    }

private:
    void flow(const Expr& value, const Var& target) {
        for (const Var& var : analysis::differentiable_reads(value))
            flows_[root_of(var)].push_back(root_of(target));
    }

    void share(const Var& a, const Var& b) {
        flows_[root_of(a)].push_back(root_of(b));
        flows_[root_of(b)].push_back(root_of(a));
    }

    void add_call(const Stmt& call, const Routine& callee) {
        for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k) {
            if (call.arguments[k]->op == Op::Address)
                share(callee.parameters[k], call.arguments[k]->var);
            else
                flow(call.arguments[k], callee.parameters[k]);
        }
    }

    VarSet all_;
    VarMap<std::vector<Var>> flows_;
};

/// The real that `test` finds to be zero if it has this outcome; or null. Fortran writes `abs(x) <= 0`.
Expr zero_if(const Expr& test, bool outcome) {
    if (test->op == Op::Not) return zero_if(test->operands[0], !outcome);
    if (!is_comparison(test->op) || !is_real(test->operands[0]->type) || !is_constant(test->operands[1], 0))
        return nullptr;
    const Expr& value = test->operands[0];
    // With several directions, a weight and its coefficient are tested together.
    if (outcome && test->op == Op::LessEqual && value->op == Op::Min && value->operands[0]->op == Op::Abs &&
        value->operands[1]->op == Op::Abs)
        return value;
    if (test->op == (outcome ? Op::Equal : Op::NotEqual)) return value;
    return value->op == Op::Abs && test->op == (outcome ? Op::LessEqual : Op::Greater) ? value->operands[0]
                                                                                       : nullptr;
}

Expr is_nan(const Expr& value) { return apply(Op::NotEqual, {value, value}); }

/// Whether `value` has the factor `weight`.
bool is_multiple(const Expr& value, const Expr& weight) {
    const auto has_it = [&](const Expr& operand) { return is_multiple(operand, weight); };
    if (same(value, weight)) return true;
    if (value->op == Op::Mul) return std::ranges::any_of(value->operands, has_it);
    return (value->op == Op::Neg || value->op == Op::Div || value->op == Op::Convert) &&
           has_it(value->operands[0]);
}

class Opener {
public:
    Opener(const Weights& weights, std::vector<Diagnostic>& errors) : weights_(weights), errors_(errors) {}

    Block run(Block block) {
        Block result;
        for (Stmt& stmt : block) {
            stmt.body = run(std::move(stmt.body));
            stmt.otherwise = run(std::move(stmt.otherwise));
            position_ = stmt.position;
            if (stmt.kind == Kind::If && add_branch(stmt, result)) continue;
            replace_exprs(stmt, [&](const Expr& expr) { return opened(expr); });
            result.push_back(std::move(stmt));
        }
        return result;
    }

private:
    /// A test that has `outcome` if a weight is zero, as the part that asks that and the rest.
    struct Parts {
        Expr is_zero = boolean(false);
        Expr rest = boolean(false);
    };

    void split(const Expr& test, bool outcome, const Expr& guarded, Parts& parts) const {
        if (test->op == (outcome ? Op::Or : Op::And)) {
            for (const Expr& operand : test->operands) split(operand, outcome, guarded, parts);
            return;
        }
        const Expr zero = zero_if(test, outcome);
        const bool is_guard = zero && (weights_.is_weight(zero) || (guarded && is_multiple(guarded, zero)));
        Expr& part = is_guard ? parts.is_zero : parts.rest;
        part = apply(Op::Or, {part, outcome ? test : negation(test)});
    }

    Expr opened(const Expr& node) {
        if (is_comparison(node->op) && !same(node->operands[0], node->operands[1]) &&
            std::ranges::any_of(node->operands, [&](const Expr& side) { return weights_.is_weight(side); }))
            errors_.push_back({position_,
                               "this tests the value of a derivative, and cannot be differentiated again",
                               "make the routine linear in its derivatives"});
        std::vector<Expr> operands = node->operands;
        Parts parts;
        if (node->op == Op::Select && is_real(node->type) && is_constant(operands[1], 0)) {
            split(operands[0], true, operands[2], parts);
            operands[0] = parts.rest;
        }
        for (Expr& operand : operands) operand = opened(operand);
        if (!is_constant(parts.is_zero, 0))
            operands[0] = apply(Op::Or, {operands[0], both(parts.is_zero, is_nan(operands[2]))});
        return operands == node->operands ? node : rebuild(node, std::move(operands));
    }

    /// Returns whether it has added what stands for the branch.
    bool add_branch(Stmt& branch, Block& out) {
        const Stmt* only =
            branch.otherwise.empty() && branch.body.size() == 1 && branch.body[0].kind == Kind::Assign
                ? branch.body.data()
                : nullptr;
        if (only != nullptr && only->accumulate && same(zero_if(branch.value, false), only->value)) {
            out.push_back(if_then(test_for(Mark::UnlessZero), std::move(branch.body), {}, branch.position));
            return true;
        }
        if (only != nullptr && restores_if_changed(branch.value, *only)) {
            Stmt twin = if_then(test_for(Mark::DerivativesOnly), branch.body, {}, branch.position);
            append(out, {std::move(branch), std::move(twin)});
            return true;
        }
        for (const bool outcome : {true, false}) {
            Parts parts;
            split(branch.value, outcome, nullptr, parts);
            if (is_constant(parts.is_zero, 0)) continue;
            const Expr is_zero = load(temporary("unweighted", Type::Bool));
            out.push_back(assign(is_zero, parts.is_zero, branch.position));
            if (!outcome) std::swap(branch.body, branch.otherwise);
            for_each_stmt(branch.otherwise, [&](Stmt& stmt) {
                if (stmt.kind == Kind::Assign && weights_.is_weight(stmt.value))
                    stmt.value =
                        select(both(is_zero, is_nan(stmt.value)), number(0, stmt.value->type), stmt.value);
            });
            branch.value = opened(parts.rest);
            if (is_constant(branch.value, 0))
                append(out, std::move(branch.otherwise));
            else
                out.push_back(std::move(branch));
            return true;
        }
        return false;
    }

    /// A checkpoint puts an argument back only if it differs, but its derivative may differ even so.
    static bool restores_if_changed(const Expr& test, const Stmt& assignment) {
        const auto has = [&](Op op) {
            const Expr wanted = apply(op, {assignment.value, assignment.target});
            return any_node(test, [&](const Expr& node) { return same(node, wanted); });
        };
        return !assignment.accumulate && is_real(assignment.target->type) && has(Op::LessEqual) &&
               has(Op::GreaterEqual);
    }

    const Weights& weights_;
    std::vector<Diagnostic>& errors_;
    Position position_;
};

} // namespace

bool is_named_as_derivative(const Routine& routine) {
    const std::string name = without_number(routine.name);
    return std::ranges::any_of(std::vector{"_d", "_b", "_dv", "_bv"},
                               [&](const char* ending) { return name.ends_with(ending); });
}

void open_guards(Program& program, const Program& source, const std::string& derivative) {
    // The user's own routines are called with values and with derivatives alike, and have no guards.
    std::vector<std::string> parts = analysis::callees_first(program, derivative);
    std::erase_if(parts, [&](const std::string& key) {
        const Routine& routine = program.routines.at(key);
        const std::string name = without_number(routine.name);
        const auto has = [&](const char* piece) { return name.find(piece) != std::string::npos; };
        return !is_named_as_derivative(routine) && !name.ends_with("_loop") && !has("_fwd") && !has("_bwd") &&
               !has("_again") && !has("_logged");
    });
    const Weights weights(program, parts, derivative_parameters(source, program.routines.at(derivative)));
    std::vector<Diagnostic> errors;
    for (const std::string& key : parts) {
        Block& body = program.routines.at(key).body;
        body = Opener(weights, errors).run(std::move(body));
    }
    if (!errors.empty()) throw Refusal(std::move(errors));
}

} // namespace ebbtide::transform
