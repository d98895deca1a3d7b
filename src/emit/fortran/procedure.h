// The state of printing one Fortran procedure, which its statements and its declarations share.
#pragma once

#include "emit/fortran/attributes.h"
#include "emit/fortran/expressions.h"
#include "emit/fortran/slots.h"
#include "emit/languages.h"
#include "emit/writer.h"

namespace ebbtide::emit::fortran {

/// What printed procedures need of other files.
struct Needs {
    RuntimeNeeds runtime;
    std::set<Slot> slots;
    std::set<ir::Import> imports;         ///< Without their local names.
    std::set<ir::Import> hosted_privates; ///< Private names that submodules take from their modules.
    ir::VarSet globals;

    void add(Needs more);
};

/// What all procedures share.
struct Context {
    Job& job;
    Attributes attributes;
    std::map<std::string, std::string> modules; ///< Of each generated routine, by key; empty if external.
    /// Those whose bodies go into a generated submodule, with its parent: `m`, or `m:s`.
    std::map<std::string, std::string> parents;
    std::set<std::string> separate; ///< Those of them that have an interface in their module.
    std::set<std::string> recursive;
    Needs needs; ///< Of all that have been printed.

    const std::string& module_of(const std::string& key) const;
};

/// The module from which generated code takes a Global, or nothing.
std::string home_of(const ir::Var& global);

/// `real(8), intent(in)` and `x(n)`.
struct Entity {
    std::string attributes;
    std::string declarator;
};

struct Procedure {
    /// An interface body stands in the procedure `host`.
    Procedure(const std::string& key, const Context& context, Needs& needs, const Procedure* host = nullptr);

    /// Names what it imports, and the globals, constants, parameters and result among `variables`.
    void name_outer_variables(const ir::VarSet& variables);
    /// Names a local until the present scope ends, and sees that it is declared.
    std::string declare(const ir::Var& var);
    /// The type of the elements of `var` that come before its first Link after `dimension`.
    std::string type_of(const ir::Var& var, std::size_t dimension = 0);
    std::string name_of_callee(const std::string& key);
    void use_runtime();
    void use_runtime_for(ir::Type type, std::size_t rank);

    const Context& context;
    Needs& needs;
    const ir::Routine& routine;
    std::string module;
    std::set<std::string> hosts;
    Names names;
    Imports imports;
    Expressions text;
    std::vector<Entity> locals;
    std::set<std::string> local_names;
    std::set<std::string> runtime_modules;
    bool uses_c_pointers = false;
    /// By their declarations: local types that hold one pointer, and internal procedures that renew an
    /// Object.
    std::map<std::string, std::string> boxes, renewers;
};

/// Writes the body.
void write_statements(Procedure& procedure, Writer& out);
/// Writes the whole procedure that has this key. Several can be written at once, each with its own `needs`.
void write_procedure(const std::string& key, const Context& context, Needs& needs, Writer& out);
/// Writes its interface block.
void write_interface(const std::string& key, const Context& context, Needs& needs, Writer& out,
                     const Procedure* host = nullptr);
/// The declaration of a Global in the module that holds it, with its initial value.
Entity definition_of(const ir::Var& global, Procedure& procedure);

} // namespace ebbtide::emit::fortran
