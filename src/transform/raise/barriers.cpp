// All threads run each stretch before any runs the next, which is what a barrier asks for, and a warp's too.
#include "analysis/accesses.h"
#include "analysis/liveness.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/prepare/remove_jumps.h"
#include "transform/raise/marks.h"
#include "transform/raise/uniform.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform::cuda {
using namespace ir;
namespace {

/// A stretch is held in a Labelled without a label until it gets its loops.
bool is_stretch(const Stmt& stmt) { return stmt.kind == Kind::Labelled && stmt.label == 0; }

class Splitter {
public:
    Splitter(const Block& body, const Levels& threads, const Grid& grid)
        : privates(grid.privates), uniform_(body, threads, grid), grid_(grid),
          changed_(grid.effects.changes_of(body).writes) {}

    /// `active` tells the threads that run the block.
    Block split(Block block, const Expr& active) {
        Block result, stretch;
        for (Stmt& stmt : block) {
            const bool leaves_loop = stmt.kind == Kind::If && analysis::leaves(stmt);
            if (!has_barrier(stmt) && !leaves_loop && !uniform_.of(stmt)) {
                stretch.push_back(std::move(stmt));
                continue;
            }
            if (has_barrier(stmt) || leaves_loop || intersects(variables_of(stretch), changes_in(stmt)))
                add_stretch(std::exchange(stretch, {}), active, result);
            if (mark_of(stmt) == Mark::Barrier) continue;
            if (has_barrier(stmt))
                add_construct(std::move(stmt), active, result);
            else
                result.push_back(std::move(stmt));
        }
        add_stretch(std::move(stretch), active, result);
        return result;
    }

    bool is_per_thread(const Var& var) const {
        return privates.contains(var) && (flags_.contains(var) || !uniform_.of(var));
    }

    VarSet privates;
    VarSet counters; ///< Of threads; these belong to the block.

private:
    VarSet changes_in(const Stmt& stmt) const {
        analysis::Effects changes = grid_.effects.changes_of(stmt);
        changes.writes.merge(changes.rebinds);
        return changes.writes;
    }

    static void add_stretch(Block body, const Expr& active, Block& out) {
        if (body.empty()) return;
        const Position position = body.front().position;
        if (!is_constant(active, 1)) body = as_block(if_then(active, std::move(body), {}, position));
        out.push_back({.kind = Kind::Labelled, .position = position, .body = std::move(body)});
    }

    Expr new_flag(const std::string& name) {
        const Var flag = temporary(name, Type::Bool);
        privates.insert(flag);
        flags_.insert(flag);
        return load(flag);
    }

    /// Sets `flag` for the active threads, and clears it for the others.
    static void set_flag(const Expr& flag, const Expr& active, const Expr& value, const Position& position,
                         Block& out) {
        Block body{assign(flag, value, position)};
        if (!is_constant(active, 1))
            body = {if_then(active, body, {assign(flag, boolean(false), position)}, position)};
        add_stretch(std::move(body), boolean(true), out);
    }

    Expr new_counter() { return load(*counters.insert(temporary("active_threads", Type::I32)).first); }

    static Expr count_active(const Expr& counter, const Expr& active, const Position& position, Block& out) {
        out.push_back(assign(counter, integer(0), position));
        add_stretch({accumulate(counter, integer(1), position)}, active, out);
        return apply(Op::Greater, {counter, integer(0)});
    }

    /// Uniform statements run even if no thread would, so those that could fault or never end need a test.
    Block split_branch(Block block, const Expr& active, const Position& position) {
        Block inside = split(std::move(block), active), result;
        const std::function<bool(const Stmt&)> is_risky = [&](const Stmt& stmt) {
            bool may_fault = stmt.kind == Kind::While;
            for_each_expr(stmt, [&](const Expr& expr) {
                may_fault |= expr->op != Op::Address && !analysis::is_safe_early(expr);
            });
            return !is_stretch(stmt) && (may_fault || std::ranges::any_of(stmt.body, is_risky) ||
                                         std::ranges::any_of(stmt.otherwise, is_risky));
        };
        if (std::ranges::none_of(inside, is_risky)) return inside;
        const Expr has_any = count_active(new_counter(), active, position, result);
        result.push_back(if_then(has_any, std::move(inside), {}, position));
        return result;
    }

