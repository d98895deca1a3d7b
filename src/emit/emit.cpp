#include "emit/device/kernels.h"
#include "emit/helper_names.h"
#include "emit/implied.h"
#include "emit/languages.h"
#include "emit/lower.h"
#include "emit/mixed_calls.h"
#include "emit/names.h"
#include "emit/sums.h"
#include "emit/writer.h"
#include "ir/lineage.h"
#include "ir/parallel.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace ebbtide::emit {
namespace {

using namespace ir;

void name_helpers(Program& program, Language language) {
    Names names(language, program.reserved_names);
    const auto is_helper = [](const Routine& r) { return r.origin == Origin::Generated && r.is_private; };
    const auto is_renamed = [&](const auto& entry) {
        return is_helper(entry.second) && entry.second.language == language;
    };
    if (std::ranges::none_of(program.routines, is_renamed)) return;
    for (const auto& [key, routine] : program.routines) {
        names.forbid(routine.container);
        if (!is_helper(routine)) names.forbid(routine.name);
    }
    const auto named_in = [](const auto& entry) {
        return entry.second.origin == Origin::Generated ? variables_of(entry.second) : VarSet{};
    };
    for (const VarSet& variables : map_in_parallel(program.routines, named_in)) {
        names.expect(variables);
        for (const Var& var : variables)
            if (var->scope == Scope::Global) names.forbid(var->name);
    }
    for (const bool has_lineage : {true, false})
        for (auto& [key, routine] : program.routines)
            if (is_helper(routine) && routine.language == language &&
                (routine.lineage != nullptr) == has_lineage)
                routine.name = names.unique(has_lineage ? routine.lineage->name : routine.name);
}

void add_with_callees(const Program& program, const std::string& key, std::set<std::string>& seen,
                      std::vector<std::string>& order) {
    const Routine& routine = program.routines.at(key);
    if (routine.origin != Origin::Generated || !seen.insert(key).second) return;
    for (const std::string& callee : callees_of(routine)) add_with_callees(program, callee, seen, order);
    order.push_back(key);
}

std::string ending_of(const std::string& derivative) {
    for (const char* ending : {"_b", "_d", "_bv", "_dv", "_j", "_cpu", "_cuda", "_opencl", "_openacc"})
        if (derivative.ends_with(ending)) return ending;
    return "_ad";
}

std::string stem_of(const std::string& path) {
    const std::string name = base_name(path);
    return name.substr(0, name.size() - extension_of(name).size());
}

} // namespace

void name_helpers(Program& program) {
    name_helpers(program, Language::C);
    name_helpers(program, Language::Fortran);
}

std::vector<std::string> callees_of(const Routine& routine) {
    std::vector<std::string> callees;
    std::set<std::string> seen;
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Call && stmt.runtime == Runtime::None && seen.insert(stmt.callee).second)
            callees.push_back(stmt.callee);
    });
    return callees;
}

std::vector<std::string> generated_routines(const Program& program, Language language) {
    std::set<std::string> seen;
    std::vector<std::string> order;
    for (const auto& [key, routine] : program.routines)
        if (!routine.is_private) add_with_callees(program, key, seen, order);
    std::erase_if(order,
                  [&](const std::string& key) { return program.routines.at(key).language != language; });
    return order;
}

const SourceFile* file_of(const Program& program, const Position& position) {
    for (const SourceFile& file : program.files)
        if (position.file && file.path == *position.file) return &file;
    return nullptr;
}

std::string extension_of(const std::string& path) {
    const std::string name = base_name(path);
    const std::size_t dot = name.rfind('.');
    return dot == std::string::npos ? "" : name.substr(dot);
}

std::string claim_stem(Job& job, const std::string& source_path, Language language) {
    std::set<std::string> endings;
    for (const auto& [key, routine] : job.program.routines)
        if (routine.origin == Origin::Generated && !routine.is_private && routine.language == language &&
            !job.linked_helpers.contains(key))
            endings.insert(ending_of(routine.name));
    return claim_name(job, stem_of(source_path) + (endings.size() == 1 ? *endings.begin() : "_ad"));
}

std::string claim_name(Job& job, std::string wish) {
    // The name has to stand in an #include.
    for (char& c : wish)
        if (static_cast<unsigned char>(c) < ' ' ||
            std::string_view("\"'\\?*").find(c) != std::string_view::npos)
            c = '_';
    std::string stem = wish;
    for (int suffix = 2; !job.file_names.insert(stem).second; ++suffix) stem = wish + std::to_string(suffix);
    return stem;
}

