// Which parts of the standard library are understood. Their code is expanded like the user's own.
#pragma once

#include <map>
#include <string>

namespace ebbtide::frontend::cxx {

/// A folder that does not exist. Its headers take the place of some of libstdc++'s.
inline const std::string model_folder = "/ebbtide-models";
/// Their texts, by path.
const std::map<std::string, std::string>& model_headers();
/// Likewise for CUDA's runtime, whose functions are expanded too.
inline const std::string cuda_folder = model_folder + "-cuda";
std::map<std::string, std::string> cuda_headers();

/// Whether a class of `std` with this name is plain data and code, given that its arguments are.
bool is_transparent_class(const std::string& name);
/// Whether a function of `std` stays text, whatever its arguments are.
bool is_opaque_function(const std::string& name);
/// `operator_call` for `operator()`.
std::string as_identifier(const std::string& name);

} // namespace ebbtide::frontend::cxx
