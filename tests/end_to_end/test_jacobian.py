"""Sparse Jacobians: against the tangent's columns, along every branch, and on several ranks."""

import math
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from project import C_KERNEL, FORTRAN_KERNEL, HEAD, Project
from test_mpi import LAUNCHING

HERE = Path(__file__).parent / "jacobian"
EXAMPLES = Path(__file__).parents[2] / "examples"
STRICT = {"CFLAGS": "-O1 -Wall -Wextra -Werror", "FFLAGS": "-O1 -Wall -Werror -fcheck=bounds"}
LINKING = ("-L.", "-Wl,-rpath,$ORIGIN", "-lheads", "-lm")
OUTPUT = ("-o", "out", "--library", "libheads.so")

C_SHAPES = """\
upwind: 20 by 20, 54 entries, 3 colours, 2 patterns
chosen_index: 20 by 20, 54 entries, 3 colours, 2 patterns
chosen_pointer: 20 by 20, 54 entries, 3 colours, 2 patterns
chosen_record: 20 by 20, 54 entries, 3 colours, 2 patterns
edge_records: 20 by 20, 3 entries, 1 colours, 2 patterns
limiter: 20 by 20, 54 entries, 3 colours, 2 patterns
reused_work: 20 by 20, 54 entries, 3 colours, 2 patterns
early_exit: 20 by 20, 54 entries, 3 colours, 2 patterns
counting_while: 20 by 20, 54 entries, 3 colours, 2 patterns
settling: 20 by 20, 54 entries, 3 colours, 2 patterns
mixed_test: 20 by 20, 39 entries, 2 colours, 2 patterns
passive_table: 20 by 20, 20 entries, 1 colours, 2 patterns
departure: 20 by 20, .* 12 patterns
long_sum: 300 by 300, 599 entries, 300 colours, 2 patterns
with_blas: 20 by 20, 34 entries, 5 colours, 2 patterns
call 1
call 2
stateful: 2 by 2, 2 entries, 1 colours, 1 patterns
single: 3 by 3, 4 entries, 2 colours, 1 patterns
on_mesh: 41 by 41, 164 entries, . colours, 2 patterns
"""
FORTRAN_SHAPES = """\
channel: 100 by 144, 900 entries, 9 colours, 1 patterns
masked: 144 by 144, 544 entries, 5 colours, 1 patterns
transport: 12 by 24, 30 entries, 3 colours, 1 patterns
call 1
call 2
advance: 5 by 4, 11 entries, 3 colours, 2 patterns
"""
NONLINEAR_RULE = """\
void g(double x, double *y) { *y = x; }
void g_d(double x, double xd, double *y, double *yd) { *y = x, *yd = xd * xd; }
void f(const double *x, double *y) { g(x[0], y); }
"""
VERIFYING = """\
#include "f_j.h"
#include <stdio.h>
int main(void)
{
    ebbtide_jacobian matrix = {0};
    double x[1] = {1}, y[1];
    f_j(x, y, 1, 1, &matrix);
    printf("%ld entries\\n", (long)matrix.nonzeros);
    ebbtide_jacobian_verify(&matrix, 1);
    f_j(x, y, 1, 1, &matrix);
}
"""
COUNTED_FIXED_POINT = """\
void f(int n, const double x[n], double y[n])
{
    // $AD FP-LOOP y
    for (int round = 0; round < 2; round++)
        for (int i = 1; i < n; i++) y[i] = 0.5 * y[i - 1] + x[i];
}
"""


