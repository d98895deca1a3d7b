#include "analysis/accesses.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/raise/grid.h"

#include <algorithm>

namespace ebbtide::transform::cuda {
using namespace ir;
using namespace analysis;
namespace {

/// A loop of the nest that is being made.
struct Span {
    Var index;
    int axis = 0;
    std::vector<Polynomial> lower, upper; ///< The index lies within all of them.
    bool is_whole = true;                 ///< It still runs over all blocks or threads, from 0.
    bool is_promised = true;              ///< Its iterations were different threads.

    Polynomial count() const { return upper.front() + 1; }
};

void substitute_in_sums(Block& block, const Var& var, const Expr& value) {
    const VarSet named = variables_of(value);
    substitute(block, {{var, value}});
    rewrite(block, [&](const Expr& node) {
        const bool is_sum = (node->op == Op::Add || node->op == Op::Sub || node->op == Op::Mul) &&
                            (node->type == Type::I32 || node->type == Type::I64);
        return is_sum && intersects(variables_of(node), named) ? to_expr(Polynomial(node), node->type) : node;
    });
}

class NestBuilder {
public:
    NestBuilder(const Levels& levels, Block body, VarSet privates, const Grid& grid)
        : grid_(grid), body_(std::move(body)), privates_(std::move(privates)) {
        for (const Level& level : levels) {
            const Var own = temporary(level.index->name, Type::I32);
            substitute(body_, {{level.index, is_constant(level.count, 1) ? integer(0) : load(own)}});
            if (!is_constant(level.count, 1))
                spans_.push_back({own, level.axis, {0}, {Polynomial(level.count) - 1}});
        }
    }

    Block build() {
        for (const bool along_one_axis : {true, false})
            for (std::size_t k = spans_.size(); k-- > 1;)
                if ((spans_[k - 1].axis == spans_[k].axis) == along_one_axis) join(k);
        for (Span& span : spans_) remove_stride(span, body_);
        while (absorb_guard()) continue;
        drop_idle_spans();
        std::ranges::stable_partition(spans_, [&](const Span& span) { return !mentions(span.index); });
        const bool may_promise = has_only_atomic_sums();
        std::erase_if(privates_, [&](const Var& var) { return !mentions(var); });
        for (auto span = spans_.rbegin(); span != spans_.rend(); ++span) wrap(*span, may_promise);
        return std::move(body_);
    }

private:
    bool mentions(const Var& var) const { return variables_of(body_).contains(var); }

    /// Where two neighbouring indices occur only as `outer*count + inner`, one loop counts that.
    void join(std::size_t k) {
        const Span &outer = spans_[k - 1], &inner = spans_[k];
        const Var whole = temporary(std::string(1, "ijk"[inner.axis]), Type::I32);
        const Polynomial rest = Polynomial(load(whole)) - Polynomial(load(outer.index)) * inner.count();
        Block trial = body_;
        substitute_in_sums(trial, inner.index, to_expr(rest, Type::I32));
        if (!mentions(inner.index) || variables_of(trial).contains(outer.index)) return;
        body_ = std::move(trial);
        spans_[k - 1] = {whole, inner.axis, {0}, {outer.count() * inner.count() - 1}};
        spans_.erase(spans_.begin() + static_cast<long>(k));
    }

    bool sets_private(const Stmt& stmt) const {
        return !any_stmt({stmt}, [&](const Stmt& part) {
            return part.kind != Kind::If && (part.kind != Kind::Assign || is_array(part.target->var) ||
                                             !privates_.contains(part.target->var));
        });
    }

    /// The last statement, if those before it only set a thread's scalars.
    Stmt* sole_work(Block& block) const {
        if (block.empty()) return nullptr;
        return std::all_of(block.begin(), block.end() - 1,
                           [&](const Stmt& stmt) { return sets_private(stmt); })
                   ? &block.back()
                   : nullptr;
    }

    bool is_invariant(const Polynomial& p) const {
        VarSet varying = grid_.effects.changes_of(body_).writes;
        for (const Span& span : spans_) varying.insert(span.index);
        return !analysis::mentions(p, varying) && is_safe_early(to_expr(p, Type::I64));
    }

    /// The reader cannot tell that a stride is positive, and so tests before the loop whether it starts.
    static bool is_entry_test(const Stmt& test, const Span& span) {
        if (test.kind != Kind::If || test.body.size() != 1 || test.body[0].kind != Kind::For) return false;
        const Stmt& loop = test.body[0];
        return Polynomial(loop.step) == span.count() &&
               as_inequalities(test.value) == std::vector{Polynomial(loop.last) - Polynomial(loop.first)};
    }

