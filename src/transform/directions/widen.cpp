// The directions of an array lie side by side, in its new last dimension. Those of a structure are whole
// structures, so the directions of its members lie apart, as do those of a pointer into one.
#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/directions/directions.h"
#include "transform/directions/lanes.h"
#include "transform/directions/varying.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {

using namespace ir;

namespace {

/// EBBTIDE_MPI_DIRECTION of the runtime.
constexpr std::int64_t message_direction = 16;

bool is_varying_address(const Expr& expr) { return expr && expr->op == Op::Address && is_varying(expr->var); }

bool is_element(const Expr& address) {
    return address->operands.size() == address->var->shape.size() &&
           std::ranges::none_of(address->operands, [](const Expr& part) { return part->op == Op::Range; });
}

/// Of the dimensions from `first` to the next Link, those that Fortran writes.
std::size_t written_rank(const Var& var, std::size_t first) {
    std::size_t rank = 0;
    for (std::size_t d = first; d < level_of(var, first).end; ++d)
        rank += var->unit_dimensions.contains(static_cast<int>(d)) ? 0 : 1;
    return rank;
}

/// A by-value parameter becomes the caller's array, so the routine may change only a copy.
void copy_changed_values(Routine& routine) {
    for (const Var& parameter : routine.parameters) {
        if (!is_varying(parameter) || parameter->storage != Storage::Value || !is_real(parameter->type))
            continue;
        const auto is_address = [&](const Expr& expr) {
            return expr && expr->op == Op::Address && expr->var == parameter;
        };
        const bool may_change = any_stmt(routine.body, [&](const Stmt& stmt) {
            return (stmt.target && stmt.target->var == parameter) || is_address(stmt.value) ||
                   std::ranges::any_of(stmt.arguments, is_address);
        });
        if (!may_change) continue;
        const Var copy = temporary(parameter->name + "_own", parameter->type);
        copy->holds_derivative = true;
        copy->is_target = parameter->is_target;
        rewrite(routine.body, [&](const Expr& node) {
            return node->var == parameter && node->op != Op::IsBound ? rename(node, {{parameter, copy}})
                                                                     : node;
        });
        const Stmt copying = assign(load(copy), load(parameter), routine.position);
        routine.body.insert(routine.body.begin(),
                            parameter->is_optional ? if_then(is_bound(parameter), {copying}) : copying);
    }
}

class Widener {
public:
    Widener(const Program& program, int directions, const VarSet& tables)
        : program_(program), directions_(directions), tables_(tables) {}

    /// Gives the new body. Variables keep their shapes until `reshape`, since calls look at their callees'.
    Block widened(const Routine& routine) {
        range_ = direction_range(directions_, routine.language);
        language_ = routine.language;
        VarSet named = variables_of(routine);
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (stmt.index) named.erase(stmt.index);
        });
        for (const Var& var : named)
            if (var->holds_derivative && !var->owner) ranges_.emplace(var, range_);
        Block body = routine.body;
        widen(body, nullptr);
        return body;
    }

    /// Returns the new structures and their members, for the old.
    VarMap<Var> reshape() {
        VarMap<Var> renamed;
        for (const auto& [var, range] : ranges_) {
            if (tables_.contains(var)) {
                make_table(var, range);
                continue;
            }
            // The shapes of members follow from their owner's when they are made.
            const Var wide = var->object ? make_variable(*var) : var;
            wide->shape.push_back(range);
            wide->is_cxx_reference &= wide->shape.size() > 1;
            if (wide->scope == Scope::Parameter && wide->storage == Storage::Value) {
                wide->storage = Storage::Reference;
                if (!var->object) wide->intent = Intent::In;
            }
            if (!var->object) continue;
            renamed[var] = wide;
            for (const Var& part : members_of(var)) {
                renamed[part] = counterpart(part, var, wide);
                renamed[part]->alias_class = part->alias_class;
            }
        }
        return renamed;
    }

    bool touches_members = false;

