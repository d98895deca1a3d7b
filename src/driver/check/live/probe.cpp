#include "driver/check/live/probe.h"

#include "analysis/calls.h"
#include "driver/check/derivative_structure.h"
#include "driver/check/live/visits.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

Var local_like(const Var& var, const std::string& suffix) {
    return make_variable({.name = var->name + suffix,
                          .type = var->type,
                          .storage = is_handle(var) ? var->storage : Storage::Value,
                          .shape = var->shape,
                          .generated = true,
                          .spelling = var->spelling,
                          .object = var->object,
                          .links = var->links,
                          .unit_dimensions = var->unit_dimensions});
}

/// Whether `routine`, or one that it hands `var` to, may move it or point something at it.
bool meets_pointer(const Program& program, const Routine& routine, const Var& var, VarSet& seen) {
    if (!seen.insert(var).second) return false;
    return any_stmt(routine.body, [&](const Stmt& stmt) {
        if (stmt.target && stmt.target->op == Op::Address && stmt.target->var == var) return true;
        if (stmt.kind == Kind::Bind) return stmt.value && stmt.value->var == var;
        for (std::size_t k = 0; analysis::calls_routine(stmt) && k < stmt.arguments.size(); ++k) {
            const Routine& callee = program.routines.at(stmt.callee);
            if (stmt.arguments[k]->op == Op::Address && stmt.arguments[k]->var == var &&
                (k >= callee.parameters.size() || meets_pointer(program, callee, callee.parameters[k], seen)))
                return true;
        }
        return false;
    });
}

class ProbeBuilder {
public:
    ProbeBuilder(Program& program, const Problem& problem)
        : program_(program), problem_(problem), head_(problem.head()), calls_{program, head_.language},
          routine_(routine_like(head_, probe_name, copies_)) {}

    Routine build(const std::string& tangent, const std::string& adjoint) {
        Block start = copy_scalars();
        Block steps;
        for (std::size_t k = 0; k < problem_.slots.size(); ++k)
            steps.push_back(on(step::values_of(k), visit_values(k)));
        const auto arguments = match_arguments(problem_, program_.routines.at(tangent), true);
        steps.push_back(on(step::prepare, make_derivatives(arguments)));
        for (std::size_t k = 0; k < problem_.slots.size(); ++k)
            if (const Slot& slot = problem_.slots[k]; slot.has_derivative() && !has_twin(problem_, slot)) {
                Visit visit{derivative_of(slot.var)};
                steps.push_back(on(step::derivatives_of(k), visit_elements(calls_, visit)));
            }

        std::vector<Var> plain;
        std::vector<Var> with_derivatives;
        for (const auto& [argument, dummy] : arguments) {
            with_derivatives.push_back(argument.is_derivative ? derivatives_.at(argument.var)
                                                              : in_probe(argument.var));
            if (!argument.is_derivative) plain.push_back(in_probe(argument.var));
        }
        const Var result = head_.result ? in_probe(head_.result) : nullptr;
        // The calls come first, since they are timed.
        steps = {
            on(step::adjoint, {call_with(program_, adjoint, with_derivatives, result)}, std::move(steps))};
        steps = {
            on(step::tangent, {call_with(program_, tangent, with_derivatives, result)}, std::move(steps))};
        steps = {on(step::original, {call_with(program_, problem_.key, plain, result)}, std::move(steps))};
        steps.insert(steps.begin(), calls_.call("next", {}, step_));
        const Expr goes_on = apply(Op::NotEqual, {load(step_), integer(0)});
        start.push_back(while_loop(goes_on, std::move(steps)));
        routine_.body = {calls_.call("arrive", {}, step_), if_then(goes_on, std::move(start))};
        return std::move(routine_);
    }

private:
    Stmt on(int step, Block body, Block otherwise = {}) const {
        return if_then(apply(Op::Equal, {load(step_), integer(step)}), std::move(body), std::move(otherwise));
    }

    Var in_probe(const Var& var) const {
        const Var& root = root_of(var);
        if (const auto local = locals_.find(var); local != locals_.end()) return local->second;
        return copies_.contains(root) ? counterpart(var, root, copies_.at(root)) : var;
    }

