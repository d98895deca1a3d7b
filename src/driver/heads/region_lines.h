// Whether lines of a file can be stepped over as one piece. The IR cannot tell: it has no position for an
// `end do`, a brace or a label.
#pragma once

#include "ir/ir.h"

namespace ebbtide::driver {

struct Lines {
    int first = 0;
    int last = 0;
};

/// `lines` without the blank lines and comments at their ends. Throws ir::Refusal if they cut a statement or
/// a construct of `host`, or if a jump enters them.
Lines require_whole_statements(const ir::SourceFile& file, const ir::Routine& host, Lines lines);

} // namespace ebbtide::driver
