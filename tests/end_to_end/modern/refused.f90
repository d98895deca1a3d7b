! What cannot be differentiated soundly.
module parts
  implicit none
  type :: buffer
    real(8), pointer :: a(:) => null()
  contains
    final :: drop
  end type
  type :: cell
    real(8) :: rho, mom
  end type
contains
  subroutine drop(b)
    type(buffer), intent(inout) :: b
    if (associated(b%a)) deallocate (b%a)
  end subroutine
end module

subroutine f(n, x, y, unknown)
  use parts
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  real(8), external :: unknown
  type(buffer) :: b
  type(cell), target :: cells(n)
  real(8), pointer :: rho(:)
  allocate (b%a, source=x)
  rho => cells%rho
  y = unknown(x(1))
end subroutine
