! A private pure head on an array of structures, and an external one that takes assumed sizes and a literal.
module model
  implicit none
  private
  public :: layer, network, gain
  type layer
    real(8), allocatable :: w(:), out(:)
  end type
  type network
    type(layer), allocatable :: layers(:)
    integer :: passes = 0
  end type
  real(8), pointer :: gain(:) => null()
contains
  pure subroutine forward(net, x, total, label, shift)
    class(network), intent(inout) :: net
    real(8), intent(in) :: x(:)
    real(8), allocatable, intent(out) :: total(:)
    character(*), intent(in) :: label
    real(8), intent(in), optional :: shift
    integer :: l
    net%passes = net%passes + len(label)
    allocate (total(size(net%layers)))
    do l = 1, size(net%layers)
      net%layers(l)%out = tanh(net%layers(l)%w*x(l)*gain(l))
      if (present(shift)) net%layers(l)%out = net%layers(l)%out*shift
      total(l) = sum(net%layers(l)%out**2)
    end do
  end subroutine
end module

subroutine scale(n, a, x, y)
  real(8) a, x(*), y(*)
  do i = 1, n
    y(i) = a*x(i)**2 + 2d0*x(i)
  end do
end
