"""Several directions at once."""

import subprocess
from pathlib import Path

from project import C_KERNEL, HEAD, Project

HERE = Path(__file__).parent
PLAIN = {"CFLAGS": "-O0", "FFLAGS": "-O0", "EBBTIDE_MEMORY": "least"}

# Prints the largest difference between each direction and a single call, and the largest derivative.
CALLER = """\
#include <math.h>
#include <stdio.h>
#include "k_ad.h"
int main(void)
{
    enum { N = 150 };
    static double x[N], y[N], in[N][5], out[N][5], one_in[N], one_out[N];
    double worst = 0, largest = 0;
    for (int i = 0; i < N; i++) {
        x[i] = 1 + i;
        for (int k = 0; k < 5; k++) in[i][k] = cos(i * k);
    }
    f_dv(N, x, in, y, out);
    for (int k = 0; k < 5; k++) {
        for (int i = 0; i < N; i++) one_in[i] = in[i][k];
        f_d(N, x, one_in, y, one_out);
        for (int i = 0; i < N; i++) {
            worst = fmax(worst, fabs(out[i][k] - one_out[i]));
            largest = fmax(largest, fabs(one_out[i]));
        }
    }
    printf("%g %g", worst, largest);
}
"""


class Directions(Project):
    def check(self, source, *flags):
        report = self.ebbtide("check", str(HERE / source), "--directions", "3", *flags, **PLAIN)
        self.assertRegex(report, r"adjoint's directions agree.* ok")

    def test_tapes_calls_and_checkpoints(self):
        for source in ("fit.c", "fit.f90"):
            self.check("second_order/" + source, *HEAD, "--set", "n=9", "--memory", "1M")

    def test_structures_and_rules(self):
        self.check("second_order/members.c", "--head", "f(f,x)/(m,a,x)", "--rule", "twist(u)/(u)")
        self.check("second_order/members.f90", "--head", "f(y)/(m,x)")

    def test_fixed_point_loops(self):
        self.check("steady/buffers.c", *HEAD, "--set", "n=7")

    def test_blas(self):
        self.check("blas/from_c.c", *HEAD, "--set", "n=32", "-llapack", "-lblas")

    def test_a_folder_holds_both_and_they_agree(self):
        self.write("k.c", C_KERNEL)
        self.write(
            "ebbtide.toml",
            'files = "k.c"\noutput = "out"\nhead = "f(y)/(x)"\nmode = "tangent"\ndirections = 5\n',
        )
        self.ebbtide()
        self.ebbtide("tangent", "k.c", *HEAD, "-o", "out")
        self.assertEqual([entry.get("directions") for entry in self.manifest()["derivatives"]], [None, 5])
        files = [self.write("main.c", CALLER), *map(str, (self.root / "out").glob("*.c"))]
        subprocess.run(
            ["gcc", "-fopenmp", "-Wall", "-Werror", "-Iout", *files, "-lm"], cwd=self.root, check=True
        )
        worst, largest = map(float, subprocess.check_output("./a.out", cwd=self.root).split())
        self.assertLess(worst, 1e-13 * largest)

    def test_check_sees_one_wrong_direction(self):
        self.write("k.c", C_KERNEL)
        for mode in ("tangent", "adjoint"):
            self.ebbtide(mode, "k.c", *HEAD, "--directions", "4", "-o", "out")
        file = self.derivative_file()
        file.write_text(file.read_text().replace("xd[i][nd]", "xd[i][nd % 3]"))
        report = self.ebbtide("check", "k.c", *HEAD, "--directions", "4", "--use", "out", status=1, **PLAIN)
        self.assertRegex(report, r"tangent's directions agree.*FAILED")

    def test_bad_input(self):
        self.write("k.c", C_KERNEL)
        words = ("tangent", "k.c", *HEAD, "-o", "out", "--directions")
        self.assertIn("--directions", self.refused(*words, "0", status=2))
        self.assertIn("an example has one direction", self.refused(*words, "2", "--example"))
