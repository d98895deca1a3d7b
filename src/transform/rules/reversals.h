// The directives that say how code is to be reversed: docs/tapenade.md.
#pragma once

#include "transform/rules/directive_words.h"

#include "ir/ir.h"

namespace ebbtide::transform {

/// Sets `reversal` from II-LOOP, BINOMIAL-CKP and NOCHECKPOINT in what the heads reach, and puts a loop of
/// one step round each piece from CHECKPOINT-START to -END. None of these changes what is computed, so a
/// comment that is out of place only adds to `warnings`. Throws ir::Refusal for such a flag, and for an
/// unknown word. Needs: apply_directives.
void mark_reversals(ir::Program& program, const std::vector<std::string>& heads,
                    const std::vector<Directive>& flags, std::vector<ir::Diagnostic>& warnings);

} // namespace ebbtide::transform
