#include "transform/port/extrema.h"

#include "analysis/calls.h"
#include "analysis/dependence.h"
#include "analysis/effects.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

constexpr std::int64_t lanes = 256;

struct Update {
    Var scalar;
    Op op;
};

/// `m = max(m, e)` or `if (e > m) m = e`, and their like.
std::optional<Update> update_in(const Stmt& stmt) {
    const bool is_test = stmt.kind == Kind::If && stmt.otherwise.empty() && stmt.body.size() == 1;
    const Stmt& store = is_test ? stmt.body.front() : stmt;
    if (store.kind != Kind::Assign || store.accumulate || is_array(store.target->var) ||
        stmt.value->operands.size() != 2)
        return std::nullopt;
    const bool is_first = same(stmt.value->operands[0], store.target);
    const Expr& other = stmt.value->operands[is_first ? 1 : 0];
    if (!same(stmt.value->operands[is_first ? 0 : 1], store.target) ||
        variables_of(other).contains(store.target->var))
        return std::nullopt;
    const Op op = stmt.value->op;
    if (!is_test)
        return op == Op::Max || op == Op::Min ? std::optional(Update{store.target->var, op}) : std::nullopt;
    const bool is_less = op == Op::Less || op == Op::LessEqual;
    if (!same(other, store.value) || !(is_less || op == Op::Greater || op == Op::GreaterEqual))
        return std::nullopt;
    return Update{store.target->var, is_less == is_first ? Op::Max : Op::Min};
}

bool uses_otherwise(const Block& block, const Update& update) {
    return std::ranges::any_of(block, [&](const Stmt& stmt) {
        if (const auto own = update_in(stmt); own && own->scalar == update.scalar)
            return own->op != update.op;
        bool uses = stmt.index == update.scalar || stmt.written.contains(update.scalar) ||
                    (calls_routine(stmt) && update.scalar->scope != Scope::Local);
        for_each_expr(stmt, [&](const Expr& expr) { uses |= variables_of(expr).contains(update.scalar); });
        return uses || uses_otherwise(stmt.body, update) || uses_otherwise(stmt.otherwise, update);
    });
}

/// Reduces the slowest dimension of `parts` into the scalar, or into an array of the other dimensions.
Block reduce(const Var& parts, const Update& update, const Position& position) {
    const Dimension& slowest = parts->shape.front();
    const Type type = slowest.upper->type;
    const bool is_last = parts->shape.size() == 1;
    const Var k = temporary("k", type), lane = temporary("lane", type);
    const Expr running = load(temporary(update.scalar->name + "_part", parts->type)),
               whole = load(update.scalar);
    const std::vector<Dimension> rest =
        is_last ? std::vector<Dimension>{{integer(0, type), integer(lanes - 1, type)}}
                : std::vector<Dimension>(parts->shape.begin() + 1, parts->shape.end());
    const Var fewer = temporary_array(parts->name, parts->type, rest);
    std::vector<Expr> own{load(lane)}, all{load(k)};
    if (!is_last) {
        own.clear();
        for (const Dimension& dimension : rest) own.push_back(load(temporary("i", dimension.upper->type)));
        all.insert(all.end(), own.begin(), own.end());
    }
    Block nest{assign(running, whole, position),
               for_loop(k, is_last ? add(slowest.lower, load(lane)) : slowest.lower, slowest.upper,
                        integer(is_last ? lanes : 1, type),
                        {assign(running, apply(update.op, {running, load(parts, all)}), position)}, position),
               assign(load(fewer, own), running, position)};
    for (std::size_t d = rest.size(); d-- > 0;)
        nest =
            as_block(for_loop(own[d]->var, rest[d].lower, rest[d].upper, nullptr, std::move(nest), position));
    nest.insert(nest.begin(), allocate_pooled(fewer, rest, false));
    if (is_last)
        nest.push_back(for_loop(lane, rest[0].lower, rest[0].upper, nullptr,
                                {assign(whole, apply(update.op, {whole, load(fewer, own)}), position)},
                                position));
    else
        append(nest, reduce(fewer, update, position));
    nest.push_back(free_pooled(fewer));
    return nest;
}

