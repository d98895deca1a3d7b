! The derivatives of MPI's calls for Fortran; ebbtide_mpi.h describes them. Buffers, handles and statuses
! may have any type and rank, so that those of mpif.h, mpi and mpi_f08 all pass.
module ebbtide_mpi
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_int64_t
  use ebbtide_runtime, only: ebbtide_tape
  implicit none
  private

  ! In place of MPI_IN_PLACE, of MPI_STATUS_IGNORE or MPI_STATUSES_IGNORE, and of a passive buffer's derivative.
  integer(c_int), bind(c), target, public :: ebbtide_mpi_in_place, ebbtide_mpi_ignore, ebbtide_mpi_none

  abstract interface
    subroutine send_plain(buffer, count, type, peer, tag, comm, where) bind(c)
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine send_d(buffer, derivative, count, type, peer, tag, comm, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm
      !DIR$ IGNORE_TKR buffer, derivative, type, comm
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine send_fwd(buffer, count, type, peer, tag, comm, real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine recv_plain(buffer, count, type, peer, tag, comm, status, where) bind(c)
      import
      type(*), dimension(*), target :: buffer, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, status
      !DIR$ IGNORE_TKR buffer, type, comm, status
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine recv_d(buffer, derivative, count, type, peer, tag, comm, status, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, status
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, status
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine recv_fwd(buffer, count, type, peer, tag, comm, status, real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: buffer, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, status
      !DIR$ IGNORE_TKR buffer, type, comm, status
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine isend_plain(buffer, count, type, peer, tag, comm, request, where) bind(c)
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine isend_d(buffer, derivative, count, type, peer, tag, comm, request, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine isend_fwd(buffer, count, type, peer, tag, comm, request, real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine irecv_fwd(buffer, derivative, count, type, peer, tag, comm, request, real_bytes, where, tape) &
        bind(c)
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine sendrecv_plain(send, sendcount, sendtype, dest, sendtag, recv, recvcount, recvtype, source, &
        recvtag, comm, status, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvtype, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvtype, comm, status
      !DIR$ IGNORE_TKR send, sendtype, recv, recvtype, comm, status
      integer(c_int), value :: sendcount, dest, sendtag, recvcount, source, recvtag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine sendrecv_d(send, sendd, sendcount, sendtype, dest, sendtag, recv, recvd, recvcount, recvtype, &
        source, recvtag, comm, status, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvtype, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvtype, comm, status
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvtype, comm, status
      integer(c_int), value :: sendcount, dest, sendtag, recvcount, source, recvtag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine sendrecv_fwd(send, sendcount, sendtype, dest, sendtag, recv, recvcount, recvtype, source, &
        recvtag, comm, status, real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvtype, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvtype, comm, status
      !DIR$ IGNORE_TKR send, sendtype, recv, recvtype, comm, status
      integer(c_int), value :: sendcount, dest, sendtag, recvcount, source, recvtag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine replace_plain(buffer, count, type, dest, sendtag, source, recvtag, comm, status, where) &
        bind(c)
      import
      type(*), dimension(*), target :: buffer, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, status
      !DIR$ IGNORE_TKR buffer, type, comm, status
      integer(c_int), value :: count, dest, sendtag, source, recvtag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine replace_d(buffer, derivative, count, type, dest, sendtag, source, recvtag, comm, status, &
        real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, status
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, status
      integer(c_int), value :: count, dest, sendtag, source, recvtag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine replace_fwd(buffer, count, type, dest, sendtag, source, recvtag, comm, status, real_bytes, &
        where, tape) bind(c)
      import
      type(*), dimension(*), target :: buffer, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, status
      !DIR$ IGNORE_TKR buffer, type, comm, status
      integer(c_int), value :: count, dest, sendtag, source, recvtag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine start_plain(request, where) bind(c)
      import
      type(*), dimension(*), target :: request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request
      !DIR$ IGNORE_TKR request
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine start_fwd(request, where, tape) bind(c)
      import
      type(*), dimension(*), target :: request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request
      !DIR$ IGNORE_TKR request
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine startall_plain(count, requests, where) bind(c)
      import
      type(*), dimension(*), target :: requests
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests
      !DIR$ IGNORE_TKR requests
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine startall_fwd(count, requests, where, tape) bind(c)
      import
      type(*), dimension(*), target :: requests
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests
      !DIR$ IGNORE_TKR requests
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine wait_plain(request, status, where) bind(c)
      import
      type(*), dimension(*), target :: request, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request, status
      !DIR$ IGNORE_TKR request, status
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine wait_fwd(request, status, where, tape) bind(c)
      import
      type(*), dimension(*), target :: request, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request, status
      !DIR$ IGNORE_TKR request, status
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine test_plain(request, flag, status, where) bind(c)
      import
      type(*), dimension(*), target :: request, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request, flag, status
      !DIR$ IGNORE_TKR request, flag, status
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine test_fwd(request, flag, status, where, tape) bind(c)
      import
      type(*), dimension(*), target :: request, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request, flag, status
      !DIR$ IGNORE_TKR request, flag, status
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine waitall_plain(count, requests, statuses, where) bind(c)
      import
      type(*), dimension(*), target :: requests, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, statuses
      !DIR$ IGNORE_TKR requests, statuses
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine waitall_fwd(count, requests, statuses, where, tape) bind(c)
      import
      type(*), dimension(*), target :: requests, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, statuses
      !DIR$ IGNORE_TKR requests, statuses
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine testall_plain(count, requests, flag, statuses, where) bind(c)
      import
      type(*), dimension(*), target :: requests, flag, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, flag, statuses
      !DIR$ IGNORE_TKR requests, flag, statuses
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine testall_fwd(count, requests, flag, statuses, where, tape) bind(c)
      import
      type(*), dimension(*), target :: requests, flag, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, flag, statuses
      !DIR$ IGNORE_TKR requests, flag, statuses
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine waitany_plain(count, requests, index, status, where) bind(c)
      import
      type(*), dimension(*), target :: requests, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, status
      !DIR$ IGNORE_TKR requests, status
      integer(c_int), value :: count
      integer(c_int), intent(out) :: index
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine waitany_fwd(count, requests, index, status, where, tape) bind(c)
      import
      type(*), dimension(*), target :: requests, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, status
      !DIR$ IGNORE_TKR requests, status
      integer(c_int), value :: count
      integer(c_int), intent(out) :: index
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine testany_plain(count, requests, index, flag, status, where) bind(c)
      import
      type(*), dimension(*), target :: requests, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, flag, status
      !DIR$ IGNORE_TKR requests, flag, status
      integer(c_int), value :: count
      integer(c_int), intent(out) :: index
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine testany_fwd(count, requests, index, flag, status, where, tape) bind(c)
      import
      type(*), dimension(*), target :: requests, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, flag, status
      !DIR$ IGNORE_TKR requests, flag, status
      integer(c_int), value :: count
      integer(c_int), intent(out) :: index
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine waitsome_plain(count, requests, done, indices, statuses, where) bind(c)
      import
      type(*), dimension(*), target :: requests, indices, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, indices, statuses
      !DIR$ IGNORE_TKR requests, indices, statuses
      integer(c_int), value :: count
      integer(c_int), intent(out) :: done
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine waitsome_fwd(count, requests, done, indices, statuses, where, tape) bind(c)
      import
      type(*), dimension(*), target :: requests, indices, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, indices, statuses
      !DIR$ IGNORE_TKR requests, indices, statuses
      integer(c_int), value :: count
      integer(c_int), intent(out) :: done
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine probe_plain(source, tag, comm, status, where) bind(c)
      import
      type(*), dimension(*), target :: comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: comm, status
      !DIR$ IGNORE_TKR comm, status
      integer(c_int), value :: source, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine iprobe_plain(source, tag, comm, flag, status, where) bind(c)
      import
      type(*), dimension(*), target :: comm, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: comm, flag, status
      !DIR$ IGNORE_TKR comm, flag, status
      integer(c_int), value :: source, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine get_count_d(status, type, elements, where) bind(c)
      import
      type(*), dimension(*), target :: status, type
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: status, type
      !DIR$ IGNORE_TKR status, type
      integer(c_int), intent(out) :: elements
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine bcast_d(buffer, derivative, count, type, root, comm, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm
      !DIR$ IGNORE_TKR buffer, derivative, type, comm
      integer(c_int), value :: count, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine bcast_fwd(buffer, count, type, root, comm, real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine reduce_d(send, sendd, recv, recvd, count, type, op, root, comm, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendd, recv, recvd, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, recv, recvd, type, op, comm
      !DIR$ IGNORE_TKR send, sendd, recv, recvd, type, op, comm
      integer(c_int), value :: count, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine reduce_fwd(send, recv, count, type, op, root, comm, real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: send, recv, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, recv, type, op, comm
      !DIR$ IGNORE_TKR send, recv, type, op, comm
      integer(c_int), value :: count, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine allreduce_d(send, sendd, recv, recvd, count, type, op, comm, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendd, recv, recvd, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, recv, recvd, type, op, comm
      !DIR$ IGNORE_TKR send, sendd, recv, recvd, type, op, comm
      integer(c_int), value :: count, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine allreduce_fwd(send, recv, count, type, op, comm, real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: send, recv, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, recv, type, op, comm
      !DIR$ IGNORE_TKR send, recv, type, op, comm
      integer(c_int), value :: count, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine reduce_scatter_d(send, sendd, recv, recvd, counts, type, op, comm, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendd, recv, recvd, counts, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, recv, recvd, counts, type, op, comm
      !DIR$ IGNORE_TKR send, sendd, recv, recvd, counts, type, op, comm
      integer(c_int), value :: real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine reduce_scatter_fwd(send, recv, counts, type, op, comm, real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: send, recv, counts, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, recv, counts, type, op, comm
      !DIR$ IGNORE_TKR send, recv, counts, type, op, comm
      integer(c_int), value :: real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine gather_d(send, sendd, sendcount, sendtype, recv, recvd, recvcount, recvtype, root, comm, &
        real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine gather_fwd(send, sendcount, sendtype, recv, recvcount, recvtype, root, comm, real_bytes, &
        where, tape) bind(c)
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvtype, comm
      !DIR$ IGNORE_TKR send, sendtype, recv, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine gatherv_d(send, sendd, sendcount, sendtype, recv, recvd, recvcounts, rdispls, recvtype, root, &
        comm, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, &
          comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, comm
      integer(c_int), value :: sendcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine gatherv_fwd(send, sendcount, sendtype, recv, recvcounts, rdispls, recvtype, root, comm, &
        real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      !DIR$ IGNORE_TKR send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      integer(c_int), value :: sendcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine scatterv_d(send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvcount, recvtype, &
        root, comm, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvtype, &
          comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvtype, comm
      integer(c_int), value :: recvcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine scatterv_fwd(send, sendcounts, sdispls, sendtype, recv, recvcount, recvtype, root, comm, &
        real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: send, sendcounts, sdispls, sendtype, recv, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendcounts, sdispls, sendtype, recv, recvtype, comm
      !DIR$ IGNORE_TKR send, sendcounts, sdispls, sendtype, recv, recvtype, comm
      integer(c_int), value :: recvcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine allgather_d(send, sendd, sendcount, sendtype, recv, recvd, recvcount, recvtype, comm, &
        real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine allgather_fwd(send, sendcount, sendtype, recv, recvcount, recvtype, comm, real_bytes, where, &
        tape) bind(c)
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvtype, comm
      !DIR$ IGNORE_TKR send, sendtype, recv, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine allgatherv_d(send, sendd, sendcount, sendtype, recv, recvd, recvcounts, rdispls, recvtype, &
        comm, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, &
          comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, comm
      integer(c_int), value :: sendcount, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine allgatherv_fwd(send, sendcount, sendtype, recv, recvcounts, rdispls, recvtype, comm, &
        real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      !DIR$ IGNORE_TKR send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      integer(c_int), value :: sendcount, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine alltoallv_d(send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvcounts, rdispls, &
        recvtype, comm, real_bytes, where) bind(c)
      import
      type(*), dimension(*), target :: send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvcounts, &
          rdispls, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvcounts
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: rdispls, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvcounts, rdispls, recvtype
      !DIR$ IGNORE_TKR comm
      integer(c_int), value :: real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine alltoallv_fwd(send, sendcounts, sdispls, sendtype, recv, recvcounts, rdispls, recvtype, comm, &
        real_bytes, where, tape) bind(c)
      import
      type(*), dimension(*), target :: send, sendcounts, sdispls, sendtype, recv, recvcounts, rdispls, &
          recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendcounts, sdispls, sendtype, recv, recvcounts, rdispls
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: recvtype, comm
      !DIR$ IGNORE_TKR send, sendcounts, sdispls, sendtype, recv, recvcounts, rdispls, recvtype, comm
      integer(c_int), value :: real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine reverse_of_none(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine reverse_of_one(derivative, tape) bind(c)
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine reverse_of_two(sendb, recvb, tape) bind(c)
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine on_handle(handle) bind(c)
      import
      type(*), dimension(*), target :: handle
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: handle
      !DIR$ IGNORE_TKR handle
    end subroutine
    subroutine on_loop(loop) bind(c)
      import
      integer(c_int64_t), value :: loop
    end subroutine
    subroutine on_turn(takes_any_tag) bind(c)
      import
      integer(c_int), value :: takes_any_tag
    end subroutine
    subroutine on_head() bind(c)
    end subroutine
  end interface

  procedure(send_plain), bind(c, name='ebbtide_fortran_send'), public :: ebbtide_mpi_send
  procedure(send_plain), bind(c, name='ebbtide_fortran_ssend'), public :: ebbtide_mpi_ssend
  procedure(send_plain), bind(c, name='ebbtide_fortran_bsend'), public :: ebbtide_mpi_bsend
  procedure(send_plain), bind(c, name='ebbtide_fortran_rsend'), public :: ebbtide_mpi_rsend
  procedure(send_d), bind(c, name='ebbtide_fortran_send_d'), public :: ebbtide_mpi_send_d
  procedure(send_d), bind(c, name='ebbtide_fortran_ssend_d'), public :: ebbtide_mpi_ssend_d
  procedure(send_d), bind(c, name='ebbtide_fortran_bsend_d'), public :: ebbtide_mpi_bsend_d
  procedure(send_d), bind(c, name='ebbtide_fortran_rsend_d'), public :: ebbtide_mpi_rsend_d
  procedure(send_fwd), bind(c, name='ebbtide_fortran_send_fwd'), public :: ebbtide_mpi_send_fwd
  procedure(send_fwd), bind(c, name='ebbtide_fortran_ssend_fwd'), public :: ebbtide_mpi_ssend_fwd
  procedure(send_fwd), bind(c, name='ebbtide_fortran_bsend_fwd'), public :: ebbtide_mpi_bsend_fwd
  procedure(send_fwd), bind(c, name='ebbtide_fortran_rsend_fwd'), public :: ebbtide_mpi_rsend_fwd
  procedure(recv_plain), bind(c, name='ebbtide_fortran_recv'), public :: ebbtide_mpi_recv
  procedure(recv_d), bind(c, name='ebbtide_fortran_recv_d'), public :: ebbtide_mpi_recv_d
  procedure(recv_fwd), bind(c, name='ebbtide_fortran_recv_fwd'), public :: ebbtide_mpi_recv_fwd
  procedure(isend_plain), bind(c, name='ebbtide_fortran_isend'), public :: ebbtide_mpi_isend
  procedure(isend_plain), bind(c, name='ebbtide_fortran_issend'), public :: ebbtide_mpi_issend
  procedure(isend_plain), bind(c, name='ebbtide_fortran_ibsend'), public :: ebbtide_mpi_ibsend
  procedure(isend_plain), bind(c, name='ebbtide_fortran_irsend'), public :: ebbtide_mpi_irsend
  procedure(isend_plain), bind(c, name='ebbtide_fortran_irecv'), public :: ebbtide_mpi_irecv
  procedure(isend_plain), bind(c, name='ebbtide_fortran_recv_init'), public :: ebbtide_mpi_recv_init
  procedure(isend_plain), bind(c, name='ebbtide_fortran_send_init'), public :: ebbtide_mpi_send_init
  procedure(isend_plain), bind(c, name='ebbtide_fortran_ssend_init'), public :: ebbtide_mpi_ssend_init
  procedure(isend_plain), bind(c, name='ebbtide_fortran_bsend_init'), public :: ebbtide_mpi_bsend_init
  procedure(isend_plain), bind(c, name='ebbtide_fortran_rsend_init'), public :: ebbtide_mpi_rsend_init
  procedure(isend_d), bind(c, name='ebbtide_fortran_isend_d'), public :: ebbtide_mpi_isend_d
  procedure(isend_d), bind(c, name='ebbtide_fortran_issend_d'), public :: ebbtide_mpi_issend_d
  procedure(isend_d), bind(c, name='ebbtide_fortran_ibsend_d'), public :: ebbtide_mpi_ibsend_d
  procedure(isend_d), bind(c, name='ebbtide_fortran_irsend_d'), public :: ebbtide_mpi_irsend_d
  procedure(isend_d), bind(c, name='ebbtide_fortran_irecv_d'), public :: ebbtide_mpi_irecv_d
  procedure(isend_d), bind(c, name='ebbtide_fortran_recv_init_d'), public :: ebbtide_mpi_recv_init_d
  procedure(isend_d), bind(c, name='ebbtide_fortran_send_init_d'), public :: ebbtide_mpi_send_init_d
  procedure(isend_d), bind(c, name='ebbtide_fortran_ssend_init_d'), public :: ebbtide_mpi_ssend_init_d
  procedure(isend_d), bind(c, name='ebbtide_fortran_bsend_init_d'), public :: ebbtide_mpi_bsend_init_d
  procedure(isend_d), bind(c, name='ebbtide_fortran_rsend_init_d'), public :: ebbtide_mpi_rsend_init_d
  procedure(isend_fwd), bind(c, name='ebbtide_fortran_isend_fwd'), public :: ebbtide_mpi_isend_fwd
  procedure(isend_fwd), bind(c, name='ebbtide_fortran_issend_fwd'), public :: ebbtide_mpi_issend_fwd
  procedure(isend_fwd), bind(c, name='ebbtide_fortran_ibsend_fwd'), public :: ebbtide_mpi_ibsend_fwd
  procedure(isend_fwd), bind(c, name='ebbtide_fortran_irsend_fwd'), public :: ebbtide_mpi_irsend_fwd
  procedure(irecv_fwd), bind(c, name='ebbtide_fortran_irecv_fwd'), public :: ebbtide_mpi_irecv_fwd
  procedure(irecv_fwd), bind(c, name='ebbtide_fortran_recv_init_fwd'), public :: ebbtide_mpi_recv_init_fwd
  procedure(irecv_fwd), bind(c, name='ebbtide_fortran_send_init_fwd'), public :: ebbtide_mpi_send_init_fwd
  procedure(irecv_fwd), bind(c, name='ebbtide_fortran_ssend_init_fwd'), public :: ebbtide_mpi_ssend_init_fwd
  procedure(irecv_fwd), bind(c, name='ebbtide_fortran_bsend_init_fwd'), public :: ebbtide_mpi_bsend_init_fwd
  procedure(irecv_fwd), bind(c, name='ebbtide_fortran_rsend_init_fwd'), public :: ebbtide_mpi_rsend_init_fwd
  procedure(sendrecv_plain), bind(c, name='ebbtide_fortran_sendrecv'), public :: ebbtide_mpi_sendrecv
  procedure(sendrecv_d), bind(c, name='ebbtide_fortran_sendrecv_d'), public :: ebbtide_mpi_sendrecv_d
  procedure(sendrecv_fwd), bind(c, name='ebbtide_fortran_sendrecv_fwd'), public :: ebbtide_mpi_sendrecv_fwd
  procedure(replace_plain), bind(c, name='ebbtide_fortran_sendrecv_replace'), public :: &
      ebbtide_mpi_sendrecv_replace
  procedure(replace_d), bind(c, name='ebbtide_fortran_sendrecv_replace_d'), public :: &
      ebbtide_mpi_sendrecv_replace_d
  procedure(replace_fwd), bind(c, name='ebbtide_fortran_sendrecv_replace_fwd'), public :: &
      ebbtide_mpi_sendrecv_replace_fwd
  procedure(start_plain), bind(c, name='ebbtide_fortran_start'), public :: ebbtide_mpi_start
  procedure(start_plain), bind(c, name='ebbtide_fortran_request_free'), public :: ebbtide_mpi_request_free
  procedure(start_plain), bind(c, name='ebbtide_fortran_start_d'), public :: ebbtide_mpi_start_d
  procedure(start_plain), bind(c, name='ebbtide_fortran_request_free_d'), public :: &
      ebbtide_mpi_request_free_d
  procedure(start_fwd), bind(c, name='ebbtide_fortran_start_fwd'), public :: ebbtide_mpi_start_fwd
  procedure(start_fwd), bind(c, name='ebbtide_fortran_request_free_fwd'), public :: &
      ebbtide_mpi_request_free_fwd
  procedure(startall_plain), bind(c, name='ebbtide_fortran_startall'), public :: ebbtide_mpi_startall
  procedure(startall_plain), bind(c, name='ebbtide_fortran_startall_d'), public :: ebbtide_mpi_startall_d
  procedure(startall_fwd), bind(c, name='ebbtide_fortran_startall_fwd'), public :: ebbtide_mpi_startall_fwd
  procedure(wait_plain), bind(c, name='ebbtide_fortran_wait'), public :: ebbtide_mpi_wait
  procedure(wait_plain), bind(c, name='ebbtide_fortran_wait_d'), public :: ebbtide_mpi_wait_d
  procedure(wait_fwd), bind(c, name='ebbtide_fortran_wait_fwd'), public :: ebbtide_mpi_wait_fwd
  procedure(test_plain), bind(c, name='ebbtide_fortran_test'), public :: ebbtide_mpi_test
  procedure(test_plain), bind(c, name='ebbtide_fortran_test_d'), public :: ebbtide_mpi_test_d
  procedure(test_fwd), bind(c, name='ebbtide_fortran_test_fwd'), public :: ebbtide_mpi_test_fwd
  procedure(waitall_plain), bind(c, name='ebbtide_fortran_waitall'), public :: ebbtide_mpi_waitall
  procedure(waitall_plain), bind(c, name='ebbtide_fortran_waitall_d'), public :: ebbtide_mpi_waitall_d
  procedure(waitall_fwd), bind(c, name='ebbtide_fortran_waitall_fwd'), public :: ebbtide_mpi_waitall_fwd
  procedure(testall_plain), bind(c, name='ebbtide_fortran_testall'), public :: ebbtide_mpi_testall
  procedure(testall_plain), bind(c, name='ebbtide_fortran_testall_d'), public :: ebbtide_mpi_testall_d
  procedure(testall_fwd), bind(c, name='ebbtide_fortran_testall_fwd'), public :: ebbtide_mpi_testall_fwd
  procedure(waitany_plain), bind(c, name='ebbtide_fortran_waitany'), public :: ebbtide_mpi_waitany
  procedure(waitany_plain), bind(c, name='ebbtide_fortran_waitany_d'), public :: ebbtide_mpi_waitany_d
  procedure(waitany_fwd), bind(c, name='ebbtide_fortran_waitany_fwd'), public :: ebbtide_mpi_waitany_fwd
  procedure(testany_plain), bind(c, name='ebbtide_fortran_testany'), public :: ebbtide_mpi_testany
  procedure(testany_plain), bind(c, name='ebbtide_fortran_testany_d'), public :: ebbtide_mpi_testany_d
  procedure(testany_fwd), bind(c, name='ebbtide_fortran_testany_fwd'), public :: ebbtide_mpi_testany_fwd
  procedure(waitsome_plain), bind(c, name='ebbtide_fortran_waitsome'), public :: ebbtide_mpi_waitsome
  procedure(waitsome_plain), bind(c, name='ebbtide_fortran_testsome'), public :: ebbtide_mpi_testsome
  procedure(waitsome_plain), bind(c, name='ebbtide_fortran_waitsome_d'), public :: ebbtide_mpi_waitsome_d
  procedure(waitsome_plain), bind(c, name='ebbtide_fortran_testsome_d'), public :: ebbtide_mpi_testsome_d
  procedure(waitsome_fwd), bind(c, name='ebbtide_fortran_waitsome_fwd'), public :: ebbtide_mpi_waitsome_fwd
  procedure(waitsome_fwd), bind(c, name='ebbtide_fortran_testsome_fwd'), public :: ebbtide_mpi_testsome_fwd
  procedure(probe_plain), bind(c, name='ebbtide_fortran_probe'), public :: ebbtide_mpi_probe
  procedure(probe_plain), bind(c, name='ebbtide_fortran_probe_d'), public :: ebbtide_mpi_probe_d
  procedure(iprobe_plain), bind(c, name='ebbtide_fortran_iprobe'), public :: ebbtide_mpi_iprobe
  procedure(iprobe_plain), bind(c, name='ebbtide_fortran_iprobe_d'), public :: ebbtide_mpi_iprobe_d
  procedure(get_count_d), bind(c, name='ebbtide_fortran_get_count_d'), public :: ebbtide_mpi_get_count_d
  procedure(bcast_d), bind(c, name='ebbtide_fortran_bcast_d'), public :: ebbtide_mpi_bcast_d
  procedure(bcast_fwd), bind(c, name='ebbtide_fortran_bcast_fwd'), public :: ebbtide_mpi_bcast_fwd
  procedure(reduce_d), bind(c, name='ebbtide_fortran_reduce_d'), public :: ebbtide_mpi_reduce_d
  procedure(reduce_fwd), bind(c, name='ebbtide_fortran_reduce_fwd'), public :: ebbtide_mpi_reduce_fwd
  procedure(allreduce_d), bind(c, name='ebbtide_fortran_allreduce_d'), public :: ebbtide_mpi_allreduce_d
  procedure(allreduce_d), bind(c, name='ebbtide_fortran_scan_d'), public :: ebbtide_mpi_scan_d
  procedure(allreduce_d), bind(c, name='ebbtide_fortran_exscan_d'), public :: ebbtide_mpi_exscan_d
  procedure(allreduce_d), bind(c, name='ebbtide_fortran_reduce_scatter_block_d'), public :: &
      ebbtide_mpi_reduce_scatter_block_d
  procedure(allreduce_fwd), bind(c, name='ebbtide_fortran_allreduce_fwd'), public :: &
      ebbtide_mpi_allreduce_fwd
  procedure(allreduce_fwd), bind(c, name='ebbtide_fortran_scan_fwd'), public :: ebbtide_mpi_scan_fwd
  procedure(allreduce_fwd), bind(c, name='ebbtide_fortran_exscan_fwd'), public :: ebbtide_mpi_exscan_fwd
  procedure(allreduce_fwd), bind(c, name='ebbtide_fortran_reduce_scatter_block_fwd'), public :: &
      ebbtide_mpi_reduce_scatter_block_fwd
  procedure(reduce_scatter_d), bind(c, name='ebbtide_fortran_reduce_scatter_d'), public :: &
      ebbtide_mpi_reduce_scatter_d
  procedure(reduce_scatter_fwd), bind(c, name='ebbtide_fortran_reduce_scatter_fwd'), public :: &
      ebbtide_mpi_reduce_scatter_fwd
  procedure(gather_d), bind(c, name='ebbtide_fortran_gather_d'), public :: ebbtide_mpi_gather_d
  procedure(gather_d), bind(c, name='ebbtide_fortran_scatter_d'), public :: ebbtide_mpi_scatter_d
  procedure(gather_fwd), bind(c, name='ebbtide_fortran_gather_fwd'), public :: ebbtide_mpi_gather_fwd
  procedure(gather_fwd), bind(c, name='ebbtide_fortran_scatter_fwd'), public :: ebbtide_mpi_scatter_fwd
  procedure(gatherv_d), bind(c, name='ebbtide_fortran_gatherv_d'), public :: ebbtide_mpi_gatherv_d
  procedure(gatherv_fwd), bind(c, name='ebbtide_fortran_gatherv_fwd'), public :: ebbtide_mpi_gatherv_fwd
  procedure(scatterv_d), bind(c, name='ebbtide_fortran_scatterv_d'), public :: ebbtide_mpi_scatterv_d
  procedure(scatterv_fwd), bind(c, name='ebbtide_fortran_scatterv_fwd'), public :: ebbtide_mpi_scatterv_fwd
  procedure(allgather_d), bind(c, name='ebbtide_fortran_allgather_d'), public :: ebbtide_mpi_allgather_d
  procedure(allgather_d), bind(c, name='ebbtide_fortran_alltoall_d'), public :: ebbtide_mpi_alltoall_d
  procedure(allgather_fwd), bind(c, name='ebbtide_fortran_allgather_fwd'), public :: &
      ebbtide_mpi_allgather_fwd
  procedure(allgather_fwd), bind(c, name='ebbtide_fortran_alltoall_fwd'), public :: ebbtide_mpi_alltoall_fwd
  procedure(allgatherv_d), bind(c, name='ebbtide_fortran_allgatherv_d'), public :: ebbtide_mpi_allgatherv_d
  procedure(allgatherv_fwd), bind(c, name='ebbtide_fortran_allgatherv_fwd'), public :: &
      ebbtide_mpi_allgatherv_fwd
  procedure(alltoallv_d), bind(c, name='ebbtide_fortran_alltoallv_d'), public :: ebbtide_mpi_alltoallv_d
  procedure(alltoallv_fwd), bind(c, name='ebbtide_fortran_alltoallv_fwd'), public :: &
      ebbtide_mpi_alltoallv_fwd
  procedure(reverse_of_none), bind(c), public :: ebbtide_mpi_irecv_bwd, ebbtide_mpi_recv_init_bwd, &
      ebbtide_mpi_send_init_bwd, ebbtide_mpi_ssend_init_bwd, ebbtide_mpi_bsend_init_bwd, &
      ebbtide_mpi_rsend_init_bwd, ebbtide_mpi_start_bwd, ebbtide_mpi_request_free_bwd, &
      ebbtide_mpi_startall_bwd, ebbtide_mpi_wait_bwd, ebbtide_mpi_test_bwd, ebbtide_mpi_waitall_bwd, &
      ebbtide_mpi_testall_bwd, ebbtide_mpi_waitany_bwd, ebbtide_mpi_testany_bwd, ebbtide_mpi_waitsome_bwd, &
      ebbtide_mpi_testsome_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_send_bwd'), public :: ebbtide_mpi_send_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_ssend_bwd'), public :: ebbtide_mpi_ssend_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_bsend_bwd'), public :: ebbtide_mpi_bsend_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_rsend_bwd'), public :: ebbtide_mpi_rsend_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_isend_bwd'), public :: ebbtide_mpi_isend_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_issend_bwd'), public :: ebbtide_mpi_issend_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_ibsend_bwd'), public :: ebbtide_mpi_ibsend_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_irsend_bwd'), public :: ebbtide_mpi_irsend_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_recv_bwd'), public :: ebbtide_mpi_recv_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_sendrecv_replace_bwd'), public :: &
      ebbtide_mpi_sendrecv_replace_bwd
  procedure(reverse_of_one), bind(c, name='ebbtide_fortran_bcast_bwd'), public :: ebbtide_mpi_bcast_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_sendrecv_bwd'), public :: ebbtide_mpi_sendrecv_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_reduce_bwd'), public :: ebbtide_mpi_reduce_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_allreduce_bwd'), public :: &
      ebbtide_mpi_allreduce_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_scan_bwd'), public :: ebbtide_mpi_scan_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_exscan_bwd'), public :: ebbtide_mpi_exscan_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_reduce_scatter_block_bwd'), public :: &
      ebbtide_mpi_reduce_scatter_block_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_reduce_scatter_bwd'), public :: &
      ebbtide_mpi_reduce_scatter_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_gather_bwd'), public :: ebbtide_mpi_gather_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_scatter_bwd'), public :: ebbtide_mpi_scatter_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_gatherv_bwd'), public :: ebbtide_mpi_gatherv_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_scatterv_bwd'), public :: ebbtide_mpi_scatterv_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_allgather_bwd'), public :: &
      ebbtide_mpi_allgather_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_alltoall_bwd'), public :: ebbtide_mpi_alltoall_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_allgatherv_bwd'), public :: &
      ebbtide_mpi_allgatherv_bwd
  procedure(reverse_of_two), bind(c, name='ebbtide_fortran_alltoallv_bwd'), public :: &
      ebbtide_mpi_alltoallv_bwd
  procedure(on_handle), bind(c, name='ebbtide_fortran_set_team'), public :: ebbtide_mpi_set_team
  procedure(on_handle), bind(c, name='ebbtide_fortran_type_free'), public :: ebbtide_mpi_type_free
  procedure(on_handle), bind(c, name='ebbtide_fortran_comm_free'), public :: ebbtide_mpi_comm_free
  procedure(on_loop), bind(c), public :: ebbtide_mpi_share_loop, ebbtide_mpi_share_iteration
  procedure(on_turn), bind(c), public :: ebbtide_mpi_turn
  procedure(on_head), bind(c), public :: ebbtide_mpi_begin, ebbtide_mpi_end
end module ebbtide_mpi
