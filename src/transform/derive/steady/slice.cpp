#include "transform/derive/steady/slice.h"

#include "analysis/calls.h"
#include "analysis/messages.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/dead_code.h"

#include <utility>

namespace ebbtide::transform {
using namespace ir;
namespace {

std::vector<Expr> addresses_of(const VarSet& variables) {
    std::vector<Expr> addresses;
    addresses.reserve(variables.size());
    for (const Var& var : variables) addresses.push_back(address(var));
    return addresses;
}

/// The same reads and writes, with no other effect. What unseen code may do to globals it has done already.
Stmt pure_stand_in(const Stmt& stmt, const Program& program, analysis::Effects effects) {
    if (stmt.kind == Kind::Call && !analysis::has_body(program.routines.at(stmt.callee))) {
        const VarSet named = variables_of(stmt);
        for (VarSet* reached : {&effects.reads, &effects.writes})
            std::erase_if(*reached, [&](const Var& var) { return !named.contains(var); });
    }
    return opaque({}, addresses_of(effects.reads), effects.writes, Effect::None);
}

} // namespace

Block repeatedly(Block body) { return {while_loop(load(temporary("again", Type::Bool)), std::move(body))}; }

VarSet slice_iteration(Stages& stages, const VarSet& results, const Program& program,
                       const analysis::EffectAnalysis& effects) {
    // Stand-ins and the readers of results are known again by their labels.
    std::map<int, Stmt> originals;
    for_each_stmt(stages.body, [&](Stmt& stmt) {
        if (stmt.kind != Kind::Opaque && !analysis::calls_routine(stmt)) return;
        const analysis::Effects own = effects.of(stmt);
        if (!own.observable || !own.rebinds.empty() ||
            analysis::reaches_communication(program, stmt, analysis::has_counterpart))
            return;
        const int label = new_label();
        originals[label] = std::exchange(stmt, pure_stand_in(stmt, program, own));
        stmt.label = label;
    });
    std::map<int, std::int64_t> ways_out;
    const auto add_reader = [&](std::int64_t way_out, std::size_t place) {
        Stmt reader = opaque({}, addresses_of(results), {}, Effect::Output);
        ways_out[reader.label = new_label()] = way_out;
        stages.body.insert(stages.body.begin() + static_cast<std::ptrdiff_t>(place), std::move(reader));
    };
    add_reader(0, stages.body.size());
    for (auto way = stages.statements_before.rbegin(); way != stages.statements_before.rend(); ++way)
        add_reader(way->first, way->second);

    Block loop = repeatedly(std::exchange(stages.body, {}));
    remove_dead_code(loop, effects, {});
    VarSet carried = effects.of(loop[0].body).writes;
    const analysis::Liveness liveness(loop, effects, {});
    std::erase_if(carried, [&](const Var& var) { return !liveness.live_after_iteration(loop[0], var); });

    for (Stmt& stmt : loop[0].body) {
        const auto way = ways_out.find(stmt.label);
        if (way == ways_out.end())
            stages.body.push_back(std::move(stmt));
        else if (way->second != 0)
            stages.statements_before[way->second] = stages.body.size();
    }
    for_each_stmt(stages.body, [&](Stmt& stmt) {
        if (const auto original = originals.find(stmt.label); original != originals.end())
            stmt = original->second;
    });
    return carried;
}

} // namespace ebbtide::transform
