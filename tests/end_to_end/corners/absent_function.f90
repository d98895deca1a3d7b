! An optional procedure with an array result is left out.
module m
  implicit none
  abstract interface
    function fn(u) result(r)
      real(8), intent(in) :: u(:)
      real(8) :: r(size(u))
    end function
  end interface
contains
  subroutine rk(g, u, dt, lim, work)
    procedure(fn) :: g
    real(8), intent(inout) :: u(:)
    real(8), value :: dt
    procedure(fn), optional :: lim
    real(8), intent(out), optional :: work(:)
    dt = dt/2
    u = u + 2*dt*g(u + dt*g(u))
    if (present(lim)) u = lim(u)
    if (present(work)) work = u*dt
  end subroutine
  function clip(u) result(r)
    real(8), intent(in) :: u(:)
    real(8) :: r(size(u))
    r = u/sqrt(1+u*u)
  end function
end module
subroutine f(n, x, y)
  use m
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  real(8) :: nu, dt
  real(8), allocatable :: w(:)
  integer :: it
  nu = x(2); dt = 0.1d0*x(3); y = x
  do it = 1, 3
    call rk(burgers, y, dt, work=w)
    if (it == 1) allocate(w(n), source=x)
    call rk(lim=clip, g=burgers, u=y(2:n:2), dt=dt)
  end do
  y = y + w*nu*dt
contains
  function burgers(u) result(r)
    real(8), intent(in) :: u(:)
    real(8) :: r(size(u))
    r = nu*(cshift(u,1) - 2*u + cshift(u,-1)) - u*u
  end function
end subroutine