private:
    static void make_table(const Var& pointer, const Dimension& range) {
        pointer->shape.insert(pointer->shape.begin(), range);
        for (Link& link : pointer->links) ++link.dimension;
        pointer->links.insert(pointer->links.begin(), {1, Storage::Pointer});
        pointer->storage = Storage::Value;
        for (const int unit : std::exchange(pointer->unit_dimensions, {}))
            pointer->unit_dimensions.insert(unit + 1);
    }

    bool lies_apart(const Var& var) const { return var->owner || tables_.contains(var); }

    std::size_t direction_place(const Var& var) const {
        return tables_.contains(var) ? 0 : root_of(var)->shape.size();
    }

    static Expr with_subscript(const Expr& access, std::size_t place, const Expr& subscript) {
        Node node = *access;
        node.operands.insert(node.operands.begin() + static_cast<std::ptrdiff_t>(place), subscript);
        return std::make_shared<const Node>(std::move(node));
    }

    /// `direction` is null outside the loops over them.
    Expr widened(const Expr& node, const Expr& direction) const {
        if (!node->var || !ranges_.contains(root_of(node->var))) return node;
        const std::size_t place = direction_place(node->var);
        if (node->op == Op::Load) return with_subscript(node, place, direction);
        if (node->op == Op::Address)
            return direction && node->operands.size() >= place ? with_subscript(node, place, direction)
                                                               : node;
        if (!tables_.contains(node->var) && !reads_direction(node)) return node;
        // A bound of a member's own array, where there is no Link, takes no subscripts.
        const bool is_behind_link = node->op == Op::IsBound || !node->operands.empty() ||
                                    tables_.contains(node->var) || (place == 0 && is_handle(node->var));
        Node query =
            *(is_behind_link ? with_subscript(node, place, direction ? direction : range_.lower) : node);
        if (query.op != Op::IsBound) ++query.integer;
        return std::make_shared<const Node>(std::move(query));
    }

    void widen(Block& block, const Expr& direction) {
        for (Stmt& stmt : block) {
            const auto is_member = [&](const Expr& given) {
                return is_varying_address(given) && lies_apart(given->var);
            };
            touches_members |=
                stmt.runtime == Runtime::Touch && std::ranges::any_of(stmt.arguments, is_member);
            if (!direction) widen_addresses(stmt);
            replace_exprs(stmt, [&](const Expr& expr) {
                return rewrite(expr, [&](const Expr& node) { return widened(node, direction); });
            });
            widen(stmt.body, is_direction_loop(stmt) ? load(stmt.index) : direction);
            widen(stmt.otherwise, direction);
        }
    }

    /// Of a statement that deals with all directions at once.
    void widen_addresses(Stmt& stmt) const {
        if (analysis::calls_routine(stmt)) return widen_call(stmt);
        for (std::size_t k = 0; k < stmt.arguments.size(); ++k) {
            Expr& given = stmt.arguments[k];
            if (!is_varying_address(given) || stmt.kind != Kind::Call || !is_element(given)) continue;
            const bool is_end = stmt.runtime == Runtime::Touch && k == 2;
            given = with_subscript(given, given->operands.size(), is_end ? range_.upper : range_.lower);
        }
        if (!is_varying_address(stmt.target) || lies_apart(stmt.target->var)) return;
        const Var& handle = stmt.target->var;
        const std::size_t first = stmt.target->operands.size();
        if (level_of(handle, first).end < handle->shape.size()) return;
        if (!stmt.bounds.empty()) stmt.bounds.push_back(range_);
        if (stmt.kind == Kind::Bind && language_ == Language::Fortran && is_varying_address(stmt.value) &&
            is_array(stmt.value->var) && is_element(stmt.value) && written_rank(handle, first) > 0)
            stmt.value = with_subscript(stmt.value, stmt.value->operands.size(), range_.lower);
    }

    void widen_call(Stmt& call) const {
        const Routine& callee = program_.routines.at(call.callee);
        const bool passes_message = widen_message(call, callee);
        for (std::size_t k = 0; k < call.arguments.size(); ++k) {
            Expr& given = call.arguments[k];
            const Var parameter = k < callee.parameters.size() ? callee.parameters[k] : nullptr;
            if (!is_varying_address(given) && !is_varying(given)) continue;
            if (passes_message ? lies_apart(given->var) : !parameter || !is_varying(parameter))
                refuse_call(call, callee, parameter);
            const Var& var = given->var;
            if (lies_apart(var)) {
                // A hidden argument, which stands for every direction.
                const std::size_t place = direction_place(var);
                if (given->operands.size() > place)
                    given = with_subscript(given, place, range(range_.lower, range_.upper, integer(1)));
            } else if (language_ == Language::Fortran && is_array(var) && is_element(given) &&
                       (passes_message || written_rank(parameter, 0) > 0)) {
                given = elements_from(given, passes_message ? nullptr : parameter);
            }
        }
    }

    /// As the printer would pass them for one direction: a section of a vector, or else a sequence.
    Expr elements_from(const Expr& element, const Var& parameter) const {
        const Var& var = element->var;
        const std::size_t last = var->shape.size() - 1;
        const Level level = level_of(var, last);
        const bool is_described = level.storage == Storage::Pointer || var->assumed_shape ||
                                  (parameter && (parameter->assumed_shape || is_handle(parameter)));
        if (!parameter || !is_described || written_rank(var, level.first) != 1)
            return with_subscript(element, last + 1, range_.lower);
        std::vector<Expr> subscripts = element->operands;
        subscripts[last] =
            range(subscripts[last], upper_bound(var, static_cast<int>(last), subscripts), integer(1));
        return address(var, std::move(subscripts));
    }

    /// Whether the runtime passes a message here. It learns of the directions with the size of a real.
    bool widen_message(Stmt& call, const Routine& callee) const {
        if (callee.origin != Origin::External || !callee.name.starts_with("ebbtide_mpi_")) return false;
        if (callee.name == "ebbtide_mpi_get_count_d")
            throw Refusal(call.position,
                          "the length of a message with several directions cannot be asked for",
                          "send the length in a message of its own, or leave out --directions");
        for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k)
            if (callee.parameters[k]->name == "real_bytes")
                call.arguments[k] = add(call.arguments[k], message_direction * (directions_ - 1));
        return true;
    }

    [[noreturn]] static void refuse_call(const Stmt& call, const Routine& callee, const Var& parameter) {
        if (callee.name.starts_with("ebbtide_mpi_"))
            throw Refusal(call.position,
                          "the directions of a structure's member of unknown extent lie apart, "
                          "and cannot travel in one message",
                          "make the head a routine that takes this member as an array of its own");
        throw Refusal(callee.position.file ? callee.position : call.position,
                      in_quotes(callee.name) + " must be called once for each direction, but the extent of " +
                          (parameter ? in_quotes(parameter->name) : "an argument") + " cannot be told",
                      "declare the extents of its arrays, as in `double xd[n]`");
    }

    const Program& program_;
    int directions_;
    const VarSet& tables_;
    Language language_ = Language::C;
    Dimension range_;
    VarMap<Dimension> ranges_; ///< Of each varying variable that is no member.
};

