! Puts the blocks of a field together on rank 0, for output.
module halo_gather
  use halo_exchange, only: real_type
  use halo_plans
  use mpi
  implicit none
  private
  public :: gather_field

  ! Beyond those of the exchanges.
  integer, parameter :: tag = most_messages + 1

contains

  ! `whole` is the grid with the halo round it. Only rank 0 needs one.
  subroutine gather_field(plan, u, whole) bind(c, name='halo_gather_field')
    type(halo_plan), intent(in) :: plan
    real(halo_real), intent(in) :: u(plan%extent(1), plan%extent(2), plan%extent(3), plan%fields)
    real(halo_real), intent(inout) :: whole(plan%extent(1) + plan%part%grid%points(1) - plan%part%points(1), &
                                            plan%extent(2) + plan%part%grid%points(2) - plan%part%points(2), &
                                            plan%extent(3) + plan%part%grid%points(3) - plan%part%points(3), *)
    real(halo_real), allocatable :: piece(:, :, :, :)
    integer :: at(3, 2), rank, error

    associate (first => plan%owned%first, last => plan%owned%last)
      allocate (piece, source=u(first(1):last(1), first(2):last(2), first(3):last(3), :))
      at(:, 1) = plan%part%before + first
      at(:, 2) = plan%part%before + last
    end associate
    if (plan%part%rank /= 0) then
      call MPI_Send(at, size(at), MPI_INTEGER, 0, tag, plan%part%comm, error)
      call MPI_Send(piece, size(piece), real_type, 0, tag, plan%part%comm, error)
      return
    end if
    do rank = 0, product(plan%part%blocks) - 1
      if (rank > 0) then
        call MPI_Recv(at, size(at), MPI_INTEGER, rank, tag, plan%part%comm, MPI_STATUS_IGNORE, error)
        allocate (piece(at(1, 1):at(1, 2), at(2, 1):at(2, 2), at(3, 1):at(3, 2), plan%fields))
        call MPI_Recv(piece, size(piece), real_type, rank, tag, plan%part%comm, MPI_STATUS_IGNORE, error)
      end if
      whole(at(1, 1):at(1, 2), at(2, 1):at(2, 2), at(3, 1):at(3, 2), 1:plan%fields) = piece
      deallocate (piece)
    end do
  end subroutine gather_field

end module halo_gather
