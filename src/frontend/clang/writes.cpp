#include "frontend/clang/writes.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
using namespace ir;
namespace {

bool is_own(const Var& var) { return var->storage == Storage::Value && var->scope != Scope::Global; }

bool may_overlap(const Var& a, const Var& b) {
    // A global scalar may be reached through a pointer; a local one is an array if its address is taken.
    const auto is_addressable = [](const Var& var) { return is_array(var) || var->scope == Scope::Global; };
    if (!is_addressable(a) || !is_addressable(b) || is_real(a->type) != is_real(b->type) ||
        bytes_of(a->type) != bytes_of(b->type))
        return false;
    if (is_handle(a) || is_handle(b)) return true;
    return !is_own(a) && !is_own(b) && (a->storage == Storage::Reference || b->storage == Storage::Reference);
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
        if (is_own(var) && !is_array(var)) return false;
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
            // Callers account for what they pass by reference.
            std::erase_if(writes.variables,
                          [](const Var& var) { return is_own(var) || var->storage == Storage::Reference; });
            changed |= writes.variables.size() != summary.variables.size() ||
                       writes.unknown_code != summary.unknown_code;
            summary = std::move(writes);
            const bool does_more = any_stmt(routine.body, [&](const Stmt& stmt) {
                return stmt.kind == Kind::Opaque || (stmt.kind == Kind::Call && !is_pure(stmt.callee));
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
        const Writes& callee = summaries_.at(stmt.callee);
        writes.variables.insert(callee.variables.begin(), callee.variables.end());
        writes.unknown_code |= callee.unknown_code;
        const std::vector<Var>& parameters = program_.routines.at(stmt.callee).parameters;
        for (std::size_t k = 0; k < stmt.arguments.size(); ++k)
            if (stmt.arguments[k]->op == Op::Address &&
                (parameters[k]->intent != Intent::In || parameters[k]->rebinds_argument))
                writes.variables.insert(stmt.arguments[k]->var);
    });
}

} // namespace ebbtide::frontend::c
