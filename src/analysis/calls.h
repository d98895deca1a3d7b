// The call graph.
#pragma once

#include "ir/ir.h"

namespace ebbtide::analysis {

/// `root` and every routine that it reaches, callees before their callers wherever recursion allows.
std::vector<std::string> callees_first(const ir::Program& program, const std::string& root);

/// All routines of the program, in such an order.
std::vector<std::string> callees_first(const ir::Program& program);

/// Whether the routine can reach itself.
bool is_recursive(const ir::Program& program, const std::string& key);

/// Whether the routine, or one that it reaches, may point a handle at existing storage.
bool may_bind_pointers(const ir::Program& program, const std::string& key);

/// Whether the IR has all of the routine's statements.
inline bool has_body(const ir::Routine& routine) {
    return routine.origin != ir::Origin::External && routine.unsupported.empty();
}

inline bool calls_routine(const ir::Stmt& stmt) {
    return stmt.kind == ir::Kind::Call && stmt.runtime == ir::Runtime{};
}

/// Whether its statements may be copied or changed: it has them, and the user has not said what it stands
/// for.
inline bool can_rewrite(const ir::Routine& routine) {
    return has_body(routine) && !routine.rule && !routine.is_passive;
}

} // namespace ebbtide::analysis
