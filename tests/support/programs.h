// For testing a pass on a few lines of IR text. Link ebbtide_test_support.
#pragma once

#include "ir/interpreter.h"
#include "ir/text.h"

#include <gtest/gtest.h>

namespace ebbtide::support {

/// Parses and verifies. Throws, and so fails the test, if either finds a fault.
ir::Program parse(std::string_view text);
/// The only routine of `text`.
ir::Routine parse_routine(std::string_view text);
/// A program of this routine alone, with its name as the key.
ir::Program program_of(ir::Routine routine);
/// The variable with this name; the oldest, if there are several.
ir::Var variable(const ir::Routine& routine, const std::string& name);

::testing::AssertionResult verifies(const ir::Program& program);

/// `given`, and for each other parameter random reals from 0.5 to 1.5, which depend only on the name, the
/// offset and `seed`. Arrays grow as they are accessed. Integers and assumed-shape arrays must be given.
ir::Values random_inputs(const ir::Routine& routine, ir::Values given = {}, unsigned seed = 1);

/// Runs routine `key` of both programs on the same random_inputs, and compares its result and every argument
/// and global. `after` must verify, and is run strictly, in each order of its independent loops.
::testing::AssertionResult same_results(const ir::Program& before, const ir::Program& after,
                                        const std::string& key, const ir::Values& given = {},
                                        double tolerance = 1e-12);
::testing::AssertionResult same_results(const ir::Routine& before, const ir::Routine& after,
                                        const ir::Values& given = {}, double tolerance = 1e-12);

} // namespace ebbtide::support
