/* The end of main() in each unit test that uses Check. */
#ifndef TLOG_TESTS_RUN_SUITE_H
#define TLOG_TESTS_RUN_SUITE_H

#include <check.h>

/* Returns the exit status. CK_VERBOSITY chooses how much it prints. */
static inline int run_suite(Suite *suite)
{
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures != 0;
}

#endif
