// What is noted before and during derivation.
#include "analysis/activity.h"
#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/accounts/accounts.h"

#include <algorithm>
#include <tuple>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool same_place(const Position& a, const Position& b) {
    return a.line == b.line && a.column == b.column &&
           (a.file && b.file ? *a.file == *b.file : a.file == b.file);
}

std::shared_ptr<Ledger> requested_ledger(const Program& source) {
    for (const auto& [key, routine] : source.routines)
        if (!routine.body.empty() && routine.body.front().account)
            return routine.body.front().account->ledger;
    return nullptr;
}

class Opener {
public:
    Opener(const Program& program, std::shared_ptr<Ledger> ledger) : ledger_(std::move(ledger)) {
        ledger_->parts.clear();
        ledger_->versions.clear();
        if (ledger_->is_explained) effects_.emplace(program);
    }

    void open(const std::string& key, Routine& routine) {
        Part whole{.routine = key, .position = routine.position};
        if (effects_) note_state(effects_->of_routine(key), whole);
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            // Until now, an account has had the position of the routine that its statement was written in.
            const auto is_home = [&](const Position& at) { return same_place(at, stmt.account->position); };
            if (stmt.account && !is_home(routine.position) && std::ranges::none_of(whole.inlined, is_home))
                whole.inlined.push_back(stmt.account->position);
        });
        open(routine.body, add(std::move(whole)));
    }

private:
    int add(Part part) {
        note_file(part.position);
        ledger_->parts.push_back(std::move(part));
        return static_cast<int>(ledger_->parts.size()) - 1;
    }

    void note_file(const Position& position) {
        if (position.file) ledger_->files.try_emplace(*position.file, ledger_->files.size());
    }

    static void note_state(const analysis::Effects& effects, Part& part) {
        const auto add_globals = [](const VarSet& from, VarSet& to) {
            for (const Var& var : from)
                if (var->scope == Scope::Global) to.insert(var);
        };
        add_globals(effects.reads, part.reads);
        add_globals(effects.writes, part.writes);
        add_globals(effects.rebinds, part.writes);
        part.is_observable = effects.observable;
    }

    void open(Block& block, int outer) {
        for (Stmt& stmt : block) {
            const Position position = stmt.position.file ? stmt.position : ledger_->parts[outer].position;
            int part = outer;
            if (is_loop(stmt)) {
                Part loop{.routine = ledger_->parts[outer].routine,
                          .position = position,
                          .parent = outer,
                          .index = stmt.index,
                          .is_independent = stmt.parallel.independent,
                          .remark = stmt.remark};
                if (effects_) note_state(effects_->of(stmt), loop);
                part = add(std::move(loop));
            }
            note_file(position);
            stmt.account = std::make_shared<const Account>(Account{ledger_, part, position});
            open(stmt.body, part);
            open(stmt.otherwise, part);
        }
    }

    std::shared_ptr<Ledger> ledger_;
    std::optional<analysis::EffectAnalysis> effects_;
};

/// The analysis needs no edge for a call that changes a variable in place, but a reader does.
VarSet updated_by(const Program& program, const Stmt& call, const analysis::ActivityAnalysis& activity,
                  const VarSet& active) {
    if (!analysis::calls_routine(call)) return {};
    const Routine& callee = program.routines.at(call.callee);
    const auto context =
        analysis::can_rewrite(callee) ? activity.context_of(call, active, false) : std::nullopt;
    if (!context) return {};
    VarSet updated;
    for (const Var& var : context->outputs)
        if (var->scope == Scope::Global) updated.insert(var);
    for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k)
        if (context->outputs.contains(callee.parameters[k]) && call.arguments[k]->var)
            updated.insert(call.arguments[k]->var);
    return updated;
}

} // namespace

std::shared_ptr<Ledger> request_accounts(Program& source) {
    auto ledger = std::make_shared<Ledger>(Ledger{.is_explained = true});
    for (auto& [key, routine] : source.routines) {
        const auto account = std::make_shared<const Account>(Account{ledger, -1, routine.position});
        for_each_stmt(routine.body, [&](Stmt& stmt) { stmt.account = account; });
    }
    return ledger;
}

void open_accounts(Program& prepared, const std::string& head, const Program& source, bool is_profiled) {
    const std::shared_ptr<Ledger> requested = requested_ledger(source);
    if (!requested && !is_profiled) return;
    Opener opener(prepared, requested ? requested : std::make_shared<Ledger>());
    std::vector<std::string> keys = analysis::callees_first(prepared, head);
    std::ranges::reverse(keys);
    for (const std::string& key : keys) opener.open(key, prepared.routines.at(key));
}

void note_version(const Program& program, const Routine& routine, const analysis::ActivityAnalysis& activity,
                  const analysis::ActivityContext& context, const VarSet& active) {
    if (routine.body.empty() || !routine.body.front().account) return;
    const Account& first = *routine.body.front().account;
    Ledger& ledger = *first.ledger;
    if (!ledger.is_explained) return;
    Version version{first.part, context.inputs, context.outputs, active};
    while (ledger.parts[version.part].parent >= 0) version.part = ledger.parts[version.part].parent;
    const auto is_twin = [&](const Version& other) {
        return std::tie(other.part, other.inputs, other.outputs, other.active) ==
               std::tie(version.part, version.inputs, version.outputs, version.active);
    };
    if (std::ranges::any_of(ledger.versions, is_twin)) return;

    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (context.stops || !stmt.account) return;
        const std::string callee = analysis::calls_routine(stmt) ? program.routines.at(stmt.callee).name : "";
        VarMap<VarSet> flows = activity.flows_of(stmt);
        for (const Var& var : updated_by(program, stmt, activity, active)) flows[var].insert(var);
        // The analysis joins many sources to many targets through a variable of its own.
        const auto is_hub = [&](const Var& var) {
            return var->type == Type::Object && var->scope == Scope::Local && !var->object;
        };
        for (const auto& [from, direct] : flows) {
            if (!active.contains(from) || is_hub(from)) continue;
            VarSet targets = direct;
            for (const Var& hub : direct)
                if (is_hub(hub) && flows.contains(hub))
                    targets.insert(flows.at(hub).begin(), flows.at(hub).end());
            for (const Var& to : targets)
                if (active.contains(to) && !is_hub(to))
                    version.transits.push_back(
                        {from, to, stmt.account->position, stmt.account->part, callee});
        }
    });
    ledger.versions.push_back(std::move(version));
}

} // namespace ebbtide::transform
