// Adds up what the statements of a finished derivative store.
#pragma once

#include "driver/explain/known_sizes.h"
#include "transform/accounts/stores.h"

namespace ebbtide::driver::explain {

/// What one statement takes. Formulas are in terms of the values on entry to its routine.
struct Item {
    transform::Holding holding;
    std::shared_ptr<const ir::Account> account;
    std::string name;  ///< Of the variable, or of the routine that is called.
    std::string holds; ///< The expression that a generated variable was given, or empty.
    bool is_call = false;
    bool is_measured = true;
    ir::Position position;
    bool is_bookkeeping =
        false;     ///< A pointer, or a bound or a count that the generated code keeps for itself.
    Formula each;  ///< Each time that the statement runs.
    Formula total; ///< In one call of the routine, with every step stored; or in one checkpoint.
    bool piles_up =
        false; ///< It is pushed for a while only, and `each` is to cover all that lies there at once.
};

struct Storage {
    std::vector<Item> items;
    std::map<int, Formula> steps; ///< By the part of each time loop: what one step stores.
};

/// For each of derived_routines. A replay stores what the forward sweep did, and is left out.
std::map<std::string, Storage> measure_storage(const ir::Program& program, const std::string& head,
                                               transform::Mode mode, Glossary& glossary);

inline bool lasts_until_reverse(transform::Holding holding) {
    return holding == transform::Holding::Tape || holding == transform::Holding::Array;
}

} // namespace ebbtide::driver::explain
