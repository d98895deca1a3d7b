#include "driver/check/live/stopped_program.h"

#include "driver/check/runner.h"
#include "driver/compile/symbols.h"
#include "driver/library.h"
#include "driver/process.h"
#include "driver/words.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ebbtide::driver {
namespace {

constexpr std::size_t lines_shown = 8;
/// Only the pages that are touched cost anything.
constexpr std::size_t shared_bytes = EBBTIDE_MOST_VALUES * sizeof(double);

[[noreturn]] void fail(const char* call) { throw std::system_error(errno, std::generic_category(), call); }

template <class T> iovec bytes_in(std::vector<T>& items) { return {items.data(), items.size() * sizeof(T)}; }

/// In place, since the program has the file mapped. `move` is pread or pwrite.
template <class Move>
void transfer(const Path& path, ebbtide_script& header, Script& script, const Move& move) {
    const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    off_t at = 0;
    for (const auto& [start, bytes] :
         {iovec{&header, sizeof header}, bytes_in(script.instructions), bytes_in(script.answers)})
        for (std::size_t done = 0; done < bytes;) {
            const ssize_t moved = move(file, static_cast<char*>(start) + done, bytes - done, at);
            if (moved <= 0) {
                const std::string cause = std::strerror(errno);
                close(file);
                throw ir::Refusal(position_of(path), "this temporary file cannot be used: " + cause,
                                  "set TMPDIR to a folder with more room");
            }
            done += moved;
            at += moved;
        }
    close(file);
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

Instruction& Script::add(ebbtide_action action, int step, std::int64_t count) {
    Instruction& instruction = instructions.emplace_back();
    instruction.action = action;
    instruction.step = step;
    instruction.count = count;
    std::ranges::fill(instruction.answers, -1);
    return instruction;
}

void Script::answer(std::size_t level, const std::vector<std::int64_t>& given) {
    instructions.back().answers[level] = std::ssize(answers);
    answers.insert(answers.end(), given.begin(), given.end());
    instructions.back().answers_end[level] = std::ssize(answers);
}

SharedValues::SharedValues() : descriptor_(memfd_create("values", MFD_CLOEXEC)) {
    if (descriptor_ < 0 || ftruncate(descriptor_, shared_bytes) != 0) fail("memfd_create");
    void* mapped = mmap(nullptr, shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
    if (mapped == MAP_FAILED) fail("mmap");
    values_ = static_cast<double*>(mapped);
}

SharedValues::~SharedValues() {
    munmap(values_, shared_bytes);
    close(descriptor_);
}

void StoppedProgram::start(const Path& program, const std::vector<std::string>& arguments, bool is_timed) {
    std::vector<std::string> words{program};
    words.insert(words.end(), arguments.begin(), arguments.end());
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) fail("socketpair");
    std::fflush(nullptr);
    process_ = fork();
    if (process_ < 0) fail("fork");
    if (process_ == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        set_limits();
        dup2(open((folder_ / "printed").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600),
             STDOUT_FILENO);
        dup2(STDOUT_FILENO, STDERR_FILENO);
        setenv("EBBTIDE_PROBE", folder_.c_str(), 1);
        // Out of the way of the numbers that the program may expect its own files to get.
        setenv("EBBTIDE_PROBE_SOCKET", std::to_string(fcntl(ends[1], F_DUPFD, 100)).c_str(), 1);
        setenv("EBBTIDE_PROBE_VALUES", std::to_string(fcntl(values.descriptor(), F_DUPFD, 100)).c_str(), 1);
        for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"})
            setenv(name, "1", 1);
        if (!is_timed) setenv("OMP_WAIT_POLICY", "passive", 1);
        setenv("OMP_STACKSIZE", "64M", 0);
        execv(pointers[0], pointers.data());
        std::perror(pointers[0]);
        _exit(127);
    }
    close(ends[1]);
    channel_ = ends[0];
}

std::optional<int> StoppedProgram::receive() {
    int status = 0;
    // A process that the program has started may keep the socket open.
    for (pollfd waiting{channel_, POLLIN, 0}; process_ != 0;) {
        const bool is_ready = poll(&waiting, 1, 200) > 0;
        if (is_ready && recv(channel_, &status, sizeof status, MSG_WAITALL) == sizeof status) return status;
        if (waitpid(process_, &ending_, is_ready ? 0 : WNOHANG) == process_) process_ = 0;
    }
    return std::nullopt;
}

std::vector<Note> StoppedProgram::read_notes() const {
    const std::string bytes = try_read_file(folder_ / "notes").value_or("");
    std::vector<Note> notes(bytes.size() / sizeof(Note));
    std::copy_n(bytes.data(), notes.size() * sizeof(Note), reinterpret_cast<char*>(notes.data()));
    return notes;
}

void StoppedProgram::refuse_ending(const ir::Routine& head, int wanted) const {
    ebbtide_script header{};
    Script none;
    transfer(folder_ / "script", header, none, pread);
    const std::string printed = try_read_file(folder_ / "printed").value_or("");
    std::string cause = header.arrivals == 0 ? "the program never reached " + in_quotes(head.name)
                                             : "the program reached " + in_quotes(head.name) + " only " +
                                                   counted(header.arrivals, "time") +
                                                   ", and --at asks for arrival " + std::to_string(wanted);
    if (const std::optional<std::string> symbol = missing_symbol_in(printed))
        throw ir::Refusal(head.position,
                          cause + ": it needs " + in_quotes(*symbol) + ", which no file or library defines",
                          "add its source to the command, or name the library with -l and -L");
    cause += "; it " + describe_exit(ending_);
    const std::vector<std::string> lines = split(printed, "\r\n");
    if (!lines.empty()) cause += ", and its last output was:";
    for (std::size_t k = lines.size() - std::min(lines.size(), lines_shown); k < lines.size(); ++k)
        cause += "\n    " + lines[k].substr(0, 200);
    throw ir::Refusal(head.position, cause,
                      header.arrivals == 0
                          ? "give --run arguments that lead there, or a set-up program with --driver FILE"
                          : "give --at a smaller number, or let the program run longer");
}

StoppedProgram::StoppedProgram(const Path& program, const CheckOptions& options, const ir::Routine& head,
                               bool is_timed)
    : folder_(program.parent_path()), timeout_seconds_(options.timeout_seconds) {
    ebbtide_script header{.wanted_arrival = options.arrival};
    Script none;
    transfer(folder_ / "script", header, none, pwrite);
    start(program, options.run.value_or(std::vector<std::string>()), is_timed);
    if (!receive()) {
        close(channel_);
        refuse_ending(head, options.arrival);
    }
    for (const Note& note : read_notes()) blocks[note.address] = note.address + note.bytes;
    for (const Symbol& symbol : symbols_of(program))
        if (symbol.is_data && symbol.size > 0)
            blocks[static_cast<std::int64_t>(symbol.address)] =
                static_cast<std::int64_t>(symbol.address + symbol.size);
}

StoppedProgram::~StoppedProgram() {
    close(channel_);
    if (process_ == 0) return;
    kill(process_, SIGKILL);
    while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

void StoppedProgram::run(Script& script) {
    ebbtide_script header{.threads = script.threads,
                          .seconds = timeout_seconds_,
                          .instructions = std::ssize(script.instructions),
                          .answers = std::ssize(script.answers),
                          .values = static_cast<std::int64_t>(script.values)};
    transfer(folder_ / "script", header, script, pwrite);
    send(channel_, "", 1, MSG_NOSIGNAL);
    const std::optional<int> status = receive();
    transfer(folder_ / "script", header, script, pread);
    script.notes = read_notes();
    script.begun = header.begun;
    script.is_in_team = header.is_in_team != 0;
    script.overrun = header.overrun;
    if (!header.finished)
        script.failure = explain_failure(status.value_or(ending_), folder_ / "output", timeout_seconds_);
}

} // namespace ebbtide::driver
