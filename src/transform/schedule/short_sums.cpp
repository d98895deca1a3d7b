#include "transform/schedule/short_sums.h"

#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/threads.h"

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

constexpr std::int64_t fewest_for_simd = 8;
constexpr std::int64_t most_cost = 16;

/// `guard` is the test of the branch that the loop stands in, or null.
bool may_be_short(const Stmt& loop, const Expr& guard) {
    const bool is_block_of_long_loop = loop.last->op == Op::Min;
    Facts facts;
    if (guard) enter(facts, {.condition = guard});
    return !is_block_of_long_loop && !constant_value(trips_of(loop)) &&
           !facts.proves_nonnegative(trips_of(loop) - fewest_for_simd);
}

void add_versions(Block& block, int loops_around, const Expr& guard) {
    for (Stmt& stmt : block) {
        if (!stmt.parallel.simd) {
            add_versions(stmt.body, loops_around + (is_loop(stmt) ? 1 : 0),
                         stmt.kind == Kind::If ? stmt.value : nullptr);
            add_versions(stmt.otherwise, loops_around, guard);
            continue;
        }
        if (loops_around < 2 || stmt.parallel.simd_sums.empty() || cost_of(stmt.body) > most_cost ||
            !may_be_short(stmt, guard))
            continue;
        Block plain{stmt};
        plain.front().parallel = {};
        plain.front().remark = "too short for SIMD";
        refresh_labels(plain);
        const Expr is_long = all_nonnegative({trips_of(stmt) - fewest_for_simd});
        const Position position = stmt.position;
        stmt = if_then(is_long, {std::move(stmt)}, std::move(plain), position);
    }
}

} // namespace

void version_short_sums(Block& block, int loops_around) { add_versions(block, loops_around, nullptr); }

} // namespace ebbtide::transform
