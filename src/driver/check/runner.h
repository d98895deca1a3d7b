// Calls the compiled entries. Each call has a process of its own, so hidden state starts afresh, and a
// crash, a hang or a `stop` is only a failed call.
#pragma once

#include "driver/check/entries.h"
#include "driver/files.h"

namespace ebbtide::driver {

/// The arguments of a call, before or after it.
struct State {
    Vectors values;
    Vectors derivatives; ///< Empty for a slot that has none; on entry, empty also stands for zeros.
    std::string failure; ///< Why the call gave nothing, such as "was killed by signal 11 (...)".
};

struct Runner {
    const Problem& problem;
    Path library;
    int timeout_seconds = 0;

    State call(Entry entry, const Vectors& values, const Vectors& derivatives = {}, int threads = 1) const;
};

} // namespace ebbtide::driver
