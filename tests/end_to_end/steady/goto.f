C     Loops of backward jumps, in single precision.
      SUBROUTINE F(N, X, Y)
      REAL X(N), Y(N)
      DO 40 I = 1, N
        U = 1.0
        K = 0
C$AD FP-LOOP U
   10   CONTINUE
        R = U*U - 2.0 - X(I)**2
        IF (ABS(R) .LT. 1E-6) GO TO 20
        U = U - 0.5*R/U
        K = K + 1
        IF (K .LT. 50) GO TO 10
   20   V = 0.0
C$AD FP-LOOP "V"
   30   OLD = V
        V = 0.3*COS(V) + U
        IF (ABS(V - OLD) .GT. 5E-7) GO TO 30
        Y(I) = V
   40 CONTINUE
      END
