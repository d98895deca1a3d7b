// The state of printing one Fortran procedure, which its statements and its declarations share.
#pragma once

#include "emit/fortran/attributes.h"
#include "emit/fortran/expressions.h"
#include "emit/languages.h"
#include "emit/writer.h"

namespace ebbtide::emit::fortran {

/// What all procedures share.
struct Context {
    Job& job;
    Attributes attributes;
    std::map<std::string, std::string> modules; ///< Of each generated routine, by key; empty if external.

    const std::string& module_of(const std::string& key) const;
};

/// `real(8), intent(in)` and `x(n)`.
struct Entity {
    std::string attributes;
    std::string declarator;
};

struct Procedure {
    Procedure(const std::string& key, Context& context);

    /// Names the globals, constants, parameters and result among `variables`.
    void name_outer_variables(const ir::VarSet& variables);
    /// Names a local until the present scope ends, and sees that it is declared.
    std::string declare(const ir::Var& var);
    void use_runtime();
    void use_runtime_for(const ir::Var& handle);

    Context& context;
    const ir::Routine& routine;
    std::string module;
    Names names;
    Expressions text;
    std::vector<Entity> locals;
    std::set<std::string> local_names;
    std::set<std::string> runtime_modules;
    bool uses_c_pointers = false;
};

/// Writes the body.
void write_statements(Procedure& procedure, Writer& out);
/// Writes the whole procedure that has this key.
void write_procedure(const std::string& key, Context& context, Writer& out);

} // namespace ebbtide::emit::fortran
