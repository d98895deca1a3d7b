#include "transform/records/lifetimes.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/records/member_closure.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

using Subscripts = std::vector<Expr>;

std::vector<Var> direct_members(const Var& owner) {
    std::vector<Var> members = members_of(owner);
    std::erase_if(members, [&](const Var& var) { return var->owner != owner; });
    return members;
}

bool is_declared_field(const Var& member) {
    const std::vector<Var>& fields = member->owner->object->fields;
    return std::ranges::find(fields, member->field) != fields.end();
}

/// `stmt`, which is about a handle of records, and the same for each member.
Block with_implied(const Stmt& stmt) {
    const Var& owner = stmt.target->var;
    const std::size_t first = stmt.target->operands.size();
    Block out;
    for (const Var& var : members_of(owner)) {
        Stmt implied = stmt;
        implied.target = address(var, stmt.target->operands);
        implied.value = stmt.kind == Kind::Bind && is_record(stmt.value)
                            ? address(counterpart(var, owner, stmt.value->var), stmt.value->operands)
                            : nullptr;
        for (std::size_t k = first + stmt.bounds.size(); !stmt.bounds.empty() && k < level_of(var, first).end;
             ++k)
            implied.bounds.push_back(var->shape[k]);
        out.push_back(std::move(implied));
    }
    // A member's bounds and elements are found through its owner.
    out.insert(stmt.kind == Kind::Allocate ? out.begin() : out.end(), stmt);
    return out;
}

Block set_default(const Var& var, const Subscripts& at) {
    const std::vector<Expr>& values = var->field->values;
    const auto is_first = [&](const Expr& value) { return same(value, values.front()); };
    if (std::ranges::all_of(values, is_first))
        return for_each_row(var, at, var->shape.size(), [&](const Subscripts& all) {
            return Block{assign(load(var, all), values.front())};
        });
    Block out;
    for (std::size_t k = 0; k < values.size(); ++k) {
        Subscripts all = at;
        all.resize(var->shape.size());
        auto rest = static_cast<std::int64_t>(k);
        for (std::size_t d = all.size(); d-- > at.size();) {
            const std::int64_t lower = var->shape[d].lower->integer;
            const std::int64_t extent = var->shape[d].upper->integer - lower + 1;
            all[d] = integer(lower + rest % extent);
            rest /= extent;
        }
        out.push_back(assign(load(var, all), values[k]));
    }
    return out;
}

/// Gives the one record `owner[at]` its default values and null pointers.
Block initialise(const Var& owner, const Subscripts& at, bool nullifies) {
    Block out;
    for (const Var& var : direct_members(owner)) {
        if (!is_declared_field(var)) continue;
        if (var->field->storage == Storage::Pointer && nullifies && var->field->access.empty())
            append(out, with_implied({.kind = Kind::Bind, .target = address(var, at)}));
        else if (is_handle(var->field))
            continue;
        else if (has_fields(var))
            append(out, for_each_row(var, at, level_of(var, at.size()).end,
                                     [&](const Subscripts& all) { return initialise(var, all, nullifies); }));
        else if (!var->field->values.empty())
            append(out, set_default(var, at));
    }
    return out;
}

Block free_handle(const Stmt& stmt);

/// Frees the allocatable parts of the records that `owner[at]` reaches.
Block free_parts(const Var& owner, const Subscripts& at) {
    return for_each_row(owner, at, owner->shape.size(), [&](const Subscripts& all) {
        Block out;
        for (const Var& var : direct_members(owner)) {
            if (var->field->storage == Storage::Allocatable)
                append(out, free_handle({.kind = Kind::Free, .target = address(var, all)}));
            else if (!is_handle(var->field))
                append(out, free_parts(var, all));
        }
        return out;
    });
}

Block free_handle(const Stmt& stmt) {
    Block out = free_parts(stmt.target->var, stmt.target->operands);
    append(out, with_implied(stmt));
    return out;
}

Block allocate_handle(const Stmt& stmt) {
    const Var& owner = stmt.target->var;
    Block out = with_implied(stmt);
    if (!has_fields(owner) || stmt.zeroed) return out;
    Subscripts at = stmt.target->operands;
    const std::size_t first = at.size();
    for (std::size_t k = 0; k < stmt.bounds.size(); ++k)
        at.push_back(owner->unit_dimensions.contains(static_cast<int>(first + k))
                         ? integer(0)
                         : load(temporary("i", Type::I32)));
    Block nest = at.size() == owner->shape.size() ? initialise(owner, at, false) : Block{};
    for (std::size_t k = stmt.bounds.size(); k-- > 0 && !nest.empty();)
        if (const Var& index = at[first + k]->var)
            nest = {for_loop(index, stmt.bounds[k].lower, stmt.bounds[k].upper, nullptr, std::move(nest))};
    append(out, std::move(nest));
    return out;
}

