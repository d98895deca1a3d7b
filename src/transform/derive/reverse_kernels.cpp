// A nest of independent loops is reversed without a shared tape, so that its reverse is independent too.
// Either each iteration stores what its reverse needs, or the reverse replays the iteration from copies of
// the array regions that have since been overwritten: whichever stores less.
#include "analysis/calls.h"
#include "analysis/dependence.h"
#include "analysis/polynomial.h"
#include "analysis/regions.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/directed.h"
#include "transform/derive/reverser.h"
#include "transform/derive/stored_sums.h"
#include "transform/prepare/dead_code.h"
#include "transform/prepare/loop_indices.h"
#include "transform/prepare/tidy.h"

#include <algorithm>
#include <span>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using analysis::Polynomial;
namespace {

/// What an array with fewer dimensions than the nest counts for.
constexpr double slice_weight = 0.1;

/// What a call of the maths library in each reversed iteration counts for.
constexpr double library_call_weight = 1.5;

double library_calls_in(const Block& block) {
    std::set<Expr, ByStructure> calls;
    for_each_stmt(block, [&](const Stmt& stmt) {
        for_each_node(stmt.value, [&](const Expr& node) {
            if (is_library_call(node)) calls.insert(node);
        });
    });
    return static_cast<double>(calls.size());
}

/// What it counts for if each reversed iteration reads this many elements of a copy, to redo a wide stencil.
double stencil_weight(const Block& block, const VarMap<Var>& copies) {
    constexpr double loads_for_an_array = 24;
    VarSet arrays;
    for (const auto& [original, copy] : copies) arrays.insert(copy);
    std::set<Expr, ByStructure> elements;
    for_each_stmt(block, [&](const Stmt& stmt) {
        for_each_node(stmt.value, [&](const Expr& node) {
            if (node->op == Op::Load && is_array(node->var) && arrays.contains(node->var))
                elements.insert(node);
        });
    });
    const auto loads = static_cast<double>(elements.size());
    return loads < loads_for_an_array ? 0 : loads / loads_for_an_array;
}

bool is_straight(const Block& body) {
    return !any_stmt(body,
                     [](const Stmt& stmt) { return stmt.kind != Kind::Assign && stmt.kind != Kind::If; });
}

bool is_long(const Expr& bound) {
    return std::ranges::any_of(bound->operands,
                               [](const Expr& operand) { return !operand->operands.empty(); });
}

void for_each_access(const Block& body, const Var& array, const std::function<void(const Expr&)>& visit) {
    for_each_stmt(body, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->var == array && (node->op == Op::Load || node->op == Op::Address)) visit(node);
            });
        });
    });
}

/// Whether the element exists even where the original does not read it, as Fortran's `lo(2)` of `lo(3)` does.
bool always_exists(const Expr& element, Language language) {
    const Var& array = element->var;
    if (language != Language::Fortran || element->operands.size() != array->shape.size()) return false;
    for (Var var = array; var; var = var->owner)
        if (is_handle(var) || var->is_optional || !var->links.empty()) return false;
    return std::ranges::equal(
        element->operands, array->shape, [](const Expr& subscript, const Dimension& range) {
            if (!range.lower || !range.upper) return false;
            const auto at = integer_value(subscript), first = integer_value(range.lower),
                       last = integer_value(range.upper);
            return at && first && last && *first <= *at && *at <= *last;
        });
}

/// Whether one of `indices` moves the subscript in steps of constant size.
bool has_constant_stride(const Expr& subscript, const VarSet& indices) {
    if (subscript->op == Op::Load) return indices.contains(subscript->var);
    const auto& operands = subscript->operands;
    const bool scaled =
        subscript->op == Op::Mul && (integer_value(operands[0]) || integer_value(operands[1]));
    const bool linear = scaled || subscript->op == Op::Add || subscript->op == Op::Sub ||
                        subscript->op == Op::Neg || subscript->op == Op::Convert;
    return linear && std::ranges::any_of(operands, [&](const Expr& operand) {
               return has_constant_stride(operand, indices);
           });
}

