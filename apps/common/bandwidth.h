#pragma once

#include <string>

namespace apps {

/// T_eff for work that had to read and write `bytes`, beside the copy bandwidth. The first call measures
/// that, which takes every rank, about 0.1 s, and 256 MB of each machine.
std::string throughput_text(double bytes, double seconds);

} // namespace apps
