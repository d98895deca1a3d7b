#include "driver/project/compile_commands.h"

#include "driver/project/build_flags.h"
#include "driver/report.h"
#include "driver/sources.h"
#include "driver/words.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace ebbtide::driver {
namespace fs = std::filesystem;
using Json = nlohmann::json;
using Words = std::vector<std::string>;
namespace {

constexpr const char* regenerate =
    "write it again with your build tool: cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, "
    "or bear -- make";

Json parse(const Path& path) {
    const std::string text = read_settings_file(path);
    try {
        return Json::parse(text, nullptr, true, true);
    } catch (const Json::parse_error& error) {
        const std::string before = text.substr(0, std::max<std::size_t>(error.byte, 1) - 1);
        ir::Position position = position_of(path, 1 + static_cast<int>(std::ranges::count(before, '\n')));
        position.column = static_cast<int>(before.size() - before.rfind('\n'));
        const std::string message = error.what();
        throw ir::Refusal(position, "this is not JSON" + message.substr(message.find(": ")), regenerate);
    } catch (const Json::exception& error) {
        throw ir::Refusal(position_of(path), std::string("this is not JSON: ") + error.what(), regenerate);
    }
}

Words with_response_files(const Words& words, const Path& folder, int depth) {
    constexpr int deepest = 16;
    Words all;
    for (const std::string& word : words) {
        if (!word.starts_with('@')) {
            all.push_back(word);
            continue;
        }
        const std::string name = "its response file " + in_quotes(word.substr(1));
        if (depth == deepest) throw std::invalid_argument(name + " names itself");
        const std::optional<std::string> text = try_read_file(folder / word.substr(1));
        // CMake's maps of C++ modules exist only once the project has been built.
        if (!text && word.ends_with(".modmap")) continue;
        if (!text) throw std::invalid_argument(name + " cannot be read");
        const std::optional<Words> inner = shell_words(*text);
        if (!inner) throw std::invalid_argument(name + " leaves a quote open");
        const Words more = with_response_files(*inner, folder, depth + 1);
        all.insert(all.end(), more.begin(), more.end());
    }
    return all;
}

std::string text_at(const Json& entry, const char* key) {
    if (!entry.contains(key)) throw std::invalid_argument("it has no " + in_quotes(key));
    if (!entry[key].is_string()) throw std::invalid_argument("its " + in_quotes(key) + " is not a string");
    return entry[key];
}

Words command_of(const Json& entry) {
    if (entry.contains("arguments")) {
        const Json& list = entry["arguments"];
        if (!list.is_array() ||
            !std::all_of(list.begin(), list.end(), [](const Json& word) { return word.is_string(); }))
            throw std::invalid_argument("its 'arguments' are not a list of strings");
        return list.get<Words>();
    }
    const std::optional<Words> words = shell_words(text_at(entry, "command"));
    if (!words) throw std::invalid_argument("its 'command' leaves a quote open");
    return *words;
}

std::optional<CompileCommand> from_entry(const Json& entry, const Path& home) {
    if (!entry.is_object()) throw std::invalid_argument("it is not an object");
    const Path folder = home / text_at(entry, "directory");
    const Path file = folder / text_at(entry, "file");
    if (!language_of(file)) return std::nullopt;
    return CompileCommand{file,
                          meaningful_flags(with_response_files(command_of(entry), folder, 0), file, folder)};
}

} // namespace

std::vector<CompileCommand> read_compile_commands(const Path& given) {
    std::error_code ignored;
    const Path path = fs::is_directory(given, ignored) ? given / "compile_commands.json" : given;
    const Json json = parse(path);
    if (!json.is_array())
        throw ir::Refusal(position_of(path), "this is not a list of compile commands", regenerate);
    std::vector<CompileCommand> commands;
    std::vector<ir::Diagnostic> errors;
    for (std::size_t k = 0; k < json.size(); ++k) {
        try {
            if (auto command = from_entry(json[k], fs::absolute(path).parent_path()))
                commands.push_back(std::move(*command));
        } catch (const std::invalid_argument& error) {
            errors.push_back({position_of(path),
                              "entry " + std::to_string(k + 1) + " cannot be used: " + error.what(),
                              regenerate});
        }
    }
    refuse_if_any(errors);
    if (commands.empty())
        throw ir::Refusal(position_of(path), "this lists no C, C++ or Fortran file", regenerate);
    return commands;
}

} // namespace ebbtide::driver
