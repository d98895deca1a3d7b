#include "common/bandwidth.h"

#include "common/field.h"
#include "common/progress.h"

#include <algorithm>
#include <fmt/core.h>

namespace apps {
namespace {

/// Bytes read and written a second, by all threads, on arrays that outgrow most caches.
double copy_bandwidth() {
    constexpr int side = 4096, rounds = 3;
    constexpr long count = long{side} * side;
    Field source(side, side), target(side, side);
    const double* from = source.data();
    double* to = target.data();
    double best = 0;
    for (int round = 0; round < rounds; ++round) {
        const Stopwatch watch;
#pragma omp parallel for simd schedule(static)
        for (long k = 0; k < count; ++k) to[k] = from[k];
        best = std::max(best, 2.0 * count * sizeof(double) / watch.seconds());
    }
    return best;
}

} // namespace

std::string throughput_text(double bytes, double seconds) {
    static const double copy = copy_bandwidth();
    return fmt::format("{:.2f} GB/s, {:.0f}% of this machine's copy bandwidth of {:.2f} GB/s",
                       bytes / seconds / 1e9, 100 * bytes / seconds / copy, copy / 1e9);
}

} // namespace apps
