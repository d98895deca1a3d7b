! The derivatives of MPI's calls for Fortran; ebbtide_mpi.h describes them. Buffers, handles and statuses
! may have any type and rank, so that those of mpif.h, mpi and mpi_f08 all pass.
module ebbtide_mpi
  use, intrinsic :: iso_c_binding, only: c_char, c_f_pointer, c_int, c_int8_t, c_int64_t, c_ptr
  use ebbtide_runtime, only: ebbtide_tape
  implicit none
  private :: c_char, c_f_pointer, c_int, c_int8_t, c_int64_t, c_ptr, ebbtide_tape

  ! In place of MPI_IN_PLACE, of MPI_STATUS_IGNORE or MPI_STATUSES_IGNORE, and of a passive buffer's derivative.
  integer(c_int), bind(c), target :: ebbtide_mpi_in_place, ebbtide_mpi_ignore, ebbtide_mpi_none

  ! Each is written out: gfortran 12 forgets the interface of a `procedure(...)` after its first call.
  interface
    subroutine ebbtide_mpi_send(buffer, count, type, peer, tag, comm, where) &
        bind(c, name='ebbtide_fortran_send')
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_ssend(buffer, count, type, peer, tag, comm, where) &
        bind(c, name='ebbtide_fortran_ssend')
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_bsend(buffer, count, type, peer, tag, comm, where) &
        bind(c, name='ebbtide_fortran_bsend')
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_rsend(buffer, count, type, peer, tag, comm, where) &
        bind(c, name='ebbtide_fortran_rsend')
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_send_d(buffer, derivative, count, type, peer, tag, comm, real_bytes, where) &
        bind(c, name='ebbtide_fortran_send_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm
      !DIR$ IGNORE_TKR buffer, derivative, type, comm
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_ssend_d(buffer, derivative, count, type, peer, tag, comm, real_bytes, where) &
        bind(c, name='ebbtide_fortran_ssend_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm
      !DIR$ IGNORE_TKR buffer, derivative, type, comm
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_bsend_d(buffer, derivative, count, type, peer, tag, comm, real_bytes, where) &
        bind(c, name='ebbtide_fortran_bsend_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm
      !DIR$ IGNORE_TKR buffer, derivative, type, comm
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_rsend_d(buffer, derivative, count, type, peer, tag, comm, real_bytes, where) &
        bind(c, name='ebbtide_fortran_rsend_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm
      !DIR$ IGNORE_TKR buffer, derivative, type, comm
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_send_fwd(buffer, count, type, peer, tag, comm, real_bytes, where, tape) &
        bind(c, name='ebbtide_fortran_send_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_ssend_fwd(buffer, count, type, peer, tag, comm, real_bytes, where, tape) &
        bind(c, name='ebbtide_fortran_ssend_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_bsend_fwd(buffer, count, type, peer, tag, comm, real_bytes, where, tape) &
        bind(c, name='ebbtide_fortran_bsend_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_rsend_fwd(buffer, count, type, peer, tag, comm, real_bytes, where, tape) &
        bind(c, name='ebbtide_fortran_rsend_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_recv(buffer, count, type, peer, tag, comm, status, where) &
        bind(c, name='ebbtide_fortran_recv')
      import
      type(*), dimension(*), target :: buffer, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, status
      !DIR$ IGNORE_TKR buffer, type, comm, status
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_recv_d(buffer, derivative, count, type, peer, tag, comm, status, real_bytes, &
        where) bind(c, name='ebbtide_fortran_recv_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, status
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, status
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_recv_fwd(buffer, count, type, peer, tag, comm, status, real_bytes, where, &
        tape) bind(c, name='ebbtide_fortran_recv_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, status
      !DIR$ IGNORE_TKR buffer, type, comm, status
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_isend(buffer, count, type, peer, tag, comm, request, where) &
        bind(c, name='ebbtide_fortran_isend')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_issend(buffer, count, type, peer, tag, comm, request, where) &
        bind(c, name='ebbtide_fortran_issend')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_ibsend(buffer, count, type, peer, tag, comm, request, where) &
        bind(c, name='ebbtide_fortran_ibsend')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_irsend(buffer, count, type, peer, tag, comm, request, where) &
        bind(c, name='ebbtide_fortran_irsend')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_irecv(buffer, count, type, peer, tag, comm, request, where) &
        bind(c, name='ebbtide_fortran_irecv')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_recv_init(buffer, count, type, peer, tag, comm, request, where) &
        bind(c, name='ebbtide_fortran_recv_init')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_send_init(buffer, count, type, peer, tag, comm, request, where) &
        bind(c, name='ebbtide_fortran_send_init')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_ssend_init(buffer, count, type, peer, tag, comm, request, where) &
        bind(c, name='ebbtide_fortran_ssend_init')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_bsend_init(buffer, count, type, peer, tag, comm, request, where) &
        bind(c, name='ebbtide_fortran_bsend_init')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_rsend_init(buffer, count, type, peer, tag, comm, request, where) &
        bind(c, name='ebbtide_fortran_rsend_init')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_isend_d(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where) bind(c, name='ebbtide_fortran_isend_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_issend_d(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where) bind(c, name='ebbtide_fortran_issend_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_ibsend_d(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where) bind(c, name='ebbtide_fortran_ibsend_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_irsend_d(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where) bind(c, name='ebbtide_fortran_irsend_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_irecv_d(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where) bind(c, name='ebbtide_fortran_irecv_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_recv_init_d(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where) bind(c, name='ebbtide_fortran_recv_init_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_send_init_d(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where) bind(c, name='ebbtide_fortran_send_init_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_ssend_init_d(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where) bind(c, name='ebbtide_fortran_ssend_init_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_bsend_init_d(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where) bind(c, name='ebbtide_fortran_bsend_init_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_rsend_init_d(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where) bind(c, name='ebbtide_fortran_rsend_init_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_isend_fwd(buffer, count, type, peer, tag, comm, request, real_bytes, where, &
        tape) bind(c, name='ebbtide_fortran_isend_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_issend_fwd(buffer, count, type, peer, tag, comm, request, real_bytes, where, &
        tape) bind(c, name='ebbtide_fortran_issend_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_ibsend_fwd(buffer, count, type, peer, tag, comm, request, real_bytes, where, &
        tape) bind(c, name='ebbtide_fortran_ibsend_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_irsend_fwd(buffer, count, type, peer, tag, comm, request, real_bytes, where, &
        tape) bind(c, name='ebbtide_fortran_irsend_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, request
      !DIR$ IGNORE_TKR buffer, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_irecv_fwd(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where, tape) bind(c, name='ebbtide_fortran_irecv_fwd')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_recv_init_fwd(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where, tape) bind(c, name='ebbtide_fortran_recv_init_fwd')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_send_init_fwd(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where, tape) bind(c, name='ebbtide_fortran_send_init_fwd')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_ssend_init_fwd(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where, tape) bind(c, name='ebbtide_fortran_ssend_init_fwd')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_bsend_init_fwd(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where, tape) bind(c, name='ebbtide_fortran_bsend_init_fwd')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_rsend_init_fwd(buffer, derivative, count, type, peer, tag, comm, request, &
        real_bytes, where, tape) bind(c, name='ebbtide_fortran_rsend_init_fwd')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, request
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, request
      integer(c_int), value :: count, peer, tag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_sendrecv(send, sendcount, sendtype, dest, sendtag, recv, recvcount, recvtype, &
        source, recvtag, comm, status, where) bind(c, name='ebbtide_fortran_sendrecv')
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvtype, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvtype, comm, status
      !DIR$ IGNORE_TKR send, sendtype, recv, recvtype, comm, status
      integer(c_int), value :: sendcount, dest, sendtag, recvcount, source, recvtag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_sendrecv_d(send, sendd, sendcount, sendtype, dest, sendtag, recv, recvd, &
        recvcount, recvtype, source, recvtag, comm, status, real_bytes, where) &
        bind(c, name='ebbtide_fortran_sendrecv_d')
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvtype, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvtype, comm, status
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvtype, comm, status
      integer(c_int), value :: sendcount, dest, sendtag, recvcount, source, recvtag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_sendrecv_fwd(send, sendcount, sendtype, dest, sendtag, recv, recvcount, &
        recvtype, source, recvtag, comm, status, real_bytes, where, tape) &
        bind(c, name='ebbtide_fortran_sendrecv_fwd')
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvtype, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvtype, comm, status
      !DIR$ IGNORE_TKR send, sendtype, recv, recvtype, comm, status
      integer(c_int), value :: sendcount, dest, sendtag, recvcount, source, recvtag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_sendrecv_replace(buffer, count, type, dest, sendtag, source, recvtag, comm, &
        status, where) bind(c, name='ebbtide_fortran_sendrecv_replace')
      import
      type(*), dimension(*), target :: buffer, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, status
      !DIR$ IGNORE_TKR buffer, type, comm, status
      integer(c_int), value :: count, dest, sendtag, source, recvtag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_sendrecv_replace_d(buffer, derivative, count, type, dest, sendtag, source, &
        recvtag, comm, status, real_bytes, where) bind(c, name='ebbtide_fortran_sendrecv_replace_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm, status
      !DIR$ IGNORE_TKR buffer, derivative, type, comm, status
      integer(c_int), value :: count, dest, sendtag, source, recvtag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_sendrecv_replace_fwd(buffer, count, type, dest, sendtag, source, recvtag, &
        comm, status, real_bytes, where, tape) bind(c, name='ebbtide_fortran_sendrecv_replace_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm, status
      !DIR$ IGNORE_TKR buffer, type, comm, status
      integer(c_int), value :: count, dest, sendtag, source, recvtag, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_start(request, where) bind(c, name='ebbtide_fortran_start')
      import
      type(*), dimension(*), target :: request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request
      !DIR$ IGNORE_TKR request
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_request_free(request, where) bind(c, name='ebbtide_fortran_request_free')
      import
      type(*), dimension(*), target :: request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request
      !DIR$ IGNORE_TKR request
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_start_d(request, where) bind(c, name='ebbtide_fortran_start_d')
      import
      type(*), dimension(*), target :: request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request
      !DIR$ IGNORE_TKR request
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_request_free_d(request, where) bind(c, name='ebbtide_fortran_request_free_d')
      import
      type(*), dimension(*), target :: request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request
      !DIR$ IGNORE_TKR request
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_start_fwd(request, where, tape) bind(c, name='ebbtide_fortran_start_fwd')
      import
      type(*), dimension(*), target :: request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request
      !DIR$ IGNORE_TKR request
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_request_free_fwd(request, where, tape) &
        bind(c, name='ebbtide_fortran_request_free_fwd')
      import
      type(*), dimension(*), target :: request
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request
      !DIR$ IGNORE_TKR request
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_startall(count, requests, where) bind(c, name='ebbtide_fortran_startall')
      import
      type(*), dimension(*), target :: requests
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests
      !DIR$ IGNORE_TKR requests
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_startall_d(count, requests, where) bind(c, name='ebbtide_fortran_startall_d')
      import
      type(*), dimension(*), target :: requests
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests
      !DIR$ IGNORE_TKR requests
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_startall_fwd(count, requests, where, tape) &
        bind(c, name='ebbtide_fortran_startall_fwd')
      import
      type(*), dimension(*), target :: requests
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests
      !DIR$ IGNORE_TKR requests
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_wait(request, status, where) bind(c, name='ebbtide_fortran_wait')
      import
      type(*), dimension(*), target :: request, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request, status
      !DIR$ IGNORE_TKR request, status
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_wait_d(request, status, where) bind(c, name='ebbtide_fortran_wait_d')
      import
      type(*), dimension(*), target :: request, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request, status
      !DIR$ IGNORE_TKR request, status
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_wait_fwd(request, status, where, tape) &
        bind(c, name='ebbtide_fortran_wait_fwd')
      import
      type(*), dimension(*), target :: request, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request, status
      !DIR$ IGNORE_TKR request, status
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_test(request, flag, status, where) bind(c, name='ebbtide_fortran_test')
      import
      type(*), dimension(*), target :: request, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request, flag, status
      !DIR$ IGNORE_TKR request, flag, status
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_test_d(request, flag, status, where) bind(c, name='ebbtide_fortran_test_d')
      import
      type(*), dimension(*), target :: request, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request, flag, status
      !DIR$ IGNORE_TKR request, flag, status
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_test_fwd(request, flag, status, where, tape) &
        bind(c, name='ebbtide_fortran_test_fwd')
      import
      type(*), dimension(*), target :: request, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: request, flag, status
      !DIR$ IGNORE_TKR request, flag, status
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_waitall(count, requests, statuses, where) &
        bind(c, name='ebbtide_fortran_waitall')
      import
      type(*), dimension(*), target :: requests, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, statuses
      !DIR$ IGNORE_TKR requests, statuses
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_waitall_d(count, requests, statuses, where) &
        bind(c, name='ebbtide_fortran_waitall_d')
      import
      type(*), dimension(*), target :: requests, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, statuses
      !DIR$ IGNORE_TKR requests, statuses
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_waitall_fwd(count, requests, statuses, where, tape) &
        bind(c, name='ebbtide_fortran_waitall_fwd')
      import
      type(*), dimension(*), target :: requests, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, statuses
      !DIR$ IGNORE_TKR requests, statuses
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_testall(count, requests, flag, statuses, where) &
        bind(c, name='ebbtide_fortran_testall')
      import
      type(*), dimension(*), target :: requests, flag, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, flag, statuses
      !DIR$ IGNORE_TKR requests, flag, statuses
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_testall_d(count, requests, flag, statuses, where) &
        bind(c, name='ebbtide_fortran_testall_d')
      import
      type(*), dimension(*), target :: requests, flag, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, flag, statuses
      !DIR$ IGNORE_TKR requests, flag, statuses
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_testall_fwd(count, requests, flag, statuses, where, tape) &
        bind(c, name='ebbtide_fortran_testall_fwd')
      import
      type(*), dimension(*), target :: requests, flag, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, flag, statuses
      !DIR$ IGNORE_TKR requests, flag, statuses
      integer(c_int), value :: count
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_waitany(count, requests, index, status, where) &
        bind(c, name='ebbtide_fortran_waitany')
      import
      type(*), dimension(*), target :: requests, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, status
      !DIR$ IGNORE_TKR requests, status
      integer(c_int), value :: count
      integer(c_int), intent(out) :: index
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_waitany_d(count, requests, index, status, where) &
        bind(c, name='ebbtide_fortran_waitany_d')
      import
      type(*), dimension(*), target :: requests, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, status
      !DIR$ IGNORE_TKR requests, status
      integer(c_int), value :: count
      integer(c_int), intent(out) :: index
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_waitany_fwd(count, requests, index, status, where, tape) &
        bind(c, name='ebbtide_fortran_waitany_fwd')
      import
      type(*), dimension(*), target :: requests, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, status
      !DIR$ IGNORE_TKR requests, status
      integer(c_int), value :: count
      integer(c_int), intent(out) :: index
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_testany(count, requests, index, flag, status, where) &
        bind(c, name='ebbtide_fortran_testany')
      import
      type(*), dimension(*), target :: requests, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, flag, status
      !DIR$ IGNORE_TKR requests, flag, status
      integer(c_int), value :: count
      integer(c_int), intent(out) :: index
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_testany_d(count, requests, index, flag, status, where) &
        bind(c, name='ebbtide_fortran_testany_d')
      import
      type(*), dimension(*), target :: requests, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, flag, status
      !DIR$ IGNORE_TKR requests, flag, status
      integer(c_int), value :: count
      integer(c_int), intent(out) :: index
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_testany_fwd(count, requests, index, flag, status, where, tape) &
        bind(c, name='ebbtide_fortran_testany_fwd')
      import
      type(*), dimension(*), target :: requests, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, flag, status
      !DIR$ IGNORE_TKR requests, flag, status
      integer(c_int), value :: count
      integer(c_int), intent(out) :: index
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_waitsome(count, requests, done, indices, statuses, where) &
        bind(c, name='ebbtide_fortran_waitsome')
      import
      type(*), dimension(*), target :: requests, indices, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, indices, statuses
      !DIR$ IGNORE_TKR requests, indices, statuses
      integer(c_int), value :: count
      integer(c_int), intent(out) :: done
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_testsome(count, requests, done, indices, statuses, where) &
        bind(c, name='ebbtide_fortran_testsome')
      import
      type(*), dimension(*), target :: requests, indices, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, indices, statuses
      !DIR$ IGNORE_TKR requests, indices, statuses
      integer(c_int), value :: count
      integer(c_int), intent(out) :: done
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_waitsome_d(count, requests, done, indices, statuses, where) &
        bind(c, name='ebbtide_fortran_waitsome_d')
      import
      type(*), dimension(*), target :: requests, indices, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, indices, statuses
      !DIR$ IGNORE_TKR requests, indices, statuses
      integer(c_int), value :: count
      integer(c_int), intent(out) :: done
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_testsome_d(count, requests, done, indices, statuses, where) &
        bind(c, name='ebbtide_fortran_testsome_d')
      import
      type(*), dimension(*), target :: requests, indices, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, indices, statuses
      !DIR$ IGNORE_TKR requests, indices, statuses
      integer(c_int), value :: count
      integer(c_int), intent(out) :: done
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_waitsome_fwd(count, requests, done, indices, statuses, where, tape) &
        bind(c, name='ebbtide_fortran_waitsome_fwd')
      import
      type(*), dimension(*), target :: requests, indices, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, indices, statuses
      !DIR$ IGNORE_TKR requests, indices, statuses
      integer(c_int), value :: count
      integer(c_int), intent(out) :: done
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_testsome_fwd(count, requests, done, indices, statuses, where, tape) &
        bind(c, name='ebbtide_fortran_testsome_fwd')
      import
      type(*), dimension(*), target :: requests, indices, statuses
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: requests, indices, statuses
      !DIR$ IGNORE_TKR requests, indices, statuses
      integer(c_int), value :: count
      integer(c_int), intent(out) :: done
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_probe(source, tag, comm, status, where) bind(c, name='ebbtide_fortran_probe')
      import
      type(*), dimension(*), target :: comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: comm, status
      !DIR$ IGNORE_TKR comm, status
      integer(c_int), value :: source, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_probe_d(source, tag, comm, status, where) &
        bind(c, name='ebbtide_fortran_probe_d')
      import
      type(*), dimension(*), target :: comm, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: comm, status
      !DIR$ IGNORE_TKR comm, status
      integer(c_int), value :: source, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_iprobe(source, tag, comm, flag, status, where) &
        bind(c, name='ebbtide_fortran_iprobe')
      import
      type(*), dimension(*), target :: comm, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: comm, flag, status
      !DIR$ IGNORE_TKR comm, flag, status
      integer(c_int), value :: source, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_iprobe_d(source, tag, comm, flag, status, where) &
        bind(c, name='ebbtide_fortran_iprobe_d')
      import
      type(*), dimension(*), target :: comm, flag, status
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: comm, flag, status
      !DIR$ IGNORE_TKR comm, flag, status
      integer(c_int), value :: source, tag
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_get_count_d(status, type, elements, where) &
        bind(c, name='ebbtide_fortran_get_count_d')
      import
      type(*), dimension(*), target :: status, type
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: status, type
      !DIR$ IGNORE_TKR status, type
      integer(c_int), intent(out) :: elements
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_bcast_d(buffer, derivative, count, type, root, comm, real_bytes, where) &
        bind(c, name='ebbtide_fortran_bcast_d')
      import
      type(*), dimension(*), target :: buffer, derivative, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, derivative, type, comm
      !DIR$ IGNORE_TKR buffer, derivative, type, comm
      integer(c_int), value :: count, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_bcast_fwd(buffer, count, type, root, comm, real_bytes, where, tape) &
        bind(c, name='ebbtide_fortran_bcast_fwd')
      import
      type(*), dimension(*), target :: buffer, type, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer, type, comm
      !DIR$ IGNORE_TKR buffer, type, comm
      integer(c_int), value :: count, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_reduce_d(send, sendd, recv, recvd, count, type, op, root, comm, real_bytes, &
        where) bind(c, name='ebbtide_fortran_reduce_d')
      import
      type(*), dimension(*), target :: send, sendd, recv, recvd, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, recv, recvd, type, op, comm
      !DIR$ IGNORE_TKR send, sendd, recv, recvd, type, op, comm
      integer(c_int), value :: count, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_reduce_fwd(send, recv, count, type, op, root, comm, real_bytes, where, tape) &
        bind(c, name='ebbtide_fortran_reduce_fwd')
      import
      type(*), dimension(*), target :: send, recv, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, recv, type, op, comm
      !DIR$ IGNORE_TKR send, recv, type, op, comm
      integer(c_int), value :: count, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_allreduce_d(send, sendd, recv, recvd, count, type, op, comm, real_bytes, &
        where) bind(c, name='ebbtide_fortran_allreduce_d')
      import
      type(*), dimension(*), target :: send, sendd, recv, recvd, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, recv, recvd, type, op, comm
      !DIR$ IGNORE_TKR send, sendd, recv, recvd, type, op, comm
      integer(c_int), value :: count, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_scan_d(send, sendd, recv, recvd, count, type, op, comm, real_bytes, where) &
        bind(c, name='ebbtide_fortran_scan_d')
      import
      type(*), dimension(*), target :: send, sendd, recv, recvd, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, recv, recvd, type, op, comm
      !DIR$ IGNORE_TKR send, sendd, recv, recvd, type, op, comm
      integer(c_int), value :: count, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_exscan_d(send, sendd, recv, recvd, count, type, op, comm, real_bytes, where) &
        bind(c, name='ebbtide_fortran_exscan_d')
      import
      type(*), dimension(*), target :: send, sendd, recv, recvd, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, recv, recvd, type, op, comm
      !DIR$ IGNORE_TKR send, sendd, recv, recvd, type, op, comm
      integer(c_int), value :: count, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_reduce_scatter_block_d(send, sendd, recv, recvd, count, type, op, comm, &
        real_bytes, where) bind(c, name='ebbtide_fortran_reduce_scatter_block_d')
      import
      type(*), dimension(*), target :: send, sendd, recv, recvd, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, recv, recvd, type, op, comm
      !DIR$ IGNORE_TKR send, sendd, recv, recvd, type, op, comm
      integer(c_int), value :: count, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_allreduce_fwd(send, recv, count, type, op, comm, real_bytes, where, tape) &
        bind(c, name='ebbtide_fortran_allreduce_fwd')
      import
      type(*), dimension(*), target :: send, recv, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, recv, type, op, comm
      !DIR$ IGNORE_TKR send, recv, type, op, comm
      integer(c_int), value :: count, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_scan_fwd(send, recv, count, type, op, comm, real_bytes, where, tape) &
        bind(c, name='ebbtide_fortran_scan_fwd')
      import
      type(*), dimension(*), target :: send, recv, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, recv, type, op, comm
      !DIR$ IGNORE_TKR send, recv, type, op, comm
      integer(c_int), value :: count, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_exscan_fwd(send, recv, count, type, op, comm, real_bytes, where, tape) &
        bind(c, name='ebbtide_fortran_exscan_fwd')
      import
      type(*), dimension(*), target :: send, recv, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, recv, type, op, comm
      !DIR$ IGNORE_TKR send, recv, type, op, comm
      integer(c_int), value :: count, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_reduce_scatter_block_fwd(send, recv, count, type, op, comm, real_bytes, &
        where, tape) bind(c, name='ebbtide_fortran_reduce_scatter_block_fwd')
      import
      type(*), dimension(*), target :: send, recv, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, recv, type, op, comm
      !DIR$ IGNORE_TKR send, recv, type, op, comm
      integer(c_int), value :: count, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_reduce_scatter_d(send, sendd, recv, recvd, counts, type, op, comm, &
        real_bytes, where) bind(c, name='ebbtide_fortran_reduce_scatter_d')
      import
      type(*), dimension(*), target :: send, sendd, recv, recvd, counts, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, recv, recvd, counts, type, op, comm
      !DIR$ IGNORE_TKR send, sendd, recv, recvd, counts, type, op, comm
      integer(c_int), value :: real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_reduce_scatter_fwd(send, recv, counts, type, op, comm, real_bytes, where, &
        tape) bind(c, name='ebbtide_fortran_reduce_scatter_fwd')
      import
      type(*), dimension(*), target :: send, recv, counts, type, op, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, recv, counts, type, op, comm
      !DIR$ IGNORE_TKR send, recv, counts, type, op, comm
      integer(c_int), value :: real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_gather_d(send, sendd, sendcount, sendtype, recv, recvd, recvcount, recvtype, &
        root, comm, real_bytes, where) bind(c, name='ebbtide_fortran_gather_d')
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_scatter_d(send, sendd, sendcount, sendtype, recv, recvd, recvcount, recvtype, &
        root, comm, real_bytes, where) bind(c, name='ebbtide_fortran_scatter_d')
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_gather_fwd(send, sendcount, sendtype, recv, recvcount, recvtype, root, comm, &
        real_bytes, where, tape) bind(c, name='ebbtide_fortran_gather_fwd')
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvtype, comm
      !DIR$ IGNORE_TKR send, sendtype, recv, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_scatter_fwd(send, sendcount, sendtype, recv, recvcount, recvtype, root, comm, &
        real_bytes, where, tape) bind(c, name='ebbtide_fortran_scatter_fwd')
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvtype, comm
      !DIR$ IGNORE_TKR send, sendtype, recv, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_gatherv_d(send, sendd, sendcount, sendtype, recv, recvd, recvcounts, rdispls, &
        recvtype, root, comm, real_bytes, where) bind(c, name='ebbtide_fortran_gatherv_d')
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, &
          comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, comm
      integer(c_int), value :: sendcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_gatherv_fwd(send, sendcount, sendtype, recv, recvcounts, rdispls, recvtype, &
        root, comm, real_bytes, where, tape) bind(c, name='ebbtide_fortran_gatherv_fwd')
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      !DIR$ IGNORE_TKR send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      integer(c_int), value :: sendcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_scatterv_d(send, sendd, sendcounts, sdispls, sendtype, recv, recvd, &
        recvcount, recvtype, root, comm, real_bytes, where) bind(c, name='ebbtide_fortran_scatterv_d')
      import
      type(*), dimension(*), target :: send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvtype, &
          comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendcounts, sdispls, sendtype, recv, recvd, recvtype, comm
      integer(c_int), value :: recvcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_scatterv_fwd(send, sendcounts, sdispls, sendtype, recv, recvcount, recvtype, &
        root, comm, real_bytes, where, tape) bind(c, name='ebbtide_fortran_scatterv_fwd')
      import
      type(*), dimension(*), target :: send, sendcounts, sdispls, sendtype, recv, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendcounts, sdispls, sendtype, recv, recvtype, comm
      !DIR$ IGNORE_TKR send, sendcounts, sdispls, sendtype, recv, recvtype, comm
      integer(c_int), value :: recvcount, root, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_allgather_d(send, sendd, sendcount, sendtype, recv, recvd, recvcount, &
        recvtype, comm, real_bytes, where) bind(c, name='ebbtide_fortran_allgather_d')
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_alltoall_d(send, sendd, sendcount, sendtype, recv, recvd, recvcount, &
        recvtype, comm, real_bytes, where) bind(c, name='ebbtide_fortran_alltoall_d')
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_allgather_fwd(send, sendcount, sendtype, recv, recvcount, recvtype, comm, &
        real_bytes, where, tape) bind(c, name='ebbtide_fortran_allgather_fwd')
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvtype, comm
      !DIR$ IGNORE_TKR send, sendtype, recv, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_alltoall_fwd(send, sendcount, sendtype, recv, recvcount, recvtype, comm, &
        real_bytes, where, tape) bind(c, name='ebbtide_fortran_alltoall_fwd')
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvtype, comm
      !DIR$ IGNORE_TKR send, sendtype, recv, recvtype, comm
      integer(c_int), value :: sendcount, recvcount, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_allgatherv_d(send, sendd, sendcount, sendtype, recv, recvd, recvcounts, &
        rdispls, recvtype, comm, real_bytes, where) bind(c, name='ebbtide_fortran_allgatherv_d')
      import
      type(*), dimension(*), target :: send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, &
          comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, comm
      !DIR$ IGNORE_TKR send, sendd, sendtype, recv, recvd, recvcounts, rdispls, recvtype, comm
      integer(c_int), value :: sendcount, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
    end subroutine
    subroutine ebbtide_mpi_allgatherv_fwd(send, sendcount, sendtype, recv, recvcounts, rdispls, &
        recvtype, comm, real_bytes, where, tape) bind(c, name='ebbtide_fortran_allgatherv_fwd')
      import
      type(*), dimension(*), target :: send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      !DIR$ IGNORE_TKR send, sendtype, recv, recvcounts, rdispls, recvtype, comm
      integer(c_int), value :: sendcount, real_bytes
      character(len=*, kind=c_char), intent(in) :: where
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_alltoallv_d(send, sendd, sendcounts, sdispls, sendtype, recv, recvd, &
        recvcounts, rdispls, recvtype, comm, real_bytes, where) &
        bind(c, name='ebbtide_fortran_alltoallv_d')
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
    subroutine ebbtide_mpi_alltoallv_fwd(send, sendcounts, sdispls, sendtype, recv, recvcounts, rdispls, &
        recvtype, comm, real_bytes, where, tape) bind(c, name='ebbtide_fortran_alltoallv_fwd')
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
    subroutine ebbtide_mpi_irecv_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_recv_init_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_send_init_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_ssend_init_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_bsend_init_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_rsend_init_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_start_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_request_free_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_startall_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_wait_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_test_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_waitall_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_testall_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_waitany_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_testany_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_waitsome_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_testsome_bwd(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_send_bwd(derivative, tape) bind(c, name='ebbtide_fortran_send_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_ssend_bwd(derivative, tape) bind(c, name='ebbtide_fortran_ssend_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_bsend_bwd(derivative, tape) bind(c, name='ebbtide_fortran_bsend_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_rsend_bwd(derivative, tape) bind(c, name='ebbtide_fortran_rsend_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_isend_bwd(derivative, tape) bind(c, name='ebbtide_fortran_isend_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_issend_bwd(derivative, tape) bind(c, name='ebbtide_fortran_issend_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_ibsend_bwd(derivative, tape) bind(c, name='ebbtide_fortran_ibsend_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_irsend_bwd(derivative, tape) bind(c, name='ebbtide_fortran_irsend_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_recv_bwd(derivative, tape) bind(c, name='ebbtide_fortran_recv_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_sendrecv_replace_bwd(derivative, tape) &
        bind(c, name='ebbtide_fortran_sendrecv_replace_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_bcast_bwd(derivative, tape) bind(c, name='ebbtide_fortran_bcast_bwd')
      import
      type(*), dimension(*), target :: derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
      !DIR$ IGNORE_TKR derivative
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_sendrecv_bwd(sendb, recvb, tape) bind(c, name='ebbtide_fortran_sendrecv_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_reduce_bwd(sendb, recvb, tape) bind(c, name='ebbtide_fortran_reduce_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_allreduce_bwd(sendb, recvb, tape) &
        bind(c, name='ebbtide_fortran_allreduce_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_scan_bwd(sendb, recvb, tape) bind(c, name='ebbtide_fortran_scan_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_exscan_bwd(sendb, recvb, tape) bind(c, name='ebbtide_fortran_exscan_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_reduce_scatter_block_bwd(sendb, recvb, tape) &
        bind(c, name='ebbtide_fortran_reduce_scatter_block_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_reduce_scatter_bwd(sendb, recvb, tape) &
        bind(c, name='ebbtide_fortran_reduce_scatter_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_gather_bwd(sendb, recvb, tape) bind(c, name='ebbtide_fortran_gather_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_scatter_bwd(sendb, recvb, tape) bind(c, name='ebbtide_fortran_scatter_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_gatherv_bwd(sendb, recvb, tape) bind(c, name='ebbtide_fortran_gatherv_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_scatterv_bwd(sendb, recvb, tape) bind(c, name='ebbtide_fortran_scatterv_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_allgather_bwd(sendb, recvb, tape) &
        bind(c, name='ebbtide_fortran_allgather_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_alltoall_bwd(sendb, recvb, tape) bind(c, name='ebbtide_fortran_alltoall_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_allgatherv_bwd(sendb, recvb, tape) &
        bind(c, name='ebbtide_fortran_allgatherv_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_alltoallv_bwd(sendb, recvb, tape) &
        bind(c, name='ebbtide_fortran_alltoallv_bwd')
      import
      type(*), dimension(*), target :: sendb, recvb
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendb, recvb
      !DIR$ IGNORE_TKR sendb, recvb
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_mpi_set_team(handle) bind(c, name='ebbtide_fortran_set_team')
      import
      type(*), dimension(*), target :: handle
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: handle
      !DIR$ IGNORE_TKR handle
    end subroutine
    subroutine ebbtide_mpi_type_free(handle) bind(c, name='ebbtide_fortran_type_free')
      import
      type(*), dimension(*), target :: handle
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: handle
      !DIR$ IGNORE_TKR handle
    end subroutine
    subroutine ebbtide_mpi_comm_free(handle) bind(c, name='ebbtide_fortran_comm_free')
      import
      type(*), dimension(*), target :: handle
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: handle
      !DIR$ IGNORE_TKR handle
    end subroutine
    subroutine ebbtide_mpi_share_loop(loop) bind(c)
      import
      integer(c_int64_t), value :: loop
    end subroutine
    subroutine ebbtide_mpi_share_iteration(loop) bind(c)
      import
      integer(c_int64_t), value :: loop
    end subroutine
    subroutine ebbtide_mpi_turn(takes_any_tag) bind(c)
      import
      integer(c_int), value :: takes_any_tag
    end subroutine
    subroutine ebbtide_mpi_begin() bind(c)
    end subroutine
    subroutine ebbtide_mpi_end() bind(c)
    end subroutine
    integer(c_int) function ebbtide_mpi_offset(record, field) bind(c)
      import
      type(*), dimension(*), target :: record, field
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: record, field
      !DIR$ IGNORE_TKR record, field
    end function
    type(c_ptr) function ebbtide_mpi_new_map(record_bytes) bind(c, name='ebbtide_mpi_records')
      import
      integer(c_int), value :: record_bytes
    end function
    type(c_ptr) function ebbtide_mpi_longer_map(map, offset, reals, derivative) &
        bind(c, name='ebbtide_fortran_field')
      import
      type(*), dimension(*), target :: map, derivative
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: map, derivative
      !DIR$ IGNORE_TKR map, derivative
      integer(c_int), value :: offset, reals
    end function
  end interface

contains

  ! A map is only passed on, in place of a derivative.
  function ebbtide_mpi_records(record_bytes) result(map)
    integer(c_int), intent(in) :: record_bytes
    integer(c_int8_t), pointer :: map
    call c_f_pointer(ebbtide_mpi_new_map(record_bytes), map)
  end function ebbtide_mpi_records

  function ebbtide_mpi_field(earlier, offset, reals, derivative) result(map)
    integer(c_int8_t), intent(in), target :: earlier
    integer(c_int), intent(in) :: offset, reals
    type(*), dimension(*), target :: derivative
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: derivative
    !DIR$ IGNORE_TKR derivative
    integer(c_int8_t), pointer :: map
    call c_f_pointer(ebbtide_mpi_longer_map(earlier, offset, reals, derivative), map)
  end function ebbtide_mpi_field
end module ebbtide_mpi
