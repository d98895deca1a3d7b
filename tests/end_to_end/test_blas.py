"""The rules for BLAS and LAPACK agree with differences of the real library."""

from pathlib import Path

from project import Project

BLAS = Path(__file__).parent / "blas"
LIBRARIES = ("-llapack", "-lblas")


class Rules(Project):
    def check(self, source, head, *flags):
        request = (str(BLAS / source), "--head", head, "--wrt", "x", "--of", "y")
        self.assertIn("check passed", self.ebbtide("check", *request, *LIBRARIES, *flags))

    def test_vectors(self):
        self.check("every_rule.f90", "vectors")

    def test_matrices(self):
        self.check("every_rule.f90", "matrices")

    def test_solves(self):
        self.check("every_rule.f90", "solves")

    def test_from_c(self):
        self.check("from_c.c", "f", "--set", "n=32")

    def test_a_solve_reverses_to_a_transposed_solve(self):
        self.ebbtide("adjoint", str(BLAS / "every_rule.f90"), "--head", "solves", "-o", "out")
        self.assertIn("call dgetrs('T'", (self.root / "out/every_rule_b.f90").read_text())
