#include "driver/check/runner.h"

#include "driver/compile/symbols.h"
#include "driver/library.h"
#include "driver/process.h"
#include "driver/words.h"
#include "ir/build.h"

#include <algorithm>
#include <csignal>
#include <dlfcn.h>
#include <fcntl.h>
#include <ffi.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ebbtide::driver {
using ir::Type;
namespace {

constexpr std::size_t guard_bytes = 1024;
/// As a real it is of ordinary size, so that an addition shows.
constexpr unsigned char guard_pattern = 0x3F;

/// Calls `visit` with `elements` as a pointer to their type.
template <class Visit> void with_elements(Type type, void* elements, const Visit& visit) {
    switch (type) {
    case Type::I8: return visit(static_cast<std::int8_t*>(elements));
    case Type::I16: return visit(static_cast<std::int16_t*>(elements));
    case Type::I32: return visit(static_cast<std::int32_t*>(elements));
    case Type::I64: return visit(static_cast<std::int64_t*>(elements));
    case Type::U8: return visit(static_cast<std::uint8_t*>(elements));
    case Type::U16: return visit(static_cast<std::uint16_t*>(elements));
    case Type::U32: return visit(static_cast<std::uint32_t*>(elements));
    case Type::U64: return visit(static_cast<std::uint64_t*>(elements));
    case Type::F32: return visit(static_cast<float*>(elements));
    default: return visit(static_cast<double*>(elements));
    }
}

/// Zeroed elements that a child process shares, between two guard zones.
class SharedArray {
public:
    SharedArray(Type type, std::size_t count) : type_(type), count_(count) {
        const std::size_t length = bytes() + 2 * guard_bytes;
        void* mapped = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (mapped == MAP_FAILED) throw std::bad_alloc();
        memory_.reset(static_cast<unsigned char*>(mapped), [length](void* start) { munmap(start, length); });
        for (unsigned char* guard : guards()) std::fill_n(guard, guard_bytes, guard_pattern);
    }

    void* at(std::int64_t index) const { return memory_.get() + guard_bytes + index * ir::bytes_of(type_); }

    void write(const std::vector<double>& values) const {
        with_elements(type_, at(0), [&](auto* elements) {
            std::copy_n(values.begin(), std::min(count_, values.size()), elements);
        });
    }

    std::vector<double> read() const {
        std::vector<double> values;
        with_elements(type_, at(0), [&](auto* elements) { values.assign(elements, elements + count_); });
        return values;
    }

    bool is_overrun() const {
        for (const unsigned char* guard : guards())
            if (std::count(guard, guard + guard_bytes, guard_pattern) != guard_bytes) return true;
        return false;
    }

private:
    std::size_t bytes() const { return count_ * ir::bytes_of(type_); }
    std::vector<unsigned char*> guards() const {
        return {memory_.get(), memory_.get() + guard_bytes + bytes()};
    }

    Type type_;
    std::size_t count_;
    std::shared_ptr<unsigned char> memory_;
};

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
    const SharedArray returned(Type::I32, 1);
    std::fflush(nullptr); // A child that calls exit would print it again.
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child == 0) {
        run_entry(runner, entry, arguments, threads, log);
        returned.write({1});
        _exit(0);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "waitpid");
    return returned.read().front() == 1 ? "" : explain_failure(status, log, runner.timeout_seconds);
}

} // namespace

std::string explain_failure(int status, const Path& log, int timeout_seconds) {
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return "did not return within " + counted(timeout_seconds, "second") + "; see --timeout";
    const std::string output = try_read_file(log).value_or("");
    if (const std::optional<std::string> symbol = missing_symbol_in(output))
        return "needs " + in_quotes(*symbol) +
               ", which no file or library defines; add its source, or -l and -L";
    const std::vector<std::string> lines = split(output, "\r\n");
    const std::string ending =
        WIFSIGNALED(status) ? describe_exit(status) : "stopped the program, which " + describe_exit(status);
    return ending + (lines.empty() ? "" : "; its last output: " + trimmed(lines.back().substr(0, 200)));
}

State LibraryRunner::call(Entry entry, const Vectors& values, const Vectors& derivatives, int threads) const {
    const std::vector<Slot>& slots = problem.slots;
    std::vector<std::vector<std::int32_t>> bounds(slots.size());
    std::vector<SharedArray> value_arrays;
    std::map<std::size_t, SharedArray> derivative_arrays;
    std::vector<void*> arguments;
    for (std::size_t k = 0; k < slots.size(); ++k) {
        for (const auto& [lower, upper] : slots[k].bounds)
            bounds[k].insert(bounds[k].end(),
                             {static_cast<std::int32_t>(lower), static_cast<std::int32_t>(upper)});
        for (std::int32_t& bound : bounds[k]) arguments.push_back(&bound);
        const auto pass = [&](const Vectors& content) {
            // A derivative may have several directions for each element.
            const std::size_t size = slots[k].size();
            const std::size_t width =
                k < content.size() && size > 0 ? std::max<std::size_t>(content[k].size() / size, 1) : 1;
            const SharedArray array(passed_type(slots[k].var), size * width);
            if (k < content.size()) array.write(content[k]);
            arguments.push_back(array.at(slots[k].before * static_cast<std::int64_t>(width)));
            return array;
        };
        value_arrays.push_back(pass(values));
        if (slots[k].has_derivative()) derivative_arrays.emplace(k, pass(derivatives));
    }

    State state{.derivatives = Vectors(slots.size()),
                .failure = run_in_child(*this, entry, arguments, threads)};
    for (std::size_t k = 0; k < slots.size(); ++k) {
        state.values.push_back(value_arrays[k].read());
        if (value_arrays[k].is_overrun() && state.failure.empty())
            state.failure = "wrote outside " + in_quotes(slots[k].name);
    }
    for (const auto& [k, array] : derivative_arrays) {
        state.derivatives[k] = array.read();
        if (array.is_overrun() && state.failure.empty())
            state.failure = "wrote outside the derivative of " + in_quotes(slots[k].name);
    }
    return state;
}

} // namespace ebbtide::driver
