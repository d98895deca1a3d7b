! A rule that is given a record, and branches that must be assumed away.
module m
  implicit none
  type :: opts
    real(8) :: k = 2, dt = 0.1
    logical :: gpu = .false.
  end type
  logical, private :: debug = .false.
contains
  real(8) function g(o, a)
    type(opts), intent(in) :: o
    real(8), intent(in) :: a
    g = o%k*a*a
  end function
  real(8) function g_d(o, a, ad, rd)
    type(opts), intent(in) :: o
    real(8), intent(in) :: a, ad
    real(8), intent(out) :: rd
    g_d = o%k*a*a; rd = 2*o%k*a*ad
  end function
  subroutine g_b(o, a, ab, rb)
    type(opts), intent(in) :: o
    real(8), intent(in) :: a, rb
    real(8), intent(inout) :: ab
    ab = ab + 2*o%k*a*rb
  end subroutine
  subroutine step(o, n, u)
    type(opts), intent(in) :: o
    integer :: n, i
    real(8) :: u(n)
    if (o%gpu) read (*, *) u
    if (debug) read (*, *) u
    do i = 2, n
      u(i) = u(i) + o%dt*g(o, u(i - 1))
    end do
  end subroutine
end module
subroutine f(o, n, x, y, z)
  use m
  type(opts) :: o
  real(8) :: x(n), y(n), z
  y = x + nint(z)
  call step(o, n, y)
  call step(o, n, y)
end
program p
  use m
  type(opts) :: o
  real(8) :: x(5) = 0.3d0, y(5), z = 0.2d0
  call f(o, 5, x, y, z)
end
