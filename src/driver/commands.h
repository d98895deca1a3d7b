// The commands. Each returns an exit status, and may throw ir::Refusal or UsageError.
#pragma once

#include "driver/options.h"

#include <functional>

namespace ebbtide::driver {

inline constexpr int exit_done = 0;
inline constexpr int exit_refused = 1; ///< Also a failed check.
inline constexpr int exit_usage = 2;

/// What becomes of the derivatives that DIR holds already.
enum class Earlier { Keep, Drop };

/// `tangent`, `adjoint` and a whole project. `wishes` stand in place of the one in `options`.
/// `owned_folder` is that of --owned.
int write_derivatives(const Options& options, std::vector<Wish> wishes, Earlier earlier,
                      const std::string& owned_folder = "");
int check_derivatives(const Options& options, const std::string& owned_folder = "");

/// Runs `command` on a stack that suits deeply nested input, and turns whatever it throws into a message and
/// an exit status.
int run_guarded(const std::function<int()>& command);

} // namespace ebbtide::driver
