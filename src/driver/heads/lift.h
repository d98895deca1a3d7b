// Makes a routine of statements that stood in another.
#pragma once

#include "ir/ir.h"

namespace ebbtide::driver {

struct Lift {
    ir::Routine routine;         ///< With the host's variables in its body, and no parameters.
    std::vector<ir::Var> shared; ///< Those that are to be parameters; no members.
    /// The bounds with which the host allocated a C pointer, where they still hold.
    ir::VarMap<std::vector<ir::Dimension>> bounds;
};

/// Adds the routine under `key`, with variables of its own. Throws ir::Refusal.
void add_lifted(ir::Program& program, const std::string& key, Lift lift);

/// Whether `global` is a saved variable of `host` that nothing which `body` calls names, and so can be
/// passed.
bool is_hosts_own(const ir::Program& program, const ir::Var& global, const std::string& host,
                  const ir::Block& body);

} // namespace ebbtide::driver
