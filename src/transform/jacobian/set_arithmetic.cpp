#include "transform/jacobian/set_arithmetic.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/jacobian/derivative_variables.h"
#include "transform/jacobian/guards.h"
#include "transform/jacobian/services.h"
#include "transform/prepare/remove_jumps.h"

#include <algorithm>
#include <span>
#include <utility>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

constexpr std::size_t united_at_once = 4;

bool is_fork(const Forks& forks, const Stmt& stmt) { return !is_jump(stmt) && forks.contains(stmt.label); }

/// The expressions of the statement that a pattern routine evaluates.
std::vector<Expr> evaluated_by(const Program& program, const Forks& forks, const Stmt& stmt) {
    std::vector<Expr> all;
    const auto add = [&](const Expr& expr, bool gives_set) {
        for (const Expr& part : gives_set ? derivatives_in(expr) : std::vector{expr})
            if (part) all.push_back(part);
    };
    for_each_expr(stmt, [&](const Expr& expr) {
        bool gives_set = stmt.kind == Kind::Assign && is_derivative(stmt.target->var);
        for (std::size_t k = 0; k < stmt.arguments.size() && analysis::calls_routine(stmt); ++k) {
            const std::vector<Var>& parameters = program.routines.at(stmt.callee).parameters;
            gives_set |= &expr == &stmt.arguments[k] && expr->op != Op::Address && k < parameters.size() &&
                         is_derivative(parameters[k]);
        }
        if (&expr != &stmt.value || !is_fork(forks, stmt)) add(expr, gives_set);
    });
    if (is_fork(forks, stmt)) add(forks.at(stmt.label).test.may_hold, false);
    if (is_fork(forks, stmt)) add(forks.at(stmt.label).test.may_fail, false);
    return all;
}

std::span<const Stmt> round_of(const Stmt& loop) {
    return std::span(loop.body).first(loop.body.size() - (trailing_exit_test(loop) ? 1 : 0));
}

/// Whether all its rounds do the same: what they hand on only counts them.
bool settles(const Program& program, const Forks& forks, const Stmt& loop) {
    const Fork& fork = forks.at(loop.label);
    const auto is_carried = [&](const Expr& node) { return node->var && fork.carried.contains(node->var); };
    const auto indexes_by_carried = [&](const Expr& node) {
        return node->var && is_array(node->var) && any_node(node, is_carried);
    };
    const auto differs = [&](const Stmt& stmt) {
        const bool counts = stmt.kind == Kind::Assign && is_carried(stmt.target);
        return std::ranges::any_of(evaluated_by(program, forks, stmt), [&](const Expr& expr) {
            return counts ? any_node(expr, indexes_by_carried) : any_node(expr, is_carried);
        });
    };
    const auto is_shared = [](const Var& var) {
        return var->scope == Scope::Global || var->alias_class != 0;
    };
    const std::span<const Stmt> round = round_of(loop);
    return std::ranges::none_of(fork.carried, is_shared) &&
           !any_stmt({round.begin(), round.end()}, differs) &&
           !any_node(fork.test.may_hold, indexes_by_carried) &&
           !any_node(fork.exit.may_fail, indexes_by_carried);
}

VarMap<int> mentions_in(const Block& block) {
    VarMap<int> counts;
    for_each_stmt(block, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->var && is_derivative(node->var)) ++counts[node->var];
            });
        });
    });
    return counts;
}

Expr as_flag(const Expr& test) { return select(test, integer(1), integer(0)); }

Block if_possible(const Expr& test, Block code) {
    if (code.empty() || is_constant(test, 0)) return {};
    return is_constant(test, 1) ? std::move(code) : Block{if_then(test, std::move(code))};
}

class SetRewriter {
public:
    /// `is_doubtful` says that a fork may call the routine.
    SetRewriter(Program& program, const Forks& forks, const Routine& routine, bool is_head, bool is_doubtful)
        : program_(program), forks_(forks), language_(routine.language), is_head_(is_head),
          is_doubtful_(is_doubtful), everywhere_(mentions_in(routine.body)), in_arm_(everywhere_) {}

