// Calls the compiled entries. Each call has a process of its own, so hidden state starts afresh, and a
// crash, a hang or a `stop` is only a failed call.
#pragma once

#include "driver/check/entries.h"
#include "driver/files.h"

namespace ebbtide::driver {

/// The arguments of a call, before or after it.
struct State {
    Vectors values;
    Vectors derivatives;     ///< Empty for a slot that has none; on entry, empty also stands for zeros.
    std::string failure;     ///< Why the call gave nothing, such as "was killed by signal 11 (...)".
    bool is_in_team = false; ///< The head was reached inside a parallel region.
};

class Runner {
public:
    explicit Runner(const Problem& posed) : problem(posed) {}
    virtual ~Runner() = default;
    virtual State call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const = 0;
    State call(Entry entry, const Vectors& values, const Vectors& derivatives = {}) const {
        return call(entry, values, derivatives, 1);
    }
    /// Calls the original. Only the values of the --of slots are sure to come back.
    virtual State outputs_at(const Vectors& values) const { return call(Entry::Original, values); }

    const Problem& problem;
};

/// Calls the entries of a shared library.
class LibraryRunner : public Runner {
public:
    LibraryRunner(const Problem& posed, Path file, int timeout)
        : Runner(posed), library(std::move(file)), timeout_seconds(timeout) {}
    State call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const override;

    Path library;
    int timeout_seconds;
};

/// A State's `failure`, from waitpid's status and the file of the process's output.
std::string explain_failure(int status, const Path& log, int timeout_seconds);

} // namespace ebbtide::driver
