/* Logs, clocks, strings and unions among the numerics; complex numbers; threads that know their numbers. */
#include <complex.h>
#include <errno.h>
#include <math.h>
#include <omp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

typedef struct {
    char name[16];
    const char *scheme;
    FILE *log;
    union { int steps; unsigned char bytes[4]; } limit;
} options;

static int messages;
static void note(FILE *to, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    if (to) vfprintf(to, format, rest);
    va_end(rest);
    messages++;
}
static double now(void)
{
    struct timeval t;
    gettimeofday(&t, NULL);
    return t.tv_sec + 1e-6 * t.tv_usec;
}

void part_logs(int n, const double *x, double *y)
{
    options o = {.scheme = "upwind"};
    const double start = now();
    const char *quiet = getenv("NO_SUCH_VARIABLE"), *wind = strstr(o.scheme, "wind");
    o.log = fopen("/dev/null", "w");
    if (o.log == NULL) { perror("log"); exit(errno); }
    snprintf(o.name, sizeof o.name, "run %d", n);
    o.limit.steps = 2;
    o.limit.steps++;
    for (int t = 0; t < o.limit.steps; t++) {
        for (int i = 1; i < n; i++)
            y[i] += (strcmp(o.scheme, "upwind") == 0 ? x[i - 1] : 0) * x[i] * lgamma(3.5 + t) * strlen(o.name);
        note(quiet ? stderr : o.log, "%s: %g after %g s\n", o.name, y[1], now() - start);
    }
    if (wind) y[0] += x[0] * x[1];
    fclose(o.log);
}

static double complex turn(double complex z, double angle) { return z * cexp(I * angle); }

void part_complex(int n, const double *x, double *y)
{
    double complex *wave = malloc(n * sizeof *wave), sum = 0;
    for (int i = 0; i < n; i++) wave[i] = turn(x[i] + I, x[n - 1 - i]);
    for (int i = 0; i < n; i++) {
        sum += wave[i] / (2 + conj(wave[0]) * I);
        wave[i] *= csqrt(sum) + clog(wave[i]);
        __imag__ sum *= 0.5;
        y[i] += creal(wave[i]) + cimag(ctanh(sum)) * cabs(cpow(wave[i], 1.5));
    }
    free(wave);
}

void part_threads(int n, const double *x, double *y)
{
    double scratch[2 * 4];
#pragma omp parallel num_threads(4)
    {
        double *mine = scratch + 2 * omp_get_thread_num();
#pragma omp for
        for (int i = 0; i < n; i++) {
            mine[0] = sin(x[i]), mine[1] = x[i];
            y[i] += mine[0] * mine[1];
        }
    }
}

void f(int n, const double *x, double *y)
{
    if ((uintptr_t)x % 8) abort();
    for (int i = 0; i < n; i++) y[i] = 0;
    part_logs(n, x, y);
    part_complex(n, x, y);
    part_threads(n, x, y);
}
