// Which arrays may have a copy on the device, and which routines launch kernels.
#pragma once

#include "analysis/effects.h"
#include "analysis/variable_groups.h"

namespace ebbtide::transform::device {

class Residents {
public:
    Residents(const ir::Program& program, const std::string& head);

    /// Under this name or another. Whatever the head is given may be there already.
    bool may_be_on_device(const ir::Var& var);
    /// Returns whether that is news.
    bool add(const ir::Var& var);
    /// Whether it holds a `threads` loop, or calls a routine that does.
    bool launches(const ir::Stmt& stmt) const;
    /// Whether it may reach arrays that it does not name, as the end of a journal does.
    bool has_hidden_uses(const ir::Stmt& stmt) const;
    bool passes_messages(const ir::Stmt& stmt) const;
    /// Whether Fortran may pass it a copy of the argument, which is gone after the call.
    bool may_be_copy(const ir::Var& parameter) const { return copies_.contains(parameter); }

private:
    void join_names(const ir::Routine& routine);
    void join_arguments(const ir::Stmt& call, const ir::Routine& caller);

    const ir::Program& program_;
    analysis::VariableGroups groups_;
    ir::VarSet leaders_, copies_;
    std::set<std::string> launching_, hiding_, messaging_;
    bool has_loop_journals_ = false;
};

} // namespace ebbtide::transform::device
