#include "transform/schedule/footprint.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

/// Every span of a block is compared with every span of the others.
constexpr std::size_t most_spans = 20;

bool adds_to(const Stmt& stmt, const Var& array) { return stmt.accumulate && stmt.target->var == array; }

/// The index, and the privates that are computed from it.
VarSet moving_with_index(const Stmt& loop) {
    VarSet moving{loop.index};
    for (std::size_t known = 0; known != moving.size();) {
        known = moving.size();
        for_each_stmt(loop.body, [&](const Stmt& stmt) {
            const Var set = stmt.target ? stmt.target->var : stmt.index;
            if (!set || !loop.parallel.privates.contains(set)) return;
            for_each_expr(stmt, [&](const Expr& expr) {
                if (intersects(variables_of(expr), moving)) moving.insert(set);
            });
        });
    }
    return moving;
}

/// The slowest dimension along which every increment of `array` moves.
std::optional<std::size_t> moving_dimension(const Stmt& loop, const Var& array, const VarSet& moving) {
    for (std::size_t d = 0; d < array->shape.size(); ++d)
        if (!any_stmt(loop.body, [&](const Stmt& stmt) {
                return adds_to(stmt, array) && !intersects(variables_of(stmt.target->operands[d]), moving);
            }))
            return d;
    return std::nullopt;
}

/// The terms that are the same throughout the loop but not constant. They tell apart the fields that share
/// one array.
Polynomial base_of(const Expr& subscript, const VarSet& varying) {
    Polynomial base(subscript);
    std::erase_if(base.terms, [&](const auto& term) {
        return term.first.empty() || std::ranges::any_of(term.first, [&](const Expr& atom) {
                   return intersects(variables_of(atom), varying);
               });
    });
    return base;
}

/// Puts marks in the place of the increments of `array`: assignments of the subscript to the ends of a span.
void mark_increments(Footprint& footprint, const Var& array, std::size_t dimension, const VarSet& varying) {
    Type type = Type::I32;
    for_each_stmt(footprint.body, [&](const Stmt& stmt) {
        if (adds_to(stmt, array)) type = std::max(type, index_type(stmt.target->operands[dimension]));
    });
    const std::size_t first = footprint.spans.size();
    std::vector<Polynomial> bases;
    const auto span_for = [&](const Expr& subscript) {
        const Polynomial base = base_of(subscript, varying);
        const std::size_t k = std::ranges::find(bases, base) - bases.begin();
        if (k == bases.size() && k < most_spans) {
            bases.push_back(base);
            footprint.spans.push_back(
                {array, temporary(array->name + "_low", type), temporary(array->name + "_high", type)});
        }
        return footprint.spans[first + k % most_spans];
    };
    for_each_block(footprint.body, [&](Block& block) {
        Block marked;
        for (Stmt& stmt : block) {
            if (!adds_to(stmt, array)) {
                marked.push_back(std::move(stmt));
                continue;
            }
            const Expr& subscript = stmt.target->operands[dimension];
            const Span span = span_for(subscript);
            for (const Var& end : {span.low, span.high})
                marked.push_back(assign(load(end), subscript, stmt.position));
        }
        block = std::move(marked);
    });
}

/// Cuts a marked body down to its marks and what they need. A span may come out wider than it has to be.
class Pruner {
public:
    Pruner(const Stmt& loop, const std::vector<Span>& spans)
        : privates_(loop.parallel.privates), bound_{loop.index}, labels_{loop.label} {
        for (const Span& span : spans) {
            direction_[span.low] = -1;
            direction_[span.high] = 1;
        }
    }

    Block run(const Block& marked) {
        Block body;
        for (std::size_t known = 0; known != needed_.size() + labels_.size();) {
            known = needed_.size() + labels_.size();
            body = prune(marked);
        }
        for_each_stmt(body, [&](Stmt& stmt) {
            if (!is_mark(stmt)) return;
            stmt.value =
                apply(direction_.at(stmt.target->var) < 0 ? Op::Min : Op::Max, {stmt.target, stmt.value});
        });
        return body;
    }

    const VarSet& needed() const { return needed_; }

private:
    bool is_mark(const Stmt& stmt) const { return stmt.target && direction_.contains(stmt.target->var); }

    /// Whether the statement holds only marks, and they can be made even where it would not reach them.
    bool holds_safe_marks(const Stmt& stmt) const {
        const auto may_be_unset = [&](const Var& var) {
            return privates_.contains(var) && var != stmt.index && !bound_.contains(var) &&
                   !set_.contains(var);
        };
        const auto is_safe = [&](const Stmt& inner) {
            return is_mark(inner) && is_safe_early(inner.value) &&
                   std::ranges::none_of(variables_of(inner.value), may_be_unset);
        };
        return std::ranges::all_of(stmt.body, is_safe) && std::ranges::all_of(stmt.otherwise, is_safe);
    }

