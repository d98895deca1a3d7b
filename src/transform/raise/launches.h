// Gathers the code of each launch into its host routine, inside plain loops over blocks and threads.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::cuda {

/// The routines that mean something only on a thread of a launch.
std::set<std::string> find_device_code(const ir::Program& program);

/// Makes a kernel take the blocks and threads along x, y and z before its own arguments, and launch itself.
/// Returns the key of the code of one thread, which is of no use once the launch is raised.
std::string make_launcher(ir::Routine& kernel, ir::Program& program);

/// Gives each launch in `host` this form: its BeginLaunch mark, and then six loops, over blocks and over
/// threads along z, y and x, around the kernel with all its calls inlined. Throws ir::Refusal.
void frame_launches(ir::Routine& host, ir::Program& program, const std::set<std::string>& device_code);

} // namespace ebbtide::transform::cuda
