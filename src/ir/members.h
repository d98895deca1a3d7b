// Records and inner handles. docs/ir.md explains the model.
//
// `mesh(b)%cell(i)%mom` is element [b, i] of the variable `mesh%cell%mom`: the member `mom` of the member
// `cell` of `mesh`. A member has its owner's dimensions and then its field's, so to most passes it is one
// more array. Only the printers spell it through its owner. Its shadow is an ordinary variable of the same
// shape.
#pragma once

#include "ir/ir.h"

#include <functional>

namespace ebbtide::ir {

/// The one variable that stands for `field` in every element of `owner`. The field may be an extension's.
Var member(const Var& owner, const Var& field);
/// Turns `var`, which has the right shape already, into that member.
void make_member(const Var& var, const Var& owner, const Var& field);
/// Those that exist so far, and theirs, owners first.
std::vector<Var> members_of(const Var& owner);
/// The outermost owner, or `var`.
const Var& root_of(const Var& var);
/// The member of `to` that `var` is of `from`; `to` itself if `var` is `from`.
Var counterpart(const Var& var, const Var& from, const Var& to);
bool is_within(const Var& var, const Var& owner);

/// The dimensions that one handle or plain array spans: from `first` up to, but without, `end`.
struct Level {
    std::size_t first = 0;
    std::size_t end = 0;
    Storage storage = Storage::Value;
};
Level level_of(const Var& var, std::size_t dimension);
/// The handle that an Address names, if it names one.
std::optional<Level> handle_at(const Expr& address);

/// Whether its elements do not lie side by side, as those of `cells[i].rho` or behind a Link. Only the
/// innermost field of such a variable, or its last level, may be pointed at or passed as an array.
bool is_scattered(const Var& var);
/// Whether this Allocate, Free, Bind, Push or Pop only repeats, for a member, what another statement does to
/// its owner. It tells analyses what happens, and derivation what to do to the shadow; it is not printed.
bool is_implied(const Stmt& stmt);

/// Runs `body` for each choice of the subscripts of `var` from `prefix` up to dimension `end`, in loops that
/// skip null handles. Needs: upper_bound can answer for those dimensions.
Block for_each_row(const Var& var, std::vector<Expr> prefix, std::size_t end,
                   const std::function<Block(const std::vector<Expr>&)>& body);

} // namespace ebbtide::ir
