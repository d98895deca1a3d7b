// Turns a pattern routine into one that tells whether its pattern still holds.
#pragma once

#include "transform/jacobian/slice.h"

namespace ebbtide::transform::sparse {

/// Replaces the work on sets by calls of ebbtide_note for each value that steers it and does not follow from
/// those noted before: a size, an entry of a mesh, an integer that is computed from reals. The last kind gets
/// a warning.
void note_steering_values(Slice& pattern, std::vector<ir::Diagnostic>& warnings);

/// Runs a loop once if each iteration would note the same. Needs: a slice for Goal::Notes.
void shorten_repeated_notes(ir::Program& program);

} // namespace ebbtide::transform::sparse
