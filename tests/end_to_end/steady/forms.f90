! Each way to write the loop, and each place to keep its state.
module solvers
  implicit none
  real(8), allocatable :: field(:)
  integer :: sweeps = 0
  type model
    real(8), allocatable :: u(:)
    real(8) :: damping
    integer :: steps
  end type
contains
  subroutine relax(x)
    real(8), intent(in) :: x(:)
    integer :: i
    do i = 2, size(field) - 1
      field(i) = 0.3d0*(field(i-1) + field(i+1)) + 0.1d0*sin(field(i)) + x(i)
    end do
    sweeps = sweeps + 1
  end subroutine

  ! The ends are never updated, and keep the derivatives that they came with.
  function in_a_module(x) result(y)
    real(8), intent(in) :: x(:)
    real(8) :: y(size(x)), old(size(x))
    field = x**2
    !$AD FP-LOOP "field"
    do
      old = field
      call relax(x)
      if (maxval(abs(field - old)) < 1d-14) exit
    end do
    y = field
  end function

  ! The state has another meaning at the test than at the top, and the velocity is not listed.
  subroutine test_in_the_middle(n, x, y)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n)
    real(8), intent(out) :: y(n)
    real(8) :: v(n), r(n)
    integer :: it
    y = 0
    v = 0
    ! $AD FP-LOOP y
    do it = 1, 10000
      r = x - y - y**3
      y = 2*y
      if (mod(it, 5) == 0) then
        if (sum(r**2) < 1d-29) return
      end if
      v = 0.6d0*v + 0.2d0*r
      y = y/2 + v
    end do
    error stop 'no convergence'
  end subroutine

  ! The coefficient lags: only every third iteration updates it.
  subroutine in_a_record(m, x)
    type(model), intent(inout) :: m
    real(8), intent(in) :: x(:)
    real(8) :: k(size(x)), error
    k = 1
    error = 1
    !$AD FP-LOOP "m%u" adj_reduction=1.d-13
    do while (error > 1d-14)
      if (mod(m%steps, 3) == 0) k = 2 + 0.2d0*cos(m%u)
      m%u = m%u + m%damping*(x - k*m%u)
      error = maxval(abs(x - (2 + 0.2d0*cos(m%u))*m%u))
      m%steps = m%steps + 1
    end do
  end subroutine

  subroutine moved_allocations(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y(:)
    real(8), allocatable :: u(:), next(:), spare(:)
    integer :: it
    allocate (u(size(x)), next(size(x)))
    u = 0
    !$AD FP-LOOP u
    do it = 1, 75
      next(:) = 0.5d0*cos(u) + x
      call move_alloc(u, spare)
      call move_alloc(next, u)
      call move_alloc(spare, next)
    end do
    y = u
  end subroutine

  ! The ends of r stay zero, and their adjoints grow for ever.
  subroutine whole_array_update(n, x, u)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n)
    real(8), intent(out) :: u(n)
    real(8) :: r(n)
    u = x
    r = 0
    !$AD FP-LOOP u
    do
      r(2:n-1) = u(:n-2) - 2*u(2:n-1) + u(3:) + x(2:n-1)**2
      u = u + 0.4d0*r
      if (all(abs(r) < 1d-13)) exit
    end do
  end subroutine

  function halved(u) result(half)
    real(8), intent(in) :: u(:)
    real(8), allocatable :: half(:)
    half = u/2
  end function

  ! The loop never runs, so only its derivative allocates r.
  subroutine warm_start(x, u)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: u(:)
    real(8), allocatable :: r(:)
    u = nint(sqrt(x)*2d0**50, 8)/2d0**50
    !$AD FP-LOOP u
    do while (maxval(abs(u**2 - x)) > 1d-14)
      r = x - u**2
      u = u + 0.6d0*halved(r)
    end do
  end subroutine
end module

subroutine f(n, x, y)
  use solvers
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n, 7)
  type(model) :: m
  real(8) :: old(n), inner(n), change
  integer :: step
  y(:, 1) = in_a_module(x)
  call test_in_the_middle(n, x, y(:, 2))
  call moved_allocations(x, y(:, 3))
  call whole_array_update(n, x, y(:, 6))
  call warm_start(x, y(:, 7))

  ! In a time loop, where the last two steps start at their solution.
  m = model(0*x, 0.3d0 + 0.01d0*sin(x(1)), 0)
  y(:, 4) = 0
  do step = 1, 4
    call in_a_record(m, x*min(step, 2))
    y(:, 4) = y(:, 4) + m%u**2
  end do

  y(:, 5) = 0
  inner = 0
  change = 1
  !$AD FP-LOOP y
  do while (change > 1d-14)
    old = y(:, 5)
    !$AD FP-LOOP inner
    do while (maxval(abs(3*inner - sin(inner) - x - old)) > 4d-15)
      inner = (sin(inner) + x + old)/3
    end do
    y(:, 5) = 0.5d0*cos(inner)
    change = maxval(abs(y(:, 5) - old))
  end do
end subroutine
