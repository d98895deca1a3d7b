! --head f --wrt x --of y --passive sched_yield --set nx=6
module grid
  integer :: nx = 6
  real(8) :: total
  interface
    subroutine sched_yield() bind(c)
    end subroutine
  end interface
contains
  subroutine f(steps, x, y)
    integer :: steps
    real(8) :: x(nx), y(nx)
    y = x
    do k = 1, steps
      total = 0
      do i = 1, nx
        total = total + y(i)
      end do
      y = sin(y) + 1/total
      call sched_yield()
    end do
  end subroutine
end module
