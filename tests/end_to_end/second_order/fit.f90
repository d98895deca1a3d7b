! The cost of fit.c, with module procedures and array statements.
module physics
  implicit none
contains
  subroutine diffuse(k, u)
    real(8), intent(in) :: k(:)
    real(8), intent(inout) :: u(:)
    integer :: n
    n = size(u)
    u(2:n-1) = u(2:n-1) + 0.1d0*k(2:n-1)*u(2:n-1)*(u(1:n-2) - 2*u(2:n-1) + u(3:n))
  end subroutine

  subroutine sweep(u, last)
    real(8), intent(inout) :: u(:)
    real(8), intent(out) :: last
    integer :: i
    last = 0.5d0
    do i = 1, size(u)
      if (u(i) > last) last = sqrt(u(i))/(1 + last*last)
      u(i) = u(i)*cos(last)
    end do
  end subroutine
end module

subroutine model(n, x, state)
  use physics
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: state(n)
  real(8) :: u(n), last
  integer :: i, step
  u = x**1.5d0/max(cshift(x, 1), 0.7d0)
  do step = 1, 12
    call diffuse(x, u)
  end do
  call sweep(u, last)
  do i = 1, n
    state(i) = last*u(i)/x(mod(i*i, n) + 1)
  end do
end subroutine

subroutine f(n, x, wanted, y)
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n), wanted(n)
  real(8), intent(out) :: y
  real(8) :: state(n)
  call model(n, x, state)
  y = sum((state - wanted)**2)
end subroutine
