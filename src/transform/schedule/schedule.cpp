// The ladder: tries each way to run a loop in parallel, best first.
#include "transform/schedule/schedule.h"

#include "analysis/calls.h"
#include "analysis/waves.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/fusion.h"
#include "transform/schedule/reuse_storage.h"
#include "transform/schedule/rungs.h"
#include "transform/schedule/short_sums.h"
#include "transform/schedule/threads.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

Block schedule(Block block, const Site& site);
std::optional<Block> climb(const Stmt& loop, const FreshArrays& fresh, const Site& site, bool may_split);

Depth within(const Stmt& stmt, Depth outside) {
    constexpr std::int64_t most_stages = 8;
    if (!is_loop(stmt)) return outside;
    const auto is_indexed = [&](const Expr& node) {
        return node->var && !node->operands.empty() && variables_of(node).contains(stmt.index);
    };
    const bool walks_data =
        stmt.index && constant_value(trips_of(stmt)).value_or(most_stages + 1) > most_stages &&
        any_stmt(stmt.body, [&](const Stmt& inner) {
            bool found = false;
            for_each_expr(inner, [&](const Expr& expr) { found = found || any_node(expr, is_indexed); });
            return found;
        });
    return {outside.loops + 1, outside.over_data + (walks_data ? 1 : 0)};
}

/// A single loop within two loops over data works on a small piece. A low grain asks for threads regardless.
bool works_on_a_piece(const Stmt& loop, const Site& site) {
    constexpr std::int64_t real_grain = 256;
    return site.around.over_data >= 2 && site.grain >= real_grain && !any_stmt(loop.body, is_loop) &&
           !any_stmt(loop.body, calls_routine);
}

void schedule_inside(Stmt& loop, const Site& site, bool may_thread) {
    Site inside = site;
    inside.may_thread &= may_thread;
    inside.around = within(loop, site.around);
    enter(inside.facts, enclosure_of(loop));
    loop.body = schedule(std::move(loop.body), inside);
    if (loop.parallel.independent) complete_privates(loop, site);
}

/// What derivation said about the loop, to go before the name of a rung.
std::string preamble(const Stmt& loop) { return loop.remark.empty() ? "" : loop.remark + "; "; }

/// The arrays on which the points of a nest collide, along any of its loops.
VarSet colliding_in(const Nest& nest, const Site& site) {
    const Stmt outermost = loop_of(nest, site);
    VarSet colliding = find_races(outermost, site).variables;
    Site inside = site;
    const Stmt* loop = &outermost;
    for (std::size_t k = 1; k < nest.indices.size(); ++k) {
        enter(inside.facts, enclosure_of(*loop));
        loop = &loop->body.front();
        for (const Stmt& part : sum_fixed_elements(*loop, inside))
            if (part.kind == Kind::For) colliding.merge(find_races(part, inside).variables);
    }
    return colliding;
}

Block schedule_part(const Nest& nest, const Statements& writes, const Site& site) {
    Nest part = nest;
    part.body = slice(nest.body, nest.privates, writes);
    return schedule(as_block(loop_of(part, site)), site);
}

/// The first two rungs, of which the cheaper is taken.
std::optional<Block> transpose(const Nest& nest, const VarSet& colliding, const std::string& remark,
                               const FreshArrays& fresh, const Site& site) {
    if (colliding.empty()) return std::nullopt;
    const auto direct = plan_gather(nest, colliding, site);
    const auto stored = site.may_thread ? plan_partials(nest, colliding, site) : std::nullopt;
    if (stored && (!direct || stored->cost < direct->cost))
        return gather_partials(nest, *stored, remark, site);
    // Over coloured blocks or one thread, a gather gains only SIMD, which cannot make up for much more work.
    if (!direct || direct->cost > (site.may_thread ? 8 : 3) * cost_of(nest.body)) return std::nullopt;
    Block result = gather(nest, *direct, fresh, remark, site);
    if (direct->remainder.must_follow) append(result, schedule_part(nest, direct->remainder.writes, site));
    return result;
}

