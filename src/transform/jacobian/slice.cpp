#include "transform/jacobian/slice.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/derivation.h"

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

class Slicer {
public:
    Slicer(const Program& program, const std::string& head, const Needs& needs, const std::string& suffix)
        : program_(program), head_(head), needs_(needs), suffix_(suffix) {}

    std::string key_for(const std::string& key) const { return key == head_ ? key : key + " " + suffix_; }

    Routine cut(const std::string& key) const {
        const RoutineNeeds& own = needs_.routines.at(key);
        Routine routine = program_.routines.at(key);
        routine.body = cut(program_.routines.at(key).body);
        if (key != head_)
            std::erase_if(routine.parameters,
                          [&](const Var& parameter) { return !own.named.contains(parameter); });
        if (routine.result && !own.on_return.contains(routine.result)) routine.result = nullptr;
        if (routine.origin == Origin::Generated)
            for (const char* ending : {"_dv", "_d", "_sets"})
                if (routine.name.ends_with(ending)) routine.name.erase(routine.name.rfind('_'));
        make_generated(routine, suffix_);
        routine.is_private = key != head_;
        routine.binds_to_c = false;
        routine.excerpt.reset();
        routine.lineage = nullptr;
        return routine;
    }

private:
    Block cut(const Block& block) const {
        Block kept;
        for (const Stmt& stmt : block) {
            if (!needs_.statements.contains(&stmt)) continue;
            Stmt& copy = kept.emplace_back(stmt);
            copy.body = cut(stmt.body);
            copy.otherwise = cut(stmt.otherwise);
            if (analysis::calls_routine(stmt) && !needs_.whole_calls.contains(&stmt)) redirect(copy);
            if (copy.parallel.privates.empty()) continue;
            const VarSet named = variables_of(copy.body);
            std::erase_if(copy.parallel.privates, [&](const Var& var) { return !named.contains(var); });
        }
        return kept;
    }

    void redirect(Stmt& call) const {
        const Routine& callee = program_.routines.at(call.callee);
        const RoutineNeeds& inner = needs_.routines.at(call.callee);
        std::vector<Expr> arguments;
        for (std::size_t k = 0; k < call.arguments.size(); ++k) {
            const Expr& argument = call.arguments[k];
            const bool is_declared = k < callee.parameters.size();
            if (is_declared && call.callee != head_ && !inner.named.contains(callee.parameters[k])) continue;
            const bool is_unread = is_declared && !inner.on_entry.contains(callee.parameters[k]) &&
                                   argument && argument->op != Op::Address && argument->op != Op::Absent &&
                                   argument->type != Type::Object;
            arguments.push_back(is_unread ? number(0, argument->type) : argument);
        }
        call.arguments = std::move(arguments);
        if (!callee.result || !inner.on_return.contains(callee.result)) call.target = nullptr;
        call.callee = key_for(call.callee);
    }

    const Program& program_;
    const std::string& head_;
    const Needs& needs_;
    const std::string& suffix_;
};

void drop_unreached(Program& program, const std::string& head) {
    const std::vector<std::string> order = analysis::callees_first(program, head);
    const std::set<std::string> reached(order.begin(), order.end());
    std::erase_if(program.routines, [&](const auto& entry) { return !reached.contains(entry.first); });
}

} // namespace

Slice slice(const Program& program, const std::string& head, const Needs& needs, const std::string& suffix) {
    const Slicer slicer(program, head, needs, suffix);
    Slice result{program};
    for (const auto& [key, own] : needs.routines) {
        result.program.routines[slicer.key_for(key)] = slicer.cut(key);
        result.on_entry[slicer.key_for(key)] = own.on_entry;
    }
    drop_unreached(result.program, head);
    return result;
}

void detach(Program& program, const std::string& head) {
    drop_unreached(program, head);
    for (auto& [key, routine] : program.routines) {
        if (routine.origin != Origin::Generated) continue;
        VarMap<Var> renamed;
        routine = clone(routine, renamed);
        // What is no longer assigned must stay as it is.
        for (const Var& parameter : routine.parameters)
            if (parameter->intent == Intent::Out) parameter->intent = Intent::InOut;
    }
}

} // namespace ebbtide::transform::sparse
