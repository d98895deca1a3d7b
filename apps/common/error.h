#pragma once

#include <stdexcept>

namespace apps {

/// The run cannot go on: a solve failed, or a file cannot be read or written. Exit status 1.
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A flag or a setting is wrong. Exit status 2.
struct UsageError : Error {
    using Error::Error;
};

} // namespace apps
