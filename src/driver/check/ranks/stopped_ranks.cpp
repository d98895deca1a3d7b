#include "driver/check/ranks/stopped_ranks.h"

#include "driver/check/ranks/launcher.h"
#include "driver/check/runner.h"
#include "driver/process.h"
#include "driver/words.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ebbtide::driver {
namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
namespace {

/// For a launcher to clean up and end.
constexpr int grace_milliseconds = 5000;

[[noreturn]] void fail(const char* call) { throw std::system_error(errno, std::generic_category(), call); }

std::string quoted_for_shell(const std::string& word) {
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
    return quoted + "'";
}

int listen_in(const Path& folder) {
    // The folder's own path may be too long for a socket's address.
    const int place = open(folder.c_str(), O_PATH | O_CLOEXEC);
    sockaddr_un address{.sun_family = AF_UNIX};
    ("/proc/self/fd/" + std::to_string(place) + "/socket")
        .copy(address.sun_path, sizeof address.sun_path - 1);
    const int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool listens = bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
                         listen(listener, 1) == 0;
    close(place);
    if (listens) return listener;
    throw ir::Refusal(position_of(folder), "no socket can be made in this temporary folder",
                      "set TMPDIR to a folder on a local disk");
}

/// In the child. With -fopenmp even the largest local arrays lie on the stack.
void set_limits() {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    rlimit stack{};
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = std::max(stack.rlim_cur, std::min<rlim_t>(stack.rlim_max, rlim_t{1} << 31));
    setrlimit(RLIMIT_STACK, &stack);
}

} // namespace

StoppedRanks::StoppedRanks(Launch launch) : launch_(std::move(launch)), ranks_(std::max(launch_.ranks, 1)) {
    for (std::size_t k = 0; k < size(); ++k) {
        all_.insert(k);
        fs::create_directory(folder(k));
    }
}

StoppedRanks::~StoppedRanks() {
    if (process_ != 0) kill(process_, launch_.ranks > 0 ? SIGTERM : SIGKILL);
    for (const auto& [listener, channel] : ranks_)
        for (const int file : {listener, channel})
            if (file >= 0) close(file);
    if (has_ended(grace_milliseconds)) return;
    kill(process_, SIGKILL);
    has_ended(grace_milliseconds);
}

Path StoppedRanks::folder(std::size_t rank) const {
    return launch_.program.parent_path() / ("rank" + std::to_string(rank));
}