    Var derivative_of(const Var& var) const {
        return counterpart(var, root_of(var), derivatives_.at(root_of(var)));
    }

    /// A scalar input may be a literal, which other code shares.
    Block copy_scalars() {
        Block block;
        for (const Slot& slot : problem_.slots) {
            const Var& var = slot.var;
            if (!slot.wrt || var->scope != Scope::Parameter || is_array(var) || var->owner ||
                var->is_optional || (slot.written && var->storage != Storage::Value))
                continue;
            const Var local = local_like(var, "_copy");
            block.push_back(assign(load(local), load(in_probe(var))));
            locals_[var] = local;
        }
        if (!head_.result) return block;
        const Var result = locals_[head_.result] = local_like(head_.result, "_copy");
        if (!is_array(result) && result->type != Type::Object)
            block.push_back(assign(load(result), number(0, result->type)));
        return block;
    }

    /// Nothing if the probe cannot work it out.
    Expr in_probe(const Expr& expr) const {
        const bool is_hidden = any_node(expr, [](const Expr& node) {
            const Var& var = node->var;
            return var && (var->scope == Scope::Local ||
                           (var->scope == Scope::Global && (var->is_private || !var->host.empty())));
        });
        if (is_hidden) return nullptr;
        VarMap<Var> renamed;
        for (const Var& var : variables_of(expr)) renamed[var] = in_probe(var);
        return rename(expr, renamed);
    }

    void find_hint(const Var& var, Visit& visit) const {
        if (!is_array(var) || var->shape[0].upper || visit.questions.empty() ||
            (var->owner && is_array(var->owner)))
            return;
        // Accesses through another pointer are not in an array's region.
        if (VarSet seen; var->scope == Scope::Global
                             ? analysis::may_bind_pointers(*problem_.program, problem_.key)
                             : meets_pointer(*problem_.program, head_, var, seen))
            return;
        for (const analysis::Fit fit : {analysis::Fit::Inside, analysis::Fit::Cover}) {
            const std::optional<analysis::Region> region = analysis::accessed_region(
                *problem_.program, head_.language, head_.body, var, analysis::Accesses::All, fit);
            if (!region) continue;
            visit.region = {{{in_probe(region->box[0].lower), in_probe(region->box[0].upper)}},
                            in_probe(region->nonempty ? region->nonempty : boolean(true))};
            if (!visit.region.box[0].lower || !visit.region.box[0].upper || !visit.region.nonempty) continue;
            visit.hint = fit == analysis::Fit::Inside ? Hint::Inside : Hint::Cover;
            return;
        }
    }

    Block visit_values(std::size_t index) {
        const Slot& slot = problem_.slots[index];
        Visit visit{in_probe(slot.var)};
        visit.questions = questions_of(problem_, visit.var);
        find_hint(slot.var, visit);
        Block block = visit_elements(calls_, visit);
        if (slot.has_derivative() && visit.outermost.upper) outermost_[root_of(slot.var)] = visit.outermost;
        return block;
    }

    Block bind_twin(const Var& primal, const Var& derivative) const {
        derivative->storage = Storage::Pointer;
        derivative->unit_dimensions.clear();
        if (!is_array(primal)) derivative->shape = {{integer(0), nullptr}};
        derivative->shape[0].upper = nullptr;
        return {opaque({"$0 = (__typeof__($0))ebbtide_probe_twin(&$1);"},
                       {address(derivative), address(primal)}, {derivative}, Effect::Output)};
    }

    /// With the bounds that the original gives it.
    Block allocate_as_told(const Var& handle) const {
        Block block;
        Stmt allocation{.kind = Kind::Allocate};
        const std::vector<Expr> unit(handle->links.size(), integer(0));
        allocation.target = address(handle, unit);
        while (unit.size() + allocation.bounds.size() < handle->shape.size()) {
            const Var lower = temporary("lower", Type::I64);
            const Var upper = temporary("upper", Type::I64);
            for (const Var& bound : {lower, upper})
                block.push_back(calls_.call("answer", {integer(0)}, bound));
            allocation.bounds.push_back({load(lower), load(upper)});
        }
        block.push_back(std::move(allocation));
        return block;
    }

