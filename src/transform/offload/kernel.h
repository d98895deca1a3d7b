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

/// Whether operand `k` is evaluated only for some values of the first.
inline bool is_lazy_operand(const ir::Expr& node, std::size_t k) {
    return k > 0 && (node->op == ir::Op::Select || node->op == ir::Op::And || node->op == ir::Op::Or);
}

/// `code` is one nest of `threads` loops, or serial statements. `live` has the scalars that may be read after
/// it. An array in `layouts` is known to be laid out like that other. Throws Obstacle.
Kernel make_kernel(const ir::Block& code, const ir::VarSet& live, const Setting& setting,
                   const ir::VarMap<ir::Var>& layouts = {});

/// `code` with all that it calls inlined, as far as that is possible.
ir::Block without_calls(const ir::Block& code, const Setting& setting);

/// The elements of an array that the kernel may use.
std::optional<Span> span_by_formula(const Kernel& kernel, const Kernel::Array& array, const Setting& setting);
/// Sets the two scalars of `span` to the same, with the kernel's integer arithmetic. Throws Obstacle.
ir::Block measure_span(const Kernel& kernel, const Kernel::Array& array, const Span& span,
                       const Setting& setting);
/// That, once the host has the index arrays that it reads.
ir::Block measure_on_host(const Kernel& kernel, const Kernel::Array& array, const Span& span,
                          const Setting& setting);
/// The calls that name those elements to a device's runtime. Throws Obstacle.
ir::Block announce_arrays(const Kernel& kernel, const Setting& setting);

/// The routine through which the host starts a kernel.
class Launcher {
public:
    /// The host's place for one of the kernel's results.
    struct Cell {
        View view;
        ir::Stmt filling, emptying;
    };

    Launcher(const Kernel& kernel, ir::Target target, const Setting& setting);
    void name(const std::string& kernel);
    /// Gives the call.
    ir::Stmt add_to(std::map<std::string, ir::Routine>& launchers);

    ir::Launch launch; ///< Its kernel has the parameters, and no body yet.
    std::vector<Cell> cells;
    std::vector<ir::Expr> arguments; ///< The numbers come first.

private:
    void pass(const ir::Var& parameter, const ir::Expr& argument);
    ir::Routine routine_;
};

/// The host's statements that run the kernel. They add a launcher with this `name` to `launchers`.
ir::Block launch(const Kernel& kernel, const std::string& name, ir::Target target, const Setting& setting,
                 std::map<std::string, ir::Routine>& launchers);
/// The same as OpenACC, in place. Throws Obstacle.
ir::Block compute_construct(const Kernel& kernel, const std::string& name, const Setting& setting);

/// Puts OpenACC's own data directives around the arrays that only compute constructs use.
void create_work_arrays(ir::Block& host, const Setting& setting);

/// Makes generated routines work on copies of the variables that lie on the device. Throws ir::Refusal.
void copy_device_variables(ir::Program& program);

/// Gives a scalar to each bound or test that neighbouring announcements repeat.
void name_common_bounds(ir::Block& host);

} // namespace ebbtide::transform::device
