#include "driver/targets/ports.h"

#include "driver/compile/outline.h"
#include "driver/files.h"
#include "driver/words.h"
#include "emit/in_place.h"

#include <algorithm>
#include <array>
#include <sstream>

namespace ebbtide::driver {
using namespace ir;
namespace {

bool is_method(const Routine& head) { return head.call_text.find("($0)->") != std::string::npos; }

std::string line_at(const Position& position) {
    std::istringstream lines(read_file(*position.file));
    std::string line;
    for (int k = 0; k < position.line; ++k) std::getline(lines, line);
    return line;
}

bool comes_from_macro(const Routine& head) {
    const std::string line = line_at(head.first_statement);
    const auto brace = static_cast<std::size_t>(head.first_statement.column - 2);
    return head.language == Language::C && (brace >= line.size() || line[brace] != '{');
}

/// A pure procedure may call only others, and a port uses threads and the runtime.
bool is_declared_pure(const Routine& head) {
    std::string line = line_at(head.position);
    line = lower_case(line.substr(0, line.find('!')));
    return head.language == Language::Fortran &&
           std::ranges::any_of(std::array{"pure", "elemental"},
                               [&](const char* word) { return find_word(line, word) != std::string::npos; });
}

std::vector<Var> written_parameters(const Routine& head) {
    std::vector<Var> own = head.parameters;
    std::erase_if(own, [](const Var& var) { return var->owner != nullptr; });
    return own;
}

/// Why the original cannot hand its calls on, or nothing.
std::string obstacle_in(const Resolved& resolved) {
    const Routine& head = resolved.head();
    const Position& entry = head.first_statement;
    if (head.origin != Origin::User) return "its arguments are not those of the original";
    if (!entry.file || std::ranges::count(resolved.program->files, *entry.file, &SourceFile::path) == 0)
        return "the original stands in an included file";
    if (resolved.request.head.find('<') != std::string::npos) return "the original is a template";
    if (comes_from_macro(head)) return "a macro defines the original";
    if (is_declared_pure(head)) return "the original is pure";
    const std::vector<Var> own = written_parameters(head);
    const bool lacks_name =
        std::any_of(own.begin() + (is_method(head) ? 1 : 0), own.end(),
                    [](const Var& var) { return var->generated || var->name.starts_with("unnamed"); });
    return lacks_name ? "a parameter or the result of the original has no name" : "";
}

} // namespace

std::string finish_port(const Derived& derived, bool changed_kinds) {
    const Routine& head = derived.source.head();
    std::string heading = heading_of(derived.printed.routines.at(derived.key));
    if (derived.source.request.names_target) return heading;
    if (const std::string obstacle = obstacle_in(derived.source); !obstacle.empty())
        return heading + "; call it by this name, since " + obstacle;
    std::vector<std::string> arguments;
    for (const Var& parameter : written_parameters(head))
        arguments.push_back(arguments.empty() && is_method(head) ? "this" : parameter->name);
    emit::call_on_entry(derived.printed, derived.key, head, arguments,
                        {.changed_default_kinds = changed_kinds});
    return heading + ", to which " + head.name + " now hands its calls";
}

} // namespace ebbtide::driver
