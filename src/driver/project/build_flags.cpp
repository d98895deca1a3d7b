#include "driver/project/build_flags.h"

#include "driver/manifest.h"
#include "driver/sources.h"
#include "driver/words.h"

#include <algorithm>
#include <map>
#include <set>

namespace ebbtide::driver {
using Words = std::vector<std::string>;
namespace {

/// Flags whose value is joined to them or is the next word. A longer name comes before one that begins it.
const Words flags_with_values{"-isystem",
                              "-iquote",
                              "-idirafter",
                              "-include-pch",
                              "-include",
                              "-imacros",
                              "-module-dir",
                              "-module",
                              "-real-size",
                              "-integer-size",
                              "-fintrinsic-modules-path",
                              "-Xclang",
                              "-Xlinker",
                              "-MF",
                              "-MT",
                              "-I",
                              "-J",
                              "-D",
                              "-U",
                              "-x"};

/// The Fortran flags of Intel's, NVIDIA's and Cray's compilers.
const std::map<std::string, std::string> gfortran_spellings{
    {"-r8", "-fdefault-real-8 -fdefault-double-8"},
    {"-Mr8", "-fdefault-real-8 -fdefault-double-8"},
    {"-autodouble", "-fdefault-real-8 -fdefault-double-8"},
    {"-real-size64", "-fdefault-real-8 -fdefault-double-8"},
    {"-sreal64", "-fdefault-real-8 -fdefault-double-8"},
    {"-i8", "-fdefault-integer-8"},
    {"-integer-size64", "-fdefault-integer-8"},
    {"-fpp", "-cpp"},
    {"-Mpreprocess", "-cpp"},
    {"-xf95-cpp-input", "-cpp"},
    {"-xf77-cpp-input", "-cpp -ffixed-form"},
    {"-free", "-ffree-form"},
    {"-Mfree", "-ffree-form"},
    {"-fixed", "-ffixed-form"},
    {"-Mfixed", "-ffixed-form"},
    {"-132", "-ffixed-line-length-132"},
    {"-extend-source", "-ffixed-line-length-132"},
    {"-Mextend", "-ffixed-line-length-132"},
    {"-save", "-fno-automatic"},
    {"-Msave", "-fno-automatic"}};

const std::set<std::string> c_dialect_flags{
    "-ansi",    "-funsigned-char", "-fsigned-char",   "-fshort-enums",  "-fwrapv", "-fno-strict-aliasing",
    "-fcommon", "-fpermissive",    "-fms-extensions", "-fgnu89-inline", "-pthread"};

/// Each flag with its value, if it takes one.
std::vector<std::pair<std::string, std::string>> paired(const Words& command) {
    Words words;
    for (const std::string& word : command) {
        const Words parts = word.starts_with("-Wp,") ? split(word.substr(4), ",") : Words{word};
        if (word != "-Xpreprocessor") words.insert(words.end(), parts.begin(), parts.end());
    }
    std::vector<std::pair<std::string, std::string>> pairs;
    for (std::size_t k = 0; k < words.size(); ++k) {
        const std::string word = words[k].starts_with("--std=") ? words[k].substr(1) : words[k];
        const auto flag = std::ranges::find_if(
            flags_with_values, [&](const std::string& name) { return word.starts_with(name); });
        if (flag == flags_with_values.end())
            pairs.emplace_back(word, "");
        else
            pairs.emplace_back(*flag, word == *flag && k + 1 < words.size() ? words[++k]
                                                                            : word.substr(flag->size()));
    }
    return pairs;
}

} // namespace

Words meaningful_flags(const Words& command, const Path& file, const Path& folder) {
    const bool is_fortran = language_of(file) == ir::Language::Fortran;
    Words flags;
    Words module_folders;
    for (const auto& [flag, value] : paired(command)) {
        const std::string path = value.empty() ? "" : full_path(folder / value);
        if (flag == "-D" || flag == "-U") {
            if (!value.empty()) flags.push_back(flag + value);
        } else if (flag == "-I" || flag == "-isystem" || flag == "-iquote" || flag == "-idirafter") {
            if (!value.empty()) flags.push_back((is_fortran ? "-I" : flag) + path);
        } else if (flag == "-include" || flag == "-imacros") {
            // One that is not in the compiler's folder is looked for on the include path.
            if (!value.empty()) flags.push_back(flag + (try_read_file(path) ? path : value));
        } else if (!is_fortran) {
            if (flag.starts_with("-std=") || c_dialect_flags.contains(flag)) flags.push_back(flag);
        } else if (flag == "-J" || flag.starts_with("-module") || flag == "-fintrinsic-modules-path") {
            if (!value.empty()) module_folders.push_back("-I" + path);
        } else if (const auto other = gfortran_spellings.find(flag + value);
                   other != gfortran_spellings.end()) {
            for (std::string& word : split(other->second, " ")) flags.push_back(std::move(word));
        } else if (is_fortran_flag(flag)) {
            flags.push_back(flag);
        }
    }
    flags.insert(flags.end(), module_folders.begin(), module_folders.end());
    return flags;
}

bool is_idle_flag(const std::string& flag) {
    for (const char* prefix : {"-O", "-ggdb", "-march=", "-mtune=", "-mavx", "-msse", "-pedantic"})
        if (flag.starts_with(prefix)) return true;
    const bool is_warning = flag.starts_with("-W") && flag.find(',') == std::string::npos;
    return is_warning ||
           std::set<std::string>{"-g", "-g0", "-g1", "-g2", "-g3", "-w", "-pipe", "-m64", "-mfma"}.contains(
               flag);
}

} // namespace ebbtide::driver
