! Each step allocates the next state and moves it over the last.
subroutine f(n, x, y)
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  real(8), allocatable :: u(:), next(:)
  integer :: t
  u = x
  do t = 1, 30
    allocate (next(n))
    next = u + 0.02d0*u*(cshift(u, 1) - u)
    call move_alloc(next, u)
  end do
  y = u
end subroutine f
