#include "transform/profile/profile.h"

#include "analysis/accesses.h"
#include "analysis/call_graph.h"
#include "analysis/calls.h"
#include "analysis/polynomial.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/accounts/accounts.h"
#include "transform/accounts/stores.h"
#include "transform/prepare/loop_indices.h"
#include "transform/rules/stop.h"

#include <algorithm>
#include <filesystem>
#include <span>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// As in enum ebbtide_profile_sweep.
constexpr int as_a_whole = 4;
int code_of(Sweep sweep) { return sweep == Sweep::Replay ? 1 : sweep == Sweep::Reverse ? 2 : 0; }

bool has(const Stmt& stmt, const std::function<bool(const Stmt&)>& test) {
    return test(stmt) || any_stmt(stmt.body, test) || any_stmt(stmt.otherwise, test);
}

bool has_threads(const Stmt& stmt) {
    return has(stmt, [](const Stmt& inner) { return inner.parallel.threads; });
}

bool is_timed_whole(const Stmt& stmt) {
    return stmt.parallel.threads || stmt.parallel.simd || (stmt.parallel.independent && !has_threads(stmt));
}

bool may_be_long(const Stmt& stmt) {
    constexpr std::int64_t few = 16;
    return stmt.kind == Kind::While ||
           (stmt.kind == Kind::For &&
            constant_value(analysis::Polynomial(trip_count(stmt))).value_or(few + 1) > few);
}

/// Whether its iterations are points or rows, rather than the steps of a time loop.
bool walks_data(const Stmt& loop) {
    const auto is_indexed = [&](const Expr& node) {
        return node->var && !node->operands.empty() && variables_of(node).contains(loop.index);
    };
    const auto is_step = [](const Stmt& stmt) {
        return stmt.runtime == Runtime::BeginStep || stmt.runtime == Runtime::MustReplay;
    };
    return loop.index && !any_stmt(loop.body, is_step) && any_stmt(loop.body, [&](const Stmt& stmt) {
               bool found = false;
               for_each_expr(stmt, [&](const Expr& expr) { found = found || any_node(expr, is_indexed); });
               return found;
           });
}

/// The rows of the report. All copies of one source loop share theirs.
class Sites {
public:
    int at(const Position& position, const std::string& words) {
        const std::string file = position.file ? *position.file : "";
        const auto [known, is_new] = numbers_.try_emplace({file, position.line, words}, names.size());
        if (is_new)
            names.push_back(std::filesystem::path(file).filename().string() + ":" +
                            std::to_string(position.line) + " " + words);
        return known->second;
    }

    std::vector<std::string> names;

private:
    std::map<std::tuple<std::string, int, std::string>, int> numbers_;
};

struct Shared {
    const Program& program;
    Mode mode;
    std::set<std::string> derived;
    analysis::Keys costly; ///< Routines that reach a loop, or code without source.
    Sites sites;
    std::set<std::string> wanted; ///< Those that are called from outside the loops that are timed whole.
};

class Instrumenter {
public:
    Instrumenter(Shared& shared, Routine& routine)
        : shared_(shared), routine_(routine), stores_(find_stores(routine, shared.mode)) {}

    /// Runs `ending` wherever the routine returns.
    void run(bool is_head, Block beginning, const Block& ending) {
        Block body = instrument(routine_.body, {.times_all = is_head});
        Block last;
        for (const auto& [cell, counter] : counters_) {
            beginning.push_back(assign(load(counter), integer(0, Type::I64)));
            last.push_back(
                call(Runtime::ProfileStore, {integer(cell.first), integer(cell.second), load(counter)}));
        }
        append(last, ending);
        const bool ends_in_return = !body.empty() && body.back().kind == Kind::Return;
        for_each_block(body, [&](Block& block) {
            if (!block.empty() && block.back().kind == Kind::Return)
                block.insert(block.end() - 1, last.begin(), last.end());
        });
        append(beginning, std::move(body));
        if (!ends_in_return) append(beginning, std::move(last));
        routine_.body = std::move(beginning);
    }

private:
    /// What is being timed where a block stands.
    struct Context {
        int site = -1; ///< -1 if that is up to the routine's caller.
        int part = -1;
        Sweep sweep = Sweep::Forward;
        bool is_in_row = false; ///< The loop around it walks data, so a clock in each iteration would tell.
        bool times_all = false;
    };

