// What statements and routines read and write.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {
class VariableCollector;
}

namespace ebbtide::analysis {

struct Effects {
    /// Values, elements or bounds. The target of an accumulating assignment is read too.
    ir::VarSet reads;
    ir::VarSet writes;  ///< Scalars and elements. Free counts as a write.
    ir::VarSet rebinds; ///< Handles that are set. Setting an inner one is a write too.
    /// It does more than that, so it is never dropped, repeated or reordered: I/O, a stop, unknown code.
    bool observable = false;
};

/// Whether it is a Bind between allocatables, which leaves its source empty.
bool moves_allocation(const ir::Stmt& stmt);

/// Holds a summary for each routine of a program as it was at construction. Aliases are not followed.
class EffectAnalysis {
public:
    explicit EffectAnalysis(const ir::Program& program);

    /// Adds the summaries of a routine that was made since, and of those like it that it calls.
    void learn(const ir::Program& program, const std::string& key);

    /// In terms of its parameters and of globals.
    const Effects& of_routine(const std::string& key) const;
    Effects of(const ir::Stmt& stmt) const;
    Effects of(const ir::Block& block) const;
    /// The same without `reads`, which are most of the cost.
    Effects changes_of(const ir::Stmt& stmt) const;
    Effects changes_of(const ir::Block& block) const;
    /// Of the statement without those inside it; the second leaves out `reads`.
    void add_own(const ir::Stmt& stmt, Effects& effects) const;
    void add_changes(const ir::Stmt& stmt, Effects& effects) const;

private:
    struct Summary {
        std::vector<ir::Var> parameters;
        Effects effects;
        const ir::Routine* bodiless = nullptr;
    };
    /// Returns whether `known` changed.
    bool update(const ir::Routine& routine, Effects& known) const;
    void add_call(const ir::Stmt& call, Effects& effects) const;
    void add_reads(const ir::Stmt& stmt, ir::VariableCollector& collector, ir::VarSet& reads) const;
    void add(const ir::Block& block, Effects& effects) const;

    std::map<std::string, Summary> summaries_;
};

} // namespace ebbtide::analysis
