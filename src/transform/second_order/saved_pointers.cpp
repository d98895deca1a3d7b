#include "transform/second_order/saved_pointers.h"

#include "analysis/aliases.h"
#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/second_order/marks.h"

#include <algorithm>

namespace ebbtide::transform {

using namespace ir;

namespace {

/// What the pointers that are pushed under one name may share elements with.
struct Sharers {
    std::set<std::string> names;
    VarSet globals;
};

std::map<std::string, Sharers> find_sharers(const Program& program, const std::vector<std::string>& order) {
    std::map<int, VarSet> globals_by_class;
    for (const std::string& key : order)
        for (const Var& var : variables_of(program.routines.at(key)))
            if (var->scope == Scope::Global && var->alias_class != 0)
                globals_by_class[var->alias_class].insert(var);
    std::map<std::string, Sharers> all;
    for (const std::string& key : order) {
        const Routine& routine = program.routines.at(key);
        const VarSet named = variables_of(routine);
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            const Var handle = stmt.kind == Kind::Push ? handle_on_tape(stmt) : nullptr;
            if (!handle) return;
            Sharers& sharers = all[name_on_tape(handle)];
            for (const Var& var : named)
                if (may_alias(var, handle)) sharers.names.insert(name_on_tape(var));
            const VarSet& globals = globals_by_class[handle->alias_class];
            sharers.globals.insert(globals.begin(), globals.end());
        });
    }
    return all;
}

/// Its first element, or the inner handle that holds that.
Expr storage_for(const Var& handle, const Var& var) {
    const std::size_t extra =
        var->links.size() > handle->links.size() ? var->links.size() - handle->links.size() : 0;
    const std::size_t linked = extra > 0 ? var->links[extra - 1].dimension : 0;
    return address(
        var, std::vector<Expr>(std::max(linked, var->owner ? var->owner->shape.size() : 0), integer(0)));
}

/// Returns whether it has added a binding. `done` has those that each pop of the routine has, in order.
bool add_bindings(Routine& routine, const std::map<std::string, Sharers>& pushed, std::vector<VarSet>& done) {
    const VarSet named = variables_of(routine);
    std::size_t count = 0;
    bool has_added = false;
    for_each_block(routine.body, [&](Block& block) {
        Block result;
        for (Stmt& stmt : block) {
            const Var handle = stmt.kind == Kind::Pop ? handle_on_tape(stmt) : nullptr;
            result.push_back(std::move(stmt));
            if (!handle) continue;
            const Position position = result.back().position;
            const auto sharers = pushed.find(name_on_tape(handle));
            if (sharers == pushed.end())
                throw Refusal(position, "no pointer named '" + handle->name + "' is pushed for this pop",
                              "make the head a routine that holds both sweeps, and use one name in both");
            VarSet candidates = sharers->second.globals;
            for (const Var& var : named)
                if (sharers->second.names.contains(name_on_tape(var))) candidates.insert(var);
            if (done.size() == count) done.emplace_back();
            for (const Var& var : candidates) {
                const bool can_be_pointed_at = is_array(var) || var->alias_class != 0 || var->is_target;
                if (var == handle || var->type != handle->type || !can_be_pointed_at ||
                    !done[count].insert(var).second)
                    continue;
                result.push_back(if_then(test_for(Mark::Never),
                                         {ir::bind(handle, storage_for(handle, var), position)}, {},
                                         position));
                has_added = true;
            }
            ++count;
        }
        block = std::move(result);
    });
    return has_added;
}

} // namespace

std::string without_number(const std::string& name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

Var handle_on_tape(const Stmt& stmt) {
    const Expr& moved = stmt.kind == Kind::Push ? stmt.value : stmt.target;
    return stmt.tape && moved->op == Op::Address ? moved->var : nullptr;
}

std::string name_on_tape(const Var& handle) {
    return without_number(handle->field ? handle->field->name : handle->name);
}

void bind_popped_pointers(Program& program, const std::string& head) {
    const std::vector<std::string> order = analysis::callees_first(program, head);
    std::map<std::string, std::vector<VarSet>> done;
    // A pointer that was popped may be pushed again.
    for (bool changed = true; changed;) {
        changed = false;
        analysis::annotate_aliases(program, head);
        const std::map<std::string, Sharers> pushed = find_sharers(program, order);
        for (const std::string& key : order)
            changed |= add_bindings(program.routines.at(key), pushed, done[key]);
    }
}

} // namespace ebbtide::transform
