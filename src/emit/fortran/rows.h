// A kernel takes plain arrays. A row is the last part of a member, or of a variable with links, in one
// element of what comes before it: `layers(l)%w`.
#pragma once

#include "emit/fortran/attributes.h"

namespace ebbtide::emit::fortran {

struct Row {
    ir::Expr source; ///< Its Address, or one of its bounds.
    ir::Var plain;   ///< Stands for that in the kernel.
    bool is_written = false;
};

/// Puts plain variables in place of rows. Nothing, if the nest changes which row it uses, or if one that it
/// uses only under a condition may not exist.
std::optional<std::vector<Row>> flatten(ir::Stmt& nest, const Attributes& attributes);
/// Whether `flatten` would succeed and change nothing.
bool is_flat(const ir::Stmt& nest);

} // namespace ebbtide::emit::fortran
