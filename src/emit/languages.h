// What `emit` asks of the printer of each language.
#pragma once

#include "emit/emit.h"
#include "emit/runtime_files.h"

namespace ebbtide::emit {

/// The state of one call of `emit`.
struct Job {
    /// Its private generated routines have their final names. Printers may rewrite it.
    ir::Program program;
    Options options;
    RuntimeNeeds needs;
    std::set<std::string> file_names;     ///< Those that are taken.
    std::set<std::string> linked_helpers; ///< Keys of those that are public only for the other language.
};

std::vector<OutputFile> emit_c(Job& job);
std::vector<OutputFile> emit_fortran(Job& job);

/// Keys of the Generated routines: callees before their callers, so heads come last.
std::vector<std::string> generated_routines(const ir::Program& program, ir::Language language);
/// The keys of the routines that `routine` calls, each once, in the order of their first calls.
std::vector<std::string> callees_of(const ir::Routine& routine);
/// Null if the position is in none of them, as in an included file.
const ir::SourceFile* file_of(const ir::Program& program, const ir::Position& position);
/// For `src/heat.c`, `heat_b` if the heads are adjoints, `heat_d` if tangents, and otherwise `heat_ad`.
std::string claim_stem(Job& job, const std::string& source_path, ir::Language language);
/// A stem like `wish` that no other file has.
std::string claim_name(Job& job, std::string wish);
std::string extension_of(const std::string& path);
/// The user's text, without a byte-order mark or carriage returns, and ending in a newline.
std::string original_text(const Job& job, const std::string& path);
/// The same with its SourceFile::insertions, and after them `more`: how a replacement begins. `emit` itself
/// replaces a file that has insertions if no printer does.
std::string source_text(const Job& job, const std::string& path, const std::vector<ir::Insertion>& more = {});
/// The first comment of a file that holds derivatives of `source_path`.
std::string banner(const std::string& source_path);

} // namespace ebbtide::emit
