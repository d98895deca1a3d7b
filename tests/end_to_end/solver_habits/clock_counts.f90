! --head step --wrt u --of u --run ''
module timed
  integer(8) :: ticks
contains
  subroutine step(u)
    real(8) :: u(3)
    call system_clock(ticks)
    u = u*sum(u)
  end subroutine
end module
use timed
real(8) :: u(3) = [1, 2, 3]
call step(u)
end
