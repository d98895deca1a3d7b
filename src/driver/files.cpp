#include "driver/files.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <unistd.h>

namespace ebbtide::driver {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void refuse_writing(const Path& path, const std::string& reason) {
    throw ir::Refusal(position_of(path), "cannot be written: " + reason,
                      "choose another place, or check its permissions and free space");
}

/// Returns errno, or 0.
int write_content(const Path& path, const std::string& content, mode_t mode) {
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
    if (file < 0) return errno;
    int error = 0;
    for (std::size_t done = 0; done < content.size() && !error;) {
        const ssize_t written = write(file, content.data() + done, content.size() - done);
        if (written >= 0)
            done += written;
        else if (errno != EINTR)
            error = errno;
    }
    if (close(file) != 0 && !error) error = errno;
    return error;
}

/// Undoes what it made unless it is committed, and holds back Ctrl-C until one or the other is done.
class Transaction {
public:
    Transaction() {
        sigset_t held;
        sigemptyset(&held);
        for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&held, signal);
        pthread_sigmask(SIG_BLOCK, &held, &signals_before_);
    }

    ~Transaction() {
        std::error_code ignored;
        for (auto made = made_.rbegin(); made != made_.rend(); ++made) fs::remove(*made, ignored);
        pthread_sigmask(SIG_SETMASK, &signals_before_, nullptr);
    }

    void stage(const FileUpdate& update) {
        std::error_code ignored;
        if (fs::is_directory(update.path, ignored)) refuse_writing(update.path, "it is a folder");
        make_folder(update.path.parent_path());
        const Path staged = update.path.parent_path() /
                            (".ebbtide-" + std::to_string(getpid()) + "-" + std::to_string(renames_.size()));
        made_.push_back(staged);
        if (const int error = write_content(staged, update.content, update.executable ? 0777 : 0666))
            refuse_writing(update.path, std::strerror(error));
        renames_.emplace_back(staged, update.path);
    }

    std::size_t commit() {
        for (const auto& [staged, place] : renames_)
            if (std::rename(staged.c_str(), place.c_str()) != 0) refuse_writing(place, std::strerror(errno));
        made_.clear();
        return renames_.size();
    }

private:
    void make_folder(const Path& folder) {
        std::error_code error;
        if (folder.empty() || fs::is_directory(folder, error)) return;
        make_folder(folder.parent_path());
        if (fs::create_directory(folder, error)) made_.push_back(folder);
        if (error) refuse_writing(folder, error.message());
    }

    sigset_t signals_before_{};
    std::vector<Path> made_;
    std::vector<std::pair<Path, Path>> renames_;
};

} // namespace

ir::Position position_of(const Path& file, int line) {
    return {std::make_shared<const std::string>(file.string()), line, 0};
}

std::optional<std::string> try_read_file(const Path& path) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) return std::nullopt;
    std::FILE* file = std::fopen(path.c_str(), "rbe");
    if (!file) return std::nullopt;
    std::string content;
    char piece[1 << 16];
    while (!std::feof(file) && !std::ferror(file))
        content.append(piece, std::fread(piece, 1, sizeof piece, file));
    const bool failed = std::ferror(file) != 0;
    std::fclose(file);
    if (failed) return std::nullopt;
    return content;
}

std::string read_file(const Path& path) {
    if (std::optional<std::string> content = try_read_file(path)) return std::move(*content);
    std::error_code ignored;
    switch (fs::status(path, ignored).type()) {
    case fs::file_type::not_found:
        throw ir::Refusal(position_of(path), "no such file", "check its name and the current folder");
    case fs::file_type::directory:
        throw ir::Refusal(position_of(path), "this is a directory, not a file", "name the files in it");
    case fs::file_type::regular:
    case fs::file_type::none:
        throw ir::Refusal(position_of(path), "this file cannot be read", "check its permissions");
    default: throw ir::Refusal(position_of(path), "this is not a regular file", "save its content in one");
    }
}

std::string read_settings_file(const Path& path) {
    const std::string text = read_file(path);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || text.find('\0') != std::string::npos)
        throw ir::Refusal(position_of(path), "this file is in UTF-16, or is not text", "save it as UTF-8");
    return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

void write_file(const Path& path, const std::string& content) {
    std::error_code ignored; // Writing fails too, and says why.
    fs::create_directories(path.parent_path(), ignored);
    if (const int error = write_content(path, content, 0666)) refuse_writing(path, std::strerror(error));
}

bool is_same_file(const Path& a, const Path& b) {
    std::error_code ignored;
    return fs::equivalent(a, b, ignored);
}

std::string content_hash(const std::string& content) {
    unsigned long long hash = 14695981039346656037ULL; // FNV-1a
    for (const unsigned char byte : content) hash = (hash ^ byte) * 1099511628211ULL;
    char text[17];
    std::snprintf(text, sizeof text, "%016llx", hash);
    return text;
}

ScratchFolder::ScratchFolder() {
    std::error_code error;
    Path parent = fs::temp_directory_path(error);
    if (error) parent = "/tmp";
    std::string name = fs::absolute(parent / "ebbtide-XXXXXX");
    if (!mkdtemp(name.data()))
        throw ir::Refusal(position_of(parent),
                          std::string("no temporary folder can be made here: ") + std::strerror(errno),
                          "set TMPDIR to a folder that can be written");
    path_ = name;
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::size_t update_files(const std::vector<FileUpdate>& updates) {
    Transaction transaction;
    for (const FileUpdate& update : updates)
        if (try_read_file(update.path) != update.content) transaction.stage(update);
    return transaction.commit();
}

} // namespace ebbtide::driver
