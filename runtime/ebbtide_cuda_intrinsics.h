/* The functions that CUDA gives device code, in plain C++. ebbtide_cuda.h includes this. */
#ifndef EBBTIDE_CUDA_INTRINSICS_H
#define EBBTIDE_CUDA_INTRINSICS_H

using std::abs;
using std::isfinite;
using std::isinf;
using std::isnan;

#define EBBTIDE_EXTREMA(A, B, T)                                                                             \
    inline T min(A a, B b) { return (T)b < (T)a ? (T)b : (T)a; }                                             \
    inline T max(A a, B b) { return (T)a < (T)b ? (T)b : (T)a; }
EBBTIDE_EXTREMA(int, int, int)
EBBTIDE_EXTREMA(int, unsigned, unsigned)
EBBTIDE_EXTREMA(unsigned, int, unsigned)
EBBTIDE_EXTREMA(unsigned, unsigned, unsigned)
EBBTIDE_EXTREMA(long, long, long)
EBBTIDE_EXTREMA(unsigned long, unsigned long, unsigned long)
EBBTIDE_EXTREMA(long long, long long, long long)

#define EBBTIDE_REAL_EXTREMA(A, B, T, LEAST, GREATEST)                                                       \
    inline T min(A a, B b) { return LEAST(a, b); }                                                           \
    inline T max(A a, B b) { return GREATEST(a, b); }
EBBTIDE_REAL_EXTREMA(float, float, float, fminf, fmaxf)
EBBTIDE_REAL_EXTREMA(double, double, double, fmin, fmax)
EBBTIDE_REAL_EXTREMA(float, double, double, fmin, fmax)
EBBTIDE_REAL_EXTREMA(double, float, double, fmin, fmax)

/* Macros, since the C library declares some of these names for its own use. */
#define __expf(x) expf(x)
#define __logf(x) logf(x)
#define __log2f(x) log2f(x)
#define __log10f(x) log10f(x)
#define __sinf(x) sinf(x)
#define __cosf(x) cosf(x)
#define __tanf(x) tanf(x)
#define __powf(x, y) powf(x, y)
#define __sincosf(x, s, c) sincosf(x, s, c)
#define rsqrt ebbtide_rsqrt
#define rsqrtf ebbtide_rsqrtf
#define sinpi(x) sin(CUDART_PI*(x))
#define cospi(x) cos(CUDART_PI*(x))
#define sinpif(x) sinf(CUDART_PI_F*(x))
#define cospif(x) cosf(CUDART_PI_F*(x))

