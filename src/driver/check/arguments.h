// The arguments of one call of an entry, in memory that the calling process shares.
#pragma once

#include "driver/check/ranks/shared_memory.h"
#include "driver/check/runner.h"

#include <array>

namespace ebbtide::driver {

/// The memory begins with an ebbtide_call. Each array lies between two guard zones.
class Arguments {
public:
    Arguments(std::vector<Slot> slots, const Vectors& values, const Vectors& derivatives);

    const SharedMemory& memory() const { return *memory_; }
    std::vector<void*> pointers() const;
    /// What the call has left. It has failed if it wrote on a guard.
    State read() const;

private:
    struct Array {
        std::size_t offset = 0;
        std::size_t count = 0;

        std::array<std::size_t, 2> guards(const Slot& slot) const;
    };
    struct Places {
        std::size_t bounds = 0;    ///< An offset too.
        std::vector<Array> arrays; ///< The values, and the derivatives if it has any.
    };

    std::vector<Slot> slots_;
    std::vector<Places> places_;
    std::vector<std::int64_t> offsets_; ///< Of each argument.
    std::optional<SharedMemory> memory_;
};

std::size_t argument_count(const std::vector<Slot>& slots);

} // namespace ebbtide::driver
