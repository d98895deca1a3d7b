// The call of a kernel for CUDA or OpenCL.
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/offload/kernel.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform::device {
using namespace ir;
namespace {

bool is_short(const Stmt& loop) {
    constexpr std::int64_t few = 4;
    return integer_value(loop.first) && integer_value(loop.last) &&
           loop.last->integer - loop.first->integer < few;
}

/// The three innermost loops that are not short become the axes. Each thread runs the others.
void take_axes(Block body, Launch& launch) {
    constexpr std::size_t most_axes = 3;
    Block levels;
    while (body.size() == 1 && body.front().parallel.threads) {
        levels.push_back(std::move(body.front()));
        body = std::exchange(levels.back().body, {});
    }
    const bool are_all_short = std::ranges::all_of(levels, is_short);
    for (auto level = levels.rbegin(); level != levels.rend(); ++level)
        if (launch.axes.size() < most_axes && (are_all_short || !is_short(*level)))
            launch.axes.push_back({level->index, level->first, level->last});
        else
            body = as_block(
                for_loop(level->index, level->first, level->last, nullptr, std::move(body), level->position));
    launch.kernel.body = std::move(body);
}

/// Fortran passes an element, since it might copy an array.
Var as_host_declares(const Var& parameter, Type given, Language language) {
    Variable own = *parameter;
    if (language == Language::Fortran && is_array(parameter)) {
        own.shape.clear();
        own.intent = Intent::Unknown;
        own.type = given;
    }
    return make_variable(std::move(own));
}

bool are_apart(const Kernel& kernel) {
    return std::ranges::all_of(kernel.arrays, [&](const Kernel::Array& array) {
        const Var& var = array.view.array;
        return var->links.empty() && !var->owner &&
               (var->alias_class == 0 || kernel.code.front().parallel.disjoint) &&
               (kernel.is_parallel() || var->alias_class == 0);
    });
}

} // namespace

Block launch(const Kernel& kernel, const std::string& name, Target target, const Setting& setting,
             std::map<std::string, Routine>& launchers) {
    const Language language = setting.routine.language;
    const Position& position = kernel.code.front().position;
    Launch launch{target, {.name = name, .origin = Origin::Generated, .position = position}};
    launch.disjoint = are_apart(kernel);
    launch.remark = kernel.is_parallel() ? kernel.code.front().remark : "";
    take_axes(kernel.flat, launch);

    Routine launcher{.name = "launch_" + name,
                     .language = language,
                     .origin = Origin::External,
                     .binds_to_c = language == Language::Fortran};
    std::vector<Expr> arguments;
    const auto pass = [&](const Var& parameter, const Expr& argument) {
        launch.kernel.parameters.push_back(parameter);
        launcher.parameters.push_back(as_host_declares(parameter, argument->type, language));
        arguments.push_back(argument);
    };
    for (const auto& [value, parameter] : kernel.numbers)
        pass(parameter, value->type == Type::Bool ? select(value, integer(1), integer(0)) : value);
    Block host = before_evaluating(opaque({""}, arguments, {}, Effect::None), setting), afterwards;
    for (const Kernel::Array& array : kernel.arrays) pass(array.parameter, array.view.origin);
    append(host, announce_arrays(kernel, setting));
    for (const auto& [scalar, parameter] : kernel.results) {
        const View cell(temporary(parameter->name, parameter->type), {}, setting.routine);
        const Expr stored = load(cell.array), zero = integer(0, Type::I64);
        const bool is_truth = scalar->type == Type::Bool;
        host.push_back(
            assign(stored, is_truth ? select(load(scalar), integer(1), integer(0)) : load(scalar)));
        host.push_back(cell.tell(Runtime::KernelWrites, {zero, zero}));
        pass(parameter, cell.origin);
        afterwards.push_back(cell.tell(Runtime::DeviceRelease, {zero, zero}));
        afterwards.push_back(
            assign(load(scalar), is_truth ? apply(Op::NotEqual, {stored, integer(0)}) : stored));
    }
    host.push_back(call(launcher.name, std::move(arguments)));
    host.back().remark = kernel.remark();
    append(host, std::move(afterwards));
    launcher.launch = std::make_shared<const Launch>(std::move(launch));
    const std::string key = launcher.name;
    launchers[key] = std::move(launcher);
    return host;
}

} // namespace ebbtide::transform::device