inline double ebbtide_rsqrt(double x) { return 1 / sqrt(x); }
inline float ebbtide_rsqrtf(float x) { return 1 / sqrtf(x); }
inline float ebbtide_rsqrt(float x) { return ebbtide_rsqrtf(x); }
inline double rcbrt(double x) { return 1 / cbrt(x); }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline double norm3d(double x, double y, double z) { return sqrt(x * x + y * y + z * z); }
inline double normcdf(double x) { return 0.5 * erfc(-x / sqrt(2.0)); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline int __mul24(int a, int b) { return a * b; }
inline unsigned __umul24(unsigned a, unsigned b) { return a * b; }

#define EBBTIDE_ROUNDED(LETTER, T)                                                                           \
    inline T __##LETTER##add_rn(T a, T b) { return a + b; }                                                  \
    inline T __##LETTER##sub_rn(T a, T b) { return a - b; }                                                  \
    inline T __##LETTER##mul_rn(T a, T b) { return a * b; }                                                  \
    inline T __##LETTER##div_rn(T a, T b) { return a / b; }                                                  \
    inline T __##LETTER##rcp_rn(T a) { return 1 / a; }                                                       \
    inline T __##LETTER##sqrt_rn(T a) { return std::sqrt(a); }
EBBTIDE_ROUNDED(f, float)
EBBTIDE_ROUNDED(d, double)

template <class T> T __ldg(const T* from) { return *from; }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline unsigned __activemask() { return ~0U; }

/* Only one thread runs at a time. The marks tell Ebbtide's reader that these updates are no races. */
#define EBBTIDE_ATOMIC(NAME, UPDATE)                                                                         \
    template <class T> T NAME(T* place, typename std::common_type<T>::type value) {                          \
        __ebbtide_begin_atomic();                                                                            \
        const T old = *place;                                                                                \
        UPDATE;                                                                                              \
        __ebbtide_end_atomic();                                                                              \
        return old;                                                                                          \
    }
EBBTIDE_ATOMIC(atomicAdd, *place += value)
EBBTIDE_ATOMIC(atomicAdd_block, *place += value)
EBBTIDE_ATOMIC(atomicSub, *place += -value)
EBBTIDE_ATOMIC(atomicExch, *place = value)
EBBTIDE_ATOMIC(atomicMin, *place = value < old ? value : old)
EBBTIDE_ATOMIC(atomicMax, *place = value > old ? value : old)
EBBTIDE_ATOMIC(atomicAnd, *place &= value)
EBBTIDE_ATOMIC(atomicOr, *place |= value)
EBBTIDE_ATOMIC(atomicInc, *place = old >= value ? 0 : old + 1)

template <class T>
T atomicCAS(T* place, typename std::common_type<T>::type expected, typename std::common_type<T>::type value) {
    __ebbtide_begin_atomic();
    const T old = *place;
    if (old == expected) *place = value;
    __ebbtide_end_atomic();
    return old;
}

#define EBBTIDE_SAME_BITS(NAME, FROM, TO)                                                                    \
    inline TO NAME(FROM from) {                                                                              \
        TO to;                                                                                               \
        memcpy(&to, &from, sizeof to);                                                                       \
        return to;                                                                                           \
    }
EBBTIDE_SAME_BITS(__double_as_longlong, double, long long)
EBBTIDE_SAME_BITS(__longlong_as_double, long long, double)
EBBTIDE_SAME_BITS(__float_as_int, float, int)
EBBTIDE_SAME_BITS(__int_as_float, int, float)

inline int __syncthreads_count(int holds) {
    __shared__ int count;
    __syncthreads();
    if (threadIdx.x == 0 && threadIdx.y == 0 && threadIdx.z == 0) count = 0;
    __syncthreads();
    if (holds) atomicAdd(&count, 1);
    __syncthreads();
    return count;
}
inline int __syncthreads_or(int holds) { return __syncthreads_count(holds) != 0; }
inline int __syncthreads_and(int holds) { return __syncthreads_count(!holds) == 0; }

namespace cooperative_groups {
struct thread_block {
    unsigned thread_rank() const {
        return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    }
    unsigned size() const { return blockDim.x * blockDim.y * blockDim.z; }
    void sync() const { __syncthreads(); }
    int unused = 0; /* The reader follows a structure by its members. */
};
inline thread_block this_thread_block() { return thread_block(); }
inline void sync(const thread_block& group) { group.sync(); }
} // namespace cooperative_groups

/* A thread gets `value` from the one that is `distance` further on in its block, if there is one. */
template <class T> T ebbtide_shuffle(T value, int thread, int distance) {
    __shared__ T lanes[1024];
    lanes[thread] = value;
    __syncwarp();
    T taken = value;
    if (thread + distance < (int)(blockDim.x * blockDim.y * blockDim.z)) taken = lanes[thread + distance];
    __syncwarp();
    return taken;
}

#define EBBTIDE_SHUFFLE(NAME, DISTANCE)                                                                      \
    template <class T> T NAME##_sync(unsigned, T value, int which, int width = warpSize) {                   \
        const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;              \
        const int lane = thread % width;                                                                     \
        return ebbtide_shuffle(value, thread, DISTANCE);                                                     \
    }                                                                                                        \
    template <class T> T NAME(T value, int which, int width = warpSize) {                                    \
        return NAME##_sync(~0U, value, which, width);                                                        \
    }
EBBTIDE_SHUFFLE(__shfl, (which & (width - 1)) - lane)
EBBTIDE_SHUFFLE(__shfl_down, lane + which < width ? which : 0)
EBBTIDE_SHUFFLE(__shfl_up, lane >= which ? -which : 0)
EBBTIDE_SHUFFLE(__shfl_xor,
                (lane ^ which) < width || (thread & which) >= width ? (thread ^ which) - thread : 0)

#endif
