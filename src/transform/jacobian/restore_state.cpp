#include "transform/jacobian/restore_state.h"

#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/derive/hidden_globals.h"
#include "transform/derive/protect.h"
#include "transform/derive/saved_state.h"
#include "transform/derive/shadows.h"
#include "transform/jacobian/derivative_variables.h"

#include <algorithm>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

bool is_users(const Var& var) { return !root_of(var)->holds_derivative && !is_derivative(var); }

/// The Free that may release what the pointer leads to, if there is one.
const Stmt* release_of(const Program& program, const Var& pointer) {
    const Stmt* found = nullptr;
    for (const auto& [key, routine] : program.routines)
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (stmt.kind != Kind::Free || stmt.pooled || is_implied(stmt)) return;
            const Var& freed = stmt.target->var;
            if (may_alias(freed, pointer) ||
                (freed->scope == Scope::Parameter && freed->type == pointer->type))
                found = &stmt;
        });
    return found;
}

/// The storage of the handle that is the variable's own, and not its owner's.
Storage own_storage(const Var& var) { return (var->field ? var->field : var)->storage; }

[[noreturn]] void refuse(const Position& position, const Var& var, const std::string& what) {
    throw Refusal(position,
                  "the head " + what + " " + in_quotes(var->name) +
                      ", which cannot be undone between the colours of a Jacobian",
                  "do that before the head is called");
}

} // namespace

void restore_state(Program& program, const std::string& head) {
    Routine& routine = program.routines.at(head);
    const Language language = routine.language;
    const analysis::Effects effects = analysis::EffectAnalysis(program).of_routine(head);
    const VarMap<Routine> homes = find_homes(program, routine);
    const Var tape = temporary("state", Type::Tape);
    Transfer elements, handles;
    VarSet unmeasured, changed = effects.writes;
    for (const Var& var : effects.rebinds) {
        if (!is_users(var) ||
            (own_storage(var) != Storage::Pointer && own_storage(var) != Storage::Allocatable &&
             (var->owner || var->links.empty())))
            continue;
        const bool is_one_level =
            level_of(var, var->shape.size() - 1).first <= (var->owner ? var->owner->shape.size() : 0);
        if (own_storage(var) == Storage::Allocatable && is_one_level && !var->object) {
            handles.add(transfer_allocation(tape, var, language));
            changed.erase(var);
            continue;
        }
        if (const Stmt* release = release_of(program, var)) refuse(release->position, var, "frees");
        const bool has_known_owners = !var->owner || can_measure(var->owner, language);
        if (own_storage(var) == Storage::Pointer && has_known_owners && !var->object)
            handles.add(transfer_handles(tape, var, language));
        else if (has_fixed_table(var))
            handles.add(transfer_rows(tape, var, std::identity()));
        else
            refuse(var->position, var, "allocates or redirects");
        if (has_alias_in(effects.writes, var)) changed.insert(var);
    }
    for (const Var& var : changed) {
        const bool is_constant = var->intent == Intent::In && var->links.empty() && !var->owner &&
                                 (language == Language::C || var->storage == Storage::Reference);
        // A record's members stand for it, and other objects that the derivative sets are handles of MPI's.
        if (!is_users(var) || is_constant || var->object) continue;
        if (!is_array(var) || has_true_extent(var, language))
            elements.add(transfer_elements(tape, {var}, language));
        else
            unmeasured.insert(var);
    }
    const auto surround = [&](Transfer transfer) {
        routine.body.insert(routine.body.begin(), transfer.push.begin(), transfer.push.end());
        append(routine.body, std::move(transfer.pop));
    };
    for (const Var& var : unmeasured) protect(program, routine, var, JournalMode::Restore);
    elements.add(std::move(handles));
    if (!elements.push.empty()) elements.pop.push_back(call(Runtime::CloseTape, {address(tape)}));
    surround(std::move(elements));
    move_to_homes(program, head, homes);
}

} // namespace ebbtide::transform::sparse