/// Whether the box around the accesses is not far larger than they are, as it is around a column of a flat
/// array.
bool fills_its_box(const Stmt& nest, const Var& array) {
    VarSet indices{nest.index};
    for_each_stmt(nest.body, [&](const Stmt& stmt) {
        if (stmt.index) indices.insert(stmt.index);
    });
    bool dense = true;
    for_each_access(nest.body, array, [&](const Expr& access) {
        for (const Expr& subscript : access->operands)
            dense &= !intersects(variables_of(subscript), indices) || has_constant_stride(subscript, indices);
    });
    return dense;
}

/// The sizes of the leading coefficients of `whole` over those of `part`; 1 if their degrees differ.
double leading_ratio(const Polynomial& whole, const Polynomial& part) {
    const auto leading = [](const Polynomial& size) {
        double sum = 0;
        for (const auto& [monomial, coefficient] : size.terms)
            if (monomial.size() == degree(size)) sum += static_cast<double>(std::abs(coefficient));
        return sum;
    };
    return degree(part) == 0 || degree(whole) != degree(part) ? 1 : leading(whole) / leading(part);
}

Polynomial points_of(std::span<const Stmt> loops) {
    Polynomial points = 1;
    for (const Stmt& loop : loops)
        points =
            points * (integer_value(trip_count(loop)) ? Polynomial(trip_count(loop))
                                                      : Polynomial(loop.last) - Polynomial(loop.first) + 1);
    return points;
}

/// How many values a copy of `box` has for each point of the nest, as it has 5 for `w(1:5,i,j)` or for
/// `w[5*(j*n + i) + c]`. A halo adds nothing. Where the box is too intricate, the outermost stride tells.
double values_per_point(const Var& array, const std::vector<Dimension>& box, const std::vector<Stmt>& loops,
                        const Block& body) {
    Polynomial values = 1;
    for (const Dimension& range : box)
        values = values * (Polynomial(range.upper) - Polynomial(range.lower) + 1);
    double most = std::max(1.0, leading_ratio(values, points_of(loops)));
    for_each_access(body, array, [&](const Expr& access) {
        if (access->operands.size() != 1) return;
        const Polynomial stride =
            factor_out(Polynomial(access->operands[0]), load(loops.front().index)).coefficient;
        most = std::max(most, leading_ratio(stride, points_of(std::span(loops).subspan(1))));
    });
    return most;
}

/// A call cannot be sent to copies of the user's arrays, so it must write only what the iteration owns.
bool can_be_replayed(const analysis::Effects& call, const Stmt& loop) {
    return call.rebinds.empty() && std::ranges::all_of(call.writes, [&](const Var& var) {
               return loop.parallel.privates.contains(var) && var->scope != Scope::Global;
           });
}

/// The halves of a routine are too new to have summaries. To the user's variables they do what it does.
analysis::Effects effects_of_replay(const Block& replay, const Block& original,
                                    const Derivation& derivation) {
    analysis::Effects effects;
    for_each_stmt(replay, [&](const Stmt& stmt) {
        if (!analysis::calls_routine(stmt)) return derivation.effects.add_own(stmt, effects);
        collect_variables(stmt, effects.reads);
        if (stmt.target) effects.writes.insert(stmt.target->var);
    });
    if (any_stmt(replay, analysis::calls_routine))
        for_each_stmt(original, [&](const Stmt& stmt) {
            if (analysis::calls_routine(stmt)) derivation.effects.add_own(stmt, effects);
        });
    return effects;
}

/// The one element that all accesses name, if the nest never moves it; otherwise null.
Expr fixed_element(const Stmt& nest, const Var& array, const VarSet& written) {
    Expr element;
    bool is_fixed = !written.contains(array);
    for_each_access(nest.body, array, [&](const Expr& access) {
        if (!element) element = access;
        is_fixed &= same(element, access);
    });
    const VarSet named = variables_of(element);
    return is_fixed && !named.contains(nest.index) && !intersects(named, written) ? element : nullptr;
}

} // namespace

