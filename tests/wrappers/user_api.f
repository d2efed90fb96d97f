      program classic
      implicit none
      include 'mpif.h'
      include 'tlogf.h'
      integer error
      character(len=20) name
      name = 'fortran.log'
      call MPI_Init(error)
      call tlog_log_filename(name)
      call tlog_initialize()
      call tlog_begin('halo   ')
      call tlog_log(TLOG_EVENT_9_IN)
      call tlog_log2(TLOG_EVENT_9, 42)
      call tlog_log_(TLOG_EVENT_9_OUT)
      call tlog_end('halo')
      call tlog_finalize_()
      call MPI_Finalize(error)
      end
