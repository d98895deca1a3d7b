program set_up
  use model
  type(network) :: net
  real(8), target :: store(6) = [1, 2, 3, 4, 5, 6]*0.2d0
  real(8), allocatable :: total(:)
  gain => store(1:6:2)
  net%layers = [layer([0.5d0, -1d0], [0d0, 0d0]), layer([2d0, 0d0, 0.25d0], [0d0, 0d0, 0d0])]
  call ebbtide_head(net, [0.3d0, 0.7d0], total, 'first')
end
