#include "transform/mpi/record_buffers.h"

#include "ir/build.h"
#include "ir/members.h"
#include "transform/mpi/operations.h"

namespace ebbtide::transform {
using namespace ir;
namespace {

bool is_in_place(const Var& field) { return !is_handle(field) && field->links.empty(); }

void add_fields(const Var& record, VarSet& made) {
    if (!record->object) return;
    for (const Var& field : record->object->fields)
        if (is_in_place(field) && (is_real(field->type) || field->object))
            add_fields(*made.insert(member(record, field)).first, made);
}

std::int64_t elements_in(const Var& field) {
    std::int64_t count = 1;
    for (const auto& [lower, upper] : field->shape)
        count *= integer_value(upper).value_or(0) - integer_value(lower).value_or(0) + 1;
    return count;
}

Expr first_element(const Expr& storage) {
    std::vector<Expr> subscripts;
    for (std::size_t d = 0; d < storage->var->shape.size(); ++d) {
        const Expr given = d < storage->operands.size() ? storage->operands[d] : nullptr;
        subscripts.push_back(!given ? lower_bound(storage->var, static_cast<int>(d), subscripts)
                             : given->op == Op::Range ? given->operands[0]
                                                      : given);
    }
    return address(storage->var, std::move(subscripts));
}

/// `ebbtide_mpi_NAME(arguments)`, where C's `&` stands before each operand that is storage.
Expr runtime_value(const std::string& name, Type type, std::vector<Expr> operands, Language language) {
    Snippet snippet{.text = "ebbtide_mpi_" + name};
    if (language == Language::Fortran) snippet.imports = {{"ebbtide_mpi", snippet.text}};
    for (std::size_t k = 0; k < operands.size(); ++k) {
        const bool is_pointer = language == Language::C && operands[k]->op == Op::Address;
        snippet.text += std::string(k == 0 ? "(" : ", ") + (is_pointer ? "&$" : "$") + std::to_string(k);
    }
    snippet.text += ")";
    return source_text(std::move(snippet), type, std::move(operands));
}

} // namespace

VarSet name_buffer_fields(const Program& program) {
    VarSet made;
    for (const auto& [key, routine] : program.routines) {
        const mpi::Operation* operation = mpi::operation_named(mpi::operation_name(routine));
        // A checkpoint holds only members, and the handles of mpi_f08 are records.
        for (const Var& parameter :
             mpi::operation_name(routine).empty() ? std::vector<Var>{} : routine.parameters)
            if (parameter->object && parameter->object->fields.size() == 1 &&
                parameter->object->fields[0]->name == "mpi_val")
                made.insert(member(parameter, parameter->object->fields[0]));
        if (operation == nullptr || routine.parameters.size() < operation->arguments.size()) continue;
        for (std::size_t k = 0; k < operation->arguments.size(); ++k)
            if (operation->is_buffer(k)) add_fields(routine.parameters[k], made);
    }
    return made;
}

bool mpi::lies_in_record(const Var& member) {
    return !member->owner || (is_in_place(member->field) && lies_in_record(member->owner));
}

bool mpi::is_one_run(const Var& member) {
    for (Var part = member->owner; part->owner; part = part->owner)
        if (elements_in(part->field) != 1) return false;
    return true;
}

Expr mpi::field_map(const Expr& records, const std::vector<MappedField>& fields, Language language) {
    const Expr first = first_element(records);
    const bool is_complex = records->var->object->form == ObjectType::Form::Complex;
    const int real_bytes = bytes_of(fields.front().member->type);
    const Expr bytes = is_complex
                           ? integer(std::int64_t{2} * real_bytes)
                           : source_text({language == Language::C ? "(int)sizeof($0)" : "storage_size($0)/8"},
                                         Type::I32, {first});
    Expr map = runtime_value("records", Type::Object, {bytes}, language);
    for (const auto& [pattern, member, shadow] : fields) {
        // gfortran may pass a copy of a complex number's part.
        const bool is_part = pattern->owner->object->form == ObjectType::Form::Complex;
        const Expr whole = first_element(is_part ? address(member->var->owner, member->operands) : member);
        Expr offset = is_complex ? integer(0) : runtime_value("offset", Type::I32, {first, whole}, language);
        if (is_part && pattern->field != pattern->owner->object->fields.front())
            offset = add(offset, real_bytes);
        map = runtime_value("field", Type::Object,
                            {map, offset, integer(elements_in(pattern->field)), first_element(shadow)},
                            language);
    }
    return map;
}

} // namespace ebbtide::transform
