# What the tracer needs. Sets have_tracer, and the variables that build programs against MPI.
AC_DEFUN([TLOG_CHECK_TRACER], [
AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [build tlog and tlogview, but no tracer])],
    [], [with_mpi=check])
AC_ARG_VAR([MPICC], [the MPI C compiler; the tracer is built for this MPI])
AC_ARG_VAR([MPIFC], [the MPI Fortran compiler, for tests])
AC_ARG_VAR([MPIEXEC], [the MPI launcher, for tests])
AC_PATH_PROGS([MPICC], [mpicc.mpich mpicc])
AM_PATH_PYTHON([3.8], [], [:])

have_tracer=yes
AS_IF([test "$with_mpi" = no], [have_tracer="no (--without-mpi)"],
    [test -z "$MPICC"],
    [have_tracer="no: found no mpicc (Debian, Ubuntu: apt install libmpich-dev mpich; or set MPICC)"],
    [test "$PYTHON" = :],
    [have_tracer="no: found no Python 3.8 (Debian, Ubuntu: apt install python3)"])

AS_IF([test "$have_tracer" = yes], [
    AC_MSG_CHECKING([how $MPICC compiles and links])
    mpi_command=`$MPICC -showme 2>/dev/null || $MPICC -show 2>/dev/null`
    AS_IF([test -z "$mpi_command"],
        [AC_MSG_ERROR([$MPICC does not answer -show; set MPICC to the mpicc of MPICH or Open MPI])])
    for word in $mpi_command; do
        AS_CASE([$word],
            [-I*], [MPI_CFLAGS="$MPI_CFLAGS -isystem `expr "x$word" : 'x-I\(.*\)'`"],
            [-D*], [MPI_CFLAGS="$MPI_CFLAGS $word"],
            [-L*|-l*|-Wl,*|-pthread], [MPI_LIBS="$MPI_LIBS $word"])
    done
    AC_MSG_RESULT([$MPI_CFLAGS $MPI_LIBS])

    saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $MPI_CFLAGS" LIBS="$LIBS $MPI_LIBS"
    AC_CHECK_DECL([OPEN_MPI], [MPI_KIND=openmpi], [MPI_KIND=mpich], [#include <mpi.h>])
    AC_MSG_CHECKING([for the MPI library])
    AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <mpi.h>], [return PMPI_Barrier(MPI_COMM_WORLD);])],
        [MPI_LIBRARY=`ldd ./conftest$EXEEXT | $AWK '/^.libmpi(ch|_[[a-z_]]*)?\.so/ {print $[]3; exit}'`])
    AS_IF([test -f "$MPI_LIBRARY"], [AC_MSG_RESULT([$MPI_LIBRARY])],
        [AC_MSG_ERROR([$MPICC links no shared MPI library that can be loaded; see config.log, and check LD_LIBRARY_PATH or set MPICC])])
    AC_DEFINE_UNQUOTED([TLOG_MPI_LIBRARY], ["$MPI_LIBRARY"], [The MPI library of this build.])
    AC_DEFINE_UNQUOTED([TLOG_MPI_KIND], ["$MPI_KIND"], [Its binary interface.])
    CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS

    # The other tools of the same MPI stand beside its mpicc, with the same suffix.
    : ${MPIFC:=`echo "$MPICC" | sed 's/mpicc\([[^\/]]*\)$/mpifort\1/'`}
    : ${MPIEXEC:=`echo "$MPICC" | sed 's/mpicc\([[^\/]]*\)$/mpiexec\1/'`}
    have_tracer="yes, for $MPI_LIBRARY"
], [test "$with_mpi" = yes], [AC_MSG_ERROR([tracer: $have_tracer])])

AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])
AC_SUBST([MPI_KIND])
AC_SUBST([MPI_LIBRARY])
AM_CONDITIONAL([HAVE_TRACER], [test -n "$MPI_KIND"])
AM_CONDITIONAL([MPI_IS_OPENMPI], [test "$MPI_KIND" = openmpi])
])
