// Joins the copying of the parse tree to that of symbols. They are apart because each is slow to compile.
#pragma once

#include "frontend/fortran/node.h"

namespace Fortran::parser {
struct ProgramUnit;
}
namespace Fortran::semantics {
class Symbol;
}
namespace Fortran::evaluate {
class ProcedureRef;
struct GenericExprWrapper;
struct GenericAssignmentWrapper;
} // namespace Fortran::evaluate

namespace ebbtide::frontend::fortran {

/// Copies what semantic analysis has attached to the parse tree.
class Annotator;
void annotate(Annotator& annotator, Node& node, std::string_view source);
void annotate(Annotator& annotator, Node& node, const Fortran::semantics::Symbol& symbol);
void annotate(Annotator& annotator, Node& node, const Fortran::evaluate::ProcedureRef& call);
void annotate(Annotator& annotator, Node& node, const Fortran::evaluate::GenericExprWrapper& expr);
void annotate(Annotator& annotator, Node& node,
              const Fortran::evaluate::GenericAssignmentWrapper& assignment);

Node copy_unit(const Fortran::parser::ProgramUnit& unit, Annotator& annotator);

} // namespace ebbtide::frontend::fortran
