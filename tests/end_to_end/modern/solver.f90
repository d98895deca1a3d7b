! A solver as a class: private parts, module state, an integrator that extends a base, and a logger.
module base
  implicit none
  private
  public :: problem, note, logged
  integer :: logged = 0
  type, abstract :: problem
    real(8), allocatable :: u(:)
    real(8), private :: time = 0
  contains
    procedure(rate_of), deferred :: rate
    procedure :: init => init_problem
    procedure :: step
    procedure :: now
  end type
  abstract interface
    subroutine rate_of(self, u, r)
      import :: problem
      class(problem), intent(inout) :: self
      real(8), intent(in) :: u(:)
      real(8), intent(out) :: r(:)
    end subroutine
  end interface
contains
  subroutine init_problem(self, u)
    class(problem), intent(inout) :: self
    real(8), intent(in) :: u(:)
    self%u = u
  end subroutine
  subroutine step(self, dt)
    class(problem), intent(inout) :: self
    real(8), intent(in) :: dt
    real(8) :: k1(size(self%u)), k2(size(self%u))
    call self%rate(self%u, k1)
    call self%rate(self%u + 0.5d0*dt*k1, k2)
    self%u = self%u + dt*k2
    self%time = self%time + dt
    call note('step')
  end subroutine
  pure real(8) function now(self)
    class(problem), intent(in) :: self
    now = self%time
  end function
  subroutine note(word)
    character(len=*), intent(in) :: word
    character(len=len(word) + 2) :: line
    line = '['//word//']'
    logged = logged + len(line)
  end subroutine
end module

module burgers
  use base
  implicit none
  type :: grid
    integer :: n
    real(8), pointer :: dx(:) => null()
  end type
  type, extends(problem) :: flow
    type(grid), pointer :: mesh => null()
    real(8) :: viscosity
    integer :: calls = 0
  contains
    procedure :: rate
  end type
  type(grid), target :: the_mesh
contains
  function new_flow(viscosity) result(made)
    real(8), intent(in) :: viscosity
    class(problem), allocatable :: made
    type(flow) :: one
    one%viscosity = viscosity
    one%mesh => the_mesh
    allocate (made, source=one)
  end function
  subroutine rate(self, u, r)
    class(flow), intent(inout) :: self
    real(8), intent(in) :: u(:)
    real(8), intent(out) :: r(:)
    integer :: i
    self%calls = self%calls + 1
    r = 0
    associate (n => self%mesh%n, dx => self%mesh%dx)
      do i = 2, n - 1
        r(i) = self%viscosity*(u(i + 1) - 2*u(i) + u(i - 1))/dx(i) - u(i)*(u(i) - u(i - 1))*cos(self%now())
      end do
    end associate
  end subroutine
end module

subroutine f_solver(n, x, y)
  use burgers
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  class(problem), allocatable :: solver
  integer :: k
  the_mesh%n = n
  allocate (the_mesh%dx(n))
  the_mesh%dx = 1 + x**2
  solver = new_flow(0.1d0*x(1))
  call solver%init(x)
  do k = 1, 3
    call solver%step(0.1d0*x(2))
  end do
  y = solver%u
  deallocate (the_mesh%dx)
end subroutine
