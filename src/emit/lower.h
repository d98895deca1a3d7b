// Rewrites and queries that both printers need.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit {

/// Leaves every private and every sum of a `threads` or `simd` loop a local of which OpenMP can make copies,
/// and so no member. Where that cannot be done the loop becomes serial. Needs the hidden arguments.
void localise_privates(ir::Routine& routine);

/// `a - b + constant`, with like terms cancelled.
ir::Expr difference(const ir::Expr& a, const ir::Expr& b, std::int64_t constant = 0);
ir::Expr extent_of(const ir::Dimension& dimension);
/// In 64 bits.
ir::Expr element_count(const std::vector<ir::Dimension>& bounds);
/// As declared, or as Fortran has them at run time.
std::vector<ir::Dimension> bounds_of(const ir::Var& array);
bool takes_sine(const ir::Block& block);
/// Whether the node is a function of which the maths library may have a vector version.
bool calls_vector_maths(const ir::Expr& node);
bool is_complete(const std::vector<ir::Dimension>& bounds);
bool is_section(const ir::Expr& address);
/// An Address of the elements of an array from one of them on.
bool is_element_address(const ir::Expr& expr);

/// Whether both languages convert `from` to `to` unasked when they meet in an operator.
bool widens(ir::Type from, ir::Type to);
/// `expr` without an outermost conversion that `widens`.
ir::Expr unwidened(const ir::Expr& expr);

/// The labels of the loops and blocks that a plain `break` or `continue` does not reach.
struct DistantJumps {
    std::set<int> exits;
    std::set<int> cycles;
};
DistantJumps distant_jumps(const ir::Block& body);

/// For IR that no front end makes for this language.
[[noreturn]] void cannot_print(const ir::Position& position, const std::string& what, ir::Language language);

} // namespace ebbtide::emit
