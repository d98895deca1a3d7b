#include "transform/derive/work_shadows.h"

#include "analysis/calls.h"
#include "analysis/regions.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/row_tables.h"

#include <algorithm>
#include <span>

namespace ebbtide::transform {
using namespace ir;
namespace {

constexpr std::int64_t reserved_rows = 2048; ///< As in ebbtide_reserve_rows.

/// `body` as if every pointer that may stand for `array` were `array`. Nothing if one has an offset.
std::optional<Block> without_aliases(Block body, const Var& array) {
    VarMap<Var> renamed;
    for (const Var& var : variables_of(body)) {
        if (var == array || !may_alias(var, array)) continue;
        if (var->shape.size() != array->shape.size() || var->links != array->links ||
            !same(var->shape[0].lower, array->shape[0].lower))
            return std::nullopt;
        renamed[var] = array;
    }
    renamed[array] = array;
    bool shifted = false;
    for_each_block(body, [&](Block& block) {
        std::erase_if(block, [&](const Stmt& stmt) {
            if (!stmt.target || stmt.target->op != Op::Address || !renamed.contains(stmt.target->var))
                return false;
            shifted |= stmt.kind != Kind::Bind ||
                       (stmt.value && (!stmt.value->operands.empty() || !stmt.bounds.empty()));
            return true;
        });
    });
    rename(body, renamed);
    return shifted ? std::nullopt : std::optional(std::move(body));
}

/// Whether a callee reaches the array's storage under another name, or redirects it.
bool is_shared_with_callees(const Program& program, const Routine& head, const Var& array) {
    const analysis::EffectAnalysis effects(program);
    return any_stmt(head.body, [&](const Stmt& stmt) {
        if (!analysis::calls_routine(stmt)) return false;
        const analysis::Effects& summary = effects.of_routine(stmt.callee);
        const auto is_ours = [&](const Var& var) { return may_alias(var, array); };
        const auto is_alias = [&](const Var& var) {
            return var->scope == Scope::Global && is_ours(var) && array->alias_class != 0;
        };
        return std::ranges::any_of(effects.of(stmt).rebinds, is_ours) ||
               std::ranges::any_of(summary.reads, is_alias) || std::ranges::any_of(summary.writes, is_alias);
    });
}

std::optional<analysis::Region> region_of(const Program& program, const Routine& head, const Var& array,
                                          analysis::Fit fit) {
    if (array->alias_class != 0 && is_shared_with_callees(program, head, array)) return std::nullopt;
    const std::optional<Block> body = without_aliases(head.body, array);
    if (!body) return std::nullopt;
    return analysis::accessed_region(program, head.language, *body, array, analysis::Accesses::All, fit);
}

Expr followed_by(const Expr& place, const std::vector<Expr>& subscripts) {
    std::vector<Expr> all = place->operands;
    all.insert(all.end(), subscripts.begin(), subscripts.end());
    return address(place->var, std::move(all));
}

/// Gives `handle` the box, although it keeps its declared lower bound. Returns what is to be freed.
Expr allocate_around(const Expr& handle, std::vector<Dimension> box, Block& code) {
    const Var& var = handle->var;
    const Expr& first = var->shape[handle->operands.size()].lower;
    const bool is_shifted = first && !same(first, box[0].lower);
    if (!is_shifted) {
        code.push_back({.kind = Kind::Allocate,
                        .target = handle,
                        .bounds = std::move(box),
                        .zeroed = true,
                        .pooled = true});
        return handle;
    }
    // A C pointer may point into the middle of its array.
    box[0] = {apply(Op::Min, {box[0].lower, first}), apply(Op::Max, {box[0].upper, first})};
    freeze(box, code);
    const Var storage = row_pointer(var, handle->operands.size());
    storage->name = var->name + "_storage";
    std::ranges::copy(box, storage->shape.begin());
    if (var->alias_class == 0) var->alias_class = -var->id;
    storage->alias_class = var->alias_class;
    code.push_back(allocate_pooled(storage, box, true));
    code.push_back({.kind = Kind::Bind, .target = handle, .value = address(storage, {first})});
    return address(storage);
}

void release(const Expr& block, bool is_simple, Frame& frame) {
    if (is_simple && block->operands.empty())
        frame.release.push_back(free_pooled(block->var));
    else
        frame.needs_scope = true;
}

/// Whether some routine reaches a record of this type that is not the first behind its pointer.
bool has_arrays_of(const Program& program, const ObjectType& type) {
    const auto steps = [&](const Expr& node) {
        for (Var part = node->var; part; part = part->owner) {
            if (part->object.get() != &type) continue;
            const std::size_t end = std::min(part->shape.size(), node->operands.size());
            for (std::size_t d = part->owner ? part->owner->shape.size() : 0; d < end; ++d)
                if (!is_constant(node->operands[d], 0)) return true;
        }
        return false;
    };
    return std::ranges::any_of(program.routines, [&](const auto& entry) {
        return any_stmt(entry.second.body, [&](const Stmt& stmt) {
            bool found = false;
            for_each_expr(stmt, [&](const Expr& expr) { found = found || any_node(expr, steps); });
            return found;
        });
    });
}

/// The record whose own dimensions include this one of `member`, or null.
Var owner_at(const Var& member, std::size_t dimension) {
    Var found;
    for (Var owner = member->owner; owner && dimension < owner->shape.size(); owner = owner->owner)
        found = owner;
    return found;
}

} // namespace

bool reserve_work_shadow(const Program& program, const Var& array, bool is_moved, Shadows& shadows,
                         Frame& frame) {
    std::vector<Level> levels = levels_of(array);
    const auto is_single = [&](std::size_t dimension) {
        const Var record = owner_at(array, dimension);
        return record && !has_arrays_of(program, *record->object);
    };
    if (const std::size_t last = levels.back().first; last > 0 && !is_single(last - 1)) {
        levels.pop_back();
        // A reserved table has a limited number of rows: enough for one buffer to each neighbour.
        const Dimension& rows = array->shape[last - 1];
        const bool is_short = integer_value(rows.upper).value_or(reserved_rows) < reserved_rows;
        if (levels.back().first != last - 1 || !(array->is_asynchronous || is_short)) return false;
    }
    for (std::size_t d = 0; d < levels.back().first; ++d)
        if (!is_single(d)) return false;
    std::vector<Expr> row;
    for (const Level& level : std::span(levels).first(levels.size() - 1)) {
        std::vector<Dimension> one(level.end - level.first, {integer(0), integer(0)});
        release(allocate_around(shadows.of(address(array, row)), std::move(one), frame.entry), false, frame);
        row.resize(level.end, integer(0));
    }
    const Expr shadow = shadows.of(address(array, row));
    // The shadow's handle may end up anywhere, so another keeps the reservation.
    const bool needs_keeper = is_moved || !shadow->operands.empty();
    const Var storage = needs_keeper ? shadows.spare_handle(address(array, row)) : shadow->var;
    Stmt reservation = allocate_pooled(storage, storage->shape, true);
    reservation.bounds.resize(level_of(storage, 0).end);
    reservation.bounds[0].upper = reservation.bounds[0].lower;
    Stmt unreservation = free_pooled(storage);
    reservation.unbounded = unreservation.unbounded = true;
    frame.entry.push_back(std::move(reservation));
    if (needs_keeper)
        frame.entry.push_back({.kind = Kind::Bind, .target = shadow, .value = address(storage)});
    frame.release.push_back(std::move(unreservation));
    return true;
}

std::optional<Extent> reached_extent(const Program& program, const Routine& head, const Var& array,
                                     Block& entry) {
    const auto region = region_of(program, head, array, analysis::Fit::Inside);
    if (!region) return std::nullopt;
    std::vector<Dimension> box = region->box;
    for (const Level& level : levels_of(array))
        for (std::size_t d = level.first; d < level.end; ++d) {
            const Expr first = array->shape[d].lower ? array->shape[d].lower : integer(0);
            box[d] = d > level.first ? array->shape[d]
                                     : Dimension{select(region->nonempty, box[d].lower, first),
                                                 select(region->nonempty, box[d].upper, add(first, -1))};
        }
    freeze(box, entry);
    return Extent{array, std::move(box)};
}

void allocate_like(const Extent& extent, const Expr& copy, bool is_moved, Frame& frame) {
    std::vector<Level> levels = levels_of(extent.var);
    const bool has_one_block = !extent.known.empty() && is_row_table(extent.var);
    if (has_one_block) levels.pop_back();
    for (const Level& level : levels)
        append(frame.entry, extent.each_row(level, [&](const Extent::Subscripts& row) {
            Block code;
            const Expr block = allocate_around(followed_by(copy, row), extent.bounds(level, row), code);
            if (has_one_block && level.first == levels.back().first)
                append(code,
                       allocate_rows(followed_by(copy, row), extent.known[level.first], extent.known.back()));
            release(block, !is_moved && extent.var->links.empty(), frame);
            return code;
        }));
}

void add_work_shadow(Derivation& derivation, const Routine& head, const Var& array, bool is_moved,
                     Shadows& shadows, Frame& frame) {
    const Expr shadow = shadows.of(address(array));
    std::optional<Extent> extent;
    if (can_measure(array, head.language)) {
        extent = {array};
    } else if (!array->links.empty()) {
        if (!is_moved) extent = reached_extent(derivation.program, head, array, frame.entry);
    } else if (const auto region = is_moved && array->alias_class == 0
                                       ? std::nullopt
                                       : region_of(derivation.program, head, array, analysis::Fit::Cover)) {
        std::vector<Dimension> box = array->shape;
        const Expr first = box[0].lower;
        if (head.language == Language::C && box.size() == 1)
            box[0].lower = select(region->nonempty, region->box[0].lower, first);
        box[0].upper = select(region->nonempty, apply(Op::Max, {region->box[0].upper, first}), first);
        extent = {array, std::move(box)};
    }
    if (extent) return allocate_like(*extent, shadow, is_moved, frame);
    if (head.language == Language::C &&
        reserve_work_shadow(derivation.program, array, is_moved, shadows, frame))
        return;
    derivation.refuse(array->position,
                      "the work array '" + array->name +
                          "' carries a derivative, but its extent cannot be told",
                      "declare its extent, or name it in both --wrt and --of and pass a zeroed derivative");
}

} // namespace ebbtide::transform
