// Keeps compiled files between runs, in $XDG_CACHE_HOME/ebbtide. A cache that fails only costs time.
#pragma once

#include "driver/files.h"

namespace ebbtide::driver {

struct CacheEntry {
    Path compiler;
    std::string key;            ///< Everything else that the products depend on.
    std::vector<Path> products; ///< An object file, and then modules, which need not exist.
};

/// Whether all the products could be written from the cache.
bool restore_from_cache(const CacheEntry& entry);
/// Makes room by removing the entries that were used longest ago.
void store_in_cache(const CacheEntry& entry);

} // namespace ebbtide::driver
