#include "transform/port/port.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/inline_calls.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::calls_routine;
namespace {

bool is_short_kernel(const Routine& routine) {
    constexpr int most_statements = 40;
    int statements = 0;
    return any_stmt(routine.body, is_loop) && !any_stmt(routine.body, [&](const Stmt& stmt) {
               return ++statements > most_statements || (calls_routine(stmt) && !stmt.target);
           });
}

/// The original may stand beside it in the merged program, so it needs a key of its own.
std::string adopt(Program& program, const std::string& key, Target target) {
    auto entry = program.routines.extract(key);
    Routine& routine = entry.mapped();
    name_after(target, routine);
    routine.origin = Origin::Generated;
    routine.call_text.clear();
    const std::string adopted = entry.key() = key + " for " + name_of(target);
    program.routines.insert(std::move(entry));
    for (auto& [other, caller] : program.routines)
        for_each_stmt(caller.body, [&](Stmt& stmt) {
            if (calls_routine(stmt) && stmt.callee == key) stmt.callee = adopted;
        });
    return adopted;
}

} // namespace

void name_after(Target target, Routine& routine) {
    const std::string suffix = "_" + name_of(target);
    routine.name += suffix;
    routine.binding = routine.binds_to_c && !routine.binding.empty() ? routine.binding + suffix : "";
}

void inline_for_fusion(Program& program, const std::string& head) {
    Routine& routine = program.routines.at(head);
    const auto is_kernel_call = [&](const Stmt& stmt) {
        return calls_routine(stmt) && is_short_kernel(program.routines.at(stmt.callee));
    };
    std::set<std::string> neighbours;
    for_each_block(routine.body, [&](const Block& block) {
        for (std::size_t k = 0; k + 1 < block.size(); ++k)
            if (is_kernel_call(block[k]) && is_kernel_call(block[k + 1]))
                neighbours.insert({block[k].callee, block[k + 1].callee});
    });
    inline_calls(program, routine, [&](const Stmt& call) { return neighbours.contains(call.callee); });
}

std::string adopt_head(Program& program, const std::string& head, Target target) {
    const std::string key = adopt(program, head, target);
    Routine& routine = program.routines.at(key);
    routine.is_private = routine.is_passive = false;
    routine.rule.reset();
    return key;
}

void adopt_callees(Program& program, const std::string& head, const Request& request) {
    const bool takes_all = request.is_port || request.target != Target::Cpu;
    std::set<std::string> wanted;
    const auto is_wanted = [&](const Stmt& stmt) {
        return stmt.parallel.is_raised || (takes_all && stmt.parallel.independent) ||
               (calls_routine(stmt) && wanted.contains(stmt.callee));
    };
    for (const std::string& key : analysis::callees_first(program, head)) {
        const Routine& routine = program.routines.at(key);
        if (!analysis::can_rewrite(routine) || !any_stmt(routine.body, is_wanted)) continue;
        if (routine.origin != Origin::User) {
            wanted.insert(key);
            continue;
        }
        const std::string adopted = *wanted.insert(adopt(program, key, request.target)).first;
        Routine& helper = program.routines.at(adopted);
        helper.is_private = true;
        helper.binds_to_c = false;
        helper.binding.clear();
    }
}

} // namespace ebbtide::transform
