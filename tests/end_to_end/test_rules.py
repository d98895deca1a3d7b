"""DO-NOT-DIFF, --passive, --assume and the user's own rules."""

import subprocess
import sys
from pathlib import Path

from project import HEAD, Project

# Prints the gradient of y[0] + y[1] at x = (2, 3), by the tangent or the adjoint.
CALLER = """\
import ctypes, sys
library, symbol, flag = ctypes.CDLL("./derived.so"), sys.argv[1], int(sys.argv[2])
pair = ctypes.c_double * 2
def call(*arrays):
    first = ctypes.c_int(flag)
    getattr(library, symbol)(ctypes.byref(first) if symbol.endswith("_") else first, *arrays)
    return arrays
if "_b" in symbol:
    print(*call(pair(2, 3), pair(), pair(), pair(1, 1))[1])
else:
    print(*(sum(call(pair(2, 3), pair(*d), pair(), pair())[3]) for d in ((1, 0), (0, 1))))
"""

MARKED_C = """\
/* $AD DO-NOT-DIFF */
static double
scale(const double *x) { return x[0] * x[1]; }
static void set(double *t, double value) { *t = value; }
void f(int n, const double *x, double *y)
{
    double a, b, c = x[0], d = x[1];
    // $AD DO-NOT-DIFF
    a = x[0] +
        x[1];
    // $AD DO-NOT-DIFF
    set(&b, x[0]);
    // $AD DO-NOT-DIFF-START
    for (int i = 0; i < n; i++) c += x[i];
    // $AD DO-NOT-DIFF-END
    set(&d, d * d);
    y[0] = (scale(x) + a + b + c) * x[0];
    y[1] = d;
}
"""

MARKED_FORTRAN = """\
subroutine f(n, x, y)
  integer :: n, i
  real(8) :: x(2), y(2), dt, t(2)
  dt = x(1)
  t = x
  !$AD DO-NOT-DIFF
  do i = 1, 1
    t(i) = 2*t(i)
  end do
  !$AD DO-NOT-DIFF
  call dump(t)
  if (n > 0) call unknown(t)
  y = dt*t*x
end
"""
UNSEEN = "subroutine dump(t)\nend\nsubroutine unknown(t)\nend\n"

SOLVER_C = """\
void cube(int n, const double *a, double k, double *b);
void f(int n, const double *x, double *y)
{
    double t[2] = {x[0], x[1]}, fixed[2] = {1, 1}, u[2];
    for (int step = 0; step < 2; step++) {
        cube(n, t, 1, u);
        t[0] = u[0] / 4, t[1] = x[1];
    }
    cube(n, fixed, x[0], y);
    y[0] += u[0], y[1] += u[1];
}
"""
CUBE_C = """\
void cube(int n, const double *a, double k, double *b) { while (n--) b[n] = k * a[n] * a[n] * a[n]; }
"""
RULES_C = """\
void cube_d(int n, const double a[n], const double *ad, double k, double kd, double b[n], double *bd)
{
    for (int i = 0; i < n; i++) {
        b[i] = k * a[i] * a[i] * a[i];
        bd[i] = a[i] * a[i] * (3 * k * ad[i] + kd * a[i]);
    }
}
void cube_b(int n, const double a[n], double *ab, double k, double *kb, double b[n], double *bb)
{
    for (int i = 0; i < n; i++) {
        ab[i] += 3 * k * a[i] * a[i] * bb[i];
        *kb += a[i] * a[i] * a[i] * bb[i];
        b[i] = bb[i] = -99;
    }
}
"""

SOLVER_FORTRAN = """\
subroutine f(n, x, y)
  integer :: n
  real(8) :: x(2), y(2), t(2, 2)
  t(:, 2) = x
  call square(n, t(1, 2))
  call square(n, t(:, 2))
  y = t(:, 2)
end
"""
SQUARE_FORTRAN = "subroutine square(n, u)\n  real(8) :: u(n)\n  u = u*u\nend\n"
RULES_FORTRAN = """\
subroutine square_d(n, u, ud)
  real(8) :: u(n), ud(n)
  ud = 2*u*ud
  u = u*u
end
subroutine square_b(n, u, ub)
  real(8) :: u(n), ub(n)
  ub = 2*u*ub
end
"""


