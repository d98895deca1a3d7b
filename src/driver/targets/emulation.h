// Lets the user's CUDA files build without a toolkit.
#pragma once

#include "driver/library.h"

namespace ebbtide::driver {

/// Replaces each .cu file of the bundle by plain C++ that includes ebbtide_cuda.h. Kernels that were not
/// raised then run on the host, one thread after another.
void emulate_cuda(Bundle& bundle);

} // namespace ebbtide::driver
