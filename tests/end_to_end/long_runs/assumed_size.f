C     Shots, each with a time loop on assumed-size and COMMON arrays.
      SUBROUTINE F(N, X, Y)
      DOUBLE PRECISION X(N), Y(N), C(200), T
      COMMON /MODEL/ C
      DO 10 I = 1, N
   10 Y(I) = X(I)
      T = 0
      DO 30 ISHOT = 1, 9
         DO 20 I = 1, N
   20    C(I) = X(I)/ISHOT
         CALL MARCH(N/4, Y, T)
   30 CONTINUE
      END

      SUBROUTINE MARCH(M, U, T)
      DOUBLE PRECISION U(M, 1), C(200), T, W(200)
      COMMON /MODEL/ C
      DO 30 IT = 1, 12
         DO 20 J = 1, 4
            DO 10 I = 2, M
   10       W(I) = C(I)*SIN(U(I-1, J) + T)
            DO 20 I = 2, M
   20    U(I, J) = U(I, J) + 0.01D0*W(I)
         T = T + 0.01D0*U(2, 2)
   30 CONTINUE
      END
