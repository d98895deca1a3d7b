"""Programs with enough files and routines to be read, transformed and printed on several cores."""

import os

from project import HEAD, Project

COUNT = 10

C_PART = """\
#include <math.h>
static double gain = 0.{k};
void part_{k}(int n, const double *x, double *y)
{{
    double flux[n];
    for (int i = 1; i < n; i++)
        flux[i] = sin(x[i] - x[i - 1]) * y[i];
    for (int i = 2; i < n; i++)
        y[i] += gain * flux[i] * flux[i - 1];
}}
"""

FORTRAN_PART = """\
module module_{k}
  real(8), private :: gain = 0.{k}d0
contains
  subroutine part_{k}(n, x, y)
    real(8) :: x(n), y(n), flux(n)
    flux(2:) = sin(x(2:) - x(:n - 1))*y(2:)
    y(3:) = y(3:) + gain*flux(3:)*flux(2:n - 1)
  end subroutine
end module
"""


def each(text):
    return "".join(text.format(k=k) for k in range(COUNT))


class ManyRoutines(Project):
    def generate(self, files, folder):
        for mode in ("tangent", "adjoint"):
            self.ebbtide(mode, *files, *HEAD, "-o", folder)
        return {path.name: path.read_bytes() for path in (self.root / folder).iterdir()}

    def assert_same_on_one_core(self, suffix, part, head):
        files = [self.write(f"part_{k}{suffix}", part.format(k=k)) for k in range(COUNT)]
        files.append(self.write(f"head{suffix}", head))
        on_all = self.generate(files, "all")
        cores = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, {min(cores)})
        self.assertEqual(self.generate(files, "one"), on_all)
        self.assertGreater(len(on_all), COUNT)

    def test_c(self):
        head = each("void part_{k}(int n, const double *x, double *y);\n")
        head += "void f(int n, const double *x, double *y) {\n" + each("part_{k}(n, x, y);\n") + "}\n"
        self.assert_same_on_one_core(".c", C_PART, head)

    def test_fortran(self):
        head = "subroutine f(n, x, y)\n" + each("use module_{k}\n") + "real(8) :: x(n), y(n)\n"
        self.assert_same_on_one_core(".f90", FORTRAN_PART, head + each("call part_{k}(n, x, y)\n") + "end\n")