bool Reverser::add_kernel(const Stmt& loop, Steps& steps) {
    const bool unsuitable = any_stmt(loop.body, [&](const Stmt& stmt) {
        const bool own_array = stmt.target && stmt.pooled && routine_.scoped.contains(stmt.target->var);
        return (stmt.target && stmt.target->op == Op::Address && !own_array) ||
               (routine_.derivation.context_of(stmt, routine_.shadows) &&
                (!can_be_replayed(routine_.derivation.effects.of(stmt), loop) ||
                 must_not_repeat(routine_.derivation.program, stmt))) ||
               routine_.derivation.rule_for(stmt, routine_.shadows) != nullptr;
    });
    // A pooled shadow is one for all iterations.
    if (intersects(loop.parallel.privates, routine_.shadows.plan().pooled)) return false;
    if (unsuitable) return false;

    Nest nest{{&loop}};
    VarSet indices{loop.index};
    while (nest.body().size() == 1 && nest.body()[0].kind == Kind::For &&
           nest.body()[0].parallel.independent) {
        const Stmt& inner = nest.body()[0];
        const auto is_outer = [&](const Expr& bound) {
            // A bound that is read ahead of an empty outer loop must be safe to read.
            return !intersects(variables_of(bound), indices) && !any_node(bound, [&](const Expr& node) {
                return node->op == Op::Load && is_array(node->var) &&
                       !always_exists(node, routine_.original.language);
            });
        };
        if (!is_outer(inner.first) || !is_outer(inner.last) || !is_outer(inner.step)) break;
        nest.loops.push_back(&inner);
        indices.insert(inner.index);
    }
    Steps bounds;
    for (const Stmt* level : nest.loops) nest.headers.push_back(header_of(*level, loop, bounds));

    const bool runs_anyway =
        intersects(routine_.derivation.effects.changes_of(loop).writes, routine_.computed);
    std::optional<Plan> plan = store_per_iteration(nest, runs_anyway);
    if (!plan || plan->arrays_stored > 0) {
        std::optional<Plan> replay = replay_iterations(nest, !plan && !in_loop_);
        const auto cost = [&](const Plan& option) {
            const double calls = library_call_weight * library_calls_in(option.steps.back().reverse);
            return option.arrays_stored + (runs_anyway ? calls : 0) +
                   (runs_anyway || in_loop_ ? option.stencils_redone : 0);
        };
        // What a time loop stores adds up, so there speed may cost one more array at most.
        const bool too_large = plan && replay && in_loop_ && plan->arrays_stored > replay->arrays_stored + 1;
        if (replay && (!plan || too_large || cost(*replay) < cost(*plan))) plan = std::move(replay);
    }
    if (!plan) return false;
    std::ranges::move(bounds, std::back_inserter(steps));
    if (plan->arrays_stored >= 1 && may_often_be_short(nest))
        add_with_short_version(nest, std::move(plan->steps), steps);
    else
        std::ranges::move(plan->steps, std::back_inserter(steps));
    return true;
}

/// A slight loop of unknown length within two others.
bool Reverser::may_often_be_short(const Nest& nest) const {
    constexpr std::size_t most_statements = 3;
    const Stmt& loop = *nest.loops.front();
    const auto is_assignment = [](const Stmt& stmt) { return stmt.kind == Kind::Assign; };
    return store_ == Store::Tape && routine_.loops_around + (in_loop_ ? 1 : 0) >= 2 && loop.label == 0 &&
           loop.body.size() <= most_statements && std::ranges::all_of(loop.body, is_assignment) &&
           library_calls_in(loop.body) == 0 && !integer_value(trip_count(loop));
}

