! A region assigns its own copy of a reduction variable.
subroutine f(n, x, y)
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  real(8) :: s
  integer :: i
  s = x(1)**2
  !$omp parallel reduction(+:s)
  s = 0
  !$omp do
  do i = 1, n
    s = s + x(i)**2
  end do
  !$omp end parallel
  y = x*s
end subroutine
