#include "transform/raise/launches.h"

#include "analysis/calls.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/prepare/inline_calls.h"
#include "transform/raise/marks.h"
#include "transform/raise/offsets.h"

#include <algorithm>
#include <array>

namespace ebbtide::transform::cuda {
using namespace ir;
using analysis::calls_routine;
namespace {

constexpr int axes = 3;

bool needs_thread(const Block& block, const std::set<std::string>& device_code) {
    bool is_launched = false;
    return std::ranges::any_of(block, [&](const Stmt& stmt) {
        const Mark mark = mark_of(stmt);
        if (mark == Mark::BeginLaunch || mark == Mark::EndLaunch) is_launched = mark == Mark::BeginLaunch;
        if (is_launched) return false;
        bool needs = mark == Mark::Barrier || mark == Mark::BeginAtomic || mark == Mark::InlinePtx ||
                     (calls_routine(stmt) && device_code.contains(stmt.callee));
        for_each_expr(stmt, [&](const Expr& expr) {
            needs |= any_node(expr, [](const Expr& node) {
                return node->var && (coordinate_of(node->var) || is_shared(node->var));
            });
        });
        return needs || needs_thread(stmt.body, device_code) || needs_thread(stmt.otherwise, device_code);
    });
}

void refuse_what_remains(const Block& body, const Program& program,
                         const std::set<std::string>& device_code) {
    std::vector<Diagnostic> errors;
    for_each_stmt(body, [&](const Stmt& stmt) {
        if (mark_of(stmt) == Mark::InlinePtx)
            errors.push_back({stmt.position, "inline PTX cannot be raised", "write it in CUDA C++"});
        if (mark_of(stmt) == Mark::BeginLaunch)
            errors.push_back({stmt.position, "a kernel that launches another cannot be raised",
                              "launch both from the host"});
        if (!calls_routine(stmt) || mark_of(stmt) != Mark::None) return;
        const Routine& callee = program.routines.at(stmt.callee);
        errors.insert(errors.end(), callee.unsupported.begin(), callee.unsupported.end());
        if (callee.unsupported.empty() && device_code.contains(stmt.callee))
            errors.push_back(
                {stmt.position,
                 in_quotes(callee.name) + " uses its thread's place in the grid, and cannot be inlined here",
                 "it must not be recursive, passive or have a rule, nor use what only its own file can "
                 "name"});
    });
    if (!errors.empty()) throw Refusal(std::move(errors));
}

/// Shared scalars become arrays, so that no pass takes a thread for their only writer. All that is declared
/// `extern __shared__` is one array.
void settle_shared_memory(Block& body) {
    Var dynamic;
    for (const Var& var : variables_of(body)) {
        if (!is_shared(var) || var->owner || var->object) continue;
        Variable own = *var;
        own.scope = Scope::Local;
        own.host.clear();
        if (!is_array(var)) own.shape = {{integer(0), integer(0)}};
        Var local = make_variable(std::move(own));
        if (is_dynamic_shared(var) && dynamic && dynamic->type != var->type)
            throw Refusal(var->position, "the dynamic shared memory is used with two types",
                          "declare a fixed array for one of them");
        if (is_dynamic_shared(var)) local = dynamic = dynamic ? dynamic : local;
        if (is_array(var))
            rename(body, {{var, local}});
        else
            rewrite(body, [&](const Expr& node) {
                return node->var != var       ? node
                       : node->op == Op::Load ? load(local, {integer(0)})
                                              : address(local, {integer(0)});
            });
    }
}

Block framed(Stmt begin, Block body, Program& program) {
    const Position position = begin.position;
    Block result;
    std::array<std::array<Expr, axes>, 4> values; // By Builtin.
    std::vector<Expr> sizes;
    for (int k = 0; k <= 2 * axes; ++k) {
        sizes.push_back(load(temporary(k < axes       ? "blocks"
                                       : k < 2 * axes ? "threads"
                                                      : "shared_bytes",
                                       Type::I32)));
        result.push_back(assign(sizes.back(), begin.arguments.at(k), position));
    }
    for (int axis = 0; axis < axes; ++axis) {
        const std::string letter(1, "xyz"[axis]);
        values[0].at(axis) = load(temporary("t" + letter, Type::I32));
        values[1].at(axis) = load(temporary("b" + letter, Type::I32));
        values[2].at(axis) = sizes[axes + axis];
        values[3].at(axis) = sizes[axis];
    }
    rewrite(body, [&](const Expr& node) {
        const auto place = node->op == Op::Load ? coordinate_of(node->var) : std::nullopt;
        return place
                   ? convert(values.at(static_cast<std::size_t>(place->builtin)).at(place->axis), node->type)
                   : node;
    });
    for (int kind = 0; kind < 2; ++kind)
        for (int axis = 0; axis < axes; ++axis)
            body =
                as_block(for_loop(values.at(kind).at(axis)->var, integer(0),
                                  add(values.at(kind + 2).at(axis), -1), nullptr, std::move(body), position));
    result.push_back(marked(Mark::BeginLaunch, std::move(sizes), position, program));
    append(result, std::move(body));
    return result;
}

void frame_in(Block& block, const Routine& host, Program& program, const std::set<std::string>& device_code) {
    Block result;
    for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
        if (mark_of(*stmt) != Mark::BeginLaunch) {
            frame_in(stmt->body, host, program, device_code);
            frame_in(stmt->otherwise, host, program, device_code);
            result.push_back(std::move(*stmt));
            continue;
        }
        const auto end = std::find_if(stmt, block.end(),
                                      [](const Stmt& next) { return mark_of(next) == Mark::EndLaunch; });
        if (end == block.end())
            throw Refusal(stmt->position, "a jump leads out of this launch",
                          "compute its arguments beforehand");
        Routine thread = {.name = host.name,
                          .origin = host.origin,
                          .is_private = host.is_private,
                          .body = {stmt + 1, end},
                          .position = host.position};
        inline_calls(program, thread, [](const Stmt&) { return true; });
        refuse_what_remains(thread.body, program, device_code);
        settle_shared_memory(thread.body);
        if (holds(thread.body, Mark::Barrier)) replace_pointers_by_offsets(thread.body);
        append(result, framed(std::move(*stmt), std::move(thread.body), program));
        stmt = end;
    }
    block = std::move(result);
}

} // namespace

