// A program of MPI calls on one array, which runs as the original, as its tangent or as its adjoint.
#pragma once

#include "ebbtide_mpi.h"

#include <gtest/gtest.h>

#include <functional>
#include <tuple>
#include <vector>

namespace ranks {

extern int rank, size, left, right;
/// What this rank has handed to MPI for sending, in messages and collectives.
extern std::int64_t bytes_sent;

/// A buffer: a place in the array, which may be passive, or else a pointer such as MPI_IN_PLACE.
struct At {
    int index = -1;
    bool is_active = true;
    void* special = nullptr;
};
inline const At in_place{.special = MPI_IN_PLACE}, nowhere;

class Program {
public:
    enum Mode { Original, Tangent, Adjoint } mode = Original;
    std::vector<double> values, derivatives;
    int directions() const { return static_cast<int>(derivatives.size() / values.size()); }
    /// Counts, sources and the like, which must be the same in all modes.
    std::vector<int> seen;
    ebbtide_tape tape = {};
    std::vector<std::function<void()>> reverses;

    template <class... Arguments>
    void call(auto original, auto tangent, auto forward, auto reverse, Arguments... arguments) {
        constexpr bool has_buffer = (std::is_same_v<Arguments, At> || ...);
        const auto alone = std::tuple_cat(expand<true, false>(arguments)...);
        const auto both = std::tuple_cat(expand<true, true>(arguments)...);
        const auto site = std::tuple_cat(only_if<has_buffer>(8 + EBBTIDE_MPI_DIRECTION * (directions() - 1)),
                                         std::tuple("program.c:1"));
        const auto taped = std::tuple(&tape);
        if (mode == Original) std::apply(original, alone);
        if (mode == Tangent) std::apply(tangent, std::tuple_cat(both, site));
        if (mode != Adjoint) return;
        if constexpr (std::is_invocable_v<decltype(reverse), ebbtide_tape*>) {
            std::apply(forward, std::tuple_cat(both, site, taped));
            reverses.emplace_back([=, this] { reverse(&tape); });
        } else {
            std::apply(forward, std::tuple_cat(alone, site, taped));
            const auto adjoints = std::tuple_cat(expand<false, true>(arguments)..., taped);
            reverses.emplace_back([=] { std::apply(reverse, adjoints); });
        }
    }

    void see(const MPI_Status& status, MPI_Datatype type = MPI_DOUBLE);
    void free(MPI_Datatype* type) const;

private:
    template <bool wanted> static auto only_if(auto value) {
        if constexpr (wanted)
            return std::tuple(value);
        else
            return std::tuple();
    }
    template <bool value, bool> auto expand(auto argument) { return only_if<value>(argument); }
    template <bool value, bool derivative> auto expand(At at) {
        void* own = at.index >= 0 && at.is_active && mode != Original
                        ? &derivatives[std::size_t(at.index) * directions()]
                        : nullptr;
        return std::tuple_cat(only_if<value>(at.index >= 0 ? &values[at.index] : at.special),
                              only_if<derivative>(own));
    }
};

/// Makes the call in the form that the program `p` needs.
#define CALL(Name, name, ...)                                                                                \
    p.call(MPI_##Name, ebbtide_mpi_##name##_d, ebbtide_mpi_##name##_fwd, ebbtide_mpi_##name##_bwd,           \
           __VA_ARGS__)

using Body = std::function<void(Program&)>;

/// Different on each rank, and for each seed.
std::vector<double> random_reals(int count, unsigned seed);
Program run(const Body& body, Program::Mode mode, std::vector<double> values,
            std::vector<double> derivatives);
/// The values of all modes must be equal, the tangent must match differences, and the adjoint the tangent.
/// Several directions at once must give what each gives alone.
void verify(const Body& body, int length = 120, int directions = 3);

} // namespace ranks
