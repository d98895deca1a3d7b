// Passes copy the accounts of the statements that they copy. These functions find those of the others.
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/accounts/accounts.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

using Entry = std::shared_ptr<const Account>;

Entry in_sweep(const Entry& account, Sweep sweep) {
    if (!account || (account->sweep == sweep && !account->verdict)) return account;
    return std::make_shared<const Account>(Account{account->ledger, account->part, account->position, sweep});
}

Entry first_account(const Block& block) {
    Entry found;
    any_stmt(block, [&](const Stmt& stmt) { return (found = stmt.account) != nullptr; });
    return found;
}

/// For what belongs to the routine of `inner`, and to none of its statements.
Entry routine_account(const Entry& inner, Sweep sweep) {
    const std::vector<Part>& parts = inner->ledger->parts;
    int part = inner->part;
    while (parts[part].parent >= 0) part = parts[part].parent;
    return std::make_shared<const Account>(Account{inner->ledger, part, parts[part].position, sweep});
}

bool is_compound(const Stmt& stmt) { return !stmt.body.empty() || !stmt.otherwise.empty(); }

bool holds_reverse(const Stmt& stmt) {
    const auto is_reverse = [](const Stmt& inner) {
        return inner.account && inner.account->sweep == Sweep::Reverse;
    };
    return any_stmt(stmt.body, is_reverse) || any_stmt(stmt.otherwise, is_reverse);
}

/// The account of a rebuilt loop or branch: the outermost loop at its position, among those around what it
/// holds.
Entry account_from_contents(const Stmt& stmt, const Entry& parent) {
    Entry inner = first_account(stmt.body);
    if (!inner) inner = first_account(stmt.otherwise);
    if (!inner) return nullptr;
    const std::vector<Part>& parts = inner->ledger->parts;
    const auto is_here = [&](int part) {
        return parts[part].position.line == stmt.position.line &&
               parts[part].position.column == stmt.position.column;
    };
    int part = parent && !is_loop(stmt) ? parent->part : inner->part;
    for (int outer = inner->part; parts[outer].parent >= 0; outer = parts[outer].parent)
        if (is_here(outer)) part = outer;
    return std::make_shared<const Account>(Account{inner->ledger, part,
                                                   stmt.position.file ? stmt.position : inner->position,
                                                   holds_reverse(stmt) ? Sweep::Reverse : inner->sweep});
}

/// A value is saved or prepared before the statement that it serves, and brought back after it.
void settle(Block& block, const Entry& parent) {
    for (Stmt& stmt : block)
        if (!stmt.account && is_compound(stmt) && !(parent && parent->verdict))
            stmt.account = account_from_contents(stmt, parent);
    const auto spread = [](const auto& begin, const auto& end, bool to_pops) {
        Entry neighbour;
        for (auto stmt = begin; stmt != end; ++stmt)
            if (stmt->account)
                neighbour = stmt->account;
            else if (neighbour && !is_compound(*stmt) && (stmt->kind == Kind::Pop) == to_pops)
                stmt->account = in_sweep(neighbour, neighbour->sweep);
    };
    spread(block.rbegin(), block.rend(), false);
    spread(block.begin(), block.end(), true);
    Entry fallback = parent ? in_sweep(parent, parent->sweep) : nullptr;
    for (Stmt& stmt : block) {
        if (!stmt.account) stmt.account = fallback;
        if (!parent && stmt.account) fallback = routine_account(stmt.account, stmt.account->sweep);
        settle(stmt.body, stmt.account);
        settle(stmt.otherwise, stmt.account);
    }
}

/// A loop or a branch of the reverse sweep is a replay if it holds nothing else.
void mark_replays(Block& reverse, bool is_replayed) {
    for (Stmt& stmt : reverse) {
        const bool replays_steps =
            stmt.kind == Kind::While && !stmt.body.empty() && stmt.body.back().runtime == Runtime::MustReplay;
        mark_replays(stmt.body, is_replayed || replays_steps);
        mark_replays(stmt.otherwise, is_replayed);
        if (is_replayed || replays_steps)
            stmt.account = in_sweep(stmt.account, Sweep::Replay);
        else if (stmt.account && stmt.account->sweep == Sweep::Forward)
            stmt.account = in_sweep(stmt.account, holds_reverse(stmt) ? Sweep::Reverse : Sweep::Replay);
    }
}

} // namespace

void charge(Block& forward, Block& reverse, const Stmt& original) {
    if (!original.account) return;
    for (Stmt& stmt : forward)
        if (!stmt.account) stmt.account = original.account;
    const Entry reversed = in_sweep(original.account, Sweep::Reverse);
    if (!is_compound(original)) return for_each_stmt(reverse, [&](Stmt& stmt) { stmt.account = reversed; });
    for (Stmt& stmt : reverse)
        if (!stmt.account || stmt.account == original.account) stmt.account = reversed;
}

void settle_sweeps(Block& forward, Block& reverse, const Routine& original) {
    const Entry any = original.body.empty() ? nullptr : original.body.front().account;
    if (!any) return;
    settle(forward, routine_account(any, Sweep::Forward));
    // What a replay stores and reverses is new, so it must not take after its neighbours.
    const std::function<void(Block&, const Entry&)> fill = [&](Block& block, const Entry& parent) {
        for (Stmt& stmt : block) {
            if (!stmt.account) stmt.account = parent;
            const Entry inside = holds_reverse(stmt) ? in_sweep(stmt.account, Sweep::Reverse) : stmt.account;
            fill(stmt.body, inside);
            fill(stmt.otherwise, inside);
        }
    };
    fill(reverse, routine_account(any, Sweep::Reverse));
    mark_replays(reverse, false);
}

void settle_boundary(Program& derived, const std::string& head) {
    Block& body = derived.routines.at(head).body;
    const Entry any = first_account(body);
    if (!any) return;
    const Entry boundary = routine_account(any, Sweep::Boundary);
    const Stmt* next = nullptr;
    for (auto stmt = body.rbegin(); stmt != body.rend(); next = &*stmt++) {
        if (!stmt->account) stmt->account = account_from_contents(*stmt, nullptr);
        const bool serves_next = next && stmt->position.file && next->position.line == stmt->position.line;
        if (!stmt->account) stmt->account = serves_next ? next->account : boundary;
    }
    for (auto& [key, routine] : derived.routines)
        if (routine.origin == Origin::Generated)
            settle(routine.body, first_account(routine.body) ? nullptr : boundary);
}

void settle_accounts(Block& body) {
    if (first_account(body)) settle(body, nullptr);
}

void note_verdict(Block& scheduled, const Entry& loop, Verdict verdict) {
    if (!loop) return;
    Account account = *loop;
    account.verdict = std::make_shared<const Verdict>(std::move(verdict));
    const auto decided = std::make_shared<const Account>(std::move(account));
    const std::function<void(Block&)> note = [&](Block& block) {
        for (Stmt& stmt : block) {
            stmt.account = decided;
            if (stmt.kind != Kind::If) continue;
            note(stmt.body);
            note(stmt.otherwise);
        }
    };
    note(scheduled);
}

bool lies_in(const Ledger& ledger, int part, int outer) {
    while (part > outer) part = ledger.parts[part].parent;
    return part == outer;
}

} // namespace ebbtide::transform
