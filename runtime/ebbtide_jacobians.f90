! Sparse Jacobians for Fortran; ebbtide_jacobian.h describes each part.
module ebbtide_jacobians
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: ebbtide_jacobian, ebbtide_jacobian_csr, ebbtide_jacobian_free, ebbtide_jacobian_write
  public :: ebbtide_jacobian_number_columns, ebbtide_jacobian_number_rows, ebbtide_jacobian_verify
  ! For generated code.
  public :: ebbtide_jacobian_begin, ebbtide_mpi_share_jacobian, ebbtide_jacobian_count
  public :: ebbtide_jacobian_is_stale, ebbtide_jacobian_colour, ebbtide_jacobian_next
  public :: ebbtide_jacobian_seed, ebbtide_jacobian_clear, ebbtide_jacobian_harvest
  public :: ebbtide_note, ebbtide_unite, ebbtide_overwrite
  public :: ebbtide_open_branch, ebbtide_other_arm, ebbtide_close_branch
  public :: ebbtide_open_rounds, ebbtide_next_round, ebbtide_close_rounds

  type, bind(c) :: ebbtide_jacobian
    integer(c_int64_t) :: rows = 0, all_rows = 0, columns = 0, nonzeros = 0
    type(c_ptr), private :: row_start = c_null_ptr, column = c_null_ptr, value = c_null_ptr
    type(c_ptr), private :: row_number = c_null_ptr
    integer(c_int64_t) :: colours = 0, patterns = 0, base = 1
    type(c_ptr), private :: plan = c_null_ptr
  end type ebbtide_jacobian

  interface ebbtide_jacobian_number_columns
    module procedure number_columns_32, number_columns_64
  end interface ebbtide_jacobian_number_columns

  interface ebbtide_jacobian_number_rows
    module procedure number_rows_32, number_rows_64
  end interface ebbtide_jacobian_number_rows

  interface
    subroutine ebbtide_jacobian_free(jacobian) bind(c)
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
    end subroutine
    subroutine number_columns(jacobian, count, numbers) bind(c, name='ebbtide_jacobian_number_columns')
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
      integer(c_int64_t), value :: count
      integer(c_int64_t), intent(in) :: numbers(*)
    end subroutine
    subroutine number_rows(jacobian, count, numbers) bind(c, name='ebbtide_jacobian_number_rows')
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
      integer(c_int64_t), value :: count
      integer(c_int64_t), intent(in) :: numbers(*)
    end subroutine
    integer(c_int) function write_file(jacobian, path) bind(c, name='ebbtide_jacobian_write')
      import
      type(ebbtide_jacobian), intent(in) :: jacobian
      character(kind=c_char), intent(in) :: path(*)
    end function
    subroutine set_verifying(jacobian, on) bind(c, name='ebbtide_jacobian_verify')
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
      integer(c_int32_t), value :: on
    end subroutine
    subroutine stop_unwritten(path, error) bind(c, name='ebbtide_stop_unwritten')
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: error
    end subroutine

    subroutine ebbtide_jacobian_begin(jacobian, name, directions, is_single) bind(c)
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int32_t), value :: directions, is_single
    end subroutine
    subroutine ebbtide_mpi_share_jacobian(jacobian) bind(c)
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
    end subroutine
    subroutine ebbtide_jacobian_count(jacobian, is_output, elements) bind(c)
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
      integer(c_int32_t), value :: is_output
      integer(c_int64_t), value :: elements
    end subroutine
    integer(c_int32_t) function ebbtide_jacobian_is_stale(jacobian) bind(c)
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
    end function
    subroutine ebbtide_jacobian_colour(jacobian) bind(c)
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
    end subroutine
    integer(c_int32_t) function ebbtide_jacobian_next(jacobian) bind(c)
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
    end function
    subroutine ebbtide_jacobian_seed(jacobian, first, elements, real_bytes) bind(c)
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
      type(*) :: first
      integer(c_int64_t), value :: elements
      integer(c_int32_t), value :: real_bytes
    end subroutine
    subroutine ebbtide_jacobian_clear(jacobian, first, elements, real_bytes) bind(c)
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
      type(*) :: first
      integer(c_int64_t), value :: elements
      integer(c_int32_t), value :: real_bytes
    end subroutine
    subroutine ebbtide_jacobian_harvest(jacobian, first, elements, real_bytes) bind(c)
      import
      type(ebbtide_jacobian), intent(inout) :: jacobian
      type(*) :: first
      integer(c_int64_t), value :: elements
      integer(c_int32_t), value :: real_bytes
    end subroutine

    subroutine ebbtide_note(value) bind(c)
      import
      integer(c_int64_t), value :: value
    end subroutine
    real(c_double) function ebbtide_unite(a, b, c, d) bind(c)
      import
      real(c_double), value :: a, b, c, d
    end function
    real(c_double) function ebbtide_overwrite(old, set) bind(c)
      import
      real(c_double), value :: old, set
    end function
    subroutine ebbtide_open_branch(both_can_run) bind(c)
      import
      integer(c_int32_t), value :: both_can_run
    end subroutine
    subroutine ebbtide_other_arm() bind(c)
    end subroutine
    subroutine ebbtide_close_branch() bind(c)
    end subroutine
    subroutine ebbtide_open_rounds(settles) bind(c)
      import
      integer(c_int32_t), value :: settles
    end subroutine
    integer(c_int32_t) function ebbtide_next_round(may_end) bind(c)
      import
      integer(c_int32_t), value :: may_end
    end function
    subroutine ebbtide_close_rounds() bind(c)
    end subroutine
  end interface

