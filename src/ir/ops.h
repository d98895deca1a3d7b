// The names of operations and types, and what each operation takes.
#pragma once

#include "ir/ir.h"

#include <optional>
#include <string_view>

namespace ebbtide::ir {

/// The types that an operation's operands may have.
enum class Domain { Any, Number, Real, Integer, Bool };

struct OpInfo {
    Op op;
    std::string_view name; ///< In the text form. Those from Op::Sqrt on are also the C library's.
    int arity;             ///< -1 if it varies.
    Domain domain;
    std::string_view symbol = {}; ///< Its prefix or infix operator, if it has one.
    int precedence = 0;           ///< Of `symbol`, as in C; higher binds tighter.
};

const OpInfo& info(Op op);
std::optional<Op> op_named(std::string_view name);
std::optional<Op> op_with_symbol(std::string_view symbol, int arity);
bool admits(Domain domain, Type type);

std::string_view name_of(Type type);
std::optional<Type> type_named(std::string_view name);

inline bool is_range(const Expr& expr) { return expr && expr->op == Op::Range; }

} // namespace ebbtide::ir
