// The IR computes what gfortran's build of the source computes.
#include "frontend/fortran_support.h"

namespace ebbtide::fortran_tests {
namespace {

TEST(FortranArrays, SectionsStridesAndOverlap) {
    expect_agreement(kernel(R"(
        real(8) :: a(-2:n-3), b(0:3, 6)
        integer :: p(4), k
        a = x*y
        a(-1:) = a(:n-4) + a(-1:)
        y = a(n-3:-2:-1)/a(0)
        y(2::2) = y(1::2)*x(:n/2)
        y(:n/2) = y(n/2+1:) - y(:n/2)
        y = y/y(3)
        k = 3
        y(n:1:-k) = y(1:n:k)
        b = 1
        b(:, 2) = x(1:4)
        b(1, :) = b(2, 6:1:-1) + b(1, 2)
        b(:, k) = b(:, k-1)*b(:, 1)
        b(0:3, 1) = b(1, 1:4)
        p = [3, 1, 4, 2]
        p(p) = p(4:1:-1)
        y(p) = y(1:4) + b(p - 1, 3) + b(:, 1)
        y(5:4) = 7
        y(6) = size(y(9:k)) + lbound(a, 1) + ubound(b, 1) + lbound(a(:), 1) + sum(shape(b)) + size(b, k - 1))"));
}

TEST(FortranArrays, Constructors) {
    expect_agreement(kernel(R"(
        integer :: i, j
        real(8), parameter :: w(0:2) = [0.25d0, 0.5d0, 0.125d0], third = 1d0/3
        integer, parameter :: m = 3, table(2, 2) = reshape([1, 2, 3, 4], [2, 2])
        real(8) :: a(4, 2)
        y = y + [(x(n+1-i)*i, i=1, n)]
        y(1:6) = y(1:6)*[((x(i+j) + i*third, i=1, 3), j=2, 6, 4)]
        y(7:15) = [y(1:2), (x(i), y(i+6), i=1, m), w(1)]
        a = reshape([real(8) :: 1, 2, x(1:6)], [4, 2])
        y(16:23) = [a] + [(w(mod(i, 3)) + 2*i, i=1, 8)]
        do i = 1, 2
          y(n) = y(n) + table(i, 3-i)*sum(w*x(i:i+2))
        end do)"));
}

TEST(FortranArrays, Reductions) {
    expect_agreement(kernel(R"(
        real(8) :: a(4, 6)
        integer :: place(2)
        a = reshape(x, [4, n/4])
        y(1:6) = sum(a, 1) + maxval(a, dim=1, mask=a < 1.4d0)*norm2(a, 1) + count(a > 1, 1) + maxloc(a, 1)
        y(7:10) = product(a, 2)
        y(11:14) = minval(a, 2) + minloc(a, dim=2, mask=a > 1) + merge(1, 0, any(a > 1.45d0, 2))
        place = maxloc(a)
        y(15) = place(1) + 10*place(2) + minloc(x, 1) + sum(x, x > 1) + dot_product(x, y)
        y(16) = norm2(y) + count(x > y) + sum(maxloc(x, x > 9))
        if (all(x > 0) .and. sum(matmul(a, x(1:6))) > 1) y(17) = maxval([1, n, 3])
        y(18:21) = matmul(a, y(18:23))
        y(1:6) = y(1:6) + matmul(x(1:4), matmul(matmul(a, transpose(a)), a*2))
        y = y - sum(y)/size(y))"));
}

TEST(FortranArrays, Rearrangements) {
    expect_agreement(kernel(R"(
        real(8) :: a(4, n/4), b(4, 4)
        integer :: k
        a = reshape(x, shape(a), order=[2, 1])
        k = n - 31
        a = cshift(a, 1, 2) + cshift(a, -1)*eoshift(a, 2, 0.5d0, 2) + eoshift(a, -1, x(1:6))
        a = a + cshift(a, [1, -2, 3, 0], 2) + eoshift(a, [1, -2, 7, 0], dim=2)
        b = a(:, 1:4)
        b = transpose(b)*spread(b(:, 1), 2, 4) + spread(x(1:4)**2, dim=1, ncopies=4)
        y = cshift(y, k) + eoshift(x, k) + reshape(a, [n]) + eoshift(y, 99)
        y(1:16) = y(1:16) + reshape(b, [16]))"));
}

TEST(FortranArrays, WhereAndForall) {
    expect_agreement(kernel(R"(
        real(8) :: a(n), b(4, 4)
        integer :: i, j
        a = x
        where (y > 1) y = log(y - 1)
        where (a > 1.2d0)
          a = a - 1
          y = y + a
        elsewhere (y < 0)
          where (a > 0.8d0) y = -y
        elsewhere
          a = 2*a
        end where
        where (a < 1.1d0)
          a = a(n:1:-1)
          where (a > 1) y = y + sum(a)
        elsewhere (cshift(a, 1) > 1)
          y = y/y(1)
        elsewhere
          y = a
        end where
        where (y(2:) > y(:n-1)) y(2:) = y(:n-1)*2
        forall (i=2:n-1, y(i-1) > 0.5d0) y(i) = y(i-1) + y(i+1)
        forall (i=1:4, j=1:4)
          b(i, j) = x(i)*a(j)
          b(j, i) = b(i, j) + i
        end forall
        forall (i=1:4)
          forall (j=1:i) b(i, j) = b(j, i)*2
          y(4*i-3:4*i) = y(4*i-3:4*i) + b(i, :)
        end forall)"));
}

TEST(FortranIntrinsics, ElementalOnes) {
    expect_agreement(kernel(R"(
        real(8) :: a, b
        real :: s
        integer :: k
        a = x(1); b = -x(2); s = sngl(a); k = n - 31
        y(1) = dsqrt(a) + dexp(b) + dlog(a) + log10(a) + dabs(b) + hypot(a, b) + erf(a) - erfc(b)
        y(2) = sin(a) + dcos(a)*tan(b) + asin(a/2) - acos(a/3) + atan(b) + atan2(x=a, y=b) + datan2(a, b)
        y(3) = sinh(a) + cosh(b)*dtanh(a) + asinh(b) + acosh(a + 1) + atanh(a/2)
        y(4) = mod(7*b, a) + modulo(7*b, a) + mod(k, 3) + modulo(k, 3) + sign(a, b) + isign(3, k) + dim(a, b) + dim(k, 2)
        y(5) = nint(7*b) + int(7*b) + floor(7*b) + ceiling(7*b) + aint(7*b) + anint(7*b) + idnint(a)
        y(6) = dmax1(a, b, 0.1d0) + min(a, b) + dble(amax1(s, 0.1)) + max0(k, 2) + float(k) + real(k, kind=8)/3
        y(7) = dprod(s, s) + 0.1*a + a**k + 2**(-k) + k/2 + a**0.3 + scale(a, k) + 1/3 + (-a)**2 - a**2
        y(8) = iand(k, 12) + ior(k, 2) + ieor(k, n) + not(k) + ishft(k, 2) + ishft(k, k) + shifta(k, 1) + ibset(n, 1)
        y(9) = merge(a, b, btest(n, 3) .neqv. isnan(a)) + 1d10*epsilon(a) + log(huge(s)*1d0) + 4*atan(1d0))"));
}

TEST(FortranControl, LoopsAndBranches) {
    expect_agreement(kernel(R"(
        integer :: i, j, m
        integer(8) :: long
        m = n
        do i = 1, m, 5
          m = m - 2
          y(i) = y(i)*m
        end do
        y(2) = i
        do i = i - 3, 2, -m/4
          y(i) = y(i) + y(i-1)
        end do
        do long = 1, n
          y(long) = y(long) - x(n+1-long)
        end do
        do while (sum(abs(y)) > 30)
          y = y/2
          if (y(2) > 9) cycle
          y(2) = y(2) - 0.1d0
        end do
        outer: do j = 1, 6
          i = 0
          do
            i = i + 1
            pick: select case (i + j)
            case default
              if (x(i) > 1) exit pick
              y(i) = y(i) + x(j)
            case (:2, 5)
              cycle
            case (7:8)
              if (j > 3) cycle outer
            case (10:)
              exit
            end select pick
            y(j) = y(j)*x(i)
          end do
        end do outer
        if (y(1) > 100) then
          y(1) = 0
        else if (maxval(x) > 1) then
          associate (u => y(m-10:m:2), v => 2*x(1:6), w => y(m))
            m = 3
            u = u + v
            u(2) = w + size(u)
          end associate
          return
        end if
        y = 0)"));
}

TEST(FortranControl, FixedFormWithJumps) {
    expect_agreement(R"(
C     A COMMENT
      SUBROUTINE F(N, X, Y)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      PARAMETER (M = 4)
      DIMENSION X(N), Y(N), C(2)
      DATA C /0.5D0, 2D0/, KK /3/
      SQ(T) = T*T + C(1)
      DO 20 J = 1, M
      DO 20 I = 1, KK
         IF (X(I+J) .GT. 1.2D0) GO TO 20
         Y(I) = Y(I) + SQ(SQ(X(J))
     &        + C(2))
   20 CONTINUE
      I = 0
   30 I = I + 1
      GO TO (40, 50, 30), MOD(I, 4)
   40 Y(I) = Y(I)*2
      IF (X(I) - 1) 50, 50, 60
   50 Y(I) = Y(I) + 1
      IF (I .LT. 5) GO TO 30
   60 IF (I .GE. 20) GO TO 70
      DO 65 K = 1, 3
         IF (K .EQ. 2) GO TO 65
         IF (I + K .GT. 12) GO TO 30
         Y(K) = Y(K) + DOT(3, X(I), Y(K+8))
   65 END DO
      GO TO 30
   70 CALL TWICE(2, 3, Y(7))
      IF (N .GT. 3) GO TO 99
      Y(1) = 0
   99 END
      DOUBLE PRECISION FUNCTION DOT(N, A, B)
      DOUBLE PRECISION A(*), B(1)
      DOT = 0
      DO 10 I = 1, N
   10 DOT = DOT + A(I)*B(I)
      END
      SUBROUTINE TWICE(M, N, A)
      REAL*8 A(M, 0:*)
      A(:, 1:N) = A(:, 0:N-1)*2
      END
)",
                     "k.f");
}

TEST(FortranHandles, AllocatablesFollowAssignment) {
    expect_agreement(kernel(R"(
        real(8), allocatable :: a(:), b(:), c(:, :), s
        integer :: i, status
        allocate (b(0:4), source=x(1:5), stat=status)
        a = b
        y(1) = a(0) + status
        do i = 1, 3
          a = [a, y(i)*a(lbound(a, 1))]
          b = x(:i)*2
          block
            real(8), allocatable :: t(:)
            real(8) :: w(i + 1)
            t = a(2:)
            w = t(:i+1)
            if (i == 2) cycle
            y(i+1) = sum(w) + size(t)
          end block
        end do
        a = a(8:3:-2)
        call move_alloc(a, b)
        s = b(1)
        allocate (c(2, -1:1))
        c = s
        if (.not. allocated(a)) allocate (a, mold=b)
        a = b + c(1, :)
        y(5:7) = a
        deallocate (a)
        deallocate (a, stat=status)
        if (status /= 0) return
        y = 0)"));
}

TEST(FortranHandles, Pointers) {
    expect_agreement(kernel(R"(
        real(8), target :: a(n), b(n)
        real(8), pointer :: old(:) => null(), new(:), swap(:), grid(:, :), one
        integer :: t
        a = x; b = y
        old => a; new => b
        do t = 1, 3
          new(2:n-1) = old(1:n-2)*old(3:n)
          swap => old; old => new; new => swap
        end do
        swap(0:) => a(n:1:-2)
        a(1:12) = swap + swap(0)
        grid(1:4, 0:5) => b
        one => b(3)
        grid(:, 0) = grid(:, 1)*one
        nullify (swap)
        if (.not. associated(swap)) allocate (swap(n))
        swap = a + b
        y = swap
        deallocate (swap))"));
}

TEST(FortranCalls, ModuleProcedures) {
    expect_agreement(R"(
        module tools
          implicit none
          real(8) :: gain, history(0:2)
          interface scaled
            module procedure scaled_real, scaled_integer
          end interface
          interface operator(.dot.)
            module procedure inner
          end interface
        contains
          elemental real(8) function scaled_real(v, by)
            real(8), intent(in) :: v, by
            scaled_real = v*by + gain
          end function
          real(8) function scaled_integer(v, by) result(r)
            integer, value :: v
            real(8), intent(in) :: by
            v = v + 1
            r = v*by
            history(1) = history(0) + r
          end function
          pure real(8) function inner(a, b)
            real(8), intent(in) :: a(:), b(0:)
            integer :: k
            inner = sum(a*b) + ubound(b, 1)
            do k = lbound(b, 1), ubound(b, 1)
              inner = inner + k*b(k)
            end do
          end function
          function differences(v, k) result(d)
            real(8), intent(in) :: v(:)
            integer, intent(in) :: k
            real(8) :: d(size(v) - k)
            d = v(1+k:) - v(:size(v)-k)
          end function
          function doubled(v)
            real(8), intent(in) :: v(:)
            real(8), allocatable :: doubled(:)
            doubled = [v, 2*v]
          end function
          elemental subroutine order(a, b)
            real(8), intent(inout) :: a, b
            if (a > b) a = b - a
          end subroutine
          subroutine fill(a, m)
            real(8), allocatable, intent(out) :: a(:)
            integer, intent(in) :: m
            allocate (a(2:m), source=gain)
          end subroutine
          subroutine shrink(m, v)
            integer, intent(inout) :: m
            real(8), intent(inout) :: v(m)
            real(8) :: w(m)
            m = m/2
            w = v*m
            v = w + size(v)
          end subroutine
        end module
        )" + kernel(R"(
        real(8), allocatable :: a(:)
        integer :: m
        gain = x(1); history = 2
        y = scaled(by=y(2), v=y) + scaled(n, x(2))
        y(3:) = differences(differences(y*x, 1), k=1)
        y(1:8) = y(1:8) + doubled(y(5:8)) + (x(1:6:2) .dot. y([4, 2, 9]))
        call order(y(1:12), y(13:))
        y(9) = y(9) + (x(2:1) .dot. y(2:1))
        a = x
        call fill(a, 5)
        m = 6
        call shrink(m, y(2:12:2))
        y(n) = a(5) + history(1) + m)",
                    "use tools"));
}

TEST(FortranCalls, InternalProcedures) {
    expect_agreement(kernel(R"(
        real(8) :: w(0:n), c
        real(8), allocatable :: kept(:)
        integer :: i
        w = 1; c = x(1)
        do i = 1, n
          call add(i)
        end do
        call keep
        call overwrite((c))
        y = y + w(1:) + kept + pair(c)
      contains
        subroutine add(n)
          integer, intent(in) :: n
          w(n) = w(n-1)*weight() + size(w)
        end subroutine
        real(8) function weight()
          weight = c*x(i)/2
        end function
        subroutine keep
          kept = w(:n-1)
        end subroutine
        subroutine overwrite(old)
          real(8), intent(in) :: old
          c = 5
          c = c + old
        end subroutine
        function pair(v)
          real(8) :: v, pair(n)
          pair = v*x
        end function)"));
}

TEST(FortranParallel, PrivateCopiesLeaveTheOuterVariablesAlone) {
    expect_agreement(kernel(R"(
        real(8) :: t, s, c, top, w(3), g(4, 6)
        integer :: i, j
        t = 5; s = 0; i = 2; c = x(1); top = 0; w = 1
        !$omp parallel do private(t, w) firstprivate(c) reduction(+:s)
        do i = 1, n - 2
          w = x(i:i+2)
          t = sum(w)*c
          y(i) = t
          s = s + t - x(i)
        end do
        !$omp parallel private(t)
        !$omp do reduction(max:top)
        do j = 1, n
          top = max(top, y(j))
        end do
        !$omp do collapse(2)
        do j = 1, 6
          do i = 1, 4
            t = x(i + j)
            g(i, j) = t*top
          end do
        end do
        !$omp single
        s = s + g(2, 3)
        !$omp end single
        !$omp do
        do j = 1, n
          !$omp atomic
          y(1) = y(1) + x(j)
        end do
        !$omp end parallel
        !$omp parallel do lastprivate(c)
        do j = 1, n
          c = x(j)
        end do
        do concurrent (j=1:6, i=1:4, i /= j)
          if (i == 2) cycle
          block
            real(8) :: v(2)
            v = g(i, j)*x(i:i+1)
            g(i, j) = v(1) + v(2)
          end block
        end do
        y(2) = t + s + i + c + sum(w) + sum(g))"));
}

TEST(FortranFlags, PreprocessorAndDefaultKinds) {
    expect_agreement(R"(
#define TWICE(v) (2*(v))
      subroutine f(n, x, y)
      real x(n), y(n)
      double precision d
      d = 0.1d0
#if defined(FAST) && !defined(SLOW)
      y = TWICE(x + 0.1)*FACTOR                                            + d
#endif
      end
)",
                     "k.F",
                     {"-DFAST", "-DSLOW", "-USLOW", "-D", "FACTOR=0.3", "-fdefault-real-8",
                      "-fdefault-double-8", "-ffixed-line-length-132"});
}

} // namespace
} // namespace ebbtide::fortran_tests
