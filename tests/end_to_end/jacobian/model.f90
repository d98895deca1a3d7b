! Heads with module state, records, masks and several inputs and outputs.
module model
  implicit none
  type :: cell
    real(8) :: rho, mom
  end type
  integer :: reach = 1, calls = 0
  real(8), allocatable, private :: work(:)
  logical, private :: is_first = .true.
contains
  subroutine smooth(a, b)
    real(8), intent(in) :: a(:)
    real(8), intent(out) :: b(:)
    integer :: i
    do i = 1, size(a)
      b(i) = maxval(a(max(1, i - reach):i))**2
    end do
  end subroutine

  subroutine advance(u, k, flux)
    real(8), intent(inout) :: u(:)
    real(8), intent(in) :: k
    real(8), intent(out) :: flux(2)
    if (is_first) allocate (work(size(u)))
    is_first = .false.
    calls = calls + 1
    print '(a, i0)', 'call ', calls
    call smooth(u, work)
    flux = [k*u(1), work(size(u))]
    u = u + work
  end subroutine

  ! The mask is zero at the rim, where the stencil would leave the array.
  subroutine masked(n, mask, v, r)
    integer, intent(in) :: n
    real(8), intent(in) :: mask(n, n), v(n, n)
    real(8), intent(out) :: r(n, n)
    integer :: i, j
    do j = 1, n
      do i = 1, n
        r(i, j) = v(i, j)
        if (mask(i, j) > 0.5d0) r(i, j) = v(i, j)*(v(i-1, j) + v(i+1, j) + v(i, j-1) + v(i, j+1))
      end do
    end do
  end subroutine

  subroutine transport(cells, r)
    type(cell), intent(in) :: cells(:)
    real(8), intent(out) :: r(:)
    integer :: i
    r = 0
    do i = 2, size(cells) - 1
      r(i) = cells(i)%mom*cells(i - nint(sign(1d0, cells(i)%mom)))%rho
    end do
  end subroutine
end module
