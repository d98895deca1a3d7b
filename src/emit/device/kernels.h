// Prints the kernels of CUDA and OpenCL, with the launchers that host code calls.
#pragma once

#include "emit/languages.h"

namespace ebbtide::emit {

/// A file for each of the two that has kernels.
std::vector<OutputFile> emit_kernels(Job& job);

} // namespace ebbtide::emit
