#include "frontend/clang/writes.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
using namespace ir;
namespace {

bool is_own(const Var& var) {
    const Var& root = root_of(var);
    return root->storage == Storage::Value && root->scope != Scope::Global && !is_handle(var) &&
           var->links.empty();
}

bool is_in_record(const Var& var, const Var& record) {
    return var && (var->object == record->object || is_in_record(var->owner, record));
}

bool may_overlap(const Var& a, const Var& written) {
    if (written->object)
        return is_in_record(a, written) && (!is_own(a) || !is_own(written) || is_within(a, written));
    const auto is_in_field = [](const Var& var) {
        return var->owner && !is_handle(var->field) && var->field->links.empty();
    };
    if (is_in_field(a) && is_in_field(written))
        return a->field == written->field && (!is_own(a) || !is_own(written));
    // A global scalar may be reached through a pointer. A local or a field is an array if a handle may point
    // at it, so only a reference can stand for one that is not.
    const auto is_reference = [](const Var& var) {
        return !is_array(var) && !var->owner && var->storage == Storage::Reference;
    };
    const auto is_addressable = [&](const Var& var, const Var& other) {
        if (is_in_field(var)) return is_array(var->field) || is_reference(other);
        return is_array(var) || var->scope == Scope::Global || is_reference(var);
    };
    if (!is_addressable(a, written) || !is_addressable(written, a) ||
        is_real(a->type) != is_real(written->type) || bytes_of(a->type) != bytes_of(written->type))
        return false;
    if (is_handle(a) || is_handle(written) || !a->links.empty() || !written->links.empty()) return true;
    return !is_own(a) && !is_own(written) &&
           (a->storage == Storage::Reference || written->storage == Storage::Reference);
}

bool has_body(const Routine& routine) {
    return routine.origin != Origin::External && routine.unsupported.empty();
}

} // namespace

bool Writes::leave_alone(const Expr& value) const {
    return !any_node(value, [&](const Expr& node) {
        const Var& var = node->var;
        if (!var || var->scope == Scope::Constant) return false;
        if (variables.contains(var) || (unknown_code && !is_own(var))) return true;
        if (is_own(var) && !is_array(var) && !var->owner) return false;
        return std::ranges::any_of(variables, [&](const Var& written) { return may_overlap(var, written); });
    });
}

WriteAnalysis::WriteAnalysis(const Program& program) : program_(program) {
    for (const auto& [key, routine] : program.routines) {
        summaries_[key].unknown_code = !has_body(routine);

        if (!has_body(routine) || !std::ranges::all_of(variables_of(routine), is_own)) impure_.insert(key);
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (const auto& [key, routine] : program.routines) {
            Writes& summary = summaries_[key];
            Writes writes = summary;
            add(routine.body, writes);
            // Callers account for the numbers that they pass by reference, and know records by their types.
            std::erase_if(writes.variables, [](const Var& var) {
                return is_own(var) || (var->storage == Storage::Reference && !var->owner && !var->object);
            });
            changed |= writes.variables.size() != summary.variables.size() ||
                       writes.unknown_code != summary.unknown_code;
            summary = std::move(writes);
            const bool does_more = any_stmt(routine.body, [&](const Stmt& stmt) {
                return stmt.kind == Kind::Opaque || stmt.runtime != Runtime::None ||
                       (stmt.kind == Kind::Call && !is_pure(stmt.callee));
            });
            if (does_more) changed |= impure_.insert(key).second;
        }
    }
}

void WriteAnalysis::add(const Block& block, Writes& writes) const {
    for_each_stmt(block, [&](const Stmt& stmt) {
        if (stmt.target) writes.variables.insert(stmt.target->var);
        if (stmt.index) writes.variables.insert(stmt.index);
        writes.variables.insert(stmt.written.begin(), stmt.written.end());
        if (stmt.kind != Kind::Call) return;
        if (stmt.runtime != Runtime::None) {
            for (const Var& var : written_by_service(stmt)) writes.variables.insert(var);
            return;
        }
        const Writes& callee = summaries_.at(stmt.callee);
        writes.variables.insert(callee.variables.begin(), callee.variables.end());
        writes.unknown_code |= callee.unknown_code;
        const Routine& routine = program_.routines.at(stmt.callee);
        for (std::size_t k = 0; k < stmt.arguments.size(); ++k) {
            const Var& parameter = routine.parameters[k];
            const bool is_summarised = parameter->object && has_body(routine);
            const bool may_change = parameter->storage != Storage::Value && parameter->intent != Intent::In;
            if (stmt.arguments[k]->op == Op::Address &&
                (parameter->rebinds_argument || (may_change && !is_summarised)))
                writes.variables.insert(stmt.arguments[k]->var);
        }
    });
}

} // namespace ebbtide::frontend::c
