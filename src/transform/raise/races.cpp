// Only races that are plain are refused. For any other kernel, the order of the loops is one that a GPU may
// take.
#include "analysis/dependence.h"
#include "ir/build.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/raise/grid.h"
#include "transform/raise/marks.h"
#include "transform/raise/witness.h"

#include <algorithm>

namespace ebbtide::transform::cuda {
using namespace ir;
using namespace analysis;
namespace {

class RaceFinder {
public:
    RaceFinder(const Stmt& loop, const Grid& grid, const Facts& facts, const VarSet& at_zero)
        : loop_(loop), facts_(facts), at_zero_(at_zero), accesses_(shared_accesses(grid.program, loop)),
          trips_(constant_value(Polynomial(loop.last) - Polynomial(loop.first) + 1)),
          varying_(grid.effects.changes_of(loop.body).writes) {
        std::erase_if(accesses_, [&](const Access& access) { return grid.atomics.contains(access.var); });
        varying_.insert(loop.index);
    }

    void run() const {
        for (const Access& write : accesses_) {
            if (write.mode == Mode::Read || write.stmt->kind != Kind::Assign || !has_more_trips_than(1))
                continue;
            const std::string name = in_quotes(plain_name(write.var));
            if (is_made_by_many(write) && has_one_target(write) && has_own_value(write))
                throw Refusal(write.stmt->position,
                              "this is a race: several threads write one element of " + name,
                              "use atomicAdd, or give each thread an element of its own");
            for (const Access& other : accesses_)
                if (other.var == write.var &&
                    (meets_neighbour(write, other) || may_lean_on_warp(write, other) ||
                     is_seen_to_meet(write, other)))
                    throw Refusal(
                        write.stmt->position,
                        "this is a race: a thread writes an element of " + name +
                            " that another uses at line " + std::to_string(other.stmt->position.line) +
                            ", with no barrier between",
                        "write to a second array, or put __syncthreads() or __syncwarp() between the two");
        }
    }

private:
    bool has_more_trips_than(std::int64_t count) const { return trips_.value_or(count + 1) > count; }
    bool names_index(const Expr& expr) const { return variables_of(expr).contains(loop_.index); }
    static bool is_known(const Access& access) { return std::ranges::count(access.subscripts, nullptr) == 0; }

    /// Whether no guard or inner loop could single out one thread.
    bool is_made_by_many(const Access& access) const {
        return std::all_of(
            access.enclosures.begin() + 1, access.enclosures.end(), [&](const Enclosure& inner) {
                if (inner.index)
                    return inner.first && inner.last && !names_index(inner.first) && !names_index(inner.last);
                return inner.condition && !any_node(inner.condition, [&](const Expr& node) {
                           return is_comparison(node->op) && names_index(node) &&
                                  (!is_real(node->operands[0]->type) || node->op == Op::Equal);
                       });
            });
    }

    /// The subscripts ignore the index, or see only its quotient or remainder.
    bool has_one_target(const Access& access) const {
        const auto blurred = [&](const Expr& node) {
            const bool merges =
                (node->op == Op::Div || node->op == Op::Rem) && integer_value(node->operands[1]) &&
                has_more_trips_than(node->operands[1]->integer) && node->operands[1]->integer > 1 &&
                Polynomial(node->operands[0]) == Polynomial(load(loop_.index));
            return merges ? load(temporary(node->op == Op::Div ? "quotient" : "remainder", node->type))
                          : node;
        };
        std::size_t blurs = 0;
        return is_known(access) && std::ranges::all_of(access.subscripts, [&](const Expr& subscript) {
                   const Expr rest = rewrite(subscript, blurred);
                   blurs += variables_of(rest).size() + (names_index(subscript) ? 1 : 0) -
                            variables_of(subscript).size();
                   return !names_index(rest) && blurs <= 1;
               });
    }

    /// Threads that all store one value do no harm.
    bool has_own_value(const Access& write) const {
        return write.mode == Mode::Accumulate || intersects(variables_of(write.stmt->value), varying_);
    }

    /// Whether `other` is the element that a thread at a fixed distance writes.
    bool meets_neighbour(const Access& write, const Access& other) const {
        if (!is_known(write) || !is_known(other) || !is_made_by_many(write) || !is_made_by_many(other))
            return false;
        std::optional<std::int64_t> distance;
        for (std::size_t d = 0; d < write.subscripts.size(); ++d) {
            const Polynomial own(write.subscripts[d]), apart = Polynomial(other.subscripts[d]) - own;
            const auto parts = linear_in(own, loop_.index);
            if (apart == 0 && !names_index(write.subscripts[d])) continue;
            if (!parts || parts->coefficient == 0 || apart == 0 || distance) return false;
            const auto [monomial, factor] = *parts->coefficient.terms.begin();
            distance = apart.terms.contains(monomial) ? apart.terms.at(monomial) / factor : 0;
            if (!(apart == *distance * parts->coefficient)) return false;
        }
        return distance && has_more_trips_than(std::abs(*distance));
    }

    bool is_seen_to_meet(const Access& write, const Access& other) const {
        const bool may_be_harmless = other.mode == Mode::Write && write.mode == Mode::Write;
        return !may_be_harmless && may_meet(write, other, facts_) &&
               meet_for_any_sizes(write, other, at_zero_);
    }

    /// Old kernels count on a warp's threads taking each turn of a loop over shared memory together.
    bool may_lean_on_warp(const Access& write, const Access& other) const {
        if (!is_shared(write.var) || other.mode != Mode::Read || other.stmt != write.stmt) return false;
        const auto repeats = [&](const Stmt& stmt) {
            return is_loop(stmt) && !stmt.parallel.is_raised &&
                   any_stmt(stmt.body, [&](const Stmt& inner) { return &inner == write.stmt; });
        };
        const auto steps_by_thread = [&](const Enclosure& inner) {
            return inner.index && inner.first && names_index(inner.first);
        };
        return any_stmt(loop_.body, repeats) && std::ranges::none_of(write.enclosures, steps_by_thread) &&
               !has_same_subscripts(*write.stmt) &&
               !any_stmt(loop_.body, [](const Stmt& stmt) { return stmt.parallel.is_raised; }) &&
               may_meet(write, other, facts_);
    }

    static bool has_same_subscripts(const Stmt& update) {
        return !any_node(update.value, [&](const Expr& node) {
            return node->var == update.target->var && !same(node, update.target);
        });
    }

    const Stmt& loop_;
    const Facts& facts_;
    const VarSet& at_zero_;
    std::vector<Access> accesses_;
    std::optional<std::int64_t> trips_;
    VarSet varying_;
};

} // namespace

void refuse_races(const Block& nest, const Grid& grid) {
    Facts facts;
    VarSet at_zero;
    for (const Level& level : grid.blocks) at_zero.insert(level.index);
    for (const Block* block = &nest; block->size() == 1 && block->front().parallel.is_raised;
         block = &block->front().body) {
        RaceFinder(block->front(), grid, facts, at_zero).run();
        if (is_constant(block->front().first, 0)) at_zero.insert(block->front().index);
        enter(facts, enclosure_of(block->front()));
    }
}

} // namespace ebbtide::transform::cuda
