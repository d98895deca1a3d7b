#include "frontend/clang/cxx/accesses.h"

#include "frontend/clang/usage.h"
#include "ir/build.h"

#include <algorithm>

namespace ebbtide::frontend::cxx {
namespace {

enum class Role { Read, Written, Exposed };

void count(Code node, Role role, Censuses& all) {
    if (!node) return;
    if (node->kind == Syntax::Declare) {
        for (const c::Type* type = (*node)[0].type; type; type = type->element)
            count(type->extent, Role::Exposed, all);
    } else if (is_static_place(node)) {
        const bool is_whole = node->kind != Syntax::Member;
        while (node->kind == Syntax::Member) node = node->children[0];
        if (!node->variable) return;
        Census& census = all[node->variable];
        census.reads += role == Role::Written ? 0 : 1;
        census.is_exposed = census.is_exposed || role == Role::Exposed;
        census.is_used_whole = census.is_used_whole || is_whole;
    } else {
        const bool exposes = is_unary(node, "&") || is_decay(node) ||
                             (node->kind == Syntax::Clause && node->text != "reduction");
        const bool writes = node->kind == Syntax::Assign && node->text.empty();
        for (const Code& child : node->children)
            count(child,
                  exposes                                     ? Role::Exposed
                  : writes && &child == node->children.data() ? Role::Written
                                                              : Role::Read,
                  all);
    }
}

/// Signed and unsigned integers may be the same memory.
int kind_of(const c::Type& type) {
    if (type.kind != c::Type::Scalar) return -1;
    return ir::bytes_of(type.scalar) + (ir::is_real(type.scalar) ? 100 : 0);
}

} // namespace

Censuses take_census(Code body) {
    Censuses all;
    count(body, Role::Read, all);
    return all;
}

bool Footprint::meets(const Footprint& other) const {
    if (std::ranges::any_of(
            variables, [&](const c::Declaration* variable) { return other.variables.contains(variable); }))
        return true;
    if (is_all_memory && (other.is_all_memory || !other.memory.empty())) return true;
    return std::ranges::any_of(memory, [&](const std::pair<int, const void*>& own) {
        if (other.is_all_memory || other.memory.contains(own)) return true;
        const auto first = other.memory.lower_bound({own.first, nullptr});
        return first != other.memory.end() && first->first == own.first && (!own.second || !first->second);
    });
}

/// `touched` is null if only its address is taken.
void Accesses::add_place(Code place, Footprint* touched) {
    const void* identity = nullptr;
    if (place->kind == Syntax::Variable) {
        if (!touched) return;
        touched->variables.insert(place->variable);
        const auto census = censuses.find(place->variable);
        const bool is_automatic = place->variable->kind == c::Declaration::Local ||
                                  place->variable->kind == c::Declaration::Parameter;
        if (place->type->is_const || (is_automatic && place->type->kind != c::Type::Struct &&
                                      census != censuses.end() && !census->second.is_exposed))
            return;
        identity = place->variable;
    } else if (place->kind == Syntax::Member) {
        add_place(place->children[0], nullptr);
        const Field* field = types.field_at(*(*place)[0].type, place->integer);
        identity = field ? static_cast<const void*>(field) : &types;
    } else if (place->kind == Syntax::Subscript || is_unary(place, "*")) {
        for (const Code child : place->children) add(child);
    } else {
        return add(place);
    }
    if (!touched) return;
    touched->memory.emplace(kind_of(*place->type), identity);
    touched->is_all_memory =
        touched->is_all_memory || place->type->kind == c::Type::Struct || place->type->kind == c::Type::Array;
}

void Accesses::add(Code node) {
    if (!node) return;
    if (node->kind == Syntax::Declare) {
        writes.variables.insert((*node)[0].variable);
    } else if (node->kind == Syntax::Variable || node->kind == Syntax::Member ||
               node->kind == Syntax::Subscript || is_unary(node, "*")) {
        add_place(node, &reads);
    } else if (is_unary(node, "&") || is_decay(node)) {
        add_place(node->children[0], nullptr);
    } else if (node->kind == Syntax::Clause) {
        for (const Code child : node->children) add_place(child, &writes);
    } else {
        const bool assigns = node->kind == Syntax::Assign || c::is_increment(*node);
        if (assigns) add_place(node->children[0], &writes);
        for (const Code child : node->children) add(child);
        const std::string callee = c::callee_name(*node);
        const bool is_heap = (callee == "malloc" || callee == "free") && (*node)[0].function->is_system;
        const bool may_write =
            node->kind == Syntax::Text
                ? static_cast<ir::Effect>(node->integer) == ir::Effect::External ||
                      std::ranges::any_of(node->children,
                                          [](Code x) {
                                              return x->type->kind == c::Type::Pointer &&
                                                     x->type->element->kind != c::Type::Other;
                                          })
                : node->kind == Syntax::Call && !is_pure_call(*node) && !is_heap;
        // What has been freed must not be read in place of a copy.
        writes.is_all_memory = writes.is_all_memory || may_write || callee == "free";
    }
}

} // namespace ebbtide::frontend::cxx