/// Gives the increments that share a pattern of subscripts a loop each, if all of those can have threads.
std::optional<Block> distribute(const Stmt& loop, const VarSet& colliding, const Site& site) {
    constexpr std::size_t most_loops = 6;
    const VarSet& privates = loop.parallel.privates;
    VarSet indices{loop.index};
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        if (stmt.index) indices.insert(stmt.index);
    });
    std::vector<std::pair<std::vector<Polynomial>, Statements>> groups;
    Statements taken;
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        if (!stmt.accumulate || !colliding.contains(stmt.target->var)) return;
        std::vector<Polynomial> pattern;
        for (const Expr& subscript : stmt.target->operands)
            for (const Var& index : indices)
                pattern.push_back(factor_out(Polynomial(subscript), load(index)).coefficient);
        auto group = std::ranges::find_if(groups, [&](const auto& other) { return other.first == pattern; });
        if (group == groups.end()) group = groups.insert(group, {pattern, {}});
        group->second.insert(&stmt);
        taken.insert(&stmt);
    });
    Facts facts = site.facts;
    enter(facts, enclosure_of(loop));
    const auto remainder = remainder_without(loop.body, privates, loop.parallel.disjoint, taken, facts);
    if (!remainder || groups.size() > most_loops) return std::nullopt;
    if (!remainder->writes.empty()) groups.emplace_back().second = remainder->writes;
    if (groups.size() < 2) return std::nullopt;

    Block result;
    for (const auto& group : groups) {
        Stmt part = loop;
        part.label = 0;
        part.body = slice(loop.body, privates, group.second);
        complete_privates(part, site);
        auto scheduled = climb(part, {}, site, false);
        if (!scheduled) return std::nullopt;
        append(result, std::move(*scheduled));
    }
    return result;
}

std::optional<Block> climb(const Stmt& loop, const FreshArrays& fresh, const Site& site, bool may_split) {
    const Conflicts races = find_races(loop, site);
    const auto nest = nest_at(loop);
    if (nest && (!races.variables.empty() || nest->indices.size() > 1)) {
        const VarSet colliding = colliding_in(*nest, site);
        if (auto peeled = colliding.empty() ? std::nullopt : peel_boundary(*nest, site)) {
            auto result =
                transpose(peeled->interior, colliding_in(peeled->interior, site), preamble(loop), {}, site);
            if (result) append(*result, std::move(peeled->boundary));
            if (result) return result;
        }
        if (auto result = transpose(*nest, colliding, preamble(loop), fresh, site)) return result;
    }
    const auto with_inner_loops_scheduled = [&] {
        Stmt copy = loop;
        schedule_inside(copy, site, false);
        return copy;
    };
    if (races.variables.empty())
        return spread(with_inner_loops_scheduled(), races.assumptions, site.may_thread ? "parallel" : "",
                      site);
    if (!site.may_thread) return std::nullopt;
    if (const auto reach = find_reach(loop, site))
        return colour_blocks(with_inner_loops_scheduled(), *reach, site);
    if (auto result = nest ? interchange(*nest, preamble(loop), site) : std::nullopt) return result;
    if (auto result = sum_in_copies(loop, races.variables, site)) return result;
    if (!may_split) return std::nullopt;
    if (auto result = distribute(loop, races.variables, site)) return result;
    if (auto result = colour_by_inspection(with_inner_loops_scheduled(), races, site)) return result;
    return colour_by_inspection(loop, races, site);
}

/// Whether the loop is too short to share out, but has one inside it that may not be.
bool is_short_outer_loop(const Stmt& loop) {
    const auto distance = constant_value(Polynomial(loop.last) - Polynomial(loop.first));
    return distance && std::abs(*distance) < 3 &&
           any_stmt(loop.body, [](const Stmt& stmt) { return stmt.parallel.independent; });
}

/// The rungs take a name to stand for the same elements in every iteration.
bool adds_through_moving_pointer(const Stmt& loop) {
    VarSet moved;
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Bind && stmt.value) moved.insert(stmt.target->var);
    });
    return any_stmt(loop.body, [&](const Stmt& stmt) {
        const auto passes_one = [&](const Expr& argument) {
            return argument->op == Op::Address && moved.contains(argument->var);
        };
        return (stmt.accumulate && moved.contains(stmt.target->var)) ||
               std::ranges::any_of(stmt.arguments, passes_one);
    });
}

