// Diagnostics as the user sees them.
#pragma once

#include "ir/diagnostic.h"

namespace ebbtide::driver {

/// `file:line:column: severity: cause`, the source line, a caret and the remedy, for each distinct one.
std::string render(const std::vector<ir::Diagnostic>& diagnostics, const std::string& severity);
/// To standard error.
void report(const std::vector<ir::Diagnostic>& diagnostics, const std::string& severity);

/// Runs `step`, and adds what it refuses to `errors`, so that one run lists every fault.
template <class Step> void collect_refusal(std::vector<ir::Diagnostic>& errors, const Step& step) {
    try {
        step();
    } catch (const ir::Refusal& refusal) {
        errors.insert(errors.end(), refusal.errors.begin(), refusal.errors.end());
    }
}

inline void refuse_if_any(const std::vector<ir::Diagnostic>& errors) {
    if (!errors.empty()) throw ir::Refusal(errors);
}

} // namespace ebbtide::driver
