// Run-time guards in generated code.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// In quotes, and in the notation of a Snippet.
std::string string_literal(const std::string& text, ir::Language language);

/// `solver.c:12`
std::string place_of(const ir::Position& position);

/// Ends the program with `message` on standard error.
ir::Stmt stop_with(const std::string& message, ir::Language language);

} // namespace ebbtide::transform
