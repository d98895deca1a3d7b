// The state and the parts of lowering. Each part appends statements to the context's current block, and
// throws ir::Refusal for what it cannot express; that ends up in the routine's `unsupported`.
#pragma once

#include "frontend/fortran/catalogue.h"
#include "frontend/fortran/linear.h"
#include "ir/members.h"
#include "ir/walk.h"

namespace ebbtide::frontend::fortran {

using ir::Expr;
using ir::Op;
using ir::Var;
using Exprs = std::vector<Expr>;
using Action = std::function<void()>;
using Object = std::shared_ptr<const ir::ObjectType>;
using Bounds = std::vector<ir::Dimension>;

/// One dimension of an array value.
struct Axis {
    Expr extent;                 ///< Null for the last one of an assumed-size array. Negative means empty.
    Expr lower = ir::integer(1); ///< As `lbound` has it.
    Expr first = ir::integer(1); ///< Where a loop over it should start, for plain subscripts.

    Expr last() const { return tidy(ir::add(ir::add(first, extent), -1)); }
    Expr upper() const { return tidy(ir::add(ir::add(lower, extent), -1)); }
};

/// A scalar or an array. An array is not stored until it must be: it is a rule for its elements.
struct Value {
    ir::Type type = ir::Type::I32;
    std::vector<Axis> axes; ///< In Fortran's order.
    /// The element at these offsets from 0. May append statements, and may be asked more than once.
    std::function<Expr(const Exprs&)> at;
    Var var;              ///< Set if every element is a Load of this variable, or a substring of one.
    bool regular = false; ///< An element or section of `var`, so it has an Address.
    bool whole = false;   ///< All of `var` that is left after `prefix`.
    std::set<Expr, ir::ByStructure> same_shape; ///< Addresses of whole arrays with which it conforms.
    Object object;          ///< If `type` is Object. For `x%parent` it is not that of `var`.
    Exprs prefix;           ///< Of a whole component: the subscripts of its owner.
    bool is_handle = false; ///< A whole pointer or allocatable.
    bool scattered = false; ///< Runs over the records of an array, as `cells%rho`: a callee needs a copy.

    bool is_array() const { return !axes.empty(); }
};

/// How much of one dimension of a local handle is the same wherever it has storage.
enum class Fixed { Bounds, LowerOne, Nothing };

struct ProgramContext {
    Catalogue catalogue;
    ir::Program program;
    std::map<const Symbol*, Var> statics; ///< Globals and constants.
    /// A routine is lowered again whenever one of these proves too hopeful.
    std::map<const Symbol*, std::vector<Fixed>> fixed;
    int logical_kind = 4;
    bool keeps_partial_bodies = false; ///< Of unsupported routines, for a region that is a head.

    std::map<std::string, Object> plain_objects;              ///< By spelling.
    std::map<std::pair<const Symbol*, bool>, Object> records; ///< By type, and whether it is a `class`.
    std::map<const Symbol*, Var> fields;                      ///< Null for what cannot be expressed.
    ir::VarMap<const Symbol*> components;                     ///< The reverse.
    std::map<std::pair<const Procedure*, std::vector<const Symbol*>>, Procedure> specialised;
};

/// A construct that EXIT or CYCLE can name.
struct Construct {
    std::string_view name;
    bool is_loop = false;
    int label = 0; ///< Made on first use.
};

struct Context {
    ProgramContext& global;
    const Procedure& procedure;
    ir::Block* out = nullptr;
    ir::Position position;
    std::vector<ir::Diagnostic> errors;

    std::map<const Symbol*, Var> variables;
    ir::VarMap<const Symbol*> symbols;
    /// Associate names, indices of constructors, dummies of statement functions; they hide `variables`.
    std::map<const Symbol*, Value> aliases;
    std::map<std::string, Var> construct_indices; ///< Of FORALL and DO CONCURRENT, shared by name.
    std::set<std::string> names_in_text;
    std::map<const Symbol*, Var> molds; ///< A variable of each type that a test or an ALLOCATE names.

    std::vector<Var> to_free;      ///< When the current statement ends.
    std::vector<Var> inner_arrays; ///< Temporaries and those of BLOCKs, in order of creation.
    int nest_depth = 0;
    /// An array that the value of `destination_of` may be computed into.
    const Value* destination = nullptr;
    const Node* destination_of = nullptr;

