#include "emit/stablehlo/tracer.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>
#include <utility>

namespace ebbtide::emit::stablehlo {
using namespace ir;

void Tracer::lay_out(const Var& var, Pointer pointer, const std::vector<Dimension>& shape) {
    const std::string what = "the shape of " + in_quotes(var->name);
    const bool keeps_layout = pointer.stride.size() == shape.size() &&
                              !(shape.back().lower && shape.back().upper) &&
                              (var->assumed_shape || is_handle(var));
    pointer.lower.resize(shape.size());
    if (!keeps_layout) {
        pointer.extent.assign(shape.size(), -1);
        pointer.stride.assign(shape.size(), 1);
    }
    for (std::size_t d = shape.size(); d-- > 0;) {
        if (shape[d].lower) pointer.lower[d] = known(shape[d].lower, what);
        if (keeps_layout) continue;
        if (shape[d].upper)
            pointer.extent[d] = std::max<std::int64_t>(known(shape[d].upper, what) - pointer.lower[d] + 1, 0);
        if (d > 0 && pointer.extent[d] < 0) throw NotKnown{position, what};
        if (d > 0) pointer.stride[d - 1] = pointer.stride[d] * pointer.extent[d];
    }
    state.pointers[var] = std::move(pointer);
}

Pointer Tracer::storage_at(const Expr& address) {
    if (!is_array(address->var))
        refuse("it takes the address of the scalar " + in_quotes(address->var->name),
               "use the scalar itself");
    const Pointer whole = pointer_of(address->var);
    const Value offset = offset_of(address);
    if (!std::holds_alternative<Affine>(offset))
        throw NotKnown{position, "the place in " + in_quotes(address->var->name)};
    Pointer part{whole.buffer, std::get<Affine>(offset)};
    for (std::size_t d = 0; d < whole.stride.size(); ++d) {
        const Expr range = d < address->operands.size() ? address->operands[d] : nullptr;
        if (range && range->op != Op::Range) continue;
        const std::int64_t step = range ? known(range->operands[2], "a section's step") : 1;
        part.lower.push_back(range ? 1 : whole.lower[d]);
        part.stride.push_back(step * whole.stride[d]);
        part.extent.push_back(
            !range ? whole.extent[d]
                   : std::max<std::int64_t>(
                         (known(sub(range->operands[1], range->operands[0]), "a section's length") + step) /
                             step,
                         0));
    }
    return part;
}

void Tracer::assign(const Expr& target, const Value& value, bool adds) {
    const Var& var = target->var;
    if (var->type == Type::Object) return;
    if (is_array(var)) return write(target, value, adds);
    const auto old = state.scalars.find(var);
    const bool is_new = old == state.scalars.end();
    // A parallel loop forgets its privates as it opens, so what it finds set is shared.
    const std::size_t depth = is_new ? counts_.size() : old->second.depth;
    Levels own = all_levels();
    own.resize(depth);
    const bool is_plain = constant_of(mask_) && depth == counts_.size();
    if (!adds && (is_new || is_plain)) {
        state.scalars[var] = {value, depth};
        return;
    }
    const Value before = read(target);
    Value after;
    if (adds && is_plain && std::holds_alternative<Affine>(value) && std::holds_alternative<Affine>(before) &&
        is_signed(var->type) && bytes_of(var->type) >= 4) {
        after = combined(std::get<Affine>(before), 1, std::get<Affine>(value));
    } else {
        const Tensor given = tensor_of(without_levels(value, var->type, own, adds), var->type, own),
                     kept = tensor_of(before, var->type, own);
        const Tensor result =
            adds ? out.map("add", {kept, given})
                 : out.select(tensor_of(without_levels(mask_, Type::Bool, own, false), Type::Bool, own),
                              given, kept);
        after = Field{result, own};
        if (own.empty() && is_signed(var->type) && bytes_of(var->type) >= 4)
            after = Affine{.shift = out.convert(result, Type::I64)};
    }
    state.scalars[var] = {after, depth};
}

void Tracer::under(const Value& test, const std::function<void()>& act) {
    if (constant_of(test) == 0) return;
    const Value outer = std::exchange(mask_, both(mask_, test));
    act();
    mask_ = outer;
}

void Tracer::branch(const Stmt& stmt) {
    const Value test = evaluate(stmt.value);
    if (const auto is_taken = constant_of(test)) return run(*is_taken != 0 ? stmt.body : stmt.otherwise);
    const Value other =
        Field{out.map("not", {tensor_of(test, Type::Bool, levels_of(test))}), levels_of(test)};
    for (const Block* block : {&stmt.body, &stmt.otherwise}) {
        under(block == &stmt.body ? test : other, [&] { run(*block); });
        if (jump_) throw NotKnown{stmt.position, "whether this jump is taken"};
    }
}

/// Iterations that share the argument would each have added to a copy of their own.
void Tracer::write_back(const Expr& target, const Var& parameter) {
    const auto scalar = state.scalars.find(target->var);
    const bool is_shared = is_array(target->var)
                               ? levels_of(offset_of(target)).size() < counts_.size()
                               : scalar != state.scalars.end() && scalar->second.depth < counts_.size();
    if (is_shared)
        refuse("a routine in a parallel loop changes " + in_quotes(target->var->name) +
                   ", which iterations share",
               "return the change as a result");
    assign(target, read(load(parameter)), false);
}

void Tracer::call(const Stmt& stmt) {
    const Routine& callee = program_.routines.at(stmt.callee);
    if (callee.origin == Origin::External || !callee.unsupported.empty() ||
        callee.parameters.size() != stmt.arguments.size())
        refuse("it calls " + in_quotes(callee.name) + ", whose statements are not known",
               "add its file to the command, or move the call out of the head");
    if (!open_calls_.insert(stmt.callee).second)
        refuse(in_quotes(callee.name) + " is recursive", "write it as a loop");
    std::vector<std::pair<Var, Expr>> arrays, results;
    for (const Var& var : variables_of(callee))
        if (var->scope == Scope::Local || var->scope == Scope::Parameter)
            state.scalars.erase(var), state.pointers.erase(var);
    for (std::size_t k = 0; k < stmt.arguments.size(); ++k) {
        const Var& parameter = callee.parameters[k];
        const Expr& given = stmt.arguments[k];
        if (given->op == Op::Absent || parameter->type == Type::Object) continue;
        if (given->op == Op::Address) results.emplace_back(parameter, given);
        if (parameter->type == Type::Tape)
            state.tapes[parameter] = std::move(state.tapes[given->var]);
        else if (is_array(parameter))
            arrays.emplace_back(parameter, given);
        else
            state.scalars[parameter] = {
                evaluate(given->op == Op::Address ? load(given->var, given->operands) : given),
                counts_.size()};
    }
    for (const auto& [parameter, given] : arrays)
        if (given->op != Op::Address || !is_handle(given->var) ||
            evaluate(is_bound(given->var)) == Value(Affine{1}))
            lay_out(parameter, storage_at(given), parameter->shape);
    for (const Var& var : variables_of(callee.body))
        if (var->scope == Scope::Local && is_array(var) && var->storage == Storage::Value)
            allocate(var, var->shape);
    const VarMap<Scalar> on_entry = state.scalars;
    run(callee.body);
    jump_ = nullptr;
    for (const auto& [parameter, given] : results) {
        if (parameter->type == Type::Tape)
            state.tapes[given->var] = std::move(state.tapes[parameter]);
        else if (parameter->rebinds_argument)
            state.pointers[given->var] = state.pointers[parameter];
        else if (!is_array(parameter) && state.scalars.at(parameter) != on_entry.at(parameter))
            write_back(load(given->var, given->operands), parameter);
    }
    if (stmt.target) assign(stmt.target, read(load(callee.result)), false);
    open_calls_.erase(stmt.callee);
}

/// Every step of a time loop is stored.
void Tracer::service(const Stmt& stmt) {
    if (stmt.runtime == Runtime::PushArray || stmt.runtime == Runtime::PopArray) return transfer(stmt);
    if (info(stmt.runtime).part != "loop" && stmt.runtime != Runtime::CloseTape)
        refuse(info(stmt.runtime).part == "journal" ? "an array of unknown extent has to be saved"
                                                    : "it iterates to a steady state",
               "declare the array's extent, or choose another --target");
    if (stmt.target) state.scalars[stmt.target->var] = {Affine{}, counts_.size()};
}

void Tracer::transfer(const Stmt& stmt) {
    if (open_whiles_ > 0 || !constant_of(mask_)) throw NotKnown{position, "what the tape holds"};
    std::vector<Saved>& tape = state.tapes[stmt.kind == Kind::Call ? stmt.arguments[0]->var : stmt.tape];
    if (stmt.kind == Kind::Push) {
        tape.push_back(stmt.value->op == Op::Address ? Saved(state.pointers[stmt.value->var])
                                                     : Saved(evaluate(stmt.value)));
        return;
    }
    if (stmt.kind == Kind::Call) return transfer_array(stmt, tape);
    const Saved top = tape.at(tape.size() - 1);
    tape.pop_back();
    if (stmt.target->op == Op::Address)
        state.pointers[stmt.target->var] = std::get<Pointer>(top);
    else
        assign(stmt.target, std::get<Value>(top), false);
}

void Tracer::transfer_array(const Stmt& stmt, std::vector<Saved>& tape) {
    const Pointer start = storage_at(stmt.arguments[1]);
    Tensor& contents = state.buffers[start.buffer];
    const std::int64_t count = known(stmt.arguments[2], "the size of a copy") / bytes_of(contents.type);
    if (!start.base.is_constant()) throw NotKnown{position, "the start of a copy"};
    if (count <= 0) return;
    const Tensor flat = out.reshape(contents, {size_of(contents.shape)});
    if (stmt.runtime == Runtime::PushArray)
        return tape.push_back(out.window(flat, {start.base.constant}, {count}));
    contents = out.update(flat, std::get<Tensor>(tape.back()), {out.integer(start.base.constant)});
    tape.pop_back();
}

void Tracer::run(const Stmt& stmt) {
    constexpr int most_operations = 1000000;
    if (stmt.position.file) position = stmt.position;
    if (out.operations() > most_operations)
        refuse("unrolling the loops that store on a tape takes over a million operations",
               "take fewer steps in one call");
    if (stmt.target && stmt.target->op == Op::Address && stmt.target->type == Type::Object) return;
    switch (stmt.kind) {
    case Kind::Assign:
        return stmt.target->type == Type::Object ? void()
                                                 : assign(stmt.target, evaluate(stmt.value), stmt.accumulate);
    case Kind::If: return branch(stmt);
    case Kind::For:
    case Kind::While: return loop(stmt);
    case Kind::Labelled:
        run(stmt.body);
        if (jump_ && jump_->label == stmt.label) jump_ = nullptr;
        return;
    case Kind::Exit:
    case Kind::Cycle:
    case Kind::Return: jump_ = &stmt; return;
    case Kind::Call: return stmt.runtime == Runtime::None ? call(stmt) : service(stmt);
    case Kind::Allocate:
        return is_array(stmt.target->var) && !stmt.bounds.empty() ? allocate(stmt.target->var, stmt.bounds)
                                                                  : void();
    case Kind::Free: return;
    case Kind::Bind:
        if (!constant_of(mask_))
            throw NotKnown{position, "where " + in_quotes(stmt.target->var->name) + " points"};
        if (stmt.value &&
            (!is_handle(stmt.value->var) || evaluate(is_bound(stmt.value->var)) == Value(Affine{1})))
            return lay_out(stmt.target->var, storage_at(stmt.value),
                           stmt.bounds.empty() ? stmt.target->var->shape : stmt.bounds);
        state.pointers[stmt.target->var] = {};
        return;
    case Kind::Push:
    case Kind::Pop: return transfer(stmt);
    case Kind::Opaque:
        if (!stmt.snippet->text.empty() && stmt.snippet->text.find("ebbtide_") == std::string::npos)
            refuse("it is code for the host, such as input or output", "move it out of the head");
    }
}

void Tracer::run(const Block& block) {
    for (auto stmt = block.begin(); stmt != block.end() && !jump_; ++stmt) run(*stmt);
}

} // namespace ebbtide::emit::stablehlo