/// A few values go on the tape sooner than an array comes from the pool.
void Reverser::add_with_short_version(const Nest& nest, Steps when_long, Steps& steps) {
    constexpr std::int64_t fewest_for_arrays = 8;
    const Stmt& loop = *nest.loops.front();
    Steps when_short;
    add_serial_loop(loop, when_short);
    when_short.back().forward.front().remark = "serial: it is short";
    when_short.back().reverse.front().remark = "reversed; serial: it is short";
    const Saver saver = [this](const Var& var) { return save(var); };
    const Polynomial trips(trip_count(nest.headers.front()));
    add_choice(analysis::all_nonnegative({trips - fewest_for_arrays}), loop,
               assemble(std::move(when_long), Ending::Branch, saver),
               assemble(std::move(when_short), Ending::Branch, saver), steps);
}

Stmt Reverser::enclosed(const Nest& nest, Block body) const {
    for (std::size_t k = nest.loops.size(); k-- > 0;) {
        Stmt loop = nest.headers[k];
        loop.body = std::move(body);
        extend_privates(loop, *nest.loops[k], routine_.shadows);
        const VarSet known = variables_of(*nest.loops[k]);
        // The scalars that derivation adds for a call may be set only by that call.
        for_each_stmt(std::as_const(loop.body), [&](const Stmt& stmt) {
            for (const Expr& argument : stmt.arguments)
                if (argument->op == Op::Address && !is_array(argument->var) &&
                    !known.contains(argument->var) && !routine_.shadows.original_of(argument->var))
                    loop.parallel.privates.insert(argument->var);
        });
        body = as_block(std::move(loop));
    }
    return std::move(body[0]);
}

Step Reverser::kernel_step(const Nest& nest, Block forward_body, Block reverse_body,
                           const std::string& remark) {
    Stmt backward = enclosed(nest, std::move(reverse_body));
    backward.remark = remark;
    refresh_labels(backward.body);
    Step step = forward_step(enclosed(nest, std::move(forward_body)));
    step.needs = restorables_in(variables_of(backward));
    VarSet own = backward.parallel.privates;
    own.insert(backward.index);
    for (const Var& var : own) step.needs.erase(var);
    for (const Var& var : step.forward[0].parallel.privates) step.reads.erase(var);
    step.reverse.push_back(std::move(backward));
    // A private shadow is undefined after the loop, where the rest of the sweep counts on zero.
    append(step.reverse, clear_iteration_shadows(*nest.loops.back()));
    return step;
}

std::optional<Reverser::Plan> Reverser::store_per_iteration(const Nest& nest, bool keep_library_calls) {
    if (!is_straight(nest.body())) return std::nullopt;
    std::vector<Dimension> box;
    std::vector<Expr> subscripts;
    for (const Stmt& loop : nest.headers) {
        const Expr index = load(loop.index);
        const bool up = is_constant(loop.step, 1);
        const bool unit = up || is_constant(loop.step, -1);
        box.push_back(unit ? Dimension{up ? loop.first : loop.last, up ? loop.last : loop.first}
                           : Dimension{integer(0, index->type), add(trip_count(loop), -1)});
        subscripts.push_back(unit ? index : divide(sub(index, loop.first), loop.step));
    }
    std::vector<Var> arrays;
    Reverser inner(routine_, available_, tape_, Store::Arrays);
    inner.in_kernel_ = true;
    inner.keeps_library_calls_ = keep_library_calls;
    inner.save_in_array_ = [&](const Var& var) {
        arrays.push_back(temporary_array(var->name + "_stored", var->type, box));
        const Expr element = load(arrays.back(), subscripts);
        return std::pair(assign(element, load(var)), assign(load(var), element));
    };
    Step body = inner.reverse(nest.body(), Ending::Closed);
    store_sums_whole(body.forward, body.reverse, arrays);
    Block reverse_body = clear_iteration_shadows(*nest.loops.back());
    append(reverse_body, std::move(body.reverse));

    Plan plan{.arrays_stored = static_cast<double>(arrays.size())};
    for (const Var& array : arrays) {
        plan.steps.push_back(forward_step(allocate_pooled(array, box, false)));
        plan.steps.push_back(reverse_step({free_pooled(array)}));
    }
    plan.steps.push_back(kernel_step(nest, std::move(body.forward), std::move(reverse_body), "reversed"));
    return plan;
}

