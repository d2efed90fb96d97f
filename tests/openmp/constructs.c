/* In each scenario, a thread waits in one construct for another that works, or works inside one.
 * It prints each scenario's name, the seconds that all threads worked, and a checksum. */
#include "work.h"

#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <tlog.h>

enum { LONG_MS = 100 };

static double worked_s;
static long sum;

static void work(int milliseconds)
{
    struct span span = sleep_ms(milliseconds);
#pragma omp atomic
    worked_s += span.end - span.begin;
#pragma omp atomic
    sum += milliseconds;
}

static void work_if(int condition)
{
    work(condition ? LONG_MS : 1);
}

static void await(const int *flag)
{
    for (int is_set = 0; !is_set;) {
        struct span span = sleep_ms(1);
#pragma omp atomic
        worked_s += span.end - span.begin;
        is_set = __atomic_load_n(flag, __ATOMIC_ACQUIRE);
    }
}

static void master_waits(void)
{
#pragma omp parallel
    work_if(omp_get_thread_num() == 1);
}

static void worker_waits(void)
{
#pragma omp parallel
    work_if(omp_get_thread_num() == 0);
}

static void barrier(void)
{
#pragma omp parallel
    {
        work_if(omp_get_thread_num() == 0);
#pragma omp barrier
        work(1);
    }
}

static void loop_end(void)
{
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (int index = 0; index < 4; index++)
            work_if(index == 0);
        work(1);
    }
}

static void combined_loops(void)
{
#pragma omp parallel for schedule(dynamic, 2)
    for (int index = 3; index < 20; index += 3)
        work(index == 3 ? LONG_MS : index / 6);
#pragma omp parallel for schedule(guided)
    for (int index = 0; index < 4; index++)
        work(index);
#pragma omp parallel for schedule(runtime)
    for (int index = 0; index < 4; index++)
        work(index);
}

static void sections(void)
{
#pragma omp parallel sections
    {
#pragma omp section
        work(LONG_MS);
#pragma omp section
        work(1);
    }
}

static void single_copy(void)
{
#pragma omp parallel
    {
        int value = 0;
#pragma omp single copyprivate(value)
        {
            work(LONG_MS);
            value = 2;
        }
        work(value);
    }
}

static void cancellable(void)
{
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (int index = 0; index < 2; index++)
            work_if(index == 0);
        work_if(omp_get_thread_num() == 1);
#pragma omp barrier
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
        work(7);
    }
}

static void critical(void)
{
#pragma omp parallel
    {
#pragma omp critical(named)
        work(LONG_MS);
        work(1);
    }
}

static void ordered(void)
{
#pragma omp parallel for ordered schedule(static, 1)
    for (int index = 0; index < 4; index++) {
#pragma omp ordered
        work_if(index == 0);
    }
}

/* A test that fails is no wait. */
static void lock(void)
{
    omp_lock_t held;
    omp_init_lock(&held);
#pragma omp parallel
    {
        if (omp_get_thread_num() == 0)
            omp_set_lock(&held);
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
            work(2 * LONG_MS);
        } else if (!omp_test_lock(&held)) {
            work(LONG_MS);
            omp_set_lock(&held);
        }
        omp_unset_lock(&held);
    }
    omp_destroy_lock(&held);
}

static void tasks_in_last_barrier(void)
{
#pragma omp parallel
#pragma omp single nowait
    for (int index = 0; index < 4; index++) {
#pragma omp task firstprivate(index)
        work(LONG_MS / 2 + index);
    }
}

static void untied_tasks(void)
{
#pragma omp parallel
    {
#pragma omp single
        for (int index = 0; index < 2; index++) {
#pragma omp task untied
            {
                work(LONG_MS / 2);
#pragma omp taskyield
                work(LONG_MS / 2);
            }
        }
        work_if(omp_get_thread_num() == 0);
    }
}

/* The first thread takes the task, so the worker has to wait for it. That thread enters the
 * barrier only when the task exists: libomp can miss waking one that is falling asleep there. */
static void wait_for_task(int by_dependence)
{
    int created = 0, started = 0, result = 0;
#pragma omp parallel
#pragma omp for schedule(static, 1)
    for (int thread = 0; thread < 2; thread++) {
        if (thread == 0) {
            await(&created);
            continue;
        }
#pragma omp task shared(started, result) depend(out : result)
        {
            __atomic_store_n(&started, 1, __ATOMIC_RELEASE);
            work(LONG_MS);
            result = LONG_MS;
        }
        __atomic_store_n(&created, 1, __ATOMIC_RELEASE);
        await(&started);
        if (by_dependence) {
#pragma omp task if (0) shared(result) depend(in : result)
            work(result);
        } else {
#pragma omp taskwait
        }
        work(result);
    }
}

static void taskwait(void)
{
    wait_for_task(0);
}

static void dependence(void)
{
    wait_for_task(1);
}

static void taskloop(void)
{
    long total = 0;
#pragma omp parallel
#pragma omp single
#pragma omp taskloop num_tasks(3) reduction(+ : total)
    for (int index = 0; index < 3; index++) {
        work_if(index > 0);
        total += index + 1;
    }
    sum += total;
}

static void task_reduction(void)
{
    long total = 0;
#pragma omp parallel reduction(task, + : total)
    {
        int thread = omp_get_thread_num();
#pragma omp task in_reduction(+ : total)
        {
            work_if(thread == 0);
            total += 5;
        }
    }
    sum += total;
}

static void descend(int depth)
{
    if (depth == 0) {
        work(LONG_MS);
        return;
    }
#pragma omp task
    descend(depth - 1);
#pragma omp taskwait
}

/* Deeper than the recorder follows. A team of one runs all tasks itself. */
static void deep_tasks(void)
{
#pragma omp parallel num_threads(1)
    descend(100);
}

static void nested(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel
    {
        int outer = omp_get_thread_num();
#pragma omp parallel
        work_if(outer == 1 && omp_get_thread_num() == 1);
    }
    omp_set_max_active_levels(1);
}

static void body_of_old_region(void *data)
{
    work_if(omp_get_thread_num() == *(int *)data);
}

/* What GCC made of a region before version 4.9. */
static void old_interface(void)
{
    void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
    void GOMP_parallel_end(void);
    int slow = 1;
    GOMP_parallel_start(body_of_old_region, &slow, 2);
    body_of_old_region(&slow);
    GOMP_parallel_end();
}

static void free_locks(void)
{
#pragma omp parallel num_threads(1)
    for (int index = 0; index < 20000; index++) {
#pragma omp critical
        sum++;
    }
}

static void run(const char *name, void (*scenario)(void))
{
    worked_s = 0;
    sum = 0;
    tlog_begin(name);
    scenario();
    tlog_end(name);
    printf("%s %f %ld\n", name, worked_s, sum);
}

#define RUN(scenario) run(#scenario, scenario)

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    omp_set_num_threads(2);
    RUN(master_waits);
    RUN(worker_waits);
    RUN(barrier);
    RUN(loop_end);
    RUN(combined_loops);
    RUN(sections);
    RUN(single_copy);
    RUN(cancellable);
    RUN(critical);
    RUN(ordered);
    RUN(lock);
    RUN(tasks_in_last_barrier);
    RUN(untied_tasks);
    RUN(taskwait);
    RUN(dependence);
    RUN(taskloop);
    RUN(task_reduction);
    RUN(deep_tasks);
    RUN(old_interface);
    RUN(free_locks);
    RUN(nested);
    MPI_Finalize();
    return 0;
}
