// Warnings for derivatives that are zero whatever the data.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// Warns of each input that reaches no output, at the place where its derivative ends, and of each output
/// that no input reaches. Of a record, only if that is so for all its listed members.
void warn_of_broken_chains(Derivation& derivation, const Request& request);

} // namespace ebbtide::transform
