#include "transform/derive/sweeps.h"

#include "ir/build.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// How the block's last values get to the start of its reverse.
struct Closing {
    VarSet saved;
    std::vector<std::size_t> repeated; ///< Steps, in order.
};

/// Turns `needed` into what the block then still needs from outside.
Closing plan_closing(const Steps& steps, const VarSet& closable, VarSet& needed) {
    VarMap<std::size_t> last_overwrite;
    for (std::size_t k = 0; k < steps.size(); ++k)
        for (const Var& var : steps[k].overwrites) last_overwrite[var] = k;

    // Repeating an assignment must not make anything else worth saving.
    std::vector<bool> is_free(steps.size());
    for (std::size_t k = 0; k < steps.size(); ++k)
        is_free[k] =
            steps[k].repeatable && std::ranges::all_of(steps[k].reads, [&](const Var& operand) {
                const auto written = last_overwrite.find(operand);
                return written == last_overwrite.end() ||
                       (written->second < k && (is_free[written->second] || needed.contains(operand)));
            });

    Closing closing;
    for (std::size_t k = steps.size(); k-- > 0;)
        for (const Var& var : steps[k].overwrites) {
            if (last_overwrite.at(var) != k || !needed.contains(var)) continue;
            if (is_free[k]) {
                closing.repeated.push_back(k);
                needed.insert(steps[k].reads.begin(), steps[k].reads.end());
            } else if (closable.contains(var)) {
                closing.saved.insert(var);
            } else {
                continue;
            }
            needed.erase(var);
        }
    std::ranges::reverse(closing.repeated);
    return closing;
}

} // namespace

Step assemble(Steps steps, Ending ending, const Saver& save) {
    Step whole;
    for (const Step& step : steps) {
        for (const Var& var : step.reads)
            if (!whole.defines.contains(var)) whole.reads.insert(var);
        for (const Var& var : step.defines)
            if (!whole.reads.contains(var)) whole.defines.insert(var);
        for (const Var& var : step.overwrites) {
            whole.overwrites.insert(var);
            whole.needs.erase(var);
        }
        whole.needs.insert(step.needs.begin(), step.needs.end());
    }
    Closing closing;
    if (ending != Ending::Open)
        closing =
            plan_closing(steps, ending == Ending::Closed ? whole.overwrites : whole.defines, whole.needs);
    Block repeated;
    for (const std::size_t k : closing.repeated) append(repeated, steps[k].forward);

    std::vector<Block> reverse; // in forward order
    const auto keep = [&](const Var& var) {
        auto [store, restore] = save(var);
        whole.forward.push_back(std::move(store));
        reverse.emplace_back().push_back(std::move(restore));
    };
    VarSet needed = ending == Ending::Iteration ? whole.needs : VarSet{};
    for (Step& step : steps) {
        for (const Var& var : step.overwrites)
            if (needed.erase(var) > 0) keep(var);
        append(whole.forward, std::move(step.forward));
        reverse.push_back(std::move(step.reverse));
        needed.merge(step.needs);
    }
    reverse.push_back(std::move(repeated));
    for (const Var& var : closing.saved) keep(var);
    for (auto block = reverse.rbegin(); block != reverse.rend(); ++block)
        append(whole.reverse, std::move(*block));
    return whole;
}

} // namespace ebbtide::transform
