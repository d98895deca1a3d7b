// What users tell Ebbtide about their code: docs/rules.md. Each of these throws ir::Refusal with all faults.
#pragma once

#include "ir/ir.h"

#include "transform/rules/directive_words.h"

namespace ebbtide::transform {

/// Reads `$AD DO-NOT-DIFF` from the program's files and from `flags`, and makes passive what stands after it.
/// Needs: the program as the front ends leave it.
void apply_directives(ir::Program& program, const std::vector<Directive>& flags,
                      std::vector<ir::Diagnostic>& warnings);

/// Gives routines their rules, from texts such as `g(y)/(x,k)`, and checks the user's `g_d` and `g_b`.
/// Needs: the same.
void add_rules(ir::Program& program, const std::vector<std::string>& rules);

/// The names of the routines that those rules may call.
std::vector<std::string> rule_routines(const std::vector<std::string>& rules);

/// Freezes the routines, variables and members with these names. Needs: spread_members.
void make_passive(ir::Program& program, const std::vector<std::string>& heads,
                  const std::vector<std::string>& names);

/// Folds the branches that texts such as `flag=false` decide, and adds a test that stops the program if one
/// does not hold. Needs: spread_members.
void assume(ir::Program& program, const std::vector<std::string>& heads,
            const std::vector<std::string>& assumptions);

} // namespace ebbtide::transform
