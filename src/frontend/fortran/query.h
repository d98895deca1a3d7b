// Questions about the copied parse tree.
#pragma once

#include "frontend/fortran/tree.h"

#include <functional>

namespace ebbtide::frontend::fortran {

using Nodes = std::vector<const Node*>;

bool is(const Node& node, std::string_view kind);
/// The first child of this kind, or null.
const Node* child(const Node& node, std::string_view kind);
Nodes children(const Node& node, std::string_view kind);
/// The nodes of this kind, `node` included, that lie inside no other such.
Nodes outermost(const Node& node, std::string_view kind);
/// Parents first; `visit` returns whether to go on into the children.
void walk(const Node& node, const std::function<bool(const Node&)>& visit);

/// The variable that a designator starts with; null for any other expression.
const Symbol* base_symbol(const Node& node);
bool is_variable(const Symbol& symbol);
bool is_handle(const Symbol& symbol);
bool is_in_module(const Symbol& symbol);
/// Whether `symbol` is declared in `procedure`, or in a construct or procedure inside it.
bool is_inside(const Symbol& symbol, const Symbol& procedure);
/// The index of a counted DO construct; otherwise null.
const Symbol* do_index(const Node& node);

/// A CALL, a function reference, or a defined operation or assignment.
bool is_call(const Node& node);
/// With generics resolved. Null for a procedure that is a component.
const Symbol* callee_of(const Node& call);
bool is_intrinsic(const Symbol& callee);
/// Such a procedure has a specific name that only Flang knows.
bool is_from_ieee_module(const Symbol& callee);
/// Whether it is outside a module and `bind(c, name=...)` renames it, which an IR routine cannot record.
bool has_other_label(const Symbol& procedure);
bool has_interface(const Symbol& callee);
/// The actual arguments in the order of `keywords`, null where absent; then those that match none.
Nodes arguments_of(const Node& call, const std::vector<std::string_view>& keywords);
/// The same, in the order of the callee's dummy arguments.
Nodes arguments_of(const Node& call);

} // namespace ebbtide::frontend::fortran