std::string original_text(const Job& job, const std::string& path) {
    std::string text;
    if (job.options.read_source) {
        text = job.options.read_source(path);
    } else {
        std::ostringstream contents;
        if (!(contents << std::ifstream(path, std::ios::binary).rdbuf()))
            throw Refusal({std::make_shared<const std::string>(path)}, "this file can no longer be read",
                          "leave the sources in place while Ebbtide runs");
        text = contents.str();
    }
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    text = replace_all(text, "\r\n", "\n");
    return text.ends_with('\n') ? text : text + '\n';
}

std::string source_text(const Job& job, const std::string& path, const std::vector<Insertion>& more) {
    std::vector<Insertion> insertions;
    if (const SourceFile* file = file_of(job.program, {std::make_shared<const std::string>(path)}))
        insertions = file->insertions;
    insertions.insert(insertions.end(), more.begin(), more.end());
    std::ranges::stable_sort(insertions, {},
                             [](const Insertion& at) { return std::pair(at.line, at.column); });

    const std::string original = original_text(job, path);
    std::string text;
    std::size_t done = 0, line_start = 0;
    int line = 1;
    for (const Insertion& insertion : insertions) {
        for (; line < insertion.line && line_start < original.size(); ++line)
            line_start = original.find('\n', line_start) + 1;
        const std::size_t line_end = std::min(original.find('\n', line_start), original.size());
        const std::size_t at = std::min(line_start + std::max(insertion.column - 1, 0), line_end);
        text.append(original, done, at - done).append(insertion.text);
        if (insertion.column == 0 && !insertion.text.empty() && !insertion.text.ends_with('\n')) text += '\n';
        done = at;
    }
    return text.append(original, done);
}

std::string banner(const std::string& source_path) {
    return "Generated by Ebbtide from " + base_name(source_path) + ". To keep edits, use `ebbtide own`.";
}

std::vector<OutputFile> emit(Program given, const Options& options) {
    Job job = {.program = std::move(given), .options = options};
    const Program& program = job.program;
    for (const SourceFile& file : program.files) job.file_names.insert(stem_of(file.path));
    std::set<std::string> symbols;
    for (const auto& [key, routine] : program.routines)
        if (routine.origin != Origin::Generated) symbols.insert(routine.binding);
    for_each_in_parallel(job.program.routines, [&](auto& entry) {
        Routine& routine = entry.second;
        if (routine.origin != Origin::Generated) return;
        // A derivative does not take the symbol of its original.
        if (symbols.contains(routine.binding)) routine.binding.clear();
        add_once_per_iteration(routine);
        localise_privates(routine);
    });
    drop_implied(job.program);
    name_helpers(job.program);
    declare_foreign_callees(job);

    const std::vector<OutputFile> kernels = emit_kernels(job);
    const std::vector<OutputFile> c = emit_c(job);
    const std::vector<OutputFile> fortran = emit_fortran(job);
    for (const auto& [key, routine] : program.routines) {
        if (routine.name == "ebbtide_jacobian_begin")
            job.needs.parts.insert(routine.language == Language::C ? "jacobian" : "jacobians");
        if (routine.name == "ebbtide_mpi_share_jacobian") job.needs.parts.insert({"mpi", "mpi_jacobian"});
    }
    std::vector<OutputFile> files = runtime_files(job.needs);
    files.insert(files.end(), c.begin(), c.end());
    files.insert(files.end(), fortran.begin(), fortran.end());
    files.insert(files.end(), kernels.begin(), kernels.end());
    std::ranges::stable_partition(files, &OutputFile::is_runtime);
    for (const SourceFile& file : program.files)
        if (!file.insertions.empty() && std::ranges::count(files, file.path, &OutputFile::replaces) == 0)
            files.push_back({.name = claim_stem(job, file.path, file.language) + extension_of(file.path),
                             .text = source_text(job, file.path),
                             .language = file.language,
                             .replaces = file.path});
    // Freeing a large program takes seconds.
    for_each_in_parallel(job.program.routines, [](auto& entry) { entry.second.body = Block(); });
    return files;
}

} // namespace ebbtide::emit
