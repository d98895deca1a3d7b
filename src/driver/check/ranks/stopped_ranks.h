// The processes of a program, each run until it stops for good. Every call then runs in a fork of each, so
// all hidden state, MPI's included, starts as it was. A program without MPI is one rank.
#pragma once

#include "driver/check/ranks/runtime/ebbtide_rank_protocol.h"
#include "driver/library.h"

#include <sys/types.h>

namespace ebbtide::driver {

struct Launch {
    Path program; ///< The ranks' folders are made beside it.
    std::vector<std::string> arguments;
    int ranks = 0; ///< 0 starts one process without a launcher.
    bool has_mpi = false;
    bool reads_input = false; ///< It gets the standard input of `ebbtide`.
    bool is_timed = false;
    int timeout_seconds = 0; ///< For a call, and for the other ranks to follow the first that arrives.
};

/// A rank that has not stopped where it should.
struct Absence {
    std::size_t rank = 0;
    std::string ending; ///< "exited with status 3"; empty if it is still running.
    std::string printed;
};

struct RankFailure {
    std::size_t rank = 0;
    std::string text; ///< As in State.
};

class StoppedRanks {
public:
    explicit StoppedRanks(Launch launch);
    ~StoppedRanks();
    StoppedRanks(const StoppedRanks&) = delete;
    StoppedRanks& operator=(const StoppedRanks&) = delete;

    /// Runs the program in the current folder until all ranks have stopped. Throws ir::Refusal if the fault
    /// is MPI's.
    std::optional<Absence> start();
    /// A copy of each rank. The first that fails ends the others.
    std::optional<RankFailure> run();
    /// A copy of one, which must not call MPI.
    std::optional<RankFailure> run_alone(std::size_t rank);

    std::size_t size() const { return ranks_.size(); }
    Path folder(std::size_t rank) const;
    /// The integer that stands for MPI_COMM_WORLD.
    int world() const { return world_; }

private:
    struct Rank {
        int listener = -1;
        int channel = -1;
    };
    using Indices = std::set<std::size_t>;
    struct Event {
        std::size_t rank = 0;
        std::optional<ebbtide_reply> reply; ///< Nothing if the rank has ended.
    };

    void spawn();
    bool has_ended(int milliseconds);
    /// Nothing if `seconds` pass first.
    std::optional<Event> receive(const Indices& from, std::optional<int> seconds = std::nullopt);
    Absence absence_of(std::size_t rank, bool is_gone);
    void tell(const Indices& whom, ebbtide_command command) const;
    /// Waits for a reply from each, and then ends any copies.
    std::optional<RankFailure> order(const Indices& whom, ebbtide_command command);
    RankFailure explain(const Event& event, const Indices& unfinished) const;
    std::optional<RankFailure> run_together(ebbtide_command command);

    Launch launch_;
    std::vector<Rank> ranks_;
    Indices all_;
    pid_t process_ = 0;
    int ending_ = 0;
    int world_ = 0;
};

/// Adds the C files that a rank needs.
void add_rank_runtime(Bundle& bundle, bool has_mpi);
/// ", and its last output was:" and a few lines, or nothing.
std::string last_output(const std::string& printed);

} // namespace ebbtide::driver