    /// The lines of other loops that were fused or interleaved with this one.
    static std::string companions(std::span<const Stmt> run, const Account& own) {
        const Ledger& ledger = *own.ledger;
        std::set<int> lines;
        const auto note = [&](const Stmt& stmt) {
            if (!stmt.account || lies_in(ledger, stmt.account->part, own.part)) return;
            int other = -1;
            for (int part = stmt.account->part; part >= 0 && !lies_in(ledger, own.part, part);
                 part = ledger.parts[part].parent)
                other = part;
            if (other >= 0 && ledger.parts[other].parent >= 0)
                lines.insert(ledger.parts[other].position.line);
        };
        for (const Stmt& stmt : run) for_each_stmt(stmt.body, note);
        lines.erase(ledger.parts[own.part].position.line);
        std::string words;
        for (const int line : lines)
            words += (words.empty() ? ", run together with line " : ", ") + std::to_string(line);
        return words;
    }

    int site_of(const Account& account, std::span<const Stmt> run = {}) {
        const Part& part = account.ledger->parts[account.part];
        const std::string words = account.sweep == Sweep::Boundary ? "copies and zeros around the sweeps"
                                  : part.parent < 0                ? "outside loops"
                                  : !part.index                    ? "while loop"
                                  : part.index->generated
                                      ? "loop" + companions(run, account)
                                      : "loop over " + part.index->name + companions(run, account);
        return shared_.sites.at(part.position, words);
    }

    bool deserves_clock(std::span<const Stmt> run, const Context& context) const {
        const Account& account = *run.front().account;
        if (std::ranges::any_of(run,
                                [](const Stmt& stmt) { return is_jump(stmt) || analysis::leaves(stmt); }))
            return false;
        if (context.times_all) return true;
        const bool is_routine = account.ledger->parts[account.part].parent < 0;
        if (context.site < 0 ? is_routine : account.part == context.part && account.sweep == context.sweep)
            return false;
        const auto is_nest = [](const Stmt& stmt) {
            return may_be_long(stmt) && (any_stmt(stmt.body, may_be_long) || stmt.parallel.threads);
        };
        const auto is_heavy = [&](const Stmt& stmt) {
            return (context.is_in_row ? is_nest(stmt) : may_be_long(stmt)) || replays_steps(stmt) ||
                   (is_loop(stmt) && any_stmt(stmt.body, analysis::calls_routine));
        };
        return std::ranges::any_of(run, [&](const Stmt& stmt) { return has(stmt, is_heavy); });
    }

    static void add_timed(Block& out, int site, int how, Block code) {
        out.push_back(call(Runtime::ProfileEnter, {integer(site), integer(how)}));
        append(out, std::move(code));
        out.push_back(call(Runtime::ProfileLeave, {}));
    }

    /// The addition to a counter for what the statement stores, if it does.
    std::optional<Stmt> counting(const Stmt& stmt, const Context& context) {
        const auto found = stores_.find(&stmt);
        if (found == stores_.end() || !stmt.account) return std::nullopt;
        const Store& store = found->second;
        if (store.holding == Holding::Work || store.holding == Holding::Boundary || store.unit == 0)
            return std::nullopt;
        const Account& account = *stmt.account;
        const bool is_own_row =
            context.site < 0 || (account.part != context.part && !context.is_in_row && stmt.pooled);
        const int site = is_own_row ? site_of(account) : context.site;
        Var& counter = counters_[{site, code_of(account.sweep)}];
        if (!counter) counter = temporary("bytes_stored", Type::I64);
        Expr bytes = integer(store.unit, Type::I64);
        for (const Expr& extent : store.extents)
            bytes = mul(bytes, apply(Op::Max, {extent, integer(0, Type::I64)}));
        return assign(load(counter), add(load(counter), bytes));
    }

