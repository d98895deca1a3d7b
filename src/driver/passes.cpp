#include "driver/passes.h"

#include "ir/members.h"
#include "ir/verify.h"
#include "transform/derive/derive.h"
#include "transform/prepare/copy_program.h"
#include "transform/prepare/prepare.h"

#include <algorithm>
#include <stdexcept>

namespace ebbtide::driver {
using namespace transform;
namespace {

void require_well_formed(const ir::Program& program, const std::string& pass) {
    const std::vector<std::string> faults = ir::verify(program);
    if (!faults.empty()) throw std::logic_error("after " + pass + ": " + faults.front());
}

std::string run_passes(ir::Program& program, const Request& request, const ScheduleOptions& options,
                       std::vector<ir::Diagnostic>& warnings) {
    prepare(program, request.head);
    require_well_formed(program, "prepare");
    mark_parallel_loops(program);
    require_well_formed(program, "mark_parallel_loops");
    std::string head = derive(program, request, warnings);
    require_well_formed(program, "derive");
    tidy(program, head);
    schedule_loops(program, options);
    require_well_formed(program, "schedule_loops");
    tidy(program, head);
    require_well_formed(program, "tidy");
    return head;
}

/// A global or a member that the head does not reach still gets its derivative.
ir::Var in_copy(const ir::Var& var, const ir::VarMap<ir::Var>& copies, ir::Routine& head) {
    if (copies.contains(var)) return copies.at(var);
    if (!var->owner) return var;
    ir::Var copy = ir::member(in_copy(var->owner, copies, head), var->field);
    if (copy->scope == ir::Scope::Parameter && std::ranges::count(head.parameters, copy) == 0)
        head.parameters.push_back(copy);
    return copy;
}

ir::VarSet in_copy(const ir::VarSet& variables, const ir::VarMap<ir::Var>& copies, ir::Routine& head) {
    ir::VarSet result;
    for (const ir::Var& var : variables) result.insert(in_copy(var, copies, head));
    return result;
}

} // namespace

Derivatives differentiate(const ir::Program& source, const std::vector<Request>& requests,
                          const ScheduleOptions& options) {
    Derivatives result{{.files = source.files, .reserved_names = source.reserved_names}};
    ir::VarMap<ir::Var> copies;
    for (Request request : requests) {
        ir::Program program = copy_reached(source, request.head, copies);
        request.wrt = in_copy(request.wrt, copies, program.routines.at(request.head));
        request.of = in_copy(request.of, copies, program.routines.at(request.head));
        const std::string head = run_passes(program, request, options, result.warnings);
        result.heads.push_back(merge_program(result.program, std::move(program), head));
    }
    // The printers add to the text of a routine whose saved locals are shared, even if nothing calls it now.
    for (const auto& [var, copy] : copies)
        if (const auto host = source.routines.find(var->host); host != source.routines.end())
            if (const auto [kept, is_new] = result.program.routines.insert(*host); is_new) {
                kept->second.origin = ir::Origin::User;
                kept->second.body.clear();
            }
    return result;
}

} // namespace ebbtide::driver
