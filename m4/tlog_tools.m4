# What the analysis library and the tlog command need. Sets have_tools.
AC_DEFUN([TLOG_CHECK_TOOLS], [
TLOG_REQUIRE([FMT], [fmt >= 8], [the fmt library], [libfmt-dev])
TLOG_REQUIRE([XXHASH], [libxxhash >= 0.8], [xxHash], [libxxhash-dev])
TLOG_REQUIRE([CLI11], [CLI11], [CLI11], [libcli11-dev])
TLOG_REQUIRE([JSON], [nlohmann_json], [nlohmann/json], [nlohmann-json3-dev])
have_tools=yes

AC_LANG_PUSH([C++])
AC_CHECK_HEADER([doctest/doctest.h], [], [], [/* no other header */])
# Clang passes for GCC, but names and finds its precompiled headers otherwise.
AC_CHECK_DECL([__clang__], [], [], [/* no header */])
AC_LANG_POP([C++])
AM_CONDITIONAL([PRECOMPILE], [test "$GXX" = yes && test "$ac_cv_have_decl___clang__" = no])
AM_CONDITIONAL([HAVE_DOCTEST], [test "$ac_cv_header_doctest_doctest_h" = yes])
])
