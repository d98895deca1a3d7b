// What the passes decide, noted as they decide it, for `explain` and `--profile`.
//
// The passes write only to accounts that they find: a program without any costs them nothing.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {

enum class Sweep {
    Forward, ///< The original's work, with its tangent or with what the adjoint stores.
    Replay,  ///< The original's work once more, during the reverse sweep.
    Reverse,
    Boundary ///< What the head's derivative does for its caller's arrays, before and after the sweeps.
};

/// The ways to run a loop, best first. docs/loops.md describes each.
enum class Rung { Parallel, Gather, Partials, Coloured, Interchanged, Copies, Split, Inspected, Serial };

/// How far a loop got on the ladder.
struct Verdict {
    Rung rung = Rung::Serial;
    std::vector<std::pair<Rung, std::string>> obstacles; ///< Each rung that was tried in vain, and why.
    std::vector<Rung> parts;                             ///< Of a loop that was split.
    std::string remark;                                  ///< What earlier passes had said of the loop.
    bool may_thread = true;
};

/// A routine or one of its loops, as derivation finds it.
struct Part {
    std::string routine; ///< A key of Program::routines.
    Position position;
    int parent = -1; ///< Among Ledger::parts; -1 for the routine itself.
    Var index;       ///< Of a For.
    bool is_independent = false;
    std::string remark; ///< Why it is not.

    VarSet reads, writes;          ///< Globals alone, those of its callees too.
    bool is_observable = false;    ///< See analysis::Effects.
    std::vector<Position> inlined; ///< Of a routine: those of the routines whose statements it has taken in.
};

/// One statement passes a derivative from one variable to another.
struct Transit {
    Var from, to;
    Position position;
    int part = 0;
    std::string callee; ///< Its name, if the statement is a call.
};

/// A routine as it was derived for one pattern of active arguments.
struct Version {
    int part = 0;
    VarSet inputs, outputs, active;
    std::vector<Transit> transits; ///< Between active variables.
};

/// All that is known of one derivative besides its code.
struct Ledger {
    bool is_explained = false; ///< Otherwise it has only the places of `parts`, and printers mark no lines.
    std::vector<Part> parts;   ///< Each before those inside it.
    std::vector<Version> versions;
    std::map<std::string, int> files; ///< A number for each source file.
};

struct Account {
    std::shared_ptr<Ledger> ledger;
    int part = -1;     ///< The innermost one that the statement was made for. A loop is its own.
    Position position; ///< Of the original statement.
    Sweep sweep = Sweep::Forward;
    std::shared_ptr<const Verdict> verdict; ///< Of the statements that the ladder put in a loop's place.
};

} // namespace ebbtide::ir
