// A port or a derivative as a module of StableHLO.
#pragma once

#include "driver/head.h"

namespace ebbtide::driver {

struct TensorModule {
    std::string file, text;
    std::string heading; ///< Its arguments and results, in words.
};

/// Throws ir::Refusal, or UsageError for a malformed size.
TensorModule tensor_module(const Resolved& resolved, const Wish& wish);

} // namespace ebbtide::driver
