#include "ir/build.h"
#include "ir/members.h"
#include "transform/rules/names.h"
#include "transform/rules/user_rules.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;

void make_passive(Program& program, const std::vector<std::string>& heads,
                  const std::vector<std::string>& names) {
    std::vector<Diagnostic> errors;
    for (const std::string& given : names) {
        const std::string name = without_blanks(given);
        VarSet variables = variables_named(program, heads, name);
        const std::vector<std::string> routines = with_variants(program, routines_named(program, name));
        for (const std::string& key : routines) {
            Routine& routine = program.routines.at(key);
            variables.erase(routine.result); // A Fortran function's result has its name.
            if (std::ranges::find(heads, key) == heads.end())
                routine.is_passive = true;
            else
                errors.push_back({routine.position, "--passive names the head '" + name + "'",
                                  "name a routine that it calls, or a variable"});
        }
        for (const Var& var : variables) {
            var->is_passive = true;
            for (const Var& part : members_of(var)) part->is_passive = true;
        }
        if (variables.empty() && routines.empty())
            errors.push_back(
                {{},
                 "--passive names '" + name + "', which is no routine, and no variable that the head reaches",
                 "write it as in the source: dt, routine::dt, module::dt or model%dt"});
    }
    if (!errors.empty()) throw Refusal(std::move(errors));
}

} // namespace ebbtide::transform
