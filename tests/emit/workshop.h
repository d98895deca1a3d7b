// Compiles what the printers give, and runs it.
#pragma once

#include "emit/emit.h"

#include <filesystem>

namespace ebbtide::support {

/// The derivative files, without the runtime's and without headers.
std::string printed_text(const std::vector<emit::OutputFile>& files);
std::string read_text(const std::filesystem::path& path);

/// A scratch folder. Every failure throws, with the compiler's words.
class Workshop {
public:
    Workshop();
    ~Workshop();
    Workshop(const Workshop&) = delete;
    Workshop& operator=(const Workshop&) = delete;

    /// Compiles the files in order, with GCC and with LLVM's compilers, and links GCC's objects.
    /// A warning is an error.
    void build(const std::vector<emit::OutputFile>& files, const std::vector<std::string>& flags = {"-O1"});
    /// Calls `void f(const double *x, double *y)`, or Fortran's `f_`.
    std::vector<double> call(const std::vector<double>& x, std::vector<double> y) const;
    /// Whether the library imports or defines a symbol with this in its name.
    bool has_symbol(const std::string& part) const;
    /// Runs a program in the folder, and gives what it printed.
    std::string run(const std::vector<std::string>& command) const;

private:
    std::filesystem::path folder_;
};

} // namespace ebbtide::support
