#include "driver/explain/read_code.h"

#include "analysis/calls.h"
#include "driver/explain/spelling.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/accounts/accounts.h"

#include <algorithm>
#include <utility>

namespace ebbtide::driver::explain {
using namespace ir;
namespace {

const std::string serial = "serial: ";

template <class T> void add_once(std::vector<T>& list, T item) {
    if (std::ranges::count(list, item) == 0) list.push_back(std::move(item));
}

using Statements = std::vector<const Stmt*>;

void for_each_within(const Statements& statements, const std::function<void(const Stmt&)>& visit) {
    for (const Stmt* stmt : statements) {
        visit(*stmt);
        for_each_stmt(stmt->body, visit);
        for_each_stmt(stmt->otherwise, visit);
    }
}

/// Loops that only save, copy or clear arrays serve a source loop, but are not that loop.
bool does_work_of(const Statements& statements, const Part& part) {
    // The loops that derivation adds to copy an array say so in a remark.
    const bool may_be_copy = !statements.front()->account->verdict->remark.empty();
    bool works = false;
    for_each_within(statements, [&](const Stmt& stmt) {
        works |= analysis::calls_routine(stmt) ||
                 (stmt.index && part.index && !stmt.index->generated && stmt.index->name == part.index->name);
        if (stmt.kind != Kind::Assign || !(is_array(stmt.target->var) || is_real(stmt.target->type))) return;
        const Var& target = stmt.target->var;
        const bool only_serves = stmt.value->op == Op::Real
                                     ? target->holds_derivative
                                     : stmt.value->op == Op::Load && target->generated && may_be_copy;
        const bool has_own_position = stmt.account && stmt.account->position.column != part.position.column;
        works |= stmt.accumulate || !only_serves || has_own_position;
    });
    return works;
}

class Reader {
public:
    Reader(const Program& program, const Routine& routine, const std::function<Section&(int)>& section_of)
        : program_(program), routine_(routine), section_of_(section_of) {}

    void run() {
        read(routine_.body, nullptr, false);
        for (const Scheduled& loop : scheduled_)
            if (const Account& account = *loop.statements.front()->account;
                does_work_of(loop.statements, account.ledger->parts[account.part]))
                add_run(loop, account);
        for (const auto& [where, host] : hosts_) {
            const auto& [section, sweep] = where;
            const auto is_own = [&](const Run& run) {
                return run.sweep == sweep && run.routine == routine_.name;
            };
            if (std::ranges::none_of(section->runs, is_own))
                section->runs.push_back({.sweep = sweep, .routine = routine_.name, .within = host});
        }
    }

private:
    /// What the ladder put in the place of one loop. Later passes may have moved the statements apart.
    struct Scheduled {
        Statements statements;
        bool is_interleaved = false;
    };

    void add_run(const Scheduled& loop, const Account& account) {
        const Statements& statements = loop.statements;
        const Verdict& verdict = *account.verdict;
        Run run{account.sweep, routine_.name, verdict.rung, verdict.obstacles, verdict.parts};
        std::erase_if(run.obstacles, [&](const auto& obstacle) { return obstacle.first >= run.rung; });
        std::ranges::sort(run.obstacles);
        if (const std::string cause = cause_of_order(verdict.remark);
            run.rung == Rung::Serial && run.obstacles.empty())
            run.obstacles.emplace_back(Rung::Parallel, cause.empty() ? "its iterations are ordered" : cause);
        else if (run.rung == Rung::Serial && !verdict.may_thread)
            run.notes.emplace_back("the other rungs need threads, and this loop is to start none");
        for (const std::string& piece : split(verdict.remark, ";"))
            if (const std::string note = trimmed(piece);
                !note.starts_with(serial) && !note.ends_with("reversed"))
                add_once(run.notes, note);
        for_each_within(statements, [&](const Stmt& stmt) {
            // The loops inside a serial one have verdicts of their own.
            if (run.rung == Rung::Serial) return;
            run.has_simd |= stmt.parallel.simd;
            if (!stmt.parallel.threads || std::exchange(run.has_threads, true)) return;
            if (stmt.parallel.threads_if)
                run.threads_if = spelled(stmt.parallel.threads_if, routine_.language);
        });
        for (const Stmt* stmt : statements)
            if (run.has_threads && run.threads_if.empty() && stmt->kind == Kind::If &&
                !stmt->otherwise.empty())
                run.threads_if = spelled(stmt->value, routine_.language);
        if (loop.is_interleaved) {
            run.has_threads = true;
            run.notes.emplace_back(
                "interleaved with its neighbours, a few rows apart, so that shared arrays stay in the cache");
        }
        add_once(section_of_(account.part).runs, std::move(run));
    }

