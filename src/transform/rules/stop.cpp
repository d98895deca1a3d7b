#include "transform/rules/stop.h"

#include "ir/build.h"

namespace ebbtide::transform {
using namespace ir;

Stmt stop_with(const std::string& message, Language language) {
    const bool is_c = language == Language::C;
    std::string literal = "\"";
    for (const char c : message) {
        if (c == '"' || (is_c && (c == '\\' || c == '?'))) literal += is_c ? '\\' : '"';
        literal += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
    literal = escaped(literal) + '"';
    return opaque({.text = is_c ? "ebbtide_stop(" + literal + ");" : "error stop " + literal}, {}, {},
                  Effect::Output);
}

} // namespace ebbtide::transform
