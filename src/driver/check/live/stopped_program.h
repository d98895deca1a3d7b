// The user's program, run until it arrives at the head. Each script then runs in a fork of it, so all hidden
// state starts as it was on arrival.
#pragma once

#include "driver/check/live/runtime/ebbtide_probe_script.h"
#include "driver/files.h"
#include "driver/options.h"

#include <span>
#include <sys/types.h>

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

/// Memory through which scripts take and give values. It keeps them from one script to the next.
class SharedValues {
public:
    SharedValues();
    ~SharedValues();
    SharedValues(const SharedValues&) = delete;
    SharedValues& operator=(const SharedValues&) = delete;

    int descriptor() const { return descriptor_; }
    std::span<double> part(std::size_t first, std::size_t count) const { return {values_ + first, count}; }

private:
    int descriptor_;
    double* values_ = nullptr;
};

class StoppedProgram {
public:
    /// Runs it in the current folder, and keeps its files beside `program`. Throws ir::Refusal if it ends
    /// before the arrival that was asked for.
    StoppedProgram(const Path& program, const CheckOptions& options, const ir::Routine& head, bool is_timed);
    ~StoppedProgram();
    StoppedProgram(const StoppedProgram&) = delete;
    StoppedProgram& operator=(const StoppedProgram&) = delete;

    void run(Script& script);

    /// The allocations and static variables on arrival: their ends, by their starts.
    std::map<std::int64_t, std::int64_t> blocks;
    SharedValues values;

private:
    void start(const Path& program, const std::vector<std::string>& arguments, bool is_timed);
    /// Nothing if the program has ended, and then `ending_` says how.
    std::optional<int> receive();
    std::vector<Note> read_notes() const;
    [[noreturn]] void refuse_ending(const ir::Routine& head, int wanted) const;

    Path folder_;
    int timeout_seconds_;
    pid_t process_ = 0;
    int channel_ = -1;
    int ending_ = 0;
};

} // namespace ebbtide::driver
