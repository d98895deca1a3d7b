// The variables that `check` feeds to a head and reads back.
#pragma once

#include "driver/head.h"

namespace ebbtide::driver {

/// Inclusive.
struct Bounds {
    std::int64_t lower = 0;
    std::int64_t upper = -1;

    std::int64_t extent() const { return upper < lower ? 0 : upper - lower + 1; }
};

struct Interval {
    double low = 0;
    double high = 0;
};

/// An argument, a global or the result.
struct Slot {
    ir::Var var;
    std::string name;
    bool wrt = false;
    bool of = false;
    bool written = false; ///< The head may change it.

    /// Its values are `listed`, in storage order, or else drawn from `interval`.
    std::vector<double> listed;
    std::optional<Interval> interval;
    std::string origin; ///< Where they are from, if not from a number or a range on the command line.

    std::vector<Bounds> bounds; ///< Slowest first, as in the IR.
    bool bounds_given = false;  ///< By --extent.
    bool is_guessed = false;    ///< Nothing shows its extent, so it has a generous one.
    std::int64_t before = 0;    ///< Elements in front of the first, for a pointer that reaches backwards.

    /// By --extent, for some dimensions of a member or of a running program's data.
    std::map<std::size_t, Bounds> given_rows;
    bool is_ragged = false;      ///< Its `bounds` only count the elements.
    std::set<std::size_t> unset; ///< Elements that are not finite, and are left alone.

    bool is_world = false; ///< A communicator that gets MPI_COMM_WORLD, as Fortran's integer.
    /// On several ranks: what each holds. This slot has their elements in a row, and `bounds` only count
    /// them.
    std::vector<Slot> parts;
    bool is_replicated = false; ///< A scalar that is equal on all ranks, and is varied alike on all.

    bool has_derivative() const { return wrt || of; }
    std::size_t size() const;
};

struct Problem {
    const ir::Program* program = nullptr;
    std::string key; ///< Of the head.
    bool keep_value = false;
    std::uint64_t seed = 0;
    std::vector<Slot> slots; ///< The parameters, the globals by name, then the result.
    bool is_live = false;    ///< Its values are those of the user's running program.
    std::size_t rank = 0;    ///< Whose part of a larger problem it is.
    /// The order in which messages arrive may change the rounding from one call to the next.
    bool has_races = false;

    const ir::Routine& head() const { return program->routines.at(key); }
};

/// One vector for each slot. Integers are held as doubles too.
using Vectors = std::vector<std::vector<double>>;

/// In [0, 1), and a function of its arguments alone.
double uniform(std::uint64_t seed, std::uint64_t stream, std::int64_t offset);
/// `value` as a variable of this type holds it.
double as_stored(double value, ir::Type type);
/// The input at `offset` elements from the first.
double input_at(const Problem& problem, std::size_t slot, std::int64_t offset);
/// The outermost of `var` and its owners that has this dimension.
ir::Var holder_of(const ir::Var& var, std::size_t dimension);
/// `[4][8]` or `(8,4)`, or nothing for a scalar.
std::string shape_text(const Problem& problem, const Slot& slot);
/// `y[3][2]`, or `y(2,3) on rank 1`, for element `index` of the slot's vector.
std::string element_name(const Problem& problem, std::size_t slot, std::size_t index);

} // namespace ebbtide::driver
