#include "transform/derive/steady/hint.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/remove_jumps.h"

#include <algorithm>
#include <array>
#include <filesystem>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// A larger constant is a limit, as in `abs(z) > 2`, and no tolerance.
constexpr double loosest_tolerance = 1e-2;

/// Follows the values that an exit test reads back through the loop and its callees, ignoring their order.
class Recogniser {
public:
    Recogniser(const Derivation& derivation, const Stmt& loop, const VarSet& active)
        : active_(active), written_(derivation.effects.of(loop).writes) {
        add_definitions(derivation.program, loop.body, boolean(true));
        if (loop.index) counts_.insert(loop.index);
        for (const auto& [var, all] : definitions_) {
            const auto reads_itself = [&](const Definition& one) {
                return variables_of(one.value).contains(var);
            };
            if (is_integer(var->type) && std::ranges::all_of(all, reads_itself)) counts_.insert(var);
        }
    }

    /// Whether the test has this `outcome` once a norm has fallen below a tolerance.
    bool converges_on(const Expr& test, bool outcome) {
        const auto& operands = test->operands;
        switch (test->op) {
        case Op::Not: return converges_on(operands[0], !outcome);
        case Op::Convert: return converges_on(operands[0], outcome);
        case Op::And:
        case Op::Or: return converges_on(operands[0], outcome) || converges_on(operands[1], outcome);
        case Op::Equal:
        case Op::NotEqual:
            return is_constant(operands[1], 0) && !is_real(operands[1]->type) &&
                   converges_on(operands[0], outcome == (test->op == Op::NotEqual));
        case Op::Less:
        case Op::LessEqual: return is_below(operands[outcome ? 0 : 1], operands[outcome ? 1 : 0]);
        case Op::Greater:
        case Op::GreaterEqual: return is_below(operands[outcome ? 1 : 0], operands[outcome ? 0 : 1]);
        case Op::Load: return is_flag_of_convergence(test->var, outcome);
        default: return false;
        }
    }

private:
    struct Definition {
        Expr value;
        Expr guard; ///< The test of the innermost branch around it.
    };

    void add_definitions(const Program& program, const Block& block, const Expr& guard) {
        for (const Stmt& stmt : block) {
            if (stmt.kind == Kind::Assign)
                definitions_[stmt.target->var].push_back(
                    {stmt.accumulate ? add(stmt.target, stmt.value) : stmt.value, guard});
            if (analysis::calls_routine(stmt)) add_call(program, stmt, guard);
            add_definitions(program, stmt.body, stmt.kind == Kind::If ? stmt.value : guard);
            if (stmt.kind == Kind::If) add_definitions(program, stmt.otherwise, negation(stmt.value));
        }
    }

