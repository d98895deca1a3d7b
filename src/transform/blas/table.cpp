#include "transform/blas/table.h"

#include <sstream>

namespace ebbtide::transform::blas {

const char* const helpers = R"(
# In the band lo <= j - i <= hi: c = beta*c + alpha*a, or the transpose of a. A factor of zero hides a NaN.
routine blend(m, n, lo, hi: INT, alpha: REAL, t: bool, a: REAL[*] in, lda: INT, beta: REAL, c: REAL[*], ldc: INT) LOCAL {
  for j = 0, n - 1 { for i = max(0, j - hi), min(m - 1, j - lo) {
    if beta == 0 { c{i; j} = 0 } else { c{i; j} = beta*c{i; j} }
    if alpha != 0 { if t { c{i; j} += alpha*a{j; i} } else { c{i; j} += alpha*a{i; j} } }
  } }
}
routine scale(m, n, lo, hi: INT, beta: REAL, c: REAL[*], ldc: INT) LOCAL {
  if beta != 1 { for j = 0, n - 1 { for i = max(0, j - hi), min(m - 1, j - lo) {
    if beta == 0 { c{i; j} = 0 } else { c{i; j} = beta*c{i; j} }
  } } }
}
routine inner(m, n, lo, hi: INT, a: REAL[*] in, lda: INT, c: REAL[*] in, ldc: INT) LOCAL -> r: REAL {
  r = 0
  for j = 0, n - 1 { for i = max(0, j - hi), min(m - 1, j - lo) { if c{i; j} != 0 { r += a{i; j}*c{i; j} } } }
}
routine rescale(n: INT, beta: REAL, y: REAL[*], incy: INT) LOCAL {
  if beta != 1 { for i = 0, n - 1 { if beta == 0 { y[i*abs(incy)] = 0 } else { y[i*abs(incy)] = beta*y[i*abs(incy)] } } }
}
# From the tangent of A to that of its factors `a`: F = inv(L) P dA inv(U) splits into inv(L) dL and dU inv(U).
routine factor_forwards(n: INT, a: REAL[*] in, ad: REAL[*], lda: INT, p: INT[*] in) LOCAL {
  call laswp(n, ad, lda, 1, n, p, 1)
  call trsm(false, false, false, true, n, n, 1, a, lda, ad, lda)
  call trsm(true, true, false, false, n, n, 1, a, lda, ad, lda)
  work w[n; n]
  call blend(n, n, TRI(true, false), 1, false, ad, lda, 0, w, ldw)
  call scale(n, n, TRI(true, false), 0, ad, lda)
  call trmm(false, false, false, true, n, n, 1, a, lda, ad, lda)
  call trmm(true, true, false, false, n, n, 1, a, lda, w, ldw)
  call blend(n, n, ALL, 1, false, w, ldw, 1, ad, lda)
  free w pooled
}
routine factor_backwards(n: INT, a: REAL[*] in, ab: REAL[*], lda: INT, p: INT[*] in) LOCAL {
  work w[n; n]
  call blend(n, n, TRI(true, false), 1, false, ab, lda, 0, w, ldw)
  call scale(n, n, TRI(true, false), 0, ab, lda)
  call trmm(false, false, true, true, n, n, 1, a, lda, ab, lda)
  call trmm(true, true, true, false, n, n, 1, a, lda, w, ldw)
  call blend(n, n, TRI(true, false), 1, false, w, ldw, 0, ab, lda)
  free w pooled
  call trsm(true, true, true, false, n, n, 1, a, lda, ab, lda)
  call trsm(false, false, true, true, n, n, 1, a, lda, ab, lda)
  call laswp(n, ab, lda, 1, n, p, -1)
}
)";

