#include "transform/prepare/steady_loops.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "analysis/regions.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/inline_calls.h"
#include "transform/prepare/remove_jumps.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool is_marked(const Stmt& stmt) { return stmt.directive != nullptr; }
bool holds_reals(const Var& var) { return is_real(var->type); }

bool any_within(const Stmt& stmt, const std::function<bool(const Stmt&)>& test) {
    return test(stmt) || any_stmt(stmt.body, test) || any_stmt(stmt.otherwise, test);
}

/// Tells the jumps in `construct` that leave it.
auto escapes_from(const Stmt& construct) {
    std::set<int> labels;
    any_within(construct, [&](const Stmt& stmt) {
        if (!is_jump(stmt) && stmt.label != 0) labels.insert(stmt.label);
        return false;
    });
    return [labels](const Stmt& stmt) {
        return stmt.kind == Kind::Return || (is_jump(stmt) && !labels.contains(stmt.label));
    };
}

bool is_left(const Stmt& construct) { return any_within(construct, escapes_from(construct)); }

bool always_jumps(const Block& block) {
    return std::ranges::any_of(block, [](const Stmt& stmt) {
        return is_jump(stmt) ||
               (stmt.kind == Kind::If && always_jumps(stmt.body) && always_jumps(stmt.otherwise));
    });
}

Expr has_value(const Var& var, std::size_t value) {
    return apply(Op::Equal, {load(var), integer(static_cast<std::int64_t>(value))});
}

bool sets(const Stmt& stmt, const Var& var) {
    return any_within(stmt, [&](const Stmt& inner) { return inner.target && inner.target->var == var; });
}

class WaysOut {
public:
    explicit WaysOut(Stmt loop) : loop_(std::move(loop)) {
        if (loop_.label == 0) loop_.label = new_label();
    }

    Block numbered() {
        const Position& position = loop_.position;
        Block body = std::exchange(loop_.body, {});
        for_each_block(body, [&](Block& block) { lift_jumps_from_loops(block); });
        Block* open = &loop_.body;
        for (Stmt& stmt : flattened(untangled(std::move(body)))) {
            const bool is_test = sets(stmt, way_out_);
            open->push_back(std::move(stmt));
            if (is_test)
                open = &loop_.body.emplace_back(if_then(has_value(way_out_, 0), {}, {}, position)).body;
        }
        if (tails_.empty()) return {std::move(loop_)};
        loop_.body.push_back(
            if_then(negation(has_value(way_out_, 0)), {jump(Kind::Exit, loop_.label)}, {}, position));

        Stmt after{.kind = Kind::Labelled, .position = position, .label = new_label()};
        for (std::size_t k = 0; k < tails_.size(); ++k)
            after.body.push_back(if_then(has_value(way_out_, k + 1), std::move(tails_[k]), {}, position));
        for_each_block(after.body, [&](Block& block) {
            if (!block.empty() && block.back().kind == Kind::Exit && block.back().label == loop_.label)
                block.back().label = after.label;
        });
        for (Stmt& tail : after.body)
            if (tail.body.back().kind == Kind::Exit && tail.body.back().label == after.label)
                tail.body.pop_back();

        Block result{assign(load(way_out_), integer(0), position)};
        if (loop_.index && variables_of(after).contains(loop_.index)) {
            const Expr copy = load(temporary("last_" + loop_.index->name, loop_.index->type));
            result.push_back(assign(copy, loop_.first, position));
            loop_.body.insert(loop_.body.begin(), assign(copy, load(loop_.index), position));
            rename(after.body, {{loop_.index, copy->var}});
        }
        append(result, {std::move(loop_), std::move(after)});
        return result;
    }

private:
    Stmt jump(Kind kind, int label) const {
        return {.kind = kind, .position = loop_.position, .label = label};
    }
    bool repeats(const Stmt& stmt) const { return stmt.kind == Kind::Cycle && stmt.label == loop_.label; }

