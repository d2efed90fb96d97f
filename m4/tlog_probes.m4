# What the programs of `tlog bench` and the threaded examples need. Sets have_probes and have_fft.
AC_DEFUN([TLOG_CHECK_PROBES], [
AC_OPENMP
have_probes=yes
AS_IF([test -z "$mpi_modules"], [have_probes="no: needs MPI"],
    [test "$enable_openmp" = no || test "$ac_cv_prog_c_openmp" = unsupported],
    [have_probes="no: needs OpenMP"])
AM_CONDITIONAL([HAVE_PROBES], [test "$have_probes" = yes])

PKG_CHECK_MODULES([FFTW], [fftw3], [have_fft=$have_probes],
    [have_fft="no (Debian, Ubuntu: apt install libfftw3-dev)"])
AM_CONDITIONAL([HAVE_FFT], [test "$have_fft" = yes])
])