    Block rewrite(std::span<const Stmt> block) {
        Block out;
        for (const Stmt& stmt : block) {
            Block code = rewrite(stmt);
            for (Stmt& made : code)
                if (!made.position.file) made.position = stmt.position;
            append(out, std::move(code));
        }
        return out;
    }

private:
    Stmt service(Service which, std::vector<Expr> arguments = {}, Expr result = nullptr) {
        return call_service(program_, language_, which, std::move(arguments), std::move(result));
    }

    Block if_safe(Block code, const std::vector<Expr>& expressions) const {
        return is_doubtful_ ? guarded(std::move(code), expressions, language_, is_head_) : std::move(code);
    }

    Block rewrite(const Stmt& stmt) {
        if (stmt.kind == Kind::Assign && is_derivative(stmt.target->var)) {
            std::vector<Expr> sources =
                derivatives_in(stmt.accumulate ? add(stmt.target, stmt.value) : stmt.value);
            if (sources.size() == 1 && same(sources[0], stmt.target)) return {};
            return assign_set(stmt.target, std::move(sources));
        }
        const std::vector<Expr> evaluated = evaluated_by(program_, forks_, stmt);
        if (stmt.kind == Kind::Call) return if_safe(rewrite_call(stmt), evaluated);
        for (const Expr& expr : evaluated)
            if (!derivatives_in(expr).empty())
                throw Refusal(
                    stmt.position, "the value of a derivative steers this statement",
                    "keep the derivatives of a rule in variables of their own, and use them linearly");
        if (is_fork(forks_, stmt))
            return if_safe(stmt.kind == Kind::If ? rewrite_branch(stmt) : rewrite_rounds(stmt), evaluated);
        Stmt copy = serial(stmt);
        copy.body = forget_privates(stmt);
        append(copy.body, rewrite(stmt.body));
        copy.otherwise = rewrite(stmt.otherwise);
        // What an arm does not assign keeps its set, so it must have one.
        copy.zeroed |= stmt.kind == Kind::Allocate && is_derivative(stmt.target->var);
        return if_safe({std::move(copy)}, evaluated);
    }

    static Stmt serial(Stmt stmt) {
        stmt.parallel = {};
        stmt.remark.clear();
        if (stmt.kind == Kind::If) stmt.label = 0;
        return stmt;
    }

    /// Otherwise a scalar that only some arms assign would gather the sets of all iterations.
    Block forget_privates(const Stmt& loop) const {
        Block code;
        if (!any_stmt(loop.body, [&](const Stmt& stmt) { return is_fork(forks_, stmt); })) return code;
        for (const Var& var : loop.parallel.privates)
            if (is_derivative(var) && !is_array(var)) code.push_back(assign(load(var), number(0, var->type)));
        return code;
    }

    /// Code that leaves the union in `result`, an F64.
    Block unite(std::vector<Expr> sources, const Expr& result) {
        const std::vector<Expr> all = sources;
        Block code;
        for (bool is_first = true; !sources.empty(); is_first = false) {
            std::vector<Expr> arguments(is_first ? 0 : 1, result);
            for (; arguments.size() < united_at_once && !sources.empty(); sources.erase(sources.begin()))
                arguments.push_back(convert(sources.front(), Type::F64));
            arguments.resize(united_at_once, real(0));
            code.push_back(service(Service::Unite, std::move(arguments), result));
        }
        const std::size_t count = code.size();
        code = if_safe(std::move(code), all);
        if (count == 0 || code[0].kind == Kind::If) code.insert(code.begin(), assign(result, real(0)));
        return code;
    }

