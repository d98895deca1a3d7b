// Every read and write that a piece of code makes, with the loops and guards around it.
#pragma once

#include "analysis/facts.h"

namespace ebbtide::analysis {

/// A loop or a guard. Its expressions read only enclosing indices and what the code leaves unchanged; any
/// other is null. With neither `index` nor `condition`, what is inside may or may not run.
struct Enclosure {
    int serial = 0; ///< Equal for accesses inside the same loop or branch.
    ir::Var index;
    ir::Expr first, last, step;
    ir::Expr condition;
};

enum class Mode { Read, Write, Accumulate };

struct Access {
    ir::Var var;
    Mode mode = Mode::Read;
    std::vector<ir::Expr> subscripts;  ///< One for each dimension; null where unknown, as in Enclosure.
    std::vector<Enclosure> enclosures; ///< Outermost first.
    const ir::Stmt* stmt = nullptr;    ///< The statement of the code that makes it, itself or in a call.
};

/// The accesses of scalars and elements in `code`, in order. Those of called routines are put in the
/// caller's terms. A variable whose address escapes gets one access of each mode, at unknown subscripts.
/// `only`, if given, leaves out the other variables.
std::vector<Access> accesses_of(const ir::Program& program, const ir::Block& code,
                                const ir::Var& only = nullptr);
std::vector<Access> accesses_of(const ir::Program& program, const ir::Stmt& stmt,
                                const ir::Var& only = nullptr);
/// Those of all other variables than `ignored`.
std::vector<Access> accesses_except(const ir::Program& program, const ir::Stmt& stmt, ir::VarSet ignored);

/// Whether it can be evaluated before the guards around it: it cannot fault.
bool is_safe_early(const ir::Expr& expr);
/// Whether control can jump out of the statement.
bool leaves(const ir::Stmt& stmt);

Enclosure enclosure_of(const ir::Stmt& loop);
void enter(Facts& facts, const Enclosure& enclosure);

} // namespace ebbtide::analysis
