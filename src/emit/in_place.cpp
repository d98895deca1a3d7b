#include "emit/in_place.h"

#include "emit/c/routines.h"
#include "emit/fortran/procedure.h"
#include "emit/implied.h"
#include "emit/writer.h"

#include <algorithm>
#include <sstream>

namespace ebbtide::emit {
using namespace ir;
namespace {

const std::string notice = "Added by Ebbtide: the derivative runs in place of the lines below.";

/// What goes before the lines, and after them.
using Brackets = std::pair<std::string, std::string>;

std::string prototype_line(Job& job, const Routine& routine, bool is_cxx) {
    c::File file = {job, job.needs, Names(Language::C, job.program.reserved_names), true};
    file.is_cxx = is_cxx;
    return replace_all(replace_all(c::prototype(routine, false, file), "\n ", ""), "\n", "");
}

Brackets c_brackets(Job& job, const Routine& routine, const std::string& call, bool is_cxx) {
    Writer before(Form::C, 1), after(Form::C, 2);
    before.line("{");
    before.indent();
    before.comment(notice);
    before.line(prototype_line(job, routine, is_cxx));
    before.line(call + ";");
    before.line("if (0) {");
    after.line("}");
    after.outdent();
    after.line("}");
    return {before.text(), after.text()};
}

/// `statement` calls routine `key`, which has an interface already if it is in a module.
void write_with_interface(Job& job, const std::string& key, const std::string& statement, Writer& out) {
    if (!job.program.routines.at(key).container.empty()) return out.line(statement);
    fortran::Context context = {
        job, fortran::find_attributes(job.program, generated_routines(job.program, Language::Fortran))};
    out.line("block");
    out.indent();
    fortran::write_interface(key, context, context.needs, out);
    out.line(statement);
    out.outdent();
    out.line("end block");
}

Brackets fortran_brackets(Job& job, const std::string& key, const std::string& call, bool fixed_form) {
    const Routine& routine = job.program.routines.at(key);
    const Form form = fixed_form ? Form::FixedFortran : Form::FreeFortran;
    Writer before(form, 1), after(form, 1);
    before.comment(notice);
    write_with_interface(job, key, "call " + call, before);
    before.line(routine.excerpt && routine.excerpt->last.line > 0 ? "if (.false.) then" : "return");
    after.line("end if");
    return {before.text(), after.text()};
}

/// Whether another statement stands before this place on its line.
bool shares_line(const Job& job, const Position& place) {
    std::istringstream lines(original_text(job, *place.file));
    std::string line;
    for (int k = 0; k < place.line; ++k) std::getline(lines, line);
    return line.substr(0, std::max(place.column - 1, 0)).find(';') != std::string::npos;
}

} // namespace

void call_in_place(Program& program, const std::string& key, const std::vector<std::string>& arguments,
                   const Options& options) {
    Job job = {.program = program, .options = options};
    drop_implied(job.program);
    const Routine& routine = job.program.routines.at(key);
    const Excerpt excerpt = routine.excerpt.value_or(Excerpt{});
    const auto file =
        std::ranges::find(program.files, excerpt.first.file ? *excerpt.first.file : "", &SourceFile::path);
    if (file == program.files.end())
        throw Refusal(excerpt.first, "the derivative cannot run in the place of lines of an included file",
                      "choose the routine that includes them as the head");
    const std::string call = routine.name + "(" + join(arguments) + ")";
    const auto [before, after] = routine.language == Language::C
                                     ? c_brackets(job, routine, call, file->is_cxx)
                                     : fortran_brackets(job, key, call, file->fixed_form);
    file->insertions.push_back({excerpt.first.line, 0, before});
    if (excerpt.last.line > 0) file->insertions.push_back({excerpt.last.line + 1, 0, after});
}

void call_on_entry(Program& program, const std::string& key, const Routine& original,
                   const std::vector<std::string>& arguments, const Options& options) {
    Job job = {.program = program, .options = options};
    drop_implied(job.program);
    const Routine& routine = job.program.routines.at(key);
    const Position& entry = original.first_statement;
    SourceFile& file = *std::ranges::find(program.files, *entry.file, &SourceFile::path);
    const std::string call = routine.name + "(" + join(arguments) + ")";
    const bool is_c = routine.language == Language::C;
    Writer out(is_c ? Form::C : file.fixed_form ? Form::FixedFortran : Form::FreeFortran, 1);
    out.comment("Added by Ebbtide: the port runs in place of the lines below.");
    if (is_c) {
        out.line(prototype_line(job, routine, file.is_cxx));
        out.line((routine.result ? "return " : "") + call + ";");
    } else {
        write_with_interface(job, key, (original.result ? original.result->name + " = " : "call ") + call,
                             out);
    }
    if (!is_c || !routine.result) out.line(is_c ? "return;" : "return");
    const bool splits_line = is_c || shares_line(job, entry);
    file.insertions.push_back({entry.line, splits_line ? entry.column : 0,
                               splits_line ? "\n" + out.text() + (is_c ? "" : "      ") : out.text()});
}

} // namespace ebbtide::emit