    ir::VarSet local_handles;
    ir::VarSet allocated; ///< Those that certainly have storage here.
    ir::VarSet touched;   ///< Those that may have been given some by the text so far.
    bool lower_again = false;
    Symbols set_once; ///< Local integers that one assignment, and nothing else, writes.

    std::deque<Construct> constructs;
    std::map<std::uint64_t, ir::Stmt> jumps; ///< The Exit or Cycle that reaches each label from here.
    std::map<std::uint64_t, std::string_view> formats;
    bool has_gotos = false;
    bool has_downcasts = false;
    int loop_depth = 0;
    ir::VarSet active_indices;

    /// Variables whose value matters outside the constructs that have their own copy of them.
    Symbols exposed;
    Symbols privates; ///< Of the enclosing OpenMP constructs.
    bool in_parallel = false;
    const Usage* region =
        nullptr; ///< Of the enclosing `parallel` block, with firstprivates mentioned once more.
};

/// Sets a variable until the end of the scope.
template <class T> class Scoped {
public:
    explicit Scoped(T& variable) : variable_(variable), saved_(variable) {}
    Scoped(T& variable, std::type_identity_t<T> value) : variable_(variable), saved_(std::move(variable)) {
        variable_ = std::move(value);
    }
    Scoped(const Scoped&) = delete;
    Scoped& operator=(const Scoped&) = delete;
    ~Scoped() { variable_ = std::move(saved_); }

private:
    T& variable_;
    T saved_;
};

// context.cpp

[[noreturn]] void unsupported(const Context& context, const std::string& cause, const std::string& remedy);
[[noreturn]] void unsupported(const Context& context, const Node& at, const std::string& cause,
                              const std::string& remedy);
void emit(Context& context, ir::Stmt stmt);
void emit(Context& context, ir::Block block);
/// The statements that `action` appends, followed by the release of the temporaries that it made.
ir::Block block_of(Context& context, const Action& action);
/// Runs `action`, and records a refusal instead of passing it on, so that one run lists them all.
void attempt(Context& context, const Action& action);
/// A new scalar that holds `value`.
Expr remember(Context& context, const std::string& name, const Expr& value);
/// Whether `expr` has one value throughout the routine.
bool is_invariant(const Context& context, const Expr& expr);
/// `expr`, or a copy of its value if code with this `usage` may change it.
Expr held_through(Context& context, const Usage& usage, const std::string& name, const Expr& expr);
bool may_share(const Context& context, const Var& a, const Var& b);
/// Whether `block` may use the elements of `var` under any name, a called routine's included.
bool may_use(const Context& context, const ir::Block& block, const Var& var);
bool may_use(const Context& context, const Expr& expr, const Var& var);
bool mentions(const Expr& expr, const Var& var);

// variables.cpp

std::optional<ir::Type> ir_type(const DataType& type);
/// Object for a string, a record or a complex number.
ir::Type type_of(const Context& context, const Node& expr);
Var variable(Context& context, const Symbol& symbol);
/// Stands for a parameter that `variable` refuses.
Var placeholder(Context& context, const Symbol* symbol);
/// From the declaration, in Fortran's order; null where it gives none.
std::vector<ir::Dimension> declared_bounds(Context& context, const Symbol& symbol);
bool is_constant(const Context& context, const Symbol& symbol);
Exprs constant_elements(const Constant& constant, ir::Type type);
/// Of numbers, logicals and strings; none for other types.
Exprs constant_elements(const Constant& constant, const DataType& type);
/// The same, for a variable that the IR holds as `stored`.
Exprs initial_values(const Constant& constant, const DataType& type, ir::Type stored);
/// Makes the arrays and handles that `specification` declares in the current scope, if `usage` mentions
/// them. Returns those that must be freed when the scope is left.
std::vector<Var> declare_locals(Context& context, const Node& specification, const Usage& usage);

// objects.cpp

/// Null for a number, a logical, and what cannot be expressed. A string of unknown length is allocatable.
Object object_type(Context& context, const DataType& type);
/// The type, storage and rank that a variable or component is declared with; nothing if it has no IR type.
std::optional<ir::Variable> declared_properties(Context& context, const Symbol& symbol);
/// Null if it cannot be expressed.
Var field_for(Context& context, const Symbol& component);
/// Needs: `symbol` belongs to a module or submodule.
ir::Import import_of(const Symbol& symbol);
bool has_form(const Object& object, ir::ObjectType::Form form);

// records.cpp

/// Of a Load of a record.
Expr field_of(const Expr& record, const Var& field);
/// If both are arrays, the axes of the field come first.
Value component(const Value& record, const Var& field);
/// Whether it is the parent part of a record of an extended type.
bool is_parent_part(const Value& value);
/// Gives records that are no handles their default values and null handles.
void begin_life(Context& context, const Value& records);
/// Whether a variable that goes out of scope must be freed.
bool needs_release(const Var& var);
/// The defaults that are themselves records, which Allocate does not know.
void assign_nested_defaults(Context& context, const Value& records, const DataType& type);
/// Refuses a type whose final procedure does more than the language would do without it.
void check_finals(Context& context, const DataType& type);
/// Intrinsic assignment of the components that `target` is declared with.
void assign_fields(Context& context, const Value& target, const Value& source);
Value lower_structure_constructor(Context& context, const Node& constructor);
Value constant_value(Context& context, const DataType& type, const Constant& constant);

// strings.cpp

/// A character literal, in the notation of a Snippet.
std::string string_literal(std::string_view text);
/// What stands for it among the operands of a Snippet.
Expr operand_of(const Expr& element);
Expr operand_of(const Value& value);
Value lower_substring(Context& context, const Node& substring, const Usage* lifetime);
/// A concatenation, a comparison of strings, or an intrinsic function that takes or gives one.
Value lower_string_operation(Context& context, const Node& expr);
Expr compare_strings(Op op, const Expr& left, const Expr& right);
void assign_string(Context& context, const Expr& target, const Expr& value);

/// Logicals of another kind than the default are Objects as well, so they are converted where they are read.
bool is_odd_logical(const Context& context, const DataType& type);
Value as_logical(const Value& value);

// polymorphism.cpp

/// Whether the dynamic type of `object` is one of `types`.
Expr has_type(Context& context, const Value& object, const std::vector<const Symbol*>& types);
/// The Address of a variable of this type, which has no value.
Expr mold_of(Context& context, const Symbol& type);
/// Copies the components of the dynamic type too, which both have. `declared` is the type of `source`.
void copy_dynamic(Context& context, const Value& target, const Value& source, const DataType& declared);
void lower_select_type(Context& context, const Node& construct);

// procedures.cpp

/// The procedure that an expression certainly names: null for an absent one, nothing if it varies.
std::optional<const Symbol*> known_procedure(const Context& context, const Node& expr);
/// A procedure or a pointer to one, as an operand or an argument.
Expr procedure_operand(Context& context, const Node& expr);
/// Whether the pointer or dummy procedure that `call` goes through stands for `procedure`.
Expr stands_for(Context& context, const Node& call, const Symbol& procedure);
/// `target` may be null, or a call of `null`.
void point_procedure(Context& context, const Value& pointer, const Node* target);
/// A copy of `callee` that calls the procedures among `actuals` by name; `callee` if there are none.
const Procedure& specialise(Context& context, const Procedure& callee, const Nodes& actuals);

// values.cpp

/// What `lbound` gives at run time: 1 for an empty array, even if it is declared as `x(0:)`.
Expr reported_lower_bound(const Var& var, int dimension, const Exprs& prefix = {});
Value scalar_value(const Expr& expr);
Value whole(const Var& var);
/// The dimensions of `var` that follow these subscripts.
Value whole_at(const Var& var, const Exprs& prefix);
/// `var` as if it had these bounds, which are in Fortran's order.
Value whole(const Var& var, const std::vector<ir::Dimension>& bounds);
/// The same elements as an expression, which has no storage, and lower bounds of 1.
Value as_expression(Value value);
/// A scalar is the same at all offsets.
Expr element(const Value& value, const Exprs& offsets = {});
Expr address_of(const Value& regular);
/// Names the pointer or allocatable itself, even if it is a scalar.
Expr handle_address(const Value& handle);
/// The element of an array at these offsets, as a scalar that keeps its storage.
Value element_value(const Value& value, const Exprs& offsets);
/// Slowest first, as the IR has them.
std::vector<ir::Dimension> dimensions_of(const std::vector<Axis>& axes);
Value elementwise(const std::vector<Value>& operands, ir::Type type,
                  const std::function<Expr(const Exprs&)>& operation);
/// A short vector of integers.
Value list_of(const Exprs& items);
/// Appends loops over `axes`, the first one innermost. `body` gets offsets from 0.
void loop_nest(Context& context, const std::vector<Axis>& axes,
               const std::function<void(const Exprs&)>& body);
/// Runs `body` under `mask`, if there is one.
void masked(Context& context, const std::optional<Value>& mask, const Exprs& offsets, const Action& body);
/// Storage that lasts to the end of the statement.
Value new_array(Context& context, const std::string& name, ir::Type type, const std::vector<Axis>& axes,
                const Object& object = nullptr);
Value new_variable(Context& context, const std::string& name, ir::Type type, const Object& object = nullptr);
/// A null pointer or allocatable. An allocatable is freed at the end of the statement.
Value new_handle(Context& context, const std::string& name, const Value& model, ir::Storage storage);
/// Storage for the value of `node`: the statement's own target if that can serve.
Value result_array(Context& context, const Node& node, const std::string& name,
                   const std::vector<Axis>& axes);
/// Element by element, with no care for overlap.
void copy_elements(Context& context, const Value& target, const Value& source,
                   const std::optional<Value>& mask = {});
Value copy_of(Context& context, const Value& value, const std::string& name = "work");
/// `value`, copied unless its elements are already stored.
Value stored(Context& context, const Value& value);

// expressions.cpp, designators.cpp

Value lower_value(Context& context, const Node& expr);
/// The same, but a logical variable stays in its own kind.
Value lower_storage(Context& context, const Node& expr);
Expr lower_scalar(Context& context, const Node& expr);
/// A scalar that needs no temporary array to stay alive.
Expr lower_closed(Context& context, const Node& expr);
/// The elements of a vector whose length is a constant.
Exprs lower_items(Context& context, const Node& expr);
/// With `lifetime`, subscripts keep their values through code of that usage.
Value lower_designator(Context& context, const Node& designator, const Usage* lifetime = nullptr);
/// What an associate name stands for, in a construct of this usage.
Value lower_selector(Context& context, const Node& selector, const std::string& name, const Usage& usage);

// constructors.cpp, elemental.cpp, inquiries.cpp, reductions.cpp, rearrangements.cpp
// Each of the last four gives nothing if the intrinsic `name` is not one of its own.

Value lower_constructor(Context& context, const Node& constructor);
std::optional<Value> lower_elemental(Context& context, const Node& call, std::string_view name);
std::optional<Value> lower_inquiry(Context& context, const Node& call, std::string_view name);
std::optional<Value> lower_reduction(Context& context, const Node& call, std::string_view name);
std::optional<Value> lower_rearrangement(Context& context, const Node& call, std::string_view name);
/// A DIM argument, counted from 0.
std::size_t lower_dim(Context& context, const Node& dim);

// assignments.cpp, overlap.cpp, masked.cpp

/// Accumulates if `value` adds to the target.
void assign_element(Context& context, const Expr& target, const Expr& value);
/// As if all of `source` were evaluated first.
void assign_value(Context& context, const Value& target, const Value& source,
                  const std::optional<Value>& mask = {});
void lower_assignment(Context& context, const Node& assignment);
/// Assignment to a whole allocatable. `source` is not `apart` if it may read the old storage.
void assign_allocatable(Context& context, const Value& handle, Value source, const DataType& source_type,
                        bool apart);
/// Whether one iteration of `nest` may use an element of `target` that another one assigns.
bool may_overlap(const Context& context, const ir::Block& nest, const Var& target);
void lower_where(Context& context, const Node& where);
void lower_forall(Context& context, const Node& forall);

// handles.cpp

ir::Stmt allocation(const Var& handle, std::vector<ir::Dimension> bounds);
ir::Stmt allocation(const Value& handle, Bounds bounds);
ir::Stmt release(const Var& handle);
ir::Stmt release(const Value& handle);
/// `storage` is an Address, or null.
ir::Stmt binding(const Value& handle, Expr storage);
Expr is_bound(const Value& handle);
bool is_null(const Node& expr);
/// What a pointer to `target` is bound to.
Expr target_address(Context& context, const Value& target);
/// Allocates `handle` with the dynamic type of `model`, which is declared as `type`.
void allocate_like(Context& context, const Value& handle, const Bounds& bounds, const Value& model,
                   const DataType& type);
/// Notes that code which is not in view may give `handle` any storage, or none.
void forget_bounds(Context& context, const Var& handle);
/// Before code that may run in part, or again: what it may free is no longer known to be allocated.
void forget_released(Context& context, const Node& code);
/// Gives an allocatable the shape of `source`, as assignment does.
void reallocate(Context& context, const Value& handle, const Value& source);
void lower_allocate(Context& context, const Node& statement);
void lower_deallocate(Context& context, const Node& statement);
void lower_nullify(Context& context, const Node& statement);
void lower_pointer_assignment(Context& context, const Node& statement);
void lower_move_alloc(Context& context, const Node& call);
/// Frees `handles` at the end of `block`, and before every jump out of it.
void free_on_leaving(ir::Block& block, const std::vector<Var>& handles, const ir::Position& position);

// calls.cpp, opaque.cpp

std::string routine_key(const std::string& container, const std::string& name);
/// Of the routine that calls go to.
std::string routine_key(const Procedure& procedure);
/// Of a procedure that is not intrinsic. A subroutine's value is empty.
Value lower_call(Context& context, const Node& call);
bool is_input_output(const Node& statement);
/// I/O, STOP, or a CALL whose callee has no source.
void lower_opaque(Context& context, const Node& statement);
/// An intrinsic function that the IR has no operation for.
Expr opaque_function(Context& context, std::string_view name, ir::Type type, const Exprs& arguments);

// statements.cpp, jumps.cpp, loops.cpp, openmp.cpp

void lower_statement(Context& context, const Node& statement);
/// `end` is the statement that closes the block, if a jump to its label is a jump to the end of the block.
ir::Block lower_block(Context& context, const Node& block, const Node* end = nullptr);
/// The labels that a GOTO of any kind, or an arithmetic IF, names.
std::vector<std::uint64_t> jump_targets(const Node& statement);
void lower_jump(Context& context, const Node& statement);
/// Runs `lower` where EXIT and CYCLE can name `construct`. Returns their label, or 0.
int within_construct(Context& context, const Node& construct, const Action& lower);
void lower_do(Context& context, const Node& loop);
/// The loops of a FORALL or DO CONCURRENT around `body`, whose usage is given.
ir::Stmt concurrent_nest(Context& context, const Node& header, const Usage& usage, const Action& body);
void lower_openmp(Context& context, const Node& construct);

/// The variables of which a construct has its own copies.
struct Privates {
    std::vector<const Symbol*> symbols; ///< In order of appearance.
    Symbols initialised;                ///< From the outer variable.
};
Privates privates_of(const Node& construct);
/// See Context::exposed.
Symbols exposed_in(const Context& context, const Node& code);
/// Runs `lower` with new variables for those privates of `construct` whose outer values must survive.
void with_privates(Context& context, const Node& construct, const Action& lower);
/// Lowers a loop that the user says is parallel, and marks up to `depth` levels as far as that is sound.
void lower_parallel_loop(Context& context, const Node& construct, std::size_t depth, const Action& lower);

// stand_ins.cpp

/// Gives a routine that could not be lowered a body that calls the original, if no derivative can be in it.
/// Its callers then know which globals it leaves alone.
void call_original_instead(ProgramContext& global, const Procedure& procedure, ir::Routine& routine);
/// Notes the names of bindings and generics with the routines that they stand for.
void add_aliases(ProgramContext& global);

// routines.cpp

/// Adds it to the program.
const ir::Routine& lower_procedure(ProgramContext& global, const Procedure& procedure);
/// Adds every procedure of the catalogue to the program.
void lower_procedures(ProgramContext& global);

} // namespace ebbtide::frontend::fortran