    /// Whether nothing outside the innermost arm can see it.
    bool is_confined(const Var& var) const {
        const bool is_own =
            var->scope == Scope::Local && var->storage == Storage::Value && var->alias_class == 0;
        return is_own && in_arm_.contains(var) && in_arm_.at(var) == everywhere_.at(var);
    }

    Block assign_set(const Expr& target, std::vector<Expr> sources) {
        if (!is_doubtful_ && sources.size() < 2)
            return {assign(target, sources.empty() ? number(0, target->type) : sources[0])};
        if (!is_doubtful_ && sources.size() <= united_at_once && target->type == Type::F64)
            return unite(std::move(sources), target);
        const Expr set = load(temporary("set", Type::F64));
        Block code = unite(std::move(sources), set);
        Block storing;
        if (is_doubtful_ && !is_confined(target->var))
            storing.push_back(service(Service::Overwrite, {convert(target, Type::F64), set}, set));
        storing.push_back(assign(target, set));
        append(code, if_safe(std::move(storing), {target}));
        return code;
    }

    Block rewrite_call(const Stmt& call) {
        Stmt copy = serial(call);
        Block code;
        if (!analysis::calls_routine(call)) return {copy};
        const Routine& callee = program_.routines.at(call.callee);
        for (std::size_t k = 0; k < std::min(copy.arguments.size(), callee.parameters.size()); ++k) {
            Expr& argument = copy.arguments[k];
            if (!is_derivative(callee.parameters[k]) || argument->op == Op::Address ||
                argument->op == Op::Absent)
                continue;
            const Expr set = load(temporary("set", Type::F64));
            append(code, unite(derivatives_in(argument), set));
            argument = convert(set, argument->type);
        }
        const Expr target = copy.target;
        const bool returns_set = target && target->op == Op::Load && is_derivative(target->var);
        if (returns_set) copy.target = load(temporary("returned", target->type));
        const Expr returned = copy.target;
        code.push_back(std::move(copy));
        const bool is_set = callee.result && is_derivative(callee.result);
        if (returns_set) append(code, assign_set(target, std::vector<Expr>(is_set ? 1 : 0, returned)));
        return code;
    }

    Block rewrite_arm(std::span<const Stmt> arm) {
        const bool was_doubtful = std::exchange(is_doubtful_, true);
        VarMap<int> outer = std::exchange(in_arm_, mentions_in({arm.begin(), arm.end()}));
        Block code = rewrite(arm);
        in_arm_ = std::move(outer);
        is_doubtful_ = was_doubtful;
        return code;
    }

    Block rewrite_branch(const Stmt& branch) {
        const auto& [test, exit, carried] = forks_.at(branch.label);
        // The first arm may change what the second one's test reads.
        const Expr second =
            is_constant(test.may_fail, 1) ? test.may_fail : load(temporary("may_fail", Type::Bool));
        Block code, restoring;
        if (second != test.may_fail) code.push_back(assign(second, test.may_fail));
        for (const Var& var : carried) {
            const Expr kept = load(temporary(var->name + "_kept", var->type));
            code.push_back(assign(kept, load(var)));
            restoring.push_back(assign(load(var), kept));
        }
        code.push_back(service(Service::OpenBranch, {as_flag(both(test.may_hold, second))}));
        code.back().remark = "both arms";
        append(code, if_possible(test.may_hold, rewrite_arm(branch.body)));
        if (!branch.otherwise.empty()) code.push_back(service(Service::OtherArm));
        append(code, std::move(restoring));
        append(code, if_possible(second, rewrite_arm(branch.otherwise)));
        code.push_back(service(Service::CloseBranch));
        return code;
    }

