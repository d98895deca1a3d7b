"""Work arrays, calls in parallel loops, and loops too short for threads."""

from pathlib import Path

from project import Project

SOURCE = str(Path(__file__).parent / "small_loops/pieces.c")
SIZES = ("--set", "n=9", "--set", "d=4")

BOXES = """\
module m
contains
  subroutine kernel(n, lo, hi, x, y)
    integer :: n, lo(2), hi(2), i, j
    real(8) :: x(n, n), y(n, n)
    do j = lo(2), hi(2)
      do i = lo(1), hi(1)
        y(i, j) = exp(x(i, j))
      end do
    end do
  end subroutine
  subroutine scale(n, first, last, x, y)
    integer :: n, first, last
    real(8) :: x(n, n), y(n, n)
    y(:, first:last) = 7*x(:, first:last)**2
  end subroutine
  subroutine f(n, lo, hi, x, y)
    integer :: n, lo(2), hi(2)
    real(8) :: x(n, n), y(n, n), w(n, n)
    w = 1
    call kernel(n, lo, hi, x, w)
    call scale(n, 1, 2, w, y)
    call scale(n, 3, n, w, y)
  end subroutine
end module
program p
  use m
  real(8) :: x(6, 6), y(6, 6)
  call random_number(x)
  call f(6, [2, 1], [5, 4], x, y)
end program
"""

PRODUCT = """\
module m
contains
  subroutine f(x, y)
    real(8) :: x(:), y(:)
    do j = 1, size(y)
      y(j) = sin(sum(x*y(j)))
    end do
  end subroutine
end module
program p
  use m
  real(8) :: a(3, 20), y(4) = 1
  call random_number(a)
  call f(a(2, :), y)
end program
"""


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

    def test_a_short_loop_stores_on_the_tape_and_a_long_one_in_an_array(self):
        remarks, text = self.checked_adjoint("distances", *SIZES, "--extent", "offset=4")
        self.assertIn("reversed; serial: it is short", remarks)
        self.assertIn("_stored[i]", text)
        self.checked_adjoint("distances", "--set", "n=4", "--set", "d=11", "--extent", "offset=11")

    def test_a_guard_against_nan_does_not_hide_a_fixed_load(self):
        _, text = self.checked_adjoint("layered", *SIZES)
        self.assertIn("density_value = density[k];", text)

    def test_a_function_is_stored_in_place_of_its_argument(self):
        _, text = self.checked_adjoint("settles")
        self.assertEqual(text[text.index("void settles_b") :].count("tanh("), 1)

    def test_kernels_that_work_on_boxes(self):
        request = (self.write("k.f90", BOXES), "--head", "f", "--wrt", "x", "--of", "y")
        self.assertIn("check passed", self.ebbtide("check", *request, "--run", ""))
        self.ebbtide("adjoint", *request, "-o", "out")
        generated = self.derivative_file().read_text().split("call scale(n, 3, n, w, y)")[1]
        # The function is stored, though its nest takes its bounds from arrays; and nothing needs y.
        self.assertEqual(generated.count("exp("), 1)
        self.assertNotIn("call scale_fwd", generated)

    def test_a_sum_over_a_strided_vector(self):
        request = (self.write("k.f90", PRODUCT), "--head", "f", "--wrt", "x", "--of", "y")
        self.assertIn("check passed", self.ebbtide("check", *request, "--run", "", "--time"))
        self.ebbtide("adjoint", *request, "-o", "out")
        self.assertRegex(self.derivative_file().read_text(), r"intent\(in\) :: x\(x_last\)")
