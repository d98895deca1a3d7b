// Statements on their way to becoming a kernel.
#pragma once

#include "ir/launch.h"
#include "transform/offload/host_uses.h"

namespace ebbtide::transform::device {

/// Why some statements must stay on the host.
struct Obstacle {
    std::string reason;
};

struct Kernel {
    struct Number {
        ir::Expr value; ///< On the host.
        ir::Var parameter;
    };
    struct Array {
        View view;
        ir::Var parameter;
        bool is_written = false;
    };
    /// A scalar that the kernel sets and the host reads. It travels as an array of one element.
    struct Result {
        ir::Var scalar, parameter;
    };

    ir::Block code;          ///< In the host's terms, without calls or allocations.
    ir::Block flat;          ///< The same in terms of the parameters.
    ir::Block before, after; ///< The host's allocations of what was private to each thread.
    std::vector<Number> numbers;
    std::vector<Array> arrays;
    std::vector<Result> results;

    bool is_parallel() const { return code.front().parallel.threads; }
    std::string remark() const { return is_parallel() ? code.front().remark : "on one thread of the device"; }
    /// The array that this Load is an element of, or null.
    const Array* array_of(const ir::Expr& node) const;
};

/// `code` is one nest of `threads` loops, or serial statements. `live` has the scalars that may be read after
/// it. Throws Obstacle.
Kernel make_kernel(const ir::Block& code, const ir::VarSet& live, const Setting& setting);

/// The calls that name the elements which the kernel may use. Where no formula gives those, the host measures
/// them with the kernel's integer arithmetic. Throws Obstacle.
ir::Block announce_arrays(const Kernel& kernel, const Setting& setting);

/// The host's statements that run the kernel. They add a launcher with this `name` to `launchers`.
ir::Block launch(const Kernel& kernel, const std::string& name, ir::Target target, const Setting& setting,
                 std::map<std::string, ir::Routine>& launchers);
/// The same as OpenACC, in place. Throws Obstacle.
ir::Block compute_construct(const Kernel& kernel, const std::string& name, const Setting& setting);

/// Makes generated routines work on copies of the variables that lie on the device. Throws ir::Refusal.
void copy_device_variables(ir::Program& program);

/// Gives a scalar to each bound or test that neighbouring announcements repeat.
void name_common_bounds(ir::Block& host);

} // namespace ebbtide::transform::device
