// The forward sweep does to the shadows' handles what the original does to its own, except that it frees
// nothing. The reverse sweep undoes each step, and so finds every shadow where it was.
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/reverser.h"

namespace ebbtide::transform {
using namespace ir;

void Reverser::add_mirror(Stmt mirror, const Stmt& at, Steps& steps) {
    const Expr handle = mirror.target;
    Block undo;
    if (mirror.kind == Kind::Allocate) undo.push_back({.kind = Kind::Free, .target = handle, .pooled = true});
    const bool is_restored = handle->operands.empty() && restores(handle->var);
    if (!is_restored) undo.push_back(pop(tape_, handle));
    keep_lost_values(undo, at, {}, steps);
    Step step = forward_step(std::move(mirror));
    if (!is_restored) step.forward.insert(step.forward.begin(), push(tape_, handle));
    step.needs = restorables_in(variables_of(undo));
    step.reverse = std::move(undo);
    steps.push_back(std::move(step));
}

void Reverser::add_storage(const Stmt& stmt, Steps& steps) {
    if (!sets_handle(stmt)) return steps.push_back(forward_step(stmt));
    const Var& handle = stmt.target->var;
    Shadows& shadows = routine_.shadows;
    const bool active = shadows.is_active(handle);
    const bool scoped = active && routine_.scoped.contains(handle);
    const bool retained = routine_.retained.contains(handle);

    if (stmt.kind == Kind::Free) {
        if (scoped) {
            Stmt allocation = allocate_pooled(shadows.of(handle), routine_.shadow_bounds.at(handle), true);
            allocation.position = stmt.position;
            steps.push_back(reverse_step({std::move(allocation)}));
        }
        if (!retained) steps.push_back(forward_step(stmt));
        return;
    }
    const bool allocates = stmt.kind == Kind::Allocate;
    if (allocates && scoped) {
        std::vector<Dimension> bounds = stmt.bounds;
        for (Dimension& dimension : bounds)
            for (Expr* bound : {&dimension.lower, &dimension.upper})
                if (!available_.is_final(*bound, stmt)) *bound = kept(*bound, "bound", stmt.position, steps);
        routine_.shadow_bounds[handle] = std::move(bounds);
    } else if (active) {
        add_mirror(shadows.mirrored(stmt), stmt, steps);
    }
    steps.push_back(forward_step(stmt));
    if (allocates && retained) steps.push_back(reverse_step({free_pooled(handle)}));
    if (allocates && scoped) steps.push_back(reverse_step({free_pooled(shadows.of(handle))}));
}

} // namespace ebbtide::transform
