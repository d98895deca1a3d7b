#include "transform/directions/lanes.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/directions/phases.h"
#include "transform/directions/varying.h"
#include "transform/prepare/tidy.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {

using namespace ir;

namespace {

/// The iterations whose partial derivatives are computed together. They stay in the first-level cache.
constexpr std::int64_t strip_length = 64;
/// EBBTIDE_GAP of the runtime.
constexpr std::int64_t watch_gap = 4;

bool assigns_varying(const Stmt& stmt) { return stmt.target && is_varying(stmt.target->var); }

bool is_varying_address(const Expr& expr) { return expr && expr->op == Op::Address && is_varying(expr->var); }

/// Whether SIMD across the iterations would speed it up much.
bool is_worth_a_loop(const Block& uniform) {
    constexpr int most_operations = 8;
    int operations = 0;
    for_each_stmt(uniform, [&](const Stmt& stmt) {
        for_each_node(stmt.value, [&](const Expr& node) {
            if (is_real(node->type) && node->op > Op::Convert)
                operations += is_costly(node) ? most_operations + 1 : 1;
        });
    });
    return operations > most_operations;
}

VarSet changed_by(const Stmt& loop) {
    VarSet changed;
    if (loop.index) changed.insert(loop.index);
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        if (stmt.index) changed.insert(stmt.index);
        if (stmt.target) changed.insert(stmt.target->var);
        for (const Expr& argument : stmt.arguments)
            if (argument->op == Op::Address) changed.insert(argument->var);
    });
    return changed;
}

/// A name for what is the same in every iteration would be stored for each.
void write_out_invariants(Stmt& loop) {
    const VarSet changing = changed_by(loop);
    VarMap<int> assignments;
    for_each_stmt(std::as_const(loop.body), [&](const Stmt& stmt) {
        if (stmt.target) ++assignments[stmt.target->var];
    });
    VarMap<Expr> values;
    std::erase_if(loop.body, [&](const Stmt& stmt) {
        const Var var = stmt.kind == Kind::Assign && !stmt.accumulate ? stmt.target->var : nullptr;
        const auto varies = [&](const Expr& node) {
            return node->var &&
                   (changing.contains(node->var) || is_array(node->var) || node->var->alias_class != 0);
        };
        if (!var || !var->generated || is_varying(var) || !loop.parallel.privates.contains(var) ||
            assignments[var] != 1 || any_node(stmt.value, varies))
            return false;
        values[var] = stmt.value;
        return true;
    });
    substitute(loop.body, values);
}

class Lanes {
public:
    Lanes(const Program& program, int directions, Language language, const VarSet& tables)
        : program_(program), directions_(directions), range_(direction_range(directions, language)),
          tables_(tables) {}

    Block run(Block block, const Surroundings& around) {
        Block result;
        Block straight;
        const auto flush = [&] {
            if (any_stmt(straight, assigns_varying)) {
                Phases phases = split_phases(straight, around);
                note(phases.handed_on);
                append(result, std::move(phases.uniform));
                append(result, in_lanes(std::move(phases.varying)));
            } else {
                append(result, std::move(straight));
            }
            straight.clear();
        };
        for (Stmt& stmt : block) {
            if ((stmt.kind == Kind::Assign || has_varying_control(stmt)) && is_straight(stmt)) {
                straight.push_back(std::move(stmt));
                continue;
            }
            flush();
            add(std::move(stmt), around, result);
        }
        flush();
        return result;
    }

private:
    void note(const VarSet& variables) { made_.insert(made_.end(), variables.begin(), variables.end()); }

    bool lies_apart(const Expr& place) const {
        if (!is_varying_address(place)) return false;
        const Var& var = place->var;
        return tables_.contains(var) || (var->owner && place->operands.size() >= root_of(var)->shape.size());
    }

    Stmt one_at_a_time(Block body) {
        Stmt loop = for_each_direction(range_, std::move(body));
        loop.remark = std::exchange(loop.body.front().remark, "");
        made_.push_back(loop.index);
        return loop;
    }

    Stmt side_by_side(Block body) {
        Stmt loop = one_at_a_time(std::move(body));
        loop.parallel = {.independent = true, .simd = true};
        return loop;
    }

    /// Of a second phase. A branch that all directions take alike stays outside their loops.
    Block in_lanes(Block varying) {
        Block result;
        Block group;
        const auto flush = [&] {
            if (!group.empty()) result.push_back(side_by_side(std::exchange(group, {})));
        };
        for (Stmt& stmt : varying) {
            if (stmt.kind != Kind::If || has_varying_control(stmt)) {
                group.push_back(std::move(stmt));
                continue;
            }
            flush();
            stmt.body = in_lanes(std::move(stmt.body));
            stmt.otherwise = in_lanes(std::move(stmt.otherwise));
            result.push_back(std::move(stmt));
        }
        flush();
        return result;
    }

