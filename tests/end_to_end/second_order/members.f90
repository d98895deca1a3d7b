! Derivatives in structures, in sections and behind pointers.
module models
  implicit none
  type model
    real(8) :: gain
    real(8), allocatable :: w(:)
  end type
contains
  subroutine scale(n, gain, u)
    integer, intent(in) :: n
    real(8), intent(inout) :: gain, u(n)
    integer :: i
    do i = 1, n
      u(i) = u(i)*gain
      gain = sin(gain + u(i))
    end do
  end subroutine

  subroutine f(m, x, y)
    type(model), intent(inout) :: m
    real(8), intent(in), target :: x(:)
    real(8), intent(out) :: y(size(x))
    real(8), pointer :: odd(:)
    y = x*m%w(1:size(x))
    call scale(size(x) - 2, m%gain, y(3))
    odd => x(1::2)
    y(1) = y(1)*norm2(odd)
  end subroutine
end module
