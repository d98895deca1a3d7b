// What generated code can ask of the runtime library.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {

/// Services of the runtime library; runtime/ebbtide_runtime.h describes each.
enum class Runtime {
    None,
    CloseTape,    ///< (Address of a tape)
    OpenJournal,  ///< I64 target = (I32 JournalMode, I32 bytes of an element)
    Touch,        ///< (I64 journal or 0, Address of the first element, Address of the last)
    CloseJournal, ///< (I64 journal)
};

/// What a journal does with each element the first time that it is touched, and when it is closed.
enum class JournalMode {
    Restore,  ///< Saves it; puts it back.
    Clear,    ///< Zeroes it; nothing.
    SetAside, ///< Saves and zeroes it; adds it back.
};

} // namespace ebbtide::ir
