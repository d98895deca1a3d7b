subroutine steps(n, count, snaps, u)
  integer :: n, count, snaps, t
  real(8) :: u(n), v(n)
  !$AD BINOMIAL-CKP count+1 snaps 1
  do t = 1, count
    v = sin(u) + 0.5d0*cshift(u, 1)
    u = v
  end do
end

!$AD NOCHECKPOINT
real(8) function bend(a)
  real(8) :: a
  bend = sin(a)*a
end

subroutine f(n, x, y)
  integer :: n, i, order(n)
  real(8) :: x(n), y(n), bend
  do i = 1, n
    order(i) = mod(7*i, n) + 1
  end do
  !$AD II-LOOP
  do i = 1, n
    y(order(i)) = x(i)*x(i)
  end do
  call steps(n, 20, 3, y)
  !$AD CHECKPOINT-START
  do i = 2, n
    y(i) = sin(y(i)*y(i - 1))
  end do
  y(1) = y(1)*y(n)
  !$AD CHECKPOINT-END
  do i = 1, n
    y(i) = y(i) + bend(x(i))
  end do
end
