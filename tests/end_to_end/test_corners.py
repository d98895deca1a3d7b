"""Corners of the languages in which a derivative is easily wrong."""

from pathlib import Path

from project import HEAD, Project

CORNERS = Path(__file__).parent / "corners"


class Corners(Project):
    def test_each_passes_check(self):
        sources = sorted(CORNERS.iterdir())
        self.assertGreater(len(sources), 8)
        for source in sources:
            with self.subTest(source.name):
                self.assertIn("check passed", self.ebbtide("check", str(source), *HEAD, "--set", "n=96"))

    def test_a_range_over_a_member_leaves_its_loop_parallel(self):
        remarks = self.ebbtide("adjoint", str(CORNERS / "member_range_in_parallel.cpp"), *HEAD, "-o", "out")
        self.assertNotIn("side effects", remarks)
