! Pointers to records, nested tables, scalar handles, and private pointers that the caller's code moves.
module grids
  implicit none
  private
  public :: domain, patch, build, active, choose, sweep, total, drop
  type :: patch
    real(8), allocatable :: u(:, :)
    real(8), allocatable :: weight
    real(8) :: corner(0:1) = 1
    character(len=:), allocatable :: label
  end type patch
  type :: domain
    type(patch), allocatable :: patches(:)
  end type domain
  type(patch), pointer :: active => null()
  real(8), pointer :: window(:, :) => null()
contains
  subroutine build(d, x)
    type(domain), intent(out) :: d
    real(8), intent(in) :: x(:)
    integer :: p
    allocate (d%patches(0:1))
    do p = 0, 1
      allocate (d%patches(p)%u(-1:0, 2), d%patches(p)%weight)
      d%patches(p)%u(:, :) = reshape(x(1+p:4+p), [2, 2])
      d%patches(p)%weight = x(6+p)
      d%patches(p)%label = 'patch'
    end do
  end subroutine build

  subroutine choose(d, p)
    type(domain), target, intent(inout) :: d
    integer, intent(in) :: p
    active => d%patches(p)
    window => d%patches(1-p)%u
  end subroutine choose

  subroutine sweep(rate, again)
    real(8), intent(in), optional :: rate
    logical, intent(in), optional :: again
    integer :: i, j
    do j = 1, 2
      do i = -1, 0
        active%u(i, j) = sin(active%u(i, j)*window(i, 3-j))*active%weight
      end do
    end do
    if (present(rate)) active%corner = active%corner*rate
    if (present(again)) active%weight = active%weight*active%corner(0)
    if (len_trim(active%label) == 0) error stop 'no label'
  end subroutine sweep

  real(8) function total(p)
    type(patch), intent(in) :: p
    total = sum(p%u**2)*p%corner(1) + p%weight
  end function total

  subroutine drop()
    nullify (active, window)
  end subroutine drop
end module grids

subroutine f(n, x, y)
  use grids
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  type(domain), target :: levels(2)
  type(patch) :: kept
  integer :: l, p
  y = 0
  do l = 1, 2
    call build(levels(l), x*l)
    do p = 0, 1
      call choose(levels(l), p)
      call sweep(rate=x(8))
      call sweep(again=.true.)
      kept = active
      y(2*l+p) = total(kept)*total(levels(1)%patches(0))
    end do
  end do
  call drop()
end subroutine f
