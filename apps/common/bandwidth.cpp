#include "common/bandwidth.h"

#include "common/field.h"
#include "common/progress.h"
#include "common/ranks.h"

#include <algorithm>
#include <fmt/core.h>

namespace apps {
namespace {

/// Bytes read and written a second, by all ranks and threads, on arrays that outgrow most caches.
double copy_bandwidth() {
    constexpr int side = 4096, rounds = 3;
    const int rows = std::max(side / ranks_on_this_machine(), 1);
    const long count = long{side} * rows;
    const double bytes = sum_over_ranks(2.0 * count * sizeof(double));
    Field source(side, rows), target(side, rows);
    const double* from = source.data();
    double* to = target.data();
    double best = 0;
    for (int round = 0; round < rounds; ++round) {
        await_ranks();
        const Stopwatch watch;
#pragma omp parallel for simd schedule(static)
        for (long k = 0; k < count; ++k) to[k] = from[k];
        best = std::max(best, bytes / largest_over_ranks(watch.seconds()));
    }
    return best;
}

} // namespace

std::string throughput_text(double bytes, double seconds) {
    static const double copy = copy_bandwidth();
    return fmt::format("{:.2f} GB/s, {:.0f}% of {} copy bandwidth of {:.2f} GB/s", bytes / seconds / 1e9,
                       100 * bytes / seconds / copy,
                       ranks_on_this_machine() == rank_count() ? "this machine's" : "these machines'",
                       copy / 1e9);
}

} // namespace apps
