#include "emit/fortran/slots.h"

#include "emit/fortran/parts.h"
#include "emit/fortran/source_file.h"
#include "ir/build.h"

namespace ebbtide::emit::fortran {

using namespace ir;

Snippet pointee_spelling(const ObjectType& type) {
    Snippet spelling = type.spelling;
    if (type.form == ObjectType::Form::Character) spelling.text = replace_all(spelling.text, "=*", "=:");
    return spelling;
}

std::vector<Slot> slots_of(const Var& var, const Program& program) {
    Snippet element = {"logical"};
    if (var->object)
        element = pointee_spelling(*var->object);
    else if (var->type != Type::Bool)
        element.text =
            (is_real(var->type) ? "real(" : "integer(") + std::to_string(bytes_of(var->type)) + ")";
    std::string home;
    for (const Import& import : element.imports) {
        if (!import.local.empty())
            element.text = replace_all(element.text, import.local + ")", import.name + ")");
        if (home.empty() && layout_of(program, import.module)) home = import.module;
    }
    std::string stem = replace_all(replace_all(replace_all(element.text, "(", ""), ")", ""), ":", "deferred");
    std::vector<Slot> slots;
    const std::vector<Part> parts = parts_of(var);
    for (auto part = parts.rbegin(); part->is_slot; ++part) {
        const bool owns = part->storage == Storage::Allocatable;
        const std::size_t rank = rank_of(*part);
        stem += "_" + std::to_string(rank) + (owns ? "a" : "p");
        const std::string shape = rank == 0 ? "" : "(" + join(std::vector<std::string>(rank, ":")) + ")";
        const Slot slot = {.name = fitted_name("ebbtide_" + stem),
                           .module = home.empty() ? fitted_name("ebbtide_slot_" + stem) : home,
                           .has_own_module = home.empty(),
                           .element = element,
                           .handle =
                               owns ? "allocatable :: at" + shape : "pointer :: at" + shape + " => null()",
                           .depth = static_cast<int>(slots.size())};
        slots.insert(slots.begin(), slot);
        element = slot.spelling();
    }
    return slots;
}

void write_slot(const Slot& slot, Writer& out) {
    out.line("type, public :: " + slot.name);
    out.indent();
    out.line(slot.element.text + ", " + slot.handle);
    out.outdent();
    out.line("end type");
}

OutputFile slot_file(const Slot& slot) {
    Writer out(Form::FreeFortran);
    out.comment("Ebbtide's runtime: one element of an array of arrays.");
    out.line("module " + slot.module);
    out.indent();
    for (const Import& import : slot.element.imports)
        out.line("use " + import.module + ", only: " + import.name);
    out.line("implicit none");
    write_slot(slot, out);
    out.outdent();
    out.line("end module " + slot.module);
    return {
        .name = slot.module + ".f90", .text = out.text(), .language = Language::Fortran, .is_runtime = true};
}

} // namespace ebbtide::emit::fortran
