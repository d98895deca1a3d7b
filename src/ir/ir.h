// The one structured IR of all languages. docs/ir.md has its text form.
#pragma once

#include "ir/diagnostic.h"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace ebbtide::ir {

enum class Language { C, Fortran }; ///< C stands for C++ too; see SourceFile::is_cxx.

/// A Tape is a stack of saved values. A local one starts empty, and is ended by Runtime::CloseTape.
/// An Object is anything else of the user's: a record, a string, a file, a pointer to a routine. It has no
/// derivative itself; the numbers in a record are variables of their own, its members.
enum class Type { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, Tape, Object };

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

/// An inner handle: each choice of the subscripts before `dimension` has its own, which reaches the
/// dimensions from there to the next Link. `double **rows` and `layers(l)%w(i, j)` have one at 1.
struct Link {
    int dimension = 1;
    Storage storage = Storage::Pointer; ///< Or Allocatable.
    bool operator==(const Link&) const = default;
};

/// Fortran's `use module, only: local => name`. An empty `local` is `name`.
struct Import {
    std::string module;
    std::string name;
    std::string local;
    bool is_private = false;
    auto operator<=>(const Import&) const = default;
};

/// A piece of the user's language. `$0`, `$1`... stand for the operands of what holds it, and `$$` for `$`.
struct Snippet {
    std::string text;
    std::vector<Import> imports;
    /// What the routine must declare for it, in the same notation: `namelist /numerics/ $0, $1`.
    std::vector<std::string> declarations;
    /// C only: a file in which the text means what it should, for its headers and static names.
    std::shared_ptr<const std::string> file;
};

struct ObjectType {
    enum class Form { Other, Record, Complex, Character, Procedure };
    Form form = Form::Other;
    std::string name; ///< For messages and generated names: `block`.
    /// What declares a variable of it: `type(block)`, `class(layer)`, `character(len=*)`, `grid_t`.
    Snippet spelling;
    /// Of a Record or Complex, inherited ones too: a pattern for each member, as if it stood alone. Their
    /// `values` are default values. A `class(t)` shares those of `type(t)`, and an extension its parent's.
    std::vector<Var> fields;
    bool is_polymorphic = false;
    bool has_hidden_fields = false; ///< `fields` leaves some out, so only the whole can be copied.
    /// Generated code cannot declare one, so a local must be replaced by its members: most C++ classes.
    bool must_dissolve = false;
    Position position;
};

/// A COMMON block in one layout, which stands for all the ways in which the program declares it.
struct CommonBlock {
    std::string name; ///< Empty for blank COMMON.
    std::vector<Var> variables;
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
    bool is_on_device = false;     ///< Of a Global: CUDA's `__constant__` or `__device__`.
    /// Two variables may share elements only if this is equal and not 0. Set by annotate_aliases.
    int alias_class = 0;
    Position position;

    std::shared_ptr<const ObjectType> object; ///< If `type` is Object.
    /// Ascending. `storage` is that of the dimensions before the first; bounds after it are found at run
    /// time.
    std::vector<Link> links;
    /// Every handle has a dimension. Here are those that Fortran does not write, since the pointer or
    /// allocatable is a scalar: their bounds are 0:0.
    std::set<int> unit_dimensions;
    /// Two choices of the outer subscripts may lead to the same elements. Set by annotate_aliases.
    bool rows_may_overlap = false;

    /// A member is one `field` of every element of the Object `owner`: see ir/members.h.
    Var owner;
    Var field;
    std::vector<std::weak_ptr<Variable>> members; ///< Those that exist so far.
    /// Of a field that is not reached by its name. `$0` is the object: `__real__ $0`, `$0.data()`.
    std::string access;

