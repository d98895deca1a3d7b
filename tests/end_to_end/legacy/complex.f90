module waves
  implicit none
  complex(8), parameter :: unit = (0d0, 1d0)
  type :: mode
    complex(8) :: amplitude(2)
  end type
contains
  pure complex(8) function twist(z, angle)
    complex(8), intent(in) :: z
    real(8), intent(in) :: angle
    twist = z*exp(unit*angle)
  end function

  subroutine damp(n, z)
    integer, intent(in) :: n
    complex(8), intent(inout) :: z(n)
    z(2:) = z(2:)/(2 + z(:n-1))
    z(1) = z(1)*conjg(z(2))*z(1)
  end subroutine
end module

subroutine f(n, x, y)
  use waves
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  complex(8) :: z(n), a(2, 2), s
  complex(8), allocatable :: v(:)
  type(mode) :: m
  integer :: k
  z = cmplx(x, x(n:1:-1)**2, 8)
  call damp(n, z)
  a = reshape(z(1:4), [2, 2])
  m%amplitude = [z(5), twist(z(6), x(1))]
  v = matmul(transpose(a), m%amplitude)
  s = dot_product(z, z(n:1:-1)) + sum(z, mask=x > 0.1d0) + product(v)
  k = -2
  y(1) = abs(s)
  y(2) = aimag(sqrt(z(1)) + sqrt(-z(2)))
  y(3) = real(log(z(3))*sin(z(4))/cos(z(5)))
  y(4) = z(6)**3 + z(7)**k + z(8)**x(2) + x(3)**z(9)
  s%im = x(4)*s%re
  y(5) = aimag(tanh(z(1))*s) + dble(merge(v(1), v(2), s /= v(1)))
  where (x > 0.9d0) z = z*z
  y(6:) = abs(z(6:))*z(6:)%im
end subroutine
