#include "transform/rules/directive_words.h"

#include "ir/nearest_name.h"
#include "ir/quotes.h"
#include "transform/rules/names.h"

#include <algorithm>
#include <filesystem>

namespace ebbtide::transform {
using namespace ir;
namespace {

constexpr std::size_t none = std::string::npos;

const std::vector<std::pair<std::string, Word>> vocabulary{
    {"II-LOOP", Word::Independent},
    {"BINOMIAL-CKP", Word::Binomial},
    {"FP-LOOP", Word::FixedPoint},
    {"CHECKPOINT-START", Word::PieceStart},
    {"CHECKPOINT-END", Word::PieceEnd},
    {"NOCHECKPOINT", Word::NoCheckpoint},
    {"CHECKPOINT", Word::Checkpoint},
    {"DO-NOT-DIFF", Word::Passive},
    {"DO-NOT-DIFF-START", Word::PassiveStart},
    {"DO-NOT-DIFF-END", Word::PassiveEnd},
    {"END-DO-NOT-DIFF", Word::PassiveEnd},
    {"SPECIALIZEACTIVITY", Word::Needless},
    {"DEBUG-HERE", Word::Needless},
    {"DEBUG-CALL", Word::Needless},
    {"LABEL", Word::Needless},
};

} // namespace

Directive parse_directive(const std::string& text, Position position) {
    const std::size_t start = std::min(text.find_first_not_of(" \t"), text.size());
    const std::size_t end = std::min(text.find_first_of(" \t\r(\"':,;.", start + 1), text.size());
    Directive directive{Word::Unknown, text.substr(start, end - start), text.substr(end),
                        std::move(position)};
    for (const auto& [name, word] : vocabulary)
        if (lower_case(name) == lower_case(directive.name)) directive.word = word;
    return directive;
}

Directive parse_directive_flag(const std::string& flag) {
    std::size_t colon = 0, end = 0;
    while ((colon = flag.find(':', colon + 1)) != none) {
        end = flag.find_first_not_of("0123456789", colon + 1);
        if (end != none && end > colon + 1 && end <= colon + 9 && (flag[end] == ' ' || flag[end] == '\t'))
            break;
    }
    const int line = colon == none ? 0 : std::stoi(flag.substr(colon + 1));
    if (line == 0 || flag.find_first_not_of(" \t", end) == none)
        throw Refusal({}, "the directive " + in_quotes(flag) + " is not of the form FILE:LINE TEXT",
                      "write it as \"solver.f90:88 II-LOOP\"");
    std::string text = flag.substr(end);
    if (const std::size_t mark = lower_case(text).find("$ad "); mark != none) text.erase(0, mark + 3);
    Directive directive =
        parse_directive(text, {std::make_shared<const std::string>(flag.substr(0, colon)), line, 1});
    directive.is_flag = true;
    if (directive.word == Word::Unknown) throw Refusal({unknown_directive(directive)});
    return directive;
}

std::vector<Directive> parse_directive_flags(const std::vector<std::string>& flags) {
    std::vector<Directive> directives;
    std::vector<Diagnostic> errors;
    for (const std::string& flag : flags) {
        try {
            directives.push_back(parse_directive_flag(flag));
        } catch (const Refusal& refusal) {
            errors.push_back(refusal.errors.front());
        }
    }
    if (!errors.empty()) throw Refusal(std::move(errors));
    return directives;
}

Diagnostic unknown_directive(const Directive& directive) {
    std::vector<std::string> names;
    names.reserve(vocabulary.size());
    for (const auto& [name, word] : vocabulary) names.push_back(name);
    return {directive.position, "there is no directive " + in_quotes(directive.name),
            "did you mean " + in_quotes(nearest_name(directive.name, names)) +
                "? docs/tapenade.md lists the directives"};
}

bool names_file(const std::string& given, const std::string& path) {
    std::error_code unknown;
    return given == path || path.ends_with('/' + given) || std::filesystem::equivalent(given, path, unknown);
}

} // namespace ebbtide::transform
