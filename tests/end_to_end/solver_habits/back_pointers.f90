! --head step --wrt m%u,m%nu --of m%u --run ''
module ocean
  implicit none
  type wall
    type(model), pointer :: owner => null()
    integer :: at
  end type
  type model
    real(8), allocatable :: u(:)
    real(8) :: nu
    type(wall) :: walls(2)
  end type
contains
  subroutine apply(w)
    type(wall) :: w
    w%owner%u(w%at) = w%owner%nu*w%owner%u(3)**2
  end subroutine
  subroutine step(m)
    type(model), target :: m
    integer :: k, n
    n = size(m%u)
    do k = 1, 2
      call apply(m%walls(k))
    end do
    m%u(2:n-1) = m%u(1:n-2)*m%u(3:n)
  end subroutine
end module
program main
  use ocean
  type(model), target :: m
  m%u = [(1 + sin(1d0*i)/2, i=1,7)]; m%nu = 0.3
  m%walls(1) = wall(m, 1); m%walls(2) = wall(m, 7)
  call step(m)
end program
