AC_PREREQ([2.69])
AC_INIT([tlog], [0.1.0], [], [tlog-mpi])
AC_CONFIG_SRCDIR([libtrace/format/records.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_CHECK_SIZEOF([void *])
AS_IF([test "$ac_cv_sizeof_void_p" != 8], [AC_MSG_ERROR([tlog needs a 64-bit machine])])

TLOG_REQUIRE([OTF2], [otf2 >= 3.0], [OTF2 3.0 or later], [libotf2-trace-dev])
TLOG_REQUIRE([LIBDW], [libdw], [libdw from elfutils], [libdw-dev])
TLOG_CHECK_TRACER
TLOG_CHECK_TOOLS
TLOG_CHECK_PROBES
TLOG_CHECK_VIEWER

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes],
    [have_check="no (Debian, Ubuntu: apt install check)"])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_CONFIG_FILES([Makefile wrappers/tlog-mpi.pc])
AC_OUTPUT

cat <<SUMMARY

tlog $PACKAGE_VERSION will be installed in $prefix

  tracer (libtlog.so)   $have_tracer
  tlog                  $have_tools
  tlogview              $have_viewer
  tlog bench            $have_probes
  examples/fft          $have_fft
  unit tests            $have_check

SUMMARY
