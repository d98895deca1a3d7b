#include "frontend/fortran/settings.h"

#include <algorithm>
#include <filesystem>
#include <map>

namespace ebbtide::frontend::fortran {
namespace {

/// Which of two opposite flags comes last, if either is given.
std::optional<bool> choice(const Sources& sources, std::string_view on, std::string_view off) {
    std::optional<bool> chosen;
    for (const std::string& flag : sources.flags)
        if (flag == on || flag == off) chosen = flag == on;
    return chosen;
}

bool given(const Sources& sources, std::string_view flag) {
    return std::ranges::count(sources.flags, flag) > 0;
}

InputFile input_file(const std::string& path, const Sources& sources) {
    const std::string suffix = std::filesystem::path(path).extension();
    std::string lower = suffix;
    std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
    const bool fixed =
        lower == ".f" || lower == ".for" || lower == ".ftn" || lower == ".fpp" || lower == ".f77";
    return {path, choice(sources, "-ffixed-form", "-ffree-form").value_or(fixed),
            choice(sources, "-cpp", "-nocpp").value_or(suffix != lower || lower == ".fpp")};
}

void add_preprocessor_flag(char letter, const std::string& value, Settings& settings) {
    const std::size_t equals = value.find('=');
    if (letter == 'I')
        settings.include_folders.push_back(value);
    else if (letter == 'U')
        settings.macros.emplace_back(value, std::nullopt);
    else
        settings.macros.emplace_back(value.substr(0, equals),
                                     equals == std::string::npos ? "1" : value.substr(equals + 1));
}

void set_features(const Sources& sources, Settings& settings) {
    static const std::map<std::string, std::string> features = {{"-fbackslash", "BackslashEscapes"},
                                                                {"-fd-lines-as-code", "OldDebugLines"},
                                                                {"-fimplicit-none", "ImplicitNoneTypeAlways"},
                                                                {"-fno-automatic", "DefaultSave"}};
    settings.features = {"XOROperator"};
    for (const auto& [flag, feature] : features)
        if (given(sources, flag)) settings.features.push_back(feature);
    settings.macros = {{"__GFORTRAN__", "1"}};
    if (!choice(sources, "-fopenmp", "-fno-openmp").value_or(true)) return;
    settings.features.emplace_back("OpenMP");
    settings.macros.emplace_back("_OPENMP", "201511");
}

} // namespace

Settings settings_for(const Sources& sources) {
    Settings settings;
    for (const std::string& path : sources.files) settings.files.push_back(input_file(path, sources));
    set_features(sources, settings);
    if (given(sources, "-fdefault-integer-8")) settings.integer_kind = 8;
    if (given(sources, "-fdefault-real-8")) {
        settings.real_kind = 8;
        settings.double_kind = given(sources, "-fdefault-double-8") ? 8 : 16;
    }
    for (std::size_t k = 0; k < sources.flags.size(); ++k) {
        const std::string& flag = sources.flags[k];
        if (flag.starts_with("-I") || flag.starts_with("-D") || flag.starts_with("-U")) {
            const bool separate = flag.size() == 2 && k + 1 < sources.flags.size();
            add_preprocessor_flag(flag[1], separate ? sources.flags[++k] : flag.substr(2), settings);
        } else if (flag.starts_with("-ffixed-line-length")) {
            constexpr long unlimited = 1000000;
            const long columns = std::strtol(flag.c_str() + flag.find_last_of("-=") + 1, nullptr, 10);
            settings.fixed_columns = static_cast<int>(columns > 0 ? std::min(columns, unlimited) : unlimited);
        } else if (flag.starts_with("-freal-") || flag.starts_with("-finteger-") ||
                   flag.starts_with("-finit-") || flag.starts_with("-fdefault-real-1")) {
            if (flag.starts_with("-finit-real=") && flag != "-finit-real=zero") continue;
            throw ir::Refusal({std::make_shared<const std::string>(sources.files.front())},
                              "the flag '" + flag +
                                  "' changes the meaning of the source, and is not supported",
                              "state kinds and initial values in the source, or use -fdefault-real-8");
        }
    }
    return settings;
}

} // namespace ebbtide::frontend::fortran
