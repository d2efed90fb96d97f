/* A test program is a list of scenarios, of which its argument chooses one. */
#ifndef TLOG_TESTS_SCENARIOS_H
#define TLOG_TESTS_SCENARIOS_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }
#define CHECK(condition) check(condition, #condition, __LINE__)
#define RUN(scenarios, level)                                                                      \
    run_scenario(argv, scenarios, sizeof(scenarios) / sizeof *(scenarios), level)

struct scenario {
    const char *name;
    void (*run)(void);
};

static int rank, size;

static inline void check(int holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s does not hold\n", line, condition);
        exit(1);
    }
}

static inline int run_scenario(char **argv, const struct scenario *scenarios, size_t count,
                               int level)
{
    size_t chosen = 0;
    while (chosen < count && strcmp(argv[1], scenarios[chosen].name) != 0)
        chosen++;
    CHECK(chosen < count);
    int provided;
    MPI_Init_thread(NULL, NULL, level, &provided);
    CHECK(provided >= level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    scenarios[chosen].run();
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}

#endif
