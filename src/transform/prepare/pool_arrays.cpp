#include "transform/prepare/pool_arrays.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/parallel.h"
#include "ir/walk.h"
#include "transform/prepare/unroll.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool releases(const Stmt& stmt) {
    return stmt.kind == Kind::Free || (stmt.kind == Kind::Bind && !stmt.value);
}

bool frees_a_parameter(const Routine& routine) {
    return any_stmt(routine.body, [](const Stmt& stmt) {
        return stmt.kind == Kind::Free && stmt.target->var->scope == Scope::Parameter;
    });
}

/// What routines may do with their arguments, themselves or through their callees.
struct Habits {
    analysis::Keys free;
    analysis::CallFacts calls;
};

/// Local arrays whose allocation something else may see, or may have made.
VarSet escaping_arrays(const Program& program, const Routine& routine, const Habits& habits) {
    VarSet escaping;
    if (routine.result) escaping.insert(routine.result);
    VarSet allocated;
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Allocate) allocated.insert(stmt.target->var);
        if (stmt.kind == Kind::Opaque || stmt.tape || stmt.unbounded) collect_variables(stmt, escaping);
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->op == Op::Text) collect_variables(node, escaping);
                if (node->var && (node->var->owner || node->var->object || !node->var->links.empty()))
                    collect_variables(address(node->var), escaping);
            });
        });
        if (stmt.kind == Kind::Bind && stmt.value && !stmt.value->var) escaping.insert(stmt.target->var);
        if (stmt.target && stmt.target->op == Op::Address && stmt.target->var->scope != Scope::Local)
            escaping.insert(stmt.target->var);
        if (analysis::moves_allocation(stmt) && stmt.value->var->scope != Scope::Local)
            escaping.insert(stmt.target->var);
        if (!analysis::calls_routine(stmt)) return;
        if (stmt.target && stmt.target->op == Op::Address) escaping.insert(stmt.target->var);
        const Routine& callee = program.routines.at(stmt.callee);
        const bool may_free = callee.language == Language::C &&
                              (!analysis::has_body(callee) || habits.free.contains(stmt.callee));
        for (std::size_t k = 0; k < stmt.arguments.size(); ++k) {
            const Var& var = stmt.arguments[k]->var;
            if (stmt.arguments[k]->op != Op::Address) continue;
            const bool as_handle =
                k < callee.parameters.size() && (callee.parameters[k]->rebinds_argument ||
                                                 callee.parameters[k]->storage == Storage::Allocatable);
            if (as_handle || (may_free && is_handle(var))) escaping.insert(var);
        }
    });
    std::set<int> escaping_classes;
    std::set<int> allocated_classes;
    for (const Var& var : escaping) escaping_classes.insert(var->alias_class);
    for (const Var& var : allocated) allocated_classes.insert(var->alias_class);
    for (const Var& var : variables_of(routine.body)) {
        const bool borrowed = is_handle(var) && !allocated.contains(var) &&
                              (var->alias_class == 0 || !allocated_classes.contains(var->alias_class));
        // An automatic array ends with the routine, whatever points at it.
        const bool is_tied = var->alias_class != 0 && escaping_classes.contains(var->alias_class) &&
                             (is_handle(var) || allocated_classes.contains(var->alias_class));
        if (borrowed || is_tied) escaping.insert(var);
    }
    return escaping;
}

/// An array that the user's directive makes private stays so only if each iteration has its own storage.
VarSet keep_private_arrays(Block& body) {
    VarSet automatic;
    for_each_stmt(body, [&](Stmt& loop) {
        for (const Var& var : loop.parallel.privates) {
            if (!is_array(var)) continue;
            const auto sets_it = [&](const Stmt& stmt) {
                return stmt.target && stmt.target->op == Op::Address && stmt.target->var == var;
            };
            if (var->storage == Storage::Value && var->scope == Scope::Local && var->alias_class == 0)
                automatic.insert(var);
            else if (!any_stmt(loop.body, sets_it) && variables_of(loop.body).contains(var))
                loop.parallel.independent = false;
        }
    });
    return automatic;
}

/// Where each variable is named: the statement of the block, and how many statements name it in all.
struct Span {
    std::size_t first = 0;
    std::size_t last = 0;
    int uses = 0;
};

void for_each_use(const Stmt& stmt, const std::function<void(const Var&)>& visit) {
    if (releases(stmt)) return;
    VarSet named = stmt.written;
    for_each_expr(stmt, [&](const Expr& expr) { collect_variables(expr, named); });
    for (const Var& var : named)
        if (is_array(var)) visit(var);
    for (const Block* block : {&stmt.body, &stmt.otherwise})
        for (const Stmt& inner : *block) for_each_use(inner, visit);
}

VarMap<Span> spans_in(const Block& block) {
    VarMap<Span> spans;
    for (std::size_t k = 0; k < block.size(); ++k)
        for_each_use(block[k], [&](const Var& var) {
            Span& span = spans[var];
            if (span.uses++ == 0) span.first = k;
            span.last = k;
        });
    return spans;
}

void insert_around(Block& block, std::map<std::size_t, Block> before, std::map<std::size_t, Block> after) {
    Block result;
    for (std::size_t k = 0; k < block.size(); ++k) {
        if (before.contains(k)) append(result, std::move(before[k]));
        result.push_back(std::move(block[k]));
        if (after.contains(k)) append(result, std::move(after[k]));
    }
    block = std::move(result);
}

