// `ebbtide explain`
#pragma once

#include "driver/options.h"

namespace ebbtide::driver {

struct ExplainOptions {
    std::string format; ///< `text`, `json` or `html`; if empty, the suffix of `file` decides.
    std::string file;   ///< Empty for standard output.
};

/// `wishes` stand in place of the one in `options`. Writes no derivative.
int explain_derivatives(const Options& options, const std::vector<Wish>& wishes, const ExplainOptions& form);

} // namespace ebbtide::driver
