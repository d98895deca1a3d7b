#include "common/placed_array.h"

#include <new>
#include <sys/mman.h>

namespace apps {

PlacedBytes::PlacedBytes(std::size_t bytes) {
    constexpr std::size_t cache_line = 64, huge_page = std::size_t{2} << 20;
    const bool is_large = bytes >= 2 * huge_page;
    // Arrays that begin at the same place in a page would compete for the same sets of the caches.
    static std::size_t made = 0;
    const std::size_t stagger = is_large ? made++ % 16 * 21 * cache_line : 0;
    void* memory = nullptr;
    if (posix_memalign(&memory, is_large ? huge_page : cache_line, stagger + bytes) != 0)
        throw std::bad_alloc();
    memory_.reset(memory);
    begin_ = static_cast<char*>(memory) + stagger;
    if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);
}

} // namespace apps
