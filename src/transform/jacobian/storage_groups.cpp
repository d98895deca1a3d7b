#include "transform/jacobian/storage_groups.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform::sparse {
using namespace ir;

StorageGroups::StorageGroups(const Program& program) {
    for (const auto& [key, routine] : program.routines)
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (stmt.kind == Kind::Bind) join(stmt.value, stmt.target->var);
            if (!analysis::calls_routine(stmt)) return;
            const Routine& callee = program.routines.at(stmt.callee);
            if (!analysis::has_body(callee)) return;
            for (std::size_t k = 0; k < std::min(stmt.arguments.size(), callee.parameters.size()); ++k)
                if (const Var& parameter = callee.parameters[k];
                    is_handle(parameter) || !parameter->links.empty() || parameter->object)
                    join(stmt.arguments[k], parameter);
            if (callee.result) join(stmt.target, callee.result);
        });
}

void StorageGroups::join(const Expr& place, const Var& var) {
    if (place && place->op == Op::Address) groups_.join(place->var, var);
}

} // namespace ebbtide::transform::sparse
