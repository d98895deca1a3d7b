C     STORAGE UNDER SEVERAL NAMES, DATA, INCLUDE AND GFORTRAN'S INTRINSICS.
      SUBROUTINE F(N, X, Y)
      IMPLICIT REAL*8 (A-H, O-Z)
      DIMENSION X(N), Y(N), PAIR(2), TABLE(2,3), ROW(3), COEF(3)
      CHARACTER*8 TITLE
      CHARACTER*80 LINE
      INCLUDE 'storage.inc'
      COMMON /NAMES/ TITLE
      COMMON POOL(12)
      EQUIVALENCE (PAIR(1), FIRST), (PAIR(2), SECOND)
      EQUIVALENCE (TABLE(2,1), ROW(1))
      DATA (COEF(I), I = 1, 2) /2*0.5D0/, COEF(3) /1.5D0/
      TITLE = 'STORAGE'
      FIRST = X(1)*X(2)
      SECOND = DASINH(X(3))
      TABLE = X(4)
      ROW(2) = PAIR(1)*PAIR(2)
      DO 10 J = 1, 4
      DO 10 I = 1, 3
         GRID(I, J) = COEF(I)*X(I + 3*J - 3)**2
   10 POOL(I + 3*J - 3) = X(J)*X(I)
      MODE = 2
      RATE = TABLE(1,2) + TABLE(2,2)
      CALL STIR
      CALL SUM2(GRID, Y)
      WRITE (LINE, 20) TITLE, (GRID(I,2), I = 1, MODE), RATE
   20 FORMAT (A, 3F12.4)
      DO 30 I = 1, 12
   30 Y(I) = Y(I)*POOL(I) + SCALE
      END

      SUBROUTINE STIR
      REAL*8 CELLS, MORE, PARS, A
      COMMON /STATE/ CELLS(2,2), MORE(0:7), PARS(2), KIND, ISPARE
      COMMON A(1)
      CELLS(:,2) = CELLS(:,1)*MORE(1:2)
      MORE = MORE*PARS(1)
      DO 10 I = 2, 12
   10 A(I) = A(I) + PARS(2)*KIND*SIN(A(I-1))
      A(5) = A(5)**2
      END

      SUBROUTINE SUM2(V, Y)
      REAL*8 V(12), Y(12)
      DO 10 I = 1, 12
   10 Y(I) = V(I) + V(13-I)**2
      END

C     THE SAME BYTES AS INTEGERS, IN A ROUTINE THAT NO DERIVATIVE REACHES.
      SUBROUTINE SORTER
      COMMON /STATE/ KEYS(30)
      KEYS(3) = 1
      END

      BLOCK DATA
      IMPLICIT REAL*8 (A-H, O-Z)
      INCLUDE 'storage.inc'
      DATA SCALE /0.75D0/
      END