/// One iteration forwards and then backwards, less all that the shadows do not depend on.
Block Reverser::replayed_body(const Nest& nest) {
    const analysis::EffectAnalysis& effects = routine_.derivation.effects;
    const Stmt& innermost = *nest.loops.back();
    ReversedRoutine iteration = routine_;
    iteration.computed.clear();
    iteration.retained = effects.changes_of(nest.body()).rebinds;
    const Availability available(nest.body(), effects, {}, iteration.retained);
    const Var tape = temporary("point_tape", Type::Tape);
    Reverser inner(iteration, available, tape, Store::Variables);
    inner.in_loop_ = inner.in_kernel_ = true;
    Step both = inner.reverse(nest.body(), Ending::Open);

    Block body = std::move(both.forward);
    append(body, clear_iteration_shadows(innermost));
    append(body, std::move(both.reverse));
    body.push_back(call(Runtime::CloseTape, {address(tape)}));
    VarSet shared_shadows;
    for (const Var& var : variables_of(body))
        if (const Var original = routine_.shadows.original_of(var);
            original && !innermost.parallel.privates.contains(original))
            shared_shadows.insert(var);
    remove_dead_code(body, effects, shared_shadows);
    // With arrays of its own, the replay does not keep those of the forward sweep alive.
    VarMap<Var> own;
    for (const Var& var : iteration.retained)
        if (var->alias_class == 0) own[var] = make_variable(*var);
    rename(body, own);
    return body;
}

std::optional<Reverser::Plan> Reverser::replay_iterations(const Nest& nest, bool whole_arrays_allowed) {
    const Stmt& outermost = *nest.loops.front();
    Block body = replayed_body(nest);
    const analysis::Effects effects = effects_of_replay(body, nest.body(), routine_.derivation);
    const VarSet originals = variables_of(outermost);
    VarSet touched = effects.reads;
    touched.insert(effects.writes.begin(), effects.writes.end());

    Plan plan;
    VarMap<Var> copies;
    for (const Var& var : touched) {
        // A record is read only as the owner of its members, or by source text, which is tested below.
        if (var->type == Type::Object && !effects.writes.contains(var)) continue;
        if (routine_.shadows.holds_derivative(var) || outermost.parallel.privates.contains(var) ||
            var == outermost.index)
            continue;
        const bool written = effects.writes.contains(var);
        if (!originals.contains(var)) {
            // A global that only a callee names cannot be replaced by a copy.
            if (var->scope == Scope::Global && (written || !available_.keeps(var, outermost)))
                return std::nullopt;
            continue;
        }
        if (written && (!is_array(var) || (var->alias_class != 0 && !outermost.parallel.disjoint)))
            return std::nullopt;
        if (available_.keeps(var, outermost)) continue;
        const std::optional<Var> copy = add_snapshot(nest, body, var, whole_arrays_allowed, plan);
        if (!copy) return std::nullopt;
        if (*copy) copies[var] = *copy;
    }
    bool bounds_lost = false;
    rewrite(body, [&](const Expr& node) {
        if (node->op == Op::Load && copies.contains(node->var))
            return is_array(copies.at(node->var)) ? load(copies.at(node->var), node->operands)
                                                  : load(copies.at(node->var));
        bounds_lost |= (node->op != Op::Load || node->type == Type::Object) &&
                       originals.contains(node->var ? node->var : outermost.index) &&
                       available_.loses(node, outermost);
        return node;
    });
    if (bounds_lost) return std::nullopt;
    plan.stencils_redone = stencil_weight(body, copies);
    plan.steps.push_back(kernel_step(nest, nest.body(), std::move(body), "replayed and reversed"));
    return plan;
}

