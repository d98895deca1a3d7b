// Questions about calls, answered for all routines at once. Asking those of analysis/calls.h for each routine
// takes time quadratic in the depth of the calls.
#pragma once

#include "ir/ir.h"

#include <functional>

namespace ebbtide::analysis {

using Keys = std::set<std::string>;

/// The routines that pass `test`, or reach one that does. It runs on several threads.
Keys routines_reaching(const ir::Program& program, const std::function<bool(const ir::Routine&)>& test);

/// Those for which `is_recursive` holds.
Keys recursive_routines(const ir::Program& program);

/// Whether its own statements may point a handle at existing storage.
bool binds_pointers_itself(const ir::Routine& routine);

/// The answers for a program as it was at construction. Routines that were added since are searched.
class CallFacts {
public:
    explicit CallFacts(const ir::Program& program);

    bool is_recursive(const std::string& key) const;
    bool may_bind_pointers(const std::string& key) const;

private:
    const ir::Program& program_;
    Keys known_, recursive_, binders_;
};

} // namespace ebbtide::analysis
