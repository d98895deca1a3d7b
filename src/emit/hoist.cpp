#include "emit/hoist.h"

#include "emit/lower.h"
#include "ir/build.h"
#include "ir/ops.h"
#include "ir/walk.h"

#include <algorithm>
#include <utility>

namespace ebbtide::emit {
namespace {

using namespace ir;

bool is_lazy(const Expr& expr) { return expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or; }
bool reads_memory(const Expr& expr) {
    return expr->op == Op::Load && (is_array(expr->var) || expr->var->storage != Storage::Value);
}

/// A test of integers or flags may keep a subscript in bounds; one of reals is taken not to.
bool tests_reals(const Expr& test) {
    if (is_comparison(test->op)) return is_real(test->operands[0]->type);
    return test->op >= Op::Not && test->op <= Op::Or && std::ranges::all_of(test->operands, tests_reals);
}

/// Works through one block of a `simd` loop.
class Hoister {
public:
    Hoister(const Block& block, const VarSet& varying, Language language)
        : language_(language), varying_(varying) {
        bool may_leave = false;
        for_each_stmt(block, [&](const Stmt& stmt) {
            if (stmt.target && !is_array(stmt.target->var)) assigned_.insert(stmt.target->var);
            may_leave |= stmt.kind != Kind::Assign && stmt.kind != Kind::If;
        });
        for (const Stmt& stmt : block)
            if (!may_leave) for_each_expr(stmt, [&](const Expr& expr) { note_certain(expr); });
    }

    Block run(Block block) {
        for (Stmt& stmt : block) {
            if (stmt.kind == Kind::Assign) stmt.value = lift(stmt.value, false, true);
            if (stmt.kind != Kind::Assign) known_.clear();
            if (stmt.target) written_at_[owner(stmt.target->var)] = ++clock_;
            result_.push_back(std::move(stmt));
        }
        return std::move(result_);
    }

private:
    struct Known {
        Expr value; ///< A temporary, or the expression itself, which the compiler then reuses.
        int time;
    };

    static int owner(const Var& var) { return var->alias_class != 0 ? -var->alias_class : var->id; }

    /// Collects the elements that the block reaches whatever happens, by subscripts that it does not change.
    void note_certain(const Expr& expr) {
        const auto varies = [&](const Expr& node) {
            return node != expr && node->var && (reads_memory(node) || assigned_.contains(node->var));
        };
        if (reads_memory(expr) && !any_node(expr, varies)) certain_.insert(expr);
        for (std::size_t k = 0; k < (is_lazy(expr) ? 1 : expr->operands.size()); ++k)
            note_certain(expr->operands[k]);
    }

    /// Fortran may evaluate both arms of a `merge` anyway. C compilers mask a load that moves with the lanes,
    /// so only one that stands still is hoisted.
    bool is_safe(const Expr& expr, bool under_real_tests) const {
        const bool may_load =
            under_real_tests && (language_ == Language::Fortran ||
                                 (reads_memory(expr) && !intersects(variables_of(expr), varying_)));
        return !any_node(expr, [&](const Expr& node) {
            if (node->op >= Op::Div && node->op <= Op::Modulo && is_integer(node->type))
                return node->operands[1]->op != Op::Integer;
            if (!reads_memory(node) || certain_.contains(node) || find(node)) return false;
            return !may_load || std::ranges::any_of(node->operands, [](const Expr& subscript) {
                return any_node(subscript, reads_memory);
            });
        });
    }

    Expr find(const Expr& expr) const {
        const auto known = known_.find(expr);
        if (known == known_.end()) return nullptr;
        const bool is_stale = any_node(expr, [&](const Expr& node) {
            const auto written = node->var ? written_at_.find(owner(node->var)) : written_at_.end();
            return written != written_at_.end() && written->second > known->second.time;
        });
        return is_stale ? nullptr : known->second.value;
    }

    Expr lift(const Expr& expr, bool conditional, bool under_real_tests) {
        const bool is_costly = calls_vector_maths(expr) || reads_memory(expr);
        if (Expr known = is_costly ? find(expr) : nullptr) return known;
        const bool hoists = is_costly && conditional && is_safe(expr, under_real_tests);
        // In C, only a selection within a real value is sure to be a guard against NaN, and not the user's.
        if (language_ == Language::C && !is_real(expr->type)) under_real_tests = false;
        std::vector<Expr> operands;
        for (const Expr& operand : expr->operands) {
            const bool is_arm = is_lazy(expr) && !operands.empty();
            operands.push_back(lift(operand, (conditional && !hoists) || is_arm,
                                    under_real_tests && (!is_arm || tests_reals(expr->operands[0]))));
        }
        Expr value = operands == expr->operands ? expr : rebuild(expr, std::move(operands));
        if (hoists) {
            const std::string name = expr->var ? expr->var->name : std::string(info(expr->op).name);
            const Expr held = load(temporary(name + "_value", expr->type));
            result_.push_back(assign(held, value));
            value = held;
        }
        if (is_costly && (hoists || !conditional)) known_[expr] = {value, clock_};
        return value;
    }

    Language language_;
    const VarSet& varying_; ///< What the loop sets.
    VarSet assigned_;
    std::set<Expr, ByStructure> certain_;
    std::map<Expr, Known, ByStructure> known_;
    std::map<int, int> written_at_;
    int clock_ = 0;
    Block result_;
};

} // namespace

void hoist_from_selects(Routine& routine) {
    for_each_stmt(routine.body, [&](Stmt& stmt) {
        if (!stmt.parallel.simd) return;
        VarSet varying{stmt.index};
        for_each_stmt(std::as_const(stmt.body), [&](const Stmt& inner) {
            if (inner.target) varying.insert(inner.target->var);
        });
        for_each_block(stmt.body, [&](Block& block) {
            Hoister hoister(block, varying, routine.language);
            block = hoister.run(std::move(block));
        });
    });
}

} // namespace ebbtide::emit
