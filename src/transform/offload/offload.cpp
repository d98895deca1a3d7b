#include "transform/offload/offload.h"

#include "analysis/accesses.h"
#include "analysis/calls.h"
#include "analysis/liveness.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/derive/derive.h"
#include "transform/offload/kernel.h"
#include "transform/offload/kernel_names.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
using namespace device;
namespace {

/// What all routines of one head add to.
struct Output {
    Target target;
    KernelNames names;
    std::map<std::string, Routine> launchers;
    std::vector<Diagnostic> warnings;
    bool has_more_residents = false;
};

class Divider {
public:
    Divider(const Setting& setting, Output& output) : setting_(setting), output_(output) {}

    Block divide(const Block& block, const VarSet& live_out) {
        const std::vector<VarSet> live = live_after_each(block, live_out);
        Block result, serial;
        for (std::size_t k = 0; k < block.size(); ++k) {
            const Stmt& stmt = block[k];
            if (!setting_.residents.launches(stmt) && joins_serial_kernel(stmt, serial, live[k])) {
                serial.push_back(stmt);
                continue;
            }
            if (!serial.empty())
                append(result, on_device_if_possible(std::exchange(serial, {}), live[k - 1]));
            append(result,
                   stmt.parallel.threads ? on_device_if_possible({stmt}, live[k]) : on_host(stmt, live[k]));
        }
        if (!serial.empty()) append(result, on_device_if_possible(serial, live_out));
        return result;
    }

private:
    /// Of scalars alone.
    VarSet live_before(const Stmt& stmt, VarSet live) const {
        if (leaves(stmt) || stmt.kind == Kind::Call) {
            live.merge(setting_.effects.of(stmt).reads);
            return live;
        }
        const Block alone{stmt};
        const Liveness liveness(alone, setting_.effects, live);
        for (const Var& var : variables_of(stmt))
            if (liveness.live_on_entry(var))
                live.insert(var);
            else if (var->scope == Scope::Local && !var->owner)
                live.erase(var);
        return live;
    }

    std::vector<VarSet> live_after_each(const Block& block, const VarSet& live_out) const {
        std::vector<VarSet> live(block.size(), live_out);
        for (std::size_t k = block.size(); k-- > 1;) live[k - 1] = live_before(block[k], live[k]);
        return live;
    }

    bool joins_serial_kernel(const Stmt& stmt, const Block& serial, const VarSet& live) const {
        const Block alone{stmt};
        const bool uses_device = std::ranges::any_of(elements_used(alone, setting_), [&](const auto& entry) {
            const Var& var = entry.first;
            const bool is_fields = var->owner && is_array(var->owner) &&
                                   handle_depth(var) < var->owner->shape.size() && !is_loop(stmt);
            return !is_small(var) && !is_fields && (is_real(var->type) || entry.second) &&
                   setting_.residents.may_be_on_device(var);
        });
        const bool follows_on =
            stmt.kind == Kind::Assign &&
            intersects(variables_of(stmt.value), setting_.effects.changes_of(serial).writes);
        if (!uses_device && !follows_on) return false;
        try {
            make_kernel(alone, live, setting_);
            return true;
        } catch (const Obstacle&) {
            return false;
        }
    }

    Block on_device(const Block& code, const VarSet& live) {
        const Kernel kernel = make_kernel(code, live, setting_);
        // The kernel's own work arrays are new in every round, and must not ask for another.
        const VarSet named = variables_of(code);
        for (const Kernel::Array& array : kernel.arrays)
            output_.has_more_residents |=
                setting_.residents.add(array.view.array) && named.contains(array.view.array);
        const std::string name = output_.names.name_for(code.front().position);
        Block launching;
        for (const Stmt& allocation : kernel.before) append(launching, on_host(allocation, {}));
        append(launching, output_.target == Target::OpenAcc
                              ? compute_construct(kernel, name, setting_)
                              : launch(kernel, name, output_.target, setting_, output_.launchers));
        append(launching, kernel.after);
        const auto measure = [&](const Var& var, const Span& span) {
            const auto array = std::ranges::find(kernel.arrays, var,
                                                 [](const Kernel::Array& one) { return one.view.array; });
            return array == kernel.arrays.end() ? Block{} : measure_on_host(kernel, *array, span, setting_);
        };
        std::optional<Block> result = with_loans(code, std::move(launching), setting_, measure);
        if (!result) throw Obstacle{"messages use one of its arrays, whose extent is not known"};
        for_each_stmt(*result, [&](Stmt& stmt) {
            if (!stmt.position.file) stmt.position = code.front().position;
        });
        return std::move(*result);
    }

