#include "frontend/fortran/settings.h"

#include "frontend/shared/folders.h"

#include <algorithm>
#include <filesystem>
#include <map>

namespace ebbtide::frontend::fortran {
namespace {

using Words = std::vector<std::string>;

/// Which of two opposite flags comes last, if either is given.
std::optional<bool> choice(const Words& flags, std::string_view on, std::string_view off) {
    std::optional<bool> chosen;
    for (const std::string& flag : flags)
        if (flag == on || flag == off) chosen = flag == on;
    return chosen;
}

bool given(const Words& flags, std::string_view flag) { return std::ranges::count(flags, flag) > 0; }

void add_once(Words& words, const Words& more) {
    for (const std::string& word : more)
        if (!given(words, word)) words.push_back(word);
}

/// Those that a compiler or its MPI wrapper searches unasked, on Debian and Red Hat.
Words system_folders() {
    return folders_matching({"/usr/local/include", "/usr/include", "/usr/lib/*/fortran/gfortran-mod-15",
                             "/usr/lib/*/fortran/gfortran-mod-15/openmpi", "/usr/lib/*/openmpi/include",
                             "/usr/include/*/mpich", "/usr/include/petsc", "/usr/lib64/gfortran/modules",
                             "/usr/lib64/gfortran/modules/*mpi*"});
}

void set_features(const Words& flags, InputFile& file) {
    static const std::map<std::string, std::string> features = {{"-fbackslash", "BackslashEscapes"},
                                                                {"-fd-lines-as-code", "OldDebugLines"},
                                                                {"-fimplicit-none", "ImplicitNoneTypeAlways"},
                                                                {"-fno-automatic", "DefaultSave"}};
    file.features = {"XOROperator"};
    for (const auto& [flag, feature] : features)
        if (given(flags, flag)) file.features.insert(feature);
    file.macros = {{"__GFORTRAN__", "1"}};
    if (choice(flags, "-fopenacc", "-fno-openacc").value_or(true)) file.features.insert("OpenACC");
    if (choice(flags, "-fopenacc", "-fno-openacc").value_or(false))
        file.macros.emplace_back("_OPENACC", "201711");
    if (!choice(flags, "-fopenmp", "-fno-openmp").value_or(true)) return;
    file.features.insert("OpenMP");
    file.macros.emplace_back("_OPENMP", "201511");
}

/// Takes the flag at `k` if it has a value, which may be the next word.
bool add_valued_flag(const Words& flags, std::size_t& k, InputFile& file) {
    for (const std::string_view name : {"-I", "-J", "-isystem", "-D", "-U"}) {
        if (!flags[k].starts_with(name)) continue;
        const bool separate = flags[k] == name && k + 1 < flags.size();
        const std::string value = separate ? flags[++k] : flags[k].substr(name.size());
        const std::size_t equals = value.find('=');
        if (name == "-U")
            file.macros.emplace_back(value, std::nullopt);
        else if (name == "-D")
            file.macros.emplace_back(value.substr(0, equals),
                                     equals == std::string::npos ? "1" : value.substr(equals + 1));
        else
            file.include_folders.push_back(value);
        return true;
    }
    return false;
}

InputFile input_file(const std::string& path, const Words& flags) {
    const std::string suffix = std::filesystem::path(path).extension();
    std::string lower = suffix;
    std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
    const bool fixed =
        lower == ".f" || lower == ".for" || lower == ".ftn" || lower == ".fpp" || lower == ".f77";
    InputFile file{path, choice(flags, "-ffixed-form", "-ffree-form").value_or(fixed)};
    set_features(flags, file);
    for (std::size_t k = 0; k < flags.size(); ++k) {
        if (add_valued_flag(flags, k, file)) continue;
        const std::string& flag = flags[k];
        if (flag.starts_with("-ffixed-line-length")) {
            constexpr long unlimited = 1000000;
            const long columns = std::strtol(flag.c_str() + flag.find_last_of("-=") + 1, nullptr, 10);
            file.fixed_columns = static_cast<int>(columns > 0 ? std::min(columns, unlimited) : unlimited);
        } else if (flag.starts_with("-freal-") || flag.starts_with("-finteger-") ||
                   flag.starts_with("-finit-") || flag.starts_with("-fdefault-real-1")) {
            if (flag.starts_with("-finit-real=") && flag != "-finit-real=zero") continue;
            throw ir::Refusal({std::make_shared<const std::string>(path)},
                              "the flag '" + flag +
                                  "' changes the meaning of the source, and is not supported",
                              "state kinds and initial values in the source, or use -fdefault-real-8");
        }
    }
    if (!choice(flags, "-cpp", "-nocpp").value_or(suffix != lower || lower == ".fpp")) file.macros.clear();
    return file;
}

Words flags_of(const std::string& path, const Sources& sources) {
    const auto own = sources.own_flags.find(path);
    Words flags = own == sources.own_flags.end() ? Words() : own->second;
    flags.insert(flags.end(), sources.flags.begin(), sources.flags.end());
    return flags;
}

/// Whether `flag` is given. Flang cannot apply it to some files only.
bool given_for_all(const Sources& sources, const std::string& flag) {
    const bool first = given(flags_of(sources.files.front(), sources), flag);
    for (const std::string& path : sources.files)
        if (given(flags_of(path, sources), flag) != first)
            throw ir::Refusal({std::make_shared<const std::string>(path)},
                              "only one of this file and '" + sources.files.front() + "' is compiled with " +
                                  flag,
                              "leave out the files that the head does not need, or give the flag for all");
    return first;
}

} // namespace

Settings settings_for(const Sources& sources) {
    Settings settings;
    Dialect& dialect = settings.dialect;
    if (given_for_all(sources, "-fdefault-integer-8")) dialect.integer_kind = 8;
    if (given_for_all(sources, "-fdefault-real-8")) {
        dialect.real_kind = 8;
        dialect.double_kind = given_for_all(sources, "-fdefault-double-8") ? 8 : 16;
    }
    given_for_all(sources, "-fno-automatic");
    const Words system = system_folders();
    Words beside_sources = {"."};
    for (const std::string& path : sources.files) {
        InputFile& file = settings.files.emplace_back(input_file(path, flags_of(path, sources)));
        dialect.features.insert(file.features.begin(), file.features.end());
        add_once(dialect.module_folders, file.include_folders);
        add_once(file.include_folders, system);
        add_once(beside_sources, {std::filesystem::path(path).parent_path()});
    }
    for (const InputFile& file : settings.files)
        if (!file.features.contains("ImplicitNoneTypeAlways"))
            dialect.features.erase("ImplicitNoneTypeAlways");
    for (const Words& folders :
         {beside_sources, dialect.module_folders, system, folders_matching({"/usr/lib/gcc/*/*/finclude"})})
        add_once(settings.library_folders, folders);
    return settings;
}

bool ignore_directives(InputFile& file, std::string_view text) {
    if (text.find("!$acc") != std::string_view::npos && file.features.erase("OpenACC") > 0) return true;
    const bool has_openmp =
        text.find("!$omp") != std::string_view::npos || text.find("omp_") != std::string_view::npos;
    if (!has_openmp || file.features.erase("OpenMP") == 0) return false;
    std::erase_if(file.macros, [](const auto& macro) { return macro.first == "_OPENMP"; });
    return true;
}

} // namespace ebbtide::frontend::fortran