    /// A jump out of an inner loop ends that loop, and is then made from behind it.
    void lift_jumps_from_loops(Block& block) const {
        Block result;
        for (Stmt& inner : block) {
            Block after;
            if (is_loop(inner) && is_left(inner)) {
                refuse_if_it_computes(inner);
                if (inner.label == 0) inner.label = new_label();
                const auto escapes = escapes_from(inner);
                for_each_block(inner.body, [&](Block& branch) {
                    if (branch.empty() || !escapes(branch.back())) return;
                    const Expr taken = load(temporary("jumps", Type::Bool));
                    result.push_back(assign(taken, boolean(false), inner.position));
                    after.push_back(if_then(taken, {branch.back()}, {}, inner.position));
                    branch.back() = assign(taken, boolean(true), inner.position);
                    branch.push_back(jump(Kind::Exit, inner.label));
                });
            }
            result.push_back(std::move(inner));
            append(result, std::move(after));
        }
        block = std::move(result);
    }

    static void refuse_if_it_computes(const Stmt& inner) {
        const auto is_real_array = [](const Expr& place) {
            return place && place->var && is_array(place->var) && is_real(place->type);
        };
        const auto is_passed = [&](const Expr& given) {
            return given->op == Op::Address && is_real_array(given);
        };
        if (any_stmt(inner.body, [&](const Stmt& stmt) {
                return is_real_array(stmt.target) ||
                       (analysis::calls_routine(stmt) && std::ranges::any_of(stmt.arguments, is_passed));
            }))
            throw Refusal(inner.position, "the fixed-point loop is left from the middle of this inner loop",
                          "let the inner loop finish, and test afterwards");
    }

    bool is_tangled(const Stmt& stmt) const {
        return any_within(stmt, [&](const Stmt& inner) {
            return repeats(inner) || (inner.kind == Kind::Labelled && is_left(inner));
        });
    }

    /// The rest of an iteration, with no jumps but those that leave the loop and those inside one statement.
    /// What follows a Cycle or an Exit moves into the branches that reach it.
    Block untangled(Block block) const {
        const auto first =
            std::ranges::find_if(block, [&](const Stmt& stmt) { return is_jump(stmt) || is_tangled(stmt); });
        if (first == block.end()) return block;
        Stmt stmt = std::move(*first);
        const Block rest(first + 1, block.end());
        block.erase(first, block.end());
        const auto followed_by_rest = [&](Block part) {
            Block copy = rest;
            refresh_labels(copy);
            append(part, std::move(copy));
            return part;
        };
        if (stmt.kind == Kind::Labelled) {
            for_each_block(stmt.body, [&](Block& branch) {
                if (branch.empty() || branch.back().kind != Kind::Exit || branch.back().label != stmt.label)
                    return;
                branch.pop_back();
                branch = followed_by_rest(std::move(branch));
                branch.push_back(jump(Kind::Cycle, loop_.label));
            });
            append(block, untangled(followed_by_rest(std::move(stmt.body))));
        } else if (stmt.kind == Kind::If) {
            for (Block* branch : {&stmt.body, &stmt.otherwise})
                *branch = untangled(followed_by_rest(std::move(*branch)));
            block.push_back(std::move(stmt));
        } else if (!repeats(stmt)) {
            block.push_back(std::move(stmt));
        }
        return block;
    }

    Stmt leave_by(Block tail) {
        tails_.push_back(std::move(tail));
        return assign(load(way_out_), integer(std::ssize(tails_)), loop_.position);
    }

