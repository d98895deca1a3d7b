#include "driver/passes.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/runtime.h"
#include "ir/verify.h"
#include "transform/accounts/accounts.h"
#include "transform/derive/checkpoints.h"
#include "transform/derive/derive.h"
#include "transform/derive/directed.h"
#include "transform/directions/directions.h"
#include "transform/mpi/describe_messages.h"
#include "transform/mpi/transfers.h"
#include "transform/offload/offload.h"
#include "transform/port/extrema.h"
#include "transform/port/port.h"
#include "transform/prepare/copy_program.h"
#include "transform/prepare/fixed_sizes.h"
#include "transform/prepare/inline_calls.h"
#include "transform/prepare/prepare.h"
#include "transform/prepare/reuse_allocations.h"
#include "transform/prepare/settle_arrays.h"
#include "transform/profile/profile.h"
#include "transform/raise/raise.h"
#include "transform/schedule/alignment.h"
#include "transform/schedule/prefetch.h"
#include "transform/schedule/rings.h"
#include "transform/second_order/second_order.h"
#include "transform/tunable/tunable.h"

#include <algorithm>
#include <stdexcept>

namespace ebbtide::driver {
using namespace transform;
namespace {

void require_well_formed(const ir::Program& program, const std::string& pass) {
    const std::vector<std::string> faults = ir::verify(program);
    if (!faults.empty()) throw std::logic_error("after " + pass + ": " + faults.front());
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

struct Derived {
    ir::Program program;
    std::string head;
    std::vector<ir::Diagnostic> warnings;
    std::set<std::string> stranded;
};

Derived derive_copy(const ir::Program& source, Request request, const std::set<std::string>& inlined,
                    ir::VarMap<ir::Var>& copies) {
    Derived result{copy_reached(source, request.head, copies)};
    ir::Program& program = result.program;
    request.wrt = in_copy(request.wrt, copies, program.routines.at(request.head));
    request.of = in_copy(request.of, copies, program.routines.at(request.head));
    if (request.mode == Mode::Adjoint) distrust_raised_loops(program);
    const bool is_second_order = admit_generated_code(program, source, request);
    describe_messages(program, request);
    mark_asynchronous(program, request.head);
    heed_reversals(program, request, result.warnings);
    if (!inlined.empty())
        for (auto& [key, routine] : program.routines)
            inline_calls(program, routine,
                         [&](const ir::Stmt& call) { return inlined.contains(call.callee); });
    if (request.directions > 1) inline_calls_on_members(program, request);
    const bool has_budget = request.mode == Mode::Adjoint && request.memory != 0;
    if (has_budget) reuse_allocations(program, request.head);
    prepare(program, request.head);
    if (has_budget) {
        fix_unchanging_sizes(program, request.head);
        settle_renewed_arrays(program, request.head);
    }
    require_well_formed(program, "prepare");
    mark_parallel_loops(program);
    open_pieces_in_parallel_loops(program);
    require_well_formed(program, "mark_parallel_loops");
    open_accounts(program, request.head, source, request.profile);
    if (request.directions > 1) repeat_rules(program, request);
    result.head = derive(program, request, result.warnings, &result.stranded);
    settle_boundary(program, result.head);
    if (is_second_order) settle_generated_code(program, request);
    require_well_formed(program, "derive");
    return result;
}

Derived port_copy(const ir::Program& source, const Request& request, ir::VarMap<ir::Var>& copies) {
    Derived result{copy_reached(source, request.head, copies)};
    ir::Program& program = result.program;
    describe_messages(program, request);
    mark_asynchronous(program, request.head);
    inline_for_fusion(program, request.head);
    prepare(program, request.head);
    if (ir::has_device(request.target)) spread_extrema(program);
    require_well_formed(program, "prepare");
    mark_parallel_loops(program);
    require_well_formed(program, "mark_parallel_loops");
    result.head = adopt_head(program, request.head, request.target);
    return result;
}

/// A time loop is replayed in its own storage, which lasts once the loop stands in the head.
Derived derive_with_lasting_storage(const ir::Program& source, const Request& request,
                                    ir::VarMap<ir::Var>& copies) {
    std::set<std::string> inlined;
    Derived result = derive_copy(source, request, inlined, copies);
    while (!std::ranges::includes(inlined, result.stranded)) {
        inlined.merge(result.stranded);
        result = derive_copy(source, request, inlined, copies);
    }
    return result;
}

/// What `--memory` does to give a time loop checkpoints changes more of the code than most adjoints need. So
/// without the flag it is tried only if a loop has none, and kept only if it helps.
Derived derive_within_budget(const ir::Program& source, Request request, ir::VarMap<ir::Var>& copies) {
    Derived plain = derive_with_lasting_storage(source, request, copies);
    if (request.memory != 0 || request.target == ir::Target::StableHlo || !has_unbounded_loop(plain.program))
        return plain;
    request.memory = automatic_memory;
    try {
        // The trial shares no variables with `plain`, whose annotations it would change.
        ir::VarMap<ir::Var> apart;
        if (has_unbounded_loop(derive_with_lasting_storage(source, request, apart).program)) return plain;
    } catch (const ir::Refusal&) {
        return plain;
    }
    return derive_with_lasting_storage(source, request, copies);
}

/// All but the schedule.
Derived transform_copy(const ir::Program& source, const Request& request, ir::VarMap<ir::Var>& copies) {
    Derived result =
        request.is_port ? port_copy(source, request, copies) : derive_within_budget(source, request, copies);
    adopt_callees(result.program, result.head, request);
    if (request.names_target && !request.is_port)
        name_after(request.target, result.program.routines.at(result.head));
    return result;
}

void flush_denormals_in(ir::Routine& head) {
    head.body.insert(head.body.begin(), ir::call(ir::Runtime::FlushDenormals, {}));
    head.body.push_back(ir::call(ir::Runtime::RestoreDenormals, {}));
}

Derived run_passes(const ir::Program& source, const Request& request, ScheduleOptions options,
                   ir::VarMap<ir::Var>& copies, const Revision& revise = nullptr) {
    Derived result = transform_copy(source, request, copies);
    if (revise) revise(result.program, result.head);
    tidy(result.program, result.head);
    options.for_device = ir::has_device(request.target);
    options.interleaves = !request.is_tunable || request.directions > 1 || request.profile;
    schedule_loops(result.program, options);
    if (request.directions > 1 && !options.for_device) fold_rows_into_rings(result.program);
    require_well_formed(result.program, "schedule_loops");
    tidy(result.program, result.head);
    forget_transfers(result.program);
    require_well_formed(result.program, "tidy");
    if (request.directions > 1) {
        widen_derivatives(result.program, request.directions);
        require_well_formed(result.program, "widen_derivatives");
    }
    if (request.profile) {
        add_profile(result.program, result.head, request.mode);
        require_well_formed(result.program, "add_profile");
    }
    if (!options.for_device && request.directions == 1) align_wide_stencils(result.program);
    if (request.flushes_denormals) flush_denormals_in(result.program.routines.at(result.head));
    if (options.for_device) {
        offload(result.program, result.head, request.target, request.is_tunable, result.warnings);
        return result;
    }
    if (request.is_tunable) {
        const ir::Program apart = result.program;
        if (!options.interleaves) interleave_nests(result.program, options);
        make_tunable(result.program, apart, result.head);
    }
    if (request.directions == 1) prefetch_stored_arrays(result.program);
    return result;
}

} // namespace

Derivatives differentiate(const ir::Program& source, const std::vector<Request>& requests,
                          const ScheduleOptions& options) {
    Derivatives result{{.files = source.files, .reserved_names = source.reserved_names}};
    ir::VarMap<ir::Var> copies;
    for (const Request& request : requests) {
        Derived derived = run_passes(source, request, options, copies);
        for (const ir::Diagnostic& warning : derived.warnings) add_warning(result.warnings, warning);
        result.heads.push_back(merge_program(result.program, std::move(derived.program), derived.head));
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

Derivatives differentiate_one(const ir::Program& source, const Request& request,
                              const std::optional<ScheduleOptions>& options, ir::VarMap<ir::Var>& copies,
                              const Revision& revise) {
    Derived derived = options ? run_passes(source, request, *options, copies, revise)
                              : derive_copy(source, request, {}, copies);
    return {std::move(derived.program), {derived.head}, std::move(derived.warnings)};
}

Derivatives without_schedule(const ir::Program& source, const Request& request) {
    ir::VarMap<ir::Var> copies;
    Derived derived = transform_copy(source, request, copies);
    tidy(derived.program, derived.head);
    forget_transfers(derived.program);
    return {std::move(derived.program), {derived.head}, std::move(derived.warnings)};
}

} // namespace ebbtide::driver
