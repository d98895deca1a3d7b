! Each subroutine f_* is a head that once went wrong, or that takes a rare path.
module pieces
  implicit none
  real(8) :: gain
contains
  pure function flux(u) result(r)
    real(8), intent(in) :: u(2)
    real(8) :: r(2)
    r = [u(2), u(2)**2/u(1) + u(1)**2]
  end function

  pure subroutine face_flux(left, right, across)
    real(8), intent(in) :: left(2), right(2)
    real(8), intent(out) :: across(2)
    across = (flux(left) + flux(right))/2 - sqrt(left(1) + right(1))*(right - left)
  end subroutine

  pure real(8) function laplacian(u, nx, ny, i, j)
    integer, intent(in) :: nx, ny, i, j
    real(8), intent(in) :: u(nx, ny)
    laplacian = u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1) - 4*u(i, j)
  end function

  subroutine advance(u, position, total)
    real(8), intent(inout) :: u(:), total
    integer, intent(inout) :: position
    integer :: i
    do i = 1, position
      total = total*u(i) + gain
      u(i) = sin(total)
    end do
    position = position - 1
  end subroutine

  recursive subroutine v_cycle(n, u, source)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n)
    real(8), intent(in) :: source(n)
    real(8), allocatable :: coarse(:)
    real(8) :: residual(n/2)
    u(2:n) = (u(1:n-1)*u(2:n) + source(2:n))/3
    if (n < 4) return
    residual = source(2:n:2) - u(2:n:2)**2
    allocate (coarse(n/2), source=0.5d0)
    call v_cycle(n/2, coarse, residual)
    u(2:n:2) = u(2:n:2)*coarse
  end subroutine
end module

subroutine f_riemann_solver(n, x, y)
  use pieces
  integer :: n, i
  real(8) :: x(2, n), y(2, n - 1)
  !$omp parallel do
  do i = 1, n - 1
    call face_flux(x(:, i), x(:, i+1), y(:, i))
  end do
end subroutine

subroutine f_stencil_helper(n, x, y)
  use pieces
  integer :: n, i, j
  real(8) :: x(n, n), y(n, n)
  do j = 2, n - 1
    do i = 2, n - 1
      y(i, j) = x(i, j)*laplacian(x, n, n, i, j)
    end do
  end do
end subroutine

subroutine f_callee_moves_its_argument(n, x, y)
  use pieces
  integer :: n, position
  real(8) :: x(n), y(n), total
  y = x
  gain = x(1)*x(2)
  total = 1
  position = n/2
  call advance(y(position:), position, total)
  gain = gain*total
  call advance(y(position:n:1), position, total)
  y(1) = total
end subroutine

subroutine f_buffers_moved_and_regrown(n, x, y)
  use, intrinsic :: ieee_arithmetic
  integer :: n, t
  real(8) :: x(n), y(n)
  real(8), allocatable :: now(:), next(:)
  now = x(1:3)
  do t = 1, 3
    next = [now**2, now(1)*x(t)]
    call move_alloc(next, now)
  end do
  if (all(ieee_is_finite(now))) y(1:size(now)) = now
end subroutine

subroutine f_multigrid(n, x, y)
  use pieces
  integer :: n
  real(8) :: x(n), y(n)
  y = 1
  call v_cycle(n, y, x)
  call v_cycle(n, y, x)
end subroutine
