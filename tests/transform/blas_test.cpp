#include "support/programs.h"
#include "transform/blas/library.h"

namespace ebbtide::transform::blas {
namespace {
using ir::Language;
using ir::Type;

// tests/end_to_end/test_blas.py checks the derivatives against the real library.
TEST(BlasTable, EveryVariantIsWellFormed) {
    EXPECT_TRUE(support::verifies(library_for({Type::F64, Type::I32, Language::Fortran, false})));
    EXPECT_TRUE(support::verifies(library_for({Type::F32, Type::I64, Language::C, true})));
}

} // namespace
} // namespace ebbtide::transform::blas
