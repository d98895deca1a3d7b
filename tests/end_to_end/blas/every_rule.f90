! Every BLAS and LAPACK rule, with every choice of its flags, on arrays with padding and odd increments.
subroutine vectors(x, y)
  implicit none
  real(8), intent(in) :: x(96)
  real(8), intent(out) :: y(96)
  real(8), external :: ddot, dnrm2, dasum
  integer, external :: idamax
  real(8) :: fixed(8)
  fixed = 0.25d0
  y = x**2
  call daxpy(8, x(1), x, 2, y, -3)
  call daxpy(8, 2d0, fixed, 1, y(30), 1)
  call dscal(8, x(2), y(2), 2)
  call dcopy(8, x(9), -2, y(40), 1)
  call dcopy(4, fixed, 1, y(50), 2)
  call dswap(5, y(1), 1, y(60), 3)
  y(90) = ddot(8, x, 3, y, -1) + ddot(8, fixed, 1, x, 1)
  y(91) = dnrm2(8, y, 2)*dasum(8, x - 1, 3)*x(idamax(8, x, 1))
end subroutine vectors

subroutine matrices(x, y)
  implicit none
  real(8), intent(in) :: x(96)
  real(8), intent(out) :: y(5, 4, 8)
  real(8) :: a(6, 4), b(5, 4), c(5, 4, 8)
  character :: trans, upper, unit, side
  integer :: choice, i
  y = 0
  do choice = 0, 15
    trans = merge('t', 'N', btest(choice, 0))
    upper = merge('U', 'l', btest(choice, 1))
    unit = merge('U', 'N', btest(choice, 2))
    side = merge('R', 'L', btest(choice, 3))
    a = reshape(x(1:24), [6, 4])/4
    do i = 1, 4
      a(i, i) = a(i, i) + 1
    end do
    b = reshape(x(31:50), [5, 4])
    c = spread(reshape(x(51:70), [5, 4]), 3, 8)
    call dgemv(trans, 4, 3, x(91), a, 6, b, 2, x(92), c(1, 1, 1), -2)
    call dsymv(upper, 3, x(91), a, 6, b, -2, x(92), c(1, 3, 1), 2)
    call dger(4, 3, x(93), a, 2, b, -1, c(1, 1, 2), 5)
    call dtrmv(upper, trans, unit, 4, a, 6, c(1, 1, 3), -2)
    call dtrsv(upper, trans, unit, 4, a, 6, c(1, 3, 3), 2)
    call dgemm(trans, merge('T', 'N', btest(choice, 1)), 4, 3, 2, x(91), a, 6, b, 5, x(92), c(1, 1, 4), 5)
    call dsymm(side, upper, 4, 3, x(91), a, 6, b, 5, x(92), c(1, 1, 5), 5)
    call dsyrk(upper, trans, 4, 3, x(91), a, 6, x(92), c(1, 1, 6), 5)
    call dtrmm(side, upper, trans, unit, 4, 3, x(94), a, 6, c(1, 1, 7), 5)
    call dtrsm(side, upper, trans, unit, 4, 3, x(94), a, 6, c(1, 1, 8), 5)
    y = y + (1 + choice)*c
  end do
end subroutine matrices

subroutine solves(x, y)
  implicit none
  real(8), intent(in) :: x(96)
  real(8), intent(out) :: y(5, 4, 9)
  real(8) :: a(5, 4), work(16)
  integer :: pivots(4), info, i
  a = reshape(x(1:20), [5, 4])
  do i = 1, 4
    a(5 - i, i) = a(5 - i, i) + 4
  end do
  y = spread(reshape(x(21:40), [5, 4]), 3, 9)
  y(:, :, 1) = a
  call dgesv(4, 2, y(1, 1, 1), 5, pivots, y(1, 1, 2), 5, info)
  call dgetrs('T', 4, 2, y(1, 1, 1), 5, pivots, y(1, 3, 2), 5, info)
  call dgetrf(4, 4, a, 5, pivots, info)
  call dgetrs('N', 4, 3, a, 5, pivots, y(1, 1, 3), 5, info)
  call dgetri(4, a, 5, pivots, work, 16, info)
  y(:, :, 4) = a
  do i = 1, 4
    y(i, i, 5:6) = y(i, i, 5:6) + 6
  end do
  call dposv('L', 4, 2, y(1, 1, 5), 5, y(1, 1, 7), 5, info)
  call dpotrf('U', 4, y(1, 1, 6), 5, info)
  call dpotrs('U', 4, 2, y(1, 1, 6), 5, y(1, 3, 7), 5, info)
  y(1:4, 1, 8) = y(1:4, 1, 8)*[4d0, 0.1d0, 5d0, 0.1d0]
  call dgtsv(5, 3, y(1, 1, 8), y(1, 2, 8), y(1, 3, 8), y(1, 1, 9), 5, info)
  if (info /= 0) stop 1
end subroutine solves
