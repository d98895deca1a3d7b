! Power-law flow along a channel: d(tau_xy)/dy + d(tau_xz)/dz + force = 0, with tau = eta grad v.
! The velocity v lives at the points, the stresses between two points, and eta and k at the vertices
! between four: vertex (i, j) lies above and to the right of point (i, j).
module stokes
  use blocks
  implicit none
  private
  public :: fluid, viscosity, momentum, residual, relax_viscosity, relax_stresses, push_velocity, local_steps

  type, bind(c) :: fluid
    real(dp) :: exponent, eta_reg, force
  end type fluid

contains

  ! 1/eta, from the velocities round a vertex. Unlike eta, the power law's part of it is finite at rest.
  pure real(dp) function fluidity(v00, v10, v01, v11, k, per_di, per_dj, power, least)
    real(dp), intent(in) :: v00, v10, v01, v11, k, per_di, per_dj, power, least
    real(dp) :: dvdy, dvdz

    dvdy = 0.5_dp*per_di*((v10 - v00) + (v11 - v01))
    dvdz = 0.5_dp*per_dj*((v01 - v00) + (v11 - v10))
    fluidity = (dvdy**2 + dvdz**2)**power/k + least
  end function fluidity

  ! The stress between two points, from the viscosities at the ends of the face that parts them.
  pure real(dp) function stress(eta0, eta1, v0, v1, per_d)
    real(dp), intent(in) :: eta0, eta1, v0, v1, per_d

    stress = 0.5_dp*per_d*(eta0 + eta1)*(v1 - v0)
  end function stress

  pure real(dp) function net_force(left, right, below, above, per_di, per_dj, force)
    real(dp), intent(in) :: left, right, below, above, per_di, per_dj, force

    net_force = per_di*(right - left) + per_dj*(above - below) + force
  end function net_force

  ! At the vertices round the points of `box`. v is the box with its halo, here and in momentum_in.
  subroutine viscosity_in(b, box, f, v, k, eta)
    type(block), intent(in) :: b
    type(halo_box), intent(in) :: box
    type(fluid), intent(in) :: f
    real(dp), intent(in) :: v(box%first(1) - 1:box%last(1) + 1, box%first(2) - 1:box%last(2) + 1)
    real(dp), intent(in) :: k(b%ni - 1, b%nj - 1)
    real(dp), intent(out) :: eta(box%first(1) - 1:box%last(1), box%first(2) - 1:box%last(2))
    real(dp) :: per_di, per_dj, power, least
    integer :: i, j

    per_di = 1/b%di
    per_dj = 1/b%dj
    power = (1 - f%exponent)/2
    least = 1/f%eta_reg
    !$omp parallel do if (box_size(box) > threaded_points)
    do j = box%first(2) - 1, box%last(2)
      !$omp simd
      do i = box%first(1) - 1, box%last(1)
        eta(i, j) = 1/fluidity(v(i, j), v(i + 1, j), v(i, j + 1), v(i + 1, j + 1), k(i, j), per_di, per_dj, power, least)
      end do
    end do
  end subroutine viscosity_in

  subroutine viscosity(b, f, v, k, eta) bind(c)
    type(block), intent(in) :: b
    type(fluid), intent(in) :: f
    real(dp), intent(in) :: v(b%ni, b%nj), k(b%ni - 1, b%nj - 1)
    real(dp), intent(out) :: eta(b%ni - 1, b%nj - 1)

    call viscosity_in(b, b%point_halo%inner, f, v, k, eta)
  end subroutine viscosity

  ! The net force on each point of `box`, for a given viscosity.
  subroutine momentum_in(b, box, f, v, eta, r)
    type(block), intent(in) :: b
    type(halo_box), intent(in) :: box
    type(fluid), intent(in) :: f
    real(dp), intent(in) :: v(box%first(1) - 1:box%last(1) + 1, box%first(2) - 1:box%last(2) + 1)
    real(dp), intent(in) :: eta(box%first(1) - 1:box%last(1), box%first(2) - 1:box%last(2))
    real(dp), intent(inout) :: r(b%ni, b%nj)
    real(dp) :: per_di, per_dj, force
    integer :: i, j

    per_di = 1/b%di
    per_dj = 1/b%dj
    force = f%force
    !$omp parallel do if (box_size(box) > threaded_points)
    do j = box%first(2), box%last(2)
      !$omp simd
      do i = box%first(1), box%last(1)
        r(i, j) = net_force(stress(eta(i - 1, j - 1), eta(i - 1, j), v(i - 1, j), v(i, j), per_di), &
                            stress(eta(i, j - 1), eta(i, j), v(i, j), v(i + 1, j), per_di), &
                            stress(eta(i - 1, j - 1), eta(i, j - 1), v(i, j - 1), v(i, j), per_dj), &
                            stress(eta(i - 1, j), eta(i, j), v(i, j), v(i, j + 1), per_dj), per_di, per_dj, force)
      end do
    end do
  end subroutine momentum_in

  subroutine momentum(b, f, v, eta, r) bind(c)
    type(block), intent(in) :: b
    type(fluid), intent(in) :: f
    real(dp), intent(in) :: v(b%ni, b%nj), eta(b%ni - 1, b%nj - 1)
    real(dp), intent(inout) :: r(b%ni, b%nj)

    call momentum_in(b, b%point_halo%inner, f, v, eta, r)
  end subroutine momentum

  ! R in `box`. It works on a copy of v, so that no halo is ever written into v: the adjoint would then have to keep
  ! all that it had read of it.
  subroutine residual_in(b, box, f, v, k, r, arrived)
    type(block), intent(in) :: b
    type(halo_box), intent(in) :: box
    type(fluid), intent(in) :: f
    real(dp), intent(in) :: v(b%ni, b%nj), k(b%ni - 1, b%nj - 1)
    real(dp), intent(inout) :: r(b%ni, b%nj)
    type(halo_traffic), intent(in), asynchronous, optional :: arrived
    real(dp), allocatable :: patch(:, :), eta(:, :)
    integer :: i, j

    allocate (patch(box%first(1) - 1:box%last(1) + 1, box%first(2) - 1:box%last(2) + 1))
    allocate (eta(box%first(1) - 1:box%last(1), box%first(2) - 1:box%last(2)))
    !$omp parallel do if (box_size(box) > threaded_points)
    do j = box%first(2) - 1, box%last(2) + 1
      do i = box%first(1) - 1, box%last(1) + 1
        patch(i, j) = v(i, j)
      end do
    end do
    if (present(arrived)) call take_arrivals(b%point_halo, arrived, box, patch)
    call fill_sides_in(b, box, patch)
    call viscosity_in(b, box, f, patch, k, eta)
    call momentum_in(b, box, f, patch, eta, r)
  end subroutine residual_in

  ! R(v, k), which is zero at the solution. The halo of v is not read: the interior is done while a fresh one travels.
  subroutine residual(b, f, v, k, r) bind(c)
    type(block), intent(in) :: b
    type(fluid), intent(in) :: f
    real(dp), intent(in) :: v(b%ni, b%nj), k(b%ni - 1, b%nj - 1)
    real(dp), intent(inout) :: r(b%ni, b%nj)
    type(halo_traffic), asynchronous :: traffic
    integer :: rim

    call start_exchange(b%point_halo, v, traffic)
    if (box_size(b%points%interior) > 0) call residual_in(b, b%points%interior, f, v, k, r)
    call await_exchange(traffic)
    ! A loop of unknown length would be taken for time steps, and get checkpoints.
    do rim = 1, most_rims
      if (rim <= b%points%rims) call residual_in(b, b%points%rim(rim), f, v, k, r, traffic)
    end do
  end subroutine residual

  ! The three sweeps of a pseudo-transient iteration follow. Each moves a field by a share `weight` of the way to
  ! what the laws above give. Both blocks compute the vertices and stresses that they have in common, so only v travels.

  subroutine relax_viscosity(b, f, weight, v, k, eta) bind(c)
    type(block), intent(in) :: b
    type(fluid), intent(in) :: f
    real(dp), value :: weight
    real(dp), intent(in) :: v(b%ni, b%nj), k(b%ni - 1, b%nj - 1)
    real(dp), intent(inout) :: eta(b%ni - 1, b%nj - 1)
    real(dp) :: per_di, per_dj, power, least, aim
    integer :: i, j

    per_di = 1/b%di
    per_dj = 1/b%dj
    power = (1 - f%exponent)/2
    least = 1/f%eta_reg
    !$omp parallel do if (b%ni*b%nj > threaded_points)
    do j = 1, b%nj - 1
      !$omp simd private(aim)
      do i = 1, b%ni - 1
        aim = fluidity(v(i, j), v(i + 1, j), v(i, j + 1), v(i + 1, j + 1), k(i, j), per_di, per_dj, power, least)
        ! Within a factor of two an iteration, so that a point that is at rest for a moment does not freeze.
        eta(i, j) = eta(i, j)*(1 + weight*(1/max(aim*eta(i, j), 0.5_dp) - 1))
      end do
    end do
  end subroutine relax_viscosity

  subroutine relax_stresses(b, weight, v, eta, tau_xy, tau_xz) bind(c)
    type(block), intent(in) :: b
    real(dp), value :: weight
    real(dp), intent(in) :: v(b%ni, b%nj), eta(b%ni - 1, b%nj - 1)
    real(dp), intent(inout) :: tau_xy(b%ni - 1, b%nj), tau_xz(b%ni, b%nj - 1)
    real(dp) :: per_di, per_dj
    integer :: i, j

    per_di = 1/b%di
    per_dj = 1/b%dj
    !$omp parallel do if (b%ni*b%nj > threaded_points)
    do j = 2, b%nj - 1
      !$omp simd
      do i = 1, b%ni - 1
        tau_xy(i, j) = tau_xy(i, j) + weight*(stress(eta(i, j - 1), eta(i, j), v(i, j), v(i + 1, j), per_di) - tau_xy(i, j))
      end do
    end do
    !$omp parallel do if (b%ni*b%nj > threaded_points)
    do j = 1, b%nj - 1
      !$omp simd
      do i = 2, b%ni - 1
        tau_xz(i, j) = tau_xz(i, j) + weight*(stress(eta(i - 1, j), eta(i, j), v(i, j), v(i, j + 1), per_dj) - tau_xz(i, j))
      end do
    end do
  end subroutine relax_stresses

  ! The net force on a point for each unit of velocity that it alone gains. Its inverse is the longest stable
  ! step of the plain method: h**2/4/eta on a square grid. `face_i` and `face_j` hold 1/h**2 for each face, and
  ! zero for one on a mirror, which resists nothing.
  pure real(dp) function stiffness(eta00, eta10, eta01, eta11, left, right, below, above)
    real(dp), intent(in) :: eta00, eta10, eta01, eta11, left, right, below, above

    stiffness = 0.5_dp*(left*(eta00 + eta01) + right*(eta10 + eta11) + below*(eta00 + eta10) + above*(eta01 + eta11))
  end function stiffness

  subroutine push_box(b, box, f, scale, face_i, face_j, eta, tau_xy, tau_xz, v)
    type(block), intent(in) :: b
    type(halo_box), intent(in) :: box
    type(fluid), intent(in) :: f
    real(dp), intent(in) :: scale
    real(dp), intent(in) :: face_i(b%ni - 1), face_j(b%nj - 1), eta(b%ni - 1, b%nj - 1)
    real(dp), intent(in) :: tau_xy(b%ni - 1, b%nj), tau_xz(b%ni, b%nj - 1)
    real(dp), intent(inout) :: v(b%ni, b%nj)
    real(dp) :: per_di, per_dj, force
    integer :: i, j

    per_di = 1/b%di
    per_dj = 1/b%dj
    force = f%force
    !$omp parallel do if (box_size(box) > threaded_points)
    do j = box%first(2), box%last(2)
      !$omp simd
      do i = box%first(1), box%last(1)
        v(i, j) = v(i, j) &
          + scale*net_force(tau_xy(i - 1, j), tau_xy(i, j), tau_xz(i, j - 1), tau_xz(i, j), per_di, per_dj, force) &
          /stiffness(eta(i - 1, j - 1), eta(i, j - 1), eta(i - 1, j), eta(i, j), face_i(i - 1), face_i(i), face_j(j - 1), face_j(j))
      end do
    end do
  end subroutine push_box

  subroutine push_velocity(b, f, scale, face_i, face_j, eta, tau_xy, tau_xz, v) bind(c)
    type(block), intent(in) :: b
    type(fluid), intent(in) :: f
    real(dp), value :: scale
    real(dp), intent(in) :: face_i(b%ni - 1), face_j(b%nj - 1), eta(b%ni - 1, b%nj - 1)
    real(dp), intent(in) :: tau_xy(b%ni - 1, b%nj), tau_xz(b%ni, b%nj - 1)
    real(dp), intent(inout) :: v(b%ni, b%nj)
    type(halo_traffic), asynchronous :: traffic
    integer :: rim

    do rim = 1, b%points%rims
      call push_box(b, b%points%rim(rim), f, scale, face_i, face_j, eta, tau_xy, tau_xz, v)
    end do
    call start_exchange(b%point_halo, v, traffic)
    call push_box(b, b%points%interior, f, scale, face_i, face_j, eta, tau_xy, tau_xz, v)
    call finish_exchange(b%point_halo, v, traffic)
    call fill_sides(b, v)
  end subroutine push_velocity

  subroutine local_steps(b, face_i, face_j, eta, step) bind(c)
    type(block), intent(in) :: b
    real(dp), intent(in) :: face_i(b%ni - 1), face_j(b%nj - 1), eta(b%ni - 1, b%nj - 1)
    real(dp), intent(inout) :: step(b%ni, b%nj)
    integer :: i, j

    !$omp parallel do if (b%ni*b%nj > threaded_points)
    do j = 2, b%nj - 1
      do i = 2, b%ni - 1
        step(i, j) = 1/stiffness(eta(i - 1, j - 1), eta(i, j - 1), eta(i - 1, j), eta(i, j), &
                                 face_i(i - 1), face_i(i), face_j(j - 1), face_j(j))
      end do
    end do
  end subroutine local_steps

end module stokes
