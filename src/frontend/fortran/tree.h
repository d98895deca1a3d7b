// A plain copy of Flang's parse tree and symbols, so that lowering includes no LLVM header.
// The names of kinds and attributes are Flang's own: see parse-tree.h and symbol.h.
#pragma once

#include "ir/diagnostic.h"

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string_view>

namespace ebbtide::frontend::fortran {

enum class Category { None, Integer, Real, Logical, Character, Complex, Derived };

struct DataType {
    Category category = Category::None;
    int kind = 0;
    bool operator==(const DataType&) const = default;
};

/// A folded value. Elements are in Fortran's order.
struct Constant {
    std::vector<std::int64_t> extents;
    std::vector<std::int64_t> integers; ///< Logicals too.
    std::vector<double> reals;
    std::string text; ///< Of a character scalar.
};

struct Symbol;

struct Scope {
    std::string kind; ///< `Global`, `Module`, `Subprogram`, `BlockConstruct`, `ImpliedDos`...
    const Scope* parent = nullptr;
    const Symbol* symbol = nullptr;
};

struct ConstantBounds {
    std::optional<std::int64_t> lower, upper;
};

/// Use and host association are already followed.
struct Symbol {
    std::string name;
    /// Its class (`ObjectEntity`, `Subprogram`), attributes (`INTENT_IN`) and flags (`StmtFunction`), and
    /// these: `Dummy`, `Result`, `Saved`, `InCommon`, `Equivalenced`, `AssumedShape`, `AssumedRank`,
    /// `Coarray`.
    std::set<std::string, std::less<>> traits;
    const Scope* scope = nullptr;
    ir::Position position;
    DataType type;
    std::vector<ConstantBounds> bounds; ///< One for each dimension.
    std::optional<Constant> initial;
    /// Dummy arguments (null for an alternate return), or the specifics of a generic.
    std::vector<const Symbol*> members;
    const Symbol* result = nullptr;
    std::string binding; ///< The name under `bind(c)`.

    bool has(std::string_view trait) const { return traits.count(trait) != 0; }
};

/// A union or statement that has one child is merged with it, so a node may have several kinds.
struct Node {
    std::vector<std::string_view> kinds; ///< Innermost first. `Absent` stands for a part of `a:b:c` left out.
    std::vector<Node> children;
    std::string_view text; ///< Preprocessed, on one line, and in lower case outside character literals.
    ir::Position position;
    std::uint64_t label = 0; ///< Of a statement, or the value of a `Label`.
    const Symbol* symbol = nullptr;

    DataType type;
    int rank = 0;
    std::shared_ptr<const Constant> constant;
    const Symbol* procedure = nullptr; ///< What a call, a defined operation or assignment resolves to.
};

struct InputFile {
    std::string path;
    bool fixed_form = false;
    bool preprocessed = false;
};

struct Settings {
    std::vector<InputFile> files;
    std::vector<std::string> include_folders;
    std::vector<std::pair<std::string, std::optional<std::string>>> macros; ///< No value undefines.
    int fixed_columns = 72;
    int integer_kind = 4, real_kind = 4, double_kind = 8;
    std::vector<std::string> features; ///< Flang's names of language features to enable.
    std::string module_folder;         ///< Receives `.mod` files.
};

struct Tree {
    std::vector<Node> files; ///< In the order of Settings::files; the children are program units.
    std::deque<Symbol> symbols;
    std::deque<Scope> scopes;
    std::string macro_definitions; ///< As `#define` lines.
    std::vector<ir::Diagnostic> errors;
    std::shared_ptr<void> texts; ///< Owns what Node::text refers to.
};

/// Parses and analyses the files as one program. If there are `errors`, nothing else is filled.
void analyse(const Settings& settings, Tree& tree);

} // namespace ebbtide::frontend::fortran
