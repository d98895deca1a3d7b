! Cuts a Cartesian grid into one block for each rank. A grid in 2D has one point along its third direction.
module halo_parts
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
  private
  public :: halo_grid, halo_part, cut_grid, neighbour, nobody

  integer, parameter :: nobody = -1

  type, bind(c) :: halo_grid
    integer(c_int) :: points(3)    ! Without any halo.
    integer(c_int) :: widest(3)    ! The widest halo of any field. No block is thinner.
    integer(c_int) :: periodic(3)  ! 0 or 1.
  end type halo_grid

  ! One rank's block.
  type, bind(c) :: halo_part
    type(halo_grid) :: grid
    integer(c_int) :: comm, rank
    integer(c_int) :: blocks(3), place(3)   ! Places count from 0.
    integer(c_int) :: before(3), points(3)  ! The grid's points that precede the block, and those in it.
  end type halo_part

contains

  ! Takes the cut whose faces are smallest; of equals, the one with the longest rows. Blocks differ by at most one
  ! point along each direction. Returns 0 if the grid has no room for so many, and otherwise 1.
  integer(c_int) function cut_grid(grid, comm, rank, ranks, part) bind(c, name='halo_cut_grid')
    type(halo_grid), intent(in) :: grid
    integer(c_int), value :: comm, rank, ranks
    type(halo_part), intent(out) :: part
    real(8) :: area, least
    integer :: blocks(3), across, up

    part = halo_part(grid, comm, rank, 0, 0, 0, 0)
    cut_grid = 0
    least = huge(least)
    do across = 1, ranks
      if (mod(ranks, across) /= 0) cycle
      do up = 1, ranks/across
        blocks = [across, up, ranks/across/up]
        if (product(blocks) /= ranks .or. .not. has_room(grid, blocks)) cycle
        area = sum(merge(blocks - 1 + grid%periodic, 0, blocks > 1)*(product(real(grid%points, 8))/grid%points))
        if (area < least) then
          least = area
          part%blocks = blocks
          cut_grid = 1
        end if
      end do
    end do
    if (cut_grid == 0) return

    part%place = mod(rank/strides(part%blocks), part%blocks)
    part%before = part%place*(grid%points/part%blocks) + min(part%place, mod(grid%points, part%blocks))
    part%points = grid%points/part%blocks + merge(1, 0, part%place < mod(grid%points, part%blocks))
  end function cut_grid

  ! A halo comes from the next block alone.
  pure logical function has_room(grid, blocks)
    type(halo_grid), intent(in) :: grid
    integer, intent(in) :: blocks(3)

    has_room = all(grid%points/blocks >= merge(max(grid%widest, 1), 1, blocks > 1 .or. grid%periodic /= 0))
  end function has_room

  pure function strides(blocks)
    integer, intent(in) :: blocks(3)
    integer :: strides(3)

    strides = [1, blocks(1), blocks(1)*blocks(2)]
  end function strides

  ! The rank whose block lies at `step` from this one, or `nobody`.
  pure integer function neighbour(part, step)
    type(halo_part), intent(in) :: part
    integer, intent(in) :: step(3)
    integer :: place(3)

    place = merge(modulo(part%place + step, part%blocks), part%place + step, part%grid%periodic /= 0)
    neighbour = nobody
    if (all(place >= 0 .and. place < part%blocks)) neighbour = sum(place*strides(part%blocks))
  end function neighbour

end module halo_parts
