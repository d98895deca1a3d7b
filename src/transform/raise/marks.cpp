#include "transform/raise/marks.h"

#include "ir/build.h"
#include "ir/cuda.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <array>

namespace ebbtide::transform::cuda {
using namespace ir;
namespace {

constexpr std::array<std::string_view, 8> mark_names{"",
                                                     "__ebbtide_begin_launch",
                                                     "__ebbtide_end_launch",
                                                     "__ebbtide_barrier",
                                                     "__ebbtide_begin_atomic",
                                                     "__ebbtide_end_atomic",
                                                     "__ebbtide_inline_ptx",
                                                     "__ebbtide_device_heap"};

} // namespace

Mark mark_of(const Stmt& stmt) {
    const auto* const found = std::ranges::find(mark_names, stmt.callee);
    return found == mark_names.end() ? Mark::None : static_cast<Mark>(found - mark_names.begin());
}

Stmt marked(Mark mark, std::vector<Expr> arguments, const Position& position, Program& program) {
    const std::string name(mark_names.at(static_cast<std::size_t>(mark)));
    const auto [entry, is_new] =
        program.routines.try_emplace(name, Routine{.name = name, .origin = Origin::External});
    for (std::size_t k = 0; is_new && k < arguments.size(); ++k)
        entry->second.parameters.push_back(
            make_variable({.name = "count", .type = arguments[k]->type, .scope = Scope::Parameter}));
    return call(name, std::move(arguments), nullptr, position);
}

bool holds(const Block& block, Mark mark) {
    return any_stmt(block, [&](const Stmt& stmt) { return mark_of(stmt) == mark; });
}

void erase_marks(Block& block, Mark mark) {
    for_each_block(block, [&](Block& inner) {
        std::erase_if(inner, [&](const Stmt& stmt) { return mark_of(stmt) == mark; });
    });
}

std::optional<Coordinate> coordinate_of(const Var& var) {
    static constexpr std::array<std::string_view, 4> names{"threadIdx", "blockIdx", "blockDim", "gridDim"};
    if (!var || !var->owner || var->scope != Scope::Global) return std::nullopt;
    const auto* const found = std::ranges::find(names, var->owner->name);
    if (found == names.end()) return std::nullopt;
    return Coordinate{static_cast<Builtin>(found - names.begin()), var->field->name.front() - 'x'};
}

bool is_dynamic_shared(const Var& var) { return root_of(var)->name.ends_with(dynamic_shared_mark); }

bool is_shared(const Var& var) {
    return var->name.find(shared_mark) != std::string::npos || is_dynamic_shared(var);
}

std::string plain_name(const Var& var) {
    std::string name = var->name;
    for (const std::string_view mark : {shared_mark, dynamic_shared_mark})
        if (const std::size_t at = name.find(mark); at != std::string::npos) name.erase(at, mark.size());
    return name;
}

} // namespace ebbtide::transform::cuda