void StoppedRanks::spawn() {
    const Path scratch = launch_.program.parent_path();
    // A launcher would read its own meaning into some arguments, and mix what the ranks print.
    std::string script = "export EBBTIDE_RANK_FOLDER=" + quoted_for_shell(scratch / "rank") +
                         (launch_.ranks > 0 ? rank_in_shell() : "0") + "\nexec " +
                         quoted_for_shell(launch_.program);
    for (const std::string& argument : launch_.arguments) script += " " + quoted_for_shell(argument);
    write_file(scratch / "start", script + " >\"$EBBTIDE_RANK_FOLDER/printed\" 2>&1\n");
    std::vector<std::string> words;
    if (launch_.ranks > 0) words = launcher_command(launch_.ranks);
    words.insert(words.end(), {"/bin/sh", scratch / "start"});
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);

    std::fflush(nullptr);
    const pid_t child = fork();
    if (child < 0) fail("fork");
    process_ = child;
    if (child > 0) return;
    prctl(PR_SET_PDEATHSIG, launch_.ranks > 0 ? SIGTERM : SIGKILL);
    set_limits();
    if (!launch_.reads_input) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(open((scratch / "launched").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"})
        setenv(name, "1", 1);
    if (!launch_.is_timed) setenv("OMP_WAIT_POLICY", "passive", 1);
    setenv("OMP_STACKSIZE", "64M", 0);
    if (launch_.has_mpi) set_up_mpi_environment(scratch);
    execv(pointers[0], pointers.data());
    std::perror(pointers[0]);
    _exit(127);
}

bool StoppedRanks::has_ended(int milliseconds) {
    constexpr int pause = 2;
    for (int waited = 0; process_ != 0; waited += pause) {
        if (waitpid(process_, &ending_, WNOHANG) == process_)
            process_ = 0;
        else if (waited >= milliseconds)
            return false;
        else
            poll(nullptr, 0, pause);
    }
    return true;
}

std::optional<StoppedRanks::Event> StoppedRanks::receive(const Indices& from, std::optional<int> seconds) {
    const Clock::time_point begun = Clock::now();
    while (!seconds || Clock::now() - begun < std::chrono::seconds(*seconds)) {
        std::vector<pollfd> files;
        for (const std::size_t k : from)
            files.push_back({ranks_[k].channel >= 0 ? ranks_[k].channel : ranks_[k].listener, POLLIN, 0});
        // A rank may never connect, and a process that it has started may keep its socket open.
        if (poll(files.data(), files.size(), 200) <= 0) {
            if (has_ended(0)) return Event{*from.begin()};
            continue;
        }
        const auto ready = std::ranges::find_if(files, [](const pollfd& file) { return file.revents != 0; });
        const std::size_t k = *std::next(from.begin(), ready - files.begin());
        if (ranks_[k].channel < 0) {
            ranks_[k].channel = accept4(ranks_[k].listener, nullptr, nullptr, SOCK_CLOEXEC);
            if (ranks_[k].channel < 0) fail("accept");
            continue;
        }
        ebbtide_reply reply{};
        if (recv(ranks_[k].channel, &reply, sizeof reply, MSG_WAITALL) != sizeof reply) return Event{k};
        return Event{k, reply};
    }
    return std::nullopt;
}

Absence StoppedRanks::absence_of(std::size_t rank, bool is_gone) {
    const bool has_status = is_gone && has_ended(grace_milliseconds);
    const std::optional<std::string> printed = try_read_file(folder(rank) / "printed");
    if (!printed && launch_.ranks > 0)
        throw ir::Refusal(
            {},
            "MPI's launcher did not start rank " + std::to_string(rank) +
                last_output(try_read_file(launch_.program.parent_path() / "launched").value_or("")),
            "a check runs all ranks on this machine; MPIEXEC can name another launcher, with flags");
    // A launcher passes a rank's signal on as a shell does.
    constexpr int signal_base = 128;
    int status = ending_;
    if (launch_.ranks > 0 && WIFEXITED(status) && WEXITSTATUS(status) > signal_base &&
        WEXITSTATUS(status) < signal_base + SIGRTMIN)
        status = WEXITSTATUS(status) - signal_base;
    return {rank, has_status ? describe_exit(status) : is_gone ? "ended" : "", printed.value_or("")};
}

std::optional<Absence> StoppedRanks::start() {
    for (std::size_t k = 0; k < size(); ++k) ranks_[k].listener = listen_in(folder(k));
    spawn();
    Indices waiting = all_;
    Indices finalizing;
    bool is_held_up = false; // A rank has stopped that MPI_Finalize would wait for.
    while (!waiting.empty()) {
        const std::optional<Event> event =
            receive(all_, waiting == all_ ? std::nullopt : std::optional(launch_.timeout_seconds));
        if (!event) return absence_of(*waiting.begin(), false);
        if (!event->reply) return absence_of(event->rank, true);
        const ebbtide_reply& reply = *event->reply;
        if (reply.kind == EBBTIDE_FINALIZING) {
            finalizing.insert(event->rank);
        } else {
            waiting.erase(event->rank);
            is_held_up |= finalizing.erase(event->rank) == 0;
            world_ = reply.world;
        }
        if (reply.ranks != 0 && reply.ranks != std::ssize(ranks_))
            throw ir::Refusal({},
                              "the launcher started " + counted(size(), "rank") +
                                  ", but the program's MPI sees " + std::to_string(reply.ranks),
                              "name the launcher that belongs to the compilers in MPIEXEC");
        if (is_held_up && !finalizing.empty()) {
            Absence absence = absence_of(*finalizing.begin(), false);
            absence.ending = "called MPI_Finalize";
            return absence;
        }
    }
    std::optional<RankFailure> failure = order(all_, EBBTIDE_FREEZE);
    if (!failure && size() > 1) failure = run_together(EBBTIDE_TRY_COPIES);
    if (failure)
        throw ir::Refusal({},
                          "forks of the ranks cannot pass messages with this MPI: a test " + failure->text,
                          "set MPI up to use shared memory alone, or check on one rank");
    return std::nullopt;
}

void StoppedRanks::tell(const Indices& whom, ebbtide_command command) const {
    const auto byte = static_cast<char>(command);
    for (const std::size_t k : whom) send(ranks_[k].channel, &byte, 1, MSG_NOSIGNAL);
}

RankFailure StoppedRanks::explain(const Event& event, const Indices& unfinished) const {
    std::vector<std::string> numbers{std::to_string(event.rank)};
    std::string text;
    if (event.reply) {
        const int status = event.reply->status;
        text = explain_failure(status, folder(event.rank) / "output", launch_.timeout_seconds);
        // Which alarm rings first is chance, and any of these ranks may be the one that the others wait for.
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
            numbers.clear();
            for (const std::size_t k : unfinished) numbers.push_back(std::to_string(k));
        }
    } else {
        text = "lost the stopped program" +
               last_output(try_read_file(folder(event.rank) / "printed").value_or(""));
    }
    if (size() > 1) text = (numbers.size() == 1 ? "on rank " : "on ranks ") + joined(numbers) + " " + text;
    return {event.rank, text};
}

