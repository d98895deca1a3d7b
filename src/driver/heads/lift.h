// Makes a routine of statements that stood in another.
#pragma once

#include "ir/ir.h"

#include <functional>

namespace ebbtide::driver {

struct Lift {
    ir::Routine routine;         ///< With the host's variables in its body, and no parameters.
    std::vector<ir::Var> shared; ///< Those that are to be parameters; no members.
    /// The bounds with which the host allocated a C pointer, where they still hold.
    ir::VarMap<std::vector<ir::Dimension>> bounds;
};

/// Adds the routine under `key`, with variables of its own. Throws ir::Refusal.
void add_lifted(ir::Program& program, const std::string& key, Lift lift);

/// Throws ir::Refusal if a Bind of `host` that passes `matters` makes two of `shared` overlap. Pointers that
/// only trade places do not.
void require_no_overlap(const ir::Block& host, const std::vector<ir::Var>& shared,
                        const std::function<bool(const ir::Stmt&)>& matters);

bool has_word(const std::string& text, const std::string& word);
/// What follows the variable's name in the line that declares it, if the name is there.
std::optional<std::string> after_declared_name(const ir::Var& var);

/// Whether `global` is a saved variable of `host` that nothing which `body` calls names, and so can be
/// passed.
bool is_hosts_own(const ir::Program& program, const ir::Var& global, const std::string& host,
                  const ir::Block& body);

} // namespace ebbtide::driver
