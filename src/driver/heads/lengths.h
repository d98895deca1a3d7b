// The lengths of C arrays that the user gives with --extent.
#pragma once

#include "ir/ir.h"

namespace ebbtide::driver {

/// Those of `extents` that are one expression, all of whose names the head knows on entry: as C, by the
/// array's name in the IR.
std::map<std::string, std::string> given_lengths(const ir::Program& program, const ir::Routine& head,
                                                 const std::vector<std::string>& extents);

} // namespace ebbtide::driver