    void note_scheduled(const Stmt& stmt, bool is_on_threads) {
        const Verdict& verdict = *stmt.account->verdict;
        const auto [place, is_new] = places_.try_emplace(&verdict, scheduled_.size());
        Scheduled& loop = is_new ? scheduled_.emplace_back() : scheduled_[place->second];
        loop.statements.push_back(&stmt);
        // Interleaving makes a row of a threaded loop, within a loop that has the threads instead.
        loop.is_interleaved |= is_on_threads && stmt.kind == Kind::If && verdict.may_thread;
    }

    void note_reads(const Stmt& stmt, Section& section) const {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                const Var& var = node->var;
                if (node->op == Op::Load && is_array(var) && is_real(var->type) && !var->generated &&
                    !root_of(var)->generated && !var->holds_derivative && var->scope != Scope::Constant)
                    add_once(section.reread, var->name);
            });
        });
    }

    void note_replay(const Stmt& stmt, Section& section) const {
        Recomputed again{.position = stmt.account->position, .is_call = analysis::calls_routine(stmt)};
        if (again.is_call)
            again.name = program_.routines.at(stmt.callee).name;
        else if (stmt.kind == Kind::Assign && is_real(stmt.target->type) && stmt.value->op != Op::Real)
            again.name = stmt.target->var->name;
        const auto is_twin = [&](const Recomputed& other) {
            return other.name == again.name && other.position.line == again.position.line;
        };
        if (!again.name.empty() && std::ranges::none_of(section.recomputed, is_twin))
            section.recomputed.push_back(again);
    }

    /// `host` is the account of the innermost loop around the statement.
    void read_simple(const Stmt& stmt, const Account* host) {
        const Account& account = *stmt.account;
        Section& section = section_of_(account.part);
        section.is_time_loop |= stmt.runtime == Runtime::OpenLoop;
        if (stmt.runtime == Runtime::LimitCheckpoints)
            section.checkpoint_limit = spelled(stmt.arguments[1], routine_.language);
        section.is_steady |= stmt.runtime == Runtime::OpenIteration;
        if (account.sweep == Sweep::Replay) note_replay(stmt, section);
        if (account.sweep == Sweep::Replay || account.sweep == Sweep::Reverse) note_reads(stmt, section);
        if (host == nullptr || account.sweep == Sweep::Replay || stmt.kind != Kind::Assign) return;
        const std::vector<Part>& parts = account.ledger->parts;
        for (int part = account.part;
             parts[part].parent >= 0 && !transform::lies_in(*account.ledger, host->part, part);
             part = parts[part].parent)
            hosts_.try_emplace({&section_of_(part), account.sweep}, parts[host->part].position.line);
    }

    void read(const Block& block, const Account* host, bool is_on_threads) {
        for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
            const Account* account = stmt->account.get();
            if (account == nullptr || transform::replays_steps(*stmt)) continue;
            const Part& part = account->ledger->parts[account->part];
            if (const Position& at = account->position; at.file)
                section_of_(account->part).lines.emplace(*at.file, at.line);
            const Account* inner_host = host;
            if (account->verdict && part.parent >= 0) {
                // The inner loops of an array statement, and the branches of a loop, tell nothing new.
                const bool is_inner =
                    host != nullptr && host->verdict && host->sweep == account->sweep &&
                    (host == account || (host->verdict->rung != Rung::Serial &&
                                         &section_of_(host->part) == &section_of_(account->part)));
                if (!is_inner && account->sweep != Sweep::Boundary) note_scheduled(*stmt, is_on_threads);
                inner_host = account;
            } else if (stmt->kind == Kind::While && part.parent >= 0 &&
                       (host == nullptr || host->part != account->part)) {
                add_once(section_of_(account->part).runs, {account->sweep,
                                                           routine_.name,
                                                           Rung::Serial,
                                                           {{Rung::Parallel, "its iterations are ordered"}}});
                inner_host = account;
            }
            if (stmt->body.empty() && stmt->otherwise.empty()) {
                read_simple(*stmt, host);
                continue;
            }
            read(stmt->body, inner_host, is_on_threads || stmt->parallel.threads);
            read(stmt->otherwise, inner_host, is_on_threads);
        }
    }

    const Program& program_;
    const Routine& routine_;
    const std::function<Section&(int)>& section_of_;
    std::vector<Scheduled> scheduled_;
    std::map<const Verdict*, std::size_t> places_; ///< Among those.
    std::map<std::pair<Section*, Sweep>, int> hosts_;
};

} // namespace

void read_code(const Program& derived, const Routine& routine,
               const std::function<Section&(int)>& section_of) {
    Reader(derived, routine, section_of).run();
}

std::string cause_of_order(const std::string& remark) {
    const std::size_t start = remark.rfind(serial);
    if (start == std::string::npos) return "";
    const std::string rest = remark.substr(start + serial.size());
    return rest.substr(0, rest.find(';'));
}

} // namespace ebbtide::driver::explain
