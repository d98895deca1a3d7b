// The ladder: tries each way to run a loop in parallel, best first.
#include "transform/schedule/schedule.h"

#include "analysis/calls.h"
#include "analysis/waves.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/accounts/accounts.h"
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
std::optional<Block> climb(const Stmt& loop, const FreshArrays& fresh, const Site& site, bool may_split,
                           Verdict& verdict);

/// Notes that the loop takes this rung, or else what blocked it. Of two attempts the later one counts.
bool takes(Rung rung, bool applies, const std::string& obstacle, Verdict& verdict) {
    std::erase_if(verdict.obstacles, [&](const auto& earlier) { return earlier.first == rung; });
    if (applies)
        verdict.rung = rung;
    else
        verdict.obstacles.emplace_back(rung, obstacle);
    return applies;
}

std::string collisions_in(const VarSet& variables) {
    std::string names;
    for (const Var& var : variables) names += (names.empty() ? "" : ", ") + in_quotes(var->name);
    return "iterations may add to the same element of " + names;
}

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

/// Whether the nest is likely too thin for a gather, whose guarded rim has no SIMD: a wide stencil lies along
/// a loop that ends at the least of several sizes, as one across a boundary layer does.
bool is_mostly_rim(const Nest& nest, const PartialsPlan& plan) {
    constexpr std::int64_t wide = 6;
    const auto is_minimum = [](const Expr& atom) { return atom->op == Op::Min; };
    for (std::size_t k = 0; k < nest.indices.size(); ++k)
        for (const Stencil& stencil : plan.stencils)
            if (stencil.greatest[k] - stencil.least[k] >= wide &&
                std::ranges::any_of(atoms_of(nest.box.upper[k]), is_minimum))
                return true;
    return false;
}

/// A loop that walks dozens of rows at once outruns the processor's prefetcher. So if the nest updates many
/// elements beside its partials, and shares little work with them, those get a nest of their own.
std::optional<Block> partials_then_rest(const Nest& nest, const PartialsPlan& plan, const VarSet& colliding,
                                        const std::string& remark, const Site& site) {
    constexpr std::size_t many_elements = 12;
    const auto rest = remainder_without(nest.body, nest.privates, nest.disjoint, plan.replaced,
                                        facts_within(nest, nest.box, site.facts));
    if (!rest || site.for_device) return std::nullopt;
    std::set<Expr, ByStructure> elements;
    for (const Stmt* write : rest->writes)
        if (is_array(write->target->var)) elements.insert(write->target);
    if (elements.size() < many_elements) return std::nullopt;
    Nest first = nest;
    first.body = slice(nest.body, nest.privates, plan.replaced);
    const std::int64_t cost = cost_of(first.body) + cost_of(slice(nest.body, nest.privates, rest->writes));
    std::string unused;
    const auto own = plan_partials(first, colliding, site, unused);
    if (!own || 4 * cost > 5 * cost_of(nest.body)) return std::nullopt;
    Block result = gather_partials(first, *own, remark, site);
    append(result, schedule_part(nest, rest->writes, site));
    return result;
}

