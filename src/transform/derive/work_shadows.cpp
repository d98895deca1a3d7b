#include "transform/derive/work_shadows.h"

#include "analysis/regions.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::transform {
using namespace ir;
namespace {

/// `body` as if every pointer that may stand for `array` were `array`. Nothing if one has an offset.
std::optional<Block> without_aliases(Block body, const Var& array) {
    VarMap<Var> renamed;
    for (const Var& var : variables_of(body)) {
        if (!may_alias(var, array)) continue;
        if (var->shape.size() != array->shape.size() || !same(var->shape[0].lower, array->shape[0].lower))
            return std::nullopt;
        renamed[var] = array;
    }
    bool shifted = false;
    for_each_block(body, [&](Block& block) {
        std::erase_if(block, [&](const Stmt& stmt) {
            if (!stmt.target || stmt.target->op != Op::Address || !renamed.contains(stmt.target->var))
                return false;
            shifted |= stmt.value && (!stmt.value->operands.empty() || !stmt.bounds.empty());
            return true;
        });
    });
    rename(body, renamed);
    return shifted ? std::nullopt : std::optional(std::move(body));
}

std::optional<std::vector<Dimension>> extent_of(const Program& program, const Routine& head,
                                                const Var& array) {
    if (has_known_extent(array, head.language)) return whole_extent(array);
    const std::optional<Block> body = without_aliases(head.body, array);
    const auto region = body ? analysis::accessed_region(program, head.language, *body, array,
                                                         analysis::Accesses::All, analysis::Fit::Cover)
                             : std::nullopt;
    if (!region) return std::nullopt;
    std::vector<Dimension> box = array->shape;
    const Expr first = box[0].lower;
    // A C pointer may point into the middle of its array.
    if (head.language == Language::C && box.size() == 1)
        box[0].lower = select(region->nonempty, apply(Op::Min, {region->box[0].lower, first}), first);
    box[0].upper = select(region->nonempty, apply(Op::Max, {region->box[0].upper, first}), first);
    return box;
}

} // namespace

void add_work_shadows(Derivation& derivation, const Request& request, Shadows& shadows, Routine& derived) {
    const Routine& head = derivation.program.routines.at(request.head);
    Block prologue;
    for (const Var& array : shadows.active()) {
        const bool outer = array->scope == Scope::Parameter || array->scope == Scope::Global;
        if (!outer || !is_array(array) || request.wrt.contains(array) || request.of.contains(array)) continue;
        const bool hidden = array->is_private && is_handle(array) && array->container != head.container;
        std::optional<std::vector<Dimension>> box =
            hidden ? std::nullopt : extent_of(derivation.program, head, array);
        if (!box) {
            derivation.refuse(
                array->position,
                "the work array '" + array->name + "' carries a derivative, but its extent cannot be told",
                "declare its extent, or name it in both --wrt and --of and pass a zeroed derivative");
            continue;
        }
        const Var& shadow = shadows.of(array);
        shadow->storage = Storage::Pointer;
        Var storage = shadow;
        if (!same(box->front().lower, lower_bound(array, 0))) {
            for (Expr* bound : {&box->front().lower, &box->front().upper}) {
                const Expr copy = load(temporary("bound", (*bound)->type));
                prologue.push_back(assign(copy, *bound));
                *bound = copy;
            }
            storage = temporary_array(shadow->name + "_storage", shadow->type, *box);
            if (shadow->alias_class == 0) shadow->alias_class = -array->id;
            storage->alias_class = shadow->alias_class;
        }
        Block setup{allocate_pooled(storage, *box, true)};
        if (storage != shadow) setup.push_back(ir::bind(shadow, address(storage, {lower_bound(array, 0)})));
        append(prologue,
               is_handle(array) ? Block{if_then(is_bound(array), std::move(setup))} : std::move(setup));
        derived.body.push_back(free_pooled(storage));
    }
    append(prologue, std::move(derived.body));
    derived.body = std::move(prologue);
}

} // namespace ebbtide::transform
