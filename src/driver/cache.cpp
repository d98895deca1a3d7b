#include "driver/cache.h"

#include "driver/report.h"

#include <algorithm>
#include <cstdlib>

namespace ebbtide::driver {
namespace fs = std::filesystem;
namespace {

constexpr std::uintmax_t most_bytes = std::uintmax_t{1} << 29;
/// What an entry is taken to cost beyond its bytes, which also bounds their number.
constexpr std::uintmax_t overhead = 1 << 16;

/// One file holds all the products. Empty if there is no cache.
Path place_of(const CacheEntry& entry) {
    const char* cache = std::getenv("XDG_CACHE_HOME");
    const char* home = std::getenv("HOME");
    const Path folder = cache && *cache ? Path(cache) : home ? Path(home) / ".cache" : Path();
    std::error_code error;
    const Path compiler = fs::canonical(entry.compiler, error);
    const auto installed = fs::last_write_time(compiler, error).time_since_epoch().count();
    if (error || !folder.is_absolute()) return {};
    return folder / "ebbtide" /
           (content_hash(compiler.string() + std::to_string(installed) + entry.key) + ".o");
}

/// With its hash in front, so that a damaged file is simply made again.
std::string sealed(const std::string& content) { return content_hash(content) + content; }

void make_room(const Path& folder) {
    std::vector<std::tuple<fs::file_time_type, std::uintmax_t, Path>> files;
    std::error_code error;
    for (fs::directory_iterator file(folder, error), end; !error && file != end; file.increment(error))
        if (std::error_code gone; file->path().extension() == ".o")
            if (const std::uintmax_t bytes = file->file_size(gone); !gone)
                files.emplace_back(file->last_write_time(gone), bytes + overhead, file->path());
    std::ranges::sort(files, std::greater{});
    std::uintmax_t total = 0;
    for (const auto& [time, bytes, path] : files) {
        total += bytes;
        if (total > most_bytes) fs::remove(path, error);
    }
}

} // namespace

bool restore_from_cache(const CacheEntry& entry) {
    const Path place = place_of(entry);
    const std::string stored = try_read_file(place).value_or("");
    std::size_t at = sealed("").size();
    if (stored.size() <= at || stored != sealed(stored.substr(at))) return false;
    for (const Path& product : entry.products) {
        const std::size_t end = stored.find('\n', at);
        if (end == std::string::npos) return false;
        const std::size_t size = std::strtoull(stored.c_str() + at, nullptr, 10);
        if (size > 0) write_file(product, stored.substr(end + 1, size));
        at = end + 1 + size;
    }
    std::error_code ignored;
    fs::last_write_time(place, fs::file_time_type::clock::now(), ignored);
    return true;
}

void store_in_cache(const CacheEntry& entry) {
    const Path place = place_of(entry);
    if (place.empty()) return;
    std::string all;
    for (const Path& product : entry.products) {
        const std::string content = try_read_file(product).value_or("");
        all += std::to_string(content.size()) + "\n" + content;
    }
    std::vector<ir::Diagnostic> ignored;
    collect_refusal(ignored, [&] { update_files({{place, sealed(all)}}); });
    // Listing the folder takes time, so one entry in sixteen does it.
    if (place.filename().string().starts_with('0')) make_room(place.parent_path());
}

} // namespace ebbtide::driver
