#pragma once

#include <string>

namespace apps {

/// T_eff for work that had to read and write `bytes`, beside this machine's copy bandwidth. The first call
/// measures that, which takes about 0.1 s and 256 MB.
std::string throughput_text(double bytes, double seconds);

} // namespace apps
