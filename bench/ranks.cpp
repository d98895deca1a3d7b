// The measurements of ranks.py, as JSON. Usage: mpirun -n N bench_ranks SECONDS SIDE...
// For each side of the grid, without its halo, the channel's residual and its adjoint take turns for SECONDS.
#include "common/ranks.h"

#include "flow/solvers/channel.h"
#include "pmpi.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <malloc.h>
#include <mpi.h>

namespace {

using Job = std::function<void()>;

/// For one of `calls` in a row, on the slowest rank.
double seconds_of(const Job& job, int calls) {
    apps::await_ranks();
    const apps::Stopwatch watch;
    for (int call = 0; call < calls; ++call) job();
    return apps::largest_over_ranks(watch.seconds()) / calls;
}

/// With the traffic of the busiest rank.
std::string cost_text(const Job& job, double seconds) {
    const pmpi::Traffic traffic = pmpi::traffic_of(job);
    const double messages = apps::largest_over_ranks(traffic.messages);
    const double bytes = apps::largest_over_ranks(traffic.bytes);
    return fmt::format(R"({{"seconds": {}, "messages": {}, "bytes": {}}})", seconds, messages, bytes);
}

std::string measure_grid(int side, double seconds) {
    flow::Channel channel({.points = side + 2});
    const flow::Grid& grid = channel.grid;
    flow::Field r = grid.at_points(), vb = r, seed = r;
    for (int j = 0; j < r.nj(); ++j)
        for (int i = 0; i < r.ni(); ++i)
            channel.velocity(i, j) = std::cos(grid.across.points[grid.i0 + i]) * grid.up.points[grid.j0 + j];
    const Job original = [&] {
        residual(grid.block, channel.fluid, channel.velocity.data(), channel.k.data(), r.data());
    };
    // The seed is used up, so setting it is part of the adjoint's cost.
    const Job adjoint = [&] {
        seed.fill(1);
        residual_b(grid.block, channel.fluid, channel.velocity.data(), vb.data(), channel.k.data(), r.data(),
                   seed.data());
    };
    const int calls = std::max(1, 1000000 / (side * side));
    double least_original = HUGE_VAL, least_adjoint = HUGE_VAL;
    const apps::Stopwatch watch;
    do {
        least_original = std::min(least_original, seconds_of(original, calls));
        least_adjoint = std::min(least_adjoint, seconds_of(adjoint, calls));
    } while (apps::largest_over_ranks(watch.seconds()) < seconds);
    const std::string first = cost_text(original, least_original);
    return fmt::format(R"("{}": {{"original": {}, "adjoint": {}}})", side, first,
                       cost_text(adjoint, least_adjoint));
}

/// Half the time that a message takes there and back, between two ranks.
double one_way_seconds(int bytes, int trips) {
    std::vector<char> message(bytes);
    const int peer = 1 - apps::rank();
    const Job trip = [&] {
        if (peer == 1) MPI_Send(message.data(), bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
        MPI_Recv(message.data(), bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (peer == 0) MPI_Send(message.data(), bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    };
    double least = HUGE_VAL;
    for (int round = 0; round < 5; ++round) least = std::min(least, seconds_of(trip, trips) / 2);
    return least;
}

} // namespace

int main(int argc, char** argv) {
    // The original allocates in each call. Page faults that only the larger arrays of one rank meet would
    // pass for a speed-up.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    apps::start_ranks();
    if (argc < 3) return apps::finish_ranks(2, "usage: bench_ranks SECONDS SIDE...");
    std::vector<std::string> entries;
    for (int k = 2; k < argc; ++k) entries.push_back(measure_grid(std::stoi(argv[k]), std::stod(argv[1])));
    if (apps::rank_count() == 2) {
        constexpr int large = 1 << 16;
        entries.push_back(fmt::format(R"("latency": {})", one_way_seconds(8, 1000)));
        entries.push_back(fmt::format(R"("bandwidth": {})", large / one_way_seconds(large, 100)));
    }
    if (apps::is_first_rank()) fmt::print("{{{}}}\n", fmt::join(entries, ", "));
    return apps::finish_ranks(0, "");
}