std::optional<RankFailure> StoppedRanks::order(const Indices& whom, ebbtide_command command) {
    std::optional<RankFailure> failure;
    tell(whom, command);
    for (Indices waiting = whom; !waiting.empty();) {
        const Event event = receive(waiting).value_or(Event{});
        if (!failure && (!event.reply || event.reply->kind == EBBTIDE_ENDED)) {
            failure = explain(event, waiting);
            tell(whom, EBBTIDE_END);
        }
        waiting.erase(event.rank);
    }
    if (!failure) tell(whom, EBBTIDE_END);
    return failure;
}

std::optional<RankFailure> StoppedRanks::run_together(ebbtide_command command) {
    const Path shared = launch_.program.parent_path() / "shared";
    fs::remove_all(shared);
    fs::create_directory(shared);
    const std::optional<RankFailure> failure = order(all_, EBBTIDE_PREPARE);
    return failure ? failure : order(all_, command);
}

std::optional<RankFailure> StoppedRanks::run() {
    return launch_.has_mpi ? run_together(EBBTIDE_GO) : run_alone(0);
}

std::optional<RankFailure> StoppedRanks::run_alone(std::size_t rank) {
    return order({rank}, EBBTIDE_GO_ALONE);
}

void add_rank_runtime(Bundle& bundle, bool has_mpi) {
    static const std::map<std::string, const char*> texts = {
#include "rank_text.inc"
    };
    for (const auto& [name, text] : texts) {
        bundle.texts[name] = text;
        if (name.ends_with(".c") && (has_mpi || name != "ebbtide_rank_mpi.c"))
            bundle.manifest.units.push_back({Unit::Role::Runtime, ir::Language::C, name});
    }
}

std::string last_output(const std::string& printed) {
    constexpr std::size_t lines_shown = 8;
    const std::vector<std::string> lines = split(printed, "\r\n");
    std::string text = lines.empty() ? "" : ", and its last output was:";
    for (std::size_t k = lines.size() - std::min(lines.size(), lines_shown); k < lines.size(); ++k)
        text += "\n    " + lines[k].substr(0, 200);
    return text;
}

} // namespace ebbtide::driver
