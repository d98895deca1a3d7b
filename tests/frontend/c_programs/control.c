/* Each `run_` function is interpreted, and must give what the C compiler's build of it gives. */
#include <assert.h>
#include <stddef.h>
#include <stdio.h>

static int limit;
static int smaller(int a, int b) { return a < b ? a : b; }
static void shrink(void) { limit--; }
static double power(double a, int k) { return k == 0 ? 1 : a * power(a, k - 1); }

void run_counted_loops(int n, const double *x, double *y)
{
    int i, j;
    for (i = 0; i + 3 < n; i += 4) y[i] += x[i + 3];
    y[0] += i;
    for (i = n - 1; i >= 0; i--) y[i] += i * x[i];
    y[1] += i;
    for (i = 2; n > i; i = i + 3) y[i] *= 2;
    for (i = 0; i != n; ++i) y[i] += 1;
    for (i = 0, j = n - 1; i < smaller(n, 7); i++, j -= 2) {
        if (i == 2) continue;
        y[j] += x[i];
    }
    y[2] += i + j;
    for (i = 9; i < 3; i++) y[i] = 0;
    y[3] += i;
    for (i = 0; i < n && x[i] < 1.2; i++) y[i] -= 1;
    y[4] += i;
    while (i < n) y[i] += 3, i++;
    for (; n > 20; n--) y[n - 1] += power(x[0], n - 20);
}

void run_strides(int n, const double *x, double *y)
{
    for (int stride = 1; stride < n; stride *= 2)
        for (int i = 0; i + stride < n; i += 2 * stride) y[i] += x[i + stride];
    int back = -n / 8, k;
    for (k = n + 3; k < n; k += back) y[0] = 99;
    y[1] += k;
}

void run_unsigned_loops(int n, const double *x, double *y)
{
    const size_t count = n;
    size_t i;
    for (i = 1; i + 1 < count; i++) y[i] = x[i - 1] - x[i + 1];
    y[0] = i;
    for (i = count; i > 0; i--) y[i - 1] += i;
    for (i = count; i-- > 0;) y[i] *= x[i];
    for (i = count - n; i--;) y[0] = 99;
    y[3] += i + 2;
    for (i = count - 1; i < count; i--) y[i] += 1;
    for (i = count - 30; i < count; i++) y[0] = 99;
    for (unsigned k = 0; k < 5; k += 2) y[k + 1] += k - 1;
    for (unsigned k = 6; k >= 1; k--) y[k - 1] += k;
    for (unsigned k = 3; k--;) y[k] += 2;
    for (size_t k = 4, back = -1; k < count; k += back) y[k] += 3;
    for (int k = -1; k < count; k++) y[1] = 99;
    for (i = 0; i < (size_t)-1; i++)
        if (i == 4) break;
    y[2] += i;
}

void run_moving_bounds(int n, const double *x, double *y)
{
    int ends[1] = {n}, *alias = n > 0 ? ends : NULL, m = n;
    for (int i = 0; i < m; i++) y[i] += x[--m];
    for (int i = 0; i < ends[0]; i++) y[i] += --alias[0];
    limit = n;
    for (int i = 0; i < limit; i++) y[i] *= 2, shrink();
    for (int i = 0; i < n; i++) y[i++] += 1;
    for (int i = m++; i < n; i++) y[i] += m++;
}

void run_switches(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        switch (i % 7) {
        case 0: y[i] += 1; /* falls through */
        default: y[i] += 2;
            if (i > 10) break;
            /* falls through */
        case 2:
        case 3: y[i] *= x[i]; break;
        case 4: continue;
        case 5 ... 6: { y[i] = -1; break; }
        }
        y[i] += 0.5;
    }
}

void run_jumps(int n, const double *x, double *y)
{
    int i = 0, j;
    assert(n > 0 && x != y);
again:
    if (i == 3) goto skip;
    if (i == 9) goto done;
    y[i] = x[i];
skip:
    if (++i < n) goto again;
    y[20] = 99;
done:
    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            if (i * j > 30) goto found;
found:
    y[10] = i, y[11] = j;
    do {
        if (i % 2) continue;
        y[12] += i;
    } while (++i < 8);
    do {
        if (n > 3) break;
        printf("%d %s %g\n", n, "small", x[0]);
    } while (0);
}

void run_openmp(int n, const double *x, double *y)
{
    int i, j, last = -1;
    double t, work[2], sum = 0, peak = 0, seed = 3;
#pragma omp parallel for private(t, work, j) firstprivate(seed) reduction(+ : sum)
    for (i = 0; i < n; i++) {
        double more[2];
        for (j = 0; j < 2; j++) work[j] = more[j] = x[i] + j;
        t = work[0] * more[1];
        y[i] = t * seed;
        sum += t;
    }
    t = 7;
#pragma omp parallel private(t)
    {
#pragma omp for reduction(max : peak) lastprivate(last)
        for (i = 0; i < n; i++) {
            t = x[i];
            if (t > peak) peak = t;
            last = i;
        }
#pragma omp single
        y[0] += sum;
    }
    y[1] += t + peak + last;
}
