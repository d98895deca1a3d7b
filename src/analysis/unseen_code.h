// What a routine without a body may be taken to do.
#pragma once

#include "ir/ir.h"

namespace ebbtide::analysis {

/// Where the values that it is given may turn up again, besides in what this call writes.
enum class Memory {
    None,     ///< Nowhere: a timer, a barrier, a reduction over ranks, `printf`.
    Files,    ///< In what a later call returns.
    Messages, ///< In the buffers of any call, earlier ones too.
    Unknown   ///< In either.
};

Memory memory_of(const ir::Routine& routine);

/// Whether it works on arrays that are not among its arguments, as `fftw_execute` does on those of its plan.
bool uses_earlier_arrays(const ir::Routine& routine);

/// Whether it may name the program's globals. A well-known library does not, nor a routine with a rule.
bool reaches_globals(const ir::Routine& routine);

/// Whether it may write the storage that it is given at this position, which may lie beyond its parameters.
bool may_write(const ir::Routine& routine, std::size_t position, const ir::Var& storage);

} // namespace ebbtide::analysis
