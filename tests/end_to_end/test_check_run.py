"""`ebbtide check --run` tests derivatives on the data of a program, and fails when it should."""

import shutil
import unittest
from pathlib import Path

from project import C_KERNEL, FORTRAN_KERNEL, HEAD, Project
from test_check_fails import failed_tests

SOLVER = ("solver.c", "--head", "step", "--wrt", "g.u,g.source,g.rate,weights,dt", "--of", "g.u,energy")

MAIN = """\
void f(int n, const double *x, double *y);
int main(void)
{
    double x[8] = {1, 0, 0, 2, 2, -3, 1e-9, 40}, y[8] = {0};
    CALL;
}
"""

LAYERS = """\
#include <math.h>
double fine(double x) { return x * x; }
double smooth(double x) { return exp(x); }
double smooth_d(double x, double xd, double *resultd) { *resultd = exp(x) * xd; return exp(x); }
void smooth_b(double x, double *xb, double resultb) { *xb += 1.01 * exp(x) * resultb; }
double middle(double x) { return fine(x) + smooth(x / 40); }
void f(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = middle(x[i]);
}
"""

ROWS = """\
typedef struct { int n; double **u; } table;
void f(table *s, double *y) { for (int i = 0; i < s->n; i++) y[i] = s->u[i][0] * s->u[0][i]; }
"""

STEPS = """\
program p
  real(8) :: u(4) = [1, 2, 3, 4], s
  do k = 1, 3
    u = sin(u)*k
    s = sum(u**2)
  end do
  print *, s
end
"""


class Programs(Project):
    def setUp(self):
        super().setUp()
        shutil.copytree(Path(__file__).parent / "check_run", self.root, dirs_exist_ok=True)

    def test_state_and_files_are_as_on_arrival(self):
        report = self.ebbtide("check", *SOLVER, "--run", "5", "--at", "3")
        self.assertIn("calls = 2", report)
        self.assertIn("g.u[3][5]", report)
        self.assertEqual((self.root / "diary.txt").read_text(), "step 1\nstep 2\n")

    def test_a_head_that_is_not_reached(self):
        message = self.ebbtide("check", *SOLVER, "--run", "", status=1)
        self.assertIn("never reached 'step'", message)
        self.assertIn("0 arguments", message)
        self.assertIn("only 2 times", self.ebbtide("check", *SOLVER, "--run", "2", "--at", "3", status=1))

    def test_a_private_pure_head_on_structures(self):
        words = ("--head", "forward", "--wrt", "net%layers%w,x,gain", "--of", "net%layers%out,total")
        report = self.ebbtide("check", "model.f90", *words, "--driver", "model_driver.f90")
        self.assertIn("net%layers%w, 5 elements", report)
        self.assertIn("gain(3) = 0.2:1", report)

    def test_assumed_sizes_and_literals(self):
        words = ("--head", "scale", "--wrt", "a,x", "--of", "y", "--driver", "scale_driver.f90")
        self.assertIn("x(4) = -3:1000", self.ebbtide("check", "model.f90", *words))

    def test_one_instance_of_a_private_template(self):
        words = ("--head", "square<double>", "--wrt", "x", "--of", "y", "--driver", "kernels_driver.cpp")
        self.assertIn("x[2] = 3:5", self.ebbtide("check", "kernels.cpp", *words))

    def test_a_method_in_a_header(self):
        words = ("--head", "Rod::relax(heat)/(heat,loss,dt)", "--driver", "kernels_driver.cpp")
        self.assertRegex(self.ebbtide("check", "kernels.cpp", *words), r"heat\S*\[4\] = 1:4")

    def test_structures_can_also_be_made_up(self):
        words = ("--head", "forward", "--wrt", "net%layers%w,x,gain", "--of", "net%layers%out")
        extents = ("--extent", "net%layers%w=3", "--extent", "net%layers%out=3")
        self.assertIn("net%layers%w(3,16)", self.ebbtide("check", "model.f90", *words, *extents))
        self.ebbtide("check", self.write("k.c", ROWS), "--head", "f", "--wrt", "s.u", "--of", "y")
        message = self.refused("check", "kernels.cpp", "--head", "Rod::relax")
        self.assertIn("--run 'ARGS' or --driver", message)

    def test_a_region_of_a_main_program(self):
        words = ("--head", "p.f90:4-5", "--wrt", "u", "--of", "s", "--run", "", "--at", "2")
        self.assertIn("k = 2", self.ebbtide("check", self.write("p.f90", STEPS), *words))