/// Nothing if no copy can stand in for `var`; null if `body` needs none.
std::optional<Var> Reverser::add_snapshot(const Nest& nest, const Block& body, const Var& var,
                                          bool whole_allowed, Plan& plan) {
    const Stmt& outermost = *nest.loops.front();
    const Language language = routine_.original.language;
    bool accessed = false;
    bool passed_on = var->scope == Scope::Global &&
                     any_stmt(body, [](const Stmt& stmt) { return stmt.kind == Kind::Call; });
    VarSet in_subscripts;
    for_each_access(body, var, [&](const Expr& access) {
        accessed = true;
        passed_on |= access->op == Op::Address;
        collect_variables(access, in_subscripts);
    });
    if (passed_on || var->type == Type::Object) return std::nullopt;
    if (!accessed) return Var{};
    if (!is_array(var) && var->is_optional) return std::nullopt;
    if (!is_array(var)) return kept(load(var), var->name + "_then", outermost.position, plan.steps)->var;

    const Block code = as_block(enclosed(nest, body));
    if (in_loop_ && !fills_its_box(code[0], var)) return std::nullopt;
    auto region = analysis::accessed_region(routine_.derivation.program, language, code, var,
                                            analysis::Accesses::All, analysis::Fit::Inside);
    // The copy is made in the forward sweep, where a test of an adjoint has no meaning yet.
    const auto reads_adjoint = [&](const Expr& expr) {
        return any_node(expr, [&](const Expr& node) {
            return node->var && routine_.shadows.holds_derivative(node->var);
        });
    };
    const auto moves_with_adjoint = [&](const Dimension& dimension) {
        return reads_adjoint(dimension.lower) || reads_adjoint(dimension.upper);
    };
    if (region && (reads_adjoint(region->nonempty) || std::ranges::any_of(region->box, moves_with_adjoint)))
        region.reset();
    const bool is_reached = region.has_value();
    if (!region && whole_allowed && has_known_extent(var, language))
        region = {whole_extent(var), is_handle(var) ? is_bound(var) : boolean(true)};
    // Rows may differ in length, so a box around them need not exist.
    if (!region || !var->links.empty() || var->is_optional) return std::nullopt;

    const Expr element = fixed_element(code[0], var, routine_.derivation.effects.changes_of(code).writes);
    if (element && is_reached) {
        const Expr copy = kept(number(0, var->type), var->name + "_then", outermost.position, plan.steps);
        plan.steps.push_back(forward_step(
            if_then(region->nonempty, {assign(copy, element, outermost.position)}, {}, outermost.position)));
        return copy->var;
    }

    std::vector<Dimension> shape = region->box;
    for (Dimension& dimension : shape)
        for (Expr* bound : {&dimension.lower, &dimension.upper})
            if (!available_.keeps(*bound, outermost) || is_long(*bound))
                *bound = kept(*bound, var->name + (bound == &dimension.lower ? "_first" : "_last"),
                              outermost.position, plan.steps);
    if (!is_constant(region->nonempty, 1))
        shape[0].upper = kept(select(region->nonempty, shape[0].upper, add(shape[0].lower, -1)), "last",
                              outermost.position, plan.steps);

    Var copy = temporary_array(var->name + "_then", var->type, shape);
    Stmt copying = for_each_element(shape, language, [&](const std::vector<Expr>& subscripts) {
        return assign(load(copy, subscripts), load(var, subscripts), outermost.position);
    });
    copying.remark = "the part of " + var->name + " that the reverse sweep reads";
    plan.steps.push_back(forward_step(allocate_pooled(copy, shape, false)));
    // C needs no leading extent to find an element, so the reverse sweep need not keep it.
    if (language == Language::C) copy->shape[0].upper = nullptr;
    plan.steps.push_back(forward_step(std::move(copying)));
    plan.steps.push_back(reverse_step({free_pooled(copy)}));
    const bool spans_nest = std::ranges::all_of(
        nest.loops, [&](const Stmt* loop) { return in_subscripts.contains(loop->index); });
    plan.arrays_stored += spans_nest ? values_per_point(var, region->box, nest.headers, body) : slice_weight;
    return copy;
}

} // namespace ebbtide::transform
