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
/// The variable and the components that a designator names, in order.
std::vector<const Symbol*> path_of(const Node& designator);
/// The last of them; null for any other expression.
const Symbol* last_symbol(const Node& node);
bool is_variable(const Symbol& symbol);
bool is_procedure(const Symbol& symbol);
/// A dummy procedure or a procedure pointer.
bool is_procedure_variable(const Symbol& symbol);
bool is_component(const Symbol& symbol);
/// A variable that takes its length from each assignment. The IR sees it as a plain value.
bool is_growing_string(const Symbol& symbol);
/// A pointer or an allocatable, other than those two.
bool is_handle(const Symbol& symbol);
bool is_in_module(const Symbol& symbol);
/// The module around it, which for a submodule is the ancestor; or null.
const Symbol* module_of(const Symbol& symbol);
/// Whether a `use` statement can reach it.
bool is_public(const Symbol& symbol);
/// Whether `symbol` is declared in `procedure`, or in a construct or procedure inside it.
bool is_inside(const Symbol& symbol, const Symbol& procedure);
/// The index of a counted DO construct; otherwise null.
const Symbol* do_index(const Node& node);

/// The symbol that the names in an arm of SELECT TYPE have for its associate name; null if there are none.
const Symbol* guarded_symbol(const Node& construct, const Node& arm);

/// A CALL, a function reference, or a defined operation or assignment.
bool is_call(const Node& node);
/// With generics resolved. For `a%p()` it is the binding or the component.
const Symbol* callee_of(const Node& call);
bool is_intrinsic(const Symbol& callee);
/// Such a procedure has a specific name that only Flang knows.
bool is_from_ieee_module(const Symbol& callee);
/// The `a%p` of a call `a%p()`; otherwise null.
const Node* bound_designator(const Node& call);
/// Which argument of a binding or procedure component is the object, if any is.
std::optional<std::size_t> passed_index(const Symbol& callee);
bool has_interface(const Symbol& callee);
/// The actual arguments in the order of `keywords`, null where absent; then those that match none.
Nodes arguments_of(const Node& call, const std::vector<std::string_view>& keywords);
/// The same, in the order of the callee's dummy arguments, with any passed object.
Nodes arguments_of(const Node& call);

} // namespace ebbtide::frontend::fortran
