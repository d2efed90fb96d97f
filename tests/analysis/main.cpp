#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

// OTF2 leaks what it had opened when a file turns out to be corrupt.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" const char *__lsan_default_suppressions()
{
    return "leak:otf2_archive_\nleak:otf2_file_\nleak:OTF2_UTILS_\n";
}
