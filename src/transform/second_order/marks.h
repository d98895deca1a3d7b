// Tests that analyses cannot decide, and that `settle_generated_code` takes out again.
#pragma once

#include "ir/build.h"

namespace ebbtide::transform {

enum class Mark {
    Never,      ///< Its statements only tell analyses what a popped pointer may be.
    UnlessZero, ///< Each addition under it is left out if it adds zero, since its element need not exist.
    DerivativesOnly, ///< Only the derivatives of its statements are wanted.
};

inline std::string text_of(Mark mark) { return "ebbtide_mark" + std::to_string(static_cast<int>(mark)); }

inline ir::Expr test_for(Mark mark) { return ir::source_text({text_of(mark)}, ir::Type::Bool); }

inline bool is_mark(const ir::Expr& test, Mark mark) {
    return test && test->op == ir::Op::Text && test->snippet->text == text_of(mark);
}

} // namespace ebbtide::transform