    /// The statements of an iteration that goes on, with a statement of its own for each test that may end
    /// it.
    Block flattened(Block block) {
        if (always_jumps(block))
            throw Refusal(loop_.position, "this fixed-point loop never starts a second iteration",
                          "remove its directive");
        Block result;
        for (Stmt& stmt : block) {
            if (stmt.kind != Kind::If || !is_left(stmt)) {
                result.push_back(std::move(stmt));
                continue;
            }
            if (always_jumps(stmt.otherwise)) {
                stmt.value = negation(stmt.value);
                std::swap(stmt.body, stmt.otherwise);
            }
            if (always_jumps(stmt.body)) {
                result.push_back(if_then(stmt.value, {leave_by(std::move(stmt.body))}, {}, stmt.position));
                append(result, flattened(std::move(stmt.otherwise)));
                continue;
            }
            const Expr taken = load(temporary("taken", Type::Bool));
            result.push_back(assign(taken, stmt.value, stmt.position));
            add_guarded(taken, flattened(std::move(stmt.body)), result);
            add_guarded(negation(taken), flattened(std::move(stmt.otherwise)), result);
        }
        return result;
    }

    void add_guarded(const Expr& guard, Block block, Block& out) const {
        bool is_open = false;
        for (Stmt& stmt : block) {
            const bool is_test = sets(stmt, way_out_);
            if (is_test || !is_open) out.push_back(if_then(guard, {}, {}, stmt.position));
            out.back().body.push_back(std::move(stmt));
            is_open = !is_test;
        }
    }

    Stmt loop_;
    Var way_out_ = temporary("way_out", Type::I32);
    std::vector<Block> tails_;
};

void add_stages(const Block& block, Stages& stages) {
    for (const Stmt& stmt : block) {
        if (stmt.kind == Kind::If && variables_of(stmt.value).contains(stages.way_out)) {
            if (same(stmt.value, has_value(stages.way_out, 0))) add_stages(stmt.body, stages);
            continue;
        }
        const bool is_test = any_within(stmt, [&](const Stmt& inner) {
            if (!inner.target || inner.target->var != stages.way_out) return false;
            stages.statements_before[inner.value->integer] = stages.body.size();
            return true;
        });
        if (!is_test) stages.body.push_back(stmt);
    }
}

void inline_into(const Program& program, const analysis::EffectAnalysis& effects, const Routine& routine,
                 Stmt& loop) {
    VarSet steering = effects.of(loop).writes;
    std::erase_if(steering, [](const Var& var) { return is_array(var) || holds_reals(var) || var->object; });
    for_each_stmt(std::as_const(loop.body), [&](const Stmt& stmt) {
        if (stmt.index) steering.erase(stmt.index);
    });
    const auto hides_something = [&](const Stmt& call) {
        const analysis::Effects own = effects.of(call);
        const auto is_unbounded = [&](const Var& var) {
            return is_array(var) && !var->object && (holds_reals(var) || own.writes.contains(var)) &&
                   !has_known_extent(var, routine.language) &&
                   !analysis::accessed_region(program, routine.language, {call}, var, analysis::Accesses::All,
                                              analysis::Fit::Inside);
        };
        return std::ranges::any_of(own.rebinds, holds_reals) ||
               (std::ranges::any_of(own.writes, holds_reals) &&
                (intersects(own.reads, steering) || std::ranges::any_of(own.reads, is_unbounded)));
    };
    Routine part = routine;
    part.body = loop.body;
    if (inline_calls(program, part, hides_something)) loop.body = std::move(part.body);
}

bool sets_only_scalars(const Stmt& loop) {
    return !any_stmt(loop.body, [](const Stmt& stmt) {
        return stmt.kind == Kind::Call || stmt.kind == Kind::Opaque ||
               (stmt.target && is_array(stmt.target->var));
    });
}

