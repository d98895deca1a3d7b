! A base module dispatches to a module that uses it, and a submodule holds private parts.
module shapes
  implicit none
  private
  public :: shape, twice
  type, abstract :: shape
    real(8) :: size = 1
  contains
    procedure(measure), deferred :: area
  end type shape
  abstract interface
    real(8) function measure(self, scale)
      import :: shape
      class(shape), intent(in) :: self
      real(8), intent(in) :: scale
    end function measure
  end interface
contains
  real(8) function twice(item, scale, shift)
    class(shape), intent(in) :: item
    real(8), intent(in) :: scale
    real(8), intent(in), optional :: shift
    twice = item%area(scale)*item%area(scale**2)
    if (present(shift)) twice = twice*shift
    call note()
  end function twice

  subroutine note()
    write (*, '(a)', advance='no') ''
  end subroutine note
end module shapes

module figures
  use shapes
  implicit none
  private
  public :: disc, slab
  type, extends(shape) :: disc
  contains
    procedure :: area => disc_area
  end type disc
  type, extends(shape) :: slab
    real(8), allocatable :: sides(:)
  contains
    procedure :: area => slab_area
  end type slab
  interface
    real(8) module function slab_area(self, scale)
      class(slab), intent(in) :: self
      real(8), intent(in) :: scale
    end function slab_area
  end interface
contains
  real(8) function disc_area(self, scale)
    class(disc), intent(in) :: self
    real(8), intent(in) :: scale
    disc_area = 3*(self%size*scale)**2
  end function disc_area
end module figures

submodule (figures) slabs
  implicit none
  real(8) :: stretched(2)
contains
  module procedure slab_area
    call stretch(self%sides, scale)
    slab_area = self%size*stretched(1)*stretched(2)
  end procedure slab_area

  subroutine stretch(sides, scale)
    real(8), intent(in) :: sides(:), scale
    stretched = sin(sides*scale)
  end subroutine stretch
end submodule slabs

subroutine f(n, x, y)
  use shapes
  use figures
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  class(shape), allocatable :: first, second
  allocate (disc :: first)
  allocate (slab :: second)
  first%size = x(1)
  second%size = x(2)
  select type (second)
  type is (slab)
    second%sides = x(3:4)
  end select
  y = x
  y(1) = twice(first, x(5))
  y(2) = twice(second, x(6), shift=x(7))
end subroutine f
