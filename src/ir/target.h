// The hardware that generated code is for.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace ebbtide::ir {

enum class Target { Cpu, Cuda, OpenCl, OpenAcc, StableHlo };

inline constexpr std::array<std::string_view, 5> target_names{"cpu", "cuda", "opencl", "openacc",
                                                              "stablehlo"};

inline std::string name_of(Target target) {
    return std::string(target_names.at(static_cast<std::size_t>(target)));
}

inline std::optional<Target> target_named(std::string_view name) {
    for (std::size_t k = 0; k < target_names.size(); ++k)
        if (target_names.at(k) == name) return static_cast<Target>(k);
    return std::nullopt;
}

/// Whether host code drives kernels on a device with a memory of its own.
inline bool has_device(Target target) { return target != Target::Cpu && target != Target::StableHlo; }

} // namespace ebbtide::ir
