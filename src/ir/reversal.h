// What the user's directives say about how a statement is to be reversed.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {

struct Reversal {
    bool is_independent = false; ///< II-LOOP, of a For.
    bool is_split = false;       ///< NOCHECKPOINT, of a Call: its reverse never runs it again.
    /// Of a loop whose steps are replayed from checkpoints, even if they would all fit.
    bool is_checkpointed = false;
    /// CHECKPOINT-START: such a loop of one step, which stands round the statements and is not the user's.
    bool is_piece = false;
    std::int64_t checkpoints = 0; ///< BINOMIAL-CKP: how many; 0 if that is not a constant.
    std::string checkpoints_name; ///< The parameter or global that says so then, or empty.
};

inline bool is_checkpointed(const Stmt& stmt) { return stmt.reversal && stmt.reversal->is_checkpointed; }
inline bool is_piece(const Stmt& stmt) { return stmt.reversal && stmt.reversal->is_piece; }
inline bool is_split(const Stmt& stmt) { return stmt.reversal && stmt.reversal->is_split; }
inline bool is_said_independent(const Stmt& stmt) { return stmt.reversal && stmt.reversal->is_independent; }

} // namespace ebbtide::ir
