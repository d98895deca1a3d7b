! A callee holds its state in an array of records, with pointers that it swaps.
module multiblock
  implicit none
  type block
    real(8), pointer :: old(:), new(:)
    real(8) :: clock = 0
  end type
contains
  subroutine sweep(b)
    type(block), intent(inout) :: b
    real(8), pointer :: spare(:)
    integer :: i
    b%new = b%old
    do i = 2, size(b%old)
      b%new(i) = b%old(i) + 0.03d0*b%old(i)*(b%old(i-1) - b%old(i)) + b%clock
    end do
    b%clock = b%clock + 1d-4*b%new(2)
    spare => b%old
    b%old => b%new
    b%new => spare
  end subroutine
  subroutine simulate(n, x, y)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n)
    real(8), intent(out) :: y(n)
    type(block), allocatable :: mesh(:)
    integer :: k, t, m
    m = n/2
    allocate (mesh(2))
    do k = 1, 2
      allocate (mesh(k)%old(m), mesh(k)%new(m))
      mesh(k)%old = x((k-1)*m+1:k*m)
    end do
    do t = 1, 21
      mesh(2)%old(1) = mesh(1)%old(m)
      do k = 1, 2
        call sweep(mesh(k))
      end do
    end do
    do k = 1, 2
      y((k-1)*m+1:k*m) = mesh(k)%old
    end do
    do k = 1, 2
      deallocate (mesh(k)%old, mesh(k)%new)
    end do
  end subroutine
  subroutine f(n, x, y)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n)
    real(8), intent(out) :: y(n)
    call simulate(n, x, y)
    y = y*x
  end subroutine
end module
