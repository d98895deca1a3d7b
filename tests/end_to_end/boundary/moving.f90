! Blocks that module pointers are set to in turn, and records that grow through a pointer.
module blocks
  implicit none
  type :: blk
    integer :: n
    real(8) :: gain
    real(8), pointer :: w(:, :) => null()
    real(8), allocatable :: hist(:)
    real(8), allocatable :: s
  end type
  type(blk), allocatable, target :: doms(:)
  real(8), pointer :: w(:, :) => null(), sp => null()
  real(8), target :: gs
  integer :: nn
contains
  subroutine set_pointers(b)
    integer, intent(in) :: b
    w => doms(b)%w
    nn = doms(b)%n
    if (b == 1) then
      sp => gs
    else
      sp => doms(b)%gain
    end if
  end subroutine
  subroutine sweep()
    real(8) :: t(2, nn)
    integer :: i
    do i = 1, nn
      t(:, i) = w(:, i - 1)*w(:, i)
    end do
    call apply(t, w(:, 1:nn))
    sp = sp*cos(w(1, 1))
  end subroutine
  subroutine apply(a, b)
    real(8), intent(in) :: a(:, :)
    real(8), intent(inout) :: b(:, :)
    integer :: i, j
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        b(i, j) = sin(b(i, j) + a(i, j))*sp
      end do
    end do
  end subroutine
  subroutine record(self)
    type(blk), target, intent(inout) :: self
    type(blk), pointer :: p
    real(8), allocatable :: tmp(:)
    p => self
    if (self%n > 100) p => doms(1)
    if (allocated(p%hist)) then
      tmp = [p%hist*p%gain, sum(p%w)]; call move_alloc(tmp, p%hist)
    else
      p%hist = [sum(p%w**2)]
      allocate (p%s)
      p%s = 1
    end if
    p%s = p%s*p%hist(1)/5
  end subroutine
  subroutine local_record(x, r)
    real(8), intent(in) :: x(6)
    real(8), intent(out) :: r
    type(blk), target :: one
    type(blk) :: two
    real(8), target :: space(2, 3)
    one%n = 2; one%gain = x(1)
    space = reshape(x, [2, 3])
    one%w => space
    call record(one)
    space = space*space
    call record(one)
    two = one
    call record(two)
    r = sum(two%hist*two%hist)*two%s + one%hist(2)
  end subroutine
end module
subroutine f(n, x, y)
  use blocks
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  integer :: b, s
  allocate (doms(2))
  gs = x(3)
  do b = 1, 2
    doms(b)%n = 2 + b
    doms(b)%gain = x(b)
    allocate (doms(b)%w(2, 0:2 + b))
    doms(b)%w = reshape(x(b:b + 5 + 2*b), [2, 3 + b])
  end do
  do s = 1, 3
    do b = 1, 2
      call set_pointers(b)
      call sweep()
      call record(doms(b))
    end do
  end do
  y = 0
  y(1:3) = doms(1)%hist*doms(2)%hist
  y(4) = gs*doms(2)%s
  call local_record(x(1:6), y(5))
  call local_record(x(3:8), y(6))
  y(5:6) = y(5:6)*1d-3
  do b = 1, 2
    deallocate (doms(b)%w)
  end do
  deallocate (doms)
  nullify (w, sp)
end

program main
  implicit none
  real(8) :: x(12), y(12)
  integer :: i
  x = [(0.5d0 + 0.07d0*i, i=1, 12)]
  call f(12, x, y)
end program
