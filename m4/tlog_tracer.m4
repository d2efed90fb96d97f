# TLOG_MPI_FLAGS(COMPILER): sets mpi_cflags and mpi_libs to what the compiler adds, or fails.
AC_DEFUN([TLOG_MPI_FLAGS], [{
mpi_cflags= mpi_libs= mpi_previous=
mpi_command=`$1 -showme 2>/dev/null || $1 -show 2>/dev/null || $1 --cray-print-opts=all 2>/dev/null`
# xargs takes Intel's quotes away.
for mpi_word in `AS_ECHO(["$mpi_command"]) | xargs`; do
    AS_CASE([$mpi_previous:$mpi_word],
        [-Xlinker:*], [mpi_libs="$mpi_libs -Wl,$mpi_word"],
        [*:-I*], [mpi_cflags="$mpi_cflags -isystem ${mpi_word@%:@-I}"],
        [*:-D*], [mpi_cflags="$mpi_cflags $mpi_word"],
        [*:-L*|*:-l*|*:-Wl,*|*:-pthread], [mpi_libs="$mpi_libs $mpi_word"])
    mpi_previous=$mpi_word
done
test -n "$mpi_libs"
}])

# TLOG_MPI_ABI: sets mpi_abi to the ABI of the mpi.h that mpi_cflags finds, or to nothing.
AC_DEFUN([TLOG_MPI_ABI], [
cat >conftest.c <<_END
#include <mpi.h>
#if defined(OPEN_MPI)
tlog_abi openmpi
#elif defined(MPICH_VERSION)
tlog_abi mpich
#elif MPI_ABI_VERSION == 1
tlog_abi mpiabi
#endif
_END
mpi_abi=`$CC -E $mpi_cflags conftest.c 2>&AS_MESSAGE_LOG_FD | sed -n 's/^tlog_abi //p'`
rm -f conftest.c
])

# TLOG_MPI_LIBRARY: sets mpi_library to the shared library that mpi_libs links, or to nothing.
AC_DEFUN([TLOG_MPI_LIBRARY], [
mpi_library= saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
CPPFLAGS="$CPPFLAGS $mpi_cflags" LIBS="$LIBS $mpi_libs"
AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <mpi.h>], [return PMPI_Barrier(MPI_COMM_WORLD);])], [
    for mpi_file in `ldd ./conftest$EXEEXT | $AWK '/mpi.* => \// {print $[]3}'`; do
        AS_IF([$NM -D --defined-only "$mpi_file" | grep -w PMPI_Comm_rank >/dev/null],
            [mpi_library=$mpi_file; break])
    done])
CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
])

# TLOG_MPI_MODULE(abi, ABI): whether the modules for one ABI are built.
AC_DEFUN([TLOG_MPI_MODULE], [
AC_ARG_VAR([$2_CFLAGS], [finds an mpi.h of the ABI $1, in place of its mpicc])
AS_IF([test -n "$$2_CFLAGS"], [
    mpi_cflags=$$2_CFLAGS
    TLOG_MPI_ABI
    AS_IF([test "$mpi_abi" != $1], [AC_MSG_ERROR([$2_CFLAGS finds no mpi.h of the ABI $1])])
    mpi_cflags_$1=$$2_CFLAGS mpi_source_$1=$2_CFLAGS mpi_library_$1=
])
AS_IF([test -n "$mpi_source_$1"], [mpi_modules="${mpi_modules:+$mpi_modules, }$1 ($mpi_source_$1)"])
AC_SUBST([$2_FLAGS], [$mpi_cflags_$1])
AC_SUBST([$2_LIBRARY], [$mpi_library_$1])
AM_CONDITIONAL([HAVE_$2], [test -n "$mpi_source_$1"])
])

# What the tracer needs. Sets have_tracer. The first MPI also serves the examples and the tests.
AC_DEFUN([TLOG_CHECK_TRACER], [
AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [build tlog and tlogview, but no tracer])],
    [], [with_mpi=check])
