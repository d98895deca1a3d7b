#include "driver/passes.h"

#include "ir/verify.h"
#include "transform/derive/derive.h"
#include "transform/prepare/copy_program.h"
#include "transform/prepare/prepare.h"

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

/// A global that the head does not reach still gets its trailing parameter.
ir::VarSet in_copy(const ir::VarSet& variables, const ir::VarMap<ir::Var>& copies) {
    ir::VarSet result;
    for (const ir::Var& var : variables) result.insert(copies.contains(var) ? copies.at(var) : var);
    return result;
}

} // namespace

Derivatives differentiate(const ir::Program& source, const std::vector<Request>& requests,
                          const ScheduleOptions& options) {
    Derivatives result{{.files = source.files, .reserved_names = source.reserved_names}};
    ir::VarMap<ir::Var> copies;
    for (Request request : requests) {
        ir::Program program = copy_reached(source, request.head, copies);
        request.wrt = in_copy(request.wrt, copies);
        request.of = in_copy(request.of, copies);
        const std::string head = run_passes(program, request, options, result.warnings);
        result.heads.push_back(merge_program(result.program, std::move(program), head));
    }
    return result;
}

} // namespace ebbtide::driver
