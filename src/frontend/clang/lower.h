// Lowers one C function to IR. The comments below name the file that defines each group.
//
// Side effects of an expression are appended to `out`, and the value that is returned holds after them.
// A construct that cannot be lowered throws ir::Refusal, which is caught at the enclosing statement.
#pragma once

#include "frontend/clang/indices.h"
#include "frontend/clang/linker.h"
#include "frontend/clang/usage.h"
#include "ir/build.h"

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
    std::vector<Expr> subscripts;
    /// The dimension that it steps along, or -1 if its type does not follow the variable's shape.
    int dimension = 0;
};

/// What a C variable or another lvalue stands for.
struct Place {
    enum Kind {
        Number,   ///< The scalar or element `at`.
        Known,    ///< An integer constant: `value`.
        Array,    ///< It starts at `at`.
        Fixed,    ///< A pointer whose value is always `at`.
        Offset,   ///< A pointer that is `value` elements into `base`.
        Handle,   ///< A pointer that is the handle `at.var`.
        ToHandle, ///< A `double **` parameter: it points to the handle `at.var`.
        Fields,   ///< A struct, split into its `fields`.
        Refused,  ///< Its declaration has been reported.
    };
    Kind kind = Number;
    Pointer at;
    Expr value;
    const Declaration* base = nullptr;
    std::vector<Place> fields;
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
    Linker& linker;
    Usage usage;
    const Type* void_element = nullptr; ///< What `void *` points to, in a copy made for one type.
    const Type* result_type = nullptr;
    ir::Routine routine;
    ir::Position position; ///< Of the statement in hand.

    std::map<const Declaration*, Place> places;
    ir::VarMap<Expr> entry_values;       ///< Of integers that the parameters alone determine.
    std::map<const Node*, Expr> extents; ///< Of variable-length types, once declared.
    ir::VarMap<Var> flat_views;
    ir::VarMap<Expr> given_parameters; ///< Whether each that is tested is not null.
    std::vector<Var> locals;           ///< In the order in which they were made.

    std::vector<std::vector<Var>> scopes; ///< The arrays that each open scope must free.
    std::vector<Jump> breaks;
    std::vector<Jump> continues;
    std::map<std::string, Jump> gotos;

    std::map<const Node*, int> loop_labels;
    /// The `omp for` loops that await the end of their parallel region, with the variables that their clauses
    /// carry between iterations.
    std::map<int, ir::VarSet> shared_loops;
    std::set<const Node*> accumulating_atomics;
};

// refusals.cpp
[[noreturn]] void refuse(const ir::Position& position, const std::string& cause, const std::string& remedy);
[[noreturn]] void refuse_type(const ir::Position& position, const Type& type, const std::string& subject);
[[noreturn]] void refuse_punning(const Node& node);

// functions.cpp
/// A function without a body gives an External routine.
ir::Routine lower_function(Linker& linker, const Function& function, const Type* void_element = nullptr);
/// Puts the result, if it is wanted, in `target`: a scalar or the Address of a handle.
void lower_call(Lowering& l, const Node& call, const Expr& target, const Type* pointee, Block& out);

// variables.cpp
Var make_local(Lowering& l, ir::Variable properties);
/// `value` in a new variable, unless it is a constant.
Expr saved(Lowering& l, const Expr& value, const std::string& name, Block& out);
/// The properties of a variable whose elements have this type.
ir::Variable variable_of(const Lowering& l, const Type& type, const Declaration& declaration);
Var make_handle(Lowering& l, const Type& pointee, const Node& node);
Pointer start_of(const Var& var);
Expr extent_of(Lowering& l, const Type& array, Block& out);
/// Of scalars in an object of this type.
Expr element_count(Lowering& l, const Type& type, Block& out);
/// New local storage, without a value. A variable of the source may need none but an offset.
Place make_object(Lowering& l, const Declaration& declaration, bool address_taken, Block& out);
Place make_storage(Lowering& l, const Declaration& declaration, Block& out);
void declare(Lowering& l, const Declaration& declaration, Block& out);
Place place_of(Lowering& l, const Declaration& declaration, const ir::Position& position);
void copy_object(Lowering& l, const Place& to, const Place& from, const Type& type, Block& out);

// expressions.cpp
Expr value_in(const Place& place);
Place lower_place(Lowering& l, const Node& node, Block& out);
Expr lower_value(Lowering& l, const Node& node, Block& out);
Expr lower_condition(Lowering& l, const Node& node, Block& out);
void lower_effects(Lowering& l, const Node& node, Block& out);
/// `target = value`, accumulating where that is the same thing.
void store(Lowering& l, const Expr& target, const Expr& value, Block& out);
void assign_value(Lowering& l, const Expr& target, const Node& value, Block& out);

// pointers.cpp
/// `pointee` is what a `void *` is about to be converted to, if that is known.
Pointer lower_pointer(Lowering& l, const Node& node, Block& out, const Type* pointee = nullptr);
Pointer pointer_in(Lowering& l, const Place& place);
bool is_at_start(const Pointer& pointer);
/// `count` objects of type `pointee` further on.
Pointer advance(Lowering& l, Pointer pointer, const Expr& count, const Type& pointee, Block& out);
/// The same element, of a variable with one dimension.
Pointer flattened(Lowering& l, const Pointer& pointer, Block& out);
Place dereference(const Pointer& pointer, const Type& pointee);
/// For a parameter or handle with this many dimensions.
Expr address_of(const Pointer& pointer, std::size_t rank = 1);
void assign_pointer(Lowering& l, const Place& target, const Type& pointee, const Node& value, Block& out);
void set_pointer(Lowering& l, const Place& target, const Pointer& value, Block& out);
/// The handle that `&p` or a `double **` parameter points to.
Var lower_handle_address(Lowering& l, const Node& node, Block& out);
Expr is_not_null(Lowering& l, const Node& pointer, Block& out);
/// A comparison or difference of two pointers.
Expr relate_pointers(Lowering& l, const Node& node, Block& out);

// maths.cpp
std::optional<Op> binary_operator(const std::string& text);
/// Without the prefix of a builtin. Empty if the program defines the function itself.
std::string library_name(const Lowering& l, const Node& call);
/// Null if the call is not one of the maths library.
Expr lower_maths(Lowering& l, const Node& call, Block& out);

// memory.cpp: each returns false if the call is not of its kind.
bool lower_allocation(Lowering& l, const Node& call, const Var& handle, Block& out);
/// `free`, `posix_memalign`, `memset`, `memcpy` and `memmove`.
bool lower_memory_call(Lowering& l, const Node& call, Block& out);
/// With a null `from`, sets the elements to `fill`.
void copy_elements(Lowering& l, const Pointer& to, const Pointer* from, const Expr& fill, const Expr& count,
                   Block& out);

// opaque.cpp
/// Keeps a call of the C library as text, if no routine of the IR could stand for it.
bool lower_opaque(Lowering& l, const Node& call, const Expr& target, Block& out);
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