    void add_branches(Stmt branch, const Expr& active, Block& out) {
        const bool is_lasting =
            !intersects(variables_of(branch.value), changed_) && analysis::is_safe_early(branch.value);
        Expr taken = branch.value;
        if (!is_lasting) set_flag(taken = new_flag("taken"), active, branch.value, branch.position, out);
        append(out, split_branch(std::move(branch.body), is_lasting ? both(active, taken) : taken,
                                 branch.position));
        append(out,
               split_branch(std::move(branch.otherwise), both(active, negation(taken)), branch.position));
    }

    /// The block goes round for as long as any of its threads would.
    void add_uneven_loop(Stmt loop, const Expr& active, Block& out) {
        const Position& position = loop.position;
        Expr goes_on = loop.value;
        Block advance;
        if (loop.kind == Kind::For) {
            const Expr index = load(loop.index);
            goes_on =
                select(apply(Op::Greater, {loop.step, integer(0)}), apply(Op::LessEqual, {index, loop.last}),
                       apply(Op::GreaterEqual, {index, loop.last}));
            add_stretch({assign(index, loop.first, position)}, active, out);
            advance.push_back(assign(index, add(index, loop.step), position));
        }
        const Expr running = new_flag("running"), counter = new_counter();
        set_flag(running, active, goes_on, position, out);
        advance.push_back(assign(running, goes_on, position));
        if (const Expr stops = trailing_exit_test(loop)) {
            loop.body.pop_back();
            advance = {if_then(stops, {assign(running, boolean(false), position)}, advance, position)};
        }
        Block body = split(std::move(loop.body), running);
        add_stretch(std::move(advance), running, body);
        count_active(counter, running, position, body);
        const Expr has_any = count_active(counter, running, position, out);
        out.push_back(while_loop(has_any, std::move(body), position));
    }

    void add_construct(Stmt stmt, const Expr& active, Block& out) {
        if (stmt.kind == Kind::Labelled)
            throw Refusal(stmt.position, "a jump passes a barrier here",
                          "use 'if' and 'break' in place of 'goto'");
        if (!uniform_.of_control(stmt))
            return is_loop(stmt) ? add_uneven_loop(std::move(stmt), active, out)
                                 : add_branches(std::move(stmt), active, out);
        stmt.body = split(std::move(stmt.body), active);
        stmt.otherwise = split(std::move(stmt.otherwise), active);
        out.push_back(std::move(stmt));
    }

    Uniformity uniform_;
    const Grid& grid_;
    VarSet changed_;
    VarSet flags_;
};

/// Makes pooled arrays, with a copy for each block or thread, of variables that had one owner.
class Storage {
public:
    void spread(Block& body, const Var& var, const Levels& levels, const std::vector<Dimension>& own) {
        std::vector<Dimension> shape;
        std::vector<Expr> owner;
        for (const Level& level : levels) {
            if (is_constant(level.count, 1)) continue;
            shape.push_back({integer(0), add(level.count, -1)});
            owner.push_back(load(level.index));
        }
        shape.insert(shape.end(), own.begin(), own.end());
        if (shape.empty()) return;
        const Var array = temporary_array(var->name, var->type, shape);
        array->generated = var->generated;
        rewrite(body, [&](const Expr& node) {
            if (node->var != var) return node;
            std::vector<Expr> subscripts = owner;
            subscripts.insert(subscripts.end(), node->operands.begin(), node->operands.end());
            return node->op == Op::Load      ? load(array, subscripts)
                   : node->op == Op::Address ? address(array, subscripts)
                                             : boolean(true);
        });
        arrays.insert(array);
    }

    Block around(Block body) const {
        for (const Var& array : arrays) {
            body.insert(body.begin(), allocate_pooled(array, array->shape, false));
            body.push_back(free_pooled(array));
        }
        return body;
    }

