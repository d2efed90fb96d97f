# TLOG_REQUIRE(PREFIX, MODULES, DESCRIPTION, DEBIAN-PACKAGE)
# A pkg-config check that stops with the name of the package to install.
AC_DEFUN([TLOG_REQUIRE], [
PKG_CHECK_MODULES([$1], [$2], [], [AC_MSG_ERROR([$3 is missing.
On Debian or Ubuntu: apt install $4
Elsewhere, install it and add the folder of its .pc file to PKG_CONFIG_PATH.])])
])
