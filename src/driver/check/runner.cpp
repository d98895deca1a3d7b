#include "driver/check/runner.h"

#include "driver/check/arguments.h"
#include "driver/check/ranks/runtime/ebbtide_rank_protocol.h"
#include "driver/compile/symbols.h"
#include "driver/library.h"
#include "driver/process.h"
#include "driver/words.h"

#include <algorithm>
#include <csignal>
#include <dlfcn.h>
#include <fcntl.h>
#include <ffi.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ebbtide::driver {
namespace {

void redirect(int stream, const char* path, int flags) {
    const int file = open(path, flags, 0600);
    if (file >= 0) dup2(file, stream);
}

/// In the child. Returns only if the entry did.
void run_entry(const LibraryRunner& runner, Entry entry, std::vector<void*> arguments, int threads,
               const Path& log) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    setenv("OMP_NUM_THREADS", std::to_string(threads).c_str(), 1);
    setenv("OMP_DYNAMIC", "false", 1);
    setenv("OMP_WAIT_POLICY", "passive", 1);
    setenv("OMP_STACKSIZE", "64M", 0);
    handle_fatal_signals(SIG_DFL);
    std::signal(SIGALRM, SIG_DFL);
    alarm(runner.timeout_seconds);

    void* library = dlopen(runner.library.c_str(), RTLD_LAZY);
    const std::string name =
        find_routine_symbol(runner.library, entry_name(entry)).value_or(entry_name(entry));
    void* function = library ? dlsym(library, name.c_str()) : nullptr;
    if (!function) {
        dprintf(STDERR_FILENO, "%s\n", dlerror());
        _exit(127);
    }
    std::vector<ffi_type*> types(arguments.size(), &ffi_type_pointer);
    std::vector<void*> places;
    places.reserve(arguments.size());
    for (void*& argument : arguments) places.push_back(static_cast<void*>(&argument));
    ffi_cif signature;
    ffi_prep_cif(&signature, FFI_DEFAULT_ABI, types.size(), &ffi_type_void, types.data());
    ffi_call(&signature, FFI_FN(function), nullptr, places.data());
}

/// Why the entry did not return, or nothing.
std::string run_in_child(const LibraryRunner& runner, Entry entry, const std::vector<void*>& arguments,
                         int threads) {
    const Path log = runner.library.parent_path() / "output.log";
    const SharedMemory returned(sizeof(bool));
    std::fflush(nullptr); // A child that calls exit would print it again.
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child == 0) {
        run_entry(runner, entry, arguments, threads, log);
        *returned.at<bool>(0) = true;
        _exit(0);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "waitpid");
    return *returned.at<bool>(0) ? "" : explain_failure(status, log, runner.timeout_seconds);
}

} // namespace

std::string explain_failure(int status, const Path& log, int timeout_seconds) {
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return "did not return within " + counted(timeout_seconds, "second") + "; see --timeout";
    const std::string output = try_read_file(log).value_or("");
    if (const std::optional<std::string> symbol = missing_symbol_in(output))
        return "needs " + in_quotes(*symbol) +
               ", which no file or library defines; add its source, or -l and -L";
    const std::size_t mark = output.find(EBBTIDE_ABORT_MARK);
    const std::vector<std::string> lines = split(output.substr(0, mark), "\r\n");
    std::string ending = describe_exit(status);
    if (!WIFSIGNALED(status))
        ending = mark != std::string::npos ? "called MPI_Abort" : "stopped the program, which " + ending;
    return ending + (lines.empty() ? "" : "; its last output: " + trimmed(lines.back().substr(0, 200)));
}

State LibraryRunner::call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const {
    const Arguments arguments(problem.slots, values, derivatives);
    const std::string failure = run_in_child(*this, entry, arguments.pointers(), threads);
    State state = arguments.read();
    if (!failure.empty()) state.failure = failure;
    return state;
}

} // namespace ebbtide::driver
