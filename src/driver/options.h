// What the user asked for, as plain data.
#pragma once

#include "transform/derive/request.h"
#include "transform/schedule/schedule.h"

#include <optional>
#include <stdexcept>

namespace ebbtide::driver {

inline std::string mode_name(transform::Mode mode) {
    return mode == transform::Mode::Tangent ? "tangent" : "adjoint";
}

/// A derivative, in the user's words. An empty `wrt` or `of` stands for every real input or output.
struct Wish {
    transform::Mode mode = transform::Mode::Adjoint;
    std::string head;
    std::vector<std::string> wrt;
    std::vector<std::string> of;
    bool keep_value = false;

    bool operator==(const Wish&) const = default;
};

struct CheckOptions {
    std::vector<std::string> settings; ///< NAME=VALUE, NAME=LOW:HIGH or NAME=@FILE
    std::vector<std::string> extents;  ///< NAME=N or NAME=N,M
    std::string folder;                ///< An earlier DIR to check as it stands, or empty.
    std::uint64_t seed = 1;
    int timeout_seconds = 60; ///< For one call.
};

struct Options {
    std::vector<std::string> files;
    std::vector<std::string> compile_flags; ///< One word each: `-Idir`, `-DN=1`, `-fdefault-real-8`.
    std::vector<std::string> link_flags;    ///< One word each: `-Ldir`, `-lblas`.
    Wish wish;
    std::optional<long> grain;
    std::string folder;
    std::string library;
    bool print_ir = false;
    CheckOptions check;
};

/// The command line makes no sense, whatever the files hold.
struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

} // namespace ebbtide::driver
