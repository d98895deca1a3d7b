#include "common/field.h"

#include "common/error.h"
#include "common/ranks.h"

#include <algorithm>
#include <fmt/core.h>
#include <unistd.h>

namespace apps {

Field::Field(int ni, int nj) : ni_(ni), nj_(nj), values_(size()) { fill(0); }

Field::Field(const Field& other) : Field(other.ni_, other.nj_) { std::ranges::copy(other.values(), data()); }

Field& Field::operator=(Field other) {
    ni_ = other.ni_;
    nj_ = other.nj_;
    values_ = std::move(other.values_);
    return *this;
}

void Field::fill(double value) {
    constexpr std::size_t fewest_for_threads = 1 << 18;
    // Rows are shared out as in the kernels, so that each page lies near the thread that will use it.
#pragma omp parallel for schedule(static) if (size() >= fewest_for_threads)
    for (int j = 0; j < nj_; ++j) std::fill_n(&(*this)(0, j), ni_, value);
}

double Field::largest() const { return *std::ranges::max_element(values()); }

void require_memory(double shared, double gathered) {
    const double count = shared * ranks_on_this_machine() / rank_count() +
                         (rank_count() > 1 && is_first_rank() ? gathered : 0);
    const double needed = count * sizeof(double);
    const double present =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    if (needed > present)
        throw Error(fmt::format(
            "this grid needs {:.1f} GB of memory, and the machine has {:.1f} GB; take fewer points",
            needed / 1e9, present / 1e9));
}

} // namespace apps
