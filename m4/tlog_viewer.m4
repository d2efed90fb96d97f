# What tlogview needs. Sets have_viewer. Qt is optional, since clusters often lack it.
AC_DEFUN([TLOG_CHECK_VIEWER], [
AC_ARG_ENABLE([viewer],
    [AS_HELP_STRING([--disable-viewer], [do not build tlogview (default: build it if Qt 6 is found)])],
    [], [enable_viewer=auto])
AC_ARG_VAR([MOC], [Qt 6's meta-object compiler])

have_viewer="no (--disable-viewer)"
have_qt_test=no
AS_IF([test "$enable_viewer" != no], [
    have_viewer="no, it needs Qt 6.2 or later with Widgets and Svg (Debian, Ubuntu: apt install qt6-base-dev qt6-svg-dev)"
    PKG_CHECK_MODULES([QT], [Qt6Widgets >= 6.2 Qt6Svg], [have_viewer=yes], [:])
    AS_IF([test "$enable_viewer" = yes && test "$have_viewer" != yes],
        [AC_MSG_ERROR([tlogview: $have_viewer])])
])

# Only the tests have classes that need moc.
AS_IF([test "$have_viewer" = yes], [
    AC_PATH_PROG([MOC], [moc], [], [`$PKG_CONFIG --variable=libexecdir Qt6Core`])
    AS_IF([test -n "$MOC"], [PKG_CHECK_MODULES([QTTEST], [Qt6Test], [have_qt_test=yes], [:])])
    # As system headers, Qt's own stay out of our warnings.
    QT_CFLAGS=`echo " $QT_CFLAGS" | sed 's/ -I/ -isystem /g'`
    QTTEST_CFLAGS=`echo " $QTTEST_CFLAGS" | sed 's/ -I/ -isystem /g'`
])
AM_CONDITIONAL([HAVE_VIEWER], [test "$have_viewer" = yes])
AM_CONDITIONAL([HAVE_QT_TEST], [test "$have_qt_test" = yes])
])
