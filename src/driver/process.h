// Running other programs, without a shell.
#pragma once

#include "driver/files.h"

namespace ebbtide::driver {

struct Job {
    std::vector<std::string> command;
    std::optional<std::size_t> after; ///< An earlier job that must have succeeded first.
};

struct JobFailure {
    std::size_t job = 0;
    std::string output; ///< What it printed, or why it could not start.
    int status = -1;    ///< With which it exited, if it did.
};

/// Runs the jobs in `folder`, several at a time. Starts no more once one has failed, and returns the first.
std::optional<JobFailure> run_jobs(const std::vector<Job>& jobs, const Path& folder);
/// Where it leaves what a job has printed.
Path log_of(std::size_t job, const Path& folder);

/// What the command prints when it runs in `folder`; empty if it fails.
std::string output_of(const std::vector<std::string>& command, const Path& folder);

/// For the signals with which a program crashes.
void handle_fatal_signals(void (*handler)(int));
/// "exited with status 3" or "was killed by signal 11 (Segmentation fault)", from waitpid's status.
std::string describe_exit(int status);
/// Where PATH leads for `name`; empty if nowhere.
Path find_program(const std::string& name);

} // namespace ebbtide::driver
