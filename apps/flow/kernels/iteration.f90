! The parts of the pseudo-transient method that know no physics.
module iteration
  use blocks
  implicit none
  private
  public :: push_adjoint, survey

contains

  ! One damped step of psi along its residual r. `seed` gets a copy of the change, for the vector-Jacobian
  ! product to use up.
  subroutine push_adjoint(b, damping, scale, step, r, change, seed, psi) bind(c)
    type(block), intent(in) :: b
    real(dp), value :: damping, scale
    real(dp), intent(in) :: step(b%ni, b%nj), r(b%ni, b%nj)
    real(dp), intent(inout) :: change(b%ni, b%nj), seed(b%ni, b%nj), psi(b%ni, b%nj)
    integer :: i, j

    !$omp parallel do if (b%ni*b%nj > threaded_points)
    do j = 2, b%nj - 1
      !$omp simd
      do i = 2, b%ni - 1
        change(i, j) = (1 - damping)*change(i, j) + scale*step(i, j)*r(i, j)
        seed(i, j) = change(i, j)
        psi(i, j) = psi(i, j) + change(i, j)
      end do
    end do
  end subroutine push_adjoint

  ! For each row: the largest residual, and the two sums of the Rayleigh quotient of the change in u since the
  ! last survey, which estimates the slowest mode's eigenvalue. Keeps u and r for the next survey.
  subroutine survey(b, step, u, r, u_before, r_before, rows) bind(c)
    type(block), intent(in) :: b
    real(dp), intent(in) :: step(b%ni, b%nj), u(b%ni, b%nj), r(b%ni, b%nj)
    real(dp), intent(inout) :: u_before(b%ni, b%nj), r_before(b%ni, b%nj), rows(3, b%nj)
    real(dp) :: largest, work, mass
    integer :: i, j

    !$omp parallel do private(largest, work, mass) if (b%ni*b%nj > threaded_points)
    do j = 2, b%nj - 1
      largest = 0
      work = 0
      mass = 0
      do i = 2, b%ni - 1
        largest = max(largest, abs(r(i, j)))
        work = work - (u(i, j) - u_before(i, j))*(r(i, j) - r_before(i, j))
        mass = mass + (u(i, j) - u_before(i, j))**2/step(i, j)
        u_before(i, j) = u(i, j)
        r_before(i, j) = r(i, j)
      end do
      rows(1, j) = largest
      rows(2, j) = work
      rows(3, j) = mass
    end do
  end subroutine survey

end module iteration
