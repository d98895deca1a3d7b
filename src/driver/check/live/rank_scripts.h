// The scripts that call the head and its derivatives on one rank, and what they bring back.
#pragma once

#include "driver/check/live/survey.h"

namespace ebbtide::driver {

class RankScripts {
public:
    using Wanted = bool (*)(const Slot&);

    /// Reads the values on arrival, and marks those in `problem` that are not finite. Throws ir::Refusal.
    RankScripts(StoppedProgram& program, Problem& problem, Survey surveyed);

    /// Of the values afterwards, it fetches those of the slots that are `wanted`.
    Script call(Entry entry, const Vectors& values, const Vectors& derivatives, Wanted wanted) const;
    /// Of such a script, once it has run.
    State result(const Script& script, Entry entry, Wanted wanted) const;
    /// Each round sets the inputs, and then calls `repeats` times in one step.
    Script calls(Entry entry, const Vectors& derivatives, int rounds, std::int64_t repeats) const;

    Survey survey;
    Vectors on_arrival; ///< With 0 for what is not finite.

private:
    void add_preparation(Script& script) const;
    void add_inputs(Script& script, Entry entry, const Vectors& values, const Vectors& derivatives) const;
    Instruction& add_transfer(Script& script, ebbtide_action action, std::size_t slot,
                              bool of_derivative) const;
    std::span<double> shared(std::size_t slot, bool of_derivative) const;
    std::vector<double> fetched(std::size_t slot, bool of_derivative) const;
    std::size_t place_of(std::size_t slot, bool of_derivative) const;

    const StoppedProgram& program_;
    const Problem& problem_;
    std::vector<std::size_t> places_; ///< Where each slot begins among the shared values, and their end.
};

/// The probe's step that calls `entry`.
int step_of(Entry entry);

} // namespace ebbtide::driver
