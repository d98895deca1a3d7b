#include "transform/derive/touches.h"

#include "ir/build.h"
#include "ir/runtime.h"
#include "transform/derive/rehearsal.h"

namespace ebbtide::transform {
using namespace ir;

std::optional<Block> touches_of(const Program& program, Language language, const Stmt& stmt, const Var& array,
                                analysis::Accesses accesses, const Expr& journal, bool by_element) {
    const auto touch = [&](const std::vector<Expr>& first, const std::vector<Expr>& last) {
        return Block{call(Runtime::Touch, {journal, address(array, first), address(array, last)})};
    };
    if (is_scattered(array)) return rehearse(program, {stmt}, array, accesses, touch);
    const auto region =
        analysis::accessed_region(program, language, {stmt}, array, accesses, analysis::Fit::Inside);
    if (!region) return by_element ? rehearse(program, {stmt}, array, accesses, touch) : std::nullopt;
    std::vector<Expr> first;
    std::vector<Expr> last;
    for (const auto& [lower, upper] : region->box) {
        first.push_back(lower);
        last.push_back(upper);
    }
    return is_constant(region->nonempty, 1) ? touch(first, last)
                                            : Block{if_then(region->nonempty, touch(first, last))};
}

} // namespace ebbtide::transform