    void add(Stmt stmt, const Surroundings& around, Block& out) {
        if (is_direction_loop(stmt)) return out.push_back(std::move(stmt));
        if (has_varying_control(stmt)) {
            require_separable(stmt);
            return out.push_back(one_at_a_time({std::move(stmt)}));
        }
        if (is_loop(stmt)) return out.push_back(with_lanes_inside(std::move(stmt)));
        if (analysis::calls_routine(stmt)) return add_call(std::move(stmt), out);
        if (stmt.kind == Kind::Call) return add_service(std::move(stmt), out);

        const Expr place = stmt.kind == Kind::Push ? stmt.value : stmt.target;
        if (place && (is_varying(place) || (lies_apart(place) && !is_implied(stmt)))) {
            const bool pops = stmt.kind == Kind::Pop;
            Stmt& loop = out.emplace_back(one_at_a_time({std::move(stmt)}));
            if (!pops) return;
            std::swap(loop.first, loop.last);
            loop.step = integer(-1);
            return;
        }
        stmt.body = run(std::move(stmt.body), around);
        stmt.otherwise = run(std::move(stmt.otherwise), around);
        out.push_back(std::move(stmt));
    }

    /// Under a test that varies, nothing may happen that the directions share.
    void require_separable(const Stmt& compound) const {
        for_each_stmt(Block{compound}, [&](const Stmt& stmt) {
            const bool only_stops = stmt.kind == Kind::Opaque && stmt.written.empty();
            if (stmt.kind == Kind::Assign || stmt.kind == Kind::If || stmt.kind == Kind::For || only_stops ||
                stmt.runtime == Runtime::Stop || (stmt.kind != Kind::Call && lies_apart(stmt.target)))
                return;
            throw Refusal(stmt.position, "whether this statement runs would differ between the directions",
                          "leave out --directions, and call the derivative once for each");
        });
    }

    Stmt with_lanes_inside(Stmt loop) {
        const std::size_t first_made = made_.size();
        if (loop.parallel.simd && !any_stmt(loop.body, assigns_varying)) return loop;
        if (loop.parallel.simd) write_out_invariants(loop);
        const VarSet changing = changed_by(loop);
        Surroundings around{&changing, loop.parallel.disjoint, true};
        Phases phases;
        if (loop.parallel.simd && integer_value(loop.step) && std::ranges::all_of(loop.body, is_straight))
            phases = split_phases(loop.body, around);
        if (is_worth_a_loop(phases.uniform)) {
            loop = in_strips(std::move(loop), std::move(phases));
        } else {
            around.is_fissioned = false;
            loop.parallel.simd = false;
            loop.parallel.simd_sums.clear();
            loop.body = run(std::move(loop.body), around);
        }
        if (loop.parallel.independent || loop.parallel.threads)
            loop.parallel.privates.insert(made_.begin() + static_cast<std::ptrdiff_t>(first_made),
                                          made_.end());
        return loop;
    }

    /// The first phase keeps its SIMD across the iterations, and the second has it across the directions.
    Stmt in_strips(Stmt loop, Phases phases) {
        const Type type = loop.index->type;
        const std::int64_t step = loop.step->integer;
        const Expr start = load(temporary(loop.index->name + "_strip", type));
        const Expr place = divide(sub(load(loop.index), start), loop.step);
        VarMap<Expr> stored;
        Block fetching;
        for (const Var& scalar : phases.handed_on) {
            made_.push_back(make_variable({.name = scalar->name + "_strip",
                                           .type = scalar->type,
                                           .shape = {{integer(0), integer(strip_length - 1)}},
                                           .generated = true}));
            stored[scalar] = load(made_.back(), {place});
            fetching.push_back(assign(load(scalar), stored[scalar], loop.position));
        }
        substitute(phases.uniform, stored);
        note(phases.handed_on);
        append(fetching, in_lanes(std::move(phases.varying)));

        Stmt strips = for_loop(start->var, loop.first, loop.last, integer(step * strip_length, type), {},
                               loop.position);
        strips.remark = std::exchange(loop.remark, "");
        strips.account = std::exchange(loop.account, nullptr);
        strips.parallel = {.independent = true, .privates = loop.parallel.privates};
        made_.insert(made_.end(), {start->var, loop.index});
        strips.parallel.privates.insert(loop.index);

        loop.first = start;
        loop.last = apply(step > 0 ? Op::Min : Op::Max, {add_steps(start, step), loop.last});
        Stmt second =
            for_loop(loop.index, loop.first, loop.last, loop.step, std::move(fetching), loop.position);
        second.remark = "the directions";
        loop.body = std::move(phases.uniform);
        loop.remark = "what the directions share";
        std::erase_if(loop.parallel.simd_sums, [](const Var& var) { return is_varying(var); });
        std::erase_if(loop.parallel.privates, [](const Var& var) { return is_varying(var); });
        strips.body = {std::move(loop), std::move(second)};
        return strips;
    }

