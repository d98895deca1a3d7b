#include "transform/prepare/remove_jumps.h"

#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::transform {
using namespace ir;

namespace {

/// Past this depth, what follows a jump is guarded by a flag instead of being nested further.
constexpr int deepest_nesting = 4;

/// A jump's kind and label.
using Jump = std::pair<Kind, int>;

struct Lowered {
    Block block;
    std::set<Jump> pending; ///< Jumps out of the block that may have been taken.
    bool always_jumps = false;
};

bool ends_in_jump(const Block& block) {
    if (block.empty()) return false;
    const Stmt& last = block.back();
    return is_jump(last) ||
           (last.kind == Kind::If && ends_in_jump(last.body) && ends_in_jump(last.otherwise));
}

bool is_closed_integer_code(const Stmt& construct) {
    std::set<int> labels{construct.label};
    return !any_stmt(construct.body, [&](const Stmt& stmt) {
        if (is_jump(stmt)) return stmt.kind == Kind::Return || !labels.contains(stmt.label);
        labels.insert(stmt.label);
        return stmt.kind == Kind::Call || stmt.kind == Kind::Opaque ||
               (stmt.target && (stmt.kind != Kind::Assign || is_real(stmt.target->type)));
    });
}

bool needs_lowering(const Stmt& stmt) {
    const auto is_unstructured = [](const Stmt& inner) {
        return is_jump(inner) || inner.kind == Kind::Labelled;
    };
    if (is_loop(stmt) && is_closed_integer_code(stmt)) return false;
    return is_unstructured(stmt) || any_stmt(stmt.body, is_unstructured) ||
           any_stmt(stmt.otherwise, is_unstructured);
}

class JumpRemover {
public:
    Block lower_routine(Block body) {
        Lowered lowered = lower(std::move(body), 0);
        arrive({Kind::Return, 0}, lowered);
        return std::move(lowered.block);
    }

private:
    Expr flag(const Jump& jump) {
        Var& var = flags_[jump];
        if (!var) var = temporary(jump.first == Kind::Cycle ? "skipped" : "done", Type::Bool);
        return load(var);
    }

    Expr any_taken(const std::set<Jump>& jumps) {
        Expr taken = boolean(false);
        for (const Jump& jump : jumps) taken = apply(Op::Or, {taken, flag(jump)});
        return taken;
    }

    /// The jump lands at the end of `lowered`, so its flag is lowered at the start.
    void arrive(const Jump& jump, Lowered& lowered) {
        if (lowered.pending.erase(jump) == 0) return;
        lowered.block.insert(lowered.block.begin(), assign(flag(jump), boolean(false)));
        lowered.always_jumps = false;
    }

    Lowered lower(Block block, int depth) {
        Lowered result;
        Block* open = &result.block;
        for (std::size_t k = 0; k < block.size() && !result.always_jumps; ++k) {
            const bool absorbed = depth < deepest_nesting && absorb_rest(block, k);
            Lowered lowered = lower(std::move(block[k]), absorbed ? depth + 1 : depth);
            append(*open, std::move(lowered.block));
            result.always_jumps = lowered.always_jumps;
            result.pending.insert(lowered.pending.begin(), lowered.pending.end());
            if (lowered.pending.empty() || lowered.always_jumps || k + 1 == block.size()) continue;
            result.block.push_back(
                if_then(negation(any_taken(result.pending)), {}, {}, block[k + 1].position));
            open = &result.block.back().body;
        }
        return result;
    }

    /// `if (c) { ...; jump } rest` needs no flag once `rest` is the other branch.
    static bool absorb_rest(Block& block, std::size_t k) {
        Stmt& stmt = block[k];
        if (stmt.kind != Kind::If || k + 1 == block.size() ||
            ends_in_jump(stmt.body) == ends_in_jump(stmt.otherwise))
            return false;
        Block& continuing = ends_in_jump(stmt.body) ? stmt.otherwise : stmt.body;
        continuing.insert(continuing.end(), std::make_move_iterator(block.begin() + k + 1),
                          std::make_move_iterator(block.end()));
        block.resize(k + 1);
        return true;
    }

    Lowered lower(Stmt stmt, int depth) {
        if (is_jump(stmt)) {
            const Jump jump{stmt.kind, stmt.kind == Kind::Return ? 0 : stmt.label};
            return {{assign(flag(jump), boolean(true), stmt.position)}, {jump}, true};
        }
        Lowered result;
        if (!needs_lowering(stmt)) {
            result.block.push_back(std::move(stmt));
            return result;
        }
        if (is_loop(stmt)) return lower_loop(std::move(stmt));
        result = lower(std::move(stmt.body), depth);
        if (stmt.kind == Kind::Labelled) {
            arrive({Kind::Exit, stmt.label}, result);
            return result;
        }
        Lowered other = lower(std::move(stmt.otherwise), depth);
        stmt.body = std::move(result.block);
        stmt.otherwise = std::move(other.block);
        result.block = {std::move(stmt)};
        result.pending.merge(other.pending);
        result.always_jumps &= other.always_jumps;
        return result;
    }

    Lowered lower_loop(Stmt loop) {
        // number_ways_out has left a fixed-point loop no other way out.
        Block ending;
        if (loop.directive && trailing_exit_test(loop)) {
            ending.push_back(std::move(loop.body.back()));
            loop.body.pop_back();
        }
        Lowered body = lower(std::move(loop.body), 0);
        append(body.block, std::move(ending));
        arrive({Kind::Cycle, loop.label}, body);
        Lowered result;
        if (!body.pending.empty()) {
            if (loop.label == 0) loop.label = new_label();
            Stmt exit{.kind = Kind::Exit, .position = loop.position, .label = loop.label};
            Stmt test = if_then(any_taken(body.pending), {std::move(exit)}, {}, loop.position);
            arrive({Kind::Exit, loop.label}, body);
            body.block.push_back(std::move(test));
            loop.parallel.independent = false;
        }
        loop.body = std::move(body.block);
        result.block.push_back(std::move(loop));
        result.pending = std::move(body.pending);
        return result;
    }

    std::map<Jump, Var> flags_;
};

} // namespace

void remove_jumps(Routine& routine) {
    routine.body = JumpRemover().lower_routine(std::move(routine.body));
    // A loop without a label can be copied freely.
    for_each_stmt(routine.body, [](Stmt& loop) {
        const auto aims_here = [&](const Stmt& stmt) { return is_jump(stmt) && stmt.label == loop.label; };
        if (is_loop(loop) && !any_stmt(loop.body, aims_here)) loop.label = 0;
    });
}

Expr trailing_exit_test(const Stmt& loop) {
    if (loop.body.empty() || loop.body.back().kind != Kind::If) return nullptr;
    const Stmt& last = loop.body.back();
    const bool exits = last.otherwise.empty() && last.body.size() == 1 && last.body[0].kind == Kind::Exit &&
                       last.body[0].label == loop.label;
    return exits ? last.value : nullptr;
}

} // namespace ebbtide::transform
