! Steps assign records with allocatable components, and renew a module's work array.
module shallow
  implicit none
  type fields
    real(8), allocatable :: h(:), q(:)
    integer :: unnamed = 0 ! so the derivative also assigns the whole record
  end type
  type(fields) :: old
  real(8), allocatable :: flux(:)
contains
  function advanced(a) result(b)
    type(fields), intent(in) :: a
    type(fields) :: b
    if (allocated(flux)) deallocate(flux)
    allocate(flux(size(a%h)))
    flux = a%h*a%q
    b%h = a%h + 0.01d0*(cshift(flux, 1) - flux)
    b%q = a%q - 0.01d0*sin(old%h)
  end function

  subroutine f(n, x, y)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n)
    real(8), intent(out) :: y
    type(fields) :: now, start
    integer :: t
    now%h = x
    now%q = x**2
    do t = 1, 30
      old = now
      start = now
      now = advanced(now)
      now%q = (now%q + start%q)/2
    end do
    y = sum(now%h*now%q)
  end subroutine
end module