    void add_call(const Program& program, const Stmt& call, const Expr& guard) {
        const Routine& callee = program.routines.at(call.callee);
        const auto element = [](const Var& var) {
            return load(var, std::vector<Expr>(var->shape.size(), integer(0)));
        };
        if (call.target && callee.result)
            definitions_[call.target->var].push_back({element(callee.result), guard});
        for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k) {
            const Expr& given = call.arguments[k];
            const Var& parameter = callee.parameters[k];
            if (given->type != parameter->type || given->type == Type::Object) continue;
            const bool is_shared = given->op == Op::Address;
            definitions_[parameter].push_back({is_shared ? element(given->var) : given, guard});
            if (is_shared) definitions_[given->var].push_back({element(parameter), guard});
        }
        if (seen_callees_.insert(call.callee).second) add_definitions(program, callee.body, boolean(true));
    }

    bool is_flag_of_convergence(const Var& flag, bool outcome) {
        if (is_real(flag->type) || !seen_flags_.insert(flag).second) return false;
        return std::ranges::any_of(definitions_[flag], [&](const Definition& definition) {
            if (definition.value->op != Op::Integer) return converges_on(definition.value, outcome);
            return converges_on(definition.guard, (definition.value->integer != 0) == outcome);
        });
    }

    /// Whether `test` holds for a node of `expr`, or of anything that the loop computes it from.
    bool derives_from(const Expr& expr, const std::function<bool(const Expr&)>& test, VarSet& seen) {
        return any_node(expr, [&](const Expr& node) {
            if (test(node)) return true;
            return node->op == Op::Load && is_real(node->type) && seen.insert(node->var).second &&
                   std::ranges::any_of(definitions_[node->var], [&](const Definition& definition) {
                       return derives_from(definition.value, test, seen);
                   });
        });
    }

    /// An absolute value or a square, or a sum, maximum or multiple of such. Not the distance of a clock from
    /// its end, which is a scalar less a constant.
    bool is_size(const Expr& expr, VarSet& seen) {
        const auto& operands = expr->operands;
        const auto is_one = [&](const Expr& operand) { return is_size(operand, seen); };
        switch (expr->op) {
        case Op::Abs: return !is_clock_reading(operands[0]);
        case Op::Hypot: return true;
        case Op::Pow: return is_constant(operands[1], 2) || is_one(operands[0]);
        case Op::Mul: return same(operands[0], operands[1]) || std::ranges::any_of(operands, is_one);
        case Op::Div: return is_one(operands[0]);
        case Op::Sqrt:
        case Op::Convert:
        case Op::Select:
        case Op::Max:
        case Op::Add: return std::ranges::any_of(operands, is_one);
        case Op::Load:
            return seen.insert(expr->var).second &&
                   std::ranges::any_of(definitions_[expr->var], [&](const Definition& definition) {
                       return is_one(definition.value);
                   });
        default: return false;
        }
    }

    bool is_clock_reading(const Expr& expr) const {
        const auto is_fixed = [&](const Expr& part) { return !intersects(variables_of(part), written_); };
        const auto is_clock = [&](const Expr& part) {
            return part->op == Op::Load && !is_array(part->var) && written_.contains(part->var);
        };
        return expr->op == Op::Sub && std::ranges::any_of(expr->operands, is_fixed) &&
               std::ranges::any_of(expr->operands, is_clock);
    }

    bool is_below(const Expr& size, const Expr& tolerance) {
        if (!is_real(size->type) || (tolerance->op == Op::Real && tolerance->real > loosest_tolerance))
            return false;
        const auto is_iterated = [&](const Expr& node) {
            return node->var && active_.contains(node->var) && written_.contains(node->var);
        };
        // The terms of a series are products alone.
        const auto is_difference = [](const Expr& node) {
            return node->op == Op::Sub && is_real(node->type);
        };
        // A count in the arithmetic makes each iteration another function.
        const auto is_count = [&](const Expr& node) {
            return node->op == Op::Convert && is_real(node->type) && is_integer(node->operands[0]->type) &&
                   intersects(variables_of(node), counts_);
        };
        std::array<VarSet, 4> seen;
        return is_size(size, seen[0]) && derives_from(size, is_iterated, seen[1]) &&
               derives_from(size, is_difference, seen[2]) && !derives_from(size, is_count, seen[3]);
    }

    const VarSet& active_;
    VarSet written_;
    VarMap<std::vector<Definition>> definitions_;
    std::set<std::string> seen_callees_;
    VarSet seen_flags_;
    VarSet counts_; ///< Of the loop's iterations.
};

} // namespace

void hint_at_steady_loops(Derivation& derivation, const Routine& routine, const VarSet& active) {
    for_each_stmt(routine.body, [&](const Stmt& loop) {
        const Expr exit = is_loop(loop) ? trailing_exit_test(loop) : nullptr;
        if ((loop.kind != Kind::While && !exit) || loop.directive || !loop.position.file) return;
        Recogniser recogniser(derivation, loop, active);
        if (!(exit && recogniser.converges_on(exit, true)) &&
            !(loop.value && recogniser.converges_on(loop.value, false)))
            return;
        const std::string place = std::filesystem::path(*loop.position.file).filename().string() + ':' +
                                  std::to_string(loop.position.line);
        derivation.warnings.push_back(
            {loop.position,
             "this loop seems to iterate to a steady state, but is differentiated step by step",
             "mark it " + std::string(routine.language == Language::C ? "//" : "!") +
                 "$AD FP-LOOP, or pass --fixed-point " + place +
                 ": its derivative then converges after a warm start too, in constant memory"});
    });
}

} // namespace ebbtide::transform
