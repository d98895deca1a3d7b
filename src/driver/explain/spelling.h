// Expressions of the IR, roughly as the user's language writes them. They are for reading, not for compiling.
#pragma once

#include "ir/ir.h"

namespace ebbtide::driver::explain {

/// Conversions between numbers are left out, and a division of integers is written with `floor`.
std::string spelled(const ir::Expr& expr, ir::Language language);

} // namespace ebbtide::driver::explain
