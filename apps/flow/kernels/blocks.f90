! The block of the grid that a rank works on. Its outermost points are a halo, which the kernels read. It holds
! the neighbours' points, and boundary values on the grid's own sides.
module blocks
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  use halo_exchange
  use halo_plans
  implicit none

  integer, parameter :: dp = c_double
  ! What a side's halo holds: zero; a copy of the points next to it, so that nothing crosses; or another block's points.
  integer(c_int), parameter :: wall = 0, mirror = 1, neighbour = 2
  ! Smaller boxes are not worth a second thread.
  integer, parameter :: threaded_points = 32768

  type, bind(c) :: block
    integer(c_int) :: ni, nj
    real(dp) :: di, dj
    integer(c_int) :: left, right, bottom, top
    ! Two blocks have the vertices between them in common. They belong to the one on the left, or below.
    type(halo_plan) :: point_halo, vertex_halo
    ! The inner points. Those of the rims are next to a neighbour's.
    type(halo_split) :: points
  end type block

contains

  pure logical function is_alone(b)
    type(block), intent(in) :: b

    is_alone = b%point_halo%sends == 0
  end function is_alone

  ! Sets the boundary values in `u`, which is `box` with a halo round it.
  subroutine fill_sides_in(b, box, u)
    type(block), intent(in) :: b
    type(halo_box), intent(in) :: box
    real(dp), intent(inout) :: u(box%first(1) - 1:box%last(1) + 1, box%first(2) - 1:box%last(2) + 1)

    if (box%first(1) == 2 .and. b%left /= neighbour) u(1, :) = merge(u(2, :), 0.0_dp, b%left == mirror)
    if (box%last(1) == b%ni - 1 .and. b%right /= neighbour) u(b%ni, :) = merge(u(b%ni - 1, :), 0.0_dp, b%right == mirror)
    if (box%first(2) == 2 .and. b%bottom /= neighbour) u(:, 1) = merge(u(:, 2), 0.0_dp, b%bottom == mirror)
    if (box%last(2) == b%nj - 1 .and. b%top /= neighbour) u(:, b%nj) = merge(u(:, b%nj - 1), 0.0_dp, b%top == mirror)
  end subroutine fill_sides_in

  subroutine fill_sides(b, u) bind(c)
    type(block), intent(in) :: b
    real(dp), intent(inout) :: u(b%ni, b%nj)

    call fill_sides_in(b, b%point_halo%inner, u)
  end subroutine fill_sides

  ! Takes each common vertex from the block that it belongs to.
  subroutine share_vertices(b, u) bind(c)
    type(block), intent(in) :: b
    real(dp), intent(inout) :: u(b%ni - 1, b%nj - 1)

    call exchange(b%vertex_halo, u)
  end subroutine share_vertices

end module blocks
