// The ways in which BLAS and LAPACK are called.
#pragma once

#include "ir/ir.h"
#include "transform/blas/library.h"
#include "transform/blas/table.h"

#include <optional>

namespace ebbtide::transform::blas {

enum class Convention {
    Fortran,      ///< `dgemm('T', ...)`
    FortranFromC, ///< `dgemm_("T", &m, ...)`
    C             ///< `cblas_dgemm(CblasRowMajor, CblasTrans, ...)`, `LAPACKE_dgesv(LAPACK_ROW_MAJOR, ...)`
};

struct Recognised {
    const Row* row = nullptr;
    Convention convention = Convention::Fortran;
    Variant variant;
    /// As `with_ROW` takes them, but for an `info` that is the call's result.
    std::vector<ir::Expr> arguments;
};

/// Nothing if it is not a call of a routine in the table, with arguments that fit.
std::optional<Recognised> recognise(const ir::Stmt& call, const ir::Routine& callee);

/// Turn the library's External routine for `row`, and a call of it, into those of the convention.
void declare_in(Convention convention, const Variant& variant, const Row& row, ir::Routine& routine);
void call_in(Convention convention, const Variant& variant, const Row& row, ir::Stmt& call);

} // namespace ebbtide::transform::blas