namespace {

constexpr Row table[] = {
    {"axpy", Family::Vectors, "n $alpha x(n;incx) incx !y(n;incy) incy",
     R"(if is_bound(xd) { call axpy(n, alpha, xd, incx, yd, incy) }
        if alphad != 0 { call axpy(n, alphad, x, incx, yd, incy) })",
     R"(if is_bound(alphab) { s = call dot(n, x, incx, yb, incy); alphab += s }
        if is_bound(xb) { call axpy(n, alpha, yb, incy, xb, incx) })"},
    {"scal", Family::Vectors, "n $alpha !x(n;incx) incx",
     R"(call scal(n, alpha, xd, incx)
        if alphad != 0 && incx > 0 { call axpy(n, alphad, x, incx, xd, incx) })",
     R"(if is_bound(alphab) && incx > 0 { s = call dot(n, x, incx, xb, incx); alphab += s }
        call scal(n, alpha, xb, incx))"},
    {"copy", Family::Vectors, "n x(n;incx) incx !y(n;incy) incy",
     "if is_bound(xd) { call copy(n, xd, incx, yd, incy) } else { call rescale(n, 0, yd, incy) }",
     R"(if is_bound(xb) { call axpy(n, 1, yb, incy, xb, incx) }
        call rescale(n, 0, yb, incy))"},
    {"swap", Family::Vectors, "n !x(n;incx) incx !y(n;incy) incy", "call swap(n, xd, incx, yd, incy)",
     "call swap(n, xb, incx, yb, incy)"},
    {"dot", Family::Vectors, "n x(n;incx) incx y(n;incy) incy =",
     R"(if is_bound(xd) { s = call dot(n, xd, incx, y, incy); rd += s }
        if is_bound(yd) { s = call dot(n, x, incx, yd, incy); rd += s })",
     R"(if is_bound(xb) { call axpy(n, rb, y, incy, xb, incx) }
        if is_bound(yb) { call axpy(n, rb, x, incx, yb, incy) })"},
    {"nrm2", Family::Vectors, "n x(n;incx) incx =",
     R"(original
        if is_bound(xd) && r > 0 { s = call dot(n, x, incx, xd, incx); rd = s/r })",
     R"(original
        if is_bound(xb) && r > 0 { call axpy(n, rb/r, x, incx, xb, incx) })"},
    {"asum", Family::Vectors, "n x(n;incx) incx =",
     "if is_bound(xd) && incx > 0 { for i = 0, n - 1 { rd += select(x{i} < 0, -xd{i}, xd{i}) } }",
     "if is_bound(xb) && incx > 0 { for i = 0, n - 1 { xb{i} += select(x{i} < 0, -rb, rb) } }"},

    {"gemv", Family::Matrices,
     "t:trans m n $alpha a[m;n;lda] lda x(select(t,m,n);incx) incx $beta !y(select(t,n,m);incy) incy",
     R"(if m > 0 && n > 0 {
          call rescale(select(t, n, m), beta, yd, incy)
          if betad != 0 { call axpy(select(t, n, m), betad, y, incy, yd, incy) }
          if alphad != 0 { call gemv(t, m, n, alphad, a, lda, x, incx, 1, yd, incy) }
          if is_bound(ad) { call gemv(t, m, n, alpha, ad, lda, x, incx, 1, yd, incy) }
          if is_bound(xd) { call gemv(t, m, n, alpha, a, lda, xd, incx, 1, yd, incy) }
        })",
     R"(if m > 0 && n > 0 {
          if is_bound(alphab) {
            work w[m + n; 1]
            call gemv(t, m, n, 1, a, lda, x, incx, 0, w, 1)
            s = call dot(select(t, n, m), w, 1, yb, incy); alphab += s
            free w pooled
          }
          if is_bound(ab) {
            if t { call ger(m, n, alpha, x, incx, yb, incy, ab, lda) } else { call ger(m, n, alpha, yb, incy, x, incx, ab, lda) }
          }
          if is_bound(xb) { call gemv(!t, m, n, alpha, a, lda, yb, incy, 1, xb, incx) }
          if is_bound(betab) { s = call dot(select(t, n, m), y, incy, yb, incy); betab += s }
          call rescale(select(t, n, m), beta, yb, incy)
        })"},
    {"symv", Family::Matrices, "u:upper n $alpha a[n;n;lda] lda x(n;incx) incx $beta !y(n;incy) incy",
     R"(call rescale(n, beta, yd, incy)
        if betad != 0 { call axpy(n, betad, y, incy, yd, incy) }
        if alphad != 0 { call symv(u, n, alphad, a, lda, x, incx, 1, yd, incy) }
        if is_bound(ad) { call symv(u, n, alpha, ad, lda, x, incx, 1, yd, incy) }
        if is_bound(xd) { call symv(u, n, alpha, a, lda, xd, incx, 1, yd, incy) })",
     R"(if is_bound(alphab) {
          work w[n; 1]
          call symv(u, n, 1, a, lda, x, incx, 0, w, 1)
          s = call dot(n, w, 1, yb, incy); alphab += s
          free w pooled
        }
        if is_bound(ab) {
          call syr2(u, n, alpha, x, incx, yb, incy, ab, lda)
          for i = 0, n - 1 { ab{i; i} += -alpha*x{i}*yb{i} }
        }
        if is_bound(xb) { call symv(u, n, alpha, a, lda, yb, incy, 1, xb, incx) }
        if is_bound(betab) { s = call dot(n, y, incy, yb, incy); betab += s }
        call rescale(n, beta, yb, incy))"},
    {"ger", Family::Matrices, "m n $alpha x(m;incx) incx y(n;incy) incy !a[m;n;lda] lda",
     R"(if alphad != 0 { call ger(m, n, alphad, x, incx, y, incy, ad, lda) }
        if is_bound(xd) { call ger(m, n, alpha, xd, incx, y, incy, ad, lda) }
        if is_bound(yd) { call ger(m, n, alpha, x, incx, yd, incy, ad, lda) })",
     R"(if is_bound(alphab) { for j = 0, n - 1 { for i = 0, m - 1 { alphab += ab{i; j}*x{i}*y{j} } } }
        if is_bound(xb) { call gemv(false, m, n, alpha, ab, lda, y, incy, 1, xb, incx) }
        if is_bound(yb) { call gemv(true, m, n, alpha, ab, lda, x, incx, 1, yb, incy) })"},
    {"trmv", Family::Matrices, "u:upper t:trans e:unit n a[n;n;lda] lda !x(n;incx) incx",
     R"(call trmv(u, t, e, n, a, lda, xd, incx)
        if is_bound(ad) { TRIANGLE { xd{select(t, j, i)} += ad{i; j}*x{select(t, i, j)} } } })",
     R"(if is_bound(ab) { TRIANGLE { ab{i; j} += xb{select(t, j, i)}*x{select(t, i, j)} } } }
        call trmv(u, !t, e, n, a, lda, xb, incx))"},
    {"trsv", Family::Matrices, "u:upper t:trans e:unit n a[n;n;lda] lda !x(n;incx) incx",
     R"(original
        if is_bound(ad) { TRIANGLE { xd{select(t, j, i)} += -ad{i; j}*x{select(t, i, j)} } } }
        call trsv(u, t, e, n, a, lda, xd, incx))",
     R"(call trsv(u, !t, e, n, a, lda, xb, incx)
        if is_bound(ab) {
          original
          TRIANGLE { ab{i; j} += -xb{select(t, j, i)}*x{select(t, i, j)} } }
        })"},

    {"gemm", Family::Matrices,
     "ta:trans tb:trans m n k $alpha a[select(ta,k,m);select(ta,m,k);lda] lda "
     "b[select(tb,n,k);select(tb,k,n);ldb] ldb "
     "$beta !c[m;n;ldc] ldc",
     R"(call blend(m, n, ALL, betad, false, c, ldc, beta, cd, ldc)
        if alphad != 0 { call gemm(ta, tb, m, n, k, alphad, a, lda, b, ldb, 1, cd, ldc) }
        if is_bound(ad) { call gemm(ta, tb, m, n, k, alpha, ad, lda, b, ldb, 1, cd, ldc) }
        if is_bound(bd) { call gemm(ta, tb, m, n, k, alpha, a, lda, bd, ldb, 1, cd, ldc) })",
     R"(if is_bound(alphab) {
          work w[m; n]
          call gemm(ta, tb, m, n, k, 1, a, lda, b, ldb, 0, w, ldw)
          s = call inner(m, n, ALL, w, ldw, cb, ldc); alphab += s
          free w pooled
        }
        if is_bound(ab) {
          if ta { call gemm(tb, true, k, m, n, alpha, b, ldb, cb, ldc, 1, ab, lda) }
          else { call gemm(false, !tb, m, k, n, alpha, cb, ldc, b, ldb, 1, ab, lda) }
        }
        if is_bound(bb) {
          if tb { call gemm(true, ta, n, k, m, alpha, cb, ldc, a, lda, 1, bb, ldb) }
          else { call gemm(!ta, false, k, n, m, alpha, a, lda, cb, ldc, 1, bb, ldb) }
        }
        if is_bound(betab) { s = call inner(m, n, ALL, c, ldc, cb, ldc); betab += s }
        call scale(m, n, ALL, beta, cb, ldc))"},
    {"symm", Family::Matrices,
     "h:right u:upper m n $alpha a[select(h,n,m);select(h,n,m);lda] lda b[m;n;ldb] ldb $beta !c[m;n;ldc] ldc",
     R"(call blend(m, n, ALL, betad, false, c, ldc, beta, cd, ldc)
        if alphad != 0 { call symm(h, u, m, n, alphad, a, lda, b, ldb, 1, cd, ldc) }
        if is_bound(ad) { call symm(h, u, m, n, alpha, ad, lda, b, ldb, 1, cd, ldc) }
        if is_bound(bd) { call symm(h, u, m, n, alpha, a, lda, bd, ldb, 1, cd, ldc) })",
     R"(if is_bound(alphab) {
          work v[m; n]
          call symm(h, u, m, n, 1, a, lda, b, ldb, 0, v, ldv)
          s = call inner(m, n, ALL, v, ldv, cb, ldc); alphab += s
          free v pooled
        }
        if is_bound(ab) {
          k = select(h, n, m)
          work w[k; k]
          call gemm(h, !h, k, k, select(h, m, n), alpha, cb, ldc, b, ldb, 0, w, ldw)
          call blend(k, k, TRI(u, false), 1, false, w, ldw, 1, ab, lda)
          call blend(k, k, TRI(u, true), 1, true, w, ldw, 1, ab, lda)
          free w pooled
        }
        if is_bound(bb) { call symm(h, u, m, n, alpha, a, lda, cb, ldc, 1, bb, ldb) }
        if is_bound(betab) { s = call inner(m, n, ALL, c, ldc, cb, ldc); betab += s }
        call scale(m, n, ALL, beta, cb, ldc))"},
    {"syrk", Family::Matrices,
     "u:upper t:trans n k $alpha a[select(t,k,n);select(t,n,k);lda] lda $beta !c[n;n;ldc] ldc",
     R"(call blend(n, n, TRI(u, false), betad, false, c, ldc, beta, cd, ldc)
        if alphad != 0 { call syrk(u, t, n, k, alphad, a, lda, 1, cd, ldc) }
        if is_bound(ad) { call syr2k(u, t, n, k, alpha, a, lda, ad, lda, 1, cd, ldc) })",
     R"(work w[n; n]
        if is_bound(alphab) {
          call syrk(u, t, n, k, 1, a, lda, 0, w, ldw)
          s = call inner(n, n, TRI(u, false), w, ldw, cb, ldc); alphab += s
        }
        if is_bound(ab) {
          call blend(n, n, TRI(u, false), 1, false, cb, ldc, 0, w, ldw)
          call scale(n, n, 0, 0, 2, w, ldw)
          call symm(t, u, select(t, k, n), select(t, n, k), alpha, w, ldw, a, lda, 1, ab, lda)
        }
        free w pooled
        if is_bound(betab) { s = call inner(n, n, TRI(u, false), c, ldc, cb, ldc); betab += s }
        call scale(n, n, TRI(u, false), beta, cb, ldc))"},
    {"trmm", Family::Matrices,
     "h:right u:upper t:trans e:unit m n $alpha a[select(h,n,m);select(h,n,m);lda] lda !b[m;n;ldb] ldb",
     R"(call blend(m, n, ALL, alphad, false, b, ldb, alpha, bd, ldb)
        call trmm(h, u, t, e, m, n, 1, a, lda, bd, ldb)
        if is_bound(ad) {
          k = select(h, n, m)
          work w[k; k]
          call blend(k, k, TRI(u, e), 1, false, ad, lda, 0, w, ldw)
          if h { call gemm(false, t, m, n, n, alpha, b, ldb, w, ldw, 1, bd, ldb) }
          else { call gemm(t, false, m, n, m, alpha, w, ldw, b, ldb, 1, bd, ldb) }
          free w pooled
        })",
     R"(if is_bound(ab) {
          k = select(h, n, m)
          work w[k; k]
          call gemm(h, !h, k, k, select(h, m, n), alpha, bb, ldb, b, ldb, 0, w, ldw)
          call blend(k, k, TRI(u, e), 1, t != h, w, ldw, 1, ab, lda)
          free w pooled
        }
        call trmm(h, u, !t, e, m, n, 1, a, lda, bb, ldb)
        if is_bound(alphab) { s = call inner(m, n, ALL, b, ldb, bb, ldb); alphab += s }
        call scale(m, n, ALL, alpha, bb, ldb))"},
    {"trsm", Family::Matrices,
     "h:right u:upper t:trans e:unit m n $alpha a[select(h,n,m);select(h,n,m);lda] lda !b[m;n;ldb] ldb",
     R"(call blend(m, n, ALL, alphad, false, b, ldb, alpha, bd, ldb)
        original
        if is_bound(ad) {
          k = select(h, n, m)
          work w[k; k]
          call blend(k, k, TRI(u, e), 1, false, ad, lda, 0, w, ldw)
          if h { call gemm(false, t, m, n, n, -1, b, ldb, w, ldw, 1, bd, ldb) }
          else { call gemm(t, false, m, n, m, -1, w, ldw, b, ldb, 1, bd, ldb) }
          free w pooled
        }
        call trsm(h, u, t, e, m, n, 1, a, lda, bd, ldb))",
     R"(call trsm(h, u, !t, e, m, n, 1, a, lda, bb, ldb)
        if is_bound(alphab) { s = call inner(m, n, ALL, b, ldb, bb, ldb); alphab += s }
        if is_bound(ab) {
          original
          k = select(h, n, m)
          work w[k; k]
          call gemm(h, !h, k, k, select(h, m, n), -1, bb, ldb, b, ldb, 0, w, ldw)
          call blend(k, k, TRI(u, e), 1, t != h, w, ldw, 1, ab, lda)
          free w pooled
        }
        call scale(m, n, ALL, alpha, bb, ldb))"},

    {"laswp", Family::Lapack, "n !a[*] lda k1 k2 #p(*) incp", "call laswp(n, ad, lda, k1, k2, p, incp)",
     "call laswp(n, ab, lda, k1, k2, p, -incp)"},
    {"gesv", Family::Lapack, "n k !a[n;n;lda] lda !#p(n) !b[n;k;ldb] ldb !info",
     R"(original
        if info == 0 {
          call gemm(false, false, n, k, n, -1, ad, lda, b, ldb, 1, bd, ldb)
          call getrs(false, n, k, a, lda, p, bd, ldb, &info)
          call factor_forwards(n, a, ad, lda, p)
        })",
     R"(original
        if info == 0 {
          call getrs(true, n, k, a, lda, p, bb, ldb, &info)
          # Seldom does anything depend on the factors.
          s = call inner(n, n, ALL, ab, lda, ab, lda)
          if s != 0 { call factor_backwards(n, a, ab, lda, p) }
          call gemm(false, true, n, n, k, -1, bb, ldb, b, ldb, 1, ab, lda)
        })"},
    {"getrf", Family::Lapack, "m n !a[m;n;lda] lda !#p(n) !info",
     "original\nif info == 0 { call factor_forwards(n, a, ad, lda, p) }",
     "original\nif info == 0 { call factor_backwards(n, a, ab, lda, p) }"},
    {"getrs", Family::Lapack, "t:trans n k a[n;n;lda] lda #p(n) !b[n;k;ldb] ldb !info", nullptr, nullptr,
     R"(info = 0
        if !t { call with_laswp(k, b, ldb, 1, n, p, 1) }
        call with_trsm(false, t, t, !t, n, k, 1, a, lda, b, ldb)
        call with_trsm(false, !t, t, t, n, k, 1, a, lda, b, ldb)
        if t { call with_laswp(k, b, ldb, 1, n, p, -1) })"},
    {"getri", Family::Lapack, "n !a[n;n;lda] lda #p(n) !v(1;1) lv !info", nullptr, nullptr,
     R"(info = 0
        v[0] = REAL(max(1, n))
        if lv != -1 { for i = 0, n - 1 { if a{i; i} == 0 && info == 0 { info = i + 1 } } }
        if lv != -1 && info == 0 {
          work w[n; n]
          for i = 0, n - 1 { w{i; i} = 1 }
          call with_getrs(false, n, n, a, lda, p, w, ldw, &info)
          for j = 0, n - 1 { for i = 0, n - 1 { a{i; j} = w{i; j} } }
          free w pooled
        })"},
    // With A = L L', F = inv(L) dA inv(L') and dL = L tril(F) with half the diagonal. An upper factor is L'.
    {"potrf", Family::Lapack, "u:upper n !a[n;n;lda] lda !info",
     R"(original
        if info == 0 {
          work w[n; n]
          call blend(n, n, TRI(u, false), 1, false, ad, lda, 0, w, ldw)
          call blend(n, n, TRI(!u, true), 1, true, ad, lda, 0, w, ldw)
          call trsm(false, u, u, false, n, n, 1, a, lda, w, ldw)
          call trsm(true, u, !u, false, n, n, 1, a, lda, w, ldw)
          call scale(n, n, TRI(true, true), 0, w, ldw)
          call scale(n, n, 0, 0, 0.5, w, ldw)
          call trmm(false, u, u, false, n, n, 1, a, lda, w, ldw)
          call blend(n, n, TRI(u, false), 1, u, w, ldw, 0, ad, lda)
          free w pooled
        })",
     R"(original
        if info == 0 {
          work w[n; n]
          call blend(n, n, TRI(false, false), 1, u, ab, lda, 0, w, ldw)
          call trmm(false, u, !u, false, n, n, 1, a, lda, w, ldw)
          call scale(n, n, TRI(true, true), 0, w, ldw)
          call scale(n, n, 0, 0, 0.5, w, ldw)
          call trsm(true, u, u, false, n, n, 1, a, lda, w, ldw)
          call trsm(false, u, !u, false, n, n, 1, a, lda, w, ldw)
          call blend(n, n, TRI(u, false), 1, false, w, ldw, 0, ab, lda)
          call blend(n, n, TRI(u, true), 1, true, w, ldw, 1, ab, lda)
          free w pooled
        })"},
    {"potrs", Family::Lapack, "u:upper n k a[n;n;lda] lda !b[n;k;ldb] ldb !info", nullptr, nullptr,
     R"(info = 0
        call with_trsm(false, u, u, false, n, k, 1, a, lda, b, ldb)
        call with_trsm(false, u, !u, false, n, k, 1, a, lda, b, ldb))"},
    {"posv", Family::Lapack, "u:upper n k !a[n;n;lda] lda !b[n;k;ldb] ldb !info", nullptr, nullptr,
     R"(call with_potrf(u, n, a, lda, &info)
        if info == 0 { call with_potrs(u, n, k, a, lda, b, ldb, &info) })"},
    // Elimination with row exchanges, which leave a second upper diagonal in `dl`.
    {"gtsv", Family::Lapack, "n k !dl(n-1;1) !dm(n;1) !du(n-1;1) !b[n;k;ldb] ldb !info", nullptr, nullptr,
     R"(info = 0
        for i = 0, n - 2 {
          if abs(dm[i]) < abs(dl[i]) {
            r = dm[i]/dl[i]
            dm[i] = dl[i]
            s = dm[i + 1]
            dm[i + 1] = du[i] - r*s
            du[i] = s
            if i < n - 2 { dl[i] = du[i + 1]; du[i + 1] = -r*dl[i] }
            for j = 0, k - 1 { s = b{i; j}; b{i; j} = b{i + 1; j}; b{i + 1; j} = s - r*b{i; j} }
          } else if dm[i] != 0 {
            r = dl[i]/dm[i]
            dm[i + 1] += -r*du[i]
            if i < n - 2 { dl[i] = 0 }
            for j = 0, k - 1 { b{i + 1; j} += -r*b{i; j} }
          }
        }
        for i = n - 1, 0, -1 { if dm[i] == 0 { info = i + 1 } }
        if info == 0 { for j = 0, k - 1 { for i = n - 1, 0, -1 {
          s = b{i; j}
          if i < n - 1 { s += -du[i]*b{i + 1; j} }
          if i < n - 2 { s += -dl[i]*b{i + 2; j} }
          b{i; j} = s/dm[i]
        } } })"},

    // The rules above call these.
    {"syr2", Family::Matrices, "u:upper n $alpha x(n;incx) incx y(n;incy) incy !a[n;n;lda] lda"},
    {"syr2k", Family::Matrices, "u:upper t:trans n k $alpha a[*] lda b[*] ldb $beta !c[*] ldc"},
};

