// Complex arithmetic, written out on the real and imaginary parts.
#pragma once

#include "frontend/fortran/lowering.h"

namespace ebbtide::frontend::fortran {

/// Both have one real type.
struct Parts {
    Expr re, im;
};

/// Each may append statements, which hold values that it needs twice.
class ComplexArithmetic {
public:
    explicit ComplexArithmetic(Context& context) : context_(context) {}

    static Parts add(const Parts& a, const Parts& b);
    static Parts negate(const Parts& a);
    static Parts conjugate(const Parts& a);
    static Expr modulus(const Parts& a);
    Parts multiply(const Parts& a, const Parts& b) const;
    Parts divide(const Parts& a, const Parts& b) const;
    Parts power(const Parts& base, const Parts& exponent) const;
    Parts whole_power(const Parts& base, const Expr& exponent) const;
    static bool has_function(std::string_view name);
    /// Under its generic name.
    Parts function(std::string_view name, const Parts& argument) const;
    /// In variables, unless it is that simple already.
    Parts held(const Parts& a) const;

private:
    Expr held(const Expr& value, const char* name) const;
    Parts square_root(const Parts& z) const;

    Context& context_;
};

} // namespace ebbtide::frontend::fortran
