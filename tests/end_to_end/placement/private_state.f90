! State that no other unit can name: module variables, components, a type's procedures and saved locals.
module tank
  implicit none
  private
  public :: vessel, fill, stir, level
  real(8), allocatable :: depth(:)
  real(8) :: history(0:2) = 0
  type :: vessel
    private
    real(8), allocatable :: salt(:)
    real(8) :: gain = 0.5d0
  contains
    procedure :: pour
    procedure :: taste
  end type vessel
contains
  subroutine fill(x)
    real(8), intent(in) :: x(:)
    if (.not. allocated(depth)) allocate (depth(-1:size(x)-2))
    depth(:) = x
    history = x(1:3)
  end subroutine fill

  subroutine stir()
    depth(:) = sin(depth)*history(1)
    history = history*depth(0:2)
  end subroutine stir

  real(8) function level()
    level = sum(depth**2) + history(0)
  end function level

  subroutine pour(self, x)
    class(vessel), intent(inout) :: self
    real(8), intent(in) :: x(:)
    if (.not. allocated(self%salt)) self%salt = x
    self%gain = self%gain*x(1)
    self%salt(:) = self%salt*x + self%gain
    if (self%gain > 1d30) print *, self%gain
  end subroutine pour

  real(8) function taste(self)
    class(vessel), intent(in) :: self
    taste = sum(self%salt**2)
  end function taste
end module tank

subroutine smooth(n, u, restart)
  implicit none
  integer, intent(in) :: n
  real(8), intent(inout) :: u(n)
  logical, intent(in) :: restart
  real(8), allocatable, save :: last(:)
  integer :: calls = 0
  if (.not. allocated(last)) allocate (last(n))
  if (restart) calls = 0
  call count()
  if (calls == 1) last(:) = u
  u = u*last/calls
  last(:) = cos(u)
contains
  subroutine count()
    calls = calls + 1
  end subroutine count
end subroutine smooth

subroutine f(n, x, y)
  use tank
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  type(vessel) :: vessels(2)
  real(8) :: passive(n)
  integer :: k
  passive = 0.5d0
  call smooth(n, passive, .true.)
  y = x
  call fill(x)
  do k = 1, 3
    call stir()
    call smooth(n, y, .false.)
    call vessels(1 + mod(k, 2))%pour(y)
  end do
  y(1) = level()
  y(2) = vessels(1)%taste()*vessels(2)%taste()
end subroutine f
