"""The heads under modern/ pass `check`: derived types, dispatch, procedure arguments and strings."""

import re
from pathlib import Path

from project import Project

MODERN = Path(__file__).parent / "modern"


class ModernFortran(Project):
    def check_every_head(self, name, *flags):
        source = MODERN / name
        heads = re.findall(r"^subroutine (f_\w+)", source.read_text(), re.MULTILINE)
        self.assertTrue(heads)
        for head in heads:
            with self.subTest(head):
                request = (str(source), "--head", head, "--wrt", "x", "--of", "y", "--set", "n=12")
                self.assertIn("check passed", self.ebbtide("check", *request, *flags))

    def test_records(self):
        self.check_every_head("records.f90")

    def test_dispatch(self):
        self.check_every_head("dispatch.f90")

    def test_solver_class(self):
        self.check_every_head("solver.f90")

    def test_old_habits(self):
        self.check_every_head("old.f90", "-std=legacy")

    def test_function_with_an_array_result_as_head(self):
        source = self.write(
            "g.f90",
            "function g(n, x) result(r)\n"
            "  integer, intent(in) :: n\n"
            "  real(8), intent(in) :: x(n)\n"
            "  real(8) :: r(n)\n"
            "  r = x**2*x(1)\n"
            "end function\n",
        )
        request = (source, "--head", "g", "--wrt", "x", "--of", "r", "--set", "n=5")
        self.assertIn("check passed", self.ebbtide("check", *request))

    def test_every_refusal_is_listed_with_its_place(self):
        request = (str(MODERN / "refused.f90"), "--head", "f", "--wrt", "x", "--of", "y", "-o", "out")
        errors = self.refused("tangent", *request)
        self.assertIn("refused.f90:25:19: error: 'drop' is a final procedure", errors)
        self.assertIn("refused.f90:29:3: error: a pointer to one part of many records", errors)
        self.assertIn("refused.f90:30:7: error: 'unknown' is chosen at run time", errors)
