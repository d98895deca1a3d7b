! Neither the logger, which cannot be lowered, nor the hook that nothing sets, changes a real.
module logging
  real(8) :: work(96)
  procedure(), pointer :: hook => null()
contains
  subroutine show(name, a, extra)
    character(*) :: name
    real(8) :: a(:)
    class(*), optional :: extra
    character(len=len_trim(name) + 1) :: label
    label = name//':'
    if (present(extra)) print *, label, maxval(a), work(1)
  end subroutine
  subroutine f(n, x, y)
    real(8) :: x(n), y(n)
    work(:n) = x*x
    y = work(:n)
    call show('y', y)
    if (associated(hook)) call hook(y)
    y = y*work(:n)
  end subroutine
end module
