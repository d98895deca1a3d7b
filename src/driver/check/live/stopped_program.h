// The user's program, run until it arrives at the head on every rank. Each script then runs in a copy of one.
#pragma once

#include "driver/check/live/runtime/ebbtide_probe_script.h"
#include "driver/check/ranks/shared_memory.h"
#include "driver/check/ranks/stopped_ranks.h"
#include "driver/options.h"

#include <deque>
#include <span>

namespace ebbtide::driver {

using Instruction = ebbtide_instruction;
using Note = ebbtide_note;

/// Before it is run, and after.
struct Script {
    std::vector<Instruction> instructions;
    std::vector<std::int64_t> answers;
    std::size_t values = 0; ///< How many of the shared ones it may use.
    int threads = 1;

    std::vector<Note> notes;
    std::string failure;      ///< As in State.
    std::size_t begun = 0;    ///< How many instructions were.
    std::int64_t overrun = 0; ///< See ebbtide_script.
    bool is_in_team = false;  ///< See ebbtide_script.

    Instruction& add(ebbtide_action action, int step = 0, std::int64_t count = 1);
    /// Gives these to the last instruction.
    void answer(std::size_t level, const std::vector<std::int64_t>& given);
};

class StoppedProgram {
public:
    /// Throws ir::Refusal if a rank does not come to the `arrival`th call of the head.
    StoppedProgram(const Launch& launch, int arrival, const ir::Routine& head);

    std::size_t ranks() const { return ranks_.size(); }
    /// A script for each rank. Returns the rank whose script has failed; the others are then left unfinished.
    std::optional<std::size_t> run(std::vector<Script>& scripts);
    /// Needs: it does not call the head.
    void run_alone(std::size_t rank, Script& script);

    /// Memory through which scripts take and give values. It keeps them from one script to the next.
    std::span<double> values(std::size_t rank, std::size_t first, std::size_t count) const {
        return {values_[rank].at<double>(0) + first, count};
    }

    /// For each rank, the allocations and static variables on arrival: their ends, by their starts.
    std::vector<std::map<std::int64_t, std::int64_t>> blocks;

private:
    void write_script(std::size_t rank, Script& script) const;
    ebbtide_script read_script(std::size_t rank, Script& script) const;
    [[noreturn]] void refuse_absence(const Absence& absence, const ir::Routine& head, int wanted) const;

    int timeout_seconds_;
    std::deque<SharedMemory> values_;
    StoppedRanks ranks_;
};

} // namespace ebbtide::driver
