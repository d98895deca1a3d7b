// CUDA's additions to C++, rewritten as text. The reader and the code for the host need the same.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ebbtide::ir {

inline bool is_cuda_file(const std::string& path) { return path.ends_with(".cu"); }

/// The reader ends the name of a variable with one of these, for the memory that it lies in.
inline constexpr std::string_view shared_mark = "__shared", dynamic_shared_mark = "__dynamic";

enum class CudaUse { Read, Run };

/// Rewrites launches, `extern __shared__`, inline PTX and the toolkit's #include lines in terms of
/// ebbtide_cuda.h. Every line keeps its number.
std::string as_plain_cxx(const std::string& text, CudaUse use);

struct CudaHeader {
    std::string path, included_as, text;
};
/// The user's headers that `path` includes, directly or not, and that as_plain_cxx changes or that include
/// one.
std::vector<CudaHeader> headers_in_cuda(const std::string& path, const std::vector<std::string>& flags);
std::string with_include_renamed(const std::string& text, const std::string& from, const std::string& to);

} // namespace ebbtide::ir