contains

  ! Points at the matrix's own arrays.
  subroutine ebbtide_jacobian_csr(jacobian, row_start, column, value, row_number)
    type(ebbtide_jacobian), intent(in) :: jacobian
    integer(c_int64_t), pointer, intent(out) :: row_start(:), column(:)
    real(c_double), pointer, intent(out) :: value(:)
    integer(c_int64_t), pointer, intent(out), optional :: row_number(:)
    if (jacobian%patterns == 0) error stop 'ebbtide: this Jacobian has not been computed yet'
    call c_f_pointer(jacobian%row_start, row_start, [jacobian%rows + 1])
    call c_f_pointer(jacobian%column, column, [jacobian%nonzeros])
    call c_f_pointer(jacobian%value, value, [jacobian%nonzeros])
    if (present(row_number)) call c_f_pointer(jacobian%row_number, row_number, [jacobian%rows])
  end subroutine ebbtide_jacobian_csr

  ! Without `iostat`, a failure stops the program.
  subroutine ebbtide_jacobian_write(jacobian, path, iostat)
    type(ebbtide_jacobian), intent(in) :: jacobian
    character(len=*), intent(in) :: path
    integer, intent(out), optional :: iostat
    integer(c_int) :: error
    error = write_file(jacobian, trim(path)//c_null_char)
    if (present(iostat)) then
      iostat = error
    else if (error /= 0) then
      call stop_unwritten(trim(path)//c_null_char, error)
    end if
  end subroutine ebbtide_jacobian_write

  subroutine ebbtide_jacobian_verify(jacobian, on)
    type(ebbtide_jacobian), intent(inout) :: jacobian
    logical, intent(in) :: on
    call set_verifying(jacobian, merge(1_c_int32_t, 0_c_int32_t, on))
  end subroutine ebbtide_jacobian_verify

  ! An empty array may have no address, which C takes for no numbers; so each has one element more.
  subroutine number_columns_64(jacobian, numbers)
    type(ebbtide_jacobian), intent(inout) :: jacobian
    integer(c_int64_t), intent(in) :: numbers(:)
    call number_columns(jacobian, size(numbers, kind=c_int64_t), [numbers, 0_c_int64_t])
  end subroutine number_columns_64

  subroutine number_rows_64(jacobian, numbers)
    type(ebbtide_jacobian), intent(inout) :: jacobian
    integer(c_int64_t), intent(in) :: numbers(:)
    call number_rows(jacobian, size(numbers, kind=c_int64_t), [numbers, 0_c_int64_t])
  end subroutine number_rows_64

  subroutine number_columns_32(jacobian, numbers)
    type(ebbtide_jacobian), intent(inout) :: jacobian
    integer(c_int32_t), intent(in) :: numbers(:)
    call number_columns_64(jacobian, int(numbers, c_int64_t))
  end subroutine number_columns_32

  subroutine number_rows_32(jacobian, numbers)
    type(ebbtide_jacobian), intent(inout) :: jacobian
    integer(c_int32_t), intent(in) :: numbers(:)
    call number_rows_64(jacobian, int(numbers, c_int64_t))
  end subroutine number_rows_32

end module ebbtide_jacobians
