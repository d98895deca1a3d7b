// Constructors of IR. Those of expressions fold what is exact, so `x*1` and `2 + 3` never exist.
#pragma once

#include "ir/ir.h"

#include <optional>

namespace ebbtide::ir {

inline bool is_real(Type type) { return type == Type::F32 || type == Type::F64; }
inline bool is_signed(Type type) { return type >= Type::I8 && type <= Type::I64; }
inline bool is_unsigned(Type type) { return type >= Type::U8 && type <= Type::U64; }
inline bool is_integer(Type type) { return is_signed(type) || is_unsigned(type); }
int bytes_of(Type type);

inline bool is_array(const Var& var) { return !var->shape.empty(); }
inline bool is_handle(const Var& var) {
    return var->storage == Storage::Pointer || var->storage == Storage::Allocatable;
}
inline bool is_loop(const Stmt& stmt) { return stmt.kind == Kind::For || stmt.kind == Kind::While; }
inline bool is_jump(const Stmt& stmt) {
    return stmt.kind == Kind::Exit || stmt.kind == Kind::Cycle || stmt.kind == Kind::Return;
}
inline bool is_comparison(Op op) { return op >= Op::Less && op <= Op::NotEqual; }
inline bool may_alias(const Var& a, const Var& b) {
    return a == b || (a->alias_class != 0 && a->alias_class == b->alias_class);
}

/// A new variable with these properties and an id of its own. It is no member, and has none.
Var make_variable(Variable properties);
/// A generated local scalar.
Var temporary(std::string name, Type type);
/// A generated local handle for pooled storage, with these bounds.
Var temporary_array(std::string name, Type type, std::vector<Dimension> shape);
int new_label();

Expr integer(std::int64_t value, Type type = Type::I32);
Expr real(double value, Type type = Type::F64);
Expr boolean(bool value);
/// An integer or a real constant, as `type` asks.
Expr number(double value, Type type);
Expr load(Var var, std::vector<Expr> subscripts = {});
Expr address(Var var, std::vector<Expr> subscripts = {});
Expr range(Expr first, Expr last, Expr step);
/// The declared bound if there is one, otherwise Fortran's run-time query.
/// `subscripts` need only be given, and only go as far as needed, for a dimension behind a Link.
Expr lower_bound(const Var& var, int dimension, std::vector<Expr> subscripts = {});
Expr upper_bound(const Var& var, int dimension, std::vector<Expr> subscripts = {});
Expr is_bound(Var handle, std::vector<Expr> subscripts = {});
Expr source_text(Snippet snippet, Type type, std::vector<Expr> operands = {});
Expr absent(Type type);
/// Plain `text` in the notation of a Snippet.
std::string escaped(const std::string& text);
/// The text of a Snippet with its operands put in.
std::string filled_in(const std::string& text, const std::vector<std::string>& operands);
/// Whether upper_bound has one answer for every dimension: not for `double *p`, `x(*)` or behind a Link.
bool has_known_extent(const Var& var, Language language);

Expr convert(Expr value, Type type);
/// Any operation from Op::Select on. Operands of different types are first converted to the wider one.
Expr apply(Op op, std::vector<Expr> operands);
/// `node` with other operands, folded again.
Expr rebuild(const Expr& node, std::vector<Expr> operands);

Expr neg(Expr a);
Expr add(Expr a, Expr b);
Expr sub(Expr a, Expr b);
Expr mul(Expr a, Expr b);
Expr divide(Expr a, Expr b);
Expr add(const Expr& a, std::int64_t constant);
Expr select(Expr condition, Expr then, Expr otherwise);
Expr negation(Expr condition);
Expr both(Expr a, Expr b);

std::optional<std::int64_t> integer_value(const Expr& expr);
bool is_constant(const Expr& expr, double value);
/// Structural equality, and an order that agrees with it. Null is allowed.
bool same(const Expr& a, const Expr& b);
struct ByStructure {
    bool operator()(const Expr& a, const Expr& b) const;
};

/// These two convert `value` to the target's type.
Stmt assign(Expr target, Expr value, Position position = {});
Stmt accumulate(Expr target, Expr value, Position position = {});
Stmt if_then(Expr condition, Block body, Block otherwise = {}, Position position = {});
/// Converts the bounds to the index's type. A null `step` is 1.
Stmt for_loop(Var index, Expr first, Expr last, Expr step, Block body, Position position = {});
Stmt while_loop(Expr condition, Block body, Position position = {});
Stmt call(std::string callee, std::vector<Expr> arguments, Expr result = nullptr, Position position = {});
Stmt call(Runtime service, std::vector<Expr> arguments, Expr result = nullptr);
Stmt allocate_pooled(Var handle, std::vector<Dimension> bounds, bool zeroed);
Stmt free_pooled(Var handle);
Stmt bind(Var handle, Expr storage, Position position = {});
Stmt push(Var tape, Expr value);
Stmt pop(Var tape, Expr target);
Stmt opaque(Snippet snippet, std::vector<Expr> arguments, VarSet written, Effect effect,
            Position position = {});
void append(Block& block, Block more);

} // namespace ebbtide::ir
