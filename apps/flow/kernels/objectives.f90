! The quantities whose gradients are wanted, and the unknowns of the inversion.
module objectives
  use blocks
  use mpi
  implicit none
  private
  public :: discharge, misfit, consistency, roughness

contains

  subroutine sum_over_blocks(b, total)
    type(block), intent(in) :: b
    real(dp), intent(inout) :: total
    integer :: error

    if (is_alone(b)) return
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, b%point_halo%part%comm, error)
  end subroutine sum_over_blocks

  ! The integral of the velocity over the section.
  subroutine discharge(b, v, total) bind(c)
    type(block), intent(in) :: b
    real(dp), intent(in) :: v(b%ni, b%nj)
    real(dp), intent(out) :: total

    total = b%di*b%dj*sum(v(2:b%ni - 1, 2:b%nj - 1))
    call sum_over_blocks(b, total)
  end subroutine discharge

  ! Bilinear interpolation at (x, y), which count in steps of the array's subscripts from 1.
  pure real(dp) function interpolated(ni, nj, u, x, y)
    integer, intent(in) :: ni, nj
    real(dp), intent(in) :: u(ni, nj), x, y
    real(dp) :: s, t
    integer :: i, j

    i = min(int(x), ni - 1)
    j = min(int(y), nj - 1)
    s = x - i
    t = y - j
    interpolated = (1 - t)*((1 - s)*u(i, j) + s*u(i + 1, j)) + t*((1 - s)*u(i, j + 1) + s*u(i + 1, j + 1))
  end function interpolated

  ! The sum of the squared differences between v and the observations. Each block is given its own, which lie at
  ! its subscripts (at_i, at_j).
  subroutine misfit(b, count, at_i, at_j, observed, v, modelled, total) bind(c)
    type(block), intent(in) :: b
    integer(c_int), value :: count
    real(dp), intent(in) :: at_i(count), at_j(count), observed(count)
    real(dp), intent(inout) :: v(b%ni, b%nj)
    real(dp), intent(out) :: modelled(count), total
    integer :: p

    call fill_sides(b, v)
    call exchange(b%point_halo, v)
    do p = 1, count
      modelled(p) = interpolated(b%ni, b%nj, v, at_i(p), at_j(p))
    end do
    total = sum((modelled - observed)**2)
    call sum_over_blocks(b, total)
  end subroutine misfit

  ! k at the vertices, from its logarithm on a coarse lattice, which is taken from the first rank. The vertices lie
  ! at that lattice's subscripts (at_i, at_j).
  subroutine consistency(b, mi, mj, at_i, at_j, log_k, k) bind(c)
    type(block), intent(in) :: b
    integer(c_int), value :: mi, mj
    real(dp), intent(in) :: at_i(b%ni - 1), at_j(b%nj - 1), log_k(mi, mj)
    real(dp), intent(out) :: k(b%ni - 1, b%nj - 1)
    real(dp) :: lattice(mi, mj)
    integer :: i, j, error

    lattice = log_k
    if (.not. is_alone(b)) call MPI_Bcast(lattice, mi*mj, MPI_DOUBLE_PRECISION, 0, b%point_halo%part%comm, error)
    do j = 1, b%nj - 1
      do i = 1, b%ni - 1
        k(i, j) = exp(interpolated(mi, mj, lattice, at_i(i), at_j(j)))
      end do
    end do
  end subroutine consistency

  ! The integral of |grad u|**2 over a lattice that is mapped onto the unit square.
  subroutine roughness(mi, mj, u, total) bind(c)
    integer(c_int), value :: mi, mj
    real(dp), intent(in) :: u(mi, mj)
    real(dp), intent(out) :: total

    total = sum((u(2:mi, :) - u(1:mi - 1, :))**2)*(mi - 1)/mj + sum((u(:, 2:mj) - u(:, 1:mj - 1))**2)*(mj - 1)/mi
  end subroutine roughness

end module objectives
