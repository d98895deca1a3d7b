#include "driver/own/store.h"

#include "driver/words.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ebbtide::driver {
namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using Words = std::vector<std::string>;
namespace {

constexpr int format_version = 1;
constexpr const char* records_name = "ebbtide-records";
const Words form_names{"c", "free fortran", "fixed fortran"};

Json to_json(const Imprint& imprint) {
    const Identity& identity = imprint.identity;
    return {{"name", imprint.name},
            {"head", identity.head},
            {"routine", identity.routine},
            {"source", identity.source},
            {"parameters", identity.parameters},
            {"variant", identity.variant},
            {"arguments", imprint.arguments},
            {"code", imprint.code}};
}

Imprint imprint_from(const Json& json) {
    return {
        {json.at("head"), json.at("routine"), json.at("source"), json.at("parameters"), json.at("variant")},
        json.at("name"),
        json.at("arguments"),
        json.at("code")};
}

Owned owned_from(const Json& json, const Path& path) {
    const auto form = std::ranges::find(form_names, json.at("form").get<std::string>());
    if (form == form_names.end()) throw std::invalid_argument(json.at("form").dump() + " is not known");
    Owned owned{path, static_cast<Form>(form - form_names.begin()), imprint_from(json)};
    for (const Json& line : json.at("generated")) owned.base += line.get<std::string>() + "\n";
    owned.original = json.at("original");
    if (json.contains("grain")) owned.grain = json.at("grain").get<long>();
    owned.helper_module = json.at("helper_module");
    for (const Json& half : json.at("halves")) owned.halves.push_back(imprint_from(half));
    for (const Json& callee : json.at("callees")) owned.callees.push_back(imprint_from(callee));
    return owned;
}

Owned read_record(const Path& record, const Path& folder) {
    const std::string text = read_settings_file(record);
    int format = 0;
    try {
        const Json json = Json::parse(text);
        format = json.at("format");
        if (format == format_version) return owned_from(json, folder / record.stem());
    } catch (const std::exception& error) {
        throw ir::Refusal(position_of(record), std::string("this record is damaged: ") + error.what(),
                          "restore it; or remove it, own the routine again, and carry your edits over");
    }
    throw ir::Refusal(position_of(record),
                      "this record has format " + std::to_string(format) +
                          ", and this Ebbtide reads format " + std::to_string(format_version),
                      "use the Ebbtide that wrote it");
}

/// Beside DIR, so that it outlives DIR. A DIR that holds the user's sources is not going to be removed.
Path usual_folder(const Path& dir, const Words& sources) {
    const Path place = (fs::absolute(dir) / "").lexically_normal().parent_path();
    const std::string inside = Path(full_path(dir)) / "";
    const bool holds_sources = std::ranges::any_of(
        sources, [&](const std::string& source) { return full_path(source).starts_with(inside); });
    if (holds_sources) return (dir / "ebbtide.owned").lexically_normal();
    const Path beside = place.string() + ".owned";
    return dir.is_absolute() ? beside : beside.lexically_proximate(fs::current_path());
}

Path folder_for(const Path& dir, const std::string& given, const std::optional<Manifest>& manifest,
                const Words& sources) {
    if (!given.empty()) return given;
    if (manifest && !manifest->owned_folder.empty()) return manifest->owned_folder;
    Path usual = usual_folder(dir, sources);
    // DIR may have been renamed.
    if (manifest && !manifest->owned.empty() && !is_store(usual))
        if (const Path earlier = Path(manifest->owned[0].path).parent_path(); is_store(earlier))
            return earlier;
    return usual;
}

std::vector<Definition> definitions_of(const Owned& owned, const std::string& text) {
    return find_definitions(text, owned.form, [&](const std::string& name) { return name == owned.name(); });
}

} // namespace

bool is_store(const Path& folder) {
    std::error_code ignored;
    return fs::is_directory(folder / records_name, ignored);
}

Store open_store(const Path& dir, const std::string& given, const std::optional<Manifest>& manifest,
                 const Words& sources) {
    Store store{folder_for(dir, given, manifest, sources)};
    if (!is_store(store.folder)) return store;
    std::set<Path> records;
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(store.folder / records_name, error))
        if (entry.path().extension() == ".json" && !entry.path().filename().string().starts_with('.'))
            records.insert(entry.path());
    if (error)
        throw ir::Refusal(position_of(store.folder / records_name),
                          "this folder cannot be read: " + error.message(), "check its permissions");
    for (const Path& record : records) store.routines.push_back(read_record(record, store.folder));
    return store;
}

FileUpdate record_of(const Owned& owned) {
    Json json{{"format", format_version}};
    json.update(to_json(owned.imprint));
    json["form"] = form_names[static_cast<std::size_t>(owned.form)];
    json["original"] = owned.original;
    if (owned.grain) json["grain"] = *owned.grain;
    json["helper_module"] = owned.helper_module;
    for (const char* list : {"halves", "callees", "generated"}) json[list] = Json::array();
    for (const Imprint& half : owned.halves) json["halves"].push_back(to_json(half));
    for (const Imprint& callee : owned.callees) json["callees"].push_back(to_json(callee));
    for (const std::string& line : split_lines(owned.base))
        json["generated"].push_back(line.substr(0, line.find('\n')));
    return {owned.path.parent_path() / records_name / (owned.path.filename().string() + ".json"),
            json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"};
}

std::string text_of(const Owned& owned) {
    const std::string way_out =
        "or let Ebbtide generate it again: ebbtide own DIR " + owned.name() + " --give-back";
    if (!try_read_file(owned.path))
        throw ir::Refusal(position_of(owned.path),
                          "this file holds your " + in_quotes(owned.name()) + ", and cannot be read",
                          "restore it, " + way_out);
    std::string text = plain_text(read_settings_file(owned.path));
    const Words lines = split_lines(text);
    for (std::size_t k = 0; k < lines.size(); ++k)
        if (lines[k].starts_with("<<<<<<<") || lines[k].starts_with(">>>>>>>"))
            throw ir::Refusal(position_of(owned.path, static_cast<int>(k) + 1),
                              "your " + in_quotes(owned.name()) + " has a conflict that is not resolved",
                              "keep the lines that are right, and remove the markers");
    if (definitions_of(owned, text).empty())
        throw ir::Refusal(position_of(owned.path),
                          "this file has no complete definition of " + in_quotes(owned.name()),
                          "correct it, " + way_out);
    return text;
}

ir::Position position_of(const Owned& owned) {
    const std::string text = plain_text(try_read_file(owned.path).value_or(""));
    const std::vector<Definition> found = definitions_of(owned, text);
    if (found.empty()) return position_of(owned.path);
    const std::size_t name = std::min(text.find(owned.name() + "(", found[0].begin), found[0].end);
    const std::size_t at = name == found[0].end ? found[0].begin : name;
    return position_of(owned.path, 1 + static_cast<int>(std::ranges::count(text.substr(0, at), '\n')));
}

FileUpdate spare_copy(const Path& stem, const std::string& text) {
    std::error_code ignored;
    Path path = stem;
    for (int number = 2; fs::exists(fs::symlink_status(path, ignored)) && try_read_file(path) != text;
         ++number)
        path = stem.string() + std::to_string(number);
    return {path, text};
}

FileUpdate kept_copy(const Path& path, const std::string& text) {
    return spare_copy(path.parent_path() / "kept" / (path.filename().string() + ".old"), text);
}

Path refused_request(const Store& store) { return store.folder / records_name / "refused"; }

} // namespace ebbtide::driver
