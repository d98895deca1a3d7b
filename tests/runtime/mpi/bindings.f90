! Calls one binding of each shape in the module ebbtide_mpi, with the handles of mpi_f08 and with integers.
program bindings
  use mpi_f08
  use ebbtide_runtime
  use ebbtide_mpi
  implicit none
  character(*), parameter :: here = 'bindings.f90:1'
  real(8), asynchronous :: u(4, 2), ub(4, 2)
  real(4) :: peak(2), peakd(2)
  real(8) :: all(8), alld(8)
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: status, statuses(2)
  type(MPI_Datatype) :: row
  type(ebbtide_tape) :: tape
  integer :: rank, other, which, count, indices(2), plain_status(MPI_STATUS_SIZE)
  logical :: flag
  complex(8) :: z(2)
  real(8) :: z_red(2), z_imd(2)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  other = 1 - rank
  call ebbtide_mpi_set_team(MPI_COMM_WORLD)

  call ebbtide_mpi_begin()
  u = rank + 1
  ub = 10*u
  call ebbtide_mpi_isend_d(u(1, 1), ub(1, 1), 3, MPI_REAL8, other, 5, MPI_COMM_WORLD, requests(2), 8, here)
  flag = .false.
  do while (.not. flag)
    call ebbtide_mpi_iprobe_d(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, flag, status, here)
  end do
  call ebbtide_mpi_get_count_d(status, MPI_REAL8, count, here)
  call expect(count == 3 .and. status%MPI_TAG == 5, 'probe')
  call ebbtide_mpi_recv_d(u(:, 2), ub(:, 2), 4, MPI_REAL8%MPI_VAL, other, 5, MPI_COMM_WORLD%MPI_VAL, &
                          plain_status, 8, here)
  call expect(plain_status(MPI_SOURCE) == other .and. nint(sum(ub(:, 2))) == 40 + 30*other + 10*rank, 'recv')
  requests(1) = MPI_REQUEST_NULL
  call ebbtide_mpi_waitany_d(2, requests, which, ebbtide_mpi_ignore, here)
  call expect(which == 2 .and. requests(2) == MPI_REQUEST_NULL, 'waitany')
  call ebbtide_mpi_testsome_d(2, requests, count, indices, statuses, here)
  call expect(count == MPI_UNDEFINED, 'testsome')
  peak = [real(rank), 1.0]
  peakd = 7 + rank
  call ebbtide_mpi_allreduce_d(ebbtide_mpi_in_place, ebbtide_mpi_none, peak, peakd, 2, MPI_REAL, MPI_MAX, &
                               MPI_COMM_WORLD, 4, here)
  call expect(nint(peakd(1)) == 8 .and. nint(peakd(2)) == 7, 'allreduce')
  alld = 0
  call ebbtide_mpi_allgatherv_d(u, ub, rank + 1, MPI_REAL8, all, alld, [1, 2], [5, 0], MPI_REAL8, &
                                MPI_COMM_WORLD, 8, here)
  call expect(nint(alld(6)) == 10 .and. nint(sum(alld)) == 50, 'allgatherv')
  z = (1, 2)
  z_red = [1, 2]
  z_imd = [3, 4] + rank
  call ebbtide_mpi_allreduce_d(ebbtide_mpi_in_place, ebbtide_mpi_none, z, &
                               ebbtide_mpi_field(ebbtide_mpi_field(ebbtide_mpi_records(16), 0, 1, z_red), &
                                                 ebbtide_mpi_offset(all(1), all(2)), 1, z_imd(1)), &
                               2, MPI_DOUBLE_COMPLEX, MPI_SUM, MPI_COMM_WORLD, 8, here)
  call expect(nint(z_red(2)) == 4 .and. nint(z_imd(2)) == 9 .and. nint(aimag(z(2))) == 4, 'a map')
  call ebbtide_mpi_end()

  call ebbtide_mpi_begin()
  call MPI_Type_vector(2, 1, 4, MPI_REAL8, row)
  call MPI_Type_commit(row)
  call ebbtide_mpi_recv_init_fwd(u(4, 1), ub(4, 1), 1, row, other, 0, MPI_COMM_WORLD, requests(1), 8, here, tape)
  call ebbtide_mpi_start_fwd(requests(1), here, tape)
  call ebbtide_mpi_isend_fwd(u, 2, MPI_REAL8, other, 0, MPI_COMM_WORLD, requests(2), 8, here, tape)
  call ebbtide_mpi_waitall_fwd(2, requests, statuses, here, tape)
  call expect(statuses(1)%MPI_SOURCE == other .and. nint(u(4, 2)) == other + 1, 'waitall')
  call ebbtide_mpi_request_free_fwd(requests(1), here, tape)
  call ebbtide_mpi_type_free(row)
  call expect(row == MPI_DATATYPE_NULL .and. requests(1) == MPI_REQUEST_NULL, 'free')
  call ebbtide_mpi_turn(1)
  ub = 0
  ub(4, :) = [1, 2] + 10*rank
  call ebbtide_mpi_request_free_bwd(tape)
  call ebbtide_mpi_waitall_bwd(tape)
  call ebbtide_mpi_isend_bwd(ub, tape)
  call ebbtide_mpi_start_bwd(tape)
  call ebbtide_mpi_recv_init_bwd(tape)
  call expect(nint(ub(2, 1)) == 2 + 10*other .and. nint(sum(ub)) == 3 + 20*other, 'the reverse')
  call ebbtide_mpi_end()
  call MPI_Finalize()

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine expect
end program bindings
