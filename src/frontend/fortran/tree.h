// A plain copy of Flang's symbols, so that lowering includes no LLVM header.
// The names of classes and attributes are Flang's own: see symbol.h.
#pragma once

#include "frontend/fortran/node.h"

#include <deque>
#include <map>
#include <set>
#include <string>

namespace ebbtide::frontend::fortran {

/// A folded value. Elements are in Fortran's order.
struct Constant {
    std::vector<std::int64_t> extents;
    std::vector<std::int64_t> integers; ///< Logicals too.
    std::vector<double> reals;          ///< Of a complex type, two for each element.
    std::string text;                   ///< Of a character type: all elements, one after another.
    /// Of a derived type: each element's components. One that is a null handle is left out; one whose value
    /// cannot be copied is null.
    std::vector<std::map<const Symbol*, std::shared_ptr<const Constant>>> records;
};

struct Equivalent {
    const Symbol* symbol = nullptr;
    std::vector<std::int64_t> subscripts;
};

struct Scope {
    std::string kind; ///< `Global`, `Module` (a submodule too), `Subprogram`, `BlockConstruct`...
    const Scope* parent = nullptr; ///< Of a submodule: its parent module or submodule.
    const Symbol* symbol = nullptr;
    std::vector<const Symbol*> common_blocks; ///< As this scope declares them.
    std::vector<std::vector<Equivalent>> equivalences;
};

struct ConstantBounds {
    std::optional<std::int64_t> lower, upper;
};

/// Use and host association are already followed.
struct Symbol {
    std::string name;
    /// Its class (`ObjectEntity`, `Subprogram`), attributes (`INTENT_IN`) and flags (`StmtFunction`), and
    /// these: `Dummy`, `Result`, `Saved`, `InCommon`, `Equivalenced`, `AssumedShape`, `AssumedSize`,
    /// `AssumedRank`, `AssumedType`, `AssumedLength`, `DeferredLength`, `Coarray`, `Initialised`, `Interface`
    /// (a body that only declares), `Entry`, `Submodule`, `Sequence`, `Parameterised`, `IgnoresType`.
    std::set<std::string, std::less<>> traits;
    const Scope* scope = nullptr;
    const Scope* inner = nullptr; ///< Of a module, program unit or derived type: the scope that it opens.
    ir::Position position;
    DataType type;
    std::vector<ConstantBounds> bounds; ///< One for each dimension.
    std::optional<Constant> initial;    ///< From its declaration or from DATA; a component's default.
    /// Dummy arguments (null for an alternate return), the specifics of a generic, the variables of a COMMON
    /// block or namelist, or the components of a type in order, starting with any `ParentComp`.
    std::vector<const Symbol*> members;
    const Symbol* result = nullptr;
    std::string binding; ///< The name under `bind(c)`.

    const Symbol* common = nullptr; ///< Its COMMON block, also if only EQUIVALENCE puts it there.
    /// In bytes. The offset is within its COMMON block, or else its scope, where EQUIVALENCE shows as
    /// overlap.
    std::int64_t offset = 0, size = 0;

    std::vector<const Symbol*> bindings; ///< Of a type: the specific ones that it declares itself.
    std::vector<const Symbol*> finals;   ///< Of a type.
    /// What a binding is bound to, what a pointer starts at, or the type that has the name of a generic.
    const Symbol* target = nullptr;
    std::string passed; ///< Of a binding or procedure component: the dummy that `pass` names, or empty.
    /// Of `procedure(interface)`, or of a separate module procedure: its interface body.
    const Symbol* interface = nullptr;
    /// Where a `use` statement finds it, and under what name. Empty if it is in no module, or in a submodule.
    std::string import_module, import_name;

    bool has(std::string_view trait) const { return traits.count(trait) != 0; }
};

struct Tree {
    std::vector<Node> files; ///< In the order of Settings::files; the children are program units.
    std::deque<Symbol> symbols;
    std::deque<Scope> scopes;
    std::string macro_definitions; ///< As `#define` lines.
    std::vector<ir::Diagnostic> errors;
    std::shared_ptr<void> texts; ///< Owns what Node::text refers to.
};

} // namespace ebbtide::frontend::fortran
