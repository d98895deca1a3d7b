// The derivatives of BLAS and LAPACK routines, one row each, for both precisions and every calling
// convention.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace ebbtide::transform::blas {

enum class Family { Vectors, Matrices, Lapack };

/// Bodies are IR text, in which `call gemm(...)` is the library's routine and `call with_gemm(...)` the same
/// with its rule. These are expanded: | `original`           | the call of the routine itself | | `x{i}`,
/// `a{i; j}`    | an element, from 0, whatever the increment or the layout          | | `work w[m; n]` |
/// allocates zeros, with the leading dimension `ldw`                 | | `ALL`, `TRI(u, off)` | for `blend`
/// and `inner`: everything, or a triangle, `off` diagonal | The derivative of what is only read is optional:
/// `if is_bound(xd)`. `r` is the result, and `s` is spare.
struct Row {
    const char* name;
    Family family;
    /// `n` is an integer, `t:trans` a flag, `$alpha` a real, `x(n;incx)` a vector, `a[m;n;lda]` a matrix,
    /// `#p(n)` integers, and `=` the result. `!` marks what is written.
    const char* parameters;
    const char* tangent = nullptr; ///< Ends with `original` unless it has one.
    const char* adjoint = nullptr;
    const char* composition =
        nullptr; ///< Instead of those two: the routine in terms that can be differentiated.
};

std::span<const Row> rows();
/// Routines that the bodies share.
extern const char* const helpers;

struct Parameter {
    enum class Kind { Integer, Flag, Scalar, Vector, Matrix, Pivots };
    Kind kind = Kind::Integer;
    std::string name;
    bool is_written = false;
    std::vector<std::string> details; ///< What stands in its brackets, or the name of its kind of flag.

    bool is_real() const { return kind == Kind::Scalar || kind == Kind::Vector || kind == Kind::Matrix; }
};

std::vector<Parameter> parameters_of(const Row& row);
bool is_function(const Row& row);

} // namespace ebbtide::transform::blas