class Rules(Project):
    def library(self, source):
        """Flags that link code which Ebbtide is not shown."""
        compiler = "gcc" if source.endswith(".c") else "gfortran"
        subprocess.run([compiler, "-fPIC", "-c", source, "-o", "unseen.o"], cwd=self.root, check=True)
        subprocess.run(["ar", "rc", "libunseen.a", "unseen.o"], cwd=self.root, check=True)
        return ("-L", ".", "-l", "unseen")

    def call(self, symbol, first):
        command = [sys.executable, "-c", CALLER, symbol, str(first)]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)

    def expect_gradient(self, gradient, first, *words):
        for mode, symbol in (("tangent", "f_d"), ("adjoint", "f_b")):
            self.ebbtide(mode, *words, *HEAD, "-o", mode, "--library", "derived.so")
            done = self.call(symbol + ("" if words[0].endswith(".c") else "_"), first)
            self.assertEqual([float(word) for word in done.stdout.split()], gradient, done.stderr)

    def test_directives_in_c(self):
        self.expect_gradient([6 + 5 + 2 + 7, 6], 2, self.write("f.c", MARKED_C))

    def test_passive_and_assume_in_fortran(self):
        source = self.write("f.f90", MARKED_FORTRAN)
        message = self.refused("adjoint", source, *HEAD, "-o", "out")
        self.assertIn("--passive unknown", message)
        self.assertNotIn("'dump'", message)
        flags = ("--passive", "dt", "--assume", "n=0", *self.library(self.write("unseen.f90", UNSEEN)))
        self.expect_gradient([8, 12], 0, source, *flags)
        stopped = self.call("f_b_", 1)
        self.assertNotEqual(stopped.returncode, 0)
        self.assertIn("--assume n=0", stopped.stderr)

    def test_a_rule_in_c(self):
        files = (self.write("f.c", SOLVER_C), self.write("rules.c", RULES_C))
        library = self.library(self.write("cube.c", CUBE_C))
        self.expect_gradient([2 + 36, 27], 2, *files, "--rule", "cube(b)/(a,k)", *library)

    def test_a_rule_without_an_interface(self):
        files = (self.write("f.f90", SOLVER_FORTRAN), self.write("rules.f90", RULES_FORTRAN))
        library = self.library(self.write("square.f90", SQUARE_FORTRAN))
        self.expect_gradient([32, 108], 2, *files, "--rule", "square(u)/(u)", *library)

    def test_a_rule_and_assumptions_beside_a_record(self):
        source = str(Path(__file__).parent / "boundary" / "options.f90")
        flags = ("--rule", "g(g)/(a)", "--assume", "o%gpu=false", "--assume", "debug=.false.")
        report = self.ebbtide("check", source, "--head", "f(y)/(x,z,o%dt)", *flags, "--run", "")
        self.assertIn("check passed", report)
        self.assertIn("'z' is rounded", report)
        report = self.ebbtide("adjoint", source, "--head", "f(y)/(x,o%k)", *flags, "-o", "out")
        self.assertIn("drops the derivative of 'o%k'", report)

    def test_a_missing_or_wrong_rule_is_answered_with_the_right_one(self):
        request = ("adjoint", self.write("f.c", SOLVER_C), *HEAD, "-o", "out", "--rule", "cube(b)/(a,k)")
        right = "void cube_b(int n, const double *a, double *ab, double k, double *kb, double *b, double *bb)"
        self.assertIn(right, self.refused(*request))
        wrong = self.write("rules.c", RULES_C.replace("double *kb", "double kb").replace("*kb +=", "kb +="))
        message = self.refused(*request[:2], wrong, *request[2:])
        self.assertIn("'kb' has another type", message)
        self.assertIn(right, message)

    def test_bad_annotations(self):
        request = ("adjoint", self.write("f.c", MARKED_C), *HEAD, "-o", "out")
        for flag, value, fault in (
            ("--passive", "nothing", "is no routine"),
            ("--assume", "n", "has no value"),
            ("--assume", "n=0.5", "cannot have"),
            ("--rule", "set", "cannot be read"),
            ("--rule", "set(value)/(t)", "is no output"),
        ):
            self.assertIn(fault, self.refused(*request, flag, value))
        self.write("f.c", MARKED_C.replace("// $AD DO-NOT-DIFF-END", ""))
        self.assertIn("has no end", self.refused(*request))
