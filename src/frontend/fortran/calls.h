// Shared by the files that lower a call.
#pragma once

#include "frontend/fortran/lowering.h"

namespace ebbtide::frontend::fortran {

/// A call, with one of the procedures that it may reach.
struct Call {
    const Node& node;
    const Symbol& callee;             ///< As the caller sees it.
    const Procedure* source;          ///< Null if it was not given.
    Nodes actuals;                    ///< Null where one is left out.
    std::vector<const Symbol*> types; ///< See Target.

    const Symbol& interface() const { return source ? *source->symbol : callee; }
    const Symbol* dummy(std::size_t k) const {
        return k < interface().members.size() ? interface().members[k] : nullptr;
    }
    std::string quoted_name() const { return "'" + callee.name + "'"; }
    bool is_function() const { return !is(node, "CallStmt") && !is(node, "AssignmentStmt"); }
};

struct Arguments {
    Exprs list;
    std::vector<std::pair<Value, Value>> copies; ///< Each actual that gets its copy back after the call.
};

// arguments.cpp

/// Whether the actual argument is a procedure, or a pointer to one.
bool names_procedure(const Node& actual);
/// `actuals` has a Value with no elements for a procedure, and where there is nothing.
Arguments pass_arguments(Context& context, const Call& call, const std::vector<Value>& actuals);
void pass_captures(Context& context, const Call& call, Exprs& arguments);
/// Whether the elements after this one can be reached through it, as old code does.
bool starts_sequence(const Value& actual);

// externals.cpp

/// Whether a routine without source can be declared in the IR so that this call fits it.
bool is_declarable(Context& context, const Call& call);
/// Returns its key.
std::string declare_external(Context& context, const Call& call, const std::vector<Value>& actuals,
                             const Expr& result);
std::string declare_external(Context& context, const Call& call, std::vector<Var> parameters,
                             const Var& result = nullptr);
/// A library may keep a specific procedure private, and offer only the generic name. Null if it has neither.
const Symbol* public_name(const Call& call);

// messages.cpp

bool is_message_call(Context& context, const Call& call);
void lower_message_call(Context& context, const Call& call);

} // namespace ebbtide::frontend::fortran