    void add_statement(const Stmt& stmt, const Context& context, Block& out) {
        if (std::optional<Stmt> count = counting(stmt, context)) out.push_back(std::move(*count));
        const auto calls_derived = [&](const Stmt& inner) { return shared_.derived.contains(inner.callee); };
        const int sweep = stmt.account ? code_of(stmt.account->sweep) : 0;
        if (is_timed_whole(stmt)) {
            // Its callees would be timed on one of the threads only.
            if (!stmt.account || !any_stmt(stmt.body, calls_derived)) return out.push_back(stmt);
            return add_timed(out, context.site < 0 ? site_of(*stmt.account) : context.site,
                             sweep | as_a_whole, {stmt});
        }
        if (calls_derived(stmt)) {
            shared_.wanted.insert(stmt.callee);
        } else if (shared_.costly.contains(stmt.callee) && !context.is_in_row && stmt.account) {
            const std::string& name = shared_.program.routines.at(stmt.callee).name;
            return add_timed(out, shared_.sites.at(stmt.account->position, "call of " + name), sweep, {stmt});
        }
        Context inside = context;
        inside.times_all = false;
        if (is_loop(stmt)) inside.is_in_row = walks_data(stmt);
        Block body = instrument(stmt.body, inside);
        Block otherwise = instrument(stmt.otherwise, inside);
        out.push_back(stmt);
        out.back().body = std::move(body);
        out.back().otherwise = std::move(otherwise);
    }

    /// Neighbours that were made for one loop and one sweep share a clock.
    Block instrument(const Block& block, const Context& context) {
        Block out;
        for (auto first = block.begin(); first != block.end();) {
            const auto& account = first->account;
            const auto end = std::find_if(first + 1, block.end(), [&](const Stmt& stmt) {
                return !account || !stmt.account || stmt.account->part != account->part ||
                       stmt.account->sweep != account->sweep || is_jump(stmt);
            });
            const std::span<const Stmt> run(first, end);
            first = end;
            const bool is_timed = account && deserves_clock(run, context);
            const Context inside =
                is_timed ? Context{site_of(*account, run), account->part, account->sweep, context.is_in_row}
                         : context;
            Block code;
            for (const Stmt& stmt : run) add_statement(stmt, inside, is_timed ? code : out);
            if (is_timed) add_timed(out, inside.site, code_of(inside.sweep), std::move(code));
        }
        return out;
    }

    Shared& shared_;
    Routine& routine_;
    const Stores stores_;
    std::map<std::pair<int, int>, Var> counters_; ///< By site and sweep.
};

Expr text_of(const std::string& words, Language language) {
    return source_text({string_literal(words, language) + (language == Language::C ? "" : "//achar(0)")},
                       Type::Object);
}

/// The runtime asks for the names once.
Block opening(const Routine& head, const std::vector<std::string>& names) {
    const Expr is_new = load(temporary("names_wanted", Type::I32));
    Block naming;
    for (const std::string& name : names)
        naming.push_back(
            call(Runtime::ProfileName, {integer(std::ssize(naming)), text_of(name, head.language)}));
    return {
        call(Runtime::ProfileOpen, {text_of(head.name, head.language), integer(std::ssize(names))}, is_new),
        if_then(apply(Op::NotEqual, {is_new, integer(0)}), std::move(naming))};
}

} // namespace

void add_profile(Program& program, const std::string& head, Mode mode) {
    const std::vector<std::string> keys = derived_routines(program, head);
    Shared shared{program, mode, {keys.begin(), keys.end()}};
    shared.costly = analysis::routines_reaching(program, [](const Routine& routine) {
        return !analysis::has_body(routine) || any_stmt(routine.body, may_be_long);
    });
    for (const std::string& key : keys) settle_accounts(program.routines.at(key).body);

    Routine& top = program.routines.at(head);
    // The runtime charges site 0 with whatever no other takes.
    shared.sites.at(top.position, "outside loops");
    Instrumenter(shared, top).run(true, {}, {call(Runtime::ProfileClose, {})});
    for (std::set<std::string> done{head}; !std::ranges::includes(done, shared.wanted);)
        for (auto key = keys.rbegin(); key != keys.rend(); ++key)
            if (shared.wanted.contains(*key) && done.insert(*key).second)
                Instrumenter(shared, program.routines.at(*key)).run(false, {}, {});
    const Block open = opening(top, shared.sites.names);
    top.body.insert(top.body.begin(), open.begin(), open.end());
}

} // namespace ebbtide::transform