/// The first two rungs, of which the cheaper is taken.
std::optional<Block> transpose(const Nest& nest, const VarSet& colliding, const std::string& remark,
                               const FreshArrays& fresh, const Site& site, Verdict& verdict) {
    if (colliding.empty()) return std::nullopt;
    takes(Rung::Parallel, false, collisions_in(colliding), verdict);
    std::string no_gather, no_partials = "it pays only on threads";
    const auto direct = plan_gather(nest, colliding, site, no_gather);
    const auto stored = site.may_thread ? plan_partials(nest, colliding, site, no_partials) : std::nullopt;
    if (direct)
        no_gather = "it would repeat work for each neighbour, at an estimated " +
                    std::to_string(direct->cost) + " operations a point against " +
                    std::to_string(stored ? stored->cost : cost_of(nest.body));
    const bool is_thin = stored && !site.for_device && is_mostly_rim(nest, *stored);
    if (direct && is_thin) no_gather = "the nest may be thin, and so mostly rim";
    const bool stores = stored && (!direct || is_thin || stored->cost < direct->cost);
    // Over coloured blocks or one thread, a gather gains only SIMD, which cannot make up for much more work.
    const bool gathers = !stores && direct && direct->cost <= (site.may_thread ? 8 : 3) * cost_of(nest.body);
    if (!takes(Rung::Gather, gathers, no_gather, verdict)) {
        if (!takes(Rung::Partials, stores, stored ? "it would cost more than a gather" : no_partials,
                   verdict))
            return std::nullopt;
        if (auto apart = partials_then_rest(nest, *stored, colliding, remark, site)) return apart;
        return gather_partials(nest, *stored, remark, site);
    }
    Block result = gather(nest, *direct, fresh, remark, site);
    if (direct->remainder.must_follow) append(result, schedule_part(nest, direct->remainder.writes, site));
    return result;
}

/// Gives the increments that share a pattern of subscripts a loop each, if all of those can have threads.
std::optional<Block> distribute(const Stmt& loop, const VarSet& colliding, const Site& site,
                                std::vector<Rung>& rungs) {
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
        Verdict verdict;
        auto scheduled = climb(part, {}, site, false, verdict);
        if (!scheduled) return std::nullopt;
        rungs.push_back(verdict.rung);
        append(result, std::move(*scheduled));
    }
    return result;
}

std::optional<Block> climb(const Stmt& loop, const FreshArrays& fresh, const Site& site, bool may_split,
                           Verdict& verdict) {
    const Conflicts races = find_races(loop, site);
    const auto nest = nest_at(loop);
    if (nest && (!races.variables.empty() || nest->indices.size() > 1)) {
        const VarSet colliding = colliding_in(*nest, site);
        // Peeled points run in order, which costs a device more than guards at every point do.
        if (site.for_device)
            if (auto result = transpose(*nest, colliding, preamble(loop), fresh, site, verdict))
                return result;
        if (auto peeled = colliding.empty() ? std::nullopt : peel_boundary(*nest, site)) {
            auto result = transpose(peeled->interior, colliding_in(peeled->interior, site), preamble(loop),
                                    {}, site, verdict);
            if (result) append(*result, std::move(peeled->boundary));
            if (result) return result;
        }
        if (auto result = transpose(*nest, colliding, preamble(loop), fresh, site, verdict)) return result;
    }
    if (!nest && !races.variables.empty())
        for (const Rung rung : {Rung::Gather, Rung::Partials})
            takes(rung, false, "the loop has a step that is not a constant, or skips to its next iteration",
                  verdict);
    const auto with_inner_loops_scheduled = [&] {
        Stmt copy = loop;
        schedule_inside(copy, site, false);
        return copy;
    };
    if (takes(Rung::Parallel, races.variables.empty(), collisions_in(races.variables), verdict))
        return spread(with_inner_loops_scheduled(), races.assumptions, site.may_thread ? "parallel" : "",
                      site);
    if (!site.may_thread) return std::nullopt;
    const auto reach = find_reach(loop, site);
    if (takes(Rung::Coloured, reach.has_value(),
              "nothing bounds how far apart two iterations that collide can be", verdict))
        return colour_blocks(with_inner_loops_scheduled(), *reach, site);
    std::string obstacle = nest && nest->indices.size() > 1
                               ? "the additions collide along every loop of the nest"
                               : "the loop does not head a rectangular nest";
    std::optional<Block> result = nest ? interchange(*nest, preamble(loop), site) : std::nullopt;
    if (takes(Rung::Interchanged, result.has_value(), obstacle, verdict)) return result;
    result = sum_in_copies(loop, races.variables, site, obstacle);
    if (takes(Rung::Copies, result.has_value(), obstacle, verdict) || !may_split) return result;
    result = distribute(loop, races.variables, site, verdict.parts);
    if (takes(Rung::Split, result.has_value(), "its additions do not fall into groups that each have a rung",
              verdict))
        return result;
    verdict.parts.clear();
    result = colour_by_inspection(with_inner_loops_scheduled(), races, site, obstacle);
    if (!result) result = colour_by_inspection(loop, races, site, obstacle);
    takes(Rung::Inspected, result.has_value(), obstacle, verdict);
    return result;
}

