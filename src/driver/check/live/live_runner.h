// Calls the head and its derivatives in copies of the stopped program.
#pragma once

#include "driver/check/live/rank_scripts.h"

namespace ebbtide::driver {

struct Timing {
    double seconds = 0;          ///< Of the fastest call.
    std::int64_t more_bytes = 0; ///< By which the first call raised the peak of resident memory.
    std::string failure;
};

class LiveRunner : public Runner {
public:
    /// Completes each rank's part, and makes `joint` of them. Throws ir::Refusal.
    LiveRunner(StoppedProgram& program, std::vector<Problem> parts, Problem& joint);

    /// Of `values`, only the --wrt slots may differ from `on_arrival`.
    State call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const override;
    State outputs_at(const Vectors& values) const override;
    /// A call takes as long as its slowest rank, and as much memory as its largest.
    Timing time(Entry entry, const Vectors& derivatives, int threads) const;

    Finding overlap;
    Vectors on_arrival; ///< With 0 for what is not finite.

private:
    State evaluate(Entry entry, const Vectors& values, const Vectors& derivatives, int threads,
                   RankScripts::Wanted wanted) const;

    StoppedProgram& program_;
    std::vector<Problem> parts_;
    std::vector<RankScripts> ranks_;
};

} // namespace ebbtide::driver