    /// `for (i = thread; i < n; i += threads)` takes the place of the loop over the threads. Each thread's
    /// iterations keep their order.
    void remove_stride(Span& span, Block& block) {
        Stmt* work = sole_work(block);
        if (!work || !span.is_whole || (work->kind != Kind::For && work->kind != Kind::If) ||
            !work->otherwise.empty())
            return;
        if (is_entry_test(*work, span)) *work = Stmt(work->body.front());
        if (work->kind == Kind::If || !(Polynomial(work->step) == span.count()))
            return remove_stride(span, work->body);
        const Polynomial start = Polynomial(work->first) - Polynomial(load(span.index));
        if (!is_invariant(start) || !is_invariant(Polynomial(work->last)) || work->label != 0) return;
        const Block before = body_;
        Stmt loop = std::move(*work);
        block.pop_back();
        const bool carries_scalars =
            intersects(grid_.effects.changes_of(loop.body).writes, grid_.effects.changes_of(body_).writes);
        append(block, std::move(loop.body));
        if (carries_scalars || mentions(span.index)) {
            body_ = before;
            return;
        }
        privates_.erase(loop.index);
        span = {loop.index, span.axis, {start}, {Polynomial(loop.last)}, false, false};
    }

    bool narrow(const Polynomial& nonnegative, bool is_trial) {
        for (Span& span : spans_) {
            const auto parts = linear_in(nonnegative, span.index);
            if (!parts || !(parts->coefficient == 1 || parts->coefficient == -1) ||
                !is_invariant(parts->rest))
                continue;
            if (is_trial) return true;
            (parts->coefficient == 1 ? span.lower : span.upper).push_back(-parts->coefficient * parts->rest);
            span.is_whole = false;
            return true;
        }
        return false;
    }

    /// Returns whether a guard has gone whole, so that another may now be the outermost.
    bool absorb_guard() {
        Stmt* guard = sole_work(body_);
        if (!guard || guard->kind != Kind::If) return false;
        if (guard->body.empty()) {
            guard->value = negation(guard->value);
            std::swap(guard->body, guard->otherwise);
        }
        if (!guard->otherwise.empty()) return false;
        Expr rest = boolean(true);
        for (const Expr& test : conjuncts(guard->value)) {
            const auto limits = as_inequalities(test);
            if (limits && std::ranges::all_of(*limits, [&](const Polynomial& p) { return narrow(p, true); }))
                for (const Polynomial& p : *limits) narrow(p, false);
            else
                rest = both(rest, test);
        }
        guard->value = rest;
        if (!is_constant(rest, 1)) return false;
        Block inside = std::move(guard->body);
        body_.pop_back();
        append(body_, std::move(inside));
        return true;
    }

    /// Threads that cannot tell themselves apart either repeat one another or race, unless they use atomics.
    /// A count that is known to be above 1 stays, for the race to be found.
    void drop_idle_spans() {
        const bool has_atomics = intersects(variables_of(body_), grid_.atomics);
        const bool accumulates = any_stmt(body_, [&](const Stmt& stmt) {
            return stmt.accumulate && !privates_.contains(stmt.target->var);
        });
        std::erase_if(spans_, [&](const Span& span) {
            return span.is_whole && !mentions(span.index) && !has_atomics &&
                   !(accumulates && constant_value(span.count()));
        });
    }

    bool has_only_atomic_sums() const {
        return std::ranges::all_of(accesses_of(grid_.program, body_), [&](const Access& access) {
            return !grid_.atomics.contains(access.var) || access.mode == Mode::Accumulate;
        });
    }

    /// At most `p`. It knows that `b*(a/b)` is at least `a - b + 1`, by which a grid is rounded up.
    Polynomial lower_estimate(const Polynomial& p) const {
        Polynomial estimate(substitute(to_expr(p, Type::I32), grid_.constants));
        for (const Expr& atom : atoms_of(estimate)) {
            if (atom->op != Op::Div) continue;
            const Polynomial divisor(atom->operands[1]);
            const Factored parts = factor_out(estimate, atom);
            if (parts.coefficient == divisor)
                estimate = parts.rest + Polynomial(atom->operands[0]) - divisor + 1;
        }
        return estimate;
    }

    Expr tightest(Op op, std::vector<Polynomial> bounds, Type type) const {
        const auto is_implied_by = [&](const Polynomial& other) {
            return constant_value(lower_estimate(bounds.front() - other)).value_or(-1) >= 0;
        };
        if (op == Op::Min && std::any_of(bounds.begin() + 1, bounds.end(), is_implied_by))
            bounds.erase(bounds.begin());
        return to_expr(extreme(op, bounds, {}, type), type);
    }

    void wrap(const Span& span, bool may_promise) {
        const Type type = span.index->type;
        const Expr first = tightest(Op::Max, span.lower, type), last = tightest(Op::Min, span.upper, type);
        if (same(first, last)) return substitute_in_sums(body_, span.index, first);
        const Position position = body_.empty() ? grid_.position : body_.front().position;
        Stmt loop = for_loop(span.index, first, last, nullptr, std::move(body_), position);
        loop.parallel = {
            .independent = may_promise && span.is_promised, .privates = privates_, .is_raised = true};
        privates_.insert(span.index);
        body_ = as_block(std::move(loop));
    }

    const Grid& grid_;
    Block body_;
    VarSet privates_;
    std::vector<Span> spans_;
};

} // namespace

Block loops_over(const Levels& levels, Block body, const VarSet& privates, const Grid& grid) {
    Block nest = NestBuilder(levels, std::move(body), privates, grid).build();
    refuse_races(nest, grid);
    return nest;
}

} // namespace ebbtide::transform::cuda