Block schedule_loop(Stmt loop, const FreshArrays& fresh, const Site& site) {
    if (loop.parallel.independent && adds_through_moving_pointer(loop)) {
        loop.parallel = {};
        add_remark(loop, "serial: it adds through a pointer that it sets");
    }
    if (!loop.parallel.independent || is_short_outer_loop(loop)) {
        if (site.may_thread && loop.remark.find("serial") == std::string::npos)
            add_remark(loop, loop.parallel.independent ? "serial: it is short"
                                                       : "serial: its iterations are ordered");
        schedule_inside(loop, site, true);
        return as_block(std::move(loop));
    }
    Block result;
    for (Stmt& part : sum_fixed_elements(std::move(loop), site)) {
        if (auto climbed = part.kind == Kind::For ? climb(part, fresh, site, true) : std::nullopt) {
            append(result, std::move(*climbed));
            continue;
        }
        if (part.kind == Kind::For) {
            const Var first = *find_races(part, site).variables.begin();
            add_remark(part, (site.may_thread ? "serial" : "in order") +
                                 std::string(": iterations may add to the same element of '") + first->name +
                                 "'");
            schedule_inside(part, site, true);
        }
        result.push_back(std::move(part));
    }
    return result;
}

Block schedule(Block block, const Site& site) {
    std::vector<Block> parts(block.size());
    FreshArrays fresh;
    for (std::size_t k = 0; k < block.size(); ++k) {
        Stmt& stmt = block[k];
        if (stmt.kind == Kind::For) {
            Site own = site;
            own.may_thread &= !works_on_a_piece(stmt, site);
            parts[k] = schedule_loop(stmt, fresh, own);
            forget_used(fresh, stmt);
        } else {
            forget_used(fresh, stmt);
            Site inside = site;
            inside.around = within(stmt, site.around);
            stmt.body = schedule(std::move(stmt.body), inside);
            stmt.otherwise = schedule(std::move(stmt.otherwise), site);
            note_allocation(fresh, parts[k].emplace_back(std::move(stmt)));
        }
    }
    Block result;
    for (Block& part : parts) append(result, std::move(part));
    return result;
}

/// Unsigned arithmetic may wrap, so a compiler cannot tell that it steps through memory evenly.
Expr with_signed_subscripts(const Expr& node) {
    const auto is_wide_unsigned = [](const Expr& part) { return part->type == Type::U64; };
    return node->op == Op::Load && any_node(node, is_wide_unsigned) ? tidy_subscripts(node) : node;
}

void note_depths(const Block& block, Depth depth, std::map<std::string, Depth>& deepest_call) {
    for (const Stmt& stmt : block) {
        if (calls_routine(stmt)) {
            Depth& known = deepest_call[stmt.callee];
            known = {std::max(known.loops, depth.loops), std::max(known.over_data, depth.over_data)};
        }
        if (any_stmt(stmt.body, calls_routine)) note_depths(stmt.body, within(stmt, depth), deepest_call);
        note_depths(stmt.otherwise, depth, deepest_call);
    }
}

void schedule_routine(Routine& routine, const EffectAnalysis& effects, const Site& site) {
    rewrite(routine.body, with_signed_subscripts);
    fuse(routine, effects, site);
    routine.body = schedule(std::move(routine.body), site);
    pipeline_nests(routine.body, site);
    reuse_private_storage(routine.body, effects);
    version_short_sums(routine.body, site.around.loops);
    name_repeated_bounds(routine.body, site);
}

} // namespace

void schedule_loops(Program& program, const ScheduleOptions& options) {
    constexpr long largest_grain = 1 << 24;
    const EffectAnalysis effects(program);
    std::set<std::string> called_on_threads;
    std::map<std::string, Depth> deepest_call;
    for (const Wave& wave : callers_first_waves(program, callees_first(program))) {
        for (const std::string& key : wave)
            note_depths(program.routines.at(key).body, deepest_call[key], deepest_call);
        for_each_in_wave(wave, [&](const std::string& key) {
            Routine& routine = program.routines.at(key);
            if (routine.origin != Origin::Generated) return;
            const VarSet original = variables_of(routine);
            schedule_routine(routine, effects,
                             {program,
                              original,
                              std::clamp(options.grain, 1L, largest_grain),
                              !called_on_threads.contains(key),
                              {},
                              deepest_call.at(key)});
        });
        const auto note_call = [&](const Stmt& stmt) {
            if (calls_routine(stmt)) called_on_threads.insert(stmt.callee);
        };
        for (const std::string& key : wave) {
            const bool on_threads = called_on_threads.contains(key);
            for_each_stmt(std::as_const(program.routines.at(key).body), [&](const Stmt& stmt) {
                if (on_threads) note_call(stmt);
                if (stmt.parallel.threads) for_each_stmt(stmt.body, note_call);
            });
        }
    }
}

} // namespace ebbtide::transform
