// What must be known about the whole program before any of it is lowered.
#pragma once

#include "frontend/fortran/query.h"

#include <map>

namespace ebbtide::frontend::fortran {

/// For membership only: the order depends on addresses.
using Symbols = std::set<const Symbol*>;

/// What a piece of code does to variables, through the procedures that it calls too.
struct Usage {
    std::map<const Symbol*, int> mentions; ///< With how often.
    Symbols written;
    Symbols escaped;  ///< Given to a procedure that has no source and might write them.
    Symbols rebound;  ///< Pointers and allocatables that may get other storage.
    Symbols released; ///< Those that may be left with none.

    bool may_write(const Symbol* symbol) const {
        return written.contains(symbol) || escaped.contains(symbol);
    }
};

struct Procedure {
    const Symbol* symbol = nullptr;
    const Node* node = nullptr;
    const Procedure* host = nullptr; ///< Of an internal procedure.
    std::string container;
    /// Of an internal procedure or a function with an array result: the routine that stands in for it.
    std::string lifted_name;
    std::vector<const Symbol*> captured; ///< The host's variables that it uses, in order of declaration.
    Usage usage;
    Usage outer_usage; ///< Of variables that are not its own.
};

struct Catalogue {
    std::deque<Procedure> procedures;
    std::map<const Symbol*, const Procedure*> by_symbol;
    std::map<std::string, const Procedure*> externals;
    std::map<const Symbol*, const Node*> array_specs;
    std::map<const Symbol*, const Node*> statement_functions;
    std::map<const Symbol*, const Symbol*> associated; ///< The variable behind an associate name.
    Symbols constant_saves;                            ///< Initialised locals that nothing writes.
    Symbols needless_saves;      ///< Saved locals that each call sets before it reads them.
    std::set<std::string> names; ///< Of every symbol and lifted routine.
    bool has_locks = false;      ///< Whether any OpenMP `critical`, `atomic` or `ordered` occurs.
};

void fill_catalogue(const Tree& tree, Catalogue& catalogue);
/// Null if its source was not given.
const Procedure* source_of(const Catalogue& catalogue, const Symbol& callee);
Usage usage_of(const Catalogue& catalogue, const Node& node);
bool has_array_result(const Symbol& procedure);
bool is_lock(const Node& node);
/// `stem`, with a number after it if it is among `taken`.
std::string unused_name(const std::string& stem, const std::set<std::string>& taken);

} // namespace ebbtide::frontend::fortran
