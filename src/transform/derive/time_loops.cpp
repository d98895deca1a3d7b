#include "transform/derive/time_loops.h"

#include "analysis/accesses.h"
#include "analysis/calls.h"
#include "analysis/regions.h"
#include "analysis/work_arrays.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/prepare/loop_indices.h"
#include "transform/prepare/unroll.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::Access;
namespace {

/// The stages of a Runge-Kutta step are fewer.
constexpr int fewest_steps = 8;

bool may_be_long(const Stmt& loop) {
    if (loop.directive) return false;
    const std::optional<std::int64_t> steps =
        loop.kind == Kind::For ? integer_value(trip_count(loop)) : std::nullopt;
    return !steps || *steps >= fewest_steps;
}

bool takes_tape(const Stmt& stmt) {
    return stmt.tape ||
           std::ranges::any_of(stmt.arguments, [](const Expr& given) { return given->type == Type::Tape; });
}

bool stores_arrays(const Program& program, const Block& forward, std::set<std::string>& seen) {
    return any_stmt(forward, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Allocate) return stmt.pooled && any_stmt(forward, takes_tape);
        if (is_loop(stmt)) return any_stmt(stmt.body, takes_tape);
        return analysis::calls_routine(stmt) && takes_tape(stmt) && program.routines.contains(stmt.callee) &&
               seen.insert(stmt.callee).second &&
               stores_arrays(program, program.routines.at(stmt.callee).body, seen);
    });
}

bool is_large(const Var& var) {
    constexpr std::int64_t most_small_elements = 16;
    std::int64_t elements = 1;
    for (const auto& [lower, upper] : var->shape) {
        if (!lower || !upper || !integer_value(lower) || !integer_value(upper)) return true;
        elements *= upper->integer - lower->integer + 1;
    }
    return elements > most_small_elements;
}

/// Whether inner loops take the write over the same elements in each iteration. `% 2` picks one of two
/// buffers. With `may_drift` the sweep may start further on each time, as behind a wave front.
bool is_sweep(const Access& write, const Var& index, bool may_drift) {
    const std::function<bool(const Expr&)> moves_on = [&](const Expr& node) {
        if (!node || node->op == Op::Rem || node->op == Op::Modulo || node->op == Op::BitAnd) return false;
        return (index && node->var == index) || std::ranges::any_of(node->operands, moves_on);
    };
    if (write.mode == analysis::Mode::Read || std::ranges::any_of(write.subscripts, moves_on)) return false;
    const bool is_known = std::ranges::count(write.subscripts, nullptr) == 0;
    const auto walks = [&](const analysis::Enclosure& around) {
        if (!around.index || (!may_drift && moves_on(around.first))) return false;
        return !is_known || std::ranges::any_of(write.subscripts, [&](const Expr& subscript) {
            return variables_of(subscript).contains(around.index);
        });
    };
    return std::ranges::any_of(write.enclosures, walks) || (!is_known && write.stmt->kind == Kind::Call);
}

VarSet active_arrays_written(const ReversedRoutine& routine, const Stmt& loop) {
    VarSet written = routine.derivation.effects.of(loop.body).writes;
    std::erase_if(written, [&](const Var& var) { return !routine.shadows.is_active(var) || !is_large(var); });
    return written;
}

} // namespace

bool is_work_array(const Program& program, Language language, const Stmt& loop, const Var& array) {
    if (!is_array(array) || array->alias_class != 0 || is_scattered(array)) return false;
    const std::vector<Access> accesses = analysis::accesses_of(program, loop.body, array);
    if (accesses.empty() || accesses[0].mode != analysis::Mode::Write) return false;
    const auto written = analysis::accessed_region(program, language, loop.body, array,
                                                   analysis::Accesses::Writes, analysis::Fit::Cover);
    const auto everywhere = analysis::accessed_region(program, language, {loop}, array,
                                                      analysis::Accesses::Writes, analysis::Fit::Cover);
    const auto is_same = [](const Dimension& a, const Dimension& b) {
        return same(a.lower, b.lower) && same(a.upper, b.upper);
    };
    return written && everywhere && std::ranges::equal(written->box, everywhere->box, is_same) &&
           analysis::defines_first(program, loop.body, array, written->box);
}

bool is_time_loop(const ReversedRoutine& routine, const Stmt& loop, const Block& forward) {
    const Program& program = routine.derivation.program;
    std::set<std::string> seen;
    if (!may_be_long(loop) || loop.parallel.independent || !stores_arrays(program, forward, seen))
        return false;
    return std::ranges::any_of(active_arrays_written(routine, loop), [&](const Var& array) {
        return routine.liveness.live_after_iteration(loop, array) &&
               std::ranges::any_of(analysis::accesses_of(program, loop.body, array),
                                   [&](const Access& access) {
                                       return is_sweep(access, loop.index, routine.derivation.memory != 0);
                                   }) &&
               !is_work_array(program, routine.original.language, loop, array);
    });
}

bool is_small_recurrence(const ReversedRoutine& routine, const Stmt& loop, const Block& forward) {
    if (!may_be_long(loop) || !any_stmt(forward, takes_tape)) return false;
    const analysis::Effects effects = routine.derivation.effects.of(loop.body);
    // An array that is only written, such as a trajectory, is no part of a checkpoint.
    if (intersects(active_arrays_written(routine, loop), effects.reads)) return false;
    // A sum is carried too, but feeds nothing.
    VarSet fed;
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Assign) collect_variables(stmt.value, fed);
        if (stmt.kind == Kind::Call) fed.merge(routine.derivation.effects.of(stmt).reads);
    });
    return std::ranges::any_of(fed, [&](const Var& var) {
        return routine.shadows.is_active(var) && effects.writes.contains(var) &&
               routine.liveness.live_after_iteration(loop, var);
    });
}

} // namespace ebbtide::transform
