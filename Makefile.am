ACLOCAL_AMFLAGS = -I m4

WARNINGS = -Wall -Wextra -Wshadow
AM_CPPFLAGS = -I$(top_srcdir) -D_GNU_SOURCE
AM_CFLAGS = -std=c11 $(WARNINGS) -fvisibility=hidden
COMMON_CXXFLAGS = -std=c++20 $(WARNINGS) -pthread $(FMT_CFLAGS) $(POSITION_INDEPENDENT)
AM_CXXFLAGS = $(COMMON_CXXFLAGS)

# The fragments below add to these.
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
pkglib_LTLIBRARIES =
# The modules that exist once for each ABI of MPI.
mpimoduledir = $(pkglibdir)
mpimodule_LTLIBRARIES =
mpiprobedir = $(pkglibexecdir)
mpiprobe_LTLIBRARIES =
noinst_LTLIBRARIES =
noinst_LIBRARIES =
check_LIBRARIES =
include_HEADERS =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =
TESTS =

EXTRA_DIST += analysis/precompiled.h
if PRECOMPILE
# One precompiled header serves programs and libraries only if all are compiled alike. GCC takes the
# second flag from the header, and without it inlines no function that is not marked so.
POSITION_INDEPENDENT = -fPIC -fno-semantic-interposition
AM_CXXFLAGS += -include analysis/precompiled.h
BUILT_SOURCES += analysis/precompiled.h.gch
CLEANFILES += analysis/precompiled.h.gch
PRECOMPILE_HEADER = $(MKDIR_P) $(@D) && $(CXX) $(AM_CPPFLAGS) $(CPPFLAGS) -std=c++20 -pthread \
    $(POSITION_INDEPENDENT) $(FMT_CFLAGS) $(CXXFLAGS) -x c++-header -c -o $@
analysis/precompiled.h.gch: analysis/precompiled.h
	$(AM_V_GEN)$(PRECOMPILE_HEADER) $(srcdir)/analysis/precompiled.h
endif

include libtrace/format/fragment.am
include libtrace/record/fragment.am
include libtrace/convert/fragment.am
include loader/fragment.am
include openmp/fragment.am
include wrappers/fragment.am
include reference_runs/fragment.am
include analysis/fragment.am
include analysis/names/fragment.am
include analysis/overlap/fragment.am
include analysis/code/fragment.am
include analysis/iterations/fragment.am
include analysis/findings/fragment.am
include analysis/whole_run/fragment.am
include analysis/compare/fragment.am
include analysis/scaling/fragment.am
include analysis/mesh/fragment.am
include analysis/replay/fragment.am
include analysis/network/fragment.am
include analysis/index/fragment.am
include cli/fragment.am
include cli/bench/fragment.am
include cli/chart/fragment.am
include cli/html/fragment.am
include cli/mpi/fragment.am
include probes/fragment.am
include cli/replay/fragment.am
include viewer/fragment.am
include examples/fragment.am
include bench/fragment.am
include docs/fragment.am
include scripts/fragment.am
include tests/fragment.am
include tests/format/fragment.am
include tests/python/fragment.am
include tests/record/fragment.am
include tests/sampling/fragment.am
include tests/wrappers/fragment.am
include tests/convert/fragment.am
include tests/analysis/fragment.am
include tests/overlap/fragment.am
include tests/cli/fragment.am
include tests/html/fragment.am
include tests/hosts/fragment.am
include tests/mpis/fragment.am
include tests/names/fragment.am
include tests/scale/fragment.am
include tests/scaling/fragment.am
include tests/iterations/fragment.am
include tests/openmp/fragment.am
include tests/probes/fragment.am
include tests/replay/fragment.am
include tests/summary/fragment.am
include tests/viewer/fragment.am
