// Traversal and rewriting of IR.
#pragma once

#include "ir/ir.h"

#include <functional>

namespace ebbtide::ir {

/// Parents first.
void for_each_node(const Expr& expr, const std::function<void(const Expr&)>& visit);
void for_each_stmt(const Block& block, const std::function<void(const Stmt&)>& visit);
void for_each_stmt(Block& block, const std::function<void(Stmt&)>& visit);
bool any_node(const Expr& expr, const std::function<bool(const Expr&)>& test);
bool any_stmt(const Block& block, const std::function<bool(const Stmt&)>& test);
/// `block` and every block inside it, innermost first.
void for_each_block(Block& block, const std::function<void(Block&)>& visit);

/// The statement's own expressions, its target included, but not those of statements inside it.
void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& visit);
void replace_exprs(Stmt& stmt, const std::function<Expr(const Expr&)>& replace);

/// Operands first. `replace` returns its argument to keep it.
Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& replace);
void rewrite(Block& block, const std::function<Expr(const Expr&)>& replace);
/// Puts expressions in place of scalars.
Expr substitute(const Expr& expr, const VarMap<Expr>& values);
void substitute(Block& block, const VarMap<Expr>& values);
/// Puts variables in place of others, in indices, private lists and tapes too. Shapes are left alone.
Expr rename(const Expr& expr, const VarMap<Var>& renamed);
void rename(Block& block, const VarMap<Var>& renamed);

/// Adds every variable that is named, their owners, and those that their shapes name.
void collect_variables(const Expr& expr, VarSet& found);
void collect_variables(const Stmt& stmt, VarSet& found);
VarSet variables_of(const Expr& expr);
VarSet variables_of(const Stmt& stmt);
VarSet variables_of(const Block& block);
VarSet variables_of(const Routine& routine);
bool intersects(const VarSet& a, const VarSet& b);

/// Adds a copy of each to `renamed`. Shapes name the copies, and a member belongs to its owner's copy.
void copy_variables(const VarSet& variables, VarMap<Var>& renamed);
/// A copy that shares no parameter, local or label with `routine`. `renamed` receives the mapping.
Routine clone(const Routine& routine, VarMap<Var>& renamed);
/// Gives every label that `block` defines a new number, as a second copy of it needs.
void refresh_labels(Block& block);

} // namespace ebbtide::ir
