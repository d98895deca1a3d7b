! Users of the halo library, for halo_test.cpp.
module stencils
  use, intrinsic :: iso_c_binding, only: c_int
  use halo_exchange
  use halo_plans
  use mpi
  implicit none

contains

  ! Reads every point of the halo, each with a small whole weight of its own.
  subroutine weigh(plan, halo, box, u, v)
    type(halo_plan), intent(in) :: plan
    type(halo_shape), intent(in) :: halo
    type(halo_box), intent(in) :: box
    real(halo_real), intent(in) :: u(plan%extent(1), plan%extent(2), plan%extent(3), plan%fields)
    real(halo_real), intent(inout) :: v(plan%extent(1), plan%extent(2), plan%extent(3), plan%fields)
    integer :: i, j, k, f, p, q, r

    do f = 1, plan%fields
      do k = box%first(3), box%last(3)
        do j = box%first(2), box%last(2)
          do i = box%first(1), box%last(1)
            v(i, j, k, f) = 0
            do r = -halo%below(3), halo%above(3)
              do q = -halo%below(2), halo%above(2)
                do p = -halo%below(1), halo%above(1)
                  if (halo%corners == 0 .and. count([p, q, r] /= 0) > 1) cycle
                  v(i, j, k, f) = v(i, j, k, f) + (1 + modulo(p + 2*q + 3*r, 5))*u(i + p, j + q, k + r, f)
                end do
              end do
            end do
          end do
        end do
      end do
    end do
  end subroutine weigh

  subroutine overlapped(plan, halo, split, u, v) bind(c)
    type(halo_plan), intent(in) :: plan
    type(halo_shape), intent(in) :: halo
    type(halo_split), intent(in) :: split
    real(halo_real), intent(inout), dimension(plan%extent(1), plan%extent(2), plan%extent(3), plan%fields) :: u, v
    type(halo_traffic), asynchronous :: traffic
    integer :: rim

    call start_exchange(plan, u, traffic)
    call weigh(plan, halo, split%interior, u, v)
    call finish_exchange(plan, u, traffic)
    do rim = 1, split%rims
      call weigh(plan, halo, split%rim(rim), u, v)
    end do
  end subroutine overlapped

  subroutine blocking(plan, halo, u, v) bind(c)
    type(halo_plan), intent(in) :: plan
    type(halo_shape), intent(in) :: halo
    real(halo_real), intent(inout), dimension(plan%extent(1), plan%extent(2), plan%extent(3), plan%fields) :: u, v

    call exchange(plan, u)
    call weigh(plan, halo, plan%inner, u, v)
  end subroutine blocking

  ! Nonlinear time steps, each with its rim first.
  subroutine march(plan, halo, split, steps, u) bind(c)
    type(halo_plan), intent(in) :: plan
    type(halo_shape), intent(in) :: halo
    type(halo_split), intent(in) :: split
    integer(c_int), value :: steps
    real(halo_real), intent(inout) :: u(plan%extent(1), plan%extent(2), plan%extent(3), plan%fields)
    real(halo_real), allocatable :: next(:, :, :, :)
    type(halo_traffic), asynchronous :: traffic
    integer :: step, rim

    allocate (next(plan%extent(1), plan%extent(2), plan%extent(3), plan%fields))
    next = 0
    call exchange(plan, u)
    do step = 1, steps
      do rim = 1, split%rims
        call weigh(plan, halo, split%rim(rim), u, next)
      end do
      call start_exchange(plan, next, traffic)
      call weigh(plan, halo, split%interior, u, next)
      call finish_exchange(plan, next, traffic)
      u = u + sin(next/256)
    end do
  end subroutine march

end module stencils