    /// Of two marks in a row that lie a constant apart, only the outer one counts.
    void keep(Block& block, Stmt stmt) const {
        for (auto last = block.rbegin(); is_mark(stmt) && last != block.rend() && is_mark(*last); ++last) {
            if (last->target->var != stmt.target->var) continue;
            const auto gap = constant_value(Polynomial(stmt.value) - Polynomial(last->value));
            if (!gap) continue;
            if (*gap * direction_.at(stmt.target->var) > 0) last->value = stmt.value;
            return;
        }
        block.push_back(std::move(stmt));
    }

    /// Marks that stand for a whole loop of marks, if each moves evenly and so is outermost at one end.
    std::optional<Block> at_ends(const Stmt& loop) const {
        const auto step = integer_value(loop.step);
        if (!step || needed_.contains(loop.index) || !holds_safe_marks(loop)) return std::nullopt;
        Block marks = loop.body;
        for (Stmt& mark : marks) {
            const auto parts = linear_in(Polynomial(mark.value), loop.index);
            const auto stride = parts ? constant_value(parts->coefficient) : std::nullopt;
            if (!stride) return std::nullopt;
            const bool outwards = (*stride * direction_.at(mark.target->var) > 0) == (*step > 0);
            mark.value = to_expr(parts->rest + *stride * Polynomial(outwards ? loop.last : loop.first),
                                 mark.target->type);
        }
        return marks;
    }

    /// What is left of one statement.
    Block prune(const Stmt& original) {
        Stmt stmt = original;
        const bool binds = stmt.index && bound_.insert(stmt.index).second;
        stmt.body = prune(original.body);
        stmt.otherwise = prune(original.otherwise);
        if (binds) bound_.erase(stmt.index);
        if (is_jump(stmt)) return labels_.contains(stmt.label) ? Block{stmt} : Block{};
        const Var set = stmt.kind == Kind::Assign ? stmt.target->var : stmt.index;
        if (stmt.body.empty() && stmt.otherwise.empty() && !is_mark(stmt) && !(set && needed_.contains(set)))
            return {};
        // A test of real data would cost more than it saves, and often reads what the loop overwrites.
        if (stmt.kind == Kind::If && holds_safe_marks(stmt) &&
            any_node(stmt.value, [](const Expr& node) { return is_real(node->type); })) {
            append(stmt.body, std::move(stmt.otherwise));
            return stmt.body;
        }
        if (stmt.label != 0) labels_.insert(stmt.label);
        for_each_expr(stmt, [&](const Expr& expr) {
            for (const Var& var : variables_of(expr))
                if (!bound_.contains(var)) needed_.insert(var);
        });
        stmt.parallel = {};
        stmt.remark.clear();
        return (stmt.kind == Kind::For ? at_ends(stmt) : std::nullopt).value_or(Block{stmt});
    }

    Block prune(const Block& block) {
        Block kept;
        std::vector<Var> set_here;
        for (const Stmt& stmt : block) {
            for (Stmt& part : prune(stmt)) keep(kept, std::move(part));
            if (stmt.kind == Kind::Assign && !is_array(stmt.target->var) &&
                set_.insert(stmt.target->var).second)
                set_here.push_back(stmt.target->var);
        }
        for (const Var& var : set_here) set_.erase(var);
        return kept;
    }

    const VarSet& privates_;
    VarMap<int> direction_; ///< In which each end of a span moves.
    VarSet bound_;          ///< The indices of the loops around the present statement.
    VarSet set_;            ///< The scalars that are sure to have a value there.
    VarSet needed_;
    std::set<int> labels_; ///< Of what is kept, so jumps to them are kept too.
};

/// Whether the marks see every increment of `arrays`, and the values that they need can be had beforehand.
bool is_faithful(const Stmt& loop, const VarSet& arrays, const VarSet& needed, const Site& site) {
    const VarSet& privates = loop.parallel.privates;
    const auto overlap = [&](const Var& a, const Var& b) {
        return loop.parallel.disjoint ? a == b : may_alias(a, b);
    };
    for (const Access& access : accesses_of(site.program, loop)) {
        if (access.mode == Mode::Read || access.var == loop.index) continue;
        const bool is_direct = access.stmt->kind == Kind::Assign || access.stmt->kind == Kind::For;
        for (const Var& array : arrays)
            if (access.mode == Mode::Accumulate && overlap(access.var, array) &&
                (access.var != array || !is_direct || privates.contains(array)))
                return false;
        for (const Var& var : needed)
            if (overlap(access.var, var) && (access.var != var || !is_direct || !privates.contains(var)))
                return false;
    }
    return true;
}

} // namespace

std::optional<Footprint> footprint_of(const Stmt& loop, const VarSet& arrays, const Site& site) {
    const VarSet moving = moving_with_index(loop);
    VarSet varying = loop.parallel.privates;
    varying.insert(loop.index);
    Footprint footprint{{}, loop.body};
    for (const Var& array : arrays) {
        const auto dimension = moving_dimension(loop, array, moving);
        if (!dimension) return std::nullopt;
        mark_increments(footprint, array, *dimension, varying);
    }
    Pruner pruner(loop, footprint.spans);
    footprint.body = pruner.run(footprint.body);
    if (!is_faithful(loop, arrays, pruner.needed(), site)) return std::nullopt;
    return footprint;
}

} // namespace ebbtide::transform
