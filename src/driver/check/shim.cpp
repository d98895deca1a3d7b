#include "driver/check/shim.h"

#include "driver/check/entries.h"
#include "driver/sources.h"
#include "driver/words.h"
#include "emit/emit.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

/// A derivative that is printed already, as its callers see it.
Routine declaration_of(Routine derivative) {
    derivative.body.clear();
    derivative.origin = derivative.container.empty() ? Origin::External : Origin::User;
    return derivative;
}

std::vector<std::string> lines_of(const std::string& text) {
    std::vector<std::string> lines;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
        end = std::min(text.find('\n', at), text.size());
        lines.push_back(trimmed(text.substr(at, end - at)));
    }
    return lines;
}

/// A replacement keeps the lines of its original, in order, so its modules can be found again.
void follow_additions(std::vector<ModuleLayout>& modules, const std::string& original,
                      const std::string& replacement) {
    const std::vector<std::string> before = lines_of(original);
    const std::vector<std::string> after = lines_of(replacement);
    std::vector<int> moved_to(before.size() + 1, 0);
    auto next = after.begin();
    for (std::size_t line = 0; line < before.size(); ++line)
        if (const auto found = std::find(next, after.end(), before[line]); found != after.end()) {
            moved_to[line + 1] = static_cast<int>(found - after.begin()) + 1;
            next = found + 1;
        }
    for (ModuleLayout& layout : modules) {
        layout.contains_line = moved_to.at(layout.contains_line);
        layout.end_line = moved_to.at(layout.end_line);
    }
}

Unit& unit_of(Bundle& bundle, const std::string& source) {
    for (Unit& unit : bundle.manifest.units)
        if (unit.role != Unit::Role::Derivative && unit.role != Unit::Role::Runtime &&
            is_same_file(unit.role == Unit::Role::Original ? unit.file : unit.replaces, source))
            return unit;
    throw Refusal(position_of(source), "the manifest does not list this file",
                  "generate the derivatives again");
}

} // namespace

void add_shim(Bundle& bundle, const Problem& problem, const Routine& tangent, const Routine& adjoint) {
    Program program{.files = problem.program->files, .reserved_names = problem.program->reserved_names};
    for (const auto& [key, routine] : problem.program->routines)
        if (routine.origin != Origin::Generated) program.routines[key] = routine;
    program.routines[problem.key].body.clear();
    program.routines["<tangent>"] = declaration_of(tangent);
    program.routines["<adjoint>"] = declaration_of(adjoint);
    add_entries(program, problem, "<tangent>", "<adjoint>");

    // Where private parts are needed, the entries go into the very text that is checked.
    const auto compiled_text = [&](const std::string& source) {
        const Unit& unit = unit_of(bundle, source);
        return unit.role == Unit::Role::Original ? read_file(source) : bundle.texts.at(unit.file);
    };
    for (SourceFile& file : program.files)
        if (unit_of(bundle, file.path).role == Unit::Role::Replacement)
            follow_additions(file.modules, read_file(file.path), compiled_text(file.path));

    const emit::Options options{compiled_text, changes_default_kinds(bundle.manifest.compile_flags)};
    for (const emit::OutputFile& file : emit::emit(program, options)) {
        if (file.is_header || file.is_runtime) {
            if (bundle.texts.emplace(file.name, file.text).second && !file.is_header)
                bundle.manifest.units.insert(bundle.manifest.units.begin(),
                                             {Unit::Role::Runtime, file.language, file.name});
            continue;
        }
        const std::string name = "ebbtide_check_" + file.name;
        bundle.texts[name] = file.text;
        if (file.replaces.empty())
            bundle.manifest.units.push_back({Unit::Role::Derivative, file.language, name});
        else
            unit_of(bundle, file.replaces) = {Unit::Role::Replacement, file.language, name, file.replaces};
    }
}

} // namespace ebbtide::driver
