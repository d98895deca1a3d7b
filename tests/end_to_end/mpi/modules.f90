module exchanges
  use mpi_f08
  implicit none
  private
  public :: halo, set_up, start, finish, total

  type :: side
    integer :: peer
    real(8), allocatable :: outgoing(:), incoming(:)
  end type
  type :: halo
    type(side) :: sides(2)
    type(MPI_Request) :: requests(4)
    type(MPI_Comm) :: line
  end type
contains
  subroutine set_up(h, width)
    type(halo), intent(out) :: h
    integer, intent(in) :: width
    integer :: ranks, s
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.false.], .false., h%line)
    call MPI_Cart_shift(h%line, 0, 1, h%sides(1)%peer, h%sides(2)%peer)
    do s = 1, 2
      allocate (h%sides(s)%outgoing(width), h%sides(s)%incoming(width))
    end do
  end subroutine

  subroutine start(h, u)
    type(halo), intent(inout), asynchronous :: h
    real(8), intent(in) :: u(:, :)
    integer :: s
    h%sides(1)%outgoing = u(:, 2)
    h%sides(2)%outgoing = u(:, size(u, 2) - 1)
    do s = 1, 2
      h%sides(s)%incoming = 1
      call MPI_Irecv(h%sides(s)%incoming, size(u, 1), MPI_DOUBLE_PRECISION, h%sides(s)%peer, 0, h%line, h%requests(s))
      call MPI_Isend(buf=h%sides(s)%outgoing, count=size(u, 1), datatype=MPI_DOUBLE_PRECISION, &
                     dest=h%sides(s)%peer, tag=0, request=h%requests(s + 2), comm=h%line)
    end do
  end subroutine

  subroutine finish(h, u)
    type(halo), intent(inout), asynchronous :: h
    real(8), intent(inout) :: u(:, :)
    type(MPI_Status) :: status
    integer :: s, k
    do k = 1, 2
      call MPI_Waitany(2, h%requests(1:2), s, status)
      u(:, merge(1, size(u, 2), s == 1)) = h%sides(s)%incoming
    end do
    call MPI_Waitall(2, h%requests(3:4), MPI_STATUSES_IGNORE)
  end subroutine

  real(8) function total(part)
    real(8), intent(in) :: part
    call MPI_Allreduce(part, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  end function
end module

subroutine with_types(n, x, y)
  use mpi_f08
  use exchanges
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(4, n/4)
  real(8), intent(out) :: y(4, n/4)
  real(8) :: u(4, 0:n/4 + 1), cells
  type(halo) :: h
  integer :: step, m
  m = n/4
  call set_up(h, 4)
  cells = total(real(n, 8))
  y = x
  u = 0
  do step = 1, 12
    u(:, 1:m) = y
    call start(h, u)
    y(:, 2:m - 1) = u(:, 2:m - 1) + 0.1d0*u(:, 2:m - 1)*(u(:, 1:m - 2) - u(:, 3:m))
    call finish(h, u)
    y(:, 1) = u(:, 1) + 0.1d0*u(:, 1)*(u(:, 0) - u(:, 2))
    y(:, m) = u(:, m) + 0.1d0*u(:, m)*(u(:, m - 1) - u(:, m + 1))
    y = y*cells/total(sum(y))
  end do
  call MPI_Comm_free(h%line)
end subroutine

subroutine swap_edges(u, m, row, below, above)
  use mpi
  implicit none
  integer, intent(in) :: m, row, below, above
  real(8), intent(inout) :: u(0:5, m)
  integer :: requests(2), statuses(MPI_STATUS_SIZE, 2), ierr
  call MPI_Irecv(u(0, 1), 1, row, below, 0, MPI_COMM_WORLD, requests(1), ierr)
  call MPI_Isend(u(4, 1), 1, row, above, 0, MPI_COMM_WORLD, requests(2), ierr)
  call MPI_Waitall(2, requests, statuses, ierr)
  if (ierr /= MPI_SUCCESS) stop 1
  call MPI_Sendrecv(u(1, :), m, MPI_DOUBLE_PRECISION, below, 1, u(5, :), m, MPI_DOUBLE_PRECISION, above, 1, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
end subroutine

subroutine with_sections(n, x, y)
  use mpi
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(4, n/8, 2)
  real(8), intent(out) :: y(4, n/8, 2)
  real(8), allocatable :: u(:, :, :)
  real(8) :: change, largest
  integer :: rank, ranks, row, ierr, k
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  call MPI_Type_vector(n/8, 1, 6, MPI_DOUBLE_PRECISION, row, ierr)
  call MPI_Type_commit(row, ierr)
  allocate (u(0:5, n/8, 2), source=0d0)
  call MPI_Allreduce(maxval(x), largest, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, ierr)
  !$AD FP-LOOP u
  do
    do k = 1, 2
      call swap_edges(u(:, :, k), n/8, row, merge(rank - 1, MPI_PROC_NULL, rank > 0), &
                      merge(rank + 1, MPI_PROC_NULL, rank + 1 < ranks))
    end do
    y = x/largest + 0.2d0*(sin(u(0:3, :, :)) + u(2:5, :, :))
    change = sum((y - u(1:4, :, :))**2)
    u(1:4, :, :) = y
    call MPI_Allreduce(MPI_IN_PLACE, change, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
    if (change < 1d-28) exit
  end do
  call MPI_Type_free(row, ierr)
end subroutine

module cell_kinds
  implicit none
  type cell
    sequence
    real(8) :: density, momentum(2)
  end type
end module

subroutine with_records(n, x, y)
  use mpi
  use cell_kinds
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  type(cell) :: cells(0:4)
  complex(8), allocatable :: z(:, :)
  integer :: rank, ranks, request, ierr, i
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  do i = 1, 4
    cells(i)%density = x(i)
    cells(i)%momentum = x(i)*x(i + 4:i + 5)
  end do
  call MPI_Irecv(cells(0), 3, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), 0, MPI_COMM_WORLD, request, ierr)
  call MPI_Send(cells(3), 3, MPI_DOUBLE_PRECISION, mod(rank + ranks - 1, ranks), 0, MPI_COMM_WORLD, ierr)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
  allocate (z(n, 2))
  z(:, 1) = cmplx(x, cells(0)%density*cells(0)%momentum(2), 8)
  call MPI_Allreduce(z(:, 1), z(:, 2), n, MPI_DOUBLE_COMPLEX, MPI_SUM, MPI_COMM_WORLD, ierr)
  y = aimag(z(:, 1)*z(:, 2))
end subroutine

! An element of an assumed-shape array stands for those after it.
subroutine with_elements(n, x, y)
  use mpi
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  y = x*x
  call shift(y)
  y = y*x
contains
  subroutine shift(u)
    real(8), intent(inout) :: u(:)
    integer :: rank, ranks, ierr
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
    call MPI_Sendrecv(u(5), 2, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), 0, u(1), 2, MPI_DOUBLE_PRECISION, &
                      mod(rank + ranks - 1, ranks), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
  end subroutine
end subroutine