AC_ARG_VAR([MPICC], [the C compiler of the MPI to trace, or several with commas between; by
    default, each that is found; no for none])
AC_ARG_VAR([MPIFC], [the Fortran compiler of the first MPI, for tests])
AC_ARG_VAR([MPIEXEC], [the launcher of the first MPI, for tests and tlog bench])
AM_PATH_PYTHON([3.8], [], [:])

mpi_named=$MPICC MPICC=
mpi_compilers=${mpi_named:-mpicc.mpich,mpicc,mpicc.openmpi,mpicc_abi${CRAYPE_VERSION:+,cc}}
AS_IF([test "$mpi_named" = no], [mpi_compilers=])
AS_IF([test "$with_mpi" = no || test "$PYTHON" = :],
    [mpi_compilers= MPICH_CFLAGS= OPENMPI_CFLAGS= MPIABI_CFLAGS=])
for mpi_name in `AS_ECHO(["$mpi_compilers"]) | tr , ' '`; do
    AC_MSG_CHECKING([for the MPI of $mpi_name])
    mpi_compiler=`command -v "$mpi_name"` mpi_abi= mpi_library= mpi_trouble=
    AS_IF([test -z "$mpi_compiler"], [mpi_trouble="no such command"],
        [! TLOG_MPI_FLAGS(["$mpi_compiler"])], [mpi_trouble="it does not answer -show"], [
        TLOG_MPI_ABI
        TLOG_MPI_LIBRARY
        AS_IF([test -z "$mpi_abi"],
            [mpi_trouble="its mpi.h is not of MPICH, Open MPI or the standard ABI"],
            [test -z "$mpi_library"],
            [mpi_trouble="it links no shared library that can be loaded; check LD_LIBRARY_PATH"])])
    AC_MSG_RESULT([${mpi_trouble:-$mpi_abi, $mpi_library}])
    AS_IF([test -n "$mpi_trouble" && test -n "$mpi_named"],
        [AC_MSG_ERROR([cannot build for MPICC=$mpi_name: $mpi_trouble])])
    AS_IF([test -n "$mpi_trouble" || eval "test -n \"\$mpi_source_$mpi_abi\""], [continue])

    eval "mpi_source_$mpi_abi=\$mpi_compiler mpi_cflags_$mpi_abi=\$mpi_cflags"
    eval "mpi_library_$mpi_abi=\$mpi_library"
    AS_IF([test -z "$MPICC"], [MPICC=$mpi_compiler MPI_CFLAGS=$mpi_cflags MPI_LIBS=$mpi_libs])
done

TLOG_MPI_MODULE([mpich], [MPICH])
TLOG_MPI_MODULE([openmpi], [OPENMPI])
TLOG_MPI_MODULE([mpiabi], [MPIABI])

AS_IF([test -n "$mpi_modules"], [have_tracer="yes, for $mpi_modules"],
    [test "$with_mpi" = no], [have_tracer="no (--without-mpi)"],
    [test "$PYTHON" = :],
    [have_tracer="no: found no Python 3.8 (Debian, Ubuntu: apt install python3)"],
    [have_tracer="no: found no mpicc (Debian, Ubuntu: apt install libmpich-dev mpich; or set MPICC)"])
AS_IF([test -z "$mpi_modules" && test "$with_mpi" = yes], [AC_MSG_ERROR([tracer: $have_tracer])])

# The other tools of the same MPI stand beside its mpicc, with the same suffix.
AS_CASE([$MPICC], [*/mpicc | */mpicc.*], [
    : ${MPIFC:=`echo "$MPICC" | sed 's/mpicc\([[^\/]]*\)$/mpifort\1/'`}
    : ${MPIEXEC:=`echo "$MPICC" | sed 's/mpicc\([[^\/]]*\)$/mpiexec\1/'`}],
    [?*], [: ${MPIEXEC:=${MPICC%/*}/mpiexec}])

AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])
AM_CONDITIONAL([HAVE_TRACER], [test -n "$mpi_modules"])
AM_CONDITIONAL([HAVE_MPICC], [test -n "$MPICC"])
])
