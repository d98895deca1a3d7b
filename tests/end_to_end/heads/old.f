C     A REGION IN FIXED FORM, WITH COMMON, IMPLICIT TYPES AND JUMPS.
      PROGRAM OLD
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      COMMON /GAS/ GAMMA
      DIMENSION P(2)
      DATA P /1D0, 0D0/
      P(2) = 2
      GAMMA = 3
C     begin sum
      E = 0
      K = 0
   10 K = K + 1
      IF (P(K) .LT. 0) GOTO 20
      E = E + GAMMA*
     &    P(K)**2
   20 IF (K .LT. 2) GOTO 10
C     end sum
      WRITE (*, 30) E
   30 FORMAT ('e = ', F8.2)
      END
