// Derivatives together with what a user needs around them.
#pragma once

#include "driver/generate.h"
#include "driver/support/example.h"

namespace ebbtide::driver {

struct Order {
    Wish wish;
    Resolved resolved;
};

struct Product {
    std::vector<Derivatives> derivatives;
    std::vector<Example> examples;
    /// For each order, the routines that the user calls or writes, in words. The derivative is first.
    std::vector<std::vector<std::string>> headings;
    std::vector<std::string> remarks;           ///< For each order: what became of its loops, as lines.
    std::map<std::string, std::string> modules; ///< StableHLO, by file name.
    bool keeps_cuda = false;                    ///< Some order is for CUDA, so nvcc will compile .cu files.
};

/// Needs: `orders` in the order of their programs, of which at most one runs in place. Throws ir::Refusal.
Product produce(std::vector<ir::Program>& programs, const std::vector<Order>& orders, const Options& options);
/// Its files and the user's, with a manifest that lacks only the wishes.
Bundle make_bundle(const std::vector<ir::Program>& programs, Product product, const Input& input);

} // namespace ebbtide::driver
