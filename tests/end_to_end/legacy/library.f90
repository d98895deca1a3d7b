! Stands for a library that is installed as object code and `.mod` files.
module toolkit_kinds
  use iso_c_binding, only: c_ptr
  implicit none
  integer, parameter :: wp = 8
  type :: handle
    integer :: id = -1
  end type
  interface operator(.ne.)
    module procedure differ
  end interface
  private :: differ
contains
  elemental logical function differ(a, b)
    type(handle), intent(in) :: a, b
    differ = a%id /= b%id
  end function
end module

module toolkit
  use toolkit_kinds, team => handle
  implicit none
  real(wp), parameter :: weights(0:1, 2) = reshape([-0.1_wp, 1e-3_wp, 2.5_wp, 70._wp], [2, 2])
  character(*), parameter :: banner = "it's \1"
  type(team), parameter :: world = team(3)
  integer :: messages = 0
  type :: timer
    real(wp), private :: started = 0
    character(:), allocatable :: label
  contains
    procedure :: start
  end type
  interface note
    module procedure note_text, note_buffer
  end interface
  private :: note_text, note_buffer, start
contains
  subroutine start(self)
    class(timer), intent(inout) :: self
    self%started = 1
  end subroutine

  subroutine note_text(text)
    character(*), intent(in) :: text
    messages = messages + len(text)
  end subroutine

  subroutine note_buffer(buffer, count, group, status)
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer
    type(*), intent(in) :: buffer(*)
    integer, intent(in) :: count
    type(team), intent(in) :: group
    integer, optional, intent(out) :: status
    messages = messages + count
    if (present(status)) status = group%id
  end subroutine

  function describe(code)
    integer, intent(in) :: code
    character(code) :: describe
    describe = repeat('x', code)
  end function
end module
