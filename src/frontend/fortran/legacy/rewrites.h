// Changes to the Tree before it is catalogued, which spare the lowering old and awkward forms.
#pragma once

#include "frontend/fortran/query.h"
#include "ir/ir.h"

#include <map>

namespace ebbtide::frontend::fortran {

// nodes.cpp

/// Parents first; `visit` returns whether to go on into the children.
void edit(Node& node, const std::function<bool(Node&)>& visit);
/// Calls `visit` for each node that has an `ExecutionPart`, hosts first.
void edit_procedures(Tree& tree, const std::function<void(Node&)>& visit);
/// As `edit`, for what is the procedure's own: not its internal procedures.
void edit_own(Node& procedure, const std::function<bool(Node&)>& visit);
Node name_node(const Symbol& symbol, const ir::Position& position);
Node integer_node(std::int64_t value);
/// Makes the procedure `unsupported` for these reasons. Its code becomes part of a `RejectedStmt`, which
/// holds a reason as its constant: the cause, a line break, and the remedy.
void reject(Node& procedure, const std::vector<ir::Diagnostic>& reasons);

// heads.cpp

/// As in `main.f90:120-480`.
bool is_region(const std::string& head);
/// Whether one of `heads`, as the user wrote them, may name it.
bool is_head(const Symbol& procedure, const std::vector<std::string>& heads);

// errors.cpp

std::string remedy_for_error(const std::string& cause);
/// Whether gfortran takes the code, and Flang has understood it all the same.
bool is_harmless(const ir::Diagnostic& error);
bool has_error_in_directive(const Node& file, const std::vector<ir::Diagnostic>& errors);
/// Rejects the procedures that hold the tree's errors, or that use what is wrongly declared, since they
/// matter only if a derivative reaches them. Returns false if an error may affect any other.
bool confine_errors(Tree& tree);

// storage.cpp

/// One layout for a COMMON block, by ascending offset.
struct CommonLayout {
    std::string name;
    std::int64_t size = 0;
    std::vector<const Symbol*> variables;
};

/// Gives the names that share storage, through COMMON or EQUIVALENCE, one symbol, and rewrites their
/// subscripts to suit. Those of COMMON are in a module with no name. The names in `heads` are preferred.
std::vector<CommonLayout> unify_storage(Tree& tree, const std::vector<std::string>& heads);
/// After lowering, which has made `variables`.
void declare_common_blocks(const std::vector<CommonLayout>& layouts,
                           const std::map<const Symbol*, ir::Var>& variables);

// views.cpp

/// A name for part of `storage`, which is the same variable, or else an array whose elements it reaches from
/// number `start`, counted from 0.
struct View {
    const Symbol* storage = nullptr;
    std::int64_t start = 0;
    bool is_same = false;
    std::string objection; ///< Instead of all that: why it cannot be used.
};
void apply_views(Tree& tree, const std::map<const Symbol*, View>& views);

// transfers.cpp

/// Lists the variables of a namelist under its name in each READ and WRITE. Adds the kind `CarriesReals` to
/// those on internal files by which a real number may be written and read back.
void annotate_transfers(Tree& tree);

// directives.cpp

/// After assume_one_thread. Restates OpenACC's loops as OpenMP's, and drops its other directives. Gives each
/// loop the reductions of its region, and the clause `ordered` if it is not stated to be independent.
void restate_directives(Tree& tree);

// threads.cpp

/// Makes omp_get_thread_num and omp_get_num_threads the constants 0 and 1, the first of the kind
/// `ThreadNumber`. Rejects procedures in which one thread would then do only its own share of the work.
/// Returns whether it found any.
bool assume_one_thread(Tree& tree);
/// The variables that `code` sets from a node of this kind, directly or not.
std::set<const Symbol*> derived_from(const Node& code, std::string_view kind);
bool depends_on(const Node& code, std::string_view kind, const std::set<const Symbol*>& derived);

} // namespace ebbtide::frontend::fortran