    Block on_device_if_possible(Block code, const VarSet& live) {
        try {
            return on_device(code, live);
        } catch (const Obstacle& obstacle) {
            if (code.front().parallel.threads) {
                add_warning(output_.warnings, {code.front().position,
                                               "this parallel loop stays on the host: " + obstacle.reason,
                                               "its arrays travel to and from the device around it"});
                for_each_stmt(code.front().body, [](Stmt& inner) { inner.parallel.threads = false; });
            }
            Block result = before_host_code(code, setting_);
            append(result, std::move(code));
            return result;
        }
    }

    /// One that launches kernels, or that has parts which may.
    Block around_kernels(const Stmt& stmt, const VarSet& live) {
        Block result = before_evaluating(stmt, setting_);
        Stmt divided = stmt;
        divided.parallel = {};
        divided.body = divide(stmt.body, is_loop(stmt) ? live_after_iteration(stmt, live) : live);
        divided.otherwise = divide(stmt.otherwise, live);
        if (stmt.kind == Kind::While) append(divided.body, result);
        if (!calls_routine(stmt) || setting_.residents.passes_messages(stmt)) {
            result.push_back(std::move(divided));
            return result;
        }
        std::optional<Block> lent = with_loans({stmt}, as_block(std::move(divided)), setting_);
        if (!lent)
            throw Refusal(
                stmt.position,
                "the kernels of this call use an array that messages fill, and whose extent is not known",
                "declare its extent, or receive into a buffer of its own");
        append(result, std::move(*lent));
        return result;
    }

    VarSet live_after_iteration(const Stmt& loop, VarSet live) const {
        const Block alone{loop};
        const Liveness liveness(alone, setting_.effects, live);
        for (const Var& var : variables_of(loop))
            if (liveness.live_after_iteration(alone.front(), var)) live.insert(var);
        return live;
    }

    Block on_host(const Stmt& stmt, const VarSet& live) {
        if (stmt.kind == Kind::If || setting_.residents.launches(stmt)) return around_kernels(stmt, live);
        Block result =
            stmt.kind == Kind::Free ? before_freeing(stmt, setting_) : before_host_code({stmt}, setting_);
        result.push_back(stmt);
        if (stmt.kind == Kind::Allocate) append(result, after_allocation(stmt, setting_));
        return result;
    }

    const Setting& setting_;
    Output& output_;
};

} // namespace

void offload(Program& program, const std::string& head, Target target, bool is_tunable,
             std::vector<Diagnostic>& warnings) {
    if (target == Target::Cuda) copy_device_variables(program);
    const EffectAnalysis effects(program);
    Residents residents(program, head);
    std::map<std::string, Block> bodies;
    const KernelNames unused_names(program.routines.at(head));
    Output output{target, unused_names};
    // An array that one kernel takes to the device draws the serial code around it there too.
    do {
        output = {target, unused_names};
        for (const std::string& key : callees_first(program, head)) {
            const Routine& routine = program.routines.at(key);
            if (key != head && !residents.launches(call(key, {}))) continue;
            const Setting setting{program, effects, residents, routine, is_tunable};
            bodies[key] = Divider(setting, output).divide(routine.body, visible_to_caller(routine, effects));
            append(bodies[key], before_returning(setting));
            if (target == Target::OpenAcc) create_work_arrays(bodies[key], setting);
        }
    } while (output.has_more_residents);

    Routine& whole = program.routines.at(head);
    if (!residents.launches(call(head, {})))
        add_warning(warnings,
                    {whole.position,
                     in_quotes(whole.name) + " has no parallel loop, so one thread does all its work",
                     "`ebbtide explain` tells what orders each loop"});
    for (const Diagnostic& warning : output.warnings) add_warning(warnings, warning);
    for (auto& [key, body] : bodies) {
        name_common_bounds(body);
        program.routines.at(key).body = std::move(body);
    }
    const Runtime begin = target == Target::Cuda     ? Runtime::BeginCuda
                          : target == Target::OpenCl ? Runtime::BeginOpenCl
                                                     : Runtime::BeginOpenAcc;
    whole.body.insert(whole.body.begin(), call(begin, {}));
    whole.body.push_back(call(Runtime::EndDevice, {}));
    program.routines.merge(output.launchers);
}

} // namespace ebbtide::transform
