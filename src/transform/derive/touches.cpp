#include "transform/derive/touches.h"

#include "analysis/messages.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/rehearsal.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// A message may run on from one row into the next, so its elements are no box.
std::optional<Block> touches_of_message(const Program& program, const Stmt& call, const Var& array,
                                        analysis::Accesses accesses, const RunVisitor& touch) {
    const Communication* message = analysis::communication_of(program, call);
    if (message == nullptr || message->form == Communication::Form::Reverse) return std::nullopt;
    if (std::ranges::none_of(call.arguments, [&](const Expr& given) { return given->var == array; }))
        return std::nullopt;
    Block touches;
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
        const Expr& given = call.arguments[k];
        if (!variables_of(given).contains(array)) continue;
        const auto buffer = std::ranges::find(message->buffers, k, &Communication::Buffer::position);
        if (buffer == message->buffers.end() || !buffer->reach || given->var != array ||
            given->operands.size() != array->shape.size())
            return std::nullopt;
        if (accesses == analysis::Accesses::Writes && !buffer->is_received) continue;
        const Expr reach = analysis::reach_at(program.routines.at(call.callee), call, *buffer);
        std::vector<Expr> last = given->operands;
        last.back() = add(convert(last.back(), reach->type), add(reach, -1));
        touches.push_back(
            if_then(apply(Op::Greater, {reach, integer(0, reach->type)}), touch(given->operands, last)));
    }
    return touches;
}

} // namespace

std::optional<Block> touches_of(const Program& program, Language language, const Stmt& stmt, const Var& array,
                                analysis::Accesses accesses, const Expr& journal, bool by_element) {
    const auto touch = [&](const std::vector<Expr>& first, const std::vector<Expr>& last) {
        return Block{call(Runtime::Touch, {journal, address(array, first), address(array, last)})};
    };
    if (is_scattered(array)) return rehearse(program, {stmt}, array, accesses, touch);
    const auto region =
        analysis::accessed_region(program, language, {stmt}, array, accesses, analysis::Fit::Inside);
    if (!region) {
        if (auto touches = touches_of_message(program, stmt, array, accesses, touch)) return touches;
        return by_element ? rehearse(program, {stmt}, array, accesses, touch) : std::nullopt;
    }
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
