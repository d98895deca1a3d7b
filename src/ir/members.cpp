#include "ir/members.h"

#include "ir/build.h"

#include <algorithm>

namespace ebbtide::ir {
namespace {

Variable member_properties(const Variable& owner, const Var& field) {
    Variable properties = *field;
    const bool is_fortran = owner.object && owner.object->spelling.text.ends_with(')');
    const int rank = static_cast<int>(owner.shape.size());
    properties.name = owner.name + (is_fortran ? "%" : ".") + field->name;
    properties.scope = owner.scope;
    properties.container = owner.container;
    properties.is_private = owner.is_private;
    properties.generated = owner.generated;
    properties.host = owner.host;
    properties.position = owner.position;
    properties.is_target = owner.is_target;
    properties.is_passive = owner.is_passive || field->is_passive;
    properties.is_optional = owner.is_optional;
    properties.values.clear();
    // What a pointer in a constant record points at is not constant.
    const auto is_pointer = [](const Link& link) { return link.storage == Storage::Pointer; };
    if (field->storage != Storage::Pointer && std::ranges::none_of(field->links, is_pointer))
        properties.intent = owner.intent == Intent::Out ? Intent::InOut : owner.intent;

    properties.shape = owner.shape;
    properties.shape.insert(properties.shape.end(), field->shape.begin(), field->shape.end());
    properties.links = owner.links;
    properties.unit_dimensions = owner.unit_dimensions;
    if (rank > 0 && is_handle(field)) properties.links.push_back({rank, field->storage});
    for (const Link& link : field->links) properties.links.push_back({rank + link.dimension, link.storage});
    for (const int unit : field->unit_dimensions) properties.unit_dimensions.insert(rank + unit);
    if (rank > 0 || !is_handle(field)) {
        properties.storage = owner.storage;
        properties.assumed_shape = owner.assumed_shape;
        properties.rebinds_argument = owner.rebinds_argument;
        if (owner.scope == Scope::Parameter && owner.storage == Storage::Value)
            properties.storage = Storage::Reference;
    }
    return properties;
}

} // namespace

Var member(const Var& owner, const Var& field) {
    for (const auto& known : owner->members)
        if (Var var = known.lock(); var && var->owner == owner && var->field == field) return var;
    Var var = make_variable(member_properties(*owner, field));
    make_member(var, owner, field);
    return var;
}

void make_member(const Var& var, const Var& owner, const Var& field) {
    var->owner = owner;
    var->field = field;
    std::erase_if(owner->members, [](const auto& known) { return known.expired(); });
    owner->members.push_back(var);
}

std::vector<Var> members_of(const Var& owner) {
    std::vector<Var> all;
    for (const auto& known : owner->members) {
        const Var var = known.lock();
        if (!var || var->owner != owner) continue;
        all.push_back(var);
        for (Var& inner : members_of(var)) all.push_back(std::move(inner));
    }
    return all;
}

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a copy on each call is too slow
const Var& root_of(const Var& var) { return var->owner ? root_of(var->owner) : var; }

Var counterpart(const Var& var, const Var& from, const Var& to) {
    return var == from ? to : member(counterpart(var->owner, from, to), var->field);
}

bool is_within(const Var& var, const Var& owner) {
    return var->owner && (var->owner == owner || is_within(var->owner, owner));
}

Level level_of(const Var& var, std::size_t dimension) {
    Level level{0, var->shape.size(), var->storage};
    for (const Link& link : var->links) {
        const auto start = static_cast<std::size_t>(link.dimension);
        if (start > dimension) {
            level.end = start;
            break;
        }
        level.first = start;
        level.storage = link.storage;
    }
    return level;
}

std::optional<Level> handle_at(const Expr& address) {
    if (address->op != Op::Address) return std::nullopt;
    const Level level = level_of(address->var, address->operands.size());
    const bool is_handle = level.storage == Storage::Pointer || level.storage == Storage::Allocatable;
    const bool is_section =
        std::ranges::any_of(address->operands, [](const Expr& operand) { return operand->op == Op::Range; });
    return is_handle && !is_section && level.first == address->operands.size() ? std::optional(level)
                                                                               : std::nullopt;
}

bool is_scattered(const Var& var) { return !var->links.empty() || (var->owner && is_array(var->owner)); }

bool is_implied(const Stmt& stmt) {
    const bool sets = stmt.kind == Kind::Allocate || stmt.kind == Kind::Free || stmt.kind == Kind::Bind ||
                      stmt.kind == Kind::Pop;
    const Expr& place = stmt.kind == Kind::Push ? stmt.value : stmt.target;
    return (sets || stmt.kind == Kind::Push) && place->op == Op::Address && place->var->owner &&
           place->operands.size() < place->var->owner->shape.size();
}

Block for_each_row(const Var& var, std::vector<Expr> prefix, std::size_t end,
                   const std::function<Block(const std::vector<Expr>&)>& body) {
    const std::size_t k = prefix.size();
    if (k >= end) return body(prefix);
    const auto dimension = static_cast<int>(k);
    const bool is_unit = var->unit_dimensions.contains(dimension);
    const Var index = is_unit ? nullptr : temporary("i", Type::I32);
    std::vector<Expr> subscripts = prefix;
    subscripts.push_back(is_unit ? integer(0) : load(index));
    Block inner = for_each_row(var, std::move(subscripts), end, body);
    if (inner.empty()) return inner;
    if (!is_unit)
        inner = {for_loop(index, lower_bound(var, dimension, prefix), upper_bound(var, dimension, prefix),
                          nullptr, std::move(inner))};
    if (!handle_at(address(var, prefix))) return inner;
    return {if_then(is_bound(var, std::move(prefix)), std::move(inner))};
}

} // namespace ebbtide::ir
