// Reading and writing files. Failures are refusals that name the file.
#pragma once

#include "ir/diagnostic.h"

#include <filesystem>
#include <optional>

namespace ebbtide::driver {

using Path = std::filesystem::path;

ir::Position position_of(const Path& file, int line = 0);

/// Nothing unless `path` is a regular file that can be read.
std::optional<std::string> try_read_file(const Path& path);
std::string read_file(const Path& path);
/// A file in UTF-8, without its byte-order mark.
std::string read_settings_file(const Path& path);
/// Not atomic: for scratch folders.
void write_file(const Path& path, const std::string& content);
bool is_same_file(const Path& a, const Path& b);
/// Tells whether content has changed; it is no defence against forgery.
std::string content_hash(const std::string& content);

/// A private temporary folder that goes away with its content.
class ScratchFolder {
public:
    ScratchFolder();
    ~ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;

    const Path& path() const { return path_; }

private:
    Path path_;
};

struct FileUpdate {
    Path path;
    std::string content;
    bool executable = false;
};

/// Writes every file beside its place, and only then renames them all, in order. If one cannot be written,
/// nothing changes. Files whose content is the same are not touched. Returns how many changed.
std::size_t update_files(const std::vector<FileUpdate>& updates);

} // namespace ebbtide::driver
