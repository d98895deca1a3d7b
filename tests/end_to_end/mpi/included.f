      subroutine oldest(n, x, y)
      implicit double precision (a-h, o-z)
      include 'mpif.h'
      dimension x(n), y(n), w(4), ireq(2), istat(mpi_status_size)
      call mpi_comm_rank(mpi_comm_world, me, ierr)
      call mpi_comm_size(mpi_comm_world, np, ierr)
      call mpi_recv_init(w, 4, mpi_double_precision, mod(me+1, np), 3,
     &     mpi_comm_world, ireq(1), ierr)
      call mpi_send_init(y(3), 4, mpi_double_precision,
     &     mod(me+np-1, np), 3, mpi_comm_world, ireq(2), ierr)
      do 10 i = 1, n
   10 y(i) = x(i)
      do 30 it = 1, 10
         call mpi_startall(2, ireq, ierr)
         s = 0
         do 15 i = 1, n
   15    s = s + y(i)**2
         call mpi_wait(ireq(1), istat, ierr)
         call mpi_wait(ireq(2), mpi_status_ignore, ierr)
         call mpi_allreduce(s, t, 1, mpi_double_precision, mpi_sum,
     &        mpi_comm_world, ierr)
         do 20 i = 1, n
   20    y(i) = y(i)*(1 + w(mod(i, 4) + 1))*sqrt(n*np/t)/2
   30 continue
      call mpi_request_free(ireq(1), ierr)
      call mpi_request_free(ireq(2), ierr)
      end
