#include "driver/check/live/driver_file.h"

#include "driver/sources.h"
#include "driver/words.h"

#include <algorithm>
#include <sstream>

namespace ebbtide::driver {
using Role = Unit::Role;
namespace {

const std::string& source_of(const Unit& unit) {
    return unit.role == Role::Original ? unit.file : unit.replaces;
}

/// The file that the line includes, or nothing.
std::string included_by(const std::string& line) {
    const std::vector<std::string> words = split(line, "\"<>");
    return words.size() >= 2 && joined(split(words[0], " \t"), "") == "#include" ? words[1] : "";
}

bool is_meant(const Unit& unit, const std::string& included, const Path& driver) {
    const std::string& source = source_of(unit);
    return !included.empty() && !source.empty() &&
           (is_same_file(source, driver.parent_path() / included) ||
            full_path(source).ends_with("/" + included));
}

} // namespace

std::size_t add_driver_file(Bundle& bundle, const std::string& path, const std::vector<std::string>& flags) {
    std::vector<Unit>& units = bundle.manifest.units;
    const auto known =
        std::ranges::find_if(units, [&](const Unit& unit) { return is_same_file(source_of(unit), path); });
    if (known != units.end()) return known - units.begin();
    std::istringstream lines(read_file(path));
    const std::optional<ir::Language> language = language_of(path);
    if (!language)
        throw ir::Refusal(position_of(path), "this file's suffix is not that of C, C++ or Fortran source",
                          "--driver names the source of a main program");

    Unit driver{Role::Original, *language, path, "", flags};
    std::string text;
    for (std::string line; std::getline(lines, line); text += line + "\n") {
        const auto unit = std::ranges::find_if(
            units, [&](const Unit& other) { return is_meant(other, included_by(line), path); });
        if (unit == units.end()) continue;
        line = "#include \"" + (unit->role == Role::Original ? full_path(unit->file) : unit->file) + "\"";
        driver.role = Role::Replacement;
        driver.flags.push_back("-I" + Path(full_path(source_of(*unit))).parent_path().string());
        units.erase(unit);
    }
    if (driver.role == Role::Replacement) {
        driver.replaces = path;
        driver.file = "ebbtide_check_" + Path(path).filename().string();
        bundle.texts[driver.file] = text;
    }
    units.push_back(std::move(driver));
    return units.size() - 1;
}

} // namespace ebbtide::driver