    Block rewrite_rounds(const Stmt& loop) {
        const auto& [test, exit, carried] = forks_.at(loop.label);
        const bool is_settling = settles(program_, forks_, loop);
        const Expr more = load(temporary("more", Type::I32));
        const auto leave_if = [&](const Expr& condition) {
            return if_possible(condition, {{.kind = Kind::Exit, .label = loop.label}});
        };
        Stmt copy = serial(loop);
        copy.body = rewrite_arm(round_of(loop));
        Expr may_end = exit.may_hold ? exit.may_hold : boolean(false);
        Block code{service(Service::OpenRounds, {integer(is_settling ? 1 : 0)})};
        code[0].remark = "every number of rounds";
        if (loop.kind == Kind::While) {
            copy.value = test.may_hold;
            may_end = apply(Op::Or, {may_end, test.may_fail});
            code.push_back(service(Service::NextRound, {as_flag(test.may_fail)}, more));
        }
        Block ending = exit.may_fail ? leave_if(negation(exit.may_fail)) : Block{};
        ending.push_back(service(Service::NextRound, {as_flag(may_end)}, more));
        if (is_settling) append(ending, leave_if(apply(Op::Equal, {more, integer(0)})));
        append(copy.body, std::move(ending));
        append(code, {std::move(copy), service(Service::CloseRounds)});
        return code;
    }

    Program& program_;
    const Forks& forks_;
    Language language_;
    bool is_head_;
    bool is_doubtful_; ///< The code may run here although it does not in the original.
    VarMap<int> everywhere_, in_arm_;
};

void add_doubtful_callees(const Program& program, const Forks& forks, const Block& block, bool is_in_fork,
                          std::set<std::string>& doubtful) {
    for (const Stmt& stmt : block) {
        if (is_in_fork && analysis::calls_routine(stmt))
            for (const std::string& key : analysis::callees_first(program, stmt.callee)) doubtful.insert(key);
        for (const Block* inner : {&stmt.body, &stmt.otherwise})
            add_doubtful_callees(program, forks, *inner, is_in_fork || is_fork(forks, stmt), doubtful);
    }
}

} // namespace

bool drop_endless_forks(const Program& program, Forks& forks) {
    std::vector<int> endless;
    for (const auto& [key, routine] : program.routines)
        for_each_stmt(routine.body, [&](const Stmt& loop) {
            if (loop.kind != Kind::While || !is_fork(forks, loop) || settles(program, forks, loop)) return;
            const Fork& fork = forks.at(loop.label);
            const auto is_bounding = [&](const Expr& test) {
                return test && intersects(variables_of(test), fork.carried);
            };
            if (!is_bounding(fork.test.may_hold) && !is_bounding(fork.exit.may_fail))
                endless.push_back(loop.label);
        });
    for (const int label : endless) forks.erase(label);
    return !endless.empty();
}

void require_settling(const Program& program, const Forks& forks, const std::vector<Position>& fixed_points) {
    for (const auto& [key, routine] : program.routines)
        for_each_stmt(routine.body, [&](const Stmt& loop) {
            const auto is_here = [&](const Position& at) {
                return at.file && loop.position.file && *at.file == *loop.position.file &&
                       at.line == loop.position.line && at.column == loop.position.column;
            };
            if (!is_loop(loop) || std::ranges::none_of(fixed_points, is_here) ||
                std::ranges::none_of(variables_of(loop), is_derivative) ||
                (is_fork(forks, loop) && settles(program, forks, loop)))
                return;
            throw Refusal(loop.position, "the sparsity of this fixed point cannot be told",
                          "take the Jacobian of its residual; or end it by a test of convergence, with no "
                          "message or swap of pointers in it");
        });
}

void compute_with_sets(Program& program, const std::string& head, const Forks& forks) {
    std::set<std::string> doubtful;
    const std::vector<std::string> keys = analysis::callees_first(program, head);
    for (const std::string& key : keys)
        add_doubtful_callees(program, forks, program.routines.at(key).body, false, doubtful);
    for (const std::string& key : keys)
        if (Routine& routine = program.routines.at(key); routine.origin == Origin::Generated)
            routine.body = SetRewriter(program, forks, routine, key == head, doubtful.contains(key))
                               .rewrite(routine.body);
}

} // namespace ebbtide::transform::sparse
