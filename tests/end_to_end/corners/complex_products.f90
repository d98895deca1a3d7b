! Products of complex arrays.
module m
  implicit none
  real(8), parameter :: pi = acos(-1d0)
contains
  recursive subroutine fft(z)
    complex(8), intent(inout) :: z(:)
    complex(8), allocatable :: e(:), o(:)
    complex(8) :: t
    integer :: n, k
    n = size(z)
    if (n <= 1) return
    e = z(1:n:2); o = z(2:n:2)
    call fft(e); call fft(o)
    do k = 1, n/2
      t = exp(cmplx(0d0, -2*pi*(k-1)/n, 8))*o(k)
      z(k) = e(k) + t
      z(k+n/2) = e(k) - t
    end do
  end subroutine
  elemental complex(8) function g(z, a)
    complex(8), intent(in) :: z
    real(8), intent(in) :: a
    g = z**2/(a + conjg(z)*z)
  end function
end module
subroutine f(n, x, y)
  use m
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  complex(8) :: z(32), w(4,4), s
  z = cmplx(x(1:32), x(33:64), 8)
  call fft(z)
  z = g(z, x(65:96))*z(2)
  where (abs(z) > 1) z = z/abs(z)*x(1:32)
  w = reshape(z(1:16), [4,4])
  w = matmul(w, conjg(transpose(w)))
  s = dot_product(w(1,:), z(1:4))
  s = s*s
  z(1) = z(1)*z(1)
  z%im = z%re*z%im
  call fft(z(1:32:2))
  y(1:32) = real(z*s); y(33:64) = aimag(z); y(65:) = abs(z + s)
end subroutine
