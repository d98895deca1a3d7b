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

    def test_old_habits(self):
        self.check_every_head("old.f90", "-std=legacy")
