#include "driver/check/entries.h"

#include "driver/words.h"
#include "ir/build.h"

namespace ebbtide::driver {
using namespace ir;
namespace {

/// The parameters that carry one slot.
struct Buffer {
    std::vector<Var> bounds;
    Var values;
    Var derivatives;
};

Var add_parameter(Routine& routine, Variable properties) {
    properties.scope = Scope::Parameter;
    properties.storage = Storage::Reference;
    properties.generated = true;
    return routine.parameters.emplace_back(make_variable(std::move(properties)));
}

Buffer add_buffer(Routine& routine, const Slot& slot, bool with_derivatives) {
    Buffer buffer;
    Variable array{.name = slot.name + "_values", .type = passed_type(slot.var)};
    if (array.type == slot.var->type) array.spelling = slot.var->spelling;
    const auto add_bound = [&](const char* name) {
        return load(buffer.bounds.emplace_back(
            add_parameter(routine, {.name = name, .type = Type::I32, .intent = Intent::In})));
    };
    while (array.shape.size() < slot.bounds.size()) {
        const Expr lower = add_bound("lower");
        array.shape.push_back({routine.language == Language::C ? integer(0) : lower, add_bound("upper")});
    }
    buffer.values = add_parameter(routine, array);
    array.name = slot.name + "_derivatives";
    if (with_derivatives) buffer.derivatives = add_parameter(routine, array);
    return buffer;
}

/// Element by element over the bounds of `buffer`, which is one of the two.
Stmt copy(const Var& to, const Var& from, const Var& buffer) {
    std::vector<Expr> subscripts;
    while (subscripts.size() < buffer->shape.size()) subscripts.push_back(load(temporary("i", Type::I32)));
    Expr value = load(from, subscripts);
    if (to->type == Type::Bool) value = apply(Op::NotEqual, {value, integer(0)});
    if (from->type == Type::Bool) value = select(value, integer(1), integer(0));
    Stmt stmt = assign(load(to, subscripts), value);
    for (std::size_t k = subscripts.size(); k-- > 0;)
        stmt = for_loop(subscripts[k]->var, buffer->shape[k].lower, buffer->shape[k].upper, nullptr, {stmt});
    return stmt;
}

Block copy_in(const Var& var, const Var& buffer) {
    Block block;
    if (is_handle(var))
        block.push_back({.kind = Kind::Allocate, .target = address(var), .bounds = buffer->shape});
    if (var->intent != Intent::In) block.push_back(copy(var, buffer, buffer));
    return block;
}

Block copy_out(const Var& var, const Var& buffer) {
    const Stmt stmt = copy(buffer, var, buffer);
    return {is_handle(var) ? if_then(is_bound(var), {stmt}) : stmt};
}

enum class Direction { In, Out };

/// A global is copied by a routine beside it, which can reach it even if it is private or protected.
Stmt copy_global(Program& program, const Problem& problem, std::size_t index, Direction direction,
                 const Buffer& from_caller) {
    const Slot& slot = problem.slots[index];
    const std::string name =
        (direction == Direction::In ? "ebbtide_check_set" : "ebbtide_check_get") + std::to_string(index);
    Routine accessor{.name = name,
                     .container = slot.var->container,
                     .language = problem.head().language,
                     .origin = Origin::Generated,
                     .is_private = true,
                     .position = problem.head().position};
    const Var buffer = add_buffer(accessor, slot, false).values;
    accessor.body = direction == Direction::In ? copy_in(slot.var, buffer) : copy_out(slot.var, buffer);
    program.routines.emplace(name, std::move(accessor));

    std::vector<Expr> arguments;
    arguments.reserve(from_caller.bounds.size() + 1);
    for (const Var& bound : from_caller.bounds) arguments.push_back(address(bound));
    arguments.push_back(address(from_caller.values));
    return call(name, std::move(arguments));
}

Var local_like(const Var& var, std::vector<Dimension> shape) {
    return make_variable({.name = var->name + "_copy",
                          .type = var->type,
                          .storage = is_handle(var) ? var->storage : Storage::Value,
                          .shape = std::move(shape),
                          .generated = true,
                          .spelling = var->spelling});
}

/// Calls routine `key` on `buffers`, through copies where a parameter cannot take a plain array.
Block call_on(const Program& program, const std::string& key, const std::vector<Var>& buffers,
              const Var& result) {
    const Routine& callee = program.routines.at(key);
    if (buffers.size() != callee.parameters.size())
        throw std::logic_error(in_quotes(callee.name) + " does not have the documented signature");
    Block before;
    Block after;
    std::vector<Expr> arguments;
    for (std::size_t k = 0; k < buffers.size(); ++k) {
        const Var& dummy = callee.parameters[k];
        const bool is_fortran_handle = is_handle(dummy) && callee.language == Language::Fortran;
        Var actual = buffers[k];
        if (is_fortran_handle || dummy->rebinds_argument || dummy->type != actual->type) {
            actual = local_like(dummy, is_fortran_handle ? std::vector<Dimension>(dummy->shape.size())
                                                         : actual->shape);
            append(before, copy_in(actual, buffers[k]));
            append(after, copy_out(actual, buffers[k]));
        }
        arguments.push_back(dummy->storage == Storage::Value && !is_array(dummy) ? load(actual)
                                                                                 : address(actual));
    }
    Expr target;
    if (callee.result) {
        const Var returned = local_like(callee.result, callee.result->shape);
        target = is_handle(returned) ? address(returned) : load(returned);
        if (result) append(after, copy_out(returned, result));
    }
    before.push_back(call(key, std::move(arguments), target));
    append(before, std::move(after));
    return before;
}

/// `callee` is empty for Entry::Start.
void add_entry(Program& program, const Problem& problem, Entry entry, const std::string& callee) {
    const Routine& head = problem.head();
    Routine routine{.name = entry_name(entry),
                    .container = head.is_private ? head.container : "",
                    .language = head.language,
                    .origin = Origin::Generated,
                    .binds_to_c = head.language == Language::Fortran,
                    .position = head.position};
    std::vector<Var> arguments; // The slots are in the order of the derivatives' signatures.
    Var result;
    Block after;
    for (std::size_t k = 0; k < problem.slots.size(); ++k) {
        const Slot& slot = problem.slots[k];
        const Buffer buffer = add_buffer(routine, slot, slot.has_derivative());
        if (slot.var == head.result) result = buffer.values;
        if (slot.var->scope == Scope::Parameter) arguments.push_back(buffer.values);
        if (entry != Entry::Original && buffer.derivatives) arguments.push_back(buffer.derivatives);
        if (slot.var->scope != Scope::Global || (entry == Entry::Start && is_handle(slot.var))) continue;
        if (entry != Entry::Start)
            routine.body.push_back(copy_global(program, problem, k, Direction::In, buffer));
        after.push_back(copy_global(program, problem, k, Direction::Out, buffer));
    }
    if (entry != Entry::Start) append(routine.body, call_on(program, callee, arguments, result));
    append(routine.body, std::move(after));
    program.routines[entry_name(entry)] = std::move(routine);
}

} // namespace

std::string entry_name(Entry entry) {
    constexpr const char* names[] = {"start", "original", "tangent", "adjoint"};
    return std::string("ebbtide_check_") + names[static_cast<int>(entry)];
}

Type passed_type(const Var& var) { return var->type == Type::Bool ? Type::I32 : var->type; }

void add_entries(Program& program, const Problem& problem, const std::string& tangent,
                 const std::string& adjoint) {
    add_entry(program, problem, Entry::Start, "");
    add_entry(program, problem, Entry::Original, problem.key);
    add_entry(program, problem, Entry::Tangent, tangent);
    add_entry(program, problem, Entry::Adjoint, adjoint);
}

} // namespace ebbtide::driver