    Block allocate(const Var& root, const Var& derivative, const Var& dummy) const {
        const Var primal = in_probe(root);
        derivative->storage = dummy->storage == Storage::Pointer ? Storage::Pointer : Storage::Allocatable;
        derivative->shape.assign(primal->shape.size(), {});
        if (!is_array(primal)) derivative->unit_dimensions = {0};
        derivative->shape.resize(std::max<std::size_t>(primal->shape.size(), 1));
        for (const int unit : derivative->unit_dimensions) derivative->shape[unit] = {integer(0), integer(0)};

        std::vector<Var> members;
        for (const Slot& slot : problem_.slots) {
            const bool is_later = is_sized_by_head(problem_, slot);
            if (is_later && slot.var == root) return {};
            if (!is_later && slot.has_derivative() && is_within(slot.var, root))
                members.push_back(in_probe(slot.var));
        }
        Block block{allocate_like(address(derivative), address(primal))};
        if (outermost_.contains(root)) block[0].bounds[0].upper = outermost_.at(root).upper;
        append(block, allocate_members(primal, derivative, members));
        if (!is_handle(primal) && !primal->is_optional) return block;
        Block otherwise;
        if (derivative->storage == Storage::Pointer) otherwise.push_back(ir::bind(derivative, nullptr));
        return {if_then(is_bound(primal), std::move(block), std::move(otherwise))};
    }

    Block make_derivatives(const std::vector<std::pair<Argument, Var>>& arguments) {
        Block block;
        for (const auto& [argument, dummy] : arguments) {
            if (!argument.is_derivative) continue;
            const Var& root = argument.var;
            const Var derivative = derivatives_[root] = local_like(in_probe(root), "_derivative");
            const bool is_c = head_.language == Language::C;
            if (!is_array(root) && root->type != Type::Object && (is_c || !root->is_optional))
                block.push_back(assign(load(derivative), number(0, root->type)));
            else
                append(block,
                       is_c ? bind_twin(in_probe(root), derivative) : allocate(root, derivative, dummy));
        }

        for (const Slot& slot : problem_.slots)
            if (is_sized_by_head(problem_, slot)) append(block, allocate_as_told(derivative_of(slot.var)));
        return block;
    }

    Program& program_;
    const Problem& problem_;
    const Routine& head_;
    const ProbeCalls calls_;
    const Var step_ = temporary("step", Type::I32);
    VarMap<Var> copies_;
    Routine routine_;
    VarMap<Var> locals_;      ///< That stand in for scalars.
    VarMap<Var> derivatives_; ///< By the head's own outermost variable.
    VarMap<Dimension> outermost_;
};

} // namespace

Routine routine_like(const Routine& head, const std::string& name, VarMap<Var>& copies) {
    Routine routine{.name = name,
                    .container = head.container,
                    .language = head.language,
                    .origin = Origin::Generated,
                    .parameters = own_parameters(head),
                    .position = head.position,
                    .submodule = head.submodule};
    copy_variables({routine.parameters.begin(), routine.parameters.end()}, copies);
    for (Var& parameter : routine.parameters) parameter = copies.at(parameter);
    return routine;
}

void add_probe(Program& program, const Problem& problem, const std::string& tangent,
               const std::string& adjoint) {
    Routine probe = ProbeBuilder(program, problem).build(tangent, adjoint);
    program.routines[probe_name] = std::move(probe);
}

void add_public_head(Program& program, const Resolved& resolved) {
    const Routine& head = resolved.head();
    VarMap<Var> copies;
    Routine routine = routine_like(head, "ebbtide_head", copies);
    if (head.result) routine.result = local_like(head.result, "_copy");
    routine.body = {call_with(program, resolved.request.head, routine.parameters, routine.result)};
    program.routines["ebbtide_head"] = std::move(routine);
}

} // namespace ebbtide::driver
