// The increments of a nest, as one array element for each point and a list of shifts.
#pragma once

#include "transform/schedule/nest.h"

namespace ebbtide::transform {

struct Increment {
    const ir::Stmt* stmt;
    Shift shift;      ///< It adds to the `element` of the point that lies this far ahead.
    bool conditional; ///< It stands in a branch or an inner loop.
};

/// Increments of one array whose subscripts differ by whole steps of the nest.
struct Stencil {
    ir::Expr element;
    std::vector<Increment> increments;
    Shift least, greatest; ///< Of the shifts, along each loop. Zero lies between them.
};

/// The stencils that make up all the accumulations into `array`, which point into `nest.body`.
/// Nothing if a subscript is not linear in the indices, or depends on something else that varies.
std::optional<std::vector<Stencil>> stencils_of(const Nest& nest, const ir::Var& array);

/// The points whose element the stencil may add to.
Box targets_of(const Stencil& stencil, const Nest& nest);

/// The assumptions under which no two iterations of the outermost loop own the same element of `stencils`,
/// or nothing if they may.
std::optional<std::vector<analysis::Polynomial>> owned_by_one_point(const std::vector<Stencil>& stencils,
                                                                    const Nest& nest, const Site& site);

/// The indices at which `element` of the nest would be `wanted`, found by dividing by the strides. They need
/// not lie in the nest's box.
std::optional<std::vector<analysis::Polynomial>> point_of(const ir::Expr& element, const Nest& nest,
                                                          const ir::Expr& wanted);

/// Local arrays that hold only zeros because they were allocated so, each with the statement that did it.
/// A pass that assigns every element of one clears that statement's `zeroed`.
using FreshArrays = ir::VarMap<ir::Stmt*>;
void note_allocation(FreshArrays& fresh, ir::Stmt& stmt);
/// Forgets the arrays that the statement names, or whose bounds it may change.
void forget_used(FreshArrays& fresh, const ir::Stmt& stmt);

/// Whether the points of the stencil have between them each element within `bounds` exactly once.
bool fills(const Stencil& stencil, const Nest& nest, const std::vector<ir::Dimension>& bounds);

} // namespace ebbtide::transform
