#include "transform/prepare/dead_code.h"

#include "analysis/call_graph.h"
#include "analysis/calls.h"
#include "analysis/liveness.h"
#include "analysis/waves.h"
#include "ir/build.h"
#include "ir/parallel.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using analysis::EffectAnalysis;
using analysis::Liveness;
namespace {

void keep_useful(Block& block, const Liveness& liveness) {
    auto kept = block.begin();
    for (Stmt& stmt : block) {
        if (!liveness.is_useful(stmt)) continue;
        keep_useful(stmt.body, liveness);
        keep_useful(stmt.otherwise, liveness);
        if (stmt.kind == Kind::If && stmt.body.empty()) {
            stmt.value = negation(stmt.value);
            std::swap(stmt.body, stmt.otherwise);
        }
        if (&*kept != &stmt) *kept = std::move(stmt);
        ++kept;
    }
    block.erase(kept, block.end());
    block.shrink_to_fit();
}

/// The local array or tape that `stmt` merely sets up or ends.
Var managed_by(const Stmt& stmt) {
    Var var;
    if (stmt.kind == Kind::Allocate || stmt.kind == Kind::Free || (stmt.kind == Kind::Bind && !stmt.value))
        var = stmt.target->var;
    if (stmt.kind == Kind::Call && stmt.runtime == Runtime::CloseTape) var = stmt.arguments[0]->var;
    return var && var->scope == Scope::Local && var->alias_class == 0 ? var : nullptr;
}

bool remove_unused_storage(Block& block, const VarSet& live_out) {
    if (!any_stmt(block, [](const Stmt& stmt) { return managed_by(stmt) != nullptr; })) return false;
    VarSet used = live_out;
    const std::function<void(const Expr&)> note = [&](const Expr& node) {
        if (!node->var || (node->op == Op::Load && !is_array(node->var) && !is_handle(node->var)) ||
            !used.insert(node->var).second)
            return;
        for (Var owner = node->var->owner; owner; owner = owner->owner) used.insert(owner);
        for (const auto& [lower, upper] : node->var->shape)
            for (const Expr& bound : {lower, upper}) for_each_node(bound, note);
    };
    for_each_stmt(block, [&](const Stmt& stmt) {
        const Var managed = managed_by(stmt);
        for_each_expr(stmt, [&](const Expr& expr) {
            if (expr->op != Op::Address || expr->var != managed) return for_each_node(expr, note);
            for (const Expr& subscript : expr->operands) for_each_node(subscript, note);
        });
        if (stmt.tape) used.insert(stmt.tape);
        used.insert(stmt.written.begin(), stmt.written.end());
    });
    std::size_t removed = 0;
    for_each_block(block, [&](Block& inner) {
        removed += std::erase_if(inner, [&](const Stmt& stmt) {
            const Var var = managed_by(stmt);
            return var && !used.contains(var);
        });
    });
    return removed > 0;
}

void forget_unused_privates(Block& block) {
    for_each_stmt(block, [](Stmt& stmt) {
        if (stmt.parallel.privates.empty() && stmt.parallel.simd_sums.empty()) return;
        const VarSet named = variables_of(stmt.body);
        const auto is_gone = [&](const Var& var) { return !named.contains(var); };
        std::erase_if(stmt.parallel.privates, is_gone);
        std::erase_if(stmt.parallel.simd_sums, is_gone);
    });
}

bool is_helper(const Routine& routine) { return routine.origin == Origin::Generated && routine.is_private; }

/// The plain arrays that `routine` only assigns to, or passes for one of its callees' `sinks`.
VarSet sinks_of(const Program& program, const Routine& routine, const VarSet& sinks) {
    VarSet filled;
    VarSet used;
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        const Routine* callee = analysis::calls_routine(stmt) ? &program.routines.at(stmt.callee) : nullptr;
        const auto is_filled = [&](const Expr& expr) {
            if (&expr == &stmt.target) return stmt.kind == Kind::Assign && !stmt.accumulate;
            if (callee == nullptr || expr->op != Op::Address) return false;
            for (std::size_t k = 0; k < std::min(callee->parameters.size(), stmt.arguments.size()); ++k)
                if (&expr == &stmt.arguments[k]) return sinks.contains(callee->parameters[k]);
            return false;
        };
        for_each_expr(stmt, [&](const Expr& expr) {
            if (!is_filled(expr)) return collect_variables(expr, used);
            filled.insert(expr->var);
            for (const Expr& subscript : expr->operands) collect_variables(subscript, used);
        });
        used.insert(stmt.written.begin(), stmt.written.end());
    });
    std::erase_if(filled, [&](const Var& var) {
        return used.contains(var) || !is_array(var) || !is_real(var->type) || is_handle(var) || var->owner ||
               !var->links.empty() || var->alias_class != 0 || var->scope == Scope::Global ||
               var->is_asynchronous;
    });
    return filled;
}