    bool is_optional = false;      ///< A parameter for which IsBound is Fortran's `present`.
    bool is_cxx_reference = false; ///< A Reference parameter that is declared with `&`, not `*`.
    bool is_target = false;        ///< Declared with Fortran's `target`.
    bool is_contiguous = false;    ///< Declared with Fortran's `contiguous`.
    bool is_thread_local = false;  ///< Of a Global: `threadprivate`, `thread_local`.
    bool is_passive = false;       ///< The user froze it: no derivative passes through it.
    /// A message may fill or read its elements after the call that was given them has returned.
    bool is_asynchronous = false;
    /// Its values are linear in the seed: a shadow, or a temporary for a derivative. Set by derivation.
    bool holds_derivative = false;
    std::shared_ptr<const CommonBlock> common;
    std::string host; ///< Of a Global that is a `save` or `static` local: the key of its routine.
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
    /// Storage, not a value: in arguments, Bind, Push, Pop and Text only. With no operands, all of `var`.
    /// With a subscript for each dimension, the elements from that one on. With a Range among them, a
    /// section. With fewer, the dimensions that are left out are whole; so the subscripts before a Link name
    /// that inner handle. If the receiver has one dimension more than is left, the last subscript is its
    /// start.
    Address,
    Range, ///< first, last, step
    /// Of dimension `integer` of `var`, from 0, as Fortran has it at run time. Here and in IsBound, any
    /// operands are the subscripts that select an inner handle.
    LowerBound,
    UpperBound,
    IsBound, ///< Whether handle `var` is non-null, allocated or associated; or an optional one is present.
    /// `snippet` with its operands: a string, the address of a routine, `len_trim($0)`. It has no effects and
    /// no derivative, so it is not real if an operand is. An operand that is an Object is an Address or Text.
    Text,
    Absent,  ///< The argument for an optional parameter that is left out, or a null pointer.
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
    std::shared_ptr<const Snippet> snippet;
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
    Call, ///< `callee(arguments)`, or a `runtime` service. A result goes to `target`, a scalar or handle.
    /// Gives handle `target` new elements with `bounds`, which go up to the next Link; the handles there
    /// start null. It does not free the old ones. For an Object, `value` may be Fortran's `mold` or type.
    Allocate,
    Free, ///< Of handle `target`; nothing happens if it is null.
    /// Points handle `target` at the Address `value`, or at nothing if that is null. `bounds`, if given,
    /// are the handle's new bounds. Between two allocatables it is `move_alloc`.
    Bind,
    Push, ///< Saves `value` on `tape`: a scalar, or for an Address the handle itself, not its elements.
    Pop,  ///< Into `target`, a Load or the Address of a handle.
    /// A `snippet` that the IR cannot express. `arguments` are its operands, and the Address of whatever else
    /// it may read; `written` has the variables that it may change. Refused if it carries a derivative.
    Opaque,
};

enum class Runtime;   ///< See ir/runtime.h.
struct LoopDirective; ///< See ir/loop_directive.h.
struct Reversal;      ///< See ir/reversal.h.
struct Account;       ///< See ir/account.h.
struct Communication; ///< See ir/communication.h.
struct Lineage;       ///< See ir/lineage.h.
struct Launch;        ///< See ir/launch.h.

/// What an Opaque statement does beyond its variables.
enum class Effect {
    None,    ///< So it may be dropped or repeated: work on strings, a function such as `lgamma`.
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
    /// It stands for CUDA's blocks or threads, of which several may write one value to one element.
    bool is_raised = false;

    /// `omp parallel for`, statically scheduled. For a device, a nest of these is the grid of a kernel.
    bool threads = false;
    Expr threads_if;   ///< Null, or the test that threads are safe and worth starting.
    bool simd = false; ///< `omp simd`; never on the same loop as `threads`.
    VarSet simd_sums;  ///< Scalars that the `simd` loop accumulates into.
};

struct Stmt {
    Kind kind = Kind::Assign;
    Position position;
    std::string remark;                       ///< Printed as a comment, after the source line's name.
    std::shared_ptr<const Account> account;   ///< What the passes decided about it, for `explain`.
    std::shared_ptr<const Reversal> reversal; ///< How the user wants it reversed, or null.

    Expr target;
    Expr value;
    bool accumulate = false;

    Block body;
    Block otherwise;
    int label = 0; ///< From new_label; 0 where nothing jumps.

