// ebbtide.json, which says what DIR holds and how to compile it. docs/commands.md has the format.
#pragma once

#include "driver/files.h"
#include "driver/options.h"

#include <functional>

namespace ebbtide::driver {

inline constexpr const char* manifest_name = "ebbtide.json";

/// A file to compile. Paths in this header are absolute or relative to the current folder.
struct Unit {
    enum class Role { Runtime, Original, Replacement, Derivative };

    Role role = Role::Original;
    ir::Language language = ir::Language::C;
    std::string file;     ///< An Original's path; otherwise a name in DIR.
    std::string replaces; ///< Of a Replacement: the path of its original.
    /// From -p, before the manifest's own: those of the user's file that this is, replaces or stands beside.
    std::vector<std::string> flags;
};

/// A routine that the user owns, and the generated file that includes it.
struct Inclusion {
    std::string routine;
    std::string path; ///< Of the user's file.
    std::string in;   ///< A name in DIR.
};

struct Manifest {
    std::vector<std::string> sources; ///< The user's files, sorted.
    std::vector<std::string> compile_flags;
    Annotations annotations;
    std::vector<Wish> derivatives;
    std::vector<Unit> units;                   ///< In an order in which they compile.
    std::map<std::string, std::string> hashes; ///< Of each file that Ebbtide wrote in DIR, by name.
    std::vector<std::string> examples;         ///< Names in DIR.
    std::optional<long> grain;
    std::string owned_folder; ///< Of --owned, or empty.
    std::vector<Inclusion> owned;
};

/// Relative paths are stored relative to `folder`, so that a project can be moved.
std::string manifest_text(const Manifest& manifest, const Path& folder);
/// Nothing if `folder` has none. Throws ir::Refusal if it is damaged or of a later format.
std::optional<Manifest> read_manifest(const Path& folder);
/// Whether it was made from these files with these flags.
bool have_same_input(const Manifest& manifest, const Input& input);

/// `flags` with `change` applied to the path in each -I, -L, -isystem and -include.
std::vector<std::string> with_folders(std::vector<std::string> flags,
                                      const std::function<std::string(const std::string&)>& change);
std::string full_path(const std::string& path);

} // namespace ebbtide::driver
