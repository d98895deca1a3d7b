"""Fixed-point loops."""

import subprocess
from pathlib import Path

from project import HEAD, Project

STEADY = Path(__file__).parent / "steady"

MAIN = """\
#include <stdio.h>
#include <stdlib.h>
#include "ebbtide_runtime.h"
void f_b(const double *x, double *xb, double *y, double *yb);
void f_d(const double *x, const double *xd, double *y, double *yd);
int main(int count, char **words)
{
    double x = atof(words[2]), xd = 1, xb = 0, y = 0, yd = 0, yb = 1;
    if (words[1][0] == 'b') f_b(&x, &xb, &y, &yb); else f_d(&x, &xd, &y, &yd);
    printf("y %a derivative %.9f\\n", y, xb + yd);
    if (count > 3) printf("%zu in use, %zu kept\\n", ebbtide_bytes_in_use(), ebbtide_bytes_kept());
}
"""


def head(body: str, before: str = "") -> str:
    return (
        f"#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n{before}\n"
        f"void f(const double *x, double *y)\n{{\n{body}\n}}\n"
    )


class SteadyStates(Project):
    def build(self, source: str, *flags: str) -> None:
        self.write("f.c", source)
        self.ebbtide("tangent", "f.c", *HEAD, "-o", "out", *flags)
        self.ebbtide("adjoint", "f.c", *HEAD, "--value", "-o", "out", *flags)
        files = [self.write("main.c", MAIN), *map(str, (self.root / "out").glob("*.c"))]
        if all(unit["role"] != "replacement" for unit in self.manifest()["compile"]):
            files.append("f.c")
        subprocess.run(["gcc", "-fopenmp", "-Iout", *files, "-lm", "-o", "main"], cwd=self.root, check=True)

    def run_main(self, mode: str, x: float, *more: str, status: int = 0) -> str:
        done = subprocess.run(
            ["./main", mode, str(x), *more],
            cwd=self.root,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def test_each_form_passes_check(self):
        for name in ("forms.f90", "goto.f", "buffers.c", "vectors.cpp"):
            with self.subTest(name):
                report = self.ebbtide("check", str(STEADY / name), *HEAD, "--set", "n=7")
                self.assertIn("check passed", report)
                self.assertIn("fixed-point loop may stop", report)
                self.assertNotIn("step by step", report)

    def test_the_loops_around_are_still_threaded_and_checkpointed(self):
        words = (str(STEADY / "nests.c"), *HEAD, "--memory", "1M")
        remarks = self.ebbtide("adjoint", *words, "-o", "out")
        self.assertIn("nests.c:25: remark: parallel", remarks)
        self.assertIn("ebbtide_must_replay", self.derivative_file().read_text())
        self.assertIn("check passed", self.ebbtide("check", *words, "--set", "n=7", EBBTIDE_MEMORY="least"))

    def test_memory_does_not_grow_with_the_iterations(self):
        self.build(
            head("""double u[100] = {0};
            //$AD FP-LOOP u
            for (int pass = 0; pass < (int)*x; pass++)
                for (int i = 0; i < 100; i++) u[i] = 0.5 * cos(u[i]) + sin(*x);
            *y = u[7];""")
        )
        few, many = (self.run_main("b", passes, "memory").splitlines()[-1] for passes in (50, 50000))
        self.assertEqual(few, many)
        self.assertTrue(few.startswith("0 in use"), few)

    def test_an_inner_solver_that_does_nothing_is_reported(self):
        self.write(
            "f.c",
            head("""double u = 0, change = 1;
            //$AD FP-LOOP u
            while (change > 1e-12) {
                double k = 2 + 0.1 * sin(u), w = u;
                while (fabs(k * w - *x) > 1e-10) w += 0.3 * (*x - k * w);
                change = fabs(w - u);
                u = w;
            }
            *y = u;"""),
        )
        report = self.ebbtide("check", "f.c", *HEAD, status=1)
        self.assertIn("--fixed-point f.c:11", report)
        self.assertIn("f.c:9: the adjoint of this fixed-point loop has not moved", report)
        self.assertNotIn("fault in Ebbtide", report)

    def test_a_flag_marks_a_loop_that_never_runs_and_effects_happen_once(self):
        self.build(
            head(
                """double u = 2;
                while (fabs(u * u - *x) > 1e-3) u = step(u, *x);
                printf("%d steps\\n", steps);
                *y = u;""",
                """long clock(void), total; int steps; double step(double u, double x) {
                   for (int k = 0; k < 20 + steps; k++) if (k == 0) puts("step");
                   steps++; total += clock(); return u + 0.125 * (x - u * u); }""",
            ),
            "--fixed-point",
            "f.c:10 u",
        )
        u, steps = 2.0, 0
        while abs(u * u - 5) > 1e-3:
            u, steps = u + 0.125 * (5 - u * u), steps + 1
        for mode in "bd":
            self.assertEqual(self.run_main(mode, 4), "0 steps\ny 0x1p+1 derivative 0.250000000\n")
            *lines, result = self.run_main(mode, 5).splitlines()
            self.assertEqual(lines, ["step"] * steps + [f"{steps} steps"])
            self.assertEqual(float.fromhex(result.split()[1]), u)
            self.assertAlmostEqual(float(result.split()[3]), 0.5 / u, places=8)

    def test_a_derivative_that_would_be_wrong_ends_the_program(self):
        self.build(
            head("""double u = 0, v = 0, sum = 0, k = 0, w = 0;
            if (*x == 0) {
                //$AD FP-LOOP u
                for (int i = 0; i < 5; i++) u = 2 * u + *x;
            } else if (*x == 1) {
                //$AD FP-LOOP v
                for (int i = 0; i < 60; i++) sum += v = v / 2 + *x;
            } else {
                //$AD FP-LOOP w
                for (int i = 0; i < 60; i++) { if (i == 0) k = *x * *x; w = w / 2 + k; }
            }
            *y = u + sum + w;""")
        )
        for mode, name in (("b", "adjoint"), ("d", "tangent")):
            self.assertIn(
                f"f.c:10: the {name} of this fixed-point loop diverges", self.run_main(mode, 0, status=1)
            )
            self.assertRegex(self.run_main(mode, 1, status=1), "f.c:13: .* makes no progress")
            self.assertRegex(self.run_main(mode, 2, status=1), "f.c:16: .* skips the update of 'k'")

    def test_refusals(self):
        loop = "while (fabs(u - cos(u) - *x) > 1e-9) u = cos(u) + *x;"
        for body, flag, cause in (
            (
                f"//$AD FP-LOOP u\nu = 1;\n{loop}",
                "",
                "f.c:8:1: error: this FP-LOOP directive is not followed",
            ),
            (f"//$AD FP-LOOP u, w\n{loop}", "", "state 'w' is not a variable"),
            (f"//$AD FP-LOOP u adj_reduction=2\n{loop}", "", "adj_reduction cannot be '2'"),
            (f"//$AD FP-LOOP u tolerance=1e-3\n{loop}", "", "no option 'tolerance'"),
            (loop, "f.c:7", "no loop starts here"),
            (loop, "f.c", "names no line"),
            ("//$AD FP-LOOP u\nfor (int i = 0; i < 50; i++) u = cos(u) + x[i];", "", "another part of 'x'"),
        ):
            with self.subTest(cause):
                self.write("f.c", head(f"double u = 0;\n{body}\n*y = u;"))
                flags = ("--fixed-point", flag) if flag else ()
                self.assertIn(cause, self.refused("adjoint", "f.c", *HEAD, "-o", "out", *flags))

    def test_a_buffer_that_a_callee_picks_by_its_own_count_is_refused(self):
        step = """static void step(double *u, double x)
        { static int now; u[1 - now] = cos(u[now]) / 2 + x; now = 1 - now; }"""
        body = "double u[2] = {0};\n//$AD FP-LOOP u\nfor (int i = 0; i < 60; i++) step(u, *x);\n*y = u[0];"
        self.write("f.c", head(body, step))
        self.assertIn("depends on a counter or flag", self.refused("adjoint", "f.c", *HEAD, "-o", "out"))

    def test_only_iterations_to_a_steady_state_get_a_hint(self):
        self.write(
            "f.c",
            head("""double u = 1, t = 0, term = 1, change = 1;
            while (change > 1e-9) { double v = cos(u) - *x; change = fabs(v - u); u = v; }
            for (int i = 0; i < 99; i++) { double r = *x - u * u; if (r * r < 1e-20) break; u += r / 9; }
            while (t < 5) { t += 0.1 * fabs(u - *x); u -= 0.1 * u; }
            while (fabs(t - 9) > 1e-9) { t += fmin(fabs(u), 9 - t); u -= 0.1 * u; }
            for (int k = 1; fabs(term) > 1e-16; k++) { term *= (*x - 1) / k; u += term; }
            for (int i = 0; i < 99; i++) { u = u * u - *x; if (fabs(u) > 2) break; }
            *y = u;"""),
        )
        report = self.ebbtide("adjoint", "f.c", *HEAD, "-o", "out")
        self.assertEqual(report.count("step by step"), 2, report)
        self.assertIn("--fixed-point f.c:8", report)
        self.assertIn("--fixed-point f.c:9", report)
        self.write(
            "ebbtide.toml",
            'format = 1\nfiles = ["f.c"]\noutput = "marked"\n'
            'fixed-point = ["f.c:8", "f.c:9 u adj_reduction=1e-6"]\n'
            '[[derivative]]\nmode = "adjoint"\nhead = "f"\nwrt = ["x"]\nof = ["y"]\n',
        )
        self.assertNotIn("step by step", self.ebbtide())
        self.assertIn("ebbtide_has_converged", self.derivative_file("marked").read_text())
