! An argument of an elemental subroutine reads an element that the call assigns.
module m
contains
  elemental subroutine relax(u, w)
    real(8), intent(inout) :: u
    real(8), intent(in) :: w
    u = u*w
  end subroutine
end module
subroutine f(n, x, y)
  use m
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  y = x
  call relax(y, 1/y(1))
end subroutine
