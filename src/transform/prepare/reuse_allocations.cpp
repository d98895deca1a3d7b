#include "transform/prepare/reuse_allocations.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <ranges>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// The statement, or the only one that it guards.
const Stmt& unguarded(const Stmt& stmt) {
    const bool is_guard = stmt.kind == Kind::If && stmt.body.size() == 1 && stmt.otherwise.empty();
    return *(is_guard ? stmt.body.data() : &stmt);
}

Expr is_allocated(const Expr& handle) { return is_bound(handle->var, handle->operands); }

/// Null unless the statement always leaves an allocatable array of numbers unallocated.
const Stmt* release_in(const Stmt& stmt) {
    const Stmt& release = unguarded(stmt);
    if (release.kind != Kind::Free || is_implied(release)) return nullptr;
    const Var& var = release.target->var;
    const std::optional<Level> level = handle_at(release.target);
    if (!level || level->end != var->shape.size() || var->type == Type::Object ||
        !var->unit_dimensions.empty() || level->storage != Storage::Allocatable)
        return nullptr;
    return &release == &stmt || same(stmt.value, is_allocated(release.target)) ? &release : nullptr;
}

bool does_more_than_allocate(const Stmt& stmt) {
    return stmt.kind != Kind::Free && stmt.kind != Kind::Allocate && stmt.kind != Kind::If;
}

/// Whether `stmt` allocates the handle, on terms that do not depend on it.
bool renews(const Stmt& stmt, const Expr& handle) {
    const Stmt& allocation = unguarded(stmt);
    if (allocation.kind != Kind::Allocate || allocation.zeroed || !same(allocation.target, handle))
        return false;
    VarSet read;
    if (&allocation != &stmt) collect_variables(stmt.value, read);
    for (const auto& [lower, upper] : allocation.bounds) {
        collect_variables(lower, read);
        collect_variables(upper, read);
    }
    return !read.contains(handle->var);
}

Block conditional_renewal(const Stmt& release, const Stmt& renewal) {
    const Stmt& allocation = unguarded(renewal);
    const Expr& handle = release.target;
    Expr fits = boolean(true);
    int dimension = static_cast<int>(handle->operands.size());
    for (const auto& [lower, upper] : allocation.bounds) {
        const auto agree = [](const Expr& a, const Expr& b) {
            return apply(Op::Equal, {a, b->type == a->type ? b : convert(b, a->type)});
        };
        fits = both(fits, both(agree(lower, lower_bound(handle->var, dimension, handle->operands)),
                               agree(upper, upper_bound(handle->var, dimension, handle->operands))));
        ++dimension;
    }
    Block code{if_then(is_allocated(handle), {if_then(negation(fits), {release})}),
               if_then(negation(is_allocated(handle)), {allocation})};
    if (&allocation == &renewal) return code;
    return {if_then(renewal.value, std::move(code), {release})};
}

bool assigns_record(const Stmt& stmt) {
    return stmt.kind == Kind::Assign && stmt.target->type == Type::Object;
}

/// Where the test of the old bounds must stand, if anywhere. Assigning a record allocates its components,
/// before the statements that spell that out.
std::optional<Block::iterator> place_of_test(Block& block, Block::iterator renewal, const Var& var,
                                             const VarSet& assigned) {
    const auto encloses = [](const Var& inner) {
        return [&inner](const Var& record) { return record != inner && is_within(inner, record); };
    };
    if (std::ranges::none_of(assigned, encloses(var))) return renewal;
    if (std::ranges::any_of(assigned, encloses(var->owner))) return std::nullopt;
    const Position& at = unguarded(*renewal).position;
    for (auto stmt = renewal; stmt != block.begin();) {
        --stmt;
        if (assigns_record(*stmt) && stmt->target->var == var->owner)
            return stmt->position.line == at.line && stmt->position.column == at.column ? std::optional(stmt)
                                                                                        : std::nullopt;
    }
    return std::nullopt;
}

void reuse_in(Block& block, const VarSet& assigned) {
    for (std::size_t k = 0; k < block.size();) {
        const auto freeing = block.begin() + static_cast<std::ptrdiff_t>(k++);
        const Stmt* release = release_in(*freeing);
        if (release == nullptr) continue;
        const Expr handle = release->target;
        const auto next = std::find_if(freeing + 1, block.end(), [&](const Stmt& stmt) {
            return variables_of(stmt).contains(handle->var) || any_stmt({stmt}, does_more_than_allocate);
        });
        const auto frees_it = [&](const Stmt& stmt) {
            const Stmt* later = release_in(stmt);
            return later != nullptr && later->target->var == handle->var;
        };
        // An array that the block frees again is no burden.
        if (next == block.end() || !renews(*next, handle) || std::any_of(next, block.end(), frees_it))
            continue;
        const auto place = place_of_test(block, next, handle->var, assigned);
        if (!place) continue;
        Block code = conditional_renewal(*release, *next);
        for_each_stmt(code, [&](Stmt& stmt) { stmt.position = next->position; });
        Block result;
        for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
            if (stmt == *place) result.insert(result.end(), code.begin(), code.end());
            if (stmt != freeing && stmt != next) result.push_back(std::move(*stmt));
        }
        block = std::move(result);
        --k;
    }
}

} // namespace

void reuse_allocations(Program& program, const std::string& head) {
    std::set<std::string> repeated;
    VarSet assigned;
    const std::function<void(Block&, bool)> visit = [&](Block& block, bool is_repeated) {
        for (Stmt& stmt : block) {
            if (is_repeated && analysis::calls_routine(stmt)) repeated.insert(stmt.callee);
            if (stmt.parallel.independent || stmt.directive) continue;
            visit(stmt.body, is_repeated || is_loop(stmt));
            visit(stmt.otherwise, is_repeated);
        }
        if (is_repeated) reuse_in(block, assigned);
    };
    const std::vector<std::string> keys = analysis::callees_first(program, head);
    for (const std::string& key : keys | std::views::reverse) {
        Routine& routine = program.routines.at(key);
        if (routine.language != Language::Fortran) continue;
        assigned.clear();
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (assigns_record(stmt)) assigned.insert(stmt.target->var);
        });
        visit(routine.body, repeated.contains(key));
    }
}

} // namespace ebbtide::transform
