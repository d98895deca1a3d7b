// From resolved wishes to the content of a DIR, in memory.
#pragma once

#include "driver/head.h"
#include "driver/library.h"
#include "driver/passes.h"

namespace ebbtide::driver {

/// Whether a head that exists only as IR, such as a region, is to be printed beside its derivatives.
enum class Originals { Printed, LeftOut };

/// Differentiates each program once, for all the wishes whose heads it holds, and prints the warnings.
/// Throws ir::Refusal.
std::vector<Derivatives> derive_all(const std::vector<ir::Program>& programs,
                                    const std::vector<Resolved>& wishes,
                                    const transform::ScheduleOptions& schedule,
                                    Originals originals = Originals::Printed);

/// Prints `derivatives`, and lists them with the user's files in an order in which they compile.
/// Leaves the manifest's `derivatives` to the caller.
Bundle make_bundle(const std::vector<ir::Program>& programs, std::vector<Derivatives> derivatives,
                   const Input& input);

} // namespace ebbtide::driver
