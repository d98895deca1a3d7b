! Compares the Jacobians of model.f90 and of the example's channel with the tangent's columns.
program compare
  use, intrinsic :: iso_c_binding
  use ebbtide_jacobians
  use model
  implicit none
  interface
    subroutine channel_d(n, power, force, v, vd, r, rd) bind(c)
      import
      integer(c_int), value :: n
      real(c_double), value :: power, force
      real(c_double) :: v(*), vd(*), r(*), rd(*)
    end subroutine
    subroutine channel_j(n, power, force, v, r, jacobian) bind(c)
      import
      integer(c_int), value :: n
      real(c_double), value :: power, force
      real(c_double) :: v(*), r(*)
      type(ebbtide_jacobian) :: jacobian
    end subroutine
  end interface
  integer, parameter :: n = 12
  type(ebbtide_jacobian) :: jacobian
  real(8) :: v(n*n), vd(n*n), r(n*n), rd(n*n), mask(n, n), u(3), flux(2)
  type(cell) :: cells(n), cellsd(n)
  integer :: point, k

  do point = 1, 2
    call random_number(v)
    call channel_j(n, 0.3d0, 1d0, v, r, jacobian)
    do k = 1, n*n
      vd = 0
      vd(k) = 1
      call channel_d(n, 0.3d0, 1d0, v, vd, r, rd)
      call require_column(k, rd)
    end do
  end do
  call report('channel')

  do point = 1, 3
    mask = 0
    call random_number(mask(2:n-1, 2:n-1))
    call masked_j(n, mask, v, r, jacobian)
    do k = 1, n*n
      vd = 0
      vd(k) = 1
      call masked_d(n, mask, v, vd, r, rd)
      call require_column(k, rd)
    end do
  end do
  call report('masked')

  do point = 1, 3
    call random_number(v)
    cells = [(cell(v(k), v(n + k) - 0.5d0), k=1, n)]
    call transport_j(cells, r(:n), jacobian)
    do k = 1, 2*n
      cellsd = cell(0, 0)
      cellsd((k + 1)/2) = cell(mod(k, 2), 1 - mod(k, 2))
      call transport_d(cells, cellsd, r(:n), rd(:n))
      call require_column(k, rd)
    end do
  end do
  call report('transport')

  u = [3, 1, 2]
  call advance_j(u, 5d0, flux, jacobian)
  if (any(abs(u - [12, 10, 6]) > 0) .or. any(abs(flux - [15, 4]) > 0) .or. calls /= 1) error stop 'wrong state'
  call require_column(1, [3d0, 0d0, 0d0, 0d0, 0d0])
  call require_column(2, [5d0, 0d0, 7d0, 6d0, 0d0])
  call require_column(4, [0d0, 4d0, 0d0, 0d0, 5d0])
  call ebbtide_jacobian_write(jacobian, 'advance.mtx')
  reach = 2
  call advance_j(u, 5d0, flux, jacobian)
  call require_column(2, [5d0, 24d0, 25d0, 24d0, 24d0])
  call report('advance')
contains
  subroutine require_column(wanted, tangent)
    integer, intent(in) :: wanted
    real(8), intent(in) :: tangent(:)
    integer(c_int64_t), pointer :: row_start(:), column(:)
    real(8), pointer :: value(:)
    real(8) :: found
    integer(c_int64_t) :: row
    call ebbtide_jacobian_csr(jacobian, row_start, column, value)
    do row = 1, jacobian%rows
      associate (first => row_start(row), last => row_start(row + 1) - 1)
        found = sum(value(first:last), column(first:last) == wanted)
      end associate
      if (.not. abs(found - tangent(row)) <= 1d-11*(1 + abs(found))) error stop 'an entry differs'
    end do
  end subroutine

  subroutine report(name)
    character(*), intent(in) :: name
    print '(a, 5(i0, a))', name//': ', jacobian%rows, ' by ', jacobian%columns, ', ', jacobian%nonzeros, &
      ' entries, ', jacobian%colours, ' colours, ', jacobian%patterns, ' patterns'
    call ebbtide_jacobian_free(jacobian)
  end subroutine
end program