class Faults(Project):
    def check(self, kernel, call, *words, status=1):
        files = self.write("k.c", kernel), self.write("main.c", MAIN.replace("CALL", call))
        return self.ebbtide("check", *files, *HEAD, "--run", "", *words, status=status)

    def test_overlapping_arguments(self):
        self.assertIn("'x' and 'y' share memory", self.check(C_KERNEL, "f(4, x, x + 1)"))

    def test_a_wrong_rule_is_named(self):
        report = self.check(LAYERS, "f(8, x, y)", "--rule", "smooth(smooth)/(x)")
        self.assertEqual(failed_tests(report), ["adjoint against tangent"])
        self.assertIn("the first routine whose derivative is wrong is 'smooth'", report)

    def test_an_edited_folder_beside_marks_for_missing_data(self):
        kernel = C_KERNEL.replace("sin(x[i]) * x[i - 1]", "y[i] + 2.5 * sin(x[i])").replace("i++", "i += 2")
        main = MAIN.replace("CALL", "y[2] = 1e30; f(8, x, y)")
        files = self.write("k.c", kernel), self.write("main.c", main)
        head = ("--head", "f", "--wrt", "x,y", "--of", "y")
        for mode in ("tangent", "adjoint"):
            self.ebbtide(mode, *files, *head, "-o", "out")
        words = ("check", *files, *head, "--run", "", "--use", "out")
        self.ebbtide(*words)
        path = self.derivative_file()
        text = path.read_text().replace("2.5 * ", "2.5025 * ")
        path.write_text(text.replace("2.5025 * sin", "2.5 * sin"))
        self.assertEqual(failed_tests(self.ebbtide(*words, status=1)), ["faint inputs: differences"])

    def test_a_call_that_does_nothing_proves_nothing(self):
        self.assertIn("every derivative is zero", self.check(C_KERNEL, "f(0, x, y)"))

    def test_what_is_never_called_may_be_missing(self):
        call = "void absent(void); if (x[0] > LIMIT) absent(); f(8, x, y)"
        self.assertRegex(self.check(C_KERNEL, call, "-DLIMIT=9", "--time", status=0), r"adjoint +\S+e-\d+ ")
        self.assertIn("it needs 'absent'", self.check(C_KERNEL, call, "-DLIMIT=0"))

    @unittest.skipUnless(shutil.which("mpif90"), "MPI is not installed")
    def test_timing_takes_other_files_from_the_cache(self):
        self.write("ranks.f90", "module ranks\nuse mpi\ninteger :: n = 4\nend module\n")
        self.write("main.f90", "use ranks\nreal(8) :: x(4) = 1, y(4) = 0\ncall f(n, x, y)\nend\n")
        words = ("check", "ranks.f90", "main.f90", self.write("k.f90", FORTRAN_KERNEL), *HEAD, "--run", "")
        self.ebbtide(*words, XDG_CACHE_HOME=str(self.root))
        entries = set((self.root / "ebbtide").iterdir())
        self.assertIn("extra memory", self.ebbtide(*words, "--time", XDG_CACHE_HOME=str(self.root)))
        self.assertEqual(set((self.root / "ebbtide").iterdir()), entries)

    def test_one_main_program_must_be_chosen(self):
        other = self.write("other.c", "int main(void) { return 0; }\n")
        self.assertIn("several main programs", self.check(C_KERNEL, "f(8, x, y)", other))
        self.check(C_KERNEL, "f(8, x, y)", other, "--driver", "main.c", status=0)
