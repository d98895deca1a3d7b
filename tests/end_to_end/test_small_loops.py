"""Work arrays, calls in parallel loops, and loops too short for threads."""

from pathlib import Path

from project import Project

SOURCE = str(Path(__file__).parent / "small_loops/pieces.c")
SIZES = ("--set", "n=9", "--set", "d=4")


class SmallLoops(Project):
    def checked_adjoint(self, head, *flags):
        request = (SOURCE, "--head", head, "--wrt", "x", "--of", "y")
        self.assertIn("check passed", self.ebbtide("check", *request, *flags))
        remarks = self.ebbtide("adjoint", *request, "-o", head)
        return remarks, (self.root / head / "pieces_b.c").read_text()

    def test_an_array_that_each_iteration_overwrites_is_private(self):
        remarks, _ = self.checked_adjoint("samples", *SIZES)
        self.assertIn("pieces.c:23: remark: replayed and reversed", remarks)

    def test_an_array_that_is_overwritten_in_part_is_not(self):
        remarks, _ = self.checked_adjoint("remembers", *SIZES)
        self.assertRegex(remarks, r"pieces.c:35: remark: reversed; serial: .* 'carried'")

    def test_a_work_array_needs_no_extent(self):
        _, text = self.checked_adjoint("layers", *SIZES)
        self.assertIn("ebbtide_reserve()", text)

    def test_a_point_kernel_needs_no_tape(self):
        _, text = self.checked_adjoint("point")
        self.assertNotIn("ebbtide_", text[text.index("void point_b") :])