class Spreader {
public:
    explicit Spreader(const Program& program) : program_(program), effects_(program) {}

    void run(Block& block) const {
        Block result;
        for (Stmt& stmt : block) {
            const bool may_reduce = stmt.kind == Kind::For && any_stmt(stmt.body, [](const Stmt& inner) {
                                        return update_in(inner).has_value();
                                    });
            const std::vector<Stmt*> levels = may_reduce ? free_levels(stmt) : std::vector<Stmt*>{};
            Block after;
            // Within a loop that is parallel already, a reduction is one thread's own.
            if (levels.empty() && !stmt.parallel.independent) {
                run(stmt.body);
                run(stmt.otherwise);
            } else if (!levels.empty()) {
                for (const Update& update : updates_in(stmt)) spread(levels, update, result, after);
            }
            result.push_back(std::move(stmt));
            append(result, std::move(after));
        }
        block = std::move(result);
    }

private:
    static std::vector<Update> updates_in(const Stmt& loop) {
        std::vector<Update> found;
        for_each_stmt(loop.body, [&](const Stmt& stmt) {
            const auto update = update_in(stmt);
            if (update && update->scalar->alias_class == 0 && !update->scalar->owner &&
                std::ranges::count(found, update->scalar, &Update::scalar) == 0 &&
                !uses_otherwise({loop}, *update))
                found.push_back(*update);
        });
        return found;
    }

    /// The outer loops of a rectangular nest, as far as no array orders them.
    std::vector<Stmt*> free_levels(Stmt& loop) const {
        const VarSet varying = effects_.changes_of(loop).writes;
        const auto is_fixed = [&](const Expr& bound) {
            return !intersects(variables_of(bound), varying) && is_safe_early(bound);
        };
        std::vector<Stmt*> levels;
        Facts facts;
        for (Stmt* level = &loop; level->kind == Kind::For; level = level->body.data()) {
            if (!is_constant(level->step, 1) || !is_fixed(level->first) || !is_fixed(level->last) ||
                std::ranges::any_of(level->body, leaves) ||
                std::ranges::any_of(levels, [&](const Stmt* outer) {
                    return variables_of(sub(level->last, level->first)).contains(outer->index) ||
                           variables_of(level->first).contains(outer->index);
                }))
                break;
            std::vector<Access> accesses = shared_accesses(program_, *level);
            std::erase_if(accesses, [](const Access& access) { return !is_array(access.var); });
            if (!find_conflicts(false, accesses, Clash::Order, facts).variables.empty()) break;
            levels.push_back(level);
            enter(facts, enclosure_of(*level));
            if (level->body.size() != 1) break;
        }
        return levels;
    }

    static void spread(const std::vector<Stmt*>& levels, const Update& update, Block& before, Block& after) {
        const Position& position = levels.front()->position;
        std::vector<Dimension> bounds;
        std::vector<Expr> point;
        for (const Stmt* level : levels) {
            bounds.push_back(
                {convert(level->first, level->index->type), convert(level->last, level->index->type)});
            point.push_back(load(level->index));
        }
        const Var part = temporary(update.scalar->name + "_part", update.scalar->type);
        const Var parts = temporary_array(update.scalar->name + "_parts", part->type, bounds);
        Block& body = levels.back()->body;
        rename(body, {{update.scalar, part}});
        body.insert(body.begin(), assign(load(part), load(update.scalar), position));
        body.push_back(assign(load(parts, point), load(part), position));
        before.push_back(allocate_pooled(parts, bounds, false));
        append(after, reduce(parts, update, position));
        after.push_back(free_pooled(parts));
    }

    const Program& program_;
    EffectAnalysis effects_;
};

} // namespace

void spread_extrema(Program& program) {
    const Spreader spreader(program);
    for (auto& [key, routine] : program.routines) spreader.run(routine.body);
}

} // namespace ebbtide::transform
