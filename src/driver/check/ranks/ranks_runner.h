// Calls the entries on made-up inputs, in a program that does nothing but start MPI.
#pragma once

#include "driver/check/ranks/stopped_ranks.h"
#include "driver/check/runner.h"

namespace ebbtide::driver {

/// Builds that program from a bundle that has the entries, and starts it. Throws ir::Refusal.
std::unique_ptr<StoppedRanks> start_callers(Bundle bundle, const Problem& problem, const Options& options,
                                            const Path& scratch);

class RanksRunner : public Runner {
public:
    RanksRunner(const Problem& joint, StoppedRanks& ranks, int timeout_seconds)
        : Runner(joint), ranks_(ranks), timeout_seconds_(timeout_seconds) {}
    State call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const override;

private:
    StoppedRanks& ranks_;
    int timeout_seconds_;
};

} // namespace ebbtide::driver