Subscripts with_tail(Subscripts head, const Subscripts& other, std::size_t from) {
    head.insert(head.end(), other.begin() + static_cast<std::ptrdiff_t>(from), other.end());
    return head;
}

Block copy_members(const Expr& to, const Expr& from);

/// The elements of one field, or of what its allocatable reaches.
Block copy_field(const Var& to, const Subscripts& to_at, const Var& from, const Subscripts& from_at) {
    return for_each_row(from, from_at, level_of(from, from_at.size()).end, [&](const Subscripts& source) {
        const Subscripts target = with_tail(to_at, source, from_at.size());
        if (target.size() < to->shape.size())
            return with_implied(
                {.kind = Kind::Bind, .target = address(to, target), .value = address(from, source)});
        return has_fields(to) ? copy_members(load(to, target), load(from, source))
                              : Block{assign(load(to, target), load(from, source))};
    });
}

Block copy_allocatable(const Var& to, const Subscripts& to_at, const Var& from, const Subscripts& from_at) {
    Block out = free_handle({.kind = Kind::Free, .target = address(to, to_at)});
    Stmt allocation{.kind = Kind::Allocate, .target = address(to, to_at)};
    if (to->object && to->object->is_polymorphic) allocation.value = address(from, from_at);
    for (std::size_t k = from_at.size(); k < level_of(from, from_at.size()).end; ++k)
        allocation.bounds.push_back({lower_bound(from, static_cast<int>(k), from_at),
                                     upper_bound(from, static_cast<int>(k), from_at)});
    out.push_back(if_then(is_bound(from, from_at), with_implied(allocation)));
    append(out, copy_field(to, to_at, from, from_at));
    return out;
}

bool has_all_members(const Var& owner) {
    const ObjectType& type = *owner->object;
    const std::vector<Var> members = direct_members(owner);
    return !type.is_polymorphic && !type.has_hidden_fields && members.size() == type.fields.size() &&
           std::ranges::all_of(members, is_declared_field);
}

/// The whole is assigned too, first, where that alone reaches the fields which nothing names.
Block copy_members(const Expr& to, const Expr& from) {
    Block out;
    const Stmt whole = assign(to, from);
    const bool is_complete = has_all_members(to->var);
    for (const Var& target : direct_members(to->var)) {
        const Var source = member(from->var, target->field);
        if (target->field->storage == Storage::Allocatable)
            append(out, copy_allocatable(target, to->operands, source, from->operands));
        else if (target->field->storage == Storage::Pointer)
            append(out, with_implied({.kind = Kind::Bind,
                                      .target = address(target, to->operands),
                                      .value = address(source, from->operands)}));
        else if (to->var->shape.size() == target->shape.size())
            append(out, has_fields(target)
                            ? copy_members(load(target, to->operands), load(source, from->operands))
                            : Block{assign(load(target, to->operands), load(source, from->operands))});
        else
            append(out, copy_field(target, to->operands, source, from->operands));
    }
    if (!is_complete) out.insert(out.begin(), whole);
    return out;
}

Block assignment(const Stmt& stmt) {
    if (!is_record(stmt.value)) {
        // Text of the user's, which may set any member.
        Stmt text = opaque({"$0 = $1"}, {address(stmt.target->var, stmt.target->operands), stmt.value},
                           {stmt.target->var}, Effect::None);
        for (const Var& var : members_of(stmt.target->var)) text.written.insert(var);
        return {std::move(text)};
    }
    Block out = copy_members(stmt.target, stmt.value);
    const auto frees = [](const Stmt& part) { return part.kind == Kind::Free; };
    if (stmt.target->var != stmt.value->var || !any_stmt(out, frees)) return out;
    Expr differs = boolean(false);
    for (std::size_t k = 0; k < stmt.target->operands.size(); ++k)
        differs = apply(Op::Or,
                        {differs, apply(Op::NotEqual, {stmt.target->operands[k], stmt.value->operands[k]})});
    return {if_then(differs, std::move(out))};
}

Block statements_for(const Stmt& stmt, Language language) {
    const Var& var = stmt.target->var;
    const Subscripts& at = stmt.target->operands;
    if (stmt.kind == Kind::Assign) return assignment(stmt);
    if (stmt.kind == Kind::Bind) return with_implied(stmt);
    if (handle_at(stmt.target)) return stmt.kind == Kind::Free ? free_handle(stmt) : allocate_handle(stmt);
    if (stmt.kind == Kind::Free) return free_parts(var, at);
    return for_each_row(var, at, var->shape.size(), [&](const Subscripts& all) {
        return initialise(var, all, language == Language::Fortran);
    });
}

} // namespace

Block memberwise(const Stmt& stmt, Language language) {
    Block out = statements_for(stmt, language);
    for_each_stmt(out, [&](Stmt& part) { part.position = stmt.position; });
    return out;
}

} // namespace ebbtide::transform
