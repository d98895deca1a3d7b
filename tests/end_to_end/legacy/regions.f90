subroutine f(n, x, y)
  !$ use omp_lib
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), intent(out) :: y(n)
  real(8) :: u(n), v(n), bins(3), scratch(2, 0:255), pair(2), total, mine, t, a, b
  integer :: i, j, id, team
  total = 0
  bins = 0
  id = 0
  team = 1
  !$omp parallel private(mine, t) firstprivate(id, team)
  !$ id = omp_get_thread_num()
  !$ team = omp_get_num_threads()
  do i = id*n/team + 1, (id + 1)*n/team
    u(i) = x(i)**2
  end do
  !$omp barrier
  mine = 0
  !$omp do
  do i = 1, n
    t = sin(u(i))
    mine = mine + t
    !$omp atomic
    bins(mod(i*i, 3) + 1) = bins(mod(i*i, 3) + 1) + t*x(i)
  end do
  !$omp critical
  total = total + mine
  !$omp end critical
  !$omp barrier
  !$omp do
  do i = 1, n
    scratch(:, id) = [u(i), x(n + 1 - i)]
    v(i) = product(scratch(:, id))*total
  end do
  !$omp sections
  !$omp section
  a = bins(1)*v(1)
  !$omp section
  b = bins(2)*v(2)
  !$omp end sections
  !$omp single
  a = a*b
  !$omp end single
  !$omp workshare
  y = v + a
  !$omp end workshare
  !$omp end parallel

  total = 0
  !$acc data copyin(x) copy(y)
  !$acc parallel loop private(pair) reduction(+:total)
  do i = 2, n
    t = x(i)*x(i - 1)
    pair = [t, y(i)]
    total = total + pair(1)*pair(2)
  end do
  !$acc update host(y)
  !$acc kernels
  !$acc loop independent collapse(2)
  do j = 0, 1
    do i = 1, n/2
      y(i + j*(n/2)) = y(i + j*(n/2)) + total*x(i)
    end do
  end do
  !$acc end kernels
  !$acc end data
end subroutine
