/* Each `run_` function is interpreted, and must give what the C compiler's build of it gives. */
#include <stdlib.h>
#include <string.h>

static double *cache;

static void swap(double **a, double **b) { double *t = *a; *a = *b; *b = t; }
static void twice(double *a) { *a *= 2; }
static double *middle(double *a, int n) { return a + n / 2; }
static void release(double *a) { free(a); }
static void *checked(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory) abort();
    return memory;
}
static double dot(int n, const double *a, const double *b)
{
    double sum = 0;
    while (n--) sum += *a++ * *b++;
    return sum;
}
static void transpose(int n, int m, double a[n][m], double (*b)[n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) b[j][i] = a[i][j];
    n = 0;
    a[1][1] = n;
}
static double hinted(int n, const double a[2]) { return a[n - 1]; }
static double scaled(double a, const double *optional)
{
    twice(&a);
    return optional ? a * *optional : a;
}

static double by_rows(int n, int m, const double a[n][m], const double (*b)[2])
{
    double sum = 0;
    for (int j = 1; j < n; j++) {
        const double *row = a[j];
        for (int i = 0; i < m; i++) sum += row[i] * row[i - m];
    }
    for (const double *p = &a[1][1]; p < a[n - 1]; p++) sum += *p * (*b++)[1];
    return sum;
}

void run_inductions(int n, const double *x, double *y)
{
    int k = 0, odd = 0, stride = n / 12;
    y[n - 1] = by_rows(4, 3, (const double(*)[3])x, (const double(*)[2])x);
    for (int j = 3; j > 0; j--)
        for (int i = 1; i < 4; i++, k += stride) {
            *y++ = x[k] + odd;
            if (i % 2) odd++;
            *y++ = x[++k % n];
            k--;
        }
    for (int i = n; i < 0; i++) k++;
    for (int i = 0; i < 4; i++) {
        if (i == 1) continue;
        k++;
    }
    *y = k;
}

void run_walking(int n, const double *x, double *y)
{
    const double *p, *end = x + n;
    double *out = y;
    for (p = x; p < end; p += 2) *out++ = p[0] * p[1];
    y[n - 1] = out - y;
    y[n - 2] = dot(n - 1, x, x + 1) + p[-1] + hinted(n, x);
    for (double *q = &y[5]; q != y; --q) q[0] += q[-1];
}

void run_swaps(int n, const double *x, double *y)
{
    double *a = calloc(n, sizeof *a), *b = checked(sizeof(double) * n), *first = a;
    for (int t = 0; t < 3; t++) {
        const double *row = a + t;
        for (int i = 0; i < n; i++) b[i] = x[i] + (i < n - t ? row[i] : 0);
        swap(&a, &b);
    }
    double *chosen = x[0] > 9 ? a : b;
    y[0] = a[3], y[1] = b[4], y[2] = first[5], y[3] = *middle(chosen, n);
    free(a);
    release(b);
}

void run_base_moves_on(int n, const double *x, double *y)
{
    const double *base = n > 1 ? x : y;
    const double *kept = base + 1;
    base = y;
    y[0] = *kept + *base;
}

void run_grids(int n, const double *x, double *y)
{
    int rows = 2;
    rows++;
    double a[rows][n / 3], b[n / 3][3], fixed[2][3];
    rows = 100;
    memcpy(a, x, sizeof a);
    transpose(3, n / 3, a, b);
    memset(fixed, 0, sizeof fixed);
    memcpy(fixed[1], &b[2][0], 3 * sizeof(double));
    double (*heap)[4] = malloc(sizeof(double[n][4]));
    for (int i = 0; i < 4 * n; i++) heap[i / 4][i % 4] = i;
    for (int i = 0; i < 6; i++) y[i] = ((double *)fixed)[i] + (&b[0][0])[i + 7] + a[1][i] + heap[i][3];
    y[6] = dot(3, b[1], *b) + sizeof a[0];
    free(heap);
}

void run_bytes(int n, const double *x, double *y)
{
    int marks[n];
    double *aligned;
    memset(marks, -1, n * sizeof(int));
    if (posix_memalign((void **)&aligned, 64, (n + 2) * sizeof(double))) return;
    memcpy(aligned, x, 8L * n);
    memmove(aligned + 2, aligned, n * sizeof *x);
    memmove(aligned, aligned + 1, 5 * sizeof *x);
    for (int i = 0; i < n; i++) y[i] = aligned[i] * marks[i];
    free(aligned);
}

void run_null_and_addresses(int n, const double *x, double *y)
{
    double gain = x[0], *p = &gain;
    twice(p);
    if (cache == NULL) cache = calloc(n, sizeof *cache);
    cache[1] = gain;
    y[0] = scaled(gain, NULL) + scaled(cache[1], x + 2);
    free(cache);
    cache = 0;
    y[1] = !cache;
}

void run_arrays_freed_on_every_way_out(int n, const double *x, double *y)
{
    for (int k = 1; k < n; k++) {
        double work[k];
        work[k - 1] = x[k];
        if (k == 2) continue;
        if (k == 5) break;
        y[k] = work[k - 1];
    }
    for (int k = 1;; k++) {
        double work[k];
        work[0] = k;
        if (k == 3) goto next;
        y[10] += work[0];
    }
next:
    for (int k = 1;; k++) {
        double work[k];
        y[11] = work[0] = k;
        if (k == 3) return;
    }
}
