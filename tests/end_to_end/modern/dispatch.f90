! Polymorphism, submodules and procedures as values. Each f_* is a head.
module laws
  implicit none
  type, abstract :: law
    real(8) :: scale = 1
  contains
    procedure(flux_of), deferred :: flux
    procedure :: twice
  end type
  abstract interface
    function flux_of(self, u) result(f)
      import :: law
      class(law), intent(in) :: self
      real(8), intent(in) :: u(:)
      real(8) :: f(size(u))
    end function
    real(8) function curve(t)
      real(8), intent(in) :: t
    end function
  end interface
  type, extends(law) :: linear
  contains
    procedure :: flux => linear_flux
  end type
  type, extends(linear) :: power
    real(8) :: exponent = 2
  contains
    procedure :: flux => power_flux
  end type
  type :: slot
    class(law), allocatable :: it
    procedure(curve), pointer, nopass :: shape => null()
  end type
  interface
    module function linear_flux(self, u) result(f)
      class(linear), intent(in) :: self
      real(8), intent(in) :: u(:)
      real(8) :: f(size(u))
    end function
    module function power_flux(self, u) result(f)
      class(power), intent(in) :: self
      real(8), intent(in) :: u(:)
      real(8) :: f(size(u))
    end function
  end interface
contains
  subroutine twice(self, u)
    class(law), intent(in) :: self
    real(8), intent(inout) :: u(:)
    u = self%flux(self%flux(u))
  end subroutine
  real(8) function cube(t)
    real(8), intent(in) :: t
    cube = t**3
  end function
  real(8) function wave(t)
    real(8), intent(in) :: t
    wave = sin(t)
  end function
  subroutine midpoint(rate, u, after)
    procedure(curve) :: rate
    real(8), intent(inout) :: u
    procedure(curve), optional :: after
    u = u + 0.1d0*rate(half())
    if (present(after)) u = after(u)
  contains
    real(8) function half()
      half = u + 0.05d0*rate(u)
    end function
  end subroutine
end module

submodule(laws) bodies
contains
  module procedure linear_flux
    f = self%scale*sin(u)
  end procedure
  module function power_flux(self, u) result(f)
    class(power), intent(in) :: self
    real(8), intent(in) :: u(:)
    real(8) :: f(size(u))
    f = self%linear%flux(u)*(1 + u**2)**self%exponent
  end function
end submodule

subroutine f_dispatch(n, x, y)
  use laws
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  type(slot) :: slots(3)
  integer :: k
  allocate (linear :: slots(1)%it)
  allocate (slots(2)%it, source=power(scale=x(1), exponent=0.1d0*x(2)))
  allocate (slots(3)%it, source=slots(2)%it)
  y = x
  do k = 1, 3
    select type (it => slots(k)%it)
    type is (power)
      it%exponent = it%exponent*x(k)
    class is (linear)
      it%scale = x(3)
    end select
    call slots(k)%it%twice(y)
  end do
end subroutine

real(8) function outside(t)
  real(8), intent(in) :: t
  outside = t*cos(t)
end function

subroutine f_procedures(n, x, y)
  use laws
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  procedure(curve), pointer :: chosen
  type(slot) :: s
  real(8) :: stiffness
  real(8), external :: outside
  integer :: i
  s%shape => wave
  do i = 1, n
    chosen => cube
    if (mod(i, 2) == 0) chosen => s%shape
    if (i == 3) chosen => outside
    stiffness = x(n + 1 - i)
    y(i) = chosen(x(i)) + s%shape(x(1))
    call midpoint(spring, y(i), wave)
    call midpoint(cube, y(i))
    call midpoint(chosen, y(i))
  end do
contains
  real(8) function spring(t)
    real(8), intent(in) :: t
    spring = -stiffness*t
  end function
end subroutine
