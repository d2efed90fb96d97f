# What tlogview needs. Sets have_viewer.
AC_DEFUN([TLOG_CHECK_VIEWER], [
have_viewer=no
AM_CONDITIONAL([HAVE_VIEWER], [test "$have_viewer" = yes])
])
