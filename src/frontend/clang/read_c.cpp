#include "frontend/clang/program.h"
#include "frontend/frontend.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace ebbtide::frontend {
namespace {
namespace fs = std::filesystem;

/// Debian's Clang has no <omp.h> of its own unless libomp is installed, so gcc's is the fallback.
std::optional<std::string> folder_of_omp_header() {
    std::set<std::string> found;
    std::error_code ignored;
    for (const auto& target : fs::directory_iterator("/usr/lib/gcc", ignored))
        for (const auto& version : fs::directory_iterator(target, ignored))
            if (fs::exists(version.path() / "include/omp.h", ignored))
                found.insert(version.path() / "include");
    return found.empty() ? std::nullopt : std::optional(*found.rbegin());
}

/// Of the user's flags, only those that change what the source means. Others may be another compiler's.
std::vector<std::string> clang_flags(const std::vector<std::string>& given) {
    std::vector<std::string> flags{"-xc", "-fopenmp", "-w", "-ferror-limit=0", "-Wno-implicit-int"};
    if (const auto folder = folder_of_omp_header())
        flags.insert(flags.end(), {"-idirafter", *folder, "-D__malloc__(x)="});
    const std::set<std::string> whole{"-ansi", "-funsigned-char", "-fsigned-char", "-fshort-enums"};
    for (std::size_t k = 0; k < given.size(); ++k) {
        const std::string& flag = given[k];
        const bool is_c_standard = (flag.starts_with("-std=c") || flag.starts_with("-std=gnu")) &&
                                   flag.find('+') == std::string::npos && flag != "-std=gnu";
        if (is_c_standard || whole.contains(flag)) flags.push_back(flag);
        for (const std::string option : {"-I", "-D", "-U", "-include", "-iquote", "-isystem"}) {
            if (!flag.starts_with(option)) continue;
            const std::string value =
                flag == option && k + 1 < given.size() ? given[++k] : flag.substr(option.size());
            // Functions in system headers would not be read.
            flags.insert(flags.end(), {option == "-isystem" ? "-I" : option, value});
        }
    }
    return flags;
}

std::optional<ir::Diagnostic> why_unreadable(const std::string& path) {
    const ir::Position position{std::make_shared<const std::string>(path)};
    std::error_code ignored;
    std::ifstream file(path, std::ios::binary);
    if (!file || !fs::is_regular_file(path, ignored))
        return {{position, "the file cannot be read", "check its name and permissions"}};
    std::ostringstream text;
    text << file.rdbuf();
    if (text.view().find('\0') != std::string::npos)
        return {{position, "the file is not text", "give the C source, in UTF-8 or Latin-1"}};
    return std::nullopt;
}

std::vector<std::unique_ptr<c::Unit>> parse_all(const Sources& sources) {
    const std::vector<std::string> flags = clang_flags(sources.flags);
    std::vector<std::unique_ptr<c::Unit>> units;
    std::vector<ir::Diagnostic> errors;
    for (const std::string& path : sources.files) {
        if (auto error = why_unreadable(path)) {
            errors.push_back(std::move(*error));
            continue;
        }
        for (ir::Diagnostic error : units.emplace_back(c::parse(path, flags))->errors) {
            if (!error.position.file) error.position.file = std::make_shared<const std::string>(path);
            error.remedy = error.cause.ends_with("file not found")
                               ? "give its folder with -I"
                               : "correct the source, or give the -I and -D flags that it is compiled with";
            errors.push_back(std::move(error));
        }
    }
    if (!errors.empty()) throw ir::Refusal(std::move(errors));
    return units;
}

} // namespace

ir::Program read_c(const Sources& sources) {
    const auto units = parse_all(sources);
    ir::Program program;
    for (const auto& unit : units) {
        program.files.push_back({.path = unit->path});
        // Thousands of names belong to the C implementation, and no new name looks like those.
        for (const std::string& name : unit->names)
            if (!name.starts_with("__")) program.reserved_names.insert(name);
    }
    c::lower_program(units, program, sources.heads);
    return program;
}

} // namespace ebbtide::frontend
