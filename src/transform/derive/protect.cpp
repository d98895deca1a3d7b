#include "transform/derive/protect.h"

#include "analysis/polynomial.h"
#include "analysis/regions.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/extents.h"
#include "transform/derive/journal.h"
#include "transform/derive/shadows.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::Accesses;
namespace {

void surround(Block& body, Block before, Block after) {
    append(before, std::move(body));
    append(before, std::move(after));
    body = std::move(before);
}

bool is_measured(const Var& var, Language language) {
    return var->links.empty() && can_measure(var, language);
}

/// `code`, skipped where the array is absent or not allocated.
Block if_there(const Var& var, Language language, Block code) {
    if (!is_measured(var, language) || code.empty()) return if_present(var, std::move(code));
    return Extent{var}.each_row(level_of(var, 0), [&](const std::vector<Expr>&) { return code; });
}

/// The box that the first statement to name `array` assigns without reading any of it, if there is one.
std::optional<std::vector<Dimension>> box_assigned_first(const Block& body, const Var& array) {
    const auto names_it = [&](const Stmt& stmt) { return variables_of(stmt).contains(array); };
    const auto first = std::ranges::find_if(body, names_it);
    if (first == body.end() || array->alias_class != 0 || !is_array(array)) return std::nullopt;
    const Stmt* loop = &*first;
    std::vector<Expr> indices;
    std::vector<Dimension> box;
    while (box.size() < array->shape.size()) {
        if (!box.empty()) loop = loop->body.size() == 1 ? loop->body.data() : nullptr;
        if (loop == nullptr || loop->kind != Kind::For || loop->label != 0 || !is_constant(loop->step, 1))
            return std::nullopt;
        indices.push_back(load(loop->index));
        box.push_back({loop->first, loop->last});
    }
    const Expr element = load(array, indices);
    bool other_elements = false;
    for_each_stmt(loop->body, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            other_elements |=
                any_node(expr, [&](const Expr& node) { return node->var == array && !same(node, element); });
        });
    });
    const auto use = std::ranges::find_if(loop->body, names_it);
    if (other_elements || use == loop->body.end() || use->kind != Kind::Assign || use->accumulate ||
        !same(use->target, element) || variables_of(use->value).contains(array))
        return std::nullopt;
    return box;
}

/// Zeroes only the faces of `array` where a stencil is about to assign all the rest. Returns whether it
/// could.
bool clear_margins(Routine& routine, const Var& array) {
    const auto assigned = box_assigned_first(routine.body, array);
    if (!assigned) return false;
    const std::vector<Dimension> whole = whole_extent(array);
    Block faces;
    for (std::size_t k = 0; k < whole.size(); ++k) {
        const auto& [lower, upper] = whole[k];
        const auto width = [](const Expr& from, const Expr& to) {
            return integer_value(
                analysis::to_expr(analysis::Polynomial(to) - analysis::Polynomial(from), Type::I64));
        };
        const auto below = width(lower, (*assigned)[k].lower);
        const auto above = width((*assigned)[k].upper, upper);
        if (!below || !above) return false;
        const auto clear = [&](const Dimension& range) {
            std::vector<Dimension> face = whole;
            face[k] = range;
            faces.push_back(for_each_element(face, routine.language, [&](const std::vector<Expr>& at) {
                return assign(load(array, at), number(0, array->type), routine.position);
            }));
            faces.back().remark = "a face of " + array->name + " that nothing assigns";
        };
        if (*below > 0) clear({lower, apply(Op::Min, {add(lower, *below - 1), upper})});
        if (*above > 0) clear({apply(Op::Max, {add(upper, 1 - *above), lower}), upper});
    }
    surround(routine.body, if_there(array, routine.language, std::move(faces)), {});
    return true;
}

void protect_box(Routine& routine, const Var& var, analysis::Region region, JournalMode mode) {
    Block before;
    Block after;
    const auto freeze = [&](Expr& value) {
        const auto changes = [](const Expr& node) { return node->op == Op::Load; };
        if (mode == JournalMode::Clear || !any_node(value, changes)) return;
        const Expr copy = load(temporary(plain_name(var) + "_bound", value->type));
        before.push_back(assign(copy, value));
        value = copy;
    };
    std::vector<Dimension>& box = region.box;
    if (!is_measured(var, routine.language)) {
        box[0].upper = select(region.nonempty, box[0].upper, add(box[0].lower, -1));
        for (Dimension& dimension : box) {
            freeze(dimension.lower);
            freeze(dimension.upper);
        }
    }
    const Var saved = box.empty() ? temporary(plain_name(var) + "_entry", var->type)
                                  : temporary_array(plain_name(var) + "_entry", var->type, box);
    const auto each = [&](const std::string& remark,
                          const std::function<Stmt(const Expr&, const Expr&)>& make) {
        Stmt nest = for_each_element(box, routine.language, [&](const std::vector<Expr>& at) {
            Stmt stmt = make(load(var, at), load(saved, at));
            stmt.position = routine.position;
            return stmt;
        });
        nest.remark = remark;
        return nest;
    };
    if (mode != JournalMode::Clear) {
        if (!box.empty()) before.push_back(allocate_pooled(saved, box, false));
        before.push_back(each("keep the caller's " + var->name,
                              [](const Expr& element, const Expr& copy) { return assign(copy, element); }));
        const auto put_back = mode == JournalMode::Restore ? assign : accumulate;
        after.push_back(
            each("give back the caller's " + var->name,
                 [&](const Expr& element, const Expr& copy) { return put_back(element, copy, {}); }));
        if (!box.empty()) after.push_back(free_pooled(saved));
    }
    if (mode != JournalMode::Restore)
        before.push_back(each(var->name + " starts at zero", [](const Expr& element, const Expr&) {
            return assign(element, number(0, element->type));
        }));
    surround(routine.body, if_there(var, routine.language, std::move(before)),
             if_there(var, routine.language, std::move(after)));
}

} // namespace

void protect(const Program& program, Routine& routine, const Var& var, JournalMode mode) {
    if (is_measured(var, routine.language)) {
        if (mode != JournalMode::Clear || !clear_margins(routine, var))
            protect_box(routine, var, {whole_extent(var), boolean(true)}, mode);
        return;
    }
    const Accesses accesses = mode == JournalMode::Restore ? Accesses::Writes : Accesses::All;
    const auto region = var->alias_class != 0
                            ? std::nullopt
                            : analysis::accessed_region(program, routine.language, routine.body, var,
                                                        accesses, analysis::Fit::Inside);
    if (region)
        protect_box(routine, var, *region, mode);
    else
        keep_journal(program, routine, var, mode);
}

} // namespace ebbtide::transform
