"""The heads under hard/ pass `check`, and those that should be parallel are."""

import re
from pathlib import Path

from project import Project

HARD = Path(__file__).parent / "hard"
PARALLEL = {"f_one_array_twice", "f_riemann_solver", "f_stencil_helper"}


class HardHeads(Project):
    def check_every_head(self, source):
        heads = re.findall(r"^(?:void|subroutine) (f_\w+)", source.read_text(), re.MULTILINE)
        self.assertGreater(len(heads), 3)
        for head in heads:
            with self.subTest(head):
                request = (str(source), "--head", head, "--wrt", "x", "--of", "y")
                self.assertIn("check passed", self.ebbtide("check", *request, "--set", "n=12"))
                if head in PARALLEL:
                    remarks = self.ebbtide("adjoint", *request, "-o", head)
                    self.assertIn("gather", remarks)
                    self.assertNotIn("serial", remarks)

    def test_c(self):
        self.check_every_head(HARD / "heads.c")

    def test_fortran(self):
        self.check_every_head(HARD / "heads.f90")