Parameter parse_parameter(std::string word) {
    using Kind = Parameter::Kind;
    Parameter parameter;
    const auto take = [&](char mark) { return word.starts_with(mark) && !word.erase(0, 1).empty(); };
    parameter.is_written = take('!');
    const bool is_scalar = take('$');
    const bool holds_pivots = take('#');
    const std::size_t open = word.find_first_of(":([");
    parameter.name = word.substr(0, open);
    if (open == std::string::npos) {
        parameter.kind = is_scalar ? Kind::Scalar : Kind::Integer;
        return parameter;
    }
    parameter.kind = word[open] == ':'   ? Kind::Flag
                     : holds_pivots      ? Kind::Pivots
                     : word[open] == '(' ? Kind::Vector
                                         : Kind::Matrix;
    if (parameter.kind != Kind::Flag) word.pop_back();
    std::istringstream details(word.substr(open + 1));
    for (std::string detail; std::getline(details, detail, ';');) parameter.details.push_back(detail);
    return parameter;
}

} // namespace

std::span<const Row> rows() { return table; }

std::vector<Parameter> parameters_of(const Row& row) {
    std::vector<Parameter> parameters;
    std::istringstream words(row.parameters);
    for (std::string word; words >> word;)
        if (word != "=") parameters.push_back(parse_parameter(word));
    return parameters;
}

bool is_function(const Row& row) { return std::string_view(row.parameters).ends_with('='); }

} // namespace ebbtide::transform::blas
