/* CBLAS by rows, and the Fortran interface. */
#include <cblas.h>

void dgesv_(int *n, int *nrhs, double *a, int *lda, int *pivots, double *b, int *ldb, int *info);
void dgemv_(const char *t, const int *m, const int *n, const double *alpha, const double *a, const int *lda,
            const double *x, const int *incx, const double *beta, double *y, const int *incy);

void f(int n, const double x[n], double y[n])
{
    double a[9], alpha = x[0], beta = 0;
    int three = 3, one = 1, pivots[3], info;
    for (int i = 0; i < n; i++) y[i] = x[i] * x[i];
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, 3, 2, 4, x[1], x, 5, x + 20, 3, x[2], y, 4);
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, 3, 2, x[3], x, 3, y + 12, 2);
    y[20] = cblas_ddot(4, x, 2, y, 1);
    for (int i = 0; i < 9; i++) a[i] = x[i] + (i % 4 ? 0 : 4);
    dgemv_("T", &three, &three, &alpha, a, &three, x + 9, &one, &beta, y + 24, &one);
    dgesv_(&three, &one, a, &three, pivots, y + 24, &three, &info);
}
