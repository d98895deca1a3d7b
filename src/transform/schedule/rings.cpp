#include "transform/schedule/rings.h"

#include "analysis/polynomial.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace ebbtide::transform {

using namespace ir;
using namespace analysis;

namespace {

/// What pipeline_nests makes: rounds, of blocks, of steps, of stages that each begin by naming their row.
struct Pipeline {
    Stmt& blocks;
    Stmt& steps;
    Expr first; ///< The first step of the first block.
    Expr size;  ///< The steps in a block.
};

/// How far the stage's row is behind the step.
std::optional<std::int64_t> lag_of(const Stmt& stage, const Var& step) {
    if (stage.kind != Kind::If || stage.body.empty() || stage.body[0].kind != Kind::Assign)
        return std::nullopt;
    return constant_value(Polynomial(load(step)) - Polynomial(stage.body[0].value));
}

std::optional<Pipeline> pipeline_at(Stmt& rounds) {
    if (rounds.kind != Kind::For || !rounds.index->generated || rounds.index->name != "seams" ||
        rounds.body.size() != 1 || rounds.body[0].body.size() != 1 || !rounds.body[0].parallel.threads)
        return std::nullopt;
    Stmt& blocks = rounds.body[0];
    Stmt& steps = blocks.body[0];
    const auto start = linear_in(Polynomial(steps.first), blocks.index);
    const auto is_stage = [&](const Stmt& stmt) { return lag_of(stmt, steps.index).has_value(); };
    if (!start || !std::all_of(steps.body.begin() + 1, steps.body.end(), is_stage)) return std::nullopt;
    const Type type = steps.index->type;
    return Pipeline{blocks, steps, to_expr(start->rest, type), to_expr(start->coefficient, type)};
}

/// Row `r` is used from step `r + earliest` to step `r + latest`.
struct Life {
    std::int64_t earliest = std::numeric_limits<std::int64_t>::max();
    std::int64_t latest = std::numeric_limits<std::int64_t>::min();
    std::int64_t seam = 0; ///< The steps of a block that one of its stages leaves to the second round.
    int accesses = 0;

    std::int64_t span() const { return latest - earliest; }
    std::int64_t places() const { return seam + 2 * span() + 1; }
};

void for_each_access(const Block& code, const Var& array, const std::function<void(const Expr&)>& visit) {
    for_each_stmt(code, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->var == array) visit(node);
            });
        });
    });
}

/// From the stage's row; nothing if the access has no such row.
std::optional<std::int64_t> offset_of(const Expr& access, const Stmt& stage) {
    if (access->op != Op::Load) return std::nullopt;
    return constant_value(Polynomial(access->operands[0]) - Polynomial(stage.body[0].target));
}

Life life_of(const Var& array, const Pipeline& pipeline) {
    Life life;
    for (const Stmt& stage : pipeline.steps.body)
        for_each_access(stage.body, array, [&](const Expr& access) {
            const std::optional<std::int64_t> offset = offset_of(access, stage);
            if (!offset) return;
            const std::int64_t lag = lag_of(stage, pipeline.steps.index).value_or(0);
            life = {std::min(life.earliest, lag - *offset), std::max(life.latest, lag - *offset),
                    std::max(life.seam, 2 * lag), life.accesses + 1};
        });
    return life;
}

/// Sets `place` for `row`. Blocks count from 1, since a row may be due before the first.
Block find_place(const Expr& row, const Life& life, const Pipeline& pipeline, const Expr& place) {
    const Expr& size = pipeline.size;
    const Expr step = add(sub(add(row, life.earliest), pipeline.first), size);
    const Expr in_next_seam = sub(place, add(size, -life.span()));
    const auto constant = [&](std::int64_t value) { return integer(value, place->type); };
    const Expr in_ring = add(apply(Op::Rem, {place, constant(life.span() + 1)}), life.span());
    const Expr within_block =
        select(apply(Op::Less, {place, constant(life.seam)}), place,
               add(select(apply(Op::Less, {in_next_seam, constant(0)}), in_ring, in_next_seam), life.seam));
    return {assign(place, apply(Op::Rem, {step, size})),
            assign(place, add(mul(divide(step, size), constant(life.places())), within_block))};
}

