"""Ordinary ways of writing a kernel give derivatives that pass `check`, and keep their threads."""

import shutil
import subprocess

from project import C_KERNEL, HEAD, Project

THREAD_ARRAYS_C = """\
#include <math.h>
#include <stdlib.h>
void f(int n, const double *x, double *y)
{
    int length = n + 2;
#pragma omp parallel
    {
        double *row = calloc(length, sizeof *row);
        if (!row) exit(1);
#pragma omp for
        for (int j = 0; j < 8; j++) {
            if (j == 3) continue;
            for (int i = 0; i < n; i++) row[i + 1] = log(x[j * n + i]);
            for (int i = 0; i < n; i++) y[j * n + i] = row[i] * row[i + 2];
        }
        free(row);
    }
}
"""

THREAD_ARRAYS_FORTRAN = """\
subroutine f(n, x, y)
  integer :: n, i, j, length
  real(8) :: x(n, 8), y(n, 8)
  real(8), allocatable :: column(:)
  length = n - 1
  length = length + 1
  !$omp parallel private(column)
  allocate(column(0:length))
  !$omp do
  do j = 1, 8
    column(0) = 1
    do i = 1, n
      column(i) = sin(column(i - 1))*x(i, j)
    end do
    y(:, j) = column(n:1:-1)/size(column)
  end do
  deallocate(column)
  !$omp end parallel
end subroutine f
"""

CHOSEN_ELEMENTS = """\
subroutine f(n, x, y)
  integer :: n, place(2)
  real(8) :: x(n, 3), y(n, 3)
  real(8), allocatable :: large(:)
  large = pack(x, x > 1)
  y = unpack(large**2/sum(large), x > 1, -x)
  y(:, 1) = y(:, 1)*pack(x(:, 2), x(:, 3) < 1, x(:, 1)) + size(pack(x, .true.))
  place = findloc(x > 1.2, .true., mask=x < 1.4)
  y(1, 2) = x(place(1), place(2))**findloc([4, 7, 7], 7, dim=1)
  y(2, :) = y(2, :)*findloc(int(2*x), 2, 1)
end subroutine f
"""

SEVERAL_RESULTS = """\
#define _GNU_SOURCE
#include <math.h>
void f(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        double sine, cosine, whole;
        sincos(x[i], &sine, &cosine);
        const double fraction = modf(-3 * x[i], &whole);
        y[i] = sine * cosine * cosine + fraction * whole + remainder(x[i], 0.3 * x[0]);
    }
}
"""

SUM_OUT_OF_ORDER = """\
subroutine f(n, x, y)
  integer :: n, j
  real(8) :: x(n), y(2, 3), s, t
  s = x(1)*x(2)
  t = x(3)
  do j = 1, 3
    y(:, j) = y(:, j) + s*t
  end do
end subroutine f
"""

GHOST_CELLS = """\
#include <stdlib.h>
void f(int n, const double *x, double *y)
{
    double *u = (double *)calloc(n + 2, sizeof *u) + 1, *v = calloc(n + 2, sizeof *v);
    v++;
    for (int i = 0; i < n; i++) u[i] = x[i];
    for (int t = 0; t < 3; t++) {
        for (int i = 0; i < n; i++) v[i] = u[i] + u[i - 1] * u[i + 1] / 4;
        double *old = u;
        u = v, v = old;
    }
    for (int i = 0; i < n; i++) y[i] = u[i];
    free(u - 1);
    free(&v[-1]);
}
"""

NULLIFIED_POINTERS = """\
subroutine f(n, x, y)
  integer :: n, step
  real(8) :: x(n), y(n)
  real(8), pointer :: u(:) => null(), v(:) => null(), old(:) => null()
  allocate(u(n), v(n))
  u = x
  do step = 1, 3
    v = u*x
    old => u
    u => v
    v => old
  end do
  y = u
  deallocate(u, v)
end subroutine f
"""


class Kernels(Project):
    def check(self, name, text, **environment):
        self.assertIn("check passed", self.ebbtide("check", self.write(name, text), *HEAD, **environment))

    def remarks(self, name, text):
        return self.ebbtide("adjoint", self.write(name, text), *HEAD, "-o", name + ".out")

    def test_work_arrays_that_each_thread_allocates(self):
        for name, text, line in (("k.c", THREAD_ARRAYS_C, 11), ("k.f90", THREAD_ARRAYS_FORTRAN, 10)):
            with self.subTest(name):
                self.check(name, text)
                self.assertRegex(self.remarks(name, text), f":{line}: remark: .*reversed; parallel")

    def test_a_thread_array_that_is_filled_before_the_loop_keeps_its_values(self):
        self.check("k.c", THREAD_ARRAYS_C.replace("if (!row) exit(1);", "row[0] = x[0];"))
        filled = THREAD_ARRAYS_FORTRAN.replace("0:length)", "0:length), source=x(1, 1)")
        self.check("k.f90", filled.replace("column(0) = 1", ""))

    def test_pack_unpack_and_findloc(self):
        self.check("k.f90", CHOSEN_ELEMENTS)

    def test_maths_functions_with_several_results(self):
        self.check("k.c", SEVERAL_RESULTS)

    def test_a_sum_whose_terms_are_out_of_order_survives_the_optimiser(self):
        self.check("k.f90", SUM_OUT_OF_ORDER, FFLAGS="-O2")

    def test_pointers_past_ghost_cells(self):
        self.check("k.c", GHOST_CELLS)

    def test_saved_pointers(self):
        self.check("k.f90", NULLIFIED_POINTERS)
        self.check("k.f90", NULLIFIED_POINTERS.replace("  y = u", "  y = old"))

    def expect_no_warning(self, name, text, compiler, *flags):
        if not shutil.which(compiler):
            self.skipTest(f"{compiler} is not installed")
        self.check(name, text)
        self.ebbtide("tangent", name, *HEAD, "-o", "out")
        files = [u["file"] for u in self.manifest()["compile"] if u["file"].endswith(name[1:])]
        command = [compiler, "-fsyntax-only", "-fopenmp", *flags, *files]
        done = subprocess.run(command, cwd=self.root / "out", capture_output=True, text=True, check=True)
        self.assertEqual(done.stderr, "")

    def test_a_logical_work_array_builds_cleanly(self):
        self.expect_no_warning("k.f90", CHOSEN_ELEMENTS, "flang-new-19")

    def test_a_derivative_that_stays_the_same_builds_cleanly(self):
        text = C_KERNEL.replace(
            "y[i] = sin(x[i]) * x[i - 1];", "{ double d = x[i]; d -= rint(d); y[i] = d * d; }"
        )
        self.expect_no_warning("k.c", text, "clang-19", "-Wall")