class Jacobians(Project):
    def generate(self, sources, heads, **environment):
        tables = "".join(f"[[derivative]]\nhead = {head}\n" for head in heads)
        self.write(
            "ebbtide.toml",
            f'files = {[str(source) for source in sources]}\noutput = "out"\nlibrary = "libheads.so"\n'
            f'link = "blas"\ngrain = 2\nmode = ["tangent", "jacobian"]\n{tables}',
        )
        return self.ebbtide(**{**STRICT, **environment})

    def execute(self, *command):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.root,
            env={**os.environ, **LAUNCHING},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_c_patterns_hold_for_every_branch_and_follow_the_mesh(self):
        plain = [line.split(":")[0] for line in C_SHAPES.splitlines()[:15]]
        heads = [f'"{name}(y)/(x)"' for name in (*plain, "single")]
        heads += ['"stateful(y)/(x)"\nextent = ["x=n", "y=n"]', '"on_mesh(r,on_mesh)/(u,viscosity)"']
        said = self.generate([HERE / "branches.c"], heads)
        (line,) = re.findall(r"branches.c:(\d+):\d+: warning: the pattern of the Jacobian depends on", said)
        self.assertIn("(int)(4 * x[i] + 4)", (HERE / "branches.c").read_text().splitlines()[int(line) - 1])
        self.execute("gcc", "-fPIC", "-Iout", HERE / "compare.c", "-o", "compare", *LINKING)
        self.assertRegex(self.execute("./compare"), f"^{C_SHAPES}$")
        self.assertEqual(
            (self.root / "single.mtx").read_text().replace("-0", "0"),
            "%%MatrixMarket matrix coordinate real general\n3 3 4\n2 1 3\n2 2 2\n3 2 0\n3 3 -8\n",
        )
        self.assertEqual(list(self.root.glob("*.part")), [])

    def test_fortran_state_records_and_newtons_method(self):
        heads = ['"channel(r)/(v)"', '"masked(r)/(v)"', '"transport(r)/(cells)"', '"advance(flux,u)/(k,u)"']
        self.assertNotIn("warning", self.generate([HERE / "model.f90", EXAMPLES / "channel.f90"], heads))
        modules = [self.root / "out" / unit["file"] for unit in self.manifest()["compile"]]
        self.execute("gfortran", "-fsyntax-only", *(path for path in modules if path.suffix == ".f90"))
        self.execute("gfortran", "-fPIC", HERE / "compare.f90", "-o", "compare", *LINKING)
        self.assertEqual(self.execute("./compare"), FORTRAN_SHAPES)
        self.assertIn("5 4 9\n1 1 3\n1 2 5\n", (self.root / "advance.mtx").read_text())

        self.execute(
            "g++", "-Iout", "-I/usr/include/eigen3", EXAMPLES / "newton.cpp", "-o", "newton", *LINKING
        )
        said = self.execute("./newton")
        self.assertIn("9 colours, 1 pattern", said)
        # The last is at the level of rounding errors.
        a, b, c = (float(text) for text in re.findall(r"residual (\S+)", said)[-4:-1])
        self.assertGreater(math.log(c / b) / math.log(b / a), 1.8, said)

    @unittest.skipUnless(shutil.which("mpirun"), "MPI is not installed")
    def test_sets_cross_ranks_and_one_file_holds_all_rows(self):
        self.generate([HERE / "ring.c"], ['"ring(r)/(u)"'])
        self.execute("mpicc", "-Iout", HERE / "compare_ring.c", "-o", "compare", *LINKING)
        self.assertEqual(self.execute("mpirun", "-np", "3", "./compare"), "1 rows here, 2 patterns\n")
        shape, *entries = (self.root / "ring.mtx").read_text().splitlines()[1:]
        # Each row reaches two points either way, and the first of each rank also the first points of all.
        firsts = {0, 1, 6}
        wanted = [
            (row + 1, column + 1)
            for row in range(16)
            for column in sorted(
                {(row + k) % 16 for k in range(-2, 3)} | (firsts if row in firsts else set())
            )
        ]
        self.assertEqual(shape, f"16 16 {len(wanted)}")
        self.assertEqual([tuple(int(word) for word in entry.split()[:2]) for entry in entries], wanted)

    def test_an_example_writes_its_matrix_and_the_folder_keeps_the_jacobian(self):
        source = self.write("f.f90", FORTRAN_KERNEL)
        said = self.ebbtide("jacobian", source, *HEAD, *OUTPUT, "--example", **STRICT)
        self.assertIn("made f_j(n, x, y, jacobian)", said)
        self.execute("gfortran", "-fsyntax-only", "out/ebbtide_jacobians.f90")
        self.execute("gfortran", "out/f_j_example.f90", "-o", "example", *LINKING)
        self.assertEqual(self.execute("./example"), "4 by 4, 6 entries, 2 colours\n")
        self.assertIn("\n4 4 6\n", (self.root / "f_j.mtx").read_text())
        self.assertIn("kept f_j(", self.ebbtide("tangent", source, *HEAD, "-o", "out"))
        self.assertEqual([entry["mode"] for entry in self.manifest()["derivatives"]], ["tangent", "jacobian"])

    def test_check_compares_the_jacobian_with_the_tangent(self):
        said = self.ebbtide("check", self.write("f.c", C_KERNEL), *HEAD, "--jacobian")
        self.assertRegex(said, r"Jacobian against the tangent +ok")

    def test_verifying_stops_at_a_matrix_that_is_not_the_tangents(self):
        source = self.write("f.c", NONLINEAR_RULE)
        self.ebbtide("jacobian", source, *HEAD, *OUTPUT, "--rule", "g(y)/(x)", CFLAGS="-O0")
        self.execute("gcc", "-Iout", self.write("main.c", VERIFYING), "-o", "main", *LINKING)
        done = subprocess.run("./main", cwd=self.root, capture_output=True, text=True, check=False)
        self.assertEqual((done.returncode, done.stdout), (1, "1 entries\n"))
        self.assertIn("f_j is wrong in row 0", done.stderr)

    def test_a_fixed_point_whose_rounds_must_be_followed_is_refused(self):
        said = self.refused("jacobian", self.write("f.c", COUNTED_FIXED_POINT), *HEAD, "-o", "out")
        self.assertRegex(said, r"f\.c:4:\d+: error: the sparsity of this fixed point cannot be told")

    def test_an_extent_with_an_unknown_name_is_refused(self):
        words = ("jacobian", self.write("f.c", "void f(int nx, double *x, double *y) { *y = x[nx]; }\n"))
        said = self.refused(*words, *HEAD, "-o", "out", "--extent", "x=2L*mx")
        self.assertRegex(said, r"(?s)--extent uses 'mx'.*mean 'nx'")
        said = self.ebbtide(*words, *HEAD, "-o", "out", "--extent", "x=2L*(long)nx+1")
        self.assertIn("f_j(nx, x, y, n_y, jacobian)", said)

    def test_a_profile_is_refused(self):
        said = self.refused(
            "jacobian", self.write("f.c", C_KERNEL), *HEAD, "-o", "out", "--profile", status=2
        )
        self.assertIn("a Jacobian has no profile", said)

    def test_input_that_each_colour_would_repeat_is_refused(self):
        source = self.write("f.c", "#include <stdlib.h>\n" + C_KERNEL.replace("sin(x[i])", "rand() * x[i]"))
        said = self.refused("jacobian", source, *HEAD, "-o", "out")
        self.assertRegex(said, r"f\.c:7:\d+: error: .*side effects must not be repeated")


if __name__ == "__main__":
    unittest.main()
