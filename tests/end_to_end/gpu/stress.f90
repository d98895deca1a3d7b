! Array syntax, a work array, and a scalar that only some points set.
subroutine stress(n, x, k, y)
    implicit none
    integer, intent(in) :: n
    real(8), intent(in) :: x(n, n), k(n, n)
    real(8), intent(inout) :: y(n, n)
    real(8) :: rate(n - 1, n), limit
    integer :: i, j

    rate = (x(2:n, :) - x(1:n - 1, :))*k(2:n, :)
    !$omp parallel do private(i, limit)
    do j = 1, n
        do i = 2, n - 1
            if (x(i, j) > 1) limit = sin(rate(i, j))
            y(i, j) = rate(i, j)*rate(i - 1, j)
            if (x(i, j) > 1) y(i, j) = y(i, j)*limit
        end do
    end do
end subroutine stress
