#include "driver/library.h"

#include "driver/cache.h"
#include "driver/process.h"
#include "driver/sources.h"
#include "driver/words.h"

#include <algorithm>

namespace ebbtide::driver {
namespace fs = std::filesystem;
using ir::Language;
using Role = Unit::Role;
using Words = std::vector<std::string>;
namespace {

const Path generated_folder = "generated";

void extend(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

Words words_in_environment(const char* name) {
    const char* text = std::getenv(name);
    return split(text ? text : "", " \t");
}

Words compiler_for(Language language) {
    Words command = words_in_environment(language == Language::C ? "CC" : "FC");
    if (command.empty()) command = {language == Language::C ? "gcc" : "gfortran"};
    return command;
}

bool is_named(const Words& compiler, const std::string& name) {
    return Path(compiler.back()).filename().string().find(name) != std::string::npos;
}

/// Flags that describe the user's text, such as its form, standard and macros, would only harm a new file.
Words flags_for_new_file(Words flags) {
    std::erase_if(flags, [](const std::string& flag) {
        return !flag.starts_with("-I") && flag.find("underscor") == std::string::npos && flag != "-ff2c" &&
               !flag.starts_with("-fdefault-") && !flag.starts_with("-fsanitize");
    });
    return flags;
}

bool may_define_modules(const std::string& text) {
    const std::string lower = lower_case(text);
    return lower.find("module") != std::string::npos || lower.find("include") != std::string::npos;
}

Words compile_command(const Unit& unit, const Words& user_flags, Purpose purpose) {
    Words command = compiler_for(unit.language);
    const bool flang = is_named(command, "flang");
    const bool llvm = flang || is_named(command, "clang");
    if (llvm) command.emplace_back(flang ? "-fveclib=LIBMVEC" : "-fveclib=libmvec");
    extend(command, purpose == Purpose::Use ? Words{"-O3", "-march=native"} : Words{"-O1"});
    extend(command, {"-fopenmp", "-fPIC"});
    if (!flang) extend(command, {"-fno-math-errno", "-fno-trapping-math"});
    if (unit.language == Language::C) command.emplace_back("-fno-semantic-interposition");
    // Either pass keeps GCC from vectorising some loops that have a condition.
    if (!llvm && (unit.role == Role::Derivative || unit.role == Role::Replacement))
        extend(command, {"-fno-thread-jumps", "-fno-tree-pre"});
    if (unit.role == Role::Replacement)
        command.push_back("-I" + fs::absolute(unit.replaces).parent_path().string());
    if (unit.role != Role::Original) command.push_back("-I" + generated_folder.string());

    Words flags = with_folders(flags_for(unit.language, user_flags), full_path);
    if (unit.role == Role::Derivative) flags = flags_for_new_file(flags);
    // The runtime states its kinds, but for that of its logicals.
    if (unit.role == Role::Runtime)
        std::erase_if(flags, [](const std::string& flag) { return flag != "-fdefault-integer-8"; });
    if (unit.language == Language::Fortran && !flang) command.emplace_back("-ffree-line-length-none");
    extend(command, flags);
    extend(command, words_in_environment(unit.language == Language::C ? "CFLAGS" : "FFLAGS"));
    // Neither path can begin with '-' or '@'.
    extend(command,
           {"-c", unit.role == Role::Original ? fs::absolute(unit.file) : generated_folder / unit.file});
    return command;
}

/// All that the compiled form of a runtime file depends on, but for the compiler's own version.
std::string runtime_key(const Words& command, const Bundle& bundle, const Unit& unit) {
    std::string key = joined(command, "\n") + bundle.texts.at(unit.file);
    for (const auto& [name, text] : bundle.texts)
        if (name.starts_with("ebbtide_runtime.")) key += text;
    return key;
}

/// Returns the objects' names.
Words compile_units(const Bundle& bundle, Purpose purpose, const Path& scratch) {
    std::vector<Job> jobs;
    std::vector<const Unit*> unit_of_job;
    std::vector<CacheEntry> to_cache;
    std::optional<std::size_t> last_with_modules;
    Words objects;
    for (const Unit& unit : bundle.manifest.units) {
        const std::string text =
            unit.role == Role::Original ? read_file(unit.file) : bundle.texts.at(unit.file);
        Job job{compile_command(unit, bundle.manifest.compile_flags, purpose)};
        objects.push_back(unit.role == Role::Runtime ? unit.file + ".o"
                                                     : "unit" + std::to_string(objects.size()) + ".o");
        if (purpose == Purpose::Check && unit.role == Role::Runtime) {
            CacheEntry entry{find_program(job.command.front()),
                             runtime_key(job.command, bundle, unit),
                             {scratch / objects.back()}};
            // Each Fortran file of the runtime is named after its module.
            if (unit.language == Language::Fortran)
                entry.products.push_back((scratch / unit.file).replace_extension(".mod"));
            if (restore_from_cache(entry)) continue;
            to_cache.push_back(std::move(entry));
        }
        if (unit.language == Language::Fortran) {
            job.after = last_with_modules;
            if (may_define_modules(text)) last_with_modules = jobs.size();
        }
        extend(job.command, {"-o", objects.back()});
        jobs.push_back(std::move(job));
        unit_of_job.push_back(&unit);
    }
    if (const std::optional<JobFailure> failure = run_jobs(jobs, scratch)) {
        const Unit& unit = *unit_of_job[failure->job];
        const std::string compiler = unit.language == Language::C ? "CC and CFLAGS" : "FC and FFLAGS";
        throw ir::Refusal(position_of(unit.file), "this file did not compile:\n" + failure->output,
                          "check " + compiler +
                              ", and give the flags that your own build uses (-I, -D, -f..., -std=)");
    }
    for (const CacheEntry& entry : to_cache) store_in_cache(entry);
    return objects;
}

/// The names in GNU ld's "undefined reference to `name'".
Words undefined_symbols(const std::string& linker_output) {
    const std::string marker = "undefined reference to `";
    std::set<std::string> names;
    for (std::size_t at = 0; (at = linker_output.find(marker, at)) != std::string::npos;) {
        at += marker.size();
        names.insert(in_quotes(linker_output.substr(at, linker_output.find('\'', at) - at)));
    }
    return {names.begin(), names.end()};
}

} // namespace

Path build_library(const Bundle& bundle, const Words& link_flags, Purpose purpose, const Path& scratch) {
    for (const auto& [name, text] : bundle.texts) write_file(scratch / generated_folder / name, text);
    const Words objects = compile_units(bundle, purpose, scratch);

    const auto& units = bundle.manifest.units;
    const bool has_fortran = std::any_of(units.begin(), units.end(),
                                         [](const Unit& unit) { return unit.language == Language::Fortran; });
    Words command = compiler_for(has_fortran ? Language::Fortran : Language::C);
    // Several such libraries may share a process, and each must keep to its own routines and state.
    extend(command, {"-shared", "-fopenmp", "-Wl,-Bsymbolic", "-o", "library.so"});
    if (purpose == Purpose::Use) command.emplace_back("-Wl,-z,defs");
    extend(command, objects);
    for (const std::string& flag : with_folders(link_flags, full_path)) {
        command.push_back(flag);
        if (flag.starts_with("-L")) extend(command, {"-Xlinker", "-rpath", "-Xlinker", flag.substr(2)});
    }
    extend(command, words_in_environment(has_fortran ? "FFLAGS" : "CFLAGS"));
    extend(command, words_in_environment("LDFLAGS"));
    command.emplace_back("-lm");

    const std::optional<JobFailure> failure = run_jobs({{command}}, scratch);
    if (!failure) return scratch / "library.so";
    const Words missing = undefined_symbols(failure->output);
    if (missing.empty())
        throw ir::Refusal({}, "the library did not link:\n" + failure->output, "check -l, -L and LDFLAGS");
    throw ir::Refusal({}, "the library needs " + joined(missing) + ", which no file or library defines",
                      "add the source to the command, or name the library with -l and -L");
}

} // namespace ebbtide::driver
