// Each nest follows the one before it a few rows behind, and finds its operands still in the cache.
//
// A block of rows cannot finish the later nests near its ends, where they need a neighbour's rows. Those
// seams are done in a second round. Every element sees its operations in the same order as before.
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/fusion.h"
#include "transform/schedule/slice.h"
#include "transform/schedule/threads.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

constexpr std::size_t most_stages = 8;
constexpr std::int64_t longest_lag = 4;
constexpr std::int64_t most_blocks = 32;

/// How a nest uses an array.
struct Rows {
    bool written = false;
    /// If every access has the outer index plus a constant in one dimension: which, and those constants.
    std::optional<std::size_t> dimension;
    std::int64_t least = 0, greatest = 0;
};

struct Stage {
    Stmt loop;
    Expr guard;
    VarMap<Rows> uses;
};

VarMap<Rows> rows_used(const Stmt& loop, const Site& site) {
    VarMap<Rows> uses;
    for (const Access& access : shared_accesses(site.program, loop)) {
        Rows own;
        for (std::size_t d = access.subscripts.size(); d-- > 0;)
            if (const Expr& subscript = access.subscripts[d])
                if (const auto offset = constant_value(Polynomial(subscript) - Polynomial(load(loop.index))))
                    own = {false, d, *offset, *offset};
        Rows& rows = uses.try_emplace(access.var, own).first->second;
        rows = {rows.written || access.mode != Mode::Read,
                rows.dimension == own.dimension ? own.dimension : std::nullopt,
                std::min(rows.least, own.least), std::max(rows.greatest, own.greatest)};
    }
    return uses;
}

struct Pipeline {
    std::vector<Stage> stages;
    Block before, after;  ///< The allocations and frees that stood among the stages.
    std::int64_t lag = 1; ///< Rows of two stages that are further apart have nothing to do with each other.
    VarSet named, written, privates;
    bool first_shares = false, last_shares = false; ///< An array with another stage.

    /// Takes the statement in if it can; otherwise the pipeline is left in no particular state.
    bool take(const Stmt& stmt, const Expr& guard, const Site& site) {
        VarSet read;
        for_each_expr(stmt, [&](const Expr& expr) { collect_variables(expr, read); });
        if (stmt.kind != Kind::Free && (intersects(read, written) || intersects(read, privates)))
            return false;
        if (stmt.kind == Kind::If)
            return stmt.otherwise.empty() && is_constant(guard, 1) && has_only_own_storage(stmt.body) &&
                   std::ranges::all_of(stmt.body,
                                       [&](const Stmt& inner) { return take(inner, stmt.value, site); });
        if (stmt.kind == Kind::Free || (stmt.kind == Kind::Allocate && !named.contains(stmt.target->var))) {
            (stmt.kind == Kind::Free ? after : before).push_back(stmt);
            named.insert(stmt.target->var);
            return true;
        }
        return stmt.parallel.threads && is_constant(stmt.step, 1) && stages.size() < most_stages &&
               is_plain(stmt.body) && any_stmt(stmt.body, is_loop) &&
               (is_constant(guard, 1) || has_safe_header(stmt)) &&
               take_stage({stmt, guard, rows_used(stmt, site)});
    }

private:
    static bool has_safe_header(const Stmt& stmt) {
        bool safe = true;
        for_each_expr(stmt, [&](const Expr& expr) {
            safe &= is_safe_early(expr) && !any_node(expr, [](const Expr& node) {
                        return node->op == Op::LowerBound || node->op == Op::UpperBound;
                    });
        });
        return safe;
    }

    /// Whether the branch frees what it allocates and nothing else, so that both can be done regardless.
    static bool has_only_own_storage(const Block& branch) {
        VarSet allocated;
        for (const Stmt& stmt : branch) {
            if (stmt.kind == Kind::Allocate &&
                (!has_safe_header(stmt) || !allocated.insert(stmt.target->var).second))
                return false;
            if (stmt.kind == Kind::Free && allocated.erase(stmt.target->var) == 0) return false;
        }
        return allocated.empty();
    }

    bool take_stage(Stage stage) {
        VarSet own = stage.loop.parallel.privates;
        own.insert(stage.loop.index);
        last_shares = false;
        for (const Stage& earlier : stages) {
            // Nests of different sizes, such as a grid and its face, gain nothing and need their own tests.
            if (earlier.loop.index->type != stage.loop.index->type ||
                !same(earlier.loop.parallel.threads_if, stage.loop.parallel.threads_if))
                return false;
            for (const auto& [other, theirs] : earlier.uses) {
                if (own.contains(other)) return false;
                for (const auto& [var, ours] : stage.uses) {
                    const bool shares = var == other && is_array(var);
                    last_shares |= shares;
                    first_shares |= shares && &earlier == &stages.front();
                    if (!may_alias(var, other) || (!ours.written && !theirs.written)) continue;
                    if (var != other || !ours.dimension || ours.dimension != theirs.dimension) return false;
                    lag = std::max({lag, ours.greatest - theirs.least, theirs.greatest - ours.least});
                }
            }
        }
        for (const auto& [var, rows] : stage.uses) {
            if (privates.contains(var)) return false;
            if (rows.written) written.insert(var);
        }
        named.merge(variables_of(stage.loop));
        privates.merge(own);
        stages.push_back(std::move(stage));
        return lag <= longest_lag;
    }
};

