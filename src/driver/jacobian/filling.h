// The statements of `f_j`: the passes over the key, the pattern and the colours.
#pragma once

#include "driver/support/caller.h"

namespace ebbtide::driver {

struct JacobianParts {
    Resolved source;
    ir::Program& printed;
    std::string key, pattern, columns; ///< Keys of `printed`.
    int directions = 1;                ///< Of `columns`.
    bool is_single = false;            ///< Some derivative is a float.
    bool passes_messages = false;
};

/// A variable of the runtime's type.
ir::Var jacobian_variable(ir::Language language, ir::Scope scope);

/// Whether it is a real scalar or array, whose elements lie side by side.
bool is_plain(const Tree& tree);

/// Code that fills `jacobian`, and changes nothing else. Rows and columns are in the order of the wish.
ir::Block fill_jacobian(const JacobianParts& parts, const Wish& wish, const std::string& name,
                        const ir::Var& jacobian, Extents& extents);

} // namespace ebbtide::driver
