! The block of the grid that a kernel works on. Its outermost points are a halo, which the kernels
! read and only fill_halo writes.
module blocks
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  implicit none

  integer, parameter :: dp = c_double
  ! What a side's halo holds: zero, or a copy of the points next to it, so that nothing crosses.
  integer(c_int), parameter :: wall = 0, mirror = 1
  ! Smaller blocks are not worth a second thread.
  integer, parameter :: threaded_points = 32768

  type, bind(c) :: block
    integer(c_int) :: ni, nj
    real(dp) :: di, dj
    integer(c_int) :: left, right, bottom, top
  end type block

contains

  subroutine fill_halo(b, u) bind(c)
    type(block), intent(in) :: b
    real(dp), intent(inout) :: u(b%ni, b%nj)
    integer :: i, j

    do j = 2, b%nj - 1
      u(1, j) = merge(u(2, j), 0.0_dp, b%left == mirror)
      u(b%ni, j) = merge(u(b%ni - 1, j), 0.0_dp, b%right == mirror)
    end do
    do i = 1, b%ni
      u(i, 1) = merge(u(i, 2), 0.0_dp, b%bottom == mirror)
      u(i, b%nj) = merge(u(i, b%nj - 1), 0.0_dp, b%top == mirror)
    end do
  end subroutine fill_halo

end module blocks
