#include "frontend/clang/cxx/read.h"

#include "frontend/clang/cxx/expander.h"
#include "frontend/clang/cxx/library.h"
#include "ir/cuda.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace ebbtide::frontend::cxx {
namespace {

/// Without spaces and parameters.
std::string squeezed(std::string name) {
    std::erase(name, ' ');
    const std::size_t call = name.find("operator()");
    return name.substr(0, name.find('(', call == std::string::npos ? 0 : call + 10));
}

std::string without_arguments(const std::string& name) {
    std::string bare;
    int depth = 0;
    for (const char letter : name) {
        depth += letter == '<' ? 1 : 0;
        if (depth == 0) bare += letter;
        depth -= letter == '>' && depth > 0 ? 1 : 0;
    }
    return bare;
}

/// `f` of `solver.cpp:f`.
std::string without_file(const std::string& head) {
    const std::size_t colon = head.find(':');
    return squeezed(colon == std::string::npos || head[colon + 1] == ':' ? head : head.substr(colon + 1));
}

bool ends_with_name(const std::string& whole, const std::string& end) {
    return ("::" + whole).ends_with(end.starts_with("::") ? end : "::" + end);
}

/// It errs towards yes: the driver decides.
bool may_be_head(const Function& function, const std::string& head) {
    const std::string name = without_file(head);
    if (!name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) != 0) {
        const long line = std::strtol(name.c_str(), nullptr, 10);
        return function.position.line <= line && line <= function.end.line;
    }
    const std::string own = without_arguments(squeezed(function.title));
    return ends_with_name(own, without_arguments(name)) ||
           (function.self && function.self->record->name + "_" + function.name == name);
}

/// Text that instantiates the heads which are templates of this file, if nothing has.
std::string instantiations(const Tree& tree, const std::string& path, const std::vector<std::string>& heads) {
    const auto templates = tree.templates.find(path);
    if (templates == tree.templates.end()) return "";
    std::string text;
    for (const std::string& head : heads) {
        const std::size_t bracket = head.find('<');
        const std::string name = without_file(head);
        const auto is_it = [&](const auto& entry) {
            return entry.second.body && ends_with_name(squeezed(entry.second.title), name);
        };
        if (bracket == std::string::npos || std::ranges::any_of(tree.functions, is_it)) continue;
        const std::string rest = head.substr(bracket, head.find('(', head.rfind('>')) - bracket);
        for (const std::string& known : templates->second)
            if (ends_with_name(known, name.substr(0, name.find('<'))))
                text +=
                    "template struct ebbtide_head<decltype(&" + known + rest + "), &" + known + rest + ">;\n";
    }
    // An explicit instantiation may name what is private.
    return text.empty()
               ? ""
               : "\ntemplate <class T, T head> struct ebbtide_head { T get() { return head; } };\n" + text;
}

std::string text_of(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

/// What Clang reads in place of a CUDA file, its headers and the toolkit's. Adds the flags for that.
std::map<std::string, std::string> cuda_files(const File& file, std::vector<std::string>& flags) {
    if (!ir::is_cuda_file(file.path)) return {};
    std::map<std::string, std::string> given = cuda_headers();
    given[file.path] = ir::as_plain_cxx(text_of(file.path), ir::CudaUse::Read);
    for (const ir::CudaHeader& header : ir::headers_in_cuda(file.path, flags))
        given[header.path] = ir::as_plain_cxx(header.text, ir::CudaUse::Read);
    flags.insert(flags.end(), {"-isystem", cuda_folder, "-include", "ebbtide_cuda.h"});
    return given;
}

std::vector<ir::Diagnostic> add_file(const File& file, const std::vector<std::string>& heads, Tree& tree) {
    std::vector<std::string> flags = file.flags;
    std::map<std::string, std::string> given = cuda_files(file, flags);
    const auto without_models = std::pair(flags, given);
    flags.insert(flags.end(), {"-isystem", model_folder});
    given.insert(model_headers().begin(), model_headers().end());
    if (!copy_file(file.path, flags, given, tree).empty()) {
        // Either the file is wrong, or it needs what the models lack. Without them, containers are foreign.
        std::tie(flags, given) = without_models;
        if (auto errors = copy_file(file.path, flags, given, tree); !errors.empty()) return errors;
    }
    const std::string more = instantiations(tree, file.path, heads);
    if (more.empty()) return {};
    const std::string text = given.contains(file.path) ? given.at(file.path) : text_of(file.path);
    given[file.path] = text + more;
    std::vector<ir::Diagnostic> errors = copy_file(file.path, flags, given, tree);
    const auto lines = static_cast<int>(std::ranges::count(text, '\n'));
    for (ir::Diagnostic& error : errors) {
        if (error.position.line > lines) error.position = {};
        error.cause = "the head cannot be instantiated: " + error.cause;
        error.remedy = "give --head all its template arguments, as in 'f<double>'";
    }
    return errors;
}

} // namespace

bool is_cxx_file(const std::string& path) {
    static const std::set<std::string> suffixes{".cpp", ".cxx", ".cc", ".C", ".c++", ".cp", ".CPP", ".cu"};
    return suffixes.contains(std::filesystem::path(path).extension());
}

std::vector<std::unique_ptr<c::Unit>> read_as_c(const std::vector<File>& files,
                                                const std::vector<std::string>& heads,
                                                const std::vector<std::string>& passive) {
    Tree tree;
    std::vector<std::unique_ptr<c::Unit>> units;
    for (const File& file : files) {
        c::Unit& unit = *units.emplace_back(std::make_unique<c::Unit>());
        unit.path = file.path;
        unit.is_cxx = true;
        unit.errors = add_file(file, heads, tree);
        unit.names = std::move(tree.names[file.path]);
    }
    if (units.empty() || std::ranges::any_of(units, [](const auto& unit) { return !unit->errors.empty(); }))
        return units;

    for (auto& [key, function] : tree.functions)
        for (const std::string& name : passive)
            if (!function.is_library && !function.is_hidden &&
                ends_with_name(without_arguments(squeezed(function.title)),
                               without_arguments(squeezed(name))))
                function.is_passive = true;
    Translation translation(tree, units);
    for (const auto& entry : tree.functions) {
        const Function& function = entry.second;
        if (!function.body || function.is_library || function.is_constructor ||
            (function.self && !function.self->record) || (function.self && !function.self->record->has_name))
            continue;
        const bool is_head = heads.empty() || std::ranges::any_of(heads, [&](const std::string& head) {
                                 return may_be_head(function, head);
                             });
        // A private static method is otherwise only printed, never called.
        if (is_head && !heads.empty()) translation.declared(function, Form::Callable).is_generated = false;
        if (is_head || (function.has_c_linkage && function.name != "main"))
            translation.define(translation.declared(function, Form::Callable));
        else if (stays_a_routine(function, translation.build.types))
            translation.declared(function, Form::Callable);
    }
    // They are known by their signatures, as the routines of a rule must be.
    for (const auto& unit : units)
        for (c::Function& function : unit->functions)
            if (!function.body && function.end.file) {
                function.body = translation.build.block({});
                function.refusals.push_back({function.position,
                                             "'" + function.name + "' is not reached from the head",
                                             "name it with --head"});
            }
    return units;
}

} // namespace ebbtide::frontend::cxx
