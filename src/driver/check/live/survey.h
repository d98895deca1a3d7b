// Finds out what the stopped program holds: how large each slot is, and where it lies.
#pragma once

#include "driver/check/live/stopped_program.h"
#include "driver/check/trial.h"

namespace ebbtide::driver {

/// Memory that the runtime copies to hold derivatives.
struct Twin {
    std::int64_t start = 0;
    std::int64_t end = 0;
    bool holds_pointers = false;
    std::size_t slot = 0; ///< One that lies in it.
};

struct Survey {
    /// For each slot and level: the first and last row at each pointer, in the order of a visit.
    std::vector<std::vector<std::vector<std::int64_t>>> answers;
    std::vector<Twin> twins; ///< Rising and apart.
    Finding overlap;

    Instruction& add_visit(Script& script, ebbtide_action action, std::size_t slot) const;
};

/// Gives each rank's slots their bounds. One without a derivative that cannot be read, or is not worth it,
/// gets no elements. Throws ir::Refusal.
std::vector<Survey> survey_slots(StoppedProgram& program, std::vector<Problem>& problems);

} // namespace ebbtide::driver
