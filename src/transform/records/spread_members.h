// Writes out what statements about a whole record do to its members.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Needs: the program as the front ends leave it, where members occur only where the source names them, and
/// a whole Object may be passed, assigned, allocated, freed, bound, or used by an Opaque statement. Allocate
/// and Free of an Object that is no handle begin and end its life: default values, and freeing its parts.
///
/// Gives: in the routines that `heads` reach, each member that matters is named wherever it is affected.
/// - A routine's own parameters are followed by the members of them that it uses, and its calls by their
///   Addresses. These have an `owner`, and are not printed.
/// - Allocate, Free and Bind of a record are repeated for its members; see ir::is_implied.
/// - An assignment of a record has become those of its fields.
/// - Opaque statements, and routines without a body, read and may write the members of what they are given.
/// A routine that follows a chain of records without end, such as a linked list, becomes `unsupported`.
void spread_members(ir::Program& program, const std::vector<std::string>& heads);

} // namespace ebbtide::transform
