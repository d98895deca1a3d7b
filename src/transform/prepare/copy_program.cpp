#include "transform/prepare/copy_program.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::transform {
using namespace ir;

Program copy_reached(const Program& source, const std::string& head, VarMap<Var>& copies) {
    const std::vector<std::string> reached = analysis::callees_first(source, head);
    VarSet fresh;
    for (const std::string& key : reached)
        for (const Var& var : variables_of(source.routines.at(key)))
            if ((var->scope == Scope::Global || var->scope == Scope::Constant) && !copies.contains(var))
                fresh.insert(var);
    copy_variables(fresh, copies);

    Program copy;
    for (const std::string& key : reached) copy.routines.emplace(key, clone(source.routines.at(key), copies));
    return copy;
}

std::string merge_program(Program& whole, Program part, const std::string& head) {
    std::map<std::string, std::string> keys;
    for (const auto& [key, routine] : part.routines) {
        std::string& unique = keys[key] = key;
        while (routine.origin == Origin::Generated &&
               (whole.routines.contains(unique) || (unique != key && part.routines.contains(unique))))
            unique += '_';
    }
    for (auto& [key, routine] : part.routines) {
        for_each_stmt(routine.body, [&](Stmt& stmt) {
            if (analysis::calls_routine(stmt)) stmt.callee = keys.at(stmt.callee);
        });
        if (routine.rule)
            for (std::string* derivative : {&routine.rule->tangent, &routine.rule->adjoint})
                if (keys.contains(*derivative)) *derivative = keys.at(*derivative);
        whole.routines.emplace(keys.at(key), std::move(routine));
    }
    return keys.at(head);
}

} // namespace ebbtide::transform
