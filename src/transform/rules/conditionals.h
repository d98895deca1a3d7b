// Which lines the preprocessor leaves out, for comments, of which the front ends keep nothing.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace ebbtide::transform {

/// In this order, `and` is the minimum and `or` the maximum.
enum class Truth { No, Perhaps, Yes };

/// One branch of an `#if`.
struct Arm {
    int line = 0;
    Truth is_taken = Truth::Perhaps;
    bool operator==(const Arm&) const = default;
};

/// The arms around a line, from 1. `names` has every macro of the program, and may have other names.
std::vector<Arm> arms_around(const std::string& path, int line, const std::set<std::string>& names);

} // namespace ebbtide::transform
