// Source positions, and the refusal that any layer throws when it cannot go on soundly.
#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

namespace ebbtide::ir {

struct Position {
    std::shared_ptr<const std::string> file; ///< As the user named it; null if unknown.
    int line = 0;                            ///< From 1; 0 for the file as a whole.
    int column = 0;
};

struct Diagnostic {
    Position position;
    std::string cause;
    std::string remedy;
};

/// Holds every place that was found, so that one run lists them all.
struct Refusal : std::exception {
    explicit Refusal(std::vector<Diagnostic> found) : errors(std::move(found)) {}
    Refusal(Position position, std::string cause, std::string remedy)
        : errors{{std::move(position), std::move(cause), std::move(remedy)}} {}
    const char* what() const noexcept override { return errors.empty() ? "" : errors.front().cause.c_str(); }

    std::vector<Diagnostic> errors;
};

} // namespace ebbtide::ir