/// Returns the assignments of the copies. An element is copied only if an iteration is sure to read it.
Block with_copied_inputs(Stmt& loop) {
    VarSet written;
    any_within(loop, [&](const Stmt& stmt) {
        if (stmt.target || stmt.index) written.insert(stmt.index ? stmt.index : stmt.target->var);
        return false;
    });
    std::map<Expr, Expr, ByStructure> copies;
    Block copying;
    const std::function<void(const Expr&, bool)> find = [&](const Expr& node, bool is_sure) {
        if (!node) return;
        const bool is_lazy = node->op == Op::Select || node->op == Op::And || node->op == Op::Or;
        for (const Expr& operand : node->operands)
            find(operand, is_sure && (!is_lazy || &operand == node->operands.data()));
        if (node->op != Op::Load || !is_real(node->type) || node->var->scope == Scope::Constant ||
            copies.contains(node) || intersects(variables_of(node), written) ||
            std::ranges::any_of(written, [&](const Var& var) { return may_alias(var, node->var); }) ||
            (!is_sure && (is_array(node->var) || node->var->is_optional || node->var->owner)))
            return;
        const Expr copy = copies[node] =
            load(temporary((node->var->field ? node->var->field : node->var)->name + "_here", node->type));
        copying.push_back(assign(copy, node, loop.position));
    };
    find(loop.value, true);
    for (const Stmt& stmt : stages_of(loop).body) find(stmt.value, true);
    for_each_stmt(std::as_const(loop.body), [&](const Stmt& stmt) { find(stmt.value, false); });
    Block whole = as_block(std::move(loop));
    rewrite(whole, [&](const Expr& node) { return copies.contains(node) ? copies.at(node) : node; });
    append(copying, std::move(whole));
    return copying;
}

void copy_inputs(Block& block, bool is_in_counted_loop) {
    Block result;
    for (Stmt& stmt : block) {
        copy_inputs(stmt.body, is_in_counted_loop || stmt.kind == Kind::For);
        copy_inputs(stmt.otherwise, is_in_counted_loop);
        if (is_marked(stmt) && is_in_counted_loop && sets_only_scalars(stmt))
            append(result, with_copied_inputs(stmt));
        else
            result.push_back(std::move(stmt));
    }
    block = std::move(result);
}

} // namespace

void copy_inputs_of_steady_loops(Routine& routine) {
    if (any_stmt(routine.body, is_marked)) copy_inputs(routine.body, false);
}

bool keeps_to(const Stmt& loop, const VarSet& own) {
    return sets_only_scalars(loop) && std::ranges::all_of(variables_of(loop), [&](const Var& var) {
               return !holds_reals(var) || var->scope == Scope::Constant || own.contains(var);
           });
}

void inline_into_steady_loops(Program& program, const std::string& head) {
    for (const std::string& key : analysis::callees_first(program, head)) {
        Routine& routine = program.routines.at(key);
        if (!any_stmt(routine.body, is_marked)) continue;
        const analysis::EffectAnalysis effects(program);
        for_each_stmt(routine.body, [&](Stmt& loop) {
            if (is_marked(loop)) inline_into(program, effects, routine, loop);
        });
    }
}

void number_ways_out(Routine& routine) {
    if (!any_stmt(routine.body, is_marked)) return;
    for_each_block(routine.body, [](Block& block) {
        Block result;
        for (Stmt& stmt : block)
            append(result, is_marked(stmt) ? WaysOut(std::move(stmt)).numbered() : Block{std::move(stmt)});
        block = std::move(result);
    });
}

std::set<std::string> routines_with_steady_loops(const Program& program) {
    std::set<std::string> keys;
    const auto leads_to_one = [&](const Stmt& stmt) { return is_marked(stmt) || keys.contains(stmt.callee); };
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (const auto& [key, routine] : program.routines)
            if (!keys.contains(key) && any_stmt(routine.body, leads_to_one))
                has_grown = keys.insert(key).second;
    }
    return keys;
}

Stages stages_of(const Stmt& loop) {
    const Expr test = trailing_exit_test(loop);
    if (!test) return {.body = loop.body};
    Stages stages{.way_out = *variables_of(test).begin()};
    add_stages(loop.body, stages);
    return stages;
}

} // namespace ebbtide::transform
