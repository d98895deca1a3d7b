#include "common/field.h"

#include "common/error.h"
#include "common/ranks.h"

#include <algorithm>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

namespace apps {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;

} // namespace

Field::Field(int ni, int nj) : ni_(ni), nj_(nj) {
    const std::size_t bytes = size() * sizeof(double);
    const bool is_large = bytes >= 2 * huge_page;
    // Arrays that begin at the same place in a page would compete for the same sets of the caches.
    static std::size_t made = 0;
    const std::size_t stagger = is_large ? made++ % 16 * 21 * cache_line : 0;
    void* memory = nullptr;
    if (posix_memalign(&memory, is_large ? huge_page : cache_line, stagger + bytes) != 0)
        throw std::bad_alloc();
    memory_.reset(memory);
    values_ = reinterpret_cast<double*>(static_cast<char*>(memory) + stagger);
    if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);
    fill(0);
}

Field::Field(const Field& other) : Field(other.ni_, other.nj_) { std::ranges::copy(other.values(), data()); }

Field& Field::operator=(Field other) {
    ni_ = other.ni_;
    nj_ = other.nj_;
    memory_ = std::move(other.memory_);
    values_ = other.values_;
    return *this;
}

void Field::fill(double value) {
    // Rows are shared out as in the kernels, so that each page lies near the thread that will use it.
#pragma omp parallel for schedule(static) if (size() * sizeof(double) >= huge_page)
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
