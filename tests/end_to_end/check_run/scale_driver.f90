program set_up
  real(8) :: y(4)
  call scale(4, 2d0, [1d0, 0d0, -3d0, 1d3], y)
end
