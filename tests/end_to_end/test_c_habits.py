"""C as solvers are written: structs, row pointers, callbacks and passive code. See c_habits/."""

import unittest
from pathlib import Path

from project import C_KERNEL, HEAD, Project

HABITS = Path(__file__).parent / "c_habits"
EXTENTS = ("--extent", "x=12", "--extent", "y=12")


class CHabits(Project):
    def check(self, *names, extents=EXTENTS):
        files = [str(HABITS / name) for name in names]
        self.assertIn("check passed", self.ebbtide("check", *files, *HEAD, "--set", "n=12", *extents))

    def test_structs(self):
        self.check("structs.c")

    def test_pointers(self):
        self.check("pointers.c", extents=())

    def test_passive_code_complex_numbers_and_threads(self):
        self.check("passive.c")

    def test_opaque_struct_and_static_callbacks_of_another_file(self):
        self.check("solver.c", "laws.c")

    def test_derivative_through_a_union_is_refused(self):
        source = self.write(
            "pun.c",
            "typedef union { double a, v[1]; } pun;\n"
            "void f(const double *x, double *y) { pun p; p.a = x[0];\n y[0] = p.v[0]; }\n",
        )
        self.assertIn("pun.c:3", self.refused("adjoint", source, *HEAD, "-o", "out"))

    @unittest.skipUnless(any(Path("/usr/include").glob("*/mpi/mpi.h")), "MPI is not installed")
    def test_the_header_of_mpi_needs_no_flag(self):
        source = self.write("k.c", "#include <mpi.h>\n" + C_KERNEL)
        self.assertIn("made f_b", self.ebbtide("adjoint", source, *HEAD, "-o", "out"))

    def test_callback_without_source_is_refused(self):
        source = self.write(
            "call.c", "void f(double (*g)(double), const double *x, double *y) { y[0] = g(x[0]); }\n"
        )
        self.assertIn("'g' carries a derivative", self.refused("adjoint", source, *HEAD, "-o", "out"))
