// `read_fortran`: Flang, then the catalogue, then lowering.
#include "frontend/fortran/lowering.h"
#include "frontend/fortran/settings.h"
#include "frontend/shared/thread_arrays.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

namespace ebbtide::frontend {
namespace fortran {
namespace {

/// Where Flang may write its `.mod` files.
class ScratchFolder {
public:
    ScratchFolder() {
        std::error_code error;
        const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
        path_ = parent / "ebbtide-modules-XXXXXX";
        if (error || !mkdtemp(path_.data()))
            throw ir::Refusal({}, "cannot make a temporary folder",
                              "set TMPDIR to a folder that can be written");
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }
    const std::string& path() const { return path_; }

private:
    std::string path_;
};

std::unique_ptr<Tree> analysed(const Sources& sources) {
    const ScratchFolder scratch;
    Settings settings = settings_for(sources);
    settings.module_folder = scratch.path();
    auto tree = std::make_unique<Tree>();
    analyse(settings, *tree);
    return tree;
}

std::string remedy_for(const std::string& cause) {
    if (cause.find("module file") != std::string::npos) return "add the source of that module to the command";
    if (cause.find("INCLUDE") != std::string::npos || cause.find("#include") != std::string::npos)
        return "name its folder with -I";
    return "correct the source, or give the flags that it is compiled with";
}

/// Flang refuses some OpenMP that gfortran takes. Then the source is read as a build without OpenMP reads it.
std::unique_ptr<Tree> parse(const Sources& sources) {
    std::unique_ptr<Tree> tree = analysed(sources);
    if (tree->errors.empty()) return tree;
    Sources serial = sources;
    serial.flags.emplace_back("-fno-openmp");
    tree = analysed(serial);
    if (tree->errors.empty()) return tree;
    for (ir::Diagnostic& error : tree->errors)
        if (error.remedy.empty()) error.remedy = remedy_for(error.cause);
    throw ir::Refusal(std::move(tree->errors));
}

std::string first_name(const Node& node) {
    const Node& name = *outermost(node, "Name").front();
    return name.symbol ? name.symbol->name : std::string(name.text);
}

ir::SourceFile describe(const InputFile& input, const Node& file) {
    ir::SourceFile described{input.path, ir::Language::Fortran, input.fixed_form};
    for (const Node* module : children(file, "Module")) {
        const Node* contained = child(*module, "ModuleSubprogramPart");
        described.modules.push_back({first_name(module->children.front()),
                                     contained ? contained->position.line : 0,
                                     module->children.back().position.line});
    }
    return described;
}

/// The user's order, except that a module comes before its uses.
std::vector<ir::SourceFile> in_compile_order(const std::vector<InputFile>& inputs, const Tree& tree) {
    std::map<std::string, std::size_t> homes;
    for (std::size_t k = 0; k < inputs.size(); ++k)
        for (const Node* module : children(tree.files[k], "Module"))
            homes[first_name(module->children.front())] = k;
    std::vector<ir::SourceFile> ordered;
    std::set<std::size_t> seen;
    const std::function<void(std::size_t)> add = [&](std::size_t k) {
        if (!seen.insert(k).second) return;
        for (const char* kind : {"UseStmt", "ParentIdentifier"})
            for (const Node* use : outermost(tree.files[k], kind))
                if (const auto home = homes.find(first_name(*use)); home != homes.end()) add(home->second);
        ordered.push_back(describe(inputs[k], tree.files[k]));
    };
    for (std::size_t k = 0; k < inputs.size(); ++k) add(k);
    return ordered;
}

std::set<std::string> outer_names(const Tree& tree) {
    std::set<std::string> names;
    for (const Symbol& symbol : tree.symbols)
        if (!symbol.has("INTRINSIC") && (symbol.scope->kind == "Global" || is_in_module(symbol)))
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
    const std::unique_ptr<Tree> tree = parse(sources);
    ProgramContext global{.logical_kind = settings.integer_kind};
    fill_catalogue(*tree, global.catalogue);
    lower_procedures(global);
    allocate_in_iterations(global.program);
    global.program.files = in_compile_order(settings.files, *tree);
    global.program.reserved_names = outer_names(*tree);
    return std::move(global.program);
}

} // namespace
} // namespace fortran

ir::Program read_fortran(const Sources& sources) { return fortran::read(sources); }

} // namespace ebbtide::frontend