void allocate_automatic_arrays(Block& body, const VarSet& arrays) {
    std::map<std::size_t, Block> before;
    std::map<std::size_t, Block> after;
    for (const auto& [var, span] : spans_in(body)) {
        if (!arrays.contains(var)) continue;
        var->storage = Storage::Pointer;
        before[span.first].push_back(allocate_pooled(var, var->shape, false));
        after[var->alias_class == 0 ? span.last : body.size() - 1].push_back(free_pooled(var));
    }
    insert_around(body, std::move(before), std::move(after));
}

/// The arrays that one Allocate sets, and whose null-ness nobody asks.
VarSet allocated_once(const Block& body) {
    VarMap<int> settings;
    VarSet once;
    for_each_stmt(body, [&](const Stmt& stmt) {
        if (stmt.target && stmt.target->op == Op::Address && !releases(stmt)) ++settings[stmt.target->var];
        if (stmt.kind == Kind::Allocate && stmt.pooled && stmt.target->var->alias_class == 0)
            once.insert(stmt.target->var);
        // In generated code, the runtime may keep an array's address.
        const bool is_kept = stmt.tape || stmt.runtime != Runtime{} || stmt.unbounded;
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->op == Op::IsBound || (is_kept && node->op == Op::Address)) settings[node->var] += 2;
            });
        });
    });
    std::erase_if(once, [&](const Var& var) { return settings[var] != 1; });
    return once;
}

/// Calls `visit` for each Allocate of one of `arrays` in the block that is its array's first use there.
void for_each_allocation(const Block& block, const VarSet& arrays,
                         const std::function<void(const Var&, const Span&)>& visit) {
    const auto allocates = [&](const Stmt& stmt) {
        return stmt.kind == Kind::Allocate && arrays.contains(stmt.target->var);
    };
    if (std::ranges::none_of(block, allocates)) return;
    for (const auto& [var, span] : spans_in(block))
        if (allocates(block[span.first]) && block[span.first].target->var == var) visit(var, span);
}

void find_scoped(const Block& block, const VarSet& once, const VarMap<Span>& everywhere, VarSet& scoped) {
    for_each_allocation(block, once, [&](const Var& var, const Span& span) {
        if (span.uses == everywhere.at(var).uses) scoped.insert(var);
    });
    for (const Stmt& stmt : block)
        for (const Block* inner : {&stmt.body, &stmt.otherwise})
            find_scoped(*inner, once, everywhere, scoped);
}

void free_after_last_use(Block& body) {
    const VarSet scoped = scoped_arrays(body);
    for_each_block(body, [&](Block& block) {
        std::erase_if(block,
                      [&](const Stmt& stmt) { return releases(stmt) && scoped.contains(stmt.target->var); });
    });
    for_each_block(body, [&](Block& block) {
        std::map<std::size_t, Block> after;
        for_each_allocation(block, scoped, [&](const Var& var, const Span& span) {
            after[span.last].push_back(free_pooled(var));
        });
        if (!after.empty()) insert_around(block, {}, std::move(after));
    });
}

void pool_in(Routine& routine, const Program& program, const Habits& habits) {
    const VarSet escaping = escaping_arrays(program, routine, habits);
    const VarSet private_arrays = keep_private_arrays(routine.body);
    const VarSet pointed_at = arrays_given_to_pointers(habits.calls, routine.body);
    VarSet automatic;
    VarSet handles;
    for (const Var& var : variables_of(routine.body)) {
        if (!is_array(var) || var->scope != Scope::Local || var->object || escaping.contains(var)) continue;
        if (is_handle(var))
            handles.insert(var);
        else if (!private_arrays.contains(var) &&
                 (!is_small_array(var) || var->alias_class != 0 || pointed_at.contains(var)))
            automatic.insert(var);
    }
    for_each_block(routine.body, [&](Block& block) {
        Block result;
        for (Stmt& stmt : block) {
            const bool ours =
                stmt.target && stmt.target->op == Op::Address && handles.contains(stmt.target->var);
            // A pointer is not reset by itself, as an allocatable is when it is freed or moved from.
            Var emptied;
            if (ours && stmt.kind == Kind::Free && routine.language == Language::Fortran)
                emptied = stmt.target->var;
            if (ours && stmt.kind == Kind::Bind && stmt.value &&
                stmt.target->var->storage == Storage::Allocatable)
                emptied = stmt.value->var;
            if (ours && (stmt.kind == Kind::Allocate || stmt.kind == Kind::Free)) stmt.pooled = true;
            result.push_back(std::move(stmt));
            if (emptied) result.push_back(ir::bind(emptied, nullptr));
        }
        block = std::move(result);
    });
    for (const Var& var : handles) var->storage = Storage::Pointer;
    allocate_automatic_arrays(routine.body, automatic);
    free_after_last_use(routine.body);
}

} // namespace

VarSet scoped_arrays(const Block& body) {
    VarSet scoped;
    const VarSet once = allocated_once(body);
    if (!once.empty()) find_scoped(body, once, spans_in(body), scoped);
    return scoped;
}

VarSet arrays_given_to_pointers(const analysis::CallFacts& calls, const Block& body) {
    VarSet arrays;
    for_each_stmt(body, [&](const Stmt& stmt) {
        if (!analysis::calls_routine(stmt) || !calls.may_bind_pointers(stmt.callee)) return;
        for (const Expr& argument : stmt.arguments)
            if (argument->op == Op::Address) arrays.insert(argument->var);
    });
    return arrays;
}

void pool_local_arrays(Program& program, const std::string& head) {
    const Habits habits{analysis::routines_reaching(program, frees_a_parameter),
                        analysis::CallFacts(program)};
    for_each_in_parallel(analysis::callees_first(program, head), [&](const std::string& key) {
        if (Routine& routine = program.routines.at(key); analysis::has_body(routine))
            pool_in(routine, program, habits);
    });
}

} // namespace ebbtide::transform
