// Gives fixed-point loops one form, from which further iterations can be cut.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Inlines the calls in fixed-point loops that hide what one iteration does to the next: those that set
/// pointers, read a counter or a flag of the loop, or reach into an array in a way that cannot be bounded.
void inline_into_steady_loops(ir::Program& program, const std::string& head);

/// Numbers the ways out of each fixed-point loop, and moves what happens on them behind it:
///
///     way_out = 0
///     loop { A; if (done) way_out = 1; if (way_out == 0) { B }; if (way_out != 0) exit }
///     if (way_out == 1) { ...; return }
///
/// Needs: confine_loop_indices. Throws ir::Refusal for a way out of the middle of an inner loop.
void number_ways_out(ir::Routine& routine);

/// Gives a fixed-point loop that sets only scalars, and stands in a counted loop, its own copy of each real
/// that it reads. Its derivative then watches nothing that another iteration of that loop adds to.
void copy_inputs_of_steady_loops(ir::Routine& routine);

/// Whether the fixed-point loop calls nothing, sets no array, and has no reals but these and constants.
bool keeps_to(const ir::Stmt& loop, const ir::VarSet& own);

/// The keys of the routines that hold a fixed-point loop, or reach one that does.
std::set<std::string> routines_with_steady_loops(const ir::Program& program);

/// The body of such a loop without its tests.
struct Stages {
    ir::Var way_out; ///< Null if it is left only at its top.
    ir::Block body;
    std::map<std::int64_t, std::size_t> statements_before; ///< For each way out.
};
Stages stages_of(const ir::Stmt& loop);

} // namespace ebbtide::transform