    Var index;
    Expr first, last, step;
    Parallelism parallel;
    std::shared_ptr<const LoopDirective> directive; ///< Of a For or While that the user marked.

    std::string callee; ///< A key of Program::routines.
    Runtime runtime{};
    /// An Address for an array or a handle, and for a Reference scalar that is given a variable or element.
    /// Otherwise a value of the parameter's type.
    std::vector<Expr> arguments;

    std::vector<Dimension> bounds;
    bool zeroed = false; ///< Of Allocate.
    bool pooled = false; ///< Of Allocate and Free: the runtime's pool, for Storage::Pointer only.

    /// Of a pooled Allocate and its Free, in C: zeros that reach as far either way as any array can. Only the
    /// pages that are touched cost anything.
    bool unbounded = false;

    Var tape;

    /// Of a `threads` loop: an OpenACC directive over `arguments`, which stands in place of OpenMP's.
    std::shared_ptr<const Snippet> snippet;
    /// Of an Opaque statement; and of a Call that may complete a transfer, the buffers that may be in flight.
    VarSet written;
    Effect effect = Effect::Output;
};

enum class Origin {
    User,      ///< In the user's files, and can be called as it stands.
    External,  ///< Declared only: no source was given, and `body` is empty.
    Generated, ///< Exists only if Ebbtide prints it: a derivative, or a lifted internal procedure.
};

/// The routines that stand for a routine's derivative, as keys of the program. Their signatures are those of
/// a head with this `wrt` and `of`, which name parameters by position, and the result by -1.
struct Rule {
    std::set<int> wrt, of;
    std::string tangent; ///< `g_d`, or empty.
    /// `g_b`, or empty. It is called in the reverse sweep, with the values that the arguments had on entry.
    std::string adjoint;
};

/// Lines of a routine that were lifted out to be a head, or the call of an internal procedure that is one.
struct Excerpt {
    std::string host; ///< A key of Program::routines.
    Position first, last;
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

    /// The symbol that the linker sees, if it is not made from `name` in the language's usual way.
    std::string binding;
    /// C++ only: how a call is written, with `$0`... for its arguments: `$0.step($1)`, `ns::f<double>($0)`.
    std::string call_text;
    std::string submodule; ///< The Fortran submodule of `container` that holds its body, or empty.
    std::string host;      ///< Of a lifted internal procedure: the key of its host.
    std::vector<std::string>
        aliases; ///< Other names by which the user may mean it: `type%binding`, a generic.
    bool is_main_program = false;
    Position first_statement; ///< Where executable code may be put, so that it runs on entry.
    Position end;             ///< Of its closing brace, or its `contains` or `end`.
    bool is_passive = false;  ///< DO-NOT-DIFF: it is called as it is, and what it writes has no derivative.
    std::optional<Rule> rule;
    std::optional<Excerpt> excerpt;
    std::shared_ptr<const Communication> communication; ///< Of an External routine that passes messages.
    std::shared_ptr<const Lineage> lineage;             ///< Of a derivative: what it was made from.
    std::shared_ptr<const Launch> launch;               ///< Of an External routine that starts a kernel.
};

/// Where additions can go in a Fortran module's text, as lines from 1.
struct ModuleLayout {
    std::string name;
    int contains_line = 0; ///< 0 if it has no `contains`.
    int end_line = 0;
    std::string ancestor; ///< Of a submodule: its module.
};

/// Text to be added to a user's file before this place, which makes the output a replacement of that file.
struct Insertion {
    int line = 0;
    int column = 0; ///< 0 for whole lines.
    std::string text;
};

struct SourceFile {
    std::string path;
    Language language = Language::C;
    bool fixed_form = false;
    std::vector<ModuleLayout> modules;
    bool is_cxx = false;
    std::vector<Insertion> insertions;
};

struct Program {
    /// By a key that is unique in the program: `f`, `module::f`, or `file.c:f` for a static function.
    std::map<std::string, Routine> routines;
    std::vector<SourceFile> files;        ///< In an order in which they compile.
    std::set<std::string> reserved_names; ///< Macros, types and other outer names that new ones must avoid.
};

} // namespace ebbtide::ir
