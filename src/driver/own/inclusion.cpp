#include "driver/own/inclusion.h"

#include "driver/words.h"

#include <algorithm>

namespace ebbtide::driver {
namespace {

/// Nothing if the language cannot say it.
std::string include_line(const std::string& path, Form form) {
    const auto is_awkward = [](unsigned char c) {
        return c < ' ' || std::string_view("\"'\\?*").find(c) != std::string::npos;
    };
    if (std::ranges::any_of(path, is_awkward)) return "";
    if (form == Form::C) return "#include \"" + path + "\"\n";
    const std::string line = (form == Form::FixedFortran ? "      include '" : "  include '") + path + "'";
    return line.size() <= (form == Form::FixedFortran ? 72U : 132U) ? line + "\n" : "";
}

std::string comment(const std::string& words, Form form) {
    return (form == Form::C ? "// " : "! ") + words + "\n";
}

std::string opening(const std::string& name, Form form) {
    return comment(name + " is yours: edit it in its own file.", form);
}
std::string copy_end(const std::string& name, Form form) {
    return comment("End of the copy of " + name + ".", form);
}

std::string taken_in(const std::string& name, const std::string& path, const std::string& text, Form form) {
    const std::string line = include_line(path, form);
    return opening(name, form) + (line.empty() ? text + copy_end(name, form) : line);
}

} // namespace

std::string inclusion_of(const Owned& owned, const std::string& text, const Path& dir) {
    const Path path = Path(full_path(owned.path.parent_path())) / owned.path.filename();
    return taken_in(owned.name(), path.lexically_proximate(full_path(dir)), text, owned.form);
}

void include_owned(Bundle& bundle, const std::vector<Standing>& standings, const Path& dir) {
    std::vector<const Standing*> placed;
    for (const Standing& standing : standings)
        if (standing.printed) placed.push_back(&standing);
    // From the end, so that the places of the others hold.
    std::ranges::stable_sort(placed, std::greater(), [](const Standing* one) { return one->printed->begin; });
    const auto twins = std::ranges::unique(placed, {}, &Standing::printed);
    placed.erase(twins.begin(), twins.end());
    for (const Standing* standing : placed) {
        const Owned& owned = standing->owned;
        const Printed& printed = *standing->printed;
        std::string& text = bundle.texts.at(printed.file);
        text.replace(printed.begin, printed.text.size(),
                     inclusion_of(owned, plain_text(try_read_file(owned.path).value_or("")), dir));
        bundle.manifest.hashes[printed.file] = content_hash(text);
        bundle.manifest.owned.insert(bundle.manifest.owned.begin(), {owned.name(), owned.path, printed.file});
    }
}

Bundle detached(Bundle bundle) {
    std::map<std::pair<std::string, std::string>, std::size_t>
        searched; // Two modules may each have one of a name.
    for (const auto& [name, path, file] : bundle.manifest.owned) {
        const std::string suffix = Path(path).extension();
        const Form form = suffix == ".f90" ? Form::FreeFortran
                          : suffix == ".f" ? Form::FixedFortran
                                           : Form::C;
        const std::string own = plain_text(read_settings_file(path));
        std::string& text = bundle.texts[file];
        std::size_t& from = searched[{file, name}];
        const std::size_t begin = text.find(opening(name, form), from);
        if (begin == std::string::npos)
            throw ir::Refusal(position_of(file), "this file no longer includes your " + in_quotes(name),
                              "generate it again");
        const std::size_t second_line = begin + opening(name, form).size();
        std::size_t end = text.find('\n', second_line) + 1;
        if (const std::size_t last = text.find(copy_end(name, form), begin);
            last < text.find(opening(name, form), second_line))
            end = last + copy_end(name, form).size();
        // C finds the user's headers beside the file, and Fortran's line may be too short for a full path.
        const std::string nearby = "owned_" + Path(path).filename().string();
        if (form != Form::C) bundle.texts[nearby] = own;
        text.replace(begin, end - begin,
                     taken_in(name, form == Form::C ? full_path(path) : nearby, own, form));
        from = second_line;
    }
    return bundle;
}

} // namespace ebbtide::driver
