! Calls C in both ways, and is called back.
subroutine f(n, x, y)
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  interface
    real(c_double) function energy(n, u, scale) bind(c, name='Energy')
      import :: c_double, c_int
      integer(c_int), value :: n
      real(c_double), intent(in) :: u(n)
      real(c_double), value :: scale
    end function energy
  end interface
  external :: relax
  y = x
  call relax(n, y, x(2))
  call relax(n - 1, y(2), 0.3d0)
  y(1) = energy(n, y, x(3))
end subroutine f

subroutine square(n, u)
  implicit none
  integer, intent(in) :: n
  real(8), intent(inout) :: u(n)
  u = u*u
end subroutine square
