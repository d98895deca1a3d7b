// Calls the head and its derivatives in copies of the stopped program.
#pragma once

#include "driver/check/live/survey.h"

namespace ebbtide::driver {

struct Timing {
    double seconds = 0;          ///< Of the fastest call.
    std::int64_t more_bytes = 0; ///< By which the first call raised the peak of resident memory.
    std::string failure;
};

class LiveRunner : public Runner {
public:
    /// Completes `problem`. Throws ir::Refusal.
    LiveRunner(StoppedProgram& program, Problem& problem);

    /// Of `values`, only the --wrt slots may differ from `on_arrival`.
    State call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const override;
    State outputs_at(const Vectors& values) const override;
    Timing time(Entry entry, const Vectors& derivatives, int threads) const;

    Survey survey;
    Vectors on_arrival; ///< With 0 for what is not finite.

private:
    void add_preparation(Script& script) const;
    void add_inputs(Script& script, Entry entry, const Vectors& values, const Vectors& derivatives) const;
    Instruction& add_transfer(Script& script, ebbtide_action action, std::size_t slot,
                              bool of_derivative) const;
    /// Of the values afterwards, it fetches those of the slots that are `wanted`.
    State evaluate(Entry entry, const Vectors& values, const Vectors& derivatives, int threads,
                   bool (*wanted)(const Slot&)) const;
    std::span<double> shared(std::size_t slot, bool of_derivative) const;
    std::vector<double> fetched(std::size_t slot, bool of_derivative) const;
    std::size_t place_of(std::size_t slot, bool of_derivative) const;

    StoppedProgram& program_;
    std::vector<std::size_t> places_; ///< Where each slot begins among the shared values, and their end.
};

} // namespace ebbtide::driver
