// The text form of the IR, which docs/ir.md describes. It keeps every field but positions.
#pragma once

#include "ir/ir.h"

#include <string_view>

namespace ebbtide::ir {

std::string to_text(const Program& program);
/// With the globals and constants that it mentions, so that it can be parsed again.
std::string to_text(const Routine& routine);
/// These three have no declarations.
std::string to_text(const Block& block);
std::string to_text(const Stmt& stmt);
std::string to_text(const Expr& expr);

/// Folds and converts as the builders do, and does not verify. Positions are those in `text`.
/// Throws a Refusal at the first mistake.
Program parse_program(std::string_view text);
/// An expression over these variables, by their names.
Expr parse_expr(std::string_view text, const VarSet& variables = {});

} // namespace ebbtide::ir
