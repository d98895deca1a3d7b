! Fills a block's halo from its neighbours. Between the start and the finish, the caller may do anything with the
! array but use that halo. A block that has no neighbour but itself makes no call of MPI.
module halo_exchange
  use halo_plans
  use mpi
  implicit none
  private
  public :: halo_traffic, start_exchange, finish_exchange, exchange, await_exchange, take_arrivals, real_type

  integer, parameter :: real_type = merge(MPI_REAL, MPI_DOUBLE_PRECISION, halo_real == kind(0.0))

  ! The messages of one exchange. Several exchanges may be under way, if all ranks start them in the same order.
  type :: halo_traffic
    real(halo_real), allocatable :: outbox(:), inbox(:)
    integer :: requests(2*most_messages), pending
  end type halo_traffic

contains

  subroutine start_exchange(plan, u, traffic)
    type(halo_plan), intent(in) :: plan
    real(halo_real), intent(in) :: u(plan%extent(1), plan%extent(2), plan%extent(3), plan%fields)
    type(halo_traffic), intent(inout), asynchronous :: traffic
    integer :: m, first, last, error

    allocate (traffic%outbox(plan%sent_values), traffic%inbox(plan%received_values))
    traffic%pending = 0
    do m = 1, plan%receives
      if (plan%receive(m)%peer == plan%part%rank) cycle
      first = plan%receive(m)%first
      last = plan%receive(m)%last
      traffic%pending = traffic%pending + 1
      call MPI_Irecv(traffic%inbox(first), last - first + 1, real_type, plan%receive(m)%peer, plan%receive(m)%tag, &
                     plan%part%comm, traffic%requests(traffic%pending), error)
    end do
    do m = 1, plan%sends
      first = plan%send(m)%first
      last = plan%send(m)%last
      call copy_overlap(plan%fields, plan%whole, u, plan%send(m)%box, traffic%outbox(first:last))
      if (plan%send(m)%peer == plan%part%rank) cycle
      traffic%pending = traffic%pending + 1
      call MPI_Isend(traffic%outbox(first), last - first + 1, real_type, plan%send(m)%peer, plan%send(m)%tag, &
                     plan%part%comm, traffic%requests(traffic%pending), error)
    end do
  end subroutine start_exchange

  subroutine await_exchange(traffic)
    type(halo_traffic), intent(inout), asynchronous :: traffic
    integer :: error

    if (traffic%pending > 0) call MPI_Waitall(traffic%pending, traffic%requests, MPI_STATUSES_IGNORE, error)
  end subroutine await_exchange

  ! Puts what has arrived into `patch`, which is `box` with a halo round it.
  subroutine take_arrivals(plan, traffic, box, patch)
    type(halo_plan), intent(in) :: plan
    type(halo_traffic), intent(in), asynchronous :: traffic
    type(halo_box), intent(in) :: box
    real(halo_real), intent(inout) :: patch(box%first(1) - plan%below(1):box%last(1) + plan%above(1), &
                                            box%first(2) - plan%below(2):box%last(2) + plan%above(2), &
                                            box%first(3) - plan%below(3):box%last(3) + plan%above(3), plan%fields)
    type(halo_box) :: span
    integer :: m, first, last

    span%first = box%first - plan%below
    span%last = box%last + plan%above
    do m = 1, plan%receives
      first = plan%receive(m)%first
      last = plan%receive(m)%last
      if (plan%receive(m)%peer == plan%part%rank) then
        call copy_overlap(plan%fields, plan%receive(m)%box, traffic%outbox(first:last), span, patch)
      else
        call copy_overlap(plan%fields, plan%receive(m)%box, traffic%inbox(first:last), span, patch)
      end if
    end do
  end subroutine take_arrivals

  subroutine finish_exchange(plan, u, traffic)
    type(halo_plan), intent(in) :: plan
    real(halo_real), intent(inout) :: u(plan%extent(1), plan%extent(2), plan%extent(3), plan%fields)
    type(halo_traffic), intent(inout), asynchronous :: traffic

    call await_exchange(traffic)
    call take_arrivals(plan, traffic, plan%inner, u)
    deallocate (traffic%outbox, traffic%inbox)
  end subroutine finish_exchange

  ! For a caller that has nothing to do meanwhile.
  subroutine exchange(plan, u) bind(c, name='halo_exchange_now')
    type(halo_plan), intent(in) :: plan
    real(halo_real), intent(inout) :: u(plan%extent(1), plan%extent(2), plan%extent(3), plan%fields)
    type(halo_traffic), asynchronous :: traffic

    call start_exchange(plan, u, traffic)
    call finish_exchange(plan, u, traffic)
  end subroutine exchange

  ! Each array spans its box.
  subroutine copy_overlap(fields, from, source, to, copy)
    integer, intent(in) :: fields
    type(halo_box), intent(in) :: from, to
    real(halo_real), intent(in) :: source(from%first(1):from%last(1), from%first(2):from%last(2), &
                                          from%first(3):from%last(3), fields)
    real(halo_real), intent(inout) :: copy(to%first(1):to%last(1), to%first(2):to%last(2), to%first(3):to%last(3), fields)
    integer :: first(3), last(3)

    first = max(from%first, to%first)
    last = min(from%last, to%last)
    copy(first(1):last(1), first(2):last(2), first(3):last(3), :) = &
      source(first(1):last(1), first(2):last(2), first(3):last(3), :)
  end subroutine copy_overlap

end module halo_exchange
