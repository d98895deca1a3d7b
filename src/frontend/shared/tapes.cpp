#include "frontend/shared/tapes.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend {

using namespace ir;

namespace {

constexpr std::string_view type_name = "ebbtide_tape";

bool is_tape(const Var& var) {
    return var->object && !var->owner && var->object->form == ObjectType::Form::Record &&
           var->object->spelling.text.find(type_name) != std::string::npos;
}

void adopt_in(Routine& routine) {
    VarMap<Var> tapes;
    for (const Var& var : variables_of(routine)) {
        if (!is_tape(var) || var->scope == Scope::Global || var->scope == Scope::Constant) continue;
        const bool is_parameter = var->scope == Scope::Parameter;
        tapes[var] = make_variable({.name = var->name,
                                    .type = Type::Tape,
                                    .scope = var->scope,
                                    .storage = is_parameter ? Storage::Reference : Storage::Value,
                                    .intent = is_parameter ? Intent::InOut : Intent::Unknown,
                                    .generated = true,
                                    .position = var->position});
    }
    if (tapes.empty()) return;

    // A tape starts empty without being told to.
    for_each_block(routine.body, [&](Block& block) {
        std::erase_if(block, [&](const Stmt& stmt) {
            return stmt.kind != Kind::Call && stmt.target && tapes.contains(root_of(stmt.target->var));
        });
    });
    rewrite(routine.body, [&](const Expr& node) {
        if (!node->var || !tapes.contains(root_of(node->var))) return node;
        if (node->op != Op::Address || node->var->owner)
            routine.unsupported = {{routine.position, "'" + routine.name + "' looks inside a tape",
                                    "use only the runtime's functions on it"}};
        return routine.unsupported.empty() ? address(tapes.at(node->var)) : node;
    });
    rename(routine.body, tapes);
    for (Var& parameter : routine.parameters)
        if (tapes.contains(parameter)) parameter = tapes.at(parameter);
    if (!routine.unsupported.empty()) routine.body.clear();
}

} // namespace

void adopt_tapes(Program& program) {
    if (!program.reserved_names.contains(std::string(type_name))) return;
    for (auto& [key, routine] : program.routines) adopt_in(routine);
}

} // namespace ebbtide::frontend
