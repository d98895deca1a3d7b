#include "transform/offload/residents.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/ops.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/offload/views.h"

#include <algorithm>

namespace ebbtide::transform::device {
using namespace ir;
using analysis::calls_routine;
namespace {

bool any_part(const Stmt& stmt, const std::function<bool(const Stmt&)>& test) {
    return test(stmt) || any_stmt(stmt.body, test) || any_stmt(stmt.otherwise, test);
}

bool is_contiguous_argument(const Expr& given, const Routine& caller) {
    const std::vector<Expr>& subscripts = given->operands;
    const auto first_range = std::ranges::find_if(subscripts, is_range);
    if (first_range != subscripts.end() &&
        (first_range + 1 != subscripts.end() || !is_constant(subscripts.back()->operands[2], 1)))
        return false;
    std::vector<Expr> prefix(subscripts.begin(), first_range);
    if (prefix.size() == given->var->shape.size()) prefix.pop_back();
    return prefix.size() >= handle_depth(given->var) && View(given->var, prefix, caller).is_contiguous();
}

} // namespace

Residents::Residents(const Program& program, const std::string& head) : program_(program) {
    const std::vector<std::string> keys = analysis::callees_first(program, head);
    for (const std::string& key : keys)
        has_loop_journals_ |= any_stmt(program.routines.at(key).body,
                                       [](const Stmt& stmt) { return stmt.runtime == Runtime::LoopJournal; });
    // Twice, for recursion.
    for (int round = 0; round < 2; ++round)
        for (const std::string& key : keys) {
            const Routine& routine = program.routines.at(key);
            if (routine.communication) messaging_.insert(key);
            for (const Stmt& stmt : routine.body) {
                if (routine.origin == Origin::Generated && launches(stmt)) launching_.insert(key);
                if (has_hidden_uses(stmt)) hiding_.insert(key);
                if (passes_messages(stmt)) messaging_.insert(key);
            }
        }
    for (const std::string& key : keys) join_names(program.routines.at(key));
    for (const Var& var : program.routines.at(head).parameters)
        if (is_array(var) && !var->owner && !var->object && !is_small(var)) add(var);
    for (const std::string& key : keys)
        for_each_stmt(program.routines.at(key).body, [&](const Stmt& stmt) {
            if (stmt.kind == Kind::Pop && stmt.target->op == Op::Address) add(stmt.target->var);
            if (stmt.kind == Kind::Push && stmt.value->op == Op::Address) add(stmt.value->var);
        });
}

void Residents::join_arguments(const Stmt& call, const Routine& caller) {
    const Routine& callee = program_.routines.at(call.callee);
    if (!analysis::has_body(callee)) return;
    if (call.target && call.target->op == Op::Address && callee.result)
        groups_.join(call.target->var, callee.result);
    for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k) {
        const Expr& given = call.arguments[k];
        const Var& parameter = callee.parameters[k];
        if (!given || given->op != Op::Address || !is_array(parameter) || !is_array(given->var)) continue;
        groups_.join(given->var, parameter);
        if (caller.language == Language::Fortran && !parameter->owner && !parameter->object &&
            !is_handle(parameter) && (!parameter->assumed_shape || parameter->is_contiguous) &&
            !is_contiguous_argument(given, caller))
            copies_.insert(parameter);
    }
}

void Residents::join_names(const Routine& routine) {
    std::map<int, Var> classes;
    for (const Var& var : variables_of(routine)) {
        if (var->alias_class != 0)
            groups_.join(classes.try_emplace(var->alias_class, var).first->second, var);
        // The members of an array of records lie among one another.
        if (var->owner && is_array(var->owner) && handle_depth(var) < var->owner->shape.size())
            groups_.join(var, var->owner);
    }
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Bind && stmt.value && stmt.value->var)
            groups_.join(stmt.target->var, stmt.value->var);
        if (calls_routine(stmt)) join_arguments(stmt, routine);
    });
}

bool Residents::may_be_on_device(const Var& var) { return leaders_.contains(groups_.leader(var)); }

bool Residents::add(const Var& var) { return leaders_.insert(groups_.leader(var)).second; }

bool Residents::launches(const Stmt& stmt) const {
    return any_part(stmt, [&](const Stmt& part) {
        return part.parallel.threads || (calls_routine(part) && launching_.contains(part.callee));
    });
}

bool Residents::passes_messages(const Stmt& stmt) const {
    return any_part(
        stmt, [&](const Stmt& part) { return calls_routine(part) && messaging_.contains(part.callee); });
}

bool Residents::has_hidden_uses(const Stmt& stmt) const {
    return any_part(stmt, [&](const Stmt& part) {
        if (calls_routine(part)) return hiding_.contains(part.callee);
        return part.runtime == Runtime::Touch || part.runtime == Runtime::CloseJournal ||
               part.runtime == Runtime::HasConverged || part.runtime == Runtime::Watch ||
               (has_loop_journals_ && info(part.runtime).part == "loop");
    });
}

} // namespace ebbtide::transform::device
