"""Ordinary ways of writing a kernel give derivatives that pass `check`, and keep their threads."""

from project import HEAD, Project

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


class Kernels(Project):
    def check(self, name, text):
        self.assertIn("check passed", self.ebbtide("check", self.write(name, text), *HEAD))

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
