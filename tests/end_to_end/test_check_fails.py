"""`ebbtide check` fails on every planted error, and on a program that proves nothing."""

import re

from project import C_KERNEL, HEAD, Project

ORIGINAL = """\
#include <math.h>
void f(int n, double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = 100 * x[i] * x[i] + sin(x[i]) + fmax(x[i], 1);
}
"""

BY_HAND = """\
#include <math.h>
#include <omp.h>
void f_d(int n, double *x, double *xd, double *y, double *yd)
{
    for (int i = 0; i < n; i++) {
        yd[i] = (200 * x[i] + TANGENT_TERM + (x[i] >= 1)) * xd[i];
        y[i] = 100 * x[i] * x[i] + sin(x[i]) + fmax(x[i], 1);
    }
}
void f_b(int n, double *x, double *xb, double *y, double *yb)
{
    for (int i = 0; i < n; i++) xb[i] += (200 * x[i] + ADJOINT_TERM + (x[i] >= 1)) * yb[i];
    AFTERWARDS;
}
"""

MODULE = """\
module m
  private
contains
  subroutine f(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y(:)
    y = x + 2.5d0*sin(x)
  end subroutine
end
"""


def failed_tests(table):
    return [line[:30].strip() for line in table.splitlines() if line.endswith("  FAILED")]


class PlantedErrors(Project):
    def generate(self, name, text):
        for mode in ("tangent", "adjoint"):
            self.ebbtide(mode, self.write(name, text), *HEAD, "-o", "out")

    def check_with(self, edits, *words, status=1):
        text = BY_HAND
        for old, new in {
            **edits,
            "TANGENT_TERM": "cos(x[i])",
            "ADJOINT_TERM": "cos(x[i])",
            "AFTERWARDS": "",
        }.items():
            text = text.replace(old, edits.get(old, new))
        self.derivative_file().write_text(text)
        return self.ebbtide("check", "k.c", *HEAD, "--use", "out", *words, status=status)

    def test_each_broken_promise_fails_its_own_test(self):
        self.generate("k.c", ORIGINAL)
        self.assertEqual(failed_tests(self.check_with({}, status=0)), [])
        slightly_off = "1.001 * cos(x[i])"
        for edits, test in (
            ({"TANGENT_TERM": slightly_off, "ADJOINT_TERM": slightly_off}, "tangent against differences"),
            ({"ADJOINT_TERM": slightly_off}, "adjoint against tangent"),
            ({"ADJOINT_TERM": "(i == 7 ? 1.001 : 1) * cos(x[i])"}, "adjoint against tangent"),
            ({"xb[i] +=": "xb[i] ="}, "adjoint against tangent"),
            ({"yd[i] =": "yd[i] +="}, "tangent overwrites"),
            ({"y[i] = 100": "y[i] = 100.000001"}, "tangent's value"),
            ({"TANGENT_TERM": "NAN"}, "tangent runs"),
            ({"AFTERWARDS": "xb[3] = NAN"}, "adjoint runs"),
            ({"AFTERWARDS": "xb[n] += 1"}, "adjoint runs"),
            ({"AFTERWARDS": "x[2] = 0"}, "adjoint restores"),
            ({"AFTERWARDS": "xb[0] *= 1 + 1e-15 * omp_get_max_threads()"}, "same bits on 1 and 3 threads"),
        ):
            with self.subTest(edits):
                self.assertEqual(failed_tests(self.check_with(edits)), [test])

    def test_a_kink_does_not_hide_an_error(self):
        self.generate("k.c", ORIGINAL)
        self.assertIn("a kink at", self.check_with({}, "--set", "x=1", status=0))
        for edits in ({"TANGENT_TERM": "1.001 * cos(x[i])"}, {"(x[i] >= 1)": "1.001 * (x[i] >= 1)"}):
            self.assertIn("and at nearby points too", self.check_with(edits, "--set", "x=1"))

    def test_an_edit_in_a_generated_module(self):
        self.generate("m.f90", MODULE)
        words = ("check", "m.f90", *HEAD, "--use", "out")
        self.ebbtide(*words)
        path = self.derivative_file()
        text = path.read_text()
        for target, test in (("yd", "tangent against differences"), ("xb", "adjoint against tangent")):
            edited, count = re.subn(rf"(?m)^( *{target}\(.*)2\.5(?=\D)", r"\g<1>2.5025", text)
            self.assertGreater(count, 0)
            path.write_text(edited)
            self.assertIn(test, failed_tests(self.ebbtide(*words, status=1)))

    def test_a_folder_must_hold_both_modes(self):
        self.ebbtide("adjoint", self.write("k.c", ORIGINAL), *HEAD, "-o", "out")
        self.assertIn("has no tangent of 'f'", self.refused("check", "k.c", *HEAD, "--use", "out"))


class NothingToProve(Project):
    def failure(self, name, text, *words):
        return self.refused("check", self.write(name, text), *HEAD, *words)

    def test_all_zero_derivative(self):
        text = C_KERNEL.replace("sin(x[i]) * x[i - 1]", "floor(x[i])")
        self.assertIn("every derivative is zero", self.failure("k.c", text))

    def test_inputs_outside_the_domain(self):
        text = C_KERNEL.replace("sin", "log")
        self.assertIn("the original gives NaN", self.failure("k.c", text, "--set", "x=-2:-1"))

    def test_chaos(self):
        text = "void f(double *x, double *y) { *y = *x / 2; for (int t = 200; t--;) *y *= 4 * (1 - *y); }\n"
        self.assertIn("too little is proved", self.failure("k.c", text))

    def test_stop(self):
        text = "subroutine f(n, x, y)\n  if (n > 1) stop 'too many'\n  y = x*x\nend\n"
        self.assertRegex(self.failure("k.f90", text), "the original stopped the program.*too many")

    def test_crash(self):
        text = "#include <stdlib.h>\nvoid f(int n, double *x, double *y) { *y = *x; if (n) abort(); }\n"
        self.assertIn("killed by signal 6", self.failure("k.c", text))

    def test_hang(self):
        text = "subroutine f(x, y)\n  y = x\n  do while (y > 0)\n    y = y + x\n  end do\nend\n"
        self.assertIn("did not return within 1 second", self.failure("k.f90", text, "--timeout", "1"))

    def test_an_original_that_leaves_its_array_is_blamed(self):
        text = "subroutine f(n, m, x, y)\nreal(8) x(m), y(n)\ndo i = 1, m\n  y(i) = x(i)**2\nend do\nend\n"
        message = self.failure("k.f90", text, "--set", "n=4", "--set", "m=6")
        self.assertIn("the original wrote outside 'y'", message)
        self.assertIn("k.f90:4:", message)
