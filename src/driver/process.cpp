#include "driver/process.h"

#include "driver/words.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <map>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ebbtide::driver {
namespace {

std::size_t usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Returns errno, or 0.
int spawn(std::vector<std::string> command, const Path& folder, const Path& log, pid_t& child) {
    const Path program = find_program(command.front());
    if (program.empty()) return ENOENT;
    command.front() = program;
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

} // namespace

Path log_of(std::size_t job, const Path& folder) { return folder / ("job" + std::to_string(job) + ".log"); }

std::optional<JobFailure> run_jobs(const std::vector<Job>& jobs, const Path& folder) {
    enum class State { Waiting, Running, Done };
    std::vector<State> states(jobs.size(), State::Waiting);
    std::map<pid_t, std::size_t> running;
    std::optional<JobFailure> failure;
    const std::size_t cores = usable_cores();

    while (true) {
        for (std::size_t k = 0; k < jobs.size() && running.size() < cores && !failure; ++k) {
            if (states[k] != State::Waiting || (jobs[k].after && states[*jobs[k].after] != State::Done))
                continue;
            states[k] = State::Running;
            pid_t child = 0;
            if (const int error = spawn(jobs[k].command, folder, log_of(k, folder), child))
                failure = {k, in_quotes(jobs[k].command.front()) + " cannot be run: " + std::strerror(error)};
            else
                running[child] = k;
        }
        if (running.empty()) return failure;

        int status = 0;
        const pid_t child = waitpid(-1, &status, 0);
        if (child < 0 && errno != EINTR) throw std::system_error(errno, std::generic_category(), "waitpid");
        const auto ended = running.extract(child);
        if (!ended) continue;
        const std::size_t k = ended.mapped();
        states[k] = State::Done;
        if (status == 0 || (failure && failure->job < k)) continue;
        const std::string output = trimmed(try_read_file(log_of(k, folder)).value_or(""));
        failure = {k,
                   output.empty() ? in_quotes(jobs[k].command.front()) + " " + describe_exit(status) : output,
                   WIFEXITED(status) ? WEXITSTATUS(status) : -1};
    }
}

std::string output_of(const std::vector<std::string>& command, const Path& folder) {
    return run_jobs({{command}}, folder) ? "" : read_file(folder / "job0.log");
}

void handle_fatal_signals(void (*handler)(int)) {
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_ONSTACK;
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigaction(signal, &action, nullptr);
}

std::string describe_exit(int status) {
    if (!WIFSIGNALED(status)) return "exited with status " + std::to_string(WEXITSTATUS(status));
    return "was killed by signal " + std::to_string(WTERMSIG(status)) + " (" + strsignal(WTERMSIG(status)) +
           ")";
}

Path find_program(const std::string& name) {
    if (name.find('/') != std::string::npos) return std::filesystem::absolute(name);
    const char* search_path = std::getenv("PATH");
    for (const std::string& folder : split(search_path ? search_path : "/usr/bin:/bin", ":")) {
        const Path candidate = Path(folder) / name;
        std::error_code ignored;
        if (access(candidate.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(candidate, ignored))
            return std::filesystem::absolute(candidate);
    }
    return {};
}

} // namespace ebbtide::driver
