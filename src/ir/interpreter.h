// Runs IR. It is the oracle for the tests of passes, and tells `check` which elements a routine touches.
#pragma once

#include "ir/ir.h"

#include <functional>
#include <initializer_list>
#include <optional>
#include <stdexcept>

namespace ebbtide::ir {

/// Offsets in elements, from the one that a variable starts at.
struct Span {
    std::int64_t lowest = 0;
    std::int64_t highest = -1;
    bool empty() const { return highest < lowest; }
};

/// The elements of a parameter or a global, last subscript fastest. Integers are held as doubles too.
struct Data {
    Data() = default;
    Data(std::initializer_list<double> elements) : values(elements) {}
    Data(std::vector<double> elements) : values(std::move(elements)) {}

    std::vector<double> values;
    /// Of an assumed-shape array or a Fortran handle, slowest first. With one dimension they can be left out.
    /// A handle with no `values`, `extents` or `fill` is null.
    std::vector<std::int64_t> extents;
    /// If set, an access beyond `values` extends them with what this returns for each new offset.
    std::function<double(std::int64_t offset)> fill;
    std::int64_t first = 0; ///< The offset of `values[0]`: negative for an array that reaches backwards.

    Span touched; ///< Set by the run: read or written.
    Span written;
};

/// By the names of parameters and globals: `{{"n", {3}}, {"x", {1, 2, 3}}}`.
using Values = std::map<std::string, Data>;

enum class Order { Forward, Reverse, Shuffled };

struct RunOptions {
    /// Of the iterations of `independent` loops. In any but Forward, each has its own undefined privates.
    Order order = Order::Forward;
    /// Gives each iteration its privates in any order, fails on a race between the iterations of a
    /// `threads` or `simd` loop, and in Fortran evaluates every operand of Select, And and Or.
    bool strict = false;
    unsigned seed = 1;                    ///< For Order::Shuffled.
    std::int64_t step_limit = 50'000'000; ///< Statements and iterations.
};

struct Outcome {
    std::optional<double> result; ///< Of a function that returns a scalar.
    std::int64_t steps = 0;
    std::int64_t live_allocations = 0; ///< Made by Allocate and not freed.
    std::int64_t pushes = 0;           ///< Onto all tapes together.
};

enum class Fault {
    Arguments,   ///< No such routine, or no value for a parameter.
    Unsupported, ///< A call of a routine that has no body, or an Opaque statement that is not output.
    OutOfBounds,
    BadHandle,  ///< Null, or its elements were freed.
    Unbalanced, ///< A tape or a journal.
    Arithmetic, ///< An integer division by zero, or a step of zero.
    Race,
    Limit, ///< Of steps, of the depth of calls, or of the size of an array.
};

struct RunError : std::runtime_error {
    RunError(Fault kind, const std::string& message, Position where)
        : std::runtime_error(message), fault(kind), position(std::move(where)) {}
    Fault fault;
    Position position; ///< Of the statement.
};

/// Runs the routine with this key on `values`, and leaves in them what it made of its arguments and of the
/// globals that it used. A global that is not given starts as zeros, and a local real as NaN.
/// Needs a program that verifies. Throws RunError, and then too `values` show how far it came.
Outcome interpret(const Program& program, const std::string& routine, Values& values,
                  const RunOptions& options = {});

} // namespace ebbtide::ir
