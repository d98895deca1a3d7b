#include "transform/derive/rehearsal.h"

#include "analysis/accesses.h"
#include "analysis/polynomial.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::Enclosure;
namespace {

bool lies_side_by_side(const Var& array) {
    return !array->owner || array->shape.size() > array->owner->shape.size();
}

/// Whether the loop only walks along the last subscript, element by element.
bool walks_along(const Enclosure& loop, const std::vector<Expr>& subscripts) {
    const auto names_index = [&](const Expr& subscript) {
        return variables_of(subscript).contains(loop.index);
    };
    const auto parts = analysis::linear_in(analysis::Polynomial(subscripts.back()), loop.index);
    return (is_constant(loop.step, 1) || is_constant(loop.step, -1)) && parts && parts->coefficient == 1 &&
           std::none_of(subscripts.begin(), subscripts.end() - 1, names_index);
}

Expr runs(const Enclosure& loop) {
    return select(apply(Op::Greater, {loop.step, integer(0)}), apply(Op::LessEqual, {loop.first, loop.last}),
                  apply(Op::GreaterEqual, {loop.first, loop.last}));
}

std::optional<Block> rehearse(const analysis::Access& access, const RunVisitor& visit) {
    const auto is_known = [](const Enclosure& e) {
        return e.index ? e.first && e.last && e.step : e.condition != nullptr;
    };
    if (std::ranges::count(access.subscripts, nullptr) > 0 ||
        !std::ranges::all_of(access.enclosures, is_known))
        return std::nullopt;
    std::vector<Expr> first = access.subscripts;
    std::vector<Expr> last = access.subscripts;
    if (!access.enclosures.empty() && lies_side_by_side(access.var)) {
        if (const Enclosure& loop = access.enclosures.back(); loop.index && walks_along(loop, first)) {
            const bool rises = is_constant(loop.step, 1);
            first.back() = substitute(first.back(), {{loop.index, rises ? loop.first : loop.last}});
            last.back() = substitute(last.back(), {{loop.index, rises ? loop.last : loop.first}});
        }
    }
    Block code = visit(first, last);
    for (auto around = access.enclosures.rbegin(); around != access.enclosures.rend(); ++around) {
        if (!around->index || !variables_of(code).contains(around->index))
            code = {if_then(around->index ? runs(*around) : around->condition, std::move(code))};
        else
            code = {for_loop(around->index, around->first, around->last, around->step, std::move(code))};
    }
    return code;
}

} // namespace

std::optional<Block> rehearse(const Program& program, const Block& code, const Var& array,
                              analysis::Accesses accesses, const RunVisitor& visit) {
    Block all;
    std::vector<analysis::Access> done;
    for (const analysis::Access& access : analysis::accesses_of(program, code, array)) {
        const auto is_twin = [&](const analysis::Access& other) {
            return std::ranges::equal(other.subscripts, access.subscripts, same) &&
                   std::ranges::equal(other.enclosures, access.enclosures, {}, &Enclosure::serial,
                                      &Enclosure::serial);
        };
        if ((accesses == analysis::Accesses::Writes && access.mode == analysis::Mode::Read) ||
            std::ranges::any_of(done, is_twin))
            continue;
        done.push_back(access);
        std::optional<Block> visits = rehearse(access, visit);
        if (!visits) return std::nullopt;
        VarMap<Var> indices;
        for (const Enclosure& around : access.enclosures)
            if (around.index) indices[around.index] = temporary(around.index->name, around.index->type);
        rename(*visits, indices);
        append(all, std::move(*visits));
    }
    return all;
}

std::optional<Extent> covering_extent(const Program& program, const Routine& head, const Var& array,
                                      Block& entry) {
    if (array->alias_class != 0) return std::nullopt;
    Extent extent{array, array->shape, false};
    Block code;
    std::vector<std::size_t> open;
    for (const Level& level : levels_of(array)) {
        Dimension& found = extent.known[level.first];
        if (found.upper) continue;
        open.push_back(level.first);
        const Expr start = found.lower ? found.lower : integer(0);
        found = {load(temporary("first", Type::I64)), load(temporary("last", Type::I64))};
        append(code, {assign(found.lower, start), assign(found.upper, start)});
    }
    const auto widen = [&](const Extent::Subscripts& first, const Extent::Subscripts& last) {
        Block widening;
        for (const std::size_t d : open) {
            const auto& [lower, upper] = extent.known[d];
            append(widening, {assign(lower, apply(Op::Min, {lower, first[d]})),
                              assign(upper, apply(Op::Max, {upper, last[d]}))});
        }
        return widening;
    };
    std::optional<Block> search = rehearse(program, head.body, array, analysis::Accesses::All, widen);
    if (!search) return std::nullopt;
    append(entry, std::move(code));
    append(entry, std::move(*search));
    return extent;
}

} // namespace ebbtide::transform
