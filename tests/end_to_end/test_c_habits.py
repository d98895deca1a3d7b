"""C as solvers are written: structs, row pointers, callbacks and passive code. See c_habits/."""

import unittest
from pathlib import Path

from project import C_KERNEL, HEAD, Project

HABITS = Path(__file__).parent / "c_habits"
EXTENTS = ("--extent", "x=12", "--extent", "y=12")
SIZES = ("--set", "m->n=9", "--set", "m->steps=3")


class CHabits(Project):
    def check(self, *names, extents=EXTENTS):
        files = [str(HABITS / name) for name in names]
        self.assertIn("check passed", self.ebbtide("check", *files, *HEAD, "--set", "n=12", *extents))

    def test_structs(self):
        self.check("structs.c")

    def test_pointers(self):
        self.check("pointers.c", extents=())

    def test_tables_whose_rows_overlap_or_change(self):
        self.check("tables.c", extents=())

    def test_a_table_of_swapped_arrays_leaves_their_loop_parallel(self):
        request = (str(HABITS / "tables.c"), "--head", "listed", "--wrt", "m->h", "--of", "listed")
        extents = [f"--extent=m->{name}=m->n+2" for name in ("h", "q", "new_h", "new_q")]
        self.assertIn("check passed", self.ebbtide("check", *request, *SIZES, *extents))
        printed = self.ebbtide("adjoint", *request, "-o", "out")
        self.assertRegex(printed, "tables.c:27: remark: .*reversed; gather")
        self.assertNotRegex(printed, "tables.c:27: remark: .*serial")
        self.assertTrue(printed.endswith("see 1 warning above\n"), printed)

    def test_extent_gives_the_length_of_swapped_arrays(self):
        request = (str(HABITS / "tables.c"), "--head", "scrambled", "--wrt", "m->h", "--of", "scrambled")
        for unusable in ((), ("--extent", "m.h=n")):
            self.assertIn("--extent 'm.h=LENGTH'", self.refused("adjoint", *request, *unusable, "-o", "out"))
        extents = ("--extent", "m.h=m.n", "--extent", "m->new_h=m->n")
        self.assertIn("check passed", self.ebbtide("check", *request, *SIZES, *extents))
        self.assertIn(
            "with --set", self.refused("check", *request, *SIZES, "--extent", "m->h=m->n*k", status=2)
        )

    def test_a_head_named_as_in_the_c_library_and_a_member_that_it_does_not_use(self):
        text = "struct s { int unused; double a; };\ndouble sync(struct s *p) { return p->a * p->a; }\n"
        request = (self.write("k.c", text), "--head", "sync", "--wrt", "p->a", "--of", "sync")
        self.assertIn("check passed", self.ebbtide("check", *request, "--set", "p->unused=3"))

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
