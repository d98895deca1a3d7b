// Keeps the accounts of ir/account.h as statements are derived and rearranged. Every function but the first
// two does nothing to code that has none.
#pragma once

#include "ir/account.h"

namespace ebbtide::analysis {
class ActivityAnalysis;
struct ActivityContext;
} // namespace ebbtide::analysis

namespace ebbtide::transform {

/// Asks for an explanation of the next derivative of `source`. The ledger is filled as that is made.
std::shared_ptr<ir::Ledger> request_accounts(ir::Program& source);

/// Gives every statement of `prepared` an account, if `source` asks for that or the derivative is profiled.
/// Needs: mark_parallel_loops.
void open_accounts(ir::Program& prepared, const std::string& head, const ir::Program& source,
                   bool is_profiled);

/// Notes which variables of `routine` get derivatives, and the statements that connect them.
void note_version(const ir::Program& program, const ir::Routine& routine,
                  const analysis::ActivityAnalysis& activity, const analysis::ActivityContext& context,
                  const ir::VarSet& active);

/// Charges the new statements of a piece of each sweep to the `original` that they were made for.
void charge(ir::Block& forward, ir::Block& reverse, const ir::Stmt& original);

/// Completes the accounts of a routine's two sweeps. Forward code in the reverse one is a replay.
void settle_sweeps(ir::Block& forward, ir::Block& reverse, const ir::Routine& original);

/// What derivation has put around the sweeps belongs to no statement of the original.
void settle_boundary(ir::Program& derived, const std::string& head);

/// Gives each statement that a pass has made the account of what it holds, or of its neighbour.
void settle_accounts(ir::Block& body);

/// Notes `verdict` on the statements that stand for a loop with this account.
void note_verdict(ir::Block& scheduled, const std::shared_ptr<const ir::Account>& loop, ir::Verdict verdict);

/// Whether `part` is `outer` or lies in it.
bool lies_in(const ir::Ledger& ledger, int part, int outer);

} // namespace ebbtide::transform
