// Lowers one C function to IR. The comments below name the file that defines each group.
//
// Side effects of an expression are appended to `out`, and the value that is returned holds after them.
// A construct that cannot be lowered throws ir::Refusal, which is caught at the enclosing statement.
#pragma once

#include "frontend/clang/indices.h"
#include "frontend/clang/layouts.h"
#include "frontend/clang/usage.h"
#include "ir/build.h"
#include "ir/members.h"

#include <span>
#include <utility>

namespace ebbtide::frontend::c {

using ir::Block;
using ir::Expr;
using ir::Op;
using ir::Var;

/// The value of a C pointer: an element of a variable.
struct Pointer {
    Var var;
    /// They end where a Link starts if it points to a pointer; so there are none in the address of a handle.
    std::vector<Expr> subscripts;
    /// The dimension that it steps along, or -1 if its type does not follow the variable's shape.
    int dimension = 0;
};

/// What a C variable or another lvalue stands for.
struct Place {
    enum Kind {
        Number, ///< The scalar, Object or element `at`.
        Known,  ///< A constant `value`: an integer, or the address of `function`.
        Array,  ///< It starts at `at`.
        Fixed,  ///< A pointer whose value is always `at`.
        Offset, ///< A pointer that is `value` elements into the array of `at`, or else of `base`.
        Handle, ///< A pointer that is a handle. `at` is its value; the subscripts before `dimension` name it.
        Tag,    ///< The integer or integers `at`, which choose among the Use::targets of `base`.
        Fields, ///< A struct or complex number, split into its `fields`.
        Refused, ///< Its declaration has been reported.
    };
    Kind kind = Number;
    Pointer at;
    Expr value;
    const Declaration* base = nullptr;
    std::vector<Place> fields;
    const Function* function = nullptr;
};

/// How much of its own storage an object needs.
enum class Holding {
    Parts,  ///< None: a record may be split into its fields.
    Whole,  ///< It is passed, or has another name.
    Element ///< It is an array of one, so that a handle can point at it.
};

/// How a copy of a function differs from it. Parameters are numbered from 0.
struct Variant {
    const Type* void_element = nullptr;               ///< What `void *` points to, if nothing else says.
    std::map<std::size_t, const Type*> void_pointees; ///< The same for each parameter.
    std::set<std::size_t> scalars;                    ///< Pointers that are given the address of a scalar.
    std::map<std::size_t, const Function*> functions; ///< Function pointers that are known, and left out.
    std::map<std::size_t, std::size_t> offsets;       ///< Pointers that are passed as offsets from another.
    bool returns_by_parameter = false;                ///< A last parameter receives the result.
    bool is_exported = false;                         ///< A static function that another file calls.
    bool is_original = false; ///< No copy after all: only another signature for the user's function.
};

/// What the functions of a program share.
struct Whole {
    Whole(const std::vector<std::unique_ptr<Unit>>& units, ir::Program& program)
        : linker(units, program), flows(units, linker), layouts(linker, flows) {}

    Linker linker;
    Flows flows;
    Layouts layouts;
    bool keeps_partial_bodies = false;
    std::map<std::string, ir::Routine> signatures; ///< By key, without bodies.
};

/// Where a `break`, `continue` or `goto` leads.
struct Jump {
    ir::Kind kind = ir::Kind::Exit;
    int label = 0;
    std::size_t scopes = 0; ///< How many are open there.
    /// How many arrays of the innermost of those stay allocated.
    std::size_t arrays_kept = static_cast<std::size_t>(-1);
};

struct Lowering {
    Whole& whole;
    const Function& function;
    const Variant& variant;
    Linker& linker = whole.linker;
    const Flows& flows = whole.flows;
    Layouts& layouts = whole.layouts;
    const Unit& unit = linker.unit_of(function);
    Usage usage = usage_of(function, flows);
    std::optional<Place> result;
    ir::Routine routine;
    ir::Position position; ///< Of the statement in hand.

