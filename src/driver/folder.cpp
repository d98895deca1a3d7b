#include "driver/folder.h"

#include "driver/own/inclusion.h"
#include "driver/report.h"
#include "driver/words.h"

#include <algorithm>
#include <sys/stat.h>

namespace ebbtide::driver {
namespace fs = std::filesystem;
namespace {

bool is_taken(const Path& path) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(path, ignored));
}

/// The user's files, under any of their names.
class Inputs {
public:
    explicit Inputs(const Manifest& manifest) {
        for (const std::string& source : manifest.sources)
            if (const auto identity = identity_of(source)) identities_.insert(*identity);
    }

    bool contains(const Path& path) const {
        const auto identity = identity_of(path);
        return identity && identities_.contains(*identity);
    }

private:
    using Identity = std::pair<dev_t, ino_t>;

    static std::optional<Identity> identity_of(const Path& path) {
        struct stat status{};
        if (stat(path.c_str(), &status) != 0) return std::nullopt;
        return Identity{status.st_dev, status.st_ino};
    }

    std::set<Identity> identities_;
};

void require_free_library_place(const Path& library, const Path& folder, const Bundle& bundle) {
    const Path place = full_path(library);
    const std::string name = place.filename();
    const bool is_in_folder =
        full_path(folder / name) == place && (bundle.texts.contains(name) || name == manifest_name);
    const bool holds_folder = full_path(folder / manifest_name).starts_with((place / "").string());
    // An empty file is a place that was reserved, as by mktemp.
    const std::optional<std::string> content = try_read_file(library);
    const bool replaceable = content && (content->empty() || content->starts_with("\177ELF"));
    if (is_in_folder || holds_folder || (is_taken(library) && !replaceable))
        throw ir::Refusal(position_of(library), "--library would overwrite something that is not a library",
                          "give the library a name of its own, such as libderivatives.so");
}

} // namespace

void require_free_places(const Path& folder, const Bundle& bundle, const std::optional<Manifest>& earlier,
                         const Path& library) {
    std::error_code ignored;
    if (is_taken(folder) && !fs::is_directory(folder, ignored))
        throw ir::Refusal(position_of(folder), "-o names a file, not a folder",
                          "name a folder for the derivatives");
    const Inputs inputs(bundle.manifest);
    // A second derivative would take the place of the first. Any other head leaves an adopted file alone.
    const auto is_second = [&](const Wish& wish) {
        return std::ranges::any_of(earlier->derivatives, [&](const Wish& first) {
            return wish.head.find(first.head.substr(0, first.head.find('(')) + "_") != std::string::npos;
        });
    };
    const bool has_second = earlier && std::ranges::any_of(bundle.manifest.derivatives, is_second);
    for (const Unit& unit : has_second ? earlier->units : std::vector<Unit>{})
        if ((unit.role == Unit::Role::Derivative || unit.role == Unit::Role::Replacement) &&
            earlier->hashes.contains(unit.file) && unit.file.find("_example") == std::string::npos &&
            inputs.contains(folder / unit.file))
            throw ir::Refusal(position_of(folder / unit.file),
                              "this derivative is an input, and -o names its own folder",
                              "name another folder with -o for the second derivative");
    std::vector<ir::Diagnostic> errors;
    for (const auto& [name, text] : bundle.texts) {
        const Path path = folder / name;
        const bool is_listed = earlier && earlier->hashes.contains(name);
        if (inputs.contains(path))
            errors.push_back({position_of(path), "a generated file would overwrite this input file",
                              "name another folder with -o, and give only your own files as input"});
        else if (!is_listed && is_taken(path) && try_read_file(path) != text)
            errors.push_back({position_of(path),
                              "a generated file would overwrite this one, which Ebbtide did not write",
                              "name another folder with -o, or move the file away"});
    }
    if (!library.empty())
        collect_refusal(errors, [&] { require_free_library_place(library, folder, bundle); });
    refuse_if_any(errors);
}

std::size_t write_folder(const Path& folder, const Bundle& bundle, const std::optional<Manifest>& earlier,
                         const std::optional<FileUpdate>& library) {
    const Inputs inputs(bundle.manifest);
    std::vector<Path> stale;
    std::vector<FileUpdate> updates;
    std::vector<ir::Diagnostic> warnings;
    for (const auto& [name, hash] : earlier.value_or(Manifest{}).hashes) {
        const Path path = folder / name;
        const std::optional<std::string> text = try_read_file(path);
        if (!text || inputs.contains(path)) continue;
        const auto successor = bundle.texts.find(name);
        const bool edited = content_hash(*text) != hash;
        if (successor == bundle.texts.end() && !edited)
            stale.push_back(path);
        else if (successor == bundle.texts.end())
            warnings.push_back(
                {position_of(path), "this file is no longer generated; it stays because it was edited"});
        if (successor == bundle.texts.end() || !edited || *text == successor->second) continue;
        // Renamed first, so that the edits are in one file or the other wherever the command is stopped.
        updates.push_back(spare_copy(path.string() + ".edited", *text));
        warnings.push_back({position_of(path),
                            "this file had been edited, and was generated afresh; your version is in " +
                                updates.back().path.string(),
                            "`" + own_command(folder, "ROUTINE") +
                                "` gives a routine a file of its own, in which edits stay"});
    }

    updates.reserve(updates.size() + bundle.texts.size() + 2);
    for (const auto& [name, text] : bundle.texts) updates.push_back({folder / name, text});
    updates.push_back({folder / manifest_name, manifest_text(bundle.manifest, folder)});
    if (library) updates.push_back(*library);
    const std::size_t changed = update_files(updates);

    for (const Path& path : stale) {
        std::error_code error;
        fs::remove(path, error);
        if (error)
            warnings.push_back({position_of(path), "this stale file cannot be removed: " + error.message()});
    }
    report(warnings, "warning");
    return changed;
}

Manifest require_manifest(const Path& folder) {
    const std::optional<Manifest> manifest = read_manifest(folder);
    if (!manifest)
        throw ir::Refusal(position_of(folder), std::string("there is no ") + manifest_name + " here",
                          "name a folder that `ebbtide tangent` or `ebbtide adjoint` wrote");
    return *manifest;
}

Bundle read_folder(const Path& folder) {
    Bundle bundle{require_manifest(folder)};
    for (const auto& entry : bundle.manifest.hashes)
        bundle.texts[entry.first] = read_file(folder / entry.first);
    for (const Unit& unit : bundle.manifest.units)
        if (unit.role != Unit::Role::Original && !bundle.texts.contains(unit.file))
            bundle.texts[unit.file] = read_file(folder / unit.file);
    return detached(std::move(bundle));
}

} // namespace ebbtide::driver
