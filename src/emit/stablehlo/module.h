// Prints a routine as StableHLO, in which each parallel nest is a few operations on whole tensors.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit::stablehlo {

struct Module {
    std::string text;
    std::vector<std::string> arguments, results; ///< The parameters that they stand for.
};

/// `sizes` has integer parameters and globals by name; they are built in, as every shape must be.
/// Needs: `independent`, and no schedule. Throws ir::Refusal.
Module print_module(const ir::Program& program, const std::string& key,
                    const std::map<std::string, std::int64_t>& sizes);

} // namespace ebbtide::emit::stablehlo
