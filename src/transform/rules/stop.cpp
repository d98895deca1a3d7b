#include "transform/rules/stop.h"

#include "ir/build.h"

#include <filesystem>

namespace ebbtide::transform {
using namespace ir;

std::string string_literal(const std::string& text, Language language) {
    const bool is_c = language == Language::C;
    std::string literal = "\"";
    for (const char c : text) {
        if (c == '"' || (is_c && (c == '\\' || c == '?'))) literal += is_c ? '\\' : '"';
        literal += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
    return escaped(literal) + '"';
}

std::string place_of(const Position& position) {
    return (position.file ? std::filesystem::path(*position.file).filename().string() : "") + ':' +
           std::to_string(position.line);
}

Stmt stop_with(const std::string& message, Language language) {
    const std::string literal = string_literal(message, language);
    return opaque(
        {.text = language == Language::C ? "ebbtide_stop(" + literal + ");" : "error stop " + literal}, {},
        {}, Effect::Output);
}

} // namespace ebbtide::transform
