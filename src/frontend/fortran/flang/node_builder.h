// The part of copying a parse tree that needs none of Flang's headers, and so can be optimised.
#pragma once

#include "frontend/fortran/node.h"

namespace ebbtide::frontend::fortran {

class NodeBuilder {
public:
    /// Starts a node, whose children are those that are closed before it.
    void open();
    /// With `merge`, a node that has one child only adds its kind to that child. Valid until the next call.
    Node& close(std::string_view kind, bool merge);
    /// The one node that was closed at the outermost level.
    Node result();

private:
    std::vector<Node> closed_;        ///< Those whose parents are still open.
    std::vector<std::size_t> starts_; ///< Where the children of each open node begin in `closed_`.
};

} // namespace ebbtide::frontend::fortran