/// An interval that held the members of all structures would hold whatever lies between them.
void scatter_journals(Block& body) {
    for_each_stmt(body, [](Stmt& stmt) {
        if (stmt.runtime == Runtime::OpenJournal)
            stmt.arguments[1] = neg(apply(Op::Abs, {stmt.arguments[1]}));
    });
}

bool names_varying(const Routine& routine) {
    return std::ranges::any_of(routine.parameters, [](const Var& var) { return is_varying(var); });
}

} // namespace

void widen_derivatives(Program& program, int directions) {
    const VarSet tables = mark_varying(program);
    std::vector<Routine*> generated;
    for (auto& [key, routine] : program.routines)
        if (routine.origin == Origin::Generated) generated.push_back(&routine);

    for (Routine* routine : generated) {
        copy_changed_values(*routine);
        add_direction_loops(program, *routine, directions, tables);
    }
    Widener widener(program, directions, tables);
    for (Routine* routine : generated) routine->body = widener.widened(*routine);
    const VarMap<Var> structures = widener.reshape();
    for (Routine* routine : generated) {
        rename(routine->body, structures);
        for (Var& parameter : routine->parameters)
            if (structures.contains(parameter)) parameter = structures.at(parameter);
        if (widener.touches_members) scatter_journals(routine->body);
        if (routine->is_private && names_varying(*routine)) routine->name += 'v';
    }
}

} // namespace ebbtide::transform
