! The quantities whose gradients are wanted, and the unknowns of the inversion.
module objectives
  use blocks
  implicit none
  private
  public :: discharge, misfit, consistency, roughness

contains

  ! The integral of the velocity over the section.
  subroutine discharge(b, v, total) bind(c)
    type(block), intent(in) :: b
    real(dp), intent(in) :: v(b%ni, b%nj)
    real(dp), intent(out) :: total

    total = b%di*b%dj*sum(v(2:b%ni - 1, 2:b%nj - 1))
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

  ! The sum of the squared differences between v and the observations, which lie at subscripts (at_i, at_j).
  subroutine misfit(b, count, at_i, at_j, observed, v, modelled, total) bind(c)
    type(block), intent(in) :: b
    integer(c_int), value :: count
    real(dp), intent(in) :: at_i(count), at_j(count), observed(count)
    real(dp), intent(inout) :: v(b%ni, b%nj)
    real(dp), intent(out) :: modelled(count), total
    integer :: p

    call fill_halo(b, v)
    do p = 1, count
      modelled(p) = interpolated(b%ni, b%nj, v, at_i(p), at_j(p))
    end do
    total = sum((modelled - observed)**2)
  end subroutine misfit

  ! k at the vertices, from its logarithm on a coarse lattice. The vertices lie at that lattice's subscripts
  ! (at_i, at_j).
  subroutine consistency(b, mi, mj, at_i, at_j, log_k, k) bind(c)
    type(block), intent(in) :: b
    integer(c_int), value :: mi, mj
    real(dp), intent(in) :: at_i(b%ni - 1), at_j(b%nj - 1), log_k(mi, mj)
    real(dp), intent(out) :: k(b%ni - 1, b%nj - 1)
    integer :: i, j

    do j = 1, b%nj - 1
      do i = 1, b%ni - 1
        k(i, j) = exp(interpolated(mi, mj, log_k, at_i(i), at_j(j)))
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
