! Forcing comes from a file and from the generator of random numbers, and two loops follow each other.
subroutine f(n, x, y)
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  real(8) :: u(n), wind(n), rain
  integer :: t, unit, seeds
  call random_seed(size=seeds)
  call random_seed(put=[(t, t=1, seeds)])
  open (newunit=unit, status='scratch')
  write (unit, '(i3)') (mod(7*t, 5), t=1, 20)
  rewind (unit)
  u = x
  do t = 1, 20
    read (unit, *) rain
    u = u + 0.01d0*rain*cos(u)
  end do
  close (unit)
  t = 0
  do while (t < 20)
    call random_number(wind)
    u = u + 0.05d0*wind*sin(u*x)
    t = t + 1
  end do
  y = u
end subroutine f
