#include "transform/derive/steady/reach.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/rehearsal.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::Accesses;
namespace {

class Announcements {
public:
    Announcements(Derivation& derivation, Language language, const Var& array, Accesses accesses,
                  const Announcer& announce)
        : derivation_(derivation), language_(language), array_(array), accesses_(accesses),
          announce_(announce) {}

    void add_to(Block& block) {
        if (!is_reached_by(block)) return;
        if (std::optional<Block> calls = ahead_of(block)) {
            block.insert(block.begin(), calls->begin(), calls->end());
            return;
        }
        Block result;
        for (Stmt& stmt : block) {
            if (is_reached_by({stmt})) {
                std::optional<Block> calls = block.size() > 1 ? ahead_of({stmt}) : std::nullopt;
                append(result, calls ? std::move(*calls) : inside(stmt));
            }
            result.push_back(std::move(stmt));
        }
        block = std::move(result);
    }

private:
    bool is_reached_by(const Block& code) const {
        return any_stmt(code, [&](const Stmt& stmt) {
            if (sets_handle(stmt) || stmt.runtime != Runtime::None) return false;
            analysis::Effects own;
            derivation_.effects.add_own(stmt, own);
            if (own.writes.contains(array_)) return true;
            // The reverse of a test changes no adjoint.
            return accesses_ == Accesses::All && own.reads.contains(array_) && stmt.body.empty() &&
                   stmt.otherwise.empty();
        });
    }

    Block run(const std::vector<Expr>& first, const std::vector<Expr>& last) const {
        return {announce_(address(array_, first), address(array_, last))};
    }

    /// Between the corners of a Fortran section lie other elements, and it may run backwards.
    bool may_be_strided() const {
        return language_ == Language::Fortran && !array_->is_contiguous &&
               (array_->assumed_shape || (array_->storage == Storage::Pointer &&
                                          (array_->scope != Scope::Local || array_->alias_class != 0)));
    }

    Block whole_box(const std::vector<Expr>& row, const std::vector<Dimension>& box,
                    const Expr& nonempty) const {
        const std::ptrdiff_t looped = may_be_strided() ? std::ssize(box) - 1 : 0;
        Stmt calls = for_each_element(
            {box.begin(), box.begin() + looped}, language_, [&](const std::vector<Expr>& at) {
                std::vector<Expr> first = row;
                first.insert(first.end(), at.begin(), at.end());
                std::vector<Expr> last = first;
                for (auto dimension = box.begin() + looped; dimension != box.end(); ++dimension) {
                    first.push_back(dimension->lower);
                    last.push_back(dimension->upper);
                }
                return run(first, last)[0];
            });
        Block code{std::move(calls)};
        for_each_stmt(code, [](Stmt& stmt) { stmt.parallel = {}; });
        return is_constant(nonempty, 1) ? code : Block{if_then(nonempty, std::move(code))};
    }

    Block whole_array() const {
        const Extent extent{array_};
        const Level level = levels_of(array_).back();
        return extent.each_row(level, [&](const std::vector<Expr>& row) {
            const std::vector<Dimension> box = extent.bounds(level, row);
            Expr nonempty = boolean(true);
            for (const auto& [lower, upper] : box) {
                const Expr test = apply(Op::LessEqual, {lower, upper});
                if (!any_node(nonempty, [&](const Expr& known) { return same(known, test); }))
                    nonempty = both(nonempty, test);
            }
            return whole_box(row, box, nonempty);
        });
    }

    /// The rows of a table may differ in length, so each is announced by itself.
    std::optional<Block> rehearsed(const Block& code) const {
        const auto visit = [&](const auto& first, const auto& last) { return run(first, last); };
        if (!array_->links.empty() || array_->shape.size() > 1)
            return rehearse(derivation_.program, code, array_, accesses_, visit);
        const Expr low = load(temporary("first", Type::I64));
        const Expr high = load(temporary("last", Type::I64));
        const auto widen = [&](const auto& first, const auto& last) {
            const Expr is_first = apply(Op::Greater, {low, high});
            const Expr from = convert(first[0], Type::I64);
            const Expr to = convert(last[0], Type::I64);
            return Block{if_then(
                is_first, {assign(low, from), assign(high, to)},
                {assign(low, apply(Op::Min, {low, from})), assign(high, apply(Op::Max, {high, to}))})};
        };
        std::optional<Block> search = rehearse(derivation_.program, code, array_, accesses_, widen);
        if (!search) return std::nullopt;
        search->insert(search->begin(), {assign(low, integer(1)), assign(high, integer(0))});
        search->push_back(if_then(apply(Op::LessEqual, {low, high}), run({low}, {high})));
        return search;
    }

    std::optional<Block> ahead_of(Block code) const {
        if (derivation_.effects.of(code).rebinds.contains(array_)) return std::nullopt;
        for_each_block(code, [](Block& block) {
            std::erase_if(block, [](const Stmt& stmt) { return stmt.runtime != Runtime::None; });
        });
        const auto region = array_->links.empty()
                                ? analysis::accessed_region(derivation_.program, language_, code, array_,
                                                            accesses_, analysis::Fit::Inside)
                                : std::nullopt;
        // A loop that solves at one point must not pay for all points.
        const bool is_slice = region && same(region->box[0].lower, region->box[0].upper);
        const bool is_declared_as_one = !array_->shape.empty() && array_->shape[0].upper &&
                                        same(array_->shape[0].lower, array_->shape[0].upper);
        if (can_measure(array_, language_) && !is_slice && !(region && is_declared_as_one))
            return whole_array();
        return region ? whole_box({}, region->box, region->nonempty) : rehearsed(code);
    }

    /// Returns the calls for the statement's own accesses.
    Block inside(Stmt& stmt) {
        Block calls;
        if (!stmt.body.empty() || !stmt.otherwise.empty()) {
            stmt.parallel.independent = false;
            stmt.parallel.privates.clear();
            add_to(stmt.body);
            add_to(stmt.otherwise);
            return calls;
        }
        const auto is_whole = [&](const Expr& given) {
            return given->op == Op::Address && given->var == array_;
        };
        if (stmt.kind != Kind::Assign &&
            (array_->scope == Scope::Global || std::ranges::any_of(stmt.arguments, is_whole)))
            derivation_.refuse(stmt.position,
                               "the part of '" + array_->name +
                                   "' that this statement of a fixed-point loop reaches cannot be told",
                               "declare the array's extent, as in `double x[n]`");
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->op == Op::Load && node->var == array_ &&
                    (accesses_ == Accesses::All || node == stmt.target))
                    append(calls, run(node->operands, node->operands));
            });
        });
        return calls;
    }

    Derivation& derivation_;
    Language language_;
    const Var& array_;
    Accesses accesses_;
    const Announcer& announce_;
};

} // namespace

void announce_accesses(Derivation& derivation, Language language, Block& block, const Var& array,
                       Accesses accesses, const Announcer& announce) {
    Announcements(derivation, language, array, accesses, announce).add_to(block);
}

} // namespace ebbtide::transform