/// What a stage does at step `front` of a block, of which `done` steps are over.
Stmt row_of(Stage stage, std::int64_t behind, const Expr& front, const Expr& done, const Expr& seams) {
    Stmt& loop = stage.loop;
    const Type type = front->type;
    const Polynomial row = Polynomial(front) - behind;
    const Expr in_first_round = apply(Op::Equal, {seams, integer(0)});
    const Expr is_due =
        behind == 0
            ? in_first_round
            : apply(Op::Equal,
                    {seams, select(apply(Op::Less, {done, integer(2 * behind)}), integer(1), integer(0))});
    const Expr exists = both(is_nonnegative(row - Polynomial(loop.first), type, front->var),
                             is_nonnegative(Polynomial(loop.last) - row, type, front->var));
    loop.body.insert(loop.body.begin(), assign(load(loop.index), to_expr(row, type), loop.position));
    Stmt result = if_then(both(both(is_due, stage.guard), exists), std::move(loop.body), {}, loop.position);
    result.remark = loop.remark;
    result.account = loop.account;
    return result;
}

Block interleave(Pipeline pipeline, const Site& site) {
    const Stmt& leader = pipeline.stages.front().loop;
    const Position position = leader.position;
    const Type type = index_type(leader.first);
    const Expr front = load(temporary(leader.index->name + "_front", type));
    const Expr done = load(temporary("rows_done", type));
    const Var seams = temporary("seams", Type::I32);
    std::vector<Polynomial> firsts, lasts;
    const Expr threads_if = leader.parallel.threads_if;
    Block rows;
    for (Stage& stage : pipeline.stages) {
        const std::int64_t behind = pipeline.lag * std::ssize(rows);
        firsts.emplace_back(stage.loop.first);
        lasts.push_back(Polynomial(stage.loop.last) + behind);

        rows.push_back(row_of(std::move(stage), behind, front, done, load(seams)));
    }
    const Polynomial widest_seam = 2 * pipeline.lag * (std::ssize(rows) - 1);
    Stmt steps = for_loop(front->var, to_expr(extreme(Op::Min, firsts, site.facts, type), type),
                          to_expr(extreme(Op::Max, lasts, site.facts, type), type), nullptr, std::move(rows),
                          position);
    Block result = std::move(pipeline.before);
    const Expr share = divide(to_expr(trips_of(steps) + most_blocks - 1, type), integer(most_blocks, type));
    const Polynomial size =
        block_size(steps, extreme(Op::Max, {Polynomial(share), widest_seam}, {}, type), result);
    Stmt blocks = cut_into_blocks(std::move(steps), size, site);
    Stmt& block = blocks.body.front();
    block.body.insert(block.body.begin(),
                      assign(done, to_expr(Polynomial(front) - Polynomial(block.first), type), position));
    blocks.parallel.privates = std::move(pipeline.privates);
    complete_privates(blocks, site);
    blocks.parallel.threads = true;
    blocks.parallel.threads_if = threads_if;
    result.push_back(for_loop(seams, integer(0), integer(1), nullptr, {std::move(blocks)}, position));
    result.back().remark = "these nests follow each other through blocks of rows, and then through the seams";
    append(result, std::move(pipeline.after));
    return result;
}

} // namespace

void pipeline_nests(Block& block, const Site& site) {
    Block result;
    for (std::size_t k = 0; k < block.size();) {
        Pipeline best;
        std::size_t end = k;
        Pipeline longer;
        for (std::size_t next = k;
             next < block.size() && longer.take(block[next], boolean(true), site) && !longer.stages.empty();
             ++next)
            if (longer.stages.size() > best.stages.size() && longer.first_shares && longer.last_shares)
                best = longer, end = next + 1;
        if (end > k) {
            append(result, interleave(std::move(best), site));
            k = end;
            continue;
        }
        if (!block[k].parallel.threads) {
            pipeline_nests(block[k].body, site);
            pipeline_nests(block[k].otherwise, site);
            if (block[k].parallel.independent) complete_privates(block[k], site);
        }
        result.push_back(std::move(block[k++]));
    }
    block = std::move(result);
}

} // namespace ebbtide::transform
