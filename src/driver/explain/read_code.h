// What the finished code shows of each source loop: how it runs, and what it computes again.
#pragma once

#include "driver/explain/explanation.h"

namespace ebbtide::driver::explain {

/// Adds to the sections, which `section_of` finds by their parts.
void read_code(const ir::Program& derived, const ir::Routine& routine,
               const std::function<Section&(int part)>& section_of);

/// The cause in a remark such as "reversed; serial: it has side effects", or nothing.
std::string cause_of_order(const std::string& remark);

} // namespace ebbtide::driver::explain