/// Returns the parameters of its callees whose values it goes on to read.
VarSet remove_dead_statements(const Program& program, Routine& routine, bool all_calls_seen,
                              const EffectAnalysis& effects, const VarSet& scratch,
                              const VarSet& read_by_a_caller, const VarSet& sinks) {
    VarSet live_out = analysis::visible_to_caller(routine, effects);
    for (const Var& parameter : routine.parameters)
        if (scratch.contains(parameter) ||
            (all_calls_seen && !is_handle(parameter) && !read_by_a_caller.contains(parameter)))
            live_out.erase(parameter);
    remove_dead_code(routine.body, effects, live_out);

    VarSet read;
    if (!any_stmt(routine.body, analysis::calls_routine)) return read;
    const Liveness liveness(routine.body, effects, live_out);
    for_each_stmt(std::as_const(routine.body), [&](const Stmt& stmt) {
        if (!analysis::calls_routine(stmt)) return;
        const std::vector<Var>& parameters = program.routines.at(stmt.callee).parameters;
        for (std::size_t k = 0; k < std::min(parameters.size(), stmt.arguments.size()); ++k) {
            if (stmt.arguments[k]->op != Op::Address) continue;
            // Liveness takes any later call as a read, even one that only fills another part of the array.
            const Var& var = stmt.arguments[k]->var;
            if (liveness.live_after(stmt, var) && (live_out.contains(var) || !sinks.contains(var)))
                read.insert(parameters[k]);
        }
    });
    return read;
}

/// Callers first, so that a helper computes only the outputs that some call reads.
void remove_dead_statements(Program& program, const std::vector<std::string>& order,
                            const EffectAnalysis& effects, const VarSet& scratch) {
    const analysis::Keys recursive = analysis::recursive_routines(program);
    VarSet sinks;
    for (const std::string& key : order)
        if (const Routine& routine = program.routines.at(key); routine.origin == Origin::Generated)
            sinks.merge(sinks_of(program, routine, sinks));
    VarSet read_by_a_caller;
    for (const analysis::Wave& wave : analysis::callers_first_waves(program, order)) {
        VarSet read_in_wave;
        std::mutex adding;
        analysis::for_each_in_wave(wave, [&](const std::string& key) {
            Routine& routine = program.routines.at(key);
            if (routine.origin != Origin::Generated) return;
            VarSet read =
                remove_dead_statements(program, routine, is_helper(routine) && !recursive.contains(key),
                                       effects, scratch, read_by_a_caller, sinks);
            const std::scoped_lock lock(adding);
            read_in_wave.merge(read);
        });
        read_by_a_caller.merge(read_in_wave);
    }
}

std::vector<bool> used_parameters(const Routine& routine) {
    VarSet named = variables_of(routine.body);
    for (const Var& parameter : routine.parameters)
        if (parameter->owner && reaches(named, parameter)) collect_variables(address(parameter), named);
    std::vector<bool> used;
    used.reserve(routine.parameters.size());
    for (const Var& parameter : routine.parameters) used.push_back(reaches(named, parameter));
    return used;
}

bool remove_unused_parameters(Program& program, const std::vector<std::string>& order) {
    std::map<std::string, std::vector<bool>> kept_by_routine;
    const auto keep = [](auto& list, const std::vector<bool>& kept) {
        auto all = std::move(list);
        list.clear();
        for (std::size_t k = 0; k < all.size(); ++k)
            if (kept[k]) list.push_back(all[k]);
    };
    const analysis::Keys recursive = analysis::recursive_routines(program);
    // Those that call nothing need not wait for others.
    std::vector<std::vector<bool>> used = map_in_parallel(order, [&](const std::string& key) {
        const Routine& routine = program.routines.at(key);
        return any_stmt(routine.body, analysis::calls_routine) ? std::vector<bool>{}
                                                               : used_parameters(routine);
    });
    for (std::size_t k = 0; k < order.size(); ++k) {
        const std::string& key = order[k];
        Routine& routine = program.routines.at(key);
        if (used[k].empty())
            for_each_stmt(routine.body, [&](Stmt& stmt) {
                if (analysis::calls_routine(stmt) && kept_by_routine.contains(stmt.callee))
                    keep(stmt.arguments, kept_by_routine.at(stmt.callee));
            });
        if (!is_helper(routine) || recursive.contains(key)) continue;
        std::vector<bool> kept = used[k].empty() ? used_parameters(routine) : std::move(used[k]);
        if (std::ranges::count(kept, false) == 0) continue;
        keep(routine.parameters, kept);
        kept_by_routine[key] = std::move(kept);
    }
    return !kept_by_routine.empty();
}

} // namespace

bool reaches(const VarSet& variables, const Var& var) {
    const auto points_at_it = [&](const Var& other) { return is_handle(other) && may_alias(other, var); };
    return variables.contains(var) || (var->alias_class != 0 && std::ranges::any_of(variables, points_at_it));
}

void remove_dead_code(Block& block, const EffectAnalysis& effects, const VarSet& live_out) {
    do {
        keep_useful(block, Liveness(block, effects, live_out, Liveness::Reads::OfUsefulStatements));
    } while (remove_unused_storage(block, live_out));
    forget_unused_privates(block);
}

void remove_dead_code(Program& program, const std::string& head, const VarSet& scratch,
                      const EffectAnalysis* known) {
    std::vector<std::string> order = analysis::callees_first(program, head);
    do {
        if (known != nullptr)
            remove_dead_statements(program, order, *std::exchange(known, nullptr), scratch);
        else
            remove_dead_statements(program, order, EffectAnalysis(program), scratch);
        order = analysis::callees_first(program, head);
    } while (remove_unused_parameters(program, order));
    const std::set<std::string> reached(order.begin(), order.end());
    std::erase_if(program.routines, [&](const auto& entry) { return !reached.contains(entry.first); });
}

} // namespace ebbtide::transform
