// `read_fortran`: Flang, rewrites of its tree, the catalogue, then lowering.
#include "frontend/fortran/legacy/rewrites.h"
#include "frontend/fortran/lowering.h"
#include "frontend/fortran/parse.h"
#include "frontend/shared/thread_arrays.h"
#include "frontend/shared/thread_numbers.h"

#include <algorithm>
#include <sstream>

namespace ebbtide::frontend {
namespace fortran {
namespace {

std::string first_name(const Node& node) {
    const Node& name = *outermost(node, "Name").front();
    return name.symbol ? name.symbol->name : std::string(name.text);
}

/// Of a module or submodule.
std::string own_name(const Node& unit) {
    return first_name(*outermost(unit.children.front(), "Name").back());
}

ir::SourceFile describe(const InputFile& input, const Node& file) {
    ir::SourceFile described{input.path, ir::Language::Fortran, input.fixed_form};
    for (const Node& unit : file.children) {
        if (!is(unit, "Module") && !is(unit, "Submodule")) continue;
        const Node* contained = child(unit, "ModuleSubprogramPart");
        described.modules.push_back({own_name(unit), contained ? contained->position.line : 0,
                                     unit.children.back().position.line,
                                     is(unit, "Submodule") ? first_name(unit.children.front()) : ""});
    }
    return described;
}

/// The user's order, except that a module comes before its uses.
std::vector<ir::SourceFile> in_compile_order(const std::vector<InputFile>& inputs, const Tree& tree) {
    std::map<std::string, std::size_t> homes;
    for (std::size_t k = 0; k < inputs.size(); ++k)
        for (const Node& unit : tree.files[k].children)
            if (is(unit, "Module") || is(unit, "Submodule")) homes[own_name(unit)] = k;
    std::vector<ir::SourceFile> ordered;
    std::set<std::size_t> seen;
    const std::function<void(std::size_t)> add = [&](std::size_t k) {
        if (!seen.insert(k).second) return;
        const auto add_home = [&](const Node& name) {
            if (const auto home = homes.find(first_name(name)); home != homes.end()) add(home->second);
        };
        walk(tree.files[k], [&](const Node& node) {
            if (is(node, "UseStmt")) add_home(node);
            if (is(node, "ParentIdentifier")) std::ranges::for_each(node.children, add_home);
            return !is(node, "Statement");
        });
        ordered.push_back(describe(inputs[k], tree.files[k]));
    };
    for (std::size_t k = 0; k < inputs.size(); ++k) add(k);
    return ordered;
}

std::set<std::string> outer_names(const Tree& tree) {
    std::set<std::string> names;
    for (const Symbol& symbol : tree.symbols)
        if (!symbol.name.empty() && !symbol.has("INTRINSIC") &&
            (symbol.scope->kind == "Global" || is_in_module(symbol)))
            names.insert(symbol.name);
    std::istringstream definitions(tree.macro_definitions);
    constexpr std::string_view prefix = "#define ";
    for (std::string line; std::getline(definitions, line);)
        if (line.starts_with(prefix))
            names.insert(line.substr(prefix.size(), line.find_first_of(" (", prefix.size()) - prefix.size()));
    return names;
}

ir::Program read(const Sources& sources) {
    if (sources.files.empty()) return {};
    const Settings settings = settings_for(sources);
    const std::unique_ptr<Tree> tree = parse(settings, sources.heads);
    annotate_transfers(*tree);

    ProgramContext global{.logical_kind = settings.dialect.integer_kind};
    // A loop whose calls may ask for their thread is no more independent than one that takes locks.
    global.catalogue.has_locks = assume_one_thread(*tree);
    restate_directives(*tree);
    const std::vector<CommonLayout> layouts = unify_storage(*tree, sources.heads);
    global.keeps_partial_bodies = std::ranges::any_of(sources.heads, is_region);
    fill_catalogue(*tree, global.catalogue);
    lower_procedures(global);
    declare_common_blocks(layouts, global.statics);
    run_on_one_thread(global.program);
    allocate_in_iterations(global.program);
    global.program.files = in_compile_order(settings.files, *tree);
    global.program.reserved_names = outer_names(*tree);
    return std::move(global.program);
}

} // namespace
} // namespace fortran

ir::Program read_fortran(const Sources& sources) { return fortran::read(sources); }

} // namespace ebbtide::frontend
