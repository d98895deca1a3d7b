! Array statements, assumed shapes and module state under a time loop.
module field
  implicit none
  integer :: steps_done = 0
  real(8) :: rate = 0.1d0
contains
  subroutine advance(u)
    real(8), intent(inout) :: u(:, :)
    real(8) :: change(size(u, 1), size(u, 2))
    integer :: i, j
    change = 0 ! clear
    do j = 2, size(u, 2) - 1 ! stencil
      do i = 2, size(u, 1) - 1
        change(i, j) = u(i, j)*(u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
      end do
    end do
    u = u + rate*sin(change) ! update
    steps_done = steps_done + 1
  end subroutine

  subroutine model(n, m, steps, x, y) bind(c)
    integer, value :: n, m, steps
    real(8), intent(in) :: x(n, m)
    real(8), intent(out) :: y(n, m)
    real(8), allocatable :: u(:, :)
    integer :: t, i
    allocate (u(n, m))
    u = x
    do t = 1, steps ! steps
      call advance(u)
    end do
    do i = 2, n ! recurrence
      u(i, 1) = u(i, 1)*u(i - 1, 1)
    end do
    y = u**2
  end subroutine
end module
