// Copies positions, symbols, types and constants out of Flang.
#pragma once

#include "frontend/fortran/flang/copy.h"
#include "frontend/fortran/tree.h"

#include <flang/Parser/provenance.h>
#include <unordered_map>

namespace Fortran::semantics {
class Scope;
}

namespace ebbtide::frontend::fortran {

class Annotator {
public:
    explicit Annotator(Tree& tree) : tree_(tree) {}

    Fortran::parser::AllSources sources;
    Fortran::parser::AllCookedSources cooked{sources};

    /// Positions in this file will bear `name`.
    void name_file(const Fortran::parser::SourceFile& file, const std::string& name);
    ir::Position position(const std::optional<Fortran::parser::ProvenanceRange>& range);
    ir::Position position(const char* character);
    const Symbol* copy(const Fortran::semantics::Symbol* local);
    const Scope* copy(const Fortran::semantics::Scope& scope);

private:
    Tree& tree_;
    std::map<const Fortran::parser::SourceFile*, std::shared_ptr<const std::string>> names_;
    std::unordered_map<const Fortran::semantics::Symbol*, Symbol*> symbols_;
    std::unordered_map<const Fortran::semantics::Scope*, const Scope*> scopes_;
};

} // namespace ebbtide::frontend::fortran
