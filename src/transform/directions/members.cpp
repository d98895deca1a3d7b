#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/extents.h"
#include "transform/directions/directions.h"
#include "transform/prepare/inline_calls.h"

#include <algorithm>

namespace ebbtide::transform {

using namespace ir;

namespace {

void add_pointers(const Block& body, VarSet& storage) {
    for (std::size_t known = 0; known != storage.size();) {
        known = storage.size();
        for_each_stmt(body, [&](const Stmt& stmt) {
            if (stmt.kind != Kind::Bind || !stmt.value || !stmt.value->var) return;
            const VarSet both{stmt.target->var, stmt.value->var};
            if (intersects(both, storage)) storage.insert(both.begin(), both.end());
        });
    }
}

} // namespace

void inline_calls_on_members(Program& program, const Request& request) {
    Routine& head = program.routines.at(request.head);
    VarSet storage;
    for (const VarSet* listed : {&request.wrt, &request.of})
        for (const Var& var : *listed)
            if (var->owner && is_array(var) && !can_measure(var, head.language)) storage.insert(var);
    if (storage.empty()) return;

    const analysis::EffectAnalysis effects(program);
    const auto reaches_storage = [&](const Stmt& call) {
        const analysis::Effects own = effects.of(call);
        const auto is_ours = [&](const Expr& given) {
            return given->op == Op::Address && storage.contains(given->var);
        };
        const auto is_global = [&](const Var& var) {
            return var->scope == Scope::Global && (own.reads.contains(var) || own.writes.contains(var));
        };
        return std::ranges::any_of(call.arguments, is_ours) || std::ranges::any_of(storage, is_global);
    };
    do add_pointers(head.body, storage);
    while (inline_calls(program, head, reaches_storage));
}

} // namespace ebbtide::transform
