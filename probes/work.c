#include "probes/work.h"

#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <time.h>

static const double sleep_between_polls_s = 200e-6;

static int order, rows;
static double sleep_s;
static double *left, *right, *product;

const char *prepare_work(int matrix_order, double seconds)
{
    order = matrix_order;
    sleep_s = seconds;
    if (sleep_s > 0)
        return NULL;
    if (order < job.ranks)
        return "--work is less than one row for each rank";
    /* The same in all ranks, so that none waits for another. */
    rows = order / job.ranks;
    if (!fits_memory(((double)order + 2.0 * rows) * order * sizeof(double)))
        return "the matrices would take over half of a node's memory";
    left = allocate((size_t)rows * order, sizeof(double));
    product = allocate((size_t)rows * order, sizeof(double));
    right = allocate((size_t)order * order, sizeof(double));
    for (size_t i = 0; i < (size_t)order * order; i++)
        left[i % ((size_t)rows * order)] = right[i] = 1 + (double)(i % 7);
    return NULL;
}

/* One copy of the code serves all phases: its alignment alone can change its speed. */
__attribute__((noinline)) static void multiply_row(size_t row)
{
    double *result = product + row * order;
    for (size_t k = 0; k < (size_t)order; k++) {
        const double factor = left[row * order + k], *other = right + k * order;
#pragma omp simd
        for (int column = 0; column < order; column++)
            result[column] += factor * other[column];
    }
}

static void sleep_until(double moment)
{
    const struct timespec time = {(time_t)moment, (long)(1e9 * (moment - floor(moment)))};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
        continue;
}

/* Returns the time that it took. */
static double poll_once(struct operation *operation)
{
    if (!operation || operation->pending == 0)
        return 0;
    const double begin = now();
    MPI_Status statuses[MOST_REQUESTS];
    int done;
    if (operation->pending == 1)
        MPI_Test(operation->requests, &done, statuses);
    else
        MPI_Testall(operation->pending, operation->requests, &done, statuses);
    if (done)
        operation->pending = 0;
    return now() - begin;
}

/* These two return the time spent polling. A poll delays the end of a sleep as it would work. */
static double sleep_share(struct operation *polled)
{
    const double end = now() + sleep_s;
    double polling_s = 0;
    while (polled && polled->pending > 0 && now() + sleep_between_polls_s < end + polling_s) {
        sleep_until(now() + sleep_between_polls_s);
        polling_s += poll_once(polled);
    }
    sleep_until(end + polling_s);
    return polling_s;
}

/* The schedules are written out, because OpenMP's cannot leave one thread of a team out. */
static double multiply_share(const struct team *team, long worker, atomic_long *next_row,
                             struct operation *polled)
{
    double polling_s = 0;
    const long end = team->dynamic ? rows : (worker + 1) * rows / team->workers;
    long row = team->dynamic ? (*next_row)++ : worker * rows / team->workers;
    for (; row < end; row = team->dynamic ? (*next_row)++ : row + 1) {
        multiply_row(row);
        polling_s += poll_once(polled);
    }
    return polling_s;
}

struct work_time work(const struct team *team, enum duty duty, struct operation *operation)
{
    double longest_s = 0, polling_s = 0;
    atomic_long next_row = 0;
#pragma omp parallel num_threads(team->workers + team->master_rests) reduction(max : longest_s) reduction(+ : polling_s)
    {
        const bool is_master = omp_get_thread_num() == 0;
        const int worker = omp_get_thread_num() - team->master_rests;
        if (is_master && duty == DUTY_COMMUNICATE) {
            MPI_Status statuses[MOST_REQUESTS];
            start_operation(operation);
            MPI_Waitall(operation->pending, operation->requests, statuses);
        }
        if (worker >= 0) {
            struct operation *polled = is_master && duty == DUTY_POLL ? operation : NULL;
            const double begin = now();
            polling_s =
                sleep_s > 0 ? sleep_share(polled) : multiply_share(team, worker, &next_row, polled);
            longest_s = now() - begin - polling_s;
        }
    }
    return (struct work_time){longest_s, polling_s};
}
