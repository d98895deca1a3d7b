! An absent array is handed on to an elemental function.
module m
  implicit none
  type st
    real(8) :: a, b(2)
  end type
contains
  function ghost(u) result(g)
    real(8), intent(in) :: u(:)
    real(8), allocatable :: g(:)
    allocate(g(0:size(u)+1))
    g(1:size(u)) = u; g(0) = u(1)**2; g(size(u)+1) = u(2)**3
  end function
  subroutine byval(s, o)
    type(st), value :: s
    real(8), intent(out) :: o
    s%a = s%a*s%b(1)
    o = s%a*s%a
  end subroutine
  subroutine two(p, u)
    real(8), intent(in) :: p
    real(8), intent(inout) :: u
    u = u*p
    u = u + p*p
  end subroutine
  elemental real(8) function eo(c, a)
    real(8), intent(in), optional :: c
    real(8), intent(in) :: a
    eo = a*a
    if (present(c)) eo = eo*c
  end function
  subroutine via(u, c)
    real(8), intent(inout) :: u(:)
    real(8), intent(in), optional :: c(:)
    u = eo(c, u)
  end subroutine
  subroutine cut(v, k)
    real(8), intent(inout) :: v(:)
    integer, intent(inout) :: k
    v = v*v
    k = k + 1
  end subroutine
end module
subroutine f(n, x, y)
  use m
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  real(8), allocatable :: g(:)
  type(st) :: s, c(6)
  integer :: i, k
  y = x
  g = ghost(x(1:8))
  y(1:10) = g*g(1)
  s = st(x(11), x(12:13))
  call byval(s, y(11)); y(12) = s%a*y(11)
  do i = 13, 20
    call two(2*y(i), y(i))
    call two((y(i)), y(i))
  end do
  call via(y(21:30)); call via(y(21:30), x(1:10))
  c%a = x(31:36); k = 1
  call cut(c(k:k+2)%a, k)
  y(31:36) = c%a
end subroutine
