// What must be known about the whole program before any of it is lowered.
#pragma once

#include "frontend/fortran/query.h"
#include "frontend/fortran/types.h"

#include <map>

namespace ebbtide::frontend::fortran {

/// For membership only: the order depends on addresses.
using Symbols = std::set<const Symbol*>;

struct Procedure;

/// What a piece of code does to variables, through the procedures that it calls too.
struct Usage {
    std::map<const Symbol*, int> mentions; ///< With how often.
    Symbols written;
    Symbols escaped;  ///< Given to a procedure that has no source and might write them.
    Symbols rebound;  ///< Pointers and allocatables that may get other storage.
    Symbols released; ///< Those that may be left with none.

    /// The sets above have only the variable that a designator starts with, and these its last component,
    /// whatever the variable. A root type stands for all components of it and its extensions.
    Symbols parts_written, parts_rebound;
    bool writes_indirectly = false;          ///< Through a pointer, or a whole record at once.
    bool asks_type = false;                  ///< It may depend on the dynamic type of something.
    std::map<const Procedure*, int> callees; ///< Those that it calls itself or passes on, with how often.

    bool may_write(const Symbol* symbol) const {
        return written.contains(symbol) || escaped.contains(symbol);
    }
};

struct Procedure {
    const Symbol* symbol = nullptr;
    const Node* node = nullptr;
    const Procedure* host = nullptr; ///< Of an internal procedure.
    std::string container;
    /// Of an internal procedure or a function with a result argument: the routine that stands in for it.
    std::string lifted_name;
    std::vector<const Symbol*> captured; ///< The host's variables that it uses, in order of declaration.
    Usage usage;
    Usage outer_usage;                 ///< Of variables that are not its own.
    const Node* all_entries = nullptr; ///< If it has an ENTRY or is one: the unit, of which `node` is a part.
    std::string submodule;
    const Procedure* general = nullptr;           ///< Of a copy that is specialised for procedure arguments.
    std::map<const Symbol*, const Symbol*> given; ///< What each such dummy stands for; null if absent.
    std::map<const Symbol*, const Symbol*>
        ranked;            ///< Each assumed-rank dummy, with the rank that it is given.
    ir::Position position; ///< Decides the file that derivatives of it go with.
};

struct Catalogue {
    std::deque<Procedure> procedures;
    std::map<const Symbol*, const Procedure*> by_symbol;
    std::map<std::string, const Procedure*> externals;
    std::map<const Symbol*, const Node*> array_specs;
    std::map<const Symbol*, const Node*> statement_functions;
    std::map<const Symbol*, const Node*> associated; ///< The selector behind an associate name.
    Symbols constant_saves;                          ///< Initialised locals that nothing writes.
    Symbols needless_saves;      ///< Saved locals that each call sets before it reads them.
    std::set<std::string> names; ///< Of every symbol and lifted routine.
    std::set<std::string> keys;  ///< Of the routines that have source, under their own names.
    bool has_locks = false;      ///< Whether any OpenMP `critical`, `atomic` or `ordered` occurs.

    std::map<const Symbol*, std::vector<const Symbol*>> extensions; ///< The direct ones, in order.
    Symbols assigned_by_call;                                       ///< Types with a bound `assignment(=)`.
    std::vector<const Symbol*> address_taken;  ///< Procedures that are passed or pointed at.
    std::vector<const Symbol*> sequence_types; ///< With `bind(c)` ones; those of modules first.
    std::vector<const Symbol*> types, generics;
    std::deque<Node> made_nodes;
    std::deque<Symbol> made_symbols;
};

/// One procedure that a call may reach.
struct Target {
    const Symbol* procedure = nullptr;
    std::vector<const Symbol*> types; ///< The dynamic types that lead to it, if that needs a test.
};

void fill_catalogue(const Tree& tree, Catalogue& catalogue);
/// Null if its source was not given.
const Procedure* source_of(const Catalogue& catalogue, const Symbol& callee);
Usage usage_of(const Catalogue& catalogue, const Node& node);
/// The procedures that dispatch or a pointer may choose; otherwise the one callee.
std::vector<Target> targets_of(const Catalogue& catalogue, const Node& call);
/// `type` and its extensions, parents first, without the abstract ones.
std::vector<const Symbol*> concrete_types(const Catalogue& catalogue, const Symbol& type);
/// Whether the IR returns the result in a parameter: an array, a record, a complex number or a handle.
bool has_result_argument(const Symbol& procedure);
/// Whether the bounds of its result read something private, so that the callee must allocate it.
bool hides_result_shape(const Catalogue& catalogue, const Symbol& procedure);
/// Whether it outlives a call, so that the IR has it as a Global or a Constant.
bool is_static(const Catalogue& catalogue, const Symbol& symbol);
/// Puts captured variables in their order of declaration, each once.
void sort_captures(std::vector<const Symbol*>& captured);
bool is_lock(const Node& node);
/// `stem`, with a number after it if it is among `taken`.
std::string unused_name(const std::string& stem, const std::set<std::string>& taken);

} // namespace ebbtide::frontend::fortran
