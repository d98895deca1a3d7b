// The one structured IR of all languages. docs/ir.md has its text form.
#pragma once

#include "ir/diagnostic.h"

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace ebbtide::ir {

enum class Language { C, Fortran };

/// A Tape is a stack of saved values. A local one starts empty, and is ended by Runtime::CloseTape.
enum class Type { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, Tape };

struct Node;
struct Variable;
using Expr = std::shared_ptr<const Node>;
using Var = std::shared_ptr<Variable>;

/// Who a variable belongs to. Locals are not listed anywhere: a routine has those that it mentions.
enum class Scope {
    Local,
    Parameter,
    Global,  ///< Outlives the call: file scope, a module, COMMON, `static` or `save`.
    Constant ///< A named real constant or a table; `values` has its elements, last subscript fastest.
};

/// How a variable reaches its elements.
enum class Storage {
    Value,       ///< Has its own: a local scalar, a by-value parameter, an automatic or global array.
    Reference,   ///< A parameter that stands for the caller's scalar or array, and is never rebound.
    Pointer,     ///< A handle that Allocate, Bind and Pop may set: a C or Fortran pointer.
    Allocatable, ///< A Fortran allocatable. Front ends write out its implicit Allocate and Free.
};

enum class Intent { Unknown, In, Out, InOut }; ///< In is also C's pointer to const.

/// Inclusive bounds; null where they are not declared. `double *p` and `x(*)` have no upper bound, nor has
/// `x(:)`, which is `assumed_shape`. A Fortran pointer or allocatable may have neither.
struct Dimension {
    Expr lower;
    Expr upper;
};

struct Variable {
    int id = 0;       ///< Orders variables, so that output never depends on addresses.
    std::string name; ///< Not unique: printers settle clashes, and the user's own variables go first.
    Type type = Type::F64;
    Scope scope = Scope::Local;
    Storage storage = Storage::Value;
    /// Empty for a scalar. Slowest dimension first in every language: Fortran's `a(i, j)` is `a[j, i]`.
    /// Bounds given here hold wherever the elements are used. Those of a parameter or an automatic array
    /// read only parameters and globals that the routine never assigns.
    std::vector<Dimension> shape;
    Intent intent = Intent::Unknown;
    bool assumed_shape = false;    ///< The caller supplies the extents; the elements may be strided.
    bool rebinds_argument = false; ///< A handle parameter that is the caller's own handle: `double **p`.
    bool generated = false;        ///< Not a name of the user's in the routine that it now stands in.
    std::string spelling;          ///< C only: the element type where Type cannot tell it, as `long long`.
    std::vector<Expr> values;      ///< Of a Constant.
    std::string container;         ///< Of a Global: its Fortran module, or empty.
    bool is_private = false;       ///< Of a Global: only its own file or module can name it.
    /// Two variables may share elements only if this is equal and not 0. Set by annotate_aliases.
    int alias_class = 0;
    Position position;
};

struct ById {
    bool operator()(const Var& a, const Var& b) const { return a->id < b->id; }
};
using VarSet = std::set<Var, ById>;
template <class T> using VarMap = std::map<Var, T, ById>;

/// Operands have the type of the result, so conversions are explicit. The exceptions are noted.
enum class Op {
    Integer, ///< `integer`; also the constants of type Bool.
    Real,    ///< `real`, exactly representable in `type`.
    Load,    ///< `var` with one integer subscript, of any width, for each dimension.
    /// Storage, not a value: in arguments, Bind, Push and Pop only. With no operands, all of `var`. With a
    /// subscript for each dimension, the elements from that one on. With a Range among them, a section.
    Address,
    Range,      ///< first, last, step
    LowerBound, ///< Of dimension `integer` of `var`, from 0, as Fortran has it at run time.
    UpperBound,
    IsBound, ///< Whether handle `var` is non-null, allocated or associated.
    Convert, ///< To `type`; a real is truncated towards zero.
    Select,  ///< Bool, then, otherwise. Lazy in C only, as are And and Or: passes must not rely on it.
    Neg,
    Add,
    Sub,
    Mul,
    Div,    ///< Integers truncate towards zero.
    Rem,    ///< With the sign of the dividend: `%`, fmod, mod.
    Modulo, ///< With the sign of the divisor.
    Pow,    ///< The exponent may be an integer under a real base.
    Min,
    Max,
    Abs,
    CopySign,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual, ///< Bool, from two operands of one type.
    Not,
    And,
    Or,
    BitNot,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight, ///< The count has any integer type; ShiftRight keeps the sign.
    Sqrt,
    Cbrt,
    Hypot,
    Fma,
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
    Floor,
    Ceil,
    Trunc,
    Round, ///< Halves go away from zero.
    Rint,  ///< Halves go to the even neighbour.
};

/// Immutable, and free of side effects: a call of a routine is a statement.
struct Node {
    Op op = Op::Integer;
    Type type = Type::I32;
    std::vector<Expr> operands;
    Var var;
    std::int64_t integer = 0;
    double real = 0;
};

enum class Kind {
    Assign, ///< `target = value`, or `target += value` if `accumulate`. Both have one type.
    If,     ///< `value`, `body`, `otherwise`.
    /// `index` runs from `first` to `last` inclusive by `step`, all of one signed type. The body assigns
    /// neither the index nor anything that the three read. Afterwards the index is one step past its last
    /// value, or where an Exit left it; in an `independent` loop it is undefined.
    For,
    While,    ///< `value`, `body`.
    Labelled, ///< A `body` that Exit can leave: a forward `goto`, a `switch`, an inlined `return`.
    Exit,     ///< Leaves the enclosing For, While or Labelled that has this `label`.
    Cycle,    ///< Starts the next iteration of the enclosing loop that has this `label`.
    Return,
    Call,     ///< `callee(arguments)`, or a `runtime` service. A result goes to `target`, a scalar or handle.
    Allocate, ///< Gives handle `target` new elements with `bounds`. It does not free the old ones.
    Free,     ///< Of handle `target`; nothing happens if it is null.
    /// Points handle `target` at the Address `value`, or at nothing if that is null. `bounds`, if given,
    /// are the handle's new bounds. Between two allocatables it is `move_alloc`.
    Bind,
    Push, ///< Saves `value` on `tape`: a scalar, or for an Address the handle itself, not its elements.
    Pop,  ///< Into `target`, a Load or the Address of a handle.
    /// Source `text` that the IR cannot express. `arguments` has the Address of each variable that it may
    /// read, and `written` those that it may change. Refused if it carries a derivative.
    Opaque,
};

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

/// What an Opaque statement does beyond its variables.
enum class Effect {
    Output,  ///< Nothing that the program can read back: printing, a clock, a stop.
    External ///< Files or a library's state, through which a value could return.
};

struct Stmt;
using Block = std::vector<Stmt>;

/// How the iterations of a For relate, and how they are to be run.
struct Parallelism {
    /// Iterations may run in any order. If one writes what another reads or writes, then either all
    /// accesses of that element in the loop are accumulating assignments, or the variable is private.
    bool independent = false;
    /// No two variables that the loop mentions share elements, whatever their `alias_class`.
    bool disjoint = false;
    /// Each iteration has its own copy, undefined on entry and after the loop. Front ends list arrays;
    /// mark_parallel_loops adds the scalars, inner indices included, and later passes keep it whole.
    VarSet privates;

    bool threads = false; ///< `omp parallel for`, statically scheduled.
    Expr threads_if;      ///< Null, or the test that threads are safe and worth starting.
    bool simd = false;    ///< `omp simd`; never on the same loop as `threads`.
    VarSet simd_sums;     ///< Scalars that the `simd` loop accumulates into.
};

struct Stmt {
    Kind kind = Kind::Assign;
    Position position;
    std::string remark; ///< Printed as a comment, after the source line's name.

    Expr target;
    Expr value;
    bool accumulate = false;

    Block body;
    Block otherwise;
    int label = 0; ///< From new_label; 0 where nothing jumps.

    Var index;
    Expr first, last, step;
    Parallelism parallel;

    std::string callee; ///< A key of Program::routines.
    Runtime runtime = Runtime::None;
    /// An Address for an array or a handle, and for a Reference scalar that is given a variable or element.
    /// Otherwise a value of the parameter's type.
    std::vector<Expr> arguments;

    std::vector<Dimension> bounds;
    bool zeroed = false; ///< Of Allocate.
    bool pooled = false; ///< Of Allocate and Free: the runtime's pool, for Storage::Pointer only.

    Var tape;

    std::string text;
    VarSet written;
    Effect effect = Effect::Output;
};

enum class Origin {
    User,      ///< In the user's files, and can be called as it stands.
    External,  ///< Declared only: no source was given, and `body` is empty.
    Generated, ///< Exists only if Ebbtide prints it: a derivative, or a lifted internal procedure.
};

struct Routine {
    std::string name;      ///< As the source spells it; Fortran's in lower case.
    std::string container; ///< Its Fortran module, or empty.
    Language language = Language::C;
    Origin origin = Origin::User;
    bool is_private = false; ///< `static` or `private`. Of a generated routine: not a head.
    bool binds_to_c = false; ///< Fortran's `bind(c)`.
    std::vector<Var> parameters;
    Var result; ///< A Local scalar or handle that the body assigns, or null.
    Block body;
    /// A generated routine keeps the position and container of its original, and is printed beside it.
    Position position;
    /// Why `body` could not be made. Such a routine can still be called where it carries no derivative.
    std::vector<Diagnostic> unsupported;
};

/// Where additions can go in a Fortran module's text, as lines from 1.
struct ModuleLayout {
    std::string name;
    int contains_line = 0; ///< 0 if it has no `contains`.
    int end_line = 0;
};

struct SourceFile {
    std::string path;
    Language language = Language::C;
    bool fixed_form = false;
    std::vector<ModuleLayout> modules;
};

struct Program {
    /// By a key that is unique in the program: `f`, `module::f`, or `file.c:f` for a static function.
    std::map<std::string, Routine> routines;
    std::vector<SourceFile> files;        ///< In an order in which they compile.
    std::set<std::string> reserved_names; ///< Macros, types and other outer names that new ones must avoid.
};

} // namespace ebbtide::ir
