! What a block's array looks like, and which boxes of it travel to whom. Subscripts count from 1, halo included.
module halo_plans
  use, intrinsic :: iso_c_binding, only: c_double, c_float, c_int
  use halo_parts
  implicit none
  private
  public :: halo_real, halo_box, halo_shape, halo_message, halo_plan, halo_split, most_messages, most_rims
  public :: plan_halo, split_box, box_size

#ifdef HALO_SINGLE
  integer, parameter :: halo_real = c_float
#else
  integer, parameter :: halo_real = c_double
#endif
  ! A message for each face, edge and corner; a rim for each face.
  integer, parameter :: most_messages = 26, most_rims = 6

  type, bind(c) :: halo_box
    integer(c_int) :: first(3), last(3)
  end type halo_box

  type, bind(c) :: halo_shape
    integer(c_int) :: below(3), above(3)  ! The halo's widths, which differ for a staggered field.
    integer(c_int) :: corners             ! 0 if only the faces are needed, as by a stencil along the axes.
    integer(c_int) :: fields              ! The array's fourth extent. They travel together.
  end type halo_shape

  type, bind(c) :: halo_message
    type(halo_box) :: box
    integer(c_int) :: peer, tag
    integer(c_int) :: first, last  ! Its place in the buffer.
  end type halo_message

  type, bind(c) :: halo_plan
    type(halo_part) :: part
    integer(c_int) :: below(3), above(3), extent(3), fields
    type(halo_box) :: whole  ! The array.
    type(halo_box) :: inner  ! Without its halo.
    type(halo_box) :: owned  ! With the halo beyond the grid's own sides, which holds boundary values.
    integer(c_int) :: sends, receives, sent_values, received_values
    type(halo_message) :: send(most_messages), receive(most_messages)
  end type halo_plan

  ! A box in pieces that do not overlap. Any of them but the interior has points.
  type, bind(c) :: halo_split
    type(halo_box) :: interior
    integer(c_int) :: rims
    type(halo_box) :: rim(most_rims)
  end type halo_split

contains

  pure integer function box_size(box)
    type(halo_box), intent(in) :: box

    box_size = product(max(box%last - box%first + 1, 0))
  end function box_size

  pure logical function has_neighbour(part, direction, step)
    type(halo_part), intent(in) :: part
    integer, intent(in) :: direction, step

    has_neighbour = neighbour(part, merge(step, 0, [1, 2, 3] == direction)) /= nobody
  end function has_neighbour

  subroutine plan_halo(part, halo, plan) bind(c, name='halo_plan_halo')
    type(halo_part), intent(in) :: part
    type(halo_shape), intent(in) :: halo
    type(halo_plan), intent(out) :: plan
    type(halo_box) :: along, box
    integer :: step(3), direction, tag, m

    if (any(min(halo%below, halo%above) < 0 .or. max(halo%below, halo%above) > part%grid%widest)) &
      error stop 'plan_halo: the width of a halo must lie between 0 and the `widest` of its grid'
    plan%part = part
    plan%below = halo%below
    plan%above = halo%above
    plan%extent = halo%below + part%points + halo%above
    plan%fields = halo%fields
    plan%whole = halo_box(1, plan%extent)
    plan%inner = halo_box(halo%below + 1, halo%below + part%points)
    plan%owned = plan%inner
    do direction = 1, 3
      if (.not. has_neighbour(part, direction, -1)) plan%owned%first(direction) = 1
      if (.not. has_neighbour(part, direction, 1)) plan%owned%last(direction) = plan%extent(direction)
    end do
    along = merge(plan%owned, plan%inner, halo%corners /= 0)

    plan%sends = 0
    plan%receives = 0
    plan%sent_values = 0
    plan%received_values = 0
    ! A tag is the direction of travel, since one rank can be the neighbour on several sides.
    do tag = 0, most_messages
      step = mod(tag/[1, 3, 9], 3) - 1
      if (all(step == 0) .or. (halo%corners == 0 .and. count(step /= 0) > 1)) cycle
      box = along
      where (step /= 0)
        box%first = merge(plan%inner%first, plan%inner%last - halo%below + 1, step < 0)
        box%last = merge(plan%inner%first + halo%above - 1, plan%inner%last, step < 0)
      end where
      call add_message(neighbour(part, step), plan%send, plan%sends, plan%sent_values)
      where (step /= 0)
        box%first = merge(plan%inner%last + 1, 1, step < 0)
        box%last = merge(plan%extent, halo%below, step < 0)
      end where
      m = plan%receives + 1
      call add_message(neighbour(part, -step), plan%receive, plan%receives, plan%received_values)
      ! What a periodic block passes to itself is read from where it was packed.
      if (plan%receives == m .and. neighbour(part, -step) == part%rank) then
        plan%received_values = plan%receive(m)%first - 1
        plan%receive(m)%first = plan%send(plan%sends)%first
        plan%receive(m)%last = plan%send(plan%sends)%last
      end if
    end do

  contains

    subroutine add_message(peer, messages, number, values)
      integer, intent(in) :: peer
      type(halo_message), intent(inout) :: messages(most_messages)
      integer, intent(inout) :: number, values

      if (peer == nobody .or. box_size(box) == 0) return
      number = number + 1
      messages(number) = halo_message(box, peer, tag, values + 1, values + halo%fields*box_size(box))
      values = messages(number)%last
    end subroutine add_message

  end subroutine plan_halo

  ! The rim of `box` is what lies within `depth` of a side that has a neighbour. For the inner points and the halo's
  ! width, that is both what the neighbours need and what needs them.
  subroutine split_box(part, box, depth, split) bind(c, name='halo_split_box')
    type(halo_part), intent(in) :: part
    type(halo_box), intent(in) :: box
    integer(c_int), intent(in) :: depth(3)
    type(halo_split), intent(out) :: split
    type(halo_box) :: rim
    integer :: d, step

    split%interior = box
    split%rims = 0
    ! The last direction goes first, so that its rims keep whole rows.
    do d = 3, 1, -1
      do step = -1, 1, 2
        if (.not. has_neighbour(part, d, step)) cycle
        rim = split%interior
        if (step < 0) then
          rim%last(d) = min(rim%last(d), rim%first(d) + depth(d) - 1)
          split%interior%first(d) = rim%last(d) + 1
        else
          rim%first(d) = max(rim%first(d), rim%last(d) - depth(d) + 1)
          split%interior%last(d) = rim%first(d) - 1
        end if
        if (box_size(rim) == 0) cycle
        split%rims = split%rims + 1
        split%rim(split%rims) = rim
      end do
    end do
  end subroutine split_box

end module halo_plans
