// Work that threads share out by their numbers.
#pragma once

#include "ir/ir.h"

namespace ebbtide::frontend {

/// What omp_get_thread_num and omp_get_num_threads lower to, until run_on_one_thread.
const ir::Expr& thread_number();
const ir::Expr& thread_count();

/// Makes them 0 and 1. A routine is marked unsupported if one thread would then do only its own share: if a
/// loop's range follows from the number but not from the count, wherever in the program those were asked for.
void run_on_one_thread(ir::Program& program);

} // namespace ebbtide::frontend
