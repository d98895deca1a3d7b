#include "emit/implied.h"

#include "ir/members.h"
#include "ir/parallel.h"
#include "ir/runtime.h"

namespace ebbtide::emit {
namespace {

using namespace ir;

void drop_hidden_arguments(Stmt& call, const Routine& callee) {
    std::vector<Expr> shown;
    for (std::size_t k = 0; k < call.arguments.size(); ++k)
        if (k >= callee.parameters.size() || !callee.parameters[k]->owner)
            shown.push_back(call.arguments[k]);
        else if (callee.communication && callee.parameters[k]->holds_derivative &&
                 callee.parameters[k]->intent != Intent::In)
            call.written.insert(call.arguments[k]->var); // Through a map, which only seems to read it.
    call.arguments = std::move(shown);
}

/// Whether it has emptied the block.
bool drop_from(Block& block, const Program& program) {
    if (block.empty()) return false;
    auto kept = block.begin();
    for (Stmt& stmt : block) {
        if (is_implied(stmt) || (stmt.kind == Kind::Opaque && stmt.snippet->text.empty())) continue;
        const bool emptied_body = drop_from(stmt.body, program);
        const bool emptied_otherwise = drop_from(stmt.otherwise, program);
        const bool is_idle = stmt.kind == Kind::If || (stmt.kind == Kind::For && stmt.index->generated);
        if (is_idle && (emptied_body || emptied_otherwise) && stmt.body.empty() && stmt.otherwise.empty())
            continue;
        if (stmt.kind == Kind::Call && stmt.runtime == Runtime::None)
            drop_hidden_arguments(stmt, program.routines.at(stmt.callee));
        if (&*kept != &stmt) *kept = std::move(stmt);
        ++kept;
    }
    block.erase(kept, block.end());
    return block.empty();
}

} // namespace

void drop_implied(Program& program) {
    for_each_in_parallel(program.routines, [&](auto& entry) {
        if (entry.second.origin == Origin::Generated) drop_from(entry.second.body, program);
    });
    for (auto& [key, routine] : program.routines)
        std::erase_if(routine.parameters, [](const Var& parameter) { return parameter->owner != nullptr; });
}

} // namespace ebbtide::emit
