! Deep copies of a polymorphic component whose extension holds an allocatable.
module m
  implicit none
  type, abstract :: bc
    real(8) :: w = 1
  contains
    procedure(ap), deferred :: apply
  end type
  abstract interface
    subroutine ap(self, u, s)
      import
      class(bc), intent(inout) :: self
      real(8), intent(inout) :: u(0:)
      real(8), intent(in), optional :: s
    end subroutine
  end interface
  type, extends(bc) :: wall
    real(8), allocatable :: hist(:)
  contains
    procedure :: apply => a1
  end type
  type, extends(wall) :: hot
    real(8) :: tw
  contains
    procedure :: apply => a2
  end type
  type box
    class(bc), allocatable :: b
  end type
contains
  subroutine a1(self, u, s)
    class(wall), intent(inout) :: self
    real(8), intent(inout) :: u(0:)
    real(8), intent(in), optional :: s
    if (.not. allocated(self%hist)) allocate(self%hist(0))
    self%hist = [self%hist, u(1)*self%w]
    u(0) = sum(self%hist**2)*0.1d0
    if (present(s)) u(0) = u(0)*s
    self%w = self%w*u(2)
  end subroutine
  subroutine a2(self, u, s)
    class(hot), intent(inout) :: self
    real(8), intent(inout) :: u(0:)
    real(8), intent(in), optional :: s
    call self%wall%apply(u, s)
    u(1) = u(0)*self%tw
  end subroutine
end module
subroutine f(n, x, y)
  use m
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  type(box) :: bs(2), keep(2)
  integer :: i, it
  allocate(wall :: bs(1)%b)
  allocate(bs(2)%b, source=hot(w=x(5), tw=x(7)))
  y = x
  do it = 1, 2
    do i = 1, 2
      call bs(i)%b%apply(y(i:n:3))
      call bs(i)%b%apply(y(n:1:-1), x(i))
    end do
    if (it == 1) keep = bs
  end do
  y(9) = keep(2)%b%w*bs(1)%b%w
end subroutine
