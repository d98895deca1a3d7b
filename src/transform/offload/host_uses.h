// What the host tells the runtime around its own statements.
#pragma once

#include "transform/offload/residents.h"
#include "transform/offload/views.h"

namespace ebbtide::transform::device {

/// What the parts of offloading share, for one routine.
struct Setting {
    const ir::Program& program;
    const analysis::EffectAnalysis& effects;
    Residents& residents;
    const ir::Routine& routine; ///< As it was before offloading.
    bool is_tunable = false;
    bool is_for_cpu = false; ///< Kernels keep their threads and SIMD, and work on the host's arrays.
};

/// The arrays whose elements `code` reads or writes on the host, and for each whether it writes them.
ir::VarMap<bool> elements_used(const ir::Block& code, const Setting& setting);
/// The calls that bring those elements back. `code` launches nothing.
ir::Block before_host_code(const ir::Block& code, const Setting& setting);
/// The same for the statement's own expressions.
ir::Block before_evaluating(const ir::Stmt& stmt, const Setting& setting);

ir::Block after_allocation(const ir::Stmt& allocation, const Setting& setting);
ir::Block before_freeing(const ir::Stmt& release, const Setting& setting);
/// Takes back the arrays that end with the routine.
ir::Block before_returning(const Setting& setting);

/// Code that sets the two scalars of a span to the elements of an array that are used; empty if it cannot.
using Measure = std::function<ir::Block(const ir::Var& array, const Span& span)>;

/// `launching` stands for `code`, and may use arrays that messages are filling. Adds the calls that lend
/// those. Nothing if neither a formula nor `measure` gives the extent of one.
std::optional<ir::Block> with_loans(const ir::Block& code, ir::Block launching, const Setting& setting,
                                    const Measure& measure = {});

} // namespace ebbtide::transform::device
