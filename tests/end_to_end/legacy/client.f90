module client
  use toolkit
  use toolkit_kinds, only: handle
  implicit none
  type(handle) :: group = world
  type :: record
    character(40) :: name
    integer :: counts(3)
    real(wp) :: level
  end type
contains
  subroutine f(n, x, y)
    integer, intent(in) :: n
    real(wp), intent(in) :: x(n)
    real(wp), intent(out) :: y(n)
    type(timer) :: clock
    type(record) :: log
    character(20) :: line
    integer :: status, i, k
    call clock%start()
    call note(banner)
    call note(n, 1, group, status=status)
    y = weights(0, 1)*x**2 + weights(1, 2)*status*x(1)
    if (group /= world) error stop 'another group'
    line = '2 5 7'
    read (line, *, err=90, end=90) k, (log%counts(i), i=1, k)
    log%level = y(1)
    write (log%name(3:), '(a, es10.2)') describe(k), log%level
    y(2) = y(2)*log%counts(2)*len_trim(describe(3))
    read (line, *, end=90) k, k, k, k
    y = 0
90  y(3) = y(3)*x(2)
  end subroutine
end module
