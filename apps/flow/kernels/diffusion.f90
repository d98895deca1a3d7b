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
    type(halo_traffic), asynchronous :: traffic
    integer :: rim

    do rim = 1, b%points%rims
      call diffuse_box(b, b%points%rim(rim), dt, c, d, c_new)
    end do
    call start_exchange(b%point_halo, c_new, traffic)
    call diffuse_box(b, b%points%interior, dt, c, d, c_new)
    call finish_exchange(b%point_halo, c_new, traffic)
    call fill_sides(b, c_new)
  end subroutine diffusion_step

  subroutine diffuse_box(b, box, dt, c, d, c_new)
    type(block), intent(in) :: b
    type(halo_box), intent(in) :: box
    real(dp), intent(in) :: dt, c(b%ni, b%nj), d(b%ni, b%nj)
    real(dp), intent(inout) :: c_new(b%ni, b%nj)
    real(dp) :: wi, wj
    integer :: i, j

    wi = 0.5_dp*dt/b%di**2
    wj = 0.5_dp*dt/b%dj**2
    !$omp parallel do firstprivate(wi, wj) if (box_size(box) > threaded_points)
    do j = box%first(2), box%last(2)
      !$omp simd
      do i = box%first(1), box%last(1)
        c_new(i, j) = c(i, j) &
          + wi*((d(i, j) + d(i + 1, j))*(c(i + 1, j) - c(i, j)) - (d(i, j) + d(i - 1, j))*(c(i, j) - c(i - 1, j))) &
          + wj*((d(i, j) + d(i, j + 1))*(c(i, j + 1) - c(i, j)) - (d(i, j) + d(i, j - 1))*(c(i, j) - c(i, j - 1)))
      end do
    end do
  end subroutine diffuse_box

end module diffusion
