#include "transform/prepare/merge_arguments.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <optional>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool are_indexed_alike(const Var& a, const Var& b) {
    const auto same_bounds = [](const Dimension& x, const Dimension& y) {
        return same(x.lower, y.lower) && same(x.upper, y.upper);
    };
    return is_array(a) && !a->owner && !b->owner && a->type != Type::Object && a->links == b->links &&
           !a->is_optional && !b->is_optional && a->is_passive == b->is_passive &&
           a->storage == Storage::Reference && b->storage == Storage::Reference && a->type == b->type &&
           a->assumed_shape == b->assumed_shape && std::ranges::equal(a->shape, b->shape, same_bounds);
}

/// A copy could not name the original's own `static` or `save` variables, nor can source text be renamed.
bool can_be_copied(const Program& program, const std::string& key) {
    const Routine& routine = program.routines.at(key);
    const auto is_hidden = [](const Var& var) { return var->scope == Scope::Global && var->is_private; };
    return analysis::can_rewrite(routine) && !analysis::is_recursive(program, key) &&
           std::ranges::none_of(variables_of(routine), is_hidden) &&
           !any_stmt(routine.body, [](const Stmt& stmt) { return stmt.kind == Kind::Opaque; });
}

std::optional<std::pair<std::size_t, std::size_t>> repeated_argument(const Stmt& call,
                                                                     const Routine& callee) {
    if (call.arguments.size() != callee.parameters.size()) return std::nullopt;
    for (std::size_t second = 1; second < call.arguments.size(); ++second)
        for (std::size_t first = 0; first < second; ++first)
            if (same(call.arguments[first], call.arguments[second]) &&
                are_indexed_alike(callee.parameters[first], callee.parameters[second]))
                return std::pair(first, second);
    return std::nullopt;
}

Routine with_one_parameter(const Routine& callee, std::size_t first, std::size_t second) {
    VarMap<Var> renamed;
    Routine copy = clone(callee, renamed);
    const VarMap<Var> merged{{copy.parameters[second], copy.parameters[first]}};
    if (copy.parameters[first]->intent != copy.parameters[second]->intent)
        copy.parameters[first]->intent = Intent::Unknown;
    rename(copy.body, merged);
    for (const auto& [original, var] : renamed)
        for (Dimension& dimension : var->shape)
            dimension = {rename(dimension.lower, merged), rename(dimension.upper, merged)};
    copy.parameters.erase(copy.parameters.begin() + static_cast<long>(second));
    copy.origin = Origin::Generated;
    copy.is_private = true;
    copy.binds_to_c = false;
    copy.binding = copy.call_text = "";
    return copy;
}

} // namespace

void merge_repeated_arguments(Program& program, const std::string& head) {
    std::vector<std::string> waiting = analysis::callees_first(program, head);
    while (!waiting.empty()) {
        Routine& caller = program.routines.at(waiting.back());
        waiting.pop_back();
        for_each_stmt(caller.body, [&](Stmt& call) {
            while (analysis::calls_routine(call)) {
                const Routine& callee = program.routines.at(call.callee);
                const auto repeated = repeated_argument(call, callee);
                if (!repeated || !can_be_copied(program, call.callee)) return;
                const auto [first, second] = *repeated;
                call.callee += "/" + std::to_string(first) + "=" + std::to_string(second);
                call.arguments.erase(call.arguments.begin() + static_cast<long>(second));
                if (program.routines.contains(call.callee)) continue;
                program.routines.emplace(call.callee, with_one_parameter(callee, first, second));
                waiting.push_back(call.callee);
            }
        });
    }
}

} // namespace ebbtide::transform
