! A main program whose time loop, and whose internal procedure, are heads.
program march
  implicit none
  integer, parameter :: n = 3
  real(8) :: u(0:n + 1), rate, cost, step
  real(8), allocatable :: trace(:)
  integer :: i, it, steps
  character(len=8) :: word

  word = '2'
  read (word, *) steps
  allocate (trace(steps))
  rate = 0.5d0
  u = [(1d0*i, i = 0, n + 1)]
  ! begin loop
  cost = 0
  do it = 1, steps
    print *, 'step', it
    do 10 i = 1, n
      step = rate*u(i)
      u(i) = step
10  continue
    trace(it) = u(2)
  end do
  do i = 1, n
    cost = cost + u(i)**2
  end do
  ! end loop
  print *, 'cost =', cost
  print *, 'it =', it
  call penalise(3d0)
  print *, 'penalised =', cost
contains
  subroutine penalise(weight)
    real(8), intent(in) :: weight
    if (weight < 0) return
    cost = cost + weight*rate**2
  end subroutine penalise
end program march