std::set<std::string> find_device_code(const Program& program) {
    std::set<std::string> found;
    for (const std::string& key : analysis::callees_first(program))
        if (needs_thread(program.routines.at(key).body, found)) found.insert(key);
    return found;
}

std::string make_launcher(Routine& kernel, Program& program) {
    const auto parameter = [](const std::string& name) {
        return make_variable({.name = name, .type = Type::I32, .scope = Scope::Parameter});
    };
    std::vector<Var> sizes;
    for (const std::string kind : {"grid_", "block_"})
        for (const char axis : {'x', 'y', 'z'}) sizes.push_back(parameter(kind + axis));
    const Routine whole = kernel;
    inline_calls(program, kernel, [](const Stmt&) { return true; });
    if (std::ranges::any_of(variables_of(kernel), is_dynamic_shared))
        sizes.push_back(parameter("shared_bytes"));
    std::vector<Expr> arguments(2 * axes + 1, integer(0));
    std::ranges::transform(sizes, arguments.begin(), [](const Var& var) { return load(var); });

    // Each thread has its own copy of the arguments, as the callee of a call does.
    VarMap<Var> copies;
    std::string key = kernel.name + " thread " + std::to_string(program.routines.size());
    program.routines[key] = clone(whole, copies);
    std::vector<Expr> given;
    given.reserve(kernel.parameters.size());
    for (const Var& var : kernel.parameters)
        given.push_back(is_array(var) || var->object || var->storage != Storage::Value ? address(var)
                                                                                       : load(var));
    kernel.body = {marked(Mark::BeginLaunch, std::move(arguments), kernel.position, program),
                   call(key, std::move(given), nullptr, kernel.position),
                   marked(Mark::EndLaunch, {}, kernel.position, program)};
    kernel.parameters.insert(kernel.parameters.begin(), sizes.begin(), sizes.end());
    kernel.origin = Origin::Generated;
    kernel.call_text.clear();
    kernel.binding.clear();
    return key;
}

void frame_launches(Routine& host, Program& program, const std::set<std::string>& device_code) {
    frame_in(host.body, host, program, device_code);
}

} // namespace ebbtide::transform::cuda
