! Ebbtide's runtime for Fortran; ebbtide_runtime.h describes each service.
! Arrays have a module for each type and rank, such as ebbtide_real8_2d.
module ebbtide_runtime
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: ebbtide_tape, ebbtide_push, ebbtide_pop, ebbtide_close_tape, ebbtide_trim
  public :: ebbtide_open_journal, ebbtide_touch, ebbtide_close_journal
  public :: ebbtide_new_block, ebbtide_new_zeroed_block, ebbtide_free_block, ebbtide_free_described
  public :: ebbtide_new_aligned_block, ebbtide_fill, ebbtide_prefetch
  public :: ebbtide_open_scope, ebbtide_close_scope
  public :: ebbtide_push_bytes, ebbtide_pop_bytes, ebbtide_push_array, ebbtide_pop_array
  public :: ebbtide_set_memory, ebbtide_set_disk, ebbtide_loop_report, ebbtide_last_loop
  public :: ebbtide_open_loop, ebbtide_begin_step, ebbtide_keep_checkpoint, ebbtide_hold
  public :: ebbtide_end_sweep, ebbtide_has_replays, ebbtide_must_replay, ebbtide_rewind
  public :: ebbtide_step_number, ebbtide_close_loop, ebbtide_record, ebbtide_recall
  public :: ebbtide_loop_journal, ebbtide_limit_checkpoints
  public :: ebbtide_keep, ebbtide_put_back, ebbtide_locate, ebbtide_stop, ebbtide_store_all
  public :: ebbtide_begin_rereading, ebbtide_reread, ebbtide_end_rereading
  public :: ebbtide_open_iteration, ebbtide_watch, ebbtide_watch_value, ebbtide_has_converged
  public :: ebbtide_close_iteration
  public :: ebbtide_profile_report, ebbtide_profile_open, ebbtide_profile_name, ebbtide_profile_enter
  public :: ebbtide_profile_leave, ebbtide_profile_store, ebbtide_profile_close
  public :: ebbtide_flush_denormals, ebbtide_restore_denormals, ebbtide_capture_array, ebbtide_stride

  integer(c_int32_t), parameter, public :: ebbtide_restore = 0, ebbtide_clear = 1, ebbtide_set_aside = 2

  type, bind(c) :: ebbtide_tape
    type(c_ptr) :: top = c_null_ptr, begin = c_null_ptr, end = c_null_ptr
  end type ebbtide_tape

  type, bind(c) :: ebbtide_loop_report
    integer(c_int64_t) :: steps, recomputed, checkpoints, step_bytes, state_bytes
    integer(c_int64_t) :: budget_bytes, peak_bytes, disk_bytes
  end type ebbtide_loop_report

  interface ebbtide_push
    module procedure push_logical
    subroutine ebbtide_push_double(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      real(c_double), value :: value
    end subroutine
    subroutine ebbtide_push_float(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      real(c_float), value :: value
    end subroutine
    subroutine ebbtide_push_long(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      integer(c_int64_t), value :: value
    end subroutine
    subroutine ebbtide_push_int(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      integer(c_int32_t), value :: value
    end subroutine
    subroutine ebbtide_push_short(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      integer(c_int16_t), value :: value
    end subroutine
    subroutine ebbtide_push_byte(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      integer(c_int8_t), value :: value
    end subroutine
  end interface ebbtide_push

  interface ebbtide_pop
    module procedure pop_logical
    subroutine ebbtide_pop_into_double(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      real(c_double), intent(out) :: value
    end subroutine
    subroutine ebbtide_pop_into_float(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      real(c_float), intent(out) :: value
    end subroutine
    subroutine ebbtide_pop_into_long(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      integer(c_int64_t), intent(out) :: value
    end subroutine
    subroutine ebbtide_pop_into_int(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      integer(c_int32_t), intent(out) :: value
    end subroutine
    subroutine ebbtide_pop_into_short(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      integer(c_int16_t), intent(out) :: value
    end subroutine
    subroutine ebbtide_pop_into_byte(tape, value) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      integer(c_int8_t), intent(out) :: value
    end subroutine
  end interface ebbtide_pop

  interface
    subroutine ebbtide_push_bytes(tape, record, bytes) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      type(c_ptr), value :: record
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine ebbtide_pop_bytes(tape, record, bytes) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      type(c_ptr), value :: record
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine ebbtide_push_array(tape, first, bytes) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      type(*), intent(in) :: first(*)
      integer(c_int64_t), value :: bytes
    end subroutine
    subroutine ebbtide_pop_array(tape, first, bytes) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      type(*) :: first(*)
      integer(c_int64_t), value :: bytes
    end subroutine
    subroutine ebbtide_close_tape(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine

    type(c_ptr) function ebbtide_new_block(count, bytes) bind(c, name='ebbtide_allocate')
      import
      integer(c_int64_t), value :: count
      integer(c_size_t), value :: bytes
    end function
    type(c_ptr) function ebbtide_new_zeroed_block(count, bytes) &
        bind(c, name='ebbtide_allocate_zeroed')
      import
      integer(c_int64_t), value :: count
      integer(c_size_t), value :: bytes
    end function
    type(c_ptr) function ebbtide_new_aligned_block(count, bytes, first, is_zeroed) &
        bind(c, name='ebbtide_allocate_aligned')
      import
      integer(c_int64_t), value :: count
      integer(c_size_t), value :: bytes
      integer(c_int32_t), value :: first, is_zeroed
    end function
    subroutine ebbtide_free_block(block) bind(c, name='ebbtide_free')
      import
      type(c_ptr), value :: block
    end subroutine
    subroutine ebbtide_free_described(array) bind(c, name='ebbtide_described_free')
      type(*), target :: array(..)
    end subroutine
    subroutine ebbtide_fill(to, from, bytes) bind(c)
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine ebbtide_trim() bind(c)
    end subroutine
    subroutine ebbtide_open_scope() bind(c)
    end subroutine
    subroutine ebbtide_close_scope() bind(c)
    end subroutine

    integer(c_int64_t) function ebbtide_open_journal(mode, element_bytes) bind(c)
      import
      integer(c_int32_t), value :: mode, element_bytes
    end function
    subroutine ebbtide_touch(journal, first, last) bind(c)
      import
      integer(c_int64_t), value :: journal
      type(*), target :: first, last
    end subroutine
    subroutine ebbtide_close_journal(journal) bind(c)
      import
      integer(c_int64_t), value :: journal
    end subroutine

    subroutine ebbtide_set_memory(bytes) bind(c)
      import
      integer(c_int64_t), value :: bytes
    end subroutine
    subroutine ebbtide_set_disk(folder, bytes) &
        bind(c, name='ebbtide_described_set_disk')
      import
      character(len=*, kind=c_char), intent(in) :: folder
      integer(c_int64_t), value :: bytes
    end subroutine
    subroutine ebbtide_last_loop(report) bind(c)
      import
      type(ebbtide_loop_report), intent(out) :: report
    end subroutine
    integer(c_int64_t) function ebbtide_open_loop(tape, steps, memory, where, keeps_present) &
        bind(c, name='ebbtide_described_open_loop')
      import
      type(ebbtide_tape), intent(inout) :: tape
      integer(c_int64_t), value :: steps, memory
      character(len=*, kind=c_char), intent(in) :: where
      integer(c_int32_t), value :: keeps_present
    end function
    integer(c_int32_t) function ebbtide_begin_step(loop, tape) bind(c)
      import
      integer(c_int64_t), value :: loop
      type(ebbtide_tape), intent(inout) :: tape
    end function
    subroutine ebbtide_keep_checkpoint(loop, state) bind(c)
      import
      integer(c_int64_t), value :: loop
      type(ebbtide_tape), intent(inout) :: state
    end subroutine
    subroutine ebbtide_hold(loop, array) &
        bind(c, name='ebbtide_described_hold')
      import
      integer(c_int64_t), value :: loop
      type(*), intent(in), target :: array(..)
    end subroutine
    subroutine ebbtide_end_sweep(loop, tape) bind(c)
      import
      integer(c_int64_t), value :: loop
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    integer(c_int32_t) function ebbtide_has_replays(loop) bind(c)
      import
      integer(c_int64_t), value :: loop
    end function
    integer(c_int32_t) function ebbtide_must_replay(loop, tape) bind(c)
      import
      integer(c_int64_t), value :: loop
      type(ebbtide_tape), intent(inout) :: tape
    end function
    integer(c_int32_t) function ebbtide_rewind(loop, state) bind(c)
      import
      integer(c_int64_t), value :: loop
      type(ebbtide_tape), intent(inout) :: state
    end function
    integer(c_int64_t) function ebbtide_step_number(loop) bind(c)
      import
      integer(c_int64_t), value :: loop
    end function
    subroutine ebbtide_close_loop(loop) bind(c)
      import
      integer(c_int64_t), value :: loop
    end subroutine
    subroutine ebbtide_record(loop, state) bind(c)
      import
      integer(c_int64_t), value :: loop
      type(ebbtide_tape), intent(inout) :: state
    end subroutine
    subroutine ebbtide_recall(loop, state) bind(c)
      import
      integer(c_int64_t), value :: loop
      type(ebbtide_tape), intent(inout) :: state
    end subroutine
    subroutine ebbtide_limit_checkpoints(loop, count) bind(c)
      import
      integer(c_int64_t), value :: loop, count
    end subroutine
    integer(c_int64_t) function ebbtide_loop_journal(loop, is_overwritten, element_bytes) bind(c)
      import
      integer(c_int64_t), value :: loop
      integer(c_int32_t), value :: is_overwritten, element_bytes
    end function

    subroutine ebbtide_keep(tape, element_bytes, first, last) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
      integer(c_int32_t), value :: element_bytes
      type(*), target :: first, last
    end subroutine
    subroutine ebbtide_put_back(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    integer(c_int64_t) function ebbtide_locate(element) bind(c)
      import
      type(*), target :: element
    end function
    subroutine ebbtide_stop(message) bind(c)
      import
      character(kind=c_char), intent(in) :: message(*)
    end subroutine
    subroutine ebbtide_store_all(begins) bind(c)
      import
      integer(c_int32_t), value :: begins
    end subroutine
    integer(c_int64_t) function ebbtide_begin_rereading(tape) bind(c)
      import
      type(ebbtide_tape), intent(inout) :: tape
    end function
    subroutine ebbtide_reread(rereading, tape) bind(c)
      import
      integer(c_int64_t), value :: rereading
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    subroutine ebbtide_end_rereading(rereading, tape) bind(c)
      import
      integer(c_int64_t), value :: rereading
      type(ebbtide_tape), intent(inout) :: tape
    end subroutine
    integer(c_int64_t) function ebbtide_open_iteration(where, flags, groups, passes, reduction, &
                                                       residual, most_rounds) bind(c)
      import
      character(kind=c_char), intent(in) :: where(*)
      integer(c_int32_t), value :: flags, groups
      integer(c_int64_t), value :: passes, most_rounds
      real(c_double), value :: reduction, residual
    end function
    subroutine ebbtide_watch(iteration, group, role, element_bytes, first, last) bind(c)
      import
      integer(c_int64_t), value :: iteration
      integer(c_int32_t), value :: group, role, element_bytes
      type(*), target :: first, last
    end subroutine
    subroutine ebbtide_watch_value(iteration, group, role, value) bind(c)
      import
      integer(c_int64_t), value :: iteration
      integer(c_int32_t), value :: group, role
      real(c_double), value :: value
    end subroutine
    integer(c_int32_t) function ebbtide_has_converged(iteration) bind(c)
      import
      integer(c_int64_t), value :: iteration
    end function
    subroutine ebbtide_close_iteration(iteration) bind(c)
      import
      integer(c_int64_t), value :: iteration
    end subroutine

    subroutine ebbtide_profile_report() bind(c)
    end subroutine
    integer(c_int32_t) function ebbtide_profile_open(head, sites) bind(c)
      import
      character(kind=c_char), intent(in) :: head(*)
      integer(c_int32_t), value :: sites
    end function
    subroutine ebbtide_profile_name(site, name) bind(c)
      import
      integer(c_int32_t), value :: site
      character(kind=c_char), intent(in) :: name(*)
    end subroutine
    subroutine ebbtide_profile_enter(site, how) bind(c)
      import
      integer(c_int32_t), value :: site, how
    end subroutine
    subroutine ebbtide_profile_leave() bind(c)
    end subroutine
    subroutine ebbtide_profile_store(site, sweep, bytes) bind(c)
      import
      integer(c_int32_t), value :: site, sweep
      integer(c_int64_t), value :: bytes
    end subroutine
    subroutine ebbtide_profile_close() bind(c)
    end subroutine
    subroutine ebbtide_prefetch(row, bytes) bind(c)
      import
      type(*), intent(in) :: row
      integer(c_int64_t), value :: bytes
    end subroutine
    subroutine ebbtide_flush_denormals() bind(c)
    end subroutine
    subroutine ebbtide_restore_denormals() bind(c)
    end subroutine
    subroutine ebbtide_capture_array(array, first, last, element_bytes) bind(c)
      import
      type(*), target :: array
      integer(c_int64_t), value :: first, last
      integer(c_int32_t), value :: element_bytes
    end subroutine
    integer(c_int64_t) function ebbtide_stride(element, next, element_bytes) bind(c)
      import
      type(*), target :: element, next
      integer(c_int32_t), value :: element_bytes
    end function
  end interface

contains

  subroutine push_logical(tape, value)
    type(ebbtide_tape), intent(inout) :: tape
    logical, intent(in) :: value
    call ebbtide_push_byte(tape, merge(1_c_int8_t, 0_c_int8_t, value))
  end subroutine

  subroutine pop_logical(tape, value)
    type(ebbtide_tape), intent(inout) :: tape
    logical, intent(out) :: value
    integer(c_int8_t) :: stored
    call ebbtide_pop_into_byte(tape, stored)
    value = stored /= 0
  end subroutine
end module ebbtide_runtime
