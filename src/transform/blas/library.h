// The table's rows as routines of the IR.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::blas {

struct Variant {
    ir::Type real = ir::Type::F64;
    ir::Type integer = ir::Type::I32;
    ir::Language language = ir::Language::Fortran;
    bool row_major = false;
};

/// For each row `gemm`: the External `gemm`, whose flags are Bools, and the Generated `with_gemm`, which
/// calls it and has the rule.
ir::Program library_for(const Variant& variant);

} // namespace ebbtide::transform::blas
