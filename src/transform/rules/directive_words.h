// The `$AD` directives, as comments and as flags: docs/tapenade.md.
#pragma once

#include "ir/diagnostic.h"

namespace ebbtide::transform {

enum class Word {
    Independent,
    Binomial,
    FixedPoint,
    PieceStart,
    PieceEnd,
    Checkpoint,
    NoCheckpoint,
    Passive,
    PassiveStart,
    PassiveEnd,
    Needless, ///< One of Tapenade's that means nothing here.
    Unknown
};

struct Directive {
    Word word = Word::Unknown;
    std::string name; ///< As it is written.
    std::string arguments;
    /// Of a comment, its line. Of a flag, the line that it stands before, or after if it ends something.
    ir::Position position;
    bool is_flag = false;
};

/// `text` is what follows `$AD`.
Directive parse_directive(const std::string& text, ir::Position position);
/// `solver.f90:88 II-LOOP`. Throws ir::Refusal, also for an unknown word.
Directive parse_directive_flag(const std::string& flag);
/// Throws ir::Refusal with all faults.
std::vector<Directive> parse_directive_flags(const std::vector<std::string>& flags);
/// It names the nearest valid word.
ir::Diagnostic unknown_directive(const Directive& directive);

/// Whether a flag may mean the file at `path` by `given`.
bool names_file(const std::string& given, const std::string& path);

} // namespace ebbtide::transform
