! The state is private to a module, which allocates on assignment, counts, prints and frees.
module glacier
  implicit none
  private
  public :: start, advance, finish
  real(8), allocatable :: h(:), flux(:)
  real(8) :: time
  integer :: steps
contains
  subroutine start(x)
    real(8), intent(in) :: x(:)
    h = x
    time = 0
    steps = 0
  end subroutine
  subroutine advance()
    integer :: n
    n = size(h)
    flux = h(2:)**2*(h(2:) - h(:n-1))
    h(2:n-1) = h(2:n-1) + 0.01d0*(flux(2:) - flux(:n-2)) + 0.01d0*time
    where (h > 1.2d0) h = h*(1 - 0.001d0*h)
    steps = steps + 1
    time = time + 0.01d0*steps
    if (steps == 5) print *, 'once'
  end subroutine
  subroutine finish(y)
    real(8), intent(out) :: y(:)
    y = h
    deallocate (h, flux)
  end subroutine
end module

subroutine f(n, x, y)
  use glacier
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  integer :: t
  call start(x)
  do t = 1, 25
    call advance()
  end do
  call finish(y)
end subroutine f
