! dC/dt = div(D grad C), with D given at every point.
module diffusion
  use blocks
  implicit none
  private
  public :: diffusion_step

contains

  ! One step of explicit Euler.
  subroutine diffusion_step(b, dt, c, d, c_new) bind(c)
    type(block), intent(in) :: b
    real(dp), value :: dt
    real(dp), intent(in) :: c(b%ni, b%nj), d(b%ni, b%nj)
    real(dp), intent(inout) :: c_new(b%ni, b%nj)
    real(dp) :: wi, wj
    integer :: i, j

    wi = 0.5_dp*dt/b%di**2
    wj = 0.5_dp*dt/b%dj**2
    !$omp parallel do firstprivate(wi, wj) if (b%ni*b%nj > threaded_points)
    do j = 2, b%nj - 1
      !$omp simd
      do i = 2, b%ni - 1
        c_new(i, j) = c(i, j) &
          + wi*((d(i, j) + d(i + 1, j))*(c(i + 1, j) - c(i, j)) - (d(i, j) + d(i - 1, j))*(c(i, j) - c(i - 1, j))) &
          + wj*((d(i, j) + d(i, j + 1))*(c(i, j + 1) - c(i, j)) - (d(i, j) + d(i, j - 1))*(c(i, j) - c(i, j - 1)))
      end do
    end do
    call fill_halo(b, c_new)
  end subroutine diffusion_step

end module diffusion
