#include "analysis/calls.h"
#include "analysis/dependence.h"
#include "analysis/liveness.h"
#include "analysis/rows.h"
#include "analysis/scratch.h"
#include "analysis/waves.h"
#include "analysis/work_arrays.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/reversal.h"
#include "ir/walk.h"
#include "transform/prepare/steady_loops.h"
#include "transform/schedule/flagged_scalars.h"
#include "transform/schedule/schedule.h"
#include "transform/schedule/switched_scalars.h"
#include "transform/schedule/vouched.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

void keep_in_order(Stmt& loop, const std::string& reason) {
    loop.parallel.independent = false;
    loop.parallel.privates.clear();
    loop.remark += (loop.remark.empty() ? "serial: " : "; serial: ") + reason;
}

/// Whether every mention of `var` in the block is inside a loop that has its own copy.
bool is_private_within(const Block& block, const Var& var) {
    return std::ranges::all_of(block, [&](const Stmt& stmt) {
        if (stmt.parallel.privates.contains(var)) return true;
        bool named = stmt.written.contains(var);
        for_each_expr(stmt, [&](const Expr& expr) { named |= variables_of(expr).contains(var); });
        return !named && is_private_within(stmt.body, var) && is_private_within(stmt.otherwise, var);
    });
}

void allocate_in_each_iteration(Stmt& loop, const WorkArrays& arrays) {
    for (const auto& [shared, bounds] : arrays) {
        const Var own = make_variable(*shared);
        rename(loop.body, {{shared, own}});
        loop.body.insert(loop.body.begin(), allocate_pooled(own, bounds, false));
        loop.body.push_back(free_pooled(own));
        loop.parallel.privates.erase(shared);
        loop.parallel.privates.insert(own);
    }
}

bool can_be_private(const Var& var) { return !var->owner && var->type != Type::Object && var->links.empty(); }

class Marker {
public:
    Marker(const Program& program, const Routine& routine, const EffectAnalysis& effects,
           const std::set<std::string>& steady)
        : program_(program), effects_(effects), steady_(steady),
          liveness_(routine.body, effects, visible_to_caller(routine, effects)),
          scratch_(find_scratch(program, routine)),
          work_arrays_(find_work_arrays(program, routine, effects)) {}

    void mark(Block& block, const Facts& outside, bool may_version) {
        for (Stmt& stmt : block) {
            if (stmt.kind != Kind::For) {
                mark(stmt.body, outside, may_version);
                mark(stmt.otherwise, outside, may_version);
                continue;
            }
            std::vector<Polynomial> assumptions;
            const std::string obstacle = find_obstacle(stmt, outside, may_version ? &assumptions : nullptr);
            stmt.parallel.independent = true;
            if (!obstacle.empty()) keep_in_order(stmt, obstacle);
            // The outermost loop that can use a copy gets it.
            if (!obstacle.empty())
                work_arrays_.erase(&stmt);
            else if (work_arrays_.contains(&stmt))
                for (const Stmt* inner : inner_loops(stmt)) work_arrays_.erase(inner);
            if (!assumptions.empty()) tests_[&stmt] = all_nonnegative(assumptions);
            Facts inside = outside;
            for (const Polynomial& p : assumptions) inside.assume_nonnegative(p);
            enter(inside, enclosure_of(stmt));
            mark(stmt.body, inside, may_version && assumptions.empty());
        }
    }