    VarSet arrays;
};

/// The variables that may carry a thread's value from one stretch to another, or to the next turn of one.
void find_carried(const Block& block, bool in_loop, const Grid& grid, VarSet& seen, VarSet& carried) {
    for (const Stmt& stmt : block) {
        if (!is_stretch(stmt)) {
            find_carried(stmt.body, in_loop || is_loop(stmt), grid, seen, carried);
            find_carried(stmt.otherwise, in_loop, grid, seen, carried);
            continue;
        }
        const analysis::Liveness liveness(stmt.body, grid.effects, {});
        for (const Var& var : variables_of(stmt.body)) {
            const bool is_read =
                is_handle(var) ? liveness.handle_live_on_entry(var) : liveness.live_on_entry(var);
            if ((!seen.insert(var).second || in_loop) && is_read) carried.insert(var);
        }
    }
}

/// A loop's index cannot be an element, so where it is carried too the loop gets another.
void separate_indices(Block& block, const VarSet& carried, VarSet& privates) {
    for_each_stmt(block, [&](Stmt& stmt) {
        if (!stmt.index || !carried.contains(stmt.index)) return;
        const Var own = *privates.insert(make_variable(*stmt.index)).first;
        rename(stmt.body, {{std::exchange(stmt.index, own), own}});
    });
}

Block with_loops(Block block, const Levels& threads, const VarSet& privates, const Grid& grid) {
    Block result;
    for (Stmt& stmt : block) {
        if (is_stretch(stmt)) {
            append(result, loops_over(threads, std::move(stmt.body), privates, grid));
            continue;
        }
        stmt.body = with_loops(std::move(stmt.body), threads, privates, grid);
        stmt.otherwise = with_loops(std::move(stmt.otherwise), threads, privates, grid);
        result.push_back(std::move(stmt));
    }
    return result;
}

} // namespace

Block split_at_barriers(const Block& body, const Grid& given, bool spans_grid) {
    Grid grid = given;
    spans_grid &= !any_stmt(body, [](const Stmt& stmt) {
        return stmt.kind == Kind::Bind && stmt.value && is_shared(stmt.value->var);
    });
    const Levels threads = spans_grid ? grid.all() : grid.threads;
    Splitter splitter(body, threads, grid);
    Block split = splitter.split(body, boolean(true));
    grid.atomics.insert(splitter.counters.begin(), splitter.counters.end());

    VarSet seen, carried, of_thread;
    find_carried(split, false, grid, seen, carried);
    std::erase_if(carried, [&](const Var& var) { return !splitter.is_per_thread(var); });
    std::ranges::copy_if(splitter.privates, std::inserter(of_thread, of_thread.end()), [&](const Var& var) {
        return splitter.is_per_thread(var) && !carried.contains(var);
    });
    separate_indices(split, carried, of_thread);
    Storage storage;
    for (const Var& var : variables_of(split)) {
        if (!carried.contains(var) && !is_shared(var)) continue;
        if (is_handle(var) || var->owner || var->object)
            throw Refusal(var->position.file ? var->position : grid.position,
                          in_quotes(plain_name(var)) +
                              " is a pointer or a structure that is kept across a barrier",
                          "keep an index or its numbers instead");
        std::vector<Dimension> shape = var->shape;
        if (is_dynamic_shared(var))
            shape[0].upper =
                add(convert(divide(grid.shared_bytes, integer(bytes_of(var->type))), Type::I32), -1);
        storage.spread(split, var,
                       carried.contains(var) ? threads
                       : spans_grid          ? grid.blocks
                                             : Levels{},
                       shape);
        if (grid.atomics.contains(var)) grid.atomics.insert(*storage.arrays.rbegin());
    }
    split = storage.around(with_loops(std::move(split), threads, of_thread, grid));
    if (spans_grid) return split;

    VarSet of_block = variables_of(split);
    const VarSet before = variables_of(body);
    std::erase_if(of_block, [&](const Var& var) {
        return !grid.privates.contains(var) &&
               (before.contains(var) || !grid.effects.changes_of(split).writes.contains(var));
    });
    of_block.insert(storage.arrays.begin(), storage.arrays.end());
    return loops_over(grid.blocks, std::move(split), of_block, given);
}

} // namespace ebbtide::transform::cuda
