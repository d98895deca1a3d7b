#include "frontend/shared/thread_arrays.h"

#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::frontend {
namespace {
using namespace ir;

bool names_handle(const Expr& expr, const Var& handle) {
    return expr && expr->op == Op::Address && expr->var == handle;
}

bool allocates(const Stmt& stmt, const Var& handle) {
    return stmt.kind == Kind::Allocate && stmt.target->var == handle;
}

/// Whether it gives `handle` other elements than by an Allocate, or lets a callee do so.
bool may_redirect(const Program& program, const Stmt& stmt, const Var& handle) {
    if (stmt.kind == Kind::Bind) return stmt.target->var == handle && stmt.value;
    if (stmt.kind != Kind::Call) return false;
    const auto callee = program.routines.find(stmt.callee);
    for (std::size_t k = 0; k < stmt.arguments.size(); ++k) {
        if (!names_handle(stmt.arguments[k], handle)) continue;
        if (callee == program.routines.end() || k >= callee->second.parameters.size() ||
            is_handle(callee->second.parameters[k]))
            return true;
    }
    return names_handle(stmt.target, handle);
}

bool sets_or_tests(const Stmt& stmt, const Var& handle) {
    bool found = names_handle(stmt.target, handle);
    for_each_expr(stmt, [&](const Expr& expr) {
        found = found || any_node(expr, [&](const Expr& node) {
                    return node->op == Op::IsBound && node->var == handle;
                });
    });
    return found;
}

/// Null unless the routine gets the handle's elements from one Allocate alone.
const Stmt* only_allocation(const Program& program, const Block& body, const Var& handle) {
    std::vector<const Stmt*> found;
    const bool is_redirected = any_stmt(body, [&](const Stmt& stmt) {
        if (allocates(stmt, handle)) found.push_back(&stmt);
        return may_redirect(program, stmt, handle);
    });
    return is_redirected || found.size() != 1 ? nullptr : found.front();
}

class Mover {
public:
    Mover(const Program& program, Routine& routine) : program_(program), routine_(routine) {}

    void run() {
        move_into_loops(routine_.body);
        if (kept_bounds_.empty()) return;
        for_each_block(routine_.body, [&](Block& block) {
            for (std::size_t k = block.size(); k-- > 0;)
                if (block[k].kind == Kind::Allocate && kept_bounds_.contains(block[k].target->var)) {
                    const Block& copies = kept_bounds_.at(block[k].target->var);
                    block.insert(block.begin() + static_cast<std::ptrdiff_t>(k), copies.begin(),
                                 copies.end());
                }
        });
        // The loop may run where the Allocate did not, as long as it leaves the array alone.
        for (const auto& [handle, copies] : kept_bounds_)
            for (const Stmt& copy : copies)
                routine_.body.insert(routine_.body.begin(), assign(copy.target, integer(0)));
    }

private:
    /// Inner loops first. Gives the handles that it made, which are private to the loops around them too.
    VarSet move_into_loops(Block& block) {
        VarSet made;
        for (Stmt& stmt : block) {
            VarSet inside = move_into_loops(stmt.body);
            inside.merge(move_into_loops(stmt.otherwise));
            if (stmt.kind == Kind::For && stmt.parallel.independent) {
                for (const Var& var : stmt.parallel.privates)
                    if (const Stmt* allocation = outer_allocation(stmt, var))
                        inside.insert(give_own_array(stmt, *allocation));
                stmt.parallel.privates.insert(inside.begin(), inside.end());
            }
            made.merge(inside);
        }
        return made;
    }

    const Stmt* outer_allocation(const Stmt& loop, const Var& var) const {
        if (!is_handle(var) || !is_array(var) || var->scope != Scope::Local ||
            !variables_of(loop.body).contains(var) ||
            any_stmt(loop.body, [&](const Stmt& stmt) { return sets_or_tests(stmt, var); }))
            return nullptr;
        return only_allocation(program_, routine_.body, var);
    }

    /// As they were when `allocation` ran.
    std::vector<Dimension> bounds_of(const Stmt& allocation) {
        const Var& handle = allocation.target->var;
        const auto keep = [&](const Expr& declared, const Expr& given, const char* suffix) {
            if (declared) return declared;
            Expr copy = load(temporary(handle->name + suffix, given->type));
            kept_bounds_[handle].push_back(assign(copy, given, allocation.position));
            return copy;
        };
        std::vector<Dimension> bounds;
        bounds.reserve(allocation.bounds.size());
        for (std::size_t k = 0; k < allocation.bounds.size(); ++k)
            bounds.push_back({keep(handle->shape[k].lower, allocation.bounds[k].lower, "_first"),
                              keep(handle->shape[k].upper, allocation.bounds[k].upper, "_last")});
        return bounds;
    }

    Var give_own_array(Stmt& loop, Stmt allocation) {
        const Var shared = allocation.target->var;
        Var own = make_variable(*shared);
        allocation.bounds = bounds_of(allocation);
        allocation.target = address(own);
        rename(loop.body, {{shared, own}});
        // A Cycle must not skip the Free.
        Stmt labelled{.kind = Kind::Labelled, .position = loop.position};
        for_each_stmt(loop.body, [&](Stmt& stmt) {
            if (stmt.kind != Kind::Cycle || stmt.label != loop.label) return;
            if (labelled.label == 0) labelled.label = new_label();
            stmt = {.kind = Kind::Exit, .position = stmt.position, .label = labelled.label};
        });
        if (labelled.label != 0) {
            labelled.body = std::move(loop.body);
            loop.body = {std::move(labelled)};
        }
        loop.body.push_back({.kind = Kind::Free, .position = allocation.position, .target = address(own)});
        loop.body.insert(loop.body.begin(), std::move(allocation));
        return own;
    }

    const Program& program_;
    Routine& routine_;
    VarMap<Block> kept_bounds_; ///< For each handle, the copies of bounds that precede its Allocate.
};

} // namespace

void allocate_in_iterations(ir::Program& program) {
    for (auto& [key, routine] : program.routines) Mover(program, routine).run();
}

} // namespace ebbtide::frontend
