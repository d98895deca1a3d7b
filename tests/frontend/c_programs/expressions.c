/* Each `run_` function is interpreted, and must give what the C compiler's build of it gives. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef float real;
enum colour { RED, GREEN = 5, BLUE };
static const double gravity = 9.81 / 2, weights[2][3] = {{1, 2.5}, {[2] = -1.0 / 3}};
static const int halo = 2;
static const struct { double gas; int sides[2]; } air = {1.4, {3, 4}};
static double total;
static int calls;

static double next(double a) { calls++; return total += a; }

void run_integer_types(int n, const double *x, double *y)
{
    unsigned char byte = 250;
    short small = -7;
    unsigned wrap = 0;
    long long wide = 1LL << 40;
    uint64_t hash = 1469598103934665603u;
    bool flag = x[0];
    for (int i = 0; i < n; i++) byte += 3, small *= -3, wrap -= i, hash = (hash ^ i) * 1099511628211u;
    y[0] = byte, y[1] = small, y[2] = wrap, y[3] = wide / n % 1000, y[4] = hash >> 40;
    y[5] = flag + !flag * 7 + (flag++, flag);
    y[6] = -n / 5 + -n % 5 + (~n & 0xf0 | 3 << 2) + (-n >> 1); /* NOLINT(bugprone-integer-division): under test */
    y[7] = (-1 < 1u) + sizeof(real) + sizeof weights / sizeof weights[0] + BLUE + 'a'; /* NOLINT(bugprone-integer-division): under test */
    y[8] = byte++;
    y[9] = (int)(-2.7 * x[1]) + (n > 3) * 2.5;
    small /= 0.3;
    y[10] = small;
}

void run_float_rounding(int n, const double *x, double *y)
{
    real sum = 0, other = 1;
    for (int i = 0; i < n; i++) {
        sum += 0.1 * x[i];
        other = other + (real)x[i] - 0.3f * sum;
    }
    y[0] = sum, y[1] = other, y[2] = fabsf(-sum) + sqrtf(other * other) + floorf(other);
}

void run_constants(int n, const double *x, double *y)
{
    const double local[] = {0.5, 0.25 * 3}, varying[3] = {x[0], x[1]};
    static double never_written[] = {4, 5, 6};
    int grid[3][2] = {{1}, {2, 3}};
    char word[5] = "ab";
    for (int i = 0; i < n; i++)
        y[i] = gravity * weights[i % 2][i % 3] + halo * local[i % 2] + varying[i % 3] + grid[i % 3][i % 2] +
               never_written[i % 3] + air.gas * air.sides[i % 2] + word[i % 5];
}

void run_side_effects(int n, const double *x, double *y)
{
    int i = 0, j = n;
    double a, b;
    total = calls = 0;
    y[i++] = x[--j];
    y[i++] = a = b = x[j--] * 2;
    y[i] = i > 5 ? next(1) : next(2);
    if (a < 0 && next(3) > 0) y[4] = 1;
    if (a > 0 || next(4) > 0) y[5] = 2;
    a > 0 && (y[6] = next(5));
    y[7] = (a++, b -= a, a * b);
    y[8] = y[9]++;
    y[10] = ({ double t = x[3]; t * t; });
    while (j-- > 20) y[j] += calls++;
    y[11] = total, y[12] = calls, y[13] = j;
}

void run_maths(int n, const double *x, double *y)
{
    const double a = x[0], b = x[1];
    y[0] = fdim(a, b) + fdim(b, a) + fmod(-7 * a, b) + copysign(a, -b) + fma(a, b, M_PI);
    y[1] = pow(-a, 3) + pow(a, n) + pow(a, b) + __builtin_sqrt(a) + ldexp(a, 3);
    y[2] = lround(-5 * a) + rint(2.5) + round(2.5) + trunc(-3 * b) + ceil(a) + abs(-n) + labs(3L - n);
    y[3] = isnan(a) + 2 * !!isnan(a * NAN) + 4 * !!isinf(-INFINITY * a) + 8 * !!isfinite(b) + 16 * !!signbit(-a);
    y[4] = fmin(a, HUGE_VAL) + fmax(a, b) + atan2(a, -b) + hypot(a, b) + cbrt(a) + erfc(b);
}

void run_local_structs(int n, const double *x, double *y)
{
    struct state { double density, speed[2]; const double *source; } a = {x[0], {1}, x}, b;
    b = a;
    b.speed[1] = b.source[n - 1];
    struct state c = b;
    c.source++;
    y[0] = c.density + c.speed[0] * c.speed[1] + a.speed[1] + *c.source;
}
