#include "transform/prepare/prepare.h"

#include "analysis/aliases.h"
#include "analysis/calls.h"
#include "analysis/liveness.h"
#include "analysis/waves.h"
#include "transform/mpi/transfers.h"
#include "transform/prepare/dead_code.h"
#include "transform/prepare/find_sums.h"
#include "transform/prepare/inline_calls.h"
#include "transform/prepare/loop_indices.h"
#include "transform/prepare/merge_arguments.h"
#include "transform/prepare/pool_arrays.h"
#include "transform/prepare/propagate.h"
#include "transform/prepare/remove_jumps.h"
#include "transform/prepare/split_selects.h"
#include "transform/prepare/split_tables.h"
#include "transform/prepare/steady_loops.h"
#include "transform/prepare/tidy.h"
#include "transform/prepare/unroll.h"
#include "transform/records/dissolve.h"

#include <functional>

namespace ebbtide::transform {
using namespace ir;
using analysis::EffectAnalysis;
namespace {

/// On all cores, so `pass` knows other routines only by their effects.
void for_each_routine(Program& program, const std::string& head,
                      const std::function<void(Routine&, const EffectAnalysis&)>& pass) {
    const EffectAnalysis effects(program);
    analysis::for_each_in_wave(analysis::callees_first(program, head), [&](const std::string& key) {
        if (Routine& routine = program.routines.at(key); analysis::has_body(routine)) pass(routine, effects);
    });
}

void remove_dead_definitions(Routine& routine, const EffectAnalysis& effects) {
    remove_dead_code(routine.body, effects, analysis::visible_to_caller(routine, effects));
}

} // namespace

void prepare(Program& program, const std::string& head) {
    pass_unwritten_scalars_by_value(program);
    inline_small_routines(program, head);
    inline_into_steady_loops(program, head);
    dissolve_records(program, head);
    mark_asynchronous(program, head);
    pass_unwritten_scalars_by_value(program);
    merge_repeated_arguments(program, head);
    for_each_routine(program, head, [&](Routine& routine, const EffectAnalysis& effects) {
        confine_loop_indices(routine, effects);
        number_ways_out(routine);
        remove_jumps(routine);
        split_selects(routine);
        split_pointer_tables(program, routine);
    });
    analysis::annotate_aliases(program, head);
    mark_transfers(program, head);
    for_each_routine(program, head, [](Routine& routine, const EffectAnalysis& effects) {
        propagate_definitions(routine, effects);
        remove_dead_definitions(routine, effects);
        if (!unroll_short_loops(routine)) return;
        propagate_definitions(routine, effects);
        remove_dead_definitions(routine, effects);
    });
    // Pointers that were substituted away no longer tie their arrays together.
    forget_transfers(program);
    analysis::annotate_aliases(program, head);
    mark_transfers(program, head);
    for_each_routine(program, head, [](Routine& routine, const EffectAnalysis& effects) {
        split_small_arrays(routine);
        propagate_definitions(routine, effects);
        find_sums(routine);
        merge_assignments(routine.body, effects, analysis::visible_to_caller(routine, effects));
        remove_dead_definitions(routine, effects);
        copy_inputs_of_steady_loops(routine);
    });
    pool_local_arrays(program, head);
    analysis::annotate_aliases(program, head);
    mark_transfers(program, head);
}

void tidy(Program& program, const std::string& head) {
    mark_transfers(program, head);
    // These passes add no effects, so one analysis serves until parameters are dropped.
    const EffectAnalysis effects(program);
    analysis::for_each_in_wave(analysis::callees_first(program, head), [&](const std::string& key) {
        Routine& routine = program.routines.at(key);
        if (routine.origin != Origin::Generated || !analysis::has_body(routine)) return;
        const VarSet visible = analysis::visible_to_caller(routine, effects);
        merge_assignments(routine.body, effects, visible);
        remove_dead_code(routine.body, effects, visible);
        merge_assignments(routine.body, effects, visible);
        share_costly_values(routine.body, effects);
    });
    remove_dead_code(program, head, {}, &effects);
}

} // namespace ebbtide::transform