void fold(const Var& array, const Life& life, const Pipeline& pipeline) {
    for (Stmt& stage : pipeline.steps.body) {
        std::map<std::int64_t, Expr> places;
        Block finding;
        for_each_access(stage.body, array, [&](const Expr& access) {
            const auto [entry, is_new] = places.try_emplace(offset_of(access, stage).value_or(0));
            if (!is_new) return;
            entry->second = load(temporary(array->name + "_row", pipeline.steps.index->type));
            pipeline.blocks.parallel.privates.insert(entry->second->var);
            append(finding, find_place(access->operands[0], life, pipeline, entry->second));
        });
        if (finding.empty()) continue;
        finding[0].remark = "the rows of " + array->name + " take turns in a ring";
        rewrite(stage.body, [&](const Expr& node) {
            if (node->var != array) return node;
            std::vector<Expr> subscripts = node->operands;
            subscripts[0] = places.at(offset_of(node, stage).value_or(0));
            return load(array, std::move(subscripts));
        });
        stage.body.insert(stage.body.begin() + 1, finding.begin(), finding.end());
    }
}

/// Whether the array is named only by its allocation, its end and `accesses` others.
bool is_named_only(const Routine& routine, const Var& array, int accesses) {
    int count = 0;
    for_each_access(routine.body, array, [&](const Expr&) { ++count; });
    const bool is_ended_once = any_stmt(
        routine.body, [&](const Stmt& stmt) { return stmt.kind == Kind::Free && stmt.target->var == array; });
    const int resets =
        any_stmt(routine.body,
                 [&](const Stmt& stmt) {
                     return stmt.kind == Kind::Bind && !stmt.value && stmt.target->var == array;
                 })
            ? 1
            : 0;
    return is_ended_once && count == accesses + 2 + resets;
}

void fold_in(Block& block, const Routine& routine) {
    for (std::size_t at = 0; at < block.size(); ++at) {
        for (std::size_t k = at; k-- > 0;) {
            const std::optional<Pipeline> pipeline = pipeline_at(block[at]);
            if (!pipeline) break;
            Stmt& allocation = block[k];
            if (allocation.kind != Kind::Allocate || !allocation.pooled || allocation.zeroed) continue;
            const Var array = allocation.target->var;
            if (array->scope != Scope::Local || array->alias_class != 0 || !array->links.empty() ||
                array->shape.size() < 2)
                continue;
            const Life life = life_of(array, *pipeline);
            // A block has at least the steps of a seam.
            if (life.accesses == 0 || life.span() > life.seam ||
                !is_named_only(routine, array, life.accesses))
                continue;
            const auto changes_bounds = [&](const Stmt& stmt) {
                return stmt.kind != Kind::Allocate && stmt.kind != Kind::Free &&
                       !(stmt.kind == Kind::Assign && same(stmt.target, pipeline->size));
            };
            const auto begin = block.begin() + static_cast<std::ptrdiff_t>(k);
            const auto end = block.begin() + static_cast<std::ptrdiff_t>(at);
            if (std::any_of(begin, end, changes_bounds)) break;

            fold(array, life, *pipeline);
            const Expr blocks = add(pipeline->blocks.last, 2);
            const Dimension rows{integer(0), add(mul(blocks, integer(life.places())), -1)};
            allocation.bounds[0] = array->shape[0] = rows;
            // The size of a block is known only now.
            std::rotate(begin, begin + 1, end);
        }
    }
}

} // namespace

void fold_rows_into_rings(Program& program) {
    for (auto& [key, routine] : program.routines)
        if (routine.origin == Origin::Generated)
            for_each_block(routine.body, [&, &whole = routine](Block& block) { fold_in(block, whole); });
}

} // namespace ebbtide::transform