    static Expr add_steps(const Expr& start, std::int64_t step) {
        return ir::add(start, step * (strip_length - 1));
    }

    /// A parameter that was one number is now an array.
    void add_call(Stmt call, Block& out) {
        const Routine& callee = program_.routines.at(call.callee);
        Block before;
        Block after;
        for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k) {
            Expr& argument = call.arguments[k];
            const Var& parameter = callee.parameters[k];
            if (!is_varying(parameter) || is_array(parameter) || parameter->owner ||
                argument->op == Op::Absent || (argument->op == Op::Address && !lies_apart(argument)) ||
                !is_real(parameter->type))
                continue;
            const bool is_place = argument->op == Op::Address;
            const Expr value = is_place ? load(argument->var, argument->operands) : argument;
            const Var copy = temporary(parameter->name, parameter->type);
            copy->holds_derivative = true;
            made_.push_back(copy);
            before.push_back(assign(load(copy), value, call.position));
            if (is_place && parameter->intent != Intent::In)
                after.push_back(assign(value, load(copy), call.position));
            argument = address(copy);
        }
        append(out, run(std::move(before), {}));
        out.push_back(std::move(call));
        append(out, run(std::move(after), {}));
    }

    void add_service(Stmt call, Block& out) {
        std::vector<Expr>& arguments = call.arguments;
        const auto times_directions = [&](const Expr& count) { return mul(count, integer(directions_)); };
        const bool is_apart =
            std::ranges::any_of(arguments, [&](const Expr& given) { return lies_apart(given); });
        const bool is_wide = !is_apart && std::ranges::any_of(arguments, is_varying_address);
        const bool watches = call.runtime == Runtime::Watch || call.runtime == Runtime::WatchValue;
        if (call.runtime == Runtime::OpenIteration) arguments[2] = times_directions(arguments[2]);
        if (is_wide && call.runtime == Runtime::Keep) arguments[1] = times_directions(arguments[1]);
        if (is_wide && (call.runtime == Runtime::PushArray || call.runtime == Runtime::PopArray))
            arguments[2] = times_directions(arguments[2]);
        if (!watches && !is_apart) return out.push_back(std::move(call));

        Stmt& loop = out.emplace_back(one_at_a_time({std::move(call)}));
        if (!watches) return;
        // Each direction converges on a scale of its own.
        std::vector<Expr>& watched = loop.body.front().arguments;
        watched[1] = ir::add(sub(times_directions(watched[1]), range_.lower), load(loop.index));
        if (is_wide) watched[2] = ir::add(watched[2], watch_gap * (directions_ - 1));
    }

    const Program& program_;
    int directions_;
    Dimension range_;
    const VarSet& tables_;
    std::vector<Var> made_; ///< Locals, which are private to the loops that they were made in.
};

/// Finds the varying scalars whose values outlast an iteration of a direction loop.
class Lifetimes {
public:
    void scan(const Block& block, VarSet* assigned) {
        for (const Stmt& stmt : block) {
            const bool defines = assigned && stmt.kind == Kind::Assign && !stmt.accumulate;
            for_each_expr(stmt, [&](const Expr& expr) {
                for_each_node(expr, [&](const Expr& node) {
                    if (!node->var || (defines && &node == &stmt.target)) return;
                    if (!assigned || node->op != Op::Load || !assigned->contains(node->var))
                        lasting.insert(node->var);
                });
            });
            if (defines && !is_array(stmt.target->var)) assigned->insert(stmt.target->var);
            for (const Block* inner : {&stmt.body, &stmt.otherwise}) {
                if (inner->empty()) continue;
                VarSet inside = assigned ? *assigned : VarSet{};
                scan(*inner, assigned || is_direction_loop(stmt) ? &inside : nullptr);
            }
        }
    }

    VarSet lasting;
};

void keep_short_lived_scalars(Routine& routine) {
    Lifetimes lifetimes;
    lifetimes.scan(routine.body, nullptr);
    for_each_stmt(routine.body, [&](Stmt& loop) {
        if (!is_direction_loop(loop)) return;
        for_each_stmt(std::as_const(loop.body), [&](const Stmt& stmt) {
            const Var var = stmt.kind == Kind::Assign ? stmt.target->var : nullptr;
            if (!var || is_array(var) || var->owner || var->scope != Scope::Local ||
                lifetimes.lasting.contains(var))
                return;
            var->holds_derivative = false;
            if (loop.parallel.simd) loop.parallel.privates.insert(var);
        });
    });
}

} // namespace

void add_direction_loops(const Program& program, Routine& routine, int directions, const VarSet& tables) {
    routine.body = Lanes(program, directions, routine.language, tables).run(std::move(routine.body), {});
    keep_short_lived_scalars(routine);
}

} // namespace ebbtide::transform
