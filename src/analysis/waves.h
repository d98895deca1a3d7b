// Work on many routines at once.
#pragma once

#include "ir/ir.h"

#include <functional>

namespace ebbtide::analysis {

using Wave = std::vector<std::string>;

/// Groups `callees_first` so that no routine reaches another of its wave. Callers come before what they call,
/// as far as recursion allows.
std::vector<Wave> callers_first_waves(const ir::Program& program,
                                      const std::vector<std::string>& callees_first);

/// Calls `work` for each key, on several threads if there are many. It may change that routine and its
/// locals, and read those that the routine reaches.
void for_each_in_wave(const Wave& wave, const std::function<void(const std::string&)>& work);

} // namespace ebbtide::analysis