    std::map<const Declaration*, Place> places;
    ir::VarMap<Expr> entry_values;       ///< Of integers that the parameters alone determine.
    std::map<const Node*, Expr> extents; ///< Of variable-length types, once declared.
    ir::VarMap<Var> flat_views;
    ir::VarMap<Expr> given_parameters;             ///< Whether each that is tested is not null.
    std::map<std::pair<int, int>, Expr> distances; ///< Between two parameters, by their ids.
    ir::VarMap<Var> lengths;                       ///< Of the handles that `realloc` is given.
    /// The value of each Tag in the branch that is being lowered; null for a null pointer.
    std::map<const Node*, const Node*> chosen;
    std::set<const Function*> expanding; ///< The accessors that are being expanded.
    std::vector<Var> locals;             ///< In the order in which they were made.

    std::vector<std::vector<Var>> scopes; ///< The arrays that each open scope must free.
    std::vector<Jump> breaks;
    std::vector<Jump> continues;
    std::map<std::string, Jump> gotos;

    std::map<const Node*, int> loop_labels;
    /// The `omp for` loops that await the end of their parallel region, with the variables that their clauses
    /// carry between iterations.
    std::map<int, ir::VarSet> shared_loops;
    std::set<const Node*> accumulating_atomics;
    std::vector<std::size_t> teams; ///< For each open parallel region, how many locals are older than it.
    int open_acc_loops = 0;
    bool in_acc_parallel = false;
};

// refusals.cpp
[[noreturn]] void refuse(const ir::Position& position, const std::string& cause, const std::string& remedy);
[[noreturn]] void refuse_type(const ir::Position& position, const Type& type, const std::string& subject);
[[noreturn]] void refuse_punning(const Node& node);

// functions.cpp
/// A function without a body gives an External routine.
ir::Routine lower_function(Whole& whole, const Function& function, const Variant& variant = {});
/// The same without its body.
ir::Routine lower_signature(Whole& whole, const Function& function, const Variant& variant);
/// Whether a routine's `result` cannot be of this type.
bool needs_result_parameter(const Flows& flows, const Type& result, const Type* void_element);

// calls.cpp
/// An argument, before it is known what form the parameter has.
struct Argument {
    const Node* node = nullptr;
    Expr value; ///< Null for a null pointer, and if there is a `pointer`.
    std::optional<Pointer> pointer;
    const Type* void_pointee = nullptr;
    const Function* function = nullptr;
};
/// Where the result of a call goes: a Load, the Address of a handle, or nowhere.
struct Receiver {
    Expr target;
    const Type* pointee = nullptr; ///< What it takes a `void *` to point to.
};
void lower_call(Lowering& l, const Node& call, const Receiver& receiver, Block& out);
Argument lower_argument(Lowering& l, const Node& node, const Type& wanted, Block& out);
void call_function(Lowering& l, const Function& callee, const std::vector<Argument>& arguments,
                   const Receiver& receiver, Block& out);

// accessors.cpp
/// What an accessor returns, with its body in place of the call; nothing if the call is not of one.
std::optional<Pointer> expand_accessor(Lowering& l, const Node& call, Block& out);

// dispatch.cpp
/// The function that a function pointer is known to be, or null.
const Function* known_function(Lowering& l, const Node& pointer);
void lower_indirect_call(Lowering& l, const Node& call, const Receiver& receiver, Block& out);
Expr function_address(Lowering& l, const Function& function);

// variables.cpp
Var make_local(Lowering& l, ir::Variable properties);
/// `value` in a new variable, unless it is a constant.
Expr saved(Lowering& l, const Expr& value, const std::string& name, Block& out);
/// What the `void *` in this slot points to; null if that is not known.
const Type* void_pointee(const Lowering& l, Slot slot);
/// Makes each element of `variable` an object of `type`, or refuses the declaration.
void lay_out(Lowering& l, const Type& type, const Type* pointee, const Declaration& declaration,
             ir::Variable& variable);
Var make_handle(Lowering& l, const Type& pointee, const Node& node);
Pointer start_of(const Var& var);
Expr extent_of(Lowering& l, const Type& array, Block& out);
/// Of leaves in an object of this type.
Expr element_count(Lowering& l, const Type& type, Block& out);
/// New local storage, without a value. A variable of the source may need none but an offset.
Place make_object(Lowering& l, const Declaration& declaration, Holding holding, Block& out);
Place make_temporary(Lowering& l, const Type& type, const std::string& name, Holding holding, Block& out);
Place make_storage(Lowering& l, const Declaration& declaration, Block& out);
void declare(Lowering& l, const Declaration& declaration, Block& out);
Place place_of(Lowering& l, const Declaration& declaration, const ir::Position& position);

// globals.cpp
/// Nothing unless the initialiser is made of numbers.
std::optional<Place> constant_place(Lowering& l, const Declaration& declaration, const Node* initialiser);
Place global_place(Lowering& l, const Declaration& declared, const ir::Position& position);
/// Nothing if it never changes and is no constant either, so that an ordinary local will do.
std::optional<Place> static_place(Lowering& l, const Declaration& declaration);

// initialisers.cpp
/// Item `k` of an initialiser; null stands for zeros.
const Node* item_of(const Node* list, std::int64_t k);
/// Gives an object of any type a value; zeros if that is null.
void initialise(Lowering& l, const Place& place, const Type& type, const Node* value, Block& out);
void copy_object(Lowering& l, const Place& to, const Place& from, const Type& type, Block& out);
/// Of `count` leaves of this type. With a null `from`, zeroes them.
void copy_objects(Lowering& l, const Pointer& to, const Pointer* from, const Type& leaf, const Expr& count,
                  Block& out);

// records.cpp
Place field_place(Lowering& l, const Place& record, const Type& type, std::size_t k);
/// A struct, a union or another Object that is no lvalue is put in a temporary.
Place lower_record(Lowering& l, const Node& node, Block& out);
/// The Address of the record, or of a copy if it is split into its fields.
Expr record_address(Lowering& l, const Place& place, const Type& type, Block& out);
/// A Load or a Text of a value that the IR does not look into, such as a `FILE *`.
Expr lower_object(Lowering& l, const Node& node, Block& out);
/// An Object as an argument or operand must be an Address or a Text.
Expr as_operand(const Expr& value);
/// What is left of `value` in the lvalue, if that is a bit-field.
Expr fitted(Lowering& l, const Node& target, const Expr& value);
bool is_in_union(const Node& object);
/// Reads part of a union; or, given a `change`, writes what that makes of a way to read it.
Expr access_union(Lowering& l, const Node& object, const std::function<Expr(const Expr&)>& change,
                  Block& out);

// complex.cpp
/// `im` is null where it is known to be zero.
struct Parts {
    Expr re, im;
};
Parts lower_parts(Lowering& l, const Node& node, Block& out);
void store_parts(Lowering& l, const Place& place, const Type& type, const Parts& parts, Block& out);
/// A number that is computed from complex operands; null if the node is not of that kind.
Expr lower_from_complex(Lowering& l, const Node& node, Block& out);

// choices.cpp
/// Runs `lower` in one branch for each value of the Tags that `node` reads.
void for_each_choice(Lowering& l, const Node& node, const std::function<void(Block&)>& lower, Block& out);
bool reads_tag(Lowering& l, const Node& node);
/// The integer that holds this variable or element, if that is a Tag; otherwise null.
Expr lower_tag(Lowering& l, const Node& node, Block& out);
void assign_tag(Lowering& l, const Expr& tag, const Declaration& variable, const Node* value, Block& out);

// expressions.cpp
[[noreturn]] void refuse_construct(const Node& node);
Expr value_in(const Place& place);
Place lower_place(Lowering& l, const Node& node, Block& out);
Expr lower_value(Lowering& l, const Node& node, Block& out);
Expr lower_condition(Lowering& l, const Node& node, Block& out);
void lower_effects(Lowering& l, const Node& node, Block& out);
/// `target = value`, accumulating where that is the same thing.
void store(Lowering& l, const Expr& target, const Expr& value, Block& out);
void assign_value(Lowering& l, const Expr& target, const Node& value, Block& out);

// places.cpp
/// What these subscripts of a variable select: an element, an array or a handle.
Place place_at(const Var& var, std::vector<Expr> subscripts);
/// The first of the dimensions along which it can step. It is past the subscripts for a field.
std::size_t block_start(const Pointer& pointer);
Pointer pointer_in(Lowering& l, const Place& place);
bool is_at_start(const Pointer& pointer);
/// `count` objects of type `pointee` further on.
Pointer advance(Lowering& l, Pointer pointer, const Expr& count, const Type& pointee, Block& out);
/// The same element, such that only the last subscript steps.
Pointer flattened(Lowering& l, const Pointer& pointer, Block& out);
/// With subscripts that no later statement changes.
Pointer frozen(Lowering& l, Pointer pointer, Block& out);
/// Whether an assignment of a pointer could make it mean another element.
bool follows_handle(const Pointer& pointer);
Place dereference(const Pointer& pointer, const Type& pointee);
/// For a parameter or handle with this many dimensions before its first Link.
Expr address_of(const Pointer& pointer, std::size_t rank = 1);
Expr handle_address(const Place& handle);
/// The properties of a local handle that can hold the pointer.
ir::Variable handle_for(const Pointer& pointer, const std::string& suffix);
Var bound_handle(Lowering& l, const Pointer& pointer, const std::string& suffix, Block& out);
bool have_same_elements(const Pointer& a, const Pointer& b);

// pointers.cpp
/// Null for a pointer that is only a value, and for a `void *` that could point to anything.
const Type* pointee_of(const Lowering& l, const Node& pointer);
/// `pointee` is what a `void *` is about to be converted to, if that is known.
Pointer lower_pointer(Lowering& l, const Node& node, Block& out, const Type* pointee = nullptr);
/// Whether its value can only be held by a handle.
bool needs_handle(const Node& node);
Var null_handle(Lowering& l, const Type& pointee, const Node& node, Block& out);
void assign_pointer(Lowering& l, const Place& target, const Type* pointee, const Node& value, Block& out);
void set_pointer(Lowering& l, const Place& target, const Pointer& value, Block& out);

// relations.cpp
Expr is_not_null(Lowering& l, const Node& pointer, Block& out);
/// A comparison or difference of two pointers.
Expr relate_pointers(Lowering& l, const Node& node, Block& out);
/// Whether the two differ in their last subscripts at most.
bool in_one_array(const Pointer& a, const Pointer& b);

// maths.cpp
std::optional<Op> binary_operator(const std::string& text);
/// Without the prefix of a builtin. Empty if the program defines the function itself.
std::string library_name(const Lowering& l, const Node& call);
/// Null if the call is not one of the maths library.
Expr lower_maths(Lowering& l, const Node& call, Block& out);
Expr apply_maths(const std::string& name, std::vector<Expr> operands, ir::Type type);

// memory.cpp: each returns false if the call is not of its kind.
bool lower_allocation(Lowering& l, const Node& call, const Place& handle, Block& out);
/// `free`, `posix_memalign`, `memset`, `memcpy` and `memmove`.
bool lower_memory_call(Lowering& l, const Node& call, Block& out);
/// With a null `from`, sets the elements to `fill`.
void copy_elements(Lowering& l, const Pointer& to, const Pointer* from, const Expr& fill, const Expr& count,
                   Block& out);

/// Keeps Lowering::lengths up to date throughout the routine.
void track_lengths(Lowering& l);

// opaque.cpp
/// Text that may use the names of the function's file.
ir::Snippet snippet_of(const Lowering& l, std::string text);
std::string string_literal(const std::string& bytes);
/// Keeps a call as text, if no routine of the IR could stand for it.
bool lower_opaque(Lowering& l, const Node& call, const Expr& target, Block& out);
/// Of a Text node, or of `text` over the children of another. `target` is as in a Receiver.
void lower_text(Lowering& l, const Node& node, const std::string& text, ir::Effect effect, const Expr& target,
                Block& out);
bool is_assertion(const Node& node);

// statements.cpp
/// Notes a refusal in the routine, and goes on.
void attempt(Lowering& l, const std::function<void()>& step);
/// A loop is left as a While whose `otherwise` is its step, which Cycle leads to; see count_loops.
void lower_statement(Lowering& l, const Node& node, Block& out);
Block lower_block(Lowering& l, const Node* node);
void close_scope(Lowering& l, Block& out);
ir::Stmt jump_to(ir::Kind kind, int label, const ir::Position& position);
/// `body` in a Labelled, or as it is if nothing leaves it.
void append_labelled(Block& out, Block body, int label, const ir::Position& position);

// gotos.cpp
/// The statements of one scope, with the regions that its labels make.
void lower_items(Lowering& l, std::span<const Node* const> items, Block& out);

// openmp.cpp
void lower_directive(Lowering& l, const Node& directive, Block& out);

} // namespace ebbtide::frontend::c
