// A plain copy of Clang's typed syntax tree, so that lowering needs none of LLVM's headers.
#pragma once

#include "ir/ir.h"

#include <deque>

namespace ebbtide::frontend::c {

struct Node;
struct Type;

struct Field {
    std::string name;
    const Type* type = nullptr;
    /// If it is not reached by its name. `$0` is the struct: `$0.data()`, or `$0` for an anonymous member.
    std::string access;
    bool is_bit_field = false; ///< Its `type` is the declared one.
    int bits = 0;              ///< Of a bit-field.
};

/// Typedefs are resolved, and an enum is its integer type.
struct Type {
    enum Kind { Void, Scalar, Pointer, Array, Struct, Union, Function, Other, Complex };
    Kind kind = Other;
    ir::Type scalar = ir::Type::I32;
    bool is_const = false;
    const Type* element = nullptr; ///< Of a Pointer, an Array or a Complex.
    std::int64_t count = -1;       ///< Of an Array of constant length.
    const Node* extent = nullptr;  ///< Of an Array of variable length.
    std::vector<Field> fields;     ///< Of a Struct or Union; none if it is only declared.
    /// Without qualifiers, and valid at the end of the file: `struct grid`, or `grid_t` if it has no tag.
    /// Two Structs are one type if this and the names of their fields agree.
    std::string spelling;
    std::int64_t bytes = 0; ///< Its `sizeof`, or 0 if that is not a constant.
    ir::Position position;  ///< Of a Struct or Union: its definition.
    bool is_system = false; ///< From a system header.
    /// No text at the end of the file can declare one: it is local or unnamed, or has constructors.
    bool must_dissolve = false;
    bool has_hidden_fields = false;        ///< `fields` leaves some out.
    std::vector<std::string> declarations; ///< What a file must have for `spelling` and each `access`.
};

struct Declaration {
    enum Kind { Local, Parameter, StaticLocal, Global, Typedef };
    Kind kind = Local;
    std::string name;
    const Type* type = nullptr;
    const Type* written_type = nullptr; ///< Of a Parameter: before an array decays to a pointer.
    /// Its numbers are evaluated if the variable is constant or static.
    const Node* initialiser = nullptr;
    bool is_static = false;
    bool is_defined = false; ///< Not just `extern`.
    bool is_thread_local = false;
    bool is_system = false; ///< From a system header.
    ir::Position position;
    bool is_reference = false; ///< Declared with C++'s `&`. Its `type` is a pointer.
    /// It has a place in the source only, and is no variable of the user's: a temporary of C++.
    bool is_generated = false;
    std::string container;       ///< Of a Global: its C++ namespace or class.
    ir::Position next_statement; ///< Of a StaticLocal in C++, where the tree no longer shows it.
};

struct Function {
    std::string name;
    const Type* result = nullptr;
    std::vector<const Declaration*> parameters;
    const Node* body = nullptr; ///< Null if the file only declares it, or a system header defines it.
    bool is_static = false;     ///< Also an inline definition, which other files cannot link to either.
    bool is_variadic = false;
    bool is_system = false;
    ir::Position position;
    ir::Position first_statement; ///< Just after its opening brace.
    ir::Position end;             ///< Of its closing brace.
    const Type* type = nullptr;   ///< Of the kind Function.
    std::string key;              ///< What links its declarations, where `name` does not: `flow::f(int)`.
    std::string binding;          ///< These two are as in ir::Routine.
    std::string call_text;
    bool is_generated = false; ///< It cannot be called as it stands: a lambda, a constructor.
    bool is_passive = false;   ///< Marked DO-NOT-DIFF.
    bool never_returns = false;
    std::string container;                ///< Its C++ namespace.
    std::vector<ir::Diagnostic> refusals; ///< Why its body could not be copied.
};

/// The comments list a node's children; one that is left out of the source is null.
enum class Syntax {
    Integer, ///< Also an enumerator, a character, and what is computed from integer constants alone.
    Real,
    String, ///< `text` has its bytes.
    Variable,
    Function,
    Unary,       ///< operand. `text` is the operator; a postfix one is `x++` or `x--`.
    Binary,      ///< left, right
    Assign,      ///< target, value. `text` is empty, or the `+` of `+=`, which computes in `operand_type`.
    Conditional, ///< condition, then, otherwise
    Cast,        ///< operand; implicit ones too, unless they only read a value or add a qualifier.
    Call,        ///< callee, arguments...
    Subscript,   ///< pointer, index
    Member,      ///< object. `integer` numbers the field; `p->f` is `(*p).f`.
    SizeOf,      ///< Of the variable-length `operand_type`.
    List,        ///< The leading elements or fields of an initialiser; the rest are zero, as is a null one.
    Statements,  ///< Block: GNU's statement expression.
    Literal,     ///< initialiser: a compound literal or another temporary. It is an lvalue.
    /// operands... Passive source in `text`, where `$0`... stand for them. `integer` is its ir::Effect. It
    /// reads its operands, and writes through those that point to what is not const.
    Text,

    Block,
    Declare, ///< A Variable node for each that is declared.
    If,      ///< condition, then, otherwise
    For,     ///< start, condition, step, body; a `while` loop too.
    Do,      ///< body, condition
    Switch,  ///< value, body
    Case,    ///< first, last; neither for `default`. It precedes its statement in a Block, as does a Label.
    Label,   ///< Named by `text`, as is a Goto's.
    Goto,
    Break,
    Continue,
    Return,    ///< value
    Directive, ///< statement, Clause nodes... `text` is its name, as `parallel for` or `acc loop`.
    Clause,    ///< Its variables or its number. `text` is its name.
    Other,     ///< Anything else; `text` is Clang's name for it.
};

struct Node {
    Syntax kind = Syntax::Other;
    const Type* type = nullptr; ///< Null for a statement.
    std::vector<const Node*> children;
    std::string text;
    std::int64_t integer = 0;
    double real = 0;
    const Declaration* variable = nullptr;
    const Function* function = nullptr;
    const Type* operand_type = nullptr;
    ir::Position position;

    const Node& operator[](std::size_t k) const { return *children[k]; }
};

/// One file with what it includes. It owns everything that its nodes point to.
struct Unit {
    std::string path;
    std::deque<Function> functions;       ///< Those that it defines or uses.
    std::deque<Declaration> declarations; ///< Likewise.
    std::deque<Type> types;
    std::deque<Node> nodes;
    std::set<std::string> names; ///< Macros, and everything that is declared at file scope.
    std::vector<ir::Diagnostic> errors;
    bool is_cxx = false;
};

/// Runs Clang on `path` with these flags. After an error, the unit has nothing but `errors`.
std::unique_ptr<Unit> parse(const std::string& path, const std::vector<std::string>& flags);

} // namespace ebbtide::frontend::c
