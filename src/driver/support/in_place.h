// The derivative of a region or an internal procedure, which runs in its place between the user's `seed` and
// `harvest`. docs/heads.md has their signatures.
#pragma once

#include "driver/support/caller.h"

namespace ebbtide::driver {

class InPlace {
public:
    /// `program` is the one of `source`. An adjoint adds a routine to it.
    InPlace(ir::Program& program, Resolved source, Wish wish);

    /// What is to be differentiated.
    const Resolved& head() const { return head_; }
    /// Adds the routine that calls the derivative of that, and its call to the host's file. Gives its key.
    /// Throws ir::Refusal.
    std::string finish(const Derived& derived, bool changed_default_kinds);

    /// One of the user's two routines.
    struct Hook {
        ir::Routine routine;
        std::vector<Tree> derivatives; ///< Among its parameters.
    };
    Hook seed, harvest;

private:
    std::vector<Tree> in_users_order(const ir::VarSet& variables,
                                     const std::vector<std::string>& names) const;
    ir::Stmt call_hook(Hook& hook, const std::string& name, const std::vector<Tree>& trees,
                       const ir::VarMap<ir::Var>& derivatives, bool with_values) const;
    void add_seeded_head(ir::Program& program);
    std::vector<std::string> extent_arguments() const;

    Resolved source_, head_;
    Wish wish_;
    Extents extents_;
    std::vector<Tree> inputs_, outputs_;
    ir::Var cost_;
    ir::VarMap<ir::Var> seed_parameters_; ///< By output, for those that the seeded head cannot allocate.
};

} // namespace ebbtide::driver
