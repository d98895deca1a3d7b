"""Habits of whole solvers: pointers back to an owner, swapped buffers, threads by number, libraries."""

import shlex
from pathlib import Path

from project import HEAD, Project

PROGRAMS = Path(__file__).parent / "solver_habits"

FIXED_SHARES = {
    "callee.c": """\
#include <omp.h>
static void slab(int n, int team, const double *x, double *y)
{
    const int id = omp_get_thread_num();
    for (int i = id * n / team; i < (id + 1) * n / team; i++) y[i] = x[i];
}
void f(int n, const double *x, double *y)
{
#pragma omp parallel num_threads(3)
    slab(n, 3, x, y);
}
""",
    "function.f90": """\
subroutine f(n, x, y)
  real :: x(n), y(n)
  !$omp parallel num_threads(3)
  do i = me() + 1, n, 3
    y(i) = x(i)
  end do
  !$omp end parallel
end
function me()
  integer omp_get_thread_num
  me = omp_get_thread_num()
end
""",
}

LIBRARY_CALL = """\
module buffers
  real(8) :: field(4), spectrum(4)
end module
subroutine f(plan, x, y)
  use buffers
  integer(8) :: plan
  real(8) :: x(4), y(4)
  field = x
  call ROUTINE(plan)
  y = x + spectrum
end
"""

CLASS = """\
struct Model {
    double damping(double a) const { return a * a; }
};
void f(int n, const double *x, double *y)
{
    const Model model;
    for (int i = 0; i < n; i++) y[i] = x[i] * model.damping(x[i]);
}
"""

DATA = """\
      subroutine f(x, y)
      data half /0.5/
      y = half*x
      end
"""

FAULTY_DATA = """\
      subroutine g(x)
      dimension a(2)
      data a /1., 2., 3./
      x = a(1)
      end
"""


class SolverHabits(Project):
    def test_each_passes_check(self):
        """The first line of each has its flags."""
        sources = sorted(PROGRAMS.iterdir())
        self.assertGreater(len(sources), 8)
        for source in sources:
            with self.subTest(source.name):
                flags = shlex.split(source.read_text().splitlines()[0])[1:]
                self.assertIn("check passed", self.ebbtide("check", str(source), *flags))

    def test_a_back_pointer_that_leads_elsewhere_stops_the_derivative(self):
        text = (PROGRAMS / "back_pointers.f90").read_text()
        text = text.replace(":: m\n  m%u", ":: m, other\n  other%u = [1, 2, 3, 4, 5, 6, 7]\n  m%u")
        source = self.write("a.f90", text.replace("wall(m, 7)", "wall(other, 7)"))
        flags = shlex.split(text.splitlines()[0])[1:]
        self.assertIn("to point back at m", self.ebbtide("check", source, *flags, status=1))

    def test_shares_that_one_thread_would_not_cover_are_refused(self):
        for name, text in FIXED_SHARES.items():
            with self.subTest(name):
                errors = self.refused("adjoint", self.write(name, text), *HEAD, "-o", "out")
                self.assertIn("does not follow from omp_get_num_threads", errors)

    def test_a_plan_or_a_wrapper_named_like_a_library_may_set_globals(self):
        for routine in ("dfftw_execute", "mpi_update_halos"):
            with self.subTest(routine):
                source = self.write("a.f90", LIBRARY_CALL.replace("ROUTINE", routine))
                self.assertIn(f"--passive {routine}", self.refused("adjoint", source, *HEAD, "-o", "out"))

    def test_a_file_in_c89_gets_a_newer_standard(self):
        source = str(PROGRAMS.parent / "corners/old_style.c")
        self.assertIn("check passed", self.ebbtide("check", source, *HEAD, "-std=gnu89"))

    def test_a_folder_keeps_a_file_that_is_included_only_under_a_condition(self):
        self.write("src/g.h", "double g(double);\n")
        self.write("src/g.c", "double g(double a) { return a * a; }\n")
        head = "void f(double x, double *y) { *y = g(x); }\n"
        self.write("src/f.c", '#include "g.h"\n#ifdef UNITY\n#include "g.c"\n#endif\n' + head)
        self.assertIn("made f_d", self.ebbtide("tangent", "src", *HEAD, "-o", "out"))

    def test_a_method_can_be_passive(self):
        source = self.write("a.cpp", CLASS)
        self.ebbtide("tangent", source, *HEAD, "--passive", "Model::damping", "-o", "out")
        self.assertRegex(self.derivative_file().read_text(), r"(->|\.)damping\(x\[i\]\)")

    def test_data_survives_an_error_in_another_file(self):
        sources = self.write("f.f", DATA), self.write("g.f", FAULTY_DATA)
        self.ebbtide("tangent", *sources, *HEAD, "-o", "out")
        self.assertIn("0.5", self.derivative_file().read_text())
