! The force balance of a power-law fluid that flows along a square channel. The velocity v lies on the n x n
! vertices of the cross-section, and the residual r on the inner ones.
subroutine channel(n, power, force, v, r) bind(c)
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  implicit none
  integer(c_int), value :: n
  real(c_double), value :: power, force
  real(c_double), intent(in) :: v(n, n)
  real(c_double), intent(out) :: r(2:n-1, 2:n-1)
  real(c_double), parameter :: largest_viscosity = 100
  real(c_double) :: eta(n-1, n-1), h, dy, dz
  integer :: i, j

  h = 1d0/(n - 1)
  do j = 1, n - 1
    do i = 1, n - 1
      dy = (v(i+1, j) - v(i, j) + v(i+1, j+1) - v(i, j+1))/(2*h)
      dz = (v(i, j+1) - v(i, j) + v(i+1, j+1) - v(i+1, j))/(2*h)
      eta(i, j) = 1/(sqrt(dy**2 + dz**2)**(1 - power) + 1/largest_viscosity)
    end do
  end do
  do j = 2, n - 1
    do i = 2, n - 1
      r(i, j) = force + ((eta(i, j-1) + eta(i, j))*(v(i+1, j) - v(i, j)) &
                         + (eta(i-1, j-1) + eta(i-1, j))*(v(i-1, j) - v(i, j)) &
                         + (eta(i-1, j) + eta(i, j))*(v(i, j+1) - v(i, j)) &
                         + (eta(i-1, j-1) + eta(i, j-1))*(v(i, j-1) - v(i, j)))/(2*h**2)
    end do
  end do
end subroutine channel
