#include "emit/in_place.h"

#include "emit/c/routines.h"
#include "emit/fortran/procedure.h"
#include "emit/implied.h"
#include "emit/writer.h"

#include <algorithm>

namespace ebbtide::emit {
using namespace ir;
namespace {

const std::string notice = "Added by Ebbtide: the derivative runs in place of the lines below.";

/// What goes before the lines, and after them.
using Brackets = std::pair<std::string, std::string>;

Brackets c_brackets(Job& job, const Routine& routine, const std::string& call, bool is_cxx) {
    c::File file = {job, job.needs, Names(Language::C, job.program.reserved_names), true};
    file.is_cxx = is_cxx;
    Writer before(Form::C, 1), after(Form::C, 2);
    before.line("{");
    before.indent();
    before.comment(notice);
    before.line(replace_all(replace_all(c::prototype(routine, false, file), "\n ", ""), "\n", ""));
    before.line(call + ";");
    before.line("if (0) {");
    after.line("}");
    after.outdent();
    after.line("}");
    return {before.text(), after.text()};
}

Brackets fortran_brackets(Job& job, const std::string& key, const std::string& call, bool fixed_form) {
    const Routine& routine = job.program.routines.at(key);
    const Form form = fixed_form ? Form::FixedFortran : Form::FreeFortran;
    Writer before(form, 1), after(form, 1);
    before.comment(notice);
    // In a module it has an interface already.
    if (routine.container.empty()) {
        fortran::Context context = {
            job, fortran::find_attributes(job.program, generated_routines(job.program, Language::Fortran))};
        before.line("block");
        before.indent();
        fortran::write_interface(key, context, context.needs, before);
    }
    before.line("call " + call);
    if (routine.container.empty()) {
        before.outdent();
        before.line("end block");
    }
    before.line(routine.excerpt && routine.excerpt->last.line > 0 ? "if (.false.) then" : "return");
    after.line("end if");
    return {before.text(), after.text()};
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

} // namespace ebbtide::emit
