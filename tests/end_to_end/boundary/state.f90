! Heads whose inputs and outputs are members and module arrays, some of which they move.
module store
  implicit none
  private
  public :: prepare, smooth
  real(8), allocatable :: level(:), spare(:), weight(:)
contains
  subroutine prepare(n)
    integer, intent(in) :: n
    integer :: i
    allocate (level(0:n + 1), spare(0:n + 1))
    level = [(1 + 0.1d0*sin(1d0*i), i=0, n + 1)]
    spare = 0.5d0
    weight = [(0.2d0 + 0.01d0*i, i=1, n)]
  end subroutine

  subroutine smooth(gain, total)
    real(8), intent(in) :: gain
    real(8), intent(inout) :: total
    real(8), allocatable :: swap(:)
    integer :: n
    n = size(weight)
    spare(1:n) = level(1:n) + gain*weight*sin(level(0:n - 1)*level(2:n + 1))
    call move_alloc(level, swap)
    call move_alloc(spare, level)
    call move_alloc(swap, spare)
    total = total + sum(level**2)
  end subroutine
end module

module network
  implicit none
  type :: cell
    real(8) :: rho = 1, mom(2) = 0
  end type
  type :: layer
    real(8) :: gain = 1
    real(8), allocatable :: w(:, :), z(:), output(:)
  end type
  type :: model
    type(layer), allocatable :: layers(:)
    type(cell), allocatable :: cells(:)
  end type
  type(model) :: world
  real(8), pointer :: w(:, :) => null(), dw(:, :) => null(), unused(:) => null()
contains
  subroutine forward(self, input)
    class(layer), intent(inout) :: self
    real(8), intent(in) :: input(:)
    self%z = matmul(input, self%w)*self%gain
    self%output = tanh(self%z)
  end subroutine

  subroutine predict(net, input)
    type(model), intent(inout) :: net
    real(8), intent(in) :: input(:)
    integer :: l
    call forward(net%layers(1), input)
    do l = 2, size(net%layers)
      call forward(net%layers(l), net%layers(l - 1)%output)
    end do
  end subroutine

  subroutine push(cells, dt)
    type(cell), intent(inout) :: cells(:)
    real(8), intent(in) :: dt
    integer :: i
    do i = 2, size(cells)
      cells(i)%rho = cells(i)%rho + dt*cells(i - 1)%mom(1)*cells(i)%mom(2)/cells(i - 1)%rho
    end do
  end subroutine

  subroutine advance(dt, extra)
    real(8), intent(in) :: dt
    real(8), intent(in), optional :: extra(:)
    call push(world%cells, dt)
    if (present(extra)) world%cells%rho = world%cells%rho*extra
    call push(world%cells, dt*dt)
  end subroutine

  subroutine fluxes()
    integer :: i
    do i = 0, 4
      dw(i + 1, :) = dw(i + 1, :) + w(i, :)*w(i + 1, 1)
      if (associated(unused)) dw(i + 1, 1) = unused(i)*w(i, 1)
    end do
  end subroutine
end module

subroutine relax(gain, total)
  use store
  implicit none
  real(8), intent(in) :: gain
  real(8), intent(out) :: total
  integer :: step
  total = 0
  do step = 1, 3
    call smooth(gain, total)
  end do
end subroutine

program main
  use store
  use network
  implicit none
  integer, parameter :: widths(0:2) = [3, 4, 2]
  real(8) :: total
  integer :: l, i
  call prepare(7)
  call relax(0.7d0, total)
  allocate (world%layers(2), world%cells(6), w(-1:5, 2), dw(1:5, 2))
  do l = 1, 2
    world%layers(l)%w = reshape([(sin(1d0*i*l), i=1, widths(l - 1)*widths(l))], widths(l - 1:l))
    allocate (world%layers(l)%output(widths(l)), source=0d0)
  end do
  call predict(world, [0.1d0, 0.2d0, 0.3d0])
  do i = 1, 6
    world%cells(i) = cell(1 + 0.1d0*i, [sin(1d0*i), cos(1d0*i)])
  end do
  call advance(0.1d0)
  w = reshape([(cos(1d0*i), i=1, 14)], [7, 2])
  dw = 1
  call fluxes()
end program
