// The three-way merge of an owned routine.
#pragma once

#include <string>

namespace ebbtide::driver {

struct Merged {
    std::string text;
    int conflicts = 0; ///< Each stands between markers.
};

/// Applies to `yours` what has changed from `base` to `generated`. Lines that differ only in the line numbers
/// that they quote count as the same. Runs `diff3`, and throws ir::Refusal if that fails.
Merged merge_texts(const std::string& base, const std::string& yours, const std::string& generated);

} // namespace ebbtide::driver
