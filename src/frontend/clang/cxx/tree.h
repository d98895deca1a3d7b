// A plain copy of Clang's tree for C++, with templates as instantiated and overloads as resolved.
#pragma once

#include "ir/ir.h"

#include <deque>

namespace ebbtide::frontend::cxx {

struct Class;
struct Function;
struct Node;

struct Type {
    /// A Foreign type is known only by its name, and code that uses one stays text: a string, a stream.
    enum Kind { Void, Scalar, Pointer, Reference, Array, Record, Callable, Foreign };
    Kind kind = Foreign;
    ir::Type scalar = ir::Type::I32;
    bool is_const = false;
    bool is_enum = false;
    bool is_assignable = false;          ///< Of a Foreign: it can be declared first, and given a value later.
    const Type* element = nullptr;       ///< Also the result of a Callable.
    std::vector<const Type*> parameters; ///< Of a Callable.
    std::int64_t count = -1;             ///< Of an Array of constant length.
    const Node* extent = nullptr;        ///< Of an Array of variable length.
    const Class* record = nullptr;
    std::int64_t bytes = 0;
    std::string spelling;      ///< Qualified in full, without `const`.
    std::string bare_spelling; ///< Of a Scalar: with an enum's integer type in its place.
};

struct Field {
    std::string name;
    const Type* type = nullptr;
    const Class* owner = nullptr;
    bool is_public = true;
    bool is_bit_field = false;
    std::int64_t offset = 0;
};

struct Class {
    std::string name; ///< Without its scopes and template arguments.
    std::string spelling;
    std::vector<const Class*> bases;
    std::deque<Field> fields;
    std::vector<const Function*> virtuals; ///< Those that it declares itself.
    const Function* destructor = nullptr;  ///< If someone wrote one. It leaves out the fields and bases.
    bool is_complete = false;
    bool is_library = false;
    bool is_polymorphic = false;
    bool is_abstract = false;
    bool has_name = false; ///< Text outside it can name it.
    bool is_plain = false; ///< Generated code can name it, declare it and copy it as C would.
    std::int64_t bytes = 0;
    ir::Position position;
};

struct Variable {
    enum Kind { Local, Parameter, StaticLocal, Global };
    Kind kind = Local;
    std::string name;
    std::string container; ///< Of a Global: its namespace or class.
    const Type* type = nullptr;
    const Node* initialiser = nullptr;
    bool is_constant = false; ///< It never changes, and `initialiser` has only numbers and lists.
    bool is_static = false;
    bool is_defined = false;
    bool is_thread_local = false;
    bool is_library = false;
    bool is_returned = false; ///< Every `return` in its scope returns it, so it is built in the result.
    std::string file;         ///< The one that was being read.
    ir::Position position;
};

struct Function {
    std::string name;      ///< As an identifier: `step`, `operator_call`.
    std::string title;     ///< As a head: `flow::Solver<double>::step`.
    std::string signature; ///< `(double, int) const`, which tells overloads apart.
    std::string container; ///< Its namespace.
    std::string symbol;
    /// With `$0`... for the arguments. The object of a method comes first, as a pointer.
    std::string call_text;
    const Type* type = nullptr;
    const Type* self = nullptr; ///< What `this` points to, if it has one.
    std::vector<const Variable*> parameters;
    const Node* body = nullptr; ///< That of a constructor starts with its initialisers.
    std::vector<const Function*> overridden;
    bool is_library = false;
    bool is_foreign = false; ///< Of the library, and only ever called as text.
    bool has_c_linkage = false;
    bool is_inline = false;   ///< Or instantiated.
    bool is_internal = false; ///< Other files cannot link to it.
    bool is_hidden = false;   ///< No text outside can call it: it is private, local or a constructor.
    bool is_constructor = false;
    bool is_address_taken = false;
    bool is_variadic = false;
    bool is_passive = false;
    bool never_returns = false;
    std::string file; ///< The one that was being read.
    ir::Position position, first_statement, end;
};

/// The comments list a node's children; one that is left out of the source is null.
enum class Kind {
    Integer,
    Real,
    String,
    Variable,
    Function,
    This,
    Read,  ///< The number or pointer in an lvalue.
    Unary, ///< These five are as in C's tree.
    Binary,
    Assign, ///< Also of a Record whose assignment is trivial.
    Conditional,
    Subscript,
    Cast,        ///< operand. Conversions between a class and its bases leave no node.
    DynamicCast, ///< pointer
    Member,      ///< object. If that is Foreign there is no `field`, and `text` is its name.
    /// object if any, arguments... `text` is the call as source, with `$0`... for them. `integer` is 1 if it
    /// is virtual.
    Call,
    CallThrough, ///< pointer to a function, arguments...
    Construct,   ///< arguments... No `function` if it is trivial. `integer` is 1 if it zeroes first.
    Copy,        ///< source: a trivial copy or move.
    Destroy,     ///< object
    Temporary,   ///< value. `integer` is 1 if a reference prolongs its life.
    List,        ///< bases and fields, or leading elements; `filler` gives the other elements.
    Zero,
    InObject,  ///< A field's default value, in which `this` is the object that is being built.
    EachIndex, ///< The value of each element of an array, in terms of an Index.
    Index,
    New,    ///< place, count, initialiser
    Delete, ///< pointer. `integer` is 1 for an array.
    Throw,  ///< value
    Statements,

    Block,
    Declare,    ///< A Variable node for each that is declared.
    Initialise, ///< value: of `field`, or else of the base or whole `operand_type`.
    If,         ///< These nine are as in C's tree.
    For,
    Do,
    Switch,
    Case,
    Label,
    Goto,
    Directive,
    Clause,
    Break,
    Continue,
    Return, ///< value
    Try,    ///< body, handlers...
    Other,  ///< `text` is Clang's name for it.
};

struct Node {
    Kind kind = Kind::Other;
    const Type* type = nullptr; ///< Null for a statement; never a Reference.
    bool is_place = false;      ///< A glvalue.
    std::vector<const Node*> children;
    std::string text;
    std::int64_t integer = 0;
    double real = 0;
    const Variable* variable = nullptr;
    const Function* function = nullptr;
    const Field* field = nullptr;
    const Type* operand_type = nullptr;
    const Node* filler = nullptr;
    ir::Position position; ///< Empty inside the library.

    const Node& operator[](std::size_t k) const { return *children[k]; }
};

/// All the C++ files of a program. What several declare is here once, by its mangled name.
struct Tree {
    std::map<std::string, Function> functions;
    std::map<std::string, Class> classes;
    std::map<std::string, Variable> globals;
    std::deque<Variable> locals;
    std::deque<Type> types;
    std::deque<Node> nodes;
    /// By file: its macros, and what it declares outside any namespace.
    std::map<std::string, std::set<std::string>> names;
    /// By file: the qualified names of the user's templates.
    std::map<std::string, std::set<std::string>> templates;
};

/// Runs Clang on `path`, and adds the user's code and what that reaches. If there are errors, it adds
/// nothing. `given_files` has texts by path, which stand in for files.
std::vector<ir::Diagnostic> copy_file(const std::string& path, const std::vector<std::string>& flags,
                                      const std::map<std::string, std::string>& given_files, Tree& tree);

} // namespace ebbtide::frontend::cxx
