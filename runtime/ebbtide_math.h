/* <math.h>, with glibc's vector versions made known to GCC without -ffast-math.
 * GCC needs -fno-math-errno -fno-trapping-math to use them; Clang finds them with -fveclib=libmvec. */
#ifndef EBBTIDE_MATH_H
#define EBBTIDE_MATH_H

#include <math.h>

#if defined __GLIBC__ && defined __x86_64__ && __GNUC__ >= 6 && !defined __clang__ &&                        \
    !defined __FAST_MATH__ && !defined __cplusplus
#define EBBTIDE_VECTOR __attribute__((__simd__("notinbranch")))
#define EBBTIDE_UNARY(NAME)                                                                                  \
    EBBTIDE_VECTOR double(NAME)(double);                                                                     \
    EBBTIDE_VECTOR float(NAME##f)(float)
#define EBBTIDE_BINARY(NAME)                                                                                 \
    EBBTIDE_VECTOR double(NAME)(double, double);                                                             \
    EBBTIDE_VECTOR float(NAME##f)(float, float)

#if __GLIBC_PREREQ(2, 22)
EBBTIDE_UNARY(sin);
EBBTIDE_UNARY(cos);
EBBTIDE_UNARY(exp);
EBBTIDE_UNARY(log);
EBBTIDE_BINARY(pow);
/* GCC joins sin(x) and cos(x) into a sincos that it cannot vectorise, unless one has another name. */
EBBTIDE_VECTOR __attribute__((__const__, __nothrow__)) double ebbtide_cos(double) __asm__("cos");
EBBTIDE_VECTOR __attribute__((__const__, __nothrow__)) float ebbtide_cosf(float) __asm__("cosf");
#define EBBTIDE_HAS_VECTOR_COS
#endif

#if __GLIBC_PREREQ(2, 35)
EBBTIDE_UNARY(tan);
EBBTIDE_UNARY(asin);
EBBTIDE_UNARY(acos);
EBBTIDE_UNARY(atan);
EBBTIDE_UNARY(sinh);
EBBTIDE_UNARY(cosh);
EBBTIDE_UNARY(tanh);
EBBTIDE_UNARY(asinh);
EBBTIDE_UNARY(acosh);
EBBTIDE_UNARY(atanh);
EBBTIDE_UNARY(exp2);
EBBTIDE_UNARY(expm1);
EBBTIDE_UNARY(log2);
EBBTIDE_UNARY(log10);
EBBTIDE_UNARY(log1p);
EBBTIDE_UNARY(cbrt);
EBBTIDE_UNARY(erf);
EBBTIDE_UNARY(erfc);
EBBTIDE_BINARY(atan2);
EBBTIDE_BINARY(hypot);
#endif
#endif

#ifndef EBBTIDE_HAS_VECTOR_COS
#define ebbtide_cos cos
#define ebbtide_cosf cosf
#endif

/* fmin and fmax in a form that vectorises. They too prefer a number to a NaN. */
static inline double ebbtide_fmin(double a_, double b_) { return ((a_ < b_) | (b_ != b_)) ? a_ : b_; }
static inline double ebbtide_fmax(double a_, double b_) { return ((a_ > b_) | (b_ != b_)) ? a_ : b_; }
static inline float ebbtide_fminf(float a_, float b_) { return ((a_ < b_) | (b_ != b_)) ? a_ : b_; }
static inline float ebbtide_fmaxf(float a_, float b_) { return ((a_ > b_) | (b_ != b_)) ? a_ : b_; }

#endif
