! Small matrix products, whose reverse guards against adjoints of zero.
subroutine f(n, x, y)
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  real(8) :: a(n), d(n), s
  real(8), allocatable :: e(:)
  integer :: i, ip(1), cnt(4)
  real(4) :: r4
  a = x; d = x - 1
  y = 0
  where (d > 0) y = log(d)*sqrt(d)
  y = y + merge(x/d, 0d0, abs(d) > 0.1d0)
  ip = minloc(a)
  a(ip) = a(ip)*3
  a(maxloc(a,1)) = a(maxloc(a,1))**2
  e = pack(a, a > 1)
  e = e(2:)*e(:size(e)-1)
  y = y + unpack([e, 1d0], a > 1, d)
  i = 5
  y(i:i+3) = [y(i+1), y(i), (y(i)*a(i), i=1,2)]
  s = product(a(1:9), mask=a(1:9) > 0.7d0)
  y(1:4) = matmul(reshape(y(1:16), [4,4], order=[2,1]), y(1:4))*s
  a(1:8) = a(1:8) - sum(a(1:8))/8
  y(9:16) = dim(a(1:8), 0.1d0) + modulo(x(1:8), 0.3d0*x(9)) + sign(x(2), a(1:8))
end subroutine

