! Habits of old code, and state that outlives a call. Each f_* is a head.
subroutine scale_by(a, factor)
  real(8) a(1), factor, other
  real(8) :: offset = 0.5d0
  a(1) = a(1)*factor + offset
  return
  entry square_of(other)
  other = other**2*offset
end subroutine

subroutine shrink(m, a)
  integer m
  real(8) a(m, 2)
  do while (m > 1)
    a(m, 1) = a(m, 1)*a(m - 1, 2)
    m = m - 1
  end do
end subroutine

subroutine clip(a, *)
  real(8) a
  a = a*a
  if (a > -1) return 1
end subroutine

subroutine f_old(n, x, y)
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  logical(1) :: large(n)
  real(8) :: s
  complex(8) :: z(n/2)
  integer, parameter :: picks(*) = [2, 5]
  integer :: m
  y = x
  s = x(2)
  call scale_by(s, x)
  call square_of(y(3))
  m = n/2
  call shrink(m, y)
  large = mod([(m, m=1, n)], 3) == 0
  where (large) y = y*s
  y(1) = y(findloc(large, .true._1, 1, back=.true.))
  z = transfer(y, z)
  y = transfer(z*z(1), y)
  call clip(y(2), *10)
  y = 0
10 y(4) = sum(y(picks))
end subroutine
