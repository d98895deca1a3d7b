#include "transform/derive/pointees.h"

#include "analysis/calls.h"
#include "analysis/messages.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// Whether a receiver with `links` inner handles takes the handle that `storage` names as one of them.
bool takes_handle(std::size_t links, const Expr& storage) {
    return is_handle(storage->var) && storage->operands.empty() && links > storage->var->links.size();
}

bool is_real_storage(const Expr& expr) { return expr && expr->op == Op::Address && is_real(expr->type); }

void add_binding(const Stmt& bind, Pointees& found) {
    if (!is_real_storage(bind.value)) return;
    found.elements.insert(bind.value->var);
    const auto is_inside = [&](const Link& link) {
        return link.dimension > std::ssize(bind.target->operands);
    };
    if (takes_handle(std::ranges::count_if(bind.target->var->links, is_inside), bind.value))
        found.handles.insert(bind.value->var);
}

void add_call(const Stmt& call, const Routine& callee, const Pointees& inner, Pointees& found) {
    for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k) {
        const Expr& argument = call.arguments[k];
        const Var& parameter = callee.parameters[k];
        if (!is_real_storage(argument)) continue;
        if (inner.elements.contains(parameter)) found.elements.insert(argument->var);
        if (takes_handle(parameter->links.size() + inner.handles.count(parameter), argument))
            found.handles.insert(argument->var);
    }
}

} // namespace

std::map<std::string, Pointees> find_pointees(const Program& program, const std::string& head) {
    const std::vector<std::string> order = analysis::callees_first(program, head);
    std::map<std::string, Pointees> all;
    for (bool changed = true; changed;) {
        changed = false;
        for (const std::string& key : order) {
            Pointees found = all[key];
            for_each_stmt(program.routines.at(key).body, [&](const Stmt& stmt) {
                if (stmt.kind == Kind::Bind) add_binding(stmt, found);
                // The runtime remembers where the adjoint is.
                const Communication* call = analysis::communication_of(program, stmt);
                if (call != nullptr && call->outlives_call) {
                    found.elements.merge(analysis::received_reals(stmt, *call));
                    if (call->operation.ends_with("_init"))
                        found.elements.merge(analysis::sent_reals(stmt, *call));
                }
                if (analysis::calls_routine(stmt) && analysis::has_body(program.routines.at(stmt.callee)))
                    add_call(stmt, program.routines.at(stmt.callee), all[stmt.callee], found);
            });
            changed |= found.elements != all[key].elements || found.handles != all[key].handles;
            all[key] = std::move(found);
        }
    }
    for (VarSet Pointees::* part : {&Pointees::elements, &Pointees::handles}) {
        VarSet globals;
        for (const auto& [key, found] : all)
            for (const Var& var : found.*part)
                if (var->scope == Scope::Global) globals.insert(var);
        for (auto& [key, found] : all) (found.*part).insert(globals.begin(), globals.end());
    }
    return all;
}

} // namespace ebbtide::transform
