! Heads with structures, hidden state and bindings.
module layers
  implicit none
  private
  public :: layer, network, run

  type :: layer
    integer :: n = 0
    real(8) :: gain = 1, unused = 0
    real(8), allocatable :: weights(:), output(:)
  contains
    procedure :: forward => layer_forward
  end type layer

  type :: network
    type(layer), allocatable :: stack(:)
  end type network

  real(8) :: history(2) = 0
  integer :: calls = 0

  interface
    module subroutine run(net, x, y)
      type(network), intent(inout) :: net
      real(8), intent(in) :: x
      real(8), intent(out) :: y
    end subroutine run
  end interface
contains
  subroutine layer_forward(self, input)
    class(layer), intent(inout) :: self
    real(8), intent(in) :: input
    self%output = self%gain*self%weights*input
  end subroutine layer_forward

  subroutine remember(x, y)
    real(8), intent(in) :: x
    real(8), intent(out) :: y
    real(8), save :: last = 1
    calls = calls + 1
    y = calls*last*x + history(1)
    history = [x, history(1)]
    last = last + 1
  end subroutine remember
end module layers

submodule(layers) layers_run
  implicit none
contains
  module procedure run
    integer :: l
    y = 0
    do l = 1, size(net%stack)
      y = y + x*sum(net%stack(l)%weights**2)
    end do
  end procedure run
end submodule layers_run
