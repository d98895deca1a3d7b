#include "driver/cache.h"

#include "driver/report.h"

namespace ebbtide::driver {
namespace fs = std::filesystem;
namespace {

/// Empty if there is no cache.
Path place_of(const CacheEntry& entry, const Path& product) {
    const char* cache = std::getenv("XDG_CACHE_HOME");
    const char* home = std::getenv("HOME");
    const Path folder = cache && *cache ? Path(cache) : home ? Path(home) / ".cache" : Path();
    std::error_code error;
    const Path compiler = fs::canonical(entry.compiler, error);
    const auto installed = fs::last_write_time(compiler, error).time_since_epoch().count();
    if (error || !folder.is_absolute()) return {};
    return folder / "ebbtide" /
           (content_hash(compiler.string() + std::to_string(installed) + entry.key) +
            product.extension().string());
}

/// With its hash in front, so that a damaged file is simply made again.
std::string sealed(const std::string& content) { return content_hash(content) + content; }

} // namespace

bool restore_from_cache(const CacheEntry& entry) {
    for (const Path& product : entry.products) {
        const std::string stored = try_read_file(place_of(entry, product)).value_or("");
        const std::string content = stored.substr(std::min(stored.size(), sealed("").size()));
        if (stored != sealed(content)) return false;
        write_file(product, content);
    }
    return true;
}

void store_in_cache(const CacheEntry& entry) {
    std::vector<ir::Diagnostic> ignored;
    for (const Path& product : entry.products)
        if (const Path place = place_of(entry, product); !place.empty())
            collect_refusal(ignored, [&] { update_files({{place, sealed(read_file(product))}}); });
}

} // namespace ebbtide::driver