/// Whether the loop is too short to share out, but has one inside it that may not be. Up to eight passes, as
/// over the components of a field, are too few if each is a whole nest that the user has vouched for.
bool is_short_outer_loop(const Stmt& loop) {
    const auto distance = constant_value(Polynomial(loop.last) - Polynomial(loop.first));
    const auto is_independent = [](const Stmt& stmt) { return stmt.parallel.independent; };
    const auto is_vouched_nest = [&](const Stmt& stmt) {
        return is_independent(stmt) && stmt.parallel.disjoint && !constant_value(trips_of(stmt)) &&
               any_stmt(stmt.body, is_independent);
    };
    return distance && ((std::abs(*distance) < 3 && any_stmt(loop.body, is_independent)) ||
                        (std::abs(*distance) < 8 && any_stmt(loop.body, is_vouched_nest)));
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

Block schedule_loop(Stmt loop, const FreshArrays& fresh, const Site& site, Verdict& verdict) {
    if (loop.parallel.independent && adds_through_moving_pointer(loop)) {
        loop.parallel = {};
        add_remark(loop, "serial: it adds through a pointer that it sets");
    }
    if (!loop.parallel.independent || is_short_outer_loop(loop)) {
        if (site.may_thread && loop.remark.find("serial") == std::string::npos)
            add_remark(loop, loop.parallel.independent ? "serial: it is short"
                                                       : "serial: its iterations are ordered");
        verdict.remark = loop.remark;
        schedule_inside(loop, site, true);
        return as_block(std::move(loop));
    }
    Block result;
    for (Stmt& part : sum_fixed_elements(std::move(loop), site)) {
        if (auto climbed = part.kind == Kind::For ? climb(part, fresh, site, true, verdict) : std::nullopt) {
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
            Verdict verdict{.remark = stmt.remark, .may_thread = own.may_thread};
            parts[k] = schedule_loop(stmt, fresh, own, verdict);
            note_verdict(parts[k], stmt.account, std::move(verdict));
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

void schedule_routine(Routine& routine, const EffectAnalysis& effects, const Site& site, bool interleaves) {
    rewrite(routine.body, with_signed_subscripts);
    fuse(routine, effects, site);
    settle_accounts(routine.body);
    routine.body = schedule(std::move(routine.body), site);
    if (site.for_device) return;
    if (interleaves) pipeline_nests(routine.body, site);
    reuse_private_storage(routine.body, effects);
    version_short_sums(routine.body, site.around.loops);
    name_repeated_bounds(routine.body, site);
}

std::int64_t grain_of(const ScheduleOptions& options) {
    constexpr long largest_grain = 1 << 24;
    return std::clamp(options.grain, 1L, largest_grain);
}

} // namespace

void schedule_loops(Program& program, const ScheduleOptions& options) {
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
                              grain_of(options),
                              !called_on_threads.contains(key),
                              {},
                              deepest_call.at(key),
                              options.for_device},
                             options.interleaves);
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

void interleave_nests(Program& program, const ScheduleOptions& options) {
    for (auto& [key, routine] : program.routines) {
        if (routine.origin != Origin::Generated) continue;
        const VarSet original = variables_of(routine);
        const Site site{program, original, grain_of(options), true};
        pipeline_nests(routine.body, site);
        name_repeated_bounds(routine.body, site);
    }
}

} // namespace ebbtide::transform
