// Reads Fortran from strings, and compares the interpreter's run of the IR with gfortran's build of the
// source.
#pragma once

#include "frontend/frontend.h"
#include "ir/interpreter.h"
#include "ir/text.h"
#include "ir/verify.h"

#include <cmath>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>

namespace ebbtide::fortran_tests {

using Words = std::vector<std::string>;

struct Folder {
    std::string path = testing::TempDir() + "fortran test XXXXXX";

    Folder() { EXPECT_NE(mkdtemp(path.data()), nullptr); }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder() { std::filesystem::remove_all(path); }

    std::string add(const std::string& name, const std::string& text) const {
        std::ofstream(path + "/" + name, std::ios::binary) << text;
        return path + "/" + name;
    }
};

/// `subroutine f(n, x, y)` around declarations and statements.
inline std::string kernel(const std::string& body, const std::string& uses = "") {
    return "subroutine f(n, x, y)\n" + uses +
           "\ninteger, intent(in) :: n\nreal(8), intent(in), target :: x(n)\nreal(8), intent(inout) :: "
           "y(n)\n" +
           body + "\nend subroutine\n";
}

inline ir::Program read(const std::string& source, const std::string& name = "k.f90",
                        const Words& flags = {}) {
    const Folder folder;
    ir::Program program = frontend::read_fortran({{folder.add(name, source)}, flags});
    EXPECT_THAT(ir::verify(program), testing::IsEmpty()) << ir::to_text(program);
    return program;
}

inline std::string text_of(const std::string& source) { return ir::to_text(read(source).routines.at("f")); }

inline bool succeeds(Words command) {
    std::vector<char*> argv;
    for (std::string& word : command) argv.push_back(word.data());
    argv.push_back(nullptr);
    pid_t child = 0;
    int status = 1;
    if (posix_spawnp(&child, argv[0], nullptr, nullptr, argv.data(), environ) == 0)
        waitpid(child, &status, 0);
    return status == 0;
}

/// Runs `f` with n = 24 both ways. The interpreter shuffles independent loops, and must free what it
/// allocates.
inline void expect_agreement(const std::string& source, const std::string& name = "k.f90",
                             const Words& flags = {}) {
    const ir::Program program = read(source, name, flags);
    for (const auto& [key, routine] : program.routines)
        for (const ir::Diagnostic& reason : routine.unsupported)
            ASSERT_NE(key, "f") << "line " << reason.position.line << ": " << reason.cause;
    SCOPED_TRACE(ir::to_text(program));

    const Folder folder;
    const std::string library = folder.path + "/k.so";
    Words command = {"gfortran", "-w",        "-shared", "-fPIC", "-fopenmp",
                     "-J",       folder.path, "-o",      library, folder.add(name, source)};
    command.insert(command.end(), flags.begin(), flags.end());
    ASSERT_TRUE(succeeds(command));
    void* loaded = dlopen(library.c_str(), RTLD_NOW); // Never closed, as OpenMP's threads outlive the call.
    ASSERT_NE(loaded, nullptr) << dlerror();

    int n = 24;
    std::vector<double> x, y;
    for (int k = 1; k <= n; ++k) {
        x.push_back(1 + 0.5 * std::sin(7.3 * k));
        y.push_back(1 + 0.5 * std::cos(3.1 * k * k));
    }
    ir::Values values = {{"n", {static_cast<double>(n)}}, {"x", x}, {"y", y}};
    const ir::Outcome outcome =
        ir::interpret(program, "f", values, {.order = ir::Order::Shuffled, .strict = true});
    EXPECT_EQ(outcome.live_allocations, 0);
    reinterpret_cast<void (*)(int*, double*, double*)>(dlsym(loaded, "f_"))(&n, x.data(), y.data());
    for (int k = 0; k < n; ++k)
        ASSERT_NEAR(values["y"].values[k], y[k], 1e-12 * (1 + std::abs(y[k]))) << "y(" << k + 1 << ")";
}

} // namespace ebbtide::fortran_tests
