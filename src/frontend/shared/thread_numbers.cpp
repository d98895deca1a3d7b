#include "frontend/shared/thread_numbers.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend {
using namespace ir;
namespace {

enum class Query { Number, Count };

const Expr& node_of(Query query) { return query == Query::Number ? thread_number() : thread_count(); }

bool asks(const Stmt& stmt, Query query) {
    return stmt.kind == Kind::Call &&
           stmt.callee == (query == Query::Number ? "omp_get_thread_num" : "omp_get_num_threads");
}

bool has_query(const Block& block, Query query) {
    return any_stmt(block, [&](const Stmt& stmt) {
        bool found = asks(stmt, query);
        for_each_expr(stmt, [&](const Expr& expr) {
            found = found || any_node(expr, [&](const Expr& node) { return node == node_of(query); });
        });
        return found;
    });
}

/// The integers that follow from one query.
class Followers {
public:
    Followers(const Program& program, Query query) : program_(program), query_(query) {
        // Slots first: what is read from one must not be followed in the meantime.
        for (const bool reads_tables : {false, true}) {
            reads_tables_ = reads_tables;
            for (bool grew = true; grew;) {
                const std::size_t known = followers_.size();
                for (const auto& [key, routine] : program.routines) follow(routine);
                grew = followers_.size() > known;
            }
        }
    }

    bool reach(const Expr& expr, const Routine& routine) const {
        if (!expr) return false;
        if (expr == node_of(query_) || (expr->var && followers_.contains(key_of(expr->var, routine))))
            return true;
        if (expr->var && (!reads_tables_ || slots_.contains(expr->var) || expr->op == Op::LowerBound ||
                          expr->op == Op::UpperBound))
            return false;
        return any_reach(expr->operands, routine);
    }

private:
    /// A count that was kept from elsewhere is that of a real team, and not 1.
    std::pair<const Variable*, const Routine*> key_of(const Var& var, const Routine& routine) const {
        const bool is_kept = var->scope == Scope::Global || var->owner || is_array(var);
        return {var.get(), query_ == Query::Count && is_kept ? &routine : nullptr};
    }

    bool any_reach(const std::vector<Expr>& exprs, const Routine& routine) const {
        return std::ranges::any_of(exprs, [&](const Expr& expr) { return reach(expr, routine); });
    }

    void add(const Var& var, const Routine& routine) {
        if (var && is_integer(var->type)) followers_.insert(key_of(var, routine));
    }

    void follow(const Routine& routine) {
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (stmt.target && any_reach(stmt.target->operands, routine)) slots_.insert(stmt.target->var);
            if (stmt.target &&
                (asks(stmt, query_) || (stmt.kind == Kind::Assign && reach(stmt.value, routine))))
                add(stmt.target->var, routine);
            if (stmt.kind == Kind::For && any_reach({stmt.first, stmt.step}, routine))
                add(stmt.index, routine);
            if (const auto callee = program_.routines.find(stmt.callee); callee != program_.routines.end())
                follow_call(stmt, routine, callee->second);
        });
    }

    void follow_call(const Stmt& call, const Routine& caller, const Routine& callee) {
        if (callee.body.empty()) return;
        const auto is_follower = [&](const Var& var) { return followers_.contains(key_of(var, callee)); };
        if (call.target && callee.result && is_follower(callee.result) && leads_out(call, caller, callee))
            add(call.target->var, caller);
        for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k) {
            const Expr& given = call.arguments[k];
            const Var& parameter = callee.parameters[k];
            if (!given) continue;
            if (!is_array(parameter) && reach(given, caller)) {
                add(parameter, callee);
                given_one_.insert(&callee);
            }
            const auto sets_it = [&](const Stmt& stmt) {
                return stmt.target && stmt.target->var == parameter;
            };
            if (given->op == Op::Address && is_follower(parameter) && any_stmt(callee.body, sets_it) &&
                leads_out(call, caller, callee))
                add(given->var, caller);
        }
    }

    /// A helper such as `imin` gives a follower only to the callers that give it one.
    bool leads_out(const Stmt& call, const Routine& caller, const Routine& callee) const {
        return any_reach(call.arguments, caller) || has_query(callee.body, query_) ||
               !given_one_.contains(&callee);
    }

    const Program& program_;
    Query query_;
    bool reads_tables_ = false; ///< Whether `start[id]` follows from `id`.
    std::set<std::pair<const Variable*, const Routine*>> followers_;
    std::set<const Routine*> given_one_;
    VarSet slots_; ///< Arrays in which each thread writes its own part: scratch space, not tables of shares.
};

/// What decides how far a loop runs.
std::vector<Expr> deciders_of(const Stmt& stmt) {
    if (stmt.kind == Kind::For) return {stmt.first, stmt.last, stmt.step};
    if (stmt.kind == Kind::While) return {stmt.value};
    return {};
}

void refuse_fixed_shares(Program& program) {
    const Followers numbers(program, Query::Number);
    const Followers counts(program, Query::Count);
    for (auto& [key, routine] : program.routines)
        any_stmt(routine.body, [&, &routine = routine](const Stmt& stmt) {
            const auto decides = [&](const Followers& followers) {
                return std::ranges::any_of(deciders_of(stmt),
                                           [&](const Expr& expr) { return followers.reach(expr, routine); });
            };
            if (!routine.unsupported.empty() || !decides(numbers) || decides(counts)) return false;
            routine.unsupported.push_back({stmt.position,
                                           "this loop gives each thread a share of the work that does not "
                                           "follow from omp_get_num_threads",
                                           "let OpenMP share out the loop, or compute the shares from "
                                           "omp_get_num_threads() in the region"});
            return true;
        });
}

} // namespace

const Expr& thread_number() {
    static const Expr node = source_text({"0"}, Type::I32);
    return node;
}

const Expr& thread_count() {
    static const Expr node = source_text({"1"}, Type::I32);
    return node;
}

void run_on_one_thread(Program& program) {
    std::vector<Routine*> asking;
    for (auto& [key, routine] : program.routines)
        if (has_query(routine.body, Query::Number) || has_query(routine.body, Query::Count))
            asking.push_back(&routine);
    if (asking.empty()) return;
    refuse_fixed_shares(program);
    for (Routine* routine : asking)
        rewrite(routine->body, [](const Expr& node) {
            return node == thread_number() ? integer(0) : node == thread_count() ? integer(1) : node;
        });
}

} // namespace ebbtide::frontend
