// What the tests on several ranks observe of an adjoint. They use EXPECT and never ASSERT, since a rank that
// left a test early would keep the others waiting.
#pragma once

#include "halo/halo.h"

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace evidence {

/// Calls `visit` with the subscripts of each point of `box`, and its index in the block's first field.
void for_each_point(const halo::Plan& plan, const halo::Box& box,
                    const std::function<void(const halo::Triple&, std::size_t)>& visit);

/// The calls that post or await a transfer during `job`, and the computing between them, in order:
///
///   s, r   a send or a receive is posted
///   w      one or more waits
///   #      `watched` has changed at every one of the points that lie `depth` or more from any neighbour
///   ?      it has changed at some of them
///
/// Posts that follow each other are sorted.
std::string order_of_events(const halo::Plan& plan, const halo::Triple& depth,
                            const std::function<double(std::size_t)>& watched,
                            const std::function<void()>& job);

/// The posts of one exchange, or of its reverse if each message has a counterpart, as written above.
std::string posts(const halo::Plan& plan);

/// The bytes that all ranks send in `adjoint`, over those in `original`.
double ratio_of_bytes(const std::function<void()>& adjoint, const std::function<void()>& original);

} // namespace evidence