    /// Last, because it moves statements that the analyses know by address.
    void add_versions(Block& block) const {
        for (Stmt& stmt : block) {
            add_versions(stmt.body);
            add_versions(stmt.otherwise);
            if (const auto arrays = work_arrays_.find(&stmt); arrays != work_arrays_.end())
                allocate_in_each_iteration(stmt, arrays->second);
            const auto test = tests_.find(&stmt);
            if (test == tests_.end()) continue;
            Block fallback{stmt};
            refresh_labels(fallback);
            for_each_stmt(fallback, [](Stmt& inner) {
                if (inner.parallel.independent)
                    keep_in_order(inner, "the strides may let iterations overlap");
            });
            const Position position = stmt.position;
            stmt = if_then(test->second, {std::move(stmt)}, std::move(fallback), position);
        }
    }

private:
    /// What orders the iterations, or nothing. Completes `privates`.
    std::string find_obstacle(Stmt& loop, const Facts& outside, std::vector<Polynomial>* assumptions) const {
        if (loop.directive) return "it iterates to a steady state";
        if (is_checkpointed(loop)) return "a directive asks for checkpoints";
        const Effects effects = effects_.of(loop.body);
        if (effects.observable) return "it has side effects";
        for (const VarSet* named : {&effects.reads, &effects.writes})
            for (const Var& var : *named)
                if (root_of(var)->is_thread_local) return "each thread has its own " + in_quotes(var->name);
        const auto exits = [&](const Stmt& stmt) {
            return stmt.kind == Kind::Exit && stmt.label == loop.label;
        };
        if (leaves(loop) || any_stmt(loop.body, exits)) return "it may end early";
        if (loop.index->scope == Scope::Global || liveness_.live_after(loop, loop.index))
            return in_quotes(loop.index->name) + " is read afterwards";

        for (const Expr& bound : {loop.first, loop.last, loop.step})
            if (variables_of(bound).contains(loop.index))
                return "its bounds read " + in_quotes(loop.index->name);

        if (const Var var = mixes_overlapping_rows(loop, effects.writes))
            return "the rows of " + in_quotes(var->name) + " may overlap";

        add_privates(loop, effects);
        if (any_stmt(loop.body, [&](const Stmt& stmt) {
                return steady_.contains(stmt.callee) ||
                       (stmt.directive && !keeps_to(stmt, loop.parallel.privates));
            }))
            return "it holds a fixed-point loop that uses arrays or calls";
        for (const Var& handle : effects.rebinds)
            if (!loop.parallel.privates.contains(handle)) return "it sets " + in_quotes(handle->name);
        for (const Var& var : loop.parallel.privates)
            if (var->scope == Scope::Global &&
                any_stmt(loop.body, [](const Stmt& s) { return s.kind == Kind::Call; }))
                return "a routine that it calls would share " + in_quotes(var->name);
        for (const Stmt* inner : inner_loops(loop))
            if (!loop.parallel.privates.contains(inner->index))
                return in_quotes(inner->index->name) + " is read afterwards";

        std::vector<Access> accesses = shared_accesses(program_, loop);
        // A directive vouches for the arrays. Its clauses for scalars are not kept, so those are examined.
        if (loop.parallel.independent)
            std::erase_if(accesses, [](const Access& a) { return is_array(a.var) || is_handle(a.var); });
        drop_vouched_accesses(loop, accesses);
        if (const auto own = work_arrays_.find(&loop); own != work_arrays_.end())
            std::erase_if(accesses, [&](const Access& a) { return own->second.contains(a.var); });
        const Conflicts conflicts = find_conflicts(loop.parallel.disjoint, accesses, Clash::Order, outside);
        if (!conflicts.variables.empty()) {
            const Var& var = *conflicts.variables.begin();
            return is_array(var) ? "one iteration may use an element of " + in_quotes(var->name) +
                                       " that another writes"
                                 : "the value of " + in_quotes(var->name) + " outlives an iteration";
        }
        if (!conflicts.assumptions.empty() && !assumptions) return "the strides may let iterations overlap";
        if (assumptions) *assumptions = conflicts.assumptions;
        return "";
    }

    static std::vector<const Stmt*> inner_loops(const Stmt& loop) {
        std::vector<const Stmt*> loops;
        for_each_stmt(loop.body, [&](const Stmt& stmt) {
            if (stmt.kind == Kind::For) loops.push_back(&stmt);
        });
        return loops;
    }

    void add_privates(Stmt& loop, const Effects& effects) const {
        VarSet& privates = loop.parallel.privates;
        for (const Var& var : effects.writes)
            if (var->storage == Storage::Value && var->scope != Scope::Global && !is_array(var) &&
                can_be_private(var) && !liveness_.live_after_iteration(loop, var))
                privates.insert(var);
        if (const auto scratch = scratch_.find(&loop); scratch != scratch_.end())
            for (const Var& var : scratch->second)
                if (can_be_private(var) && (effects.writes.contains(var) || effects.rebinds.contains(var)))
                    privates.insert(var);
        for (const Stmt* inner : inner_loops(loop))
            for (const Var& var : inner->parallel.privates)
                if (is_array(var) && is_private_within(loop.body, var)) privates.insert(var);
    }

    const Program& program_;
    const EffectAnalysis& effects_;
    const std::set<std::string>& steady_; ///< The routines that reach a fixed-point loop.
    Liveness liveness_;
    std::map<const Stmt*, VarSet> scratch_;
    std::map<const Stmt*, WorkArrays> work_arrays_;
    std::map<const Stmt*, Expr> tests_;
};

} // namespace

void mark_parallel_loops(Program& program) {
    for (auto& [key, routine] : program.routines) preset_flagged_scalars(routine.body);
    const EffectAnalysis effects(program);
    const std::set<std::string> steady = routines_with_steady_loops(program);
    for (const Wave& wave : callers_first_waves(program, callees_first(program)))
        for_each_in_wave(wave, [&](const std::string& key) {
            Routine& routine = program.routines.at(key);
            complete_switched_scalars(routine.body, effects);
            Marker marker(program, routine, effects, steady);
            marker.mark(routine.body, {}, true);
            marker.add_versions(routine.body);
        });
}

} // namespace ebbtide::transform
