/* Planted hybrid cases on three threads. Each rank prints what it measured itself, as JSON.
 * Usage: hybrid overlap|plain|uneven|even|serial|slow_rank|pause|pause_inside|many|killed */
#include "work.h"

#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 3, STEPS = 4, TRANSFER_MS = 60 };

static int rank;
static MPI_Op slow_sum;
static double hidden_s, imbalance_s, serial_s, transfer_s, work_s;

/* It makes the transfer last, without a core and without anybody being late. */
static void add_slowly(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    sleep_ms(TRANSFER_MS);
    *(double *)out = fmax(*(double *)in, *(double *)out);
}

/* The ranks share a clock, so the result is the last arrival, where the transfer begins. */
static struct span transfer(void)
{
    struct span span = {now(), 0};
    MPI_Allreduce(MPI_IN_PLACE, &span.begin, 1, MPI_DOUBLE, slow_sum, MPI_COMM_WORLD);
    span.end = now();
    transfer_s += span.end - span.begin;
    return span;
}

static struct span work(int milliseconds)
{
    struct span span = sleep_ms(milliseconds);
#pragma omp atomic
    work_s += (span.end - span.begin) / THREADS;
    return span;
}

/* One worker covers two thirds of the transfer, and the other outlasts it. */
static void overlap(void)
{
    struct span spans[THREADS];
#pragma omp parallel num_threads(THREADS) /* site: overlap */
    {
        int thread = omp_get_thread_num();
        spans[thread] = thread == 0 ? transfer() : work(40 * thread);
    }
    for (int thread = 1; thread < THREADS; thread++)
        hidden_s += fmax(0, fmin(spans[thread].end, spans[0].end) -
                                fmax(spans[thread].begin, spans[0].begin)) /
                    THREADS;
}

/* Copies of it would be merged again, and lose their line. */
__attribute__((noinline)) static void parallel_work(int first_ms, int others_ms)
{
    struct span spans[THREADS];
#pragma omp parallel num_threads(THREADS) /* site: work */
    spans[omp_get_thread_num()] = work(omp_get_thread_num() == 1 ? first_ms : others_ms);
    for (int thread = 0; thread < THREADS; thread++)
        imbalance_s += fmax(0, spans[1].end - spans[thread].end) / THREADS;
}

/* A team that begins in a pause works on after it, and a team within the pause is left out. */
static void pause_recording(void)
{
    MPI_Pcontrol(0);
#pragma omp parallel num_threads(THREADS)
    sleep_ms(1);
#pragma omp parallel num_threads(THREADS) /* site: resumed */
    {
#pragma omp barrier
#pragma omp master
        MPI_Pcontrol(1);
#pragma omp barrier
        work(50);
    }
}

/* The workers finish during the pause, and idle through the serial code after it. */
static void pause_inside(void)
{
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp barrier
#pragma omp master
        MPI_Pcontrol(0);
#pragma omp barrier
    }
    MPI_Pcontrol(1);
    work(100);
}

/* Enough to fill the rings several times. */
static void many(void)
{
    for (int region = 0; region < 1500; region++) {
#pragma omp parallel num_threads(THREADS) /* site: many */
        {
#pragma omp task
            now();
        }
    }
}

static void killed(void)
{
    parallel_work(1, 1);
#pragma omp parallel num_threads(THREADS) /* site: killed */
    {
#pragma omp barrier
        if (omp_get_thread_num() == 1) {
            sleep_ms(300);
            MPI_Barrier(MPI_COMM_SELF);
            raise(SIGKILL);
        }
        if (omp_get_thread_num() == 0)
            sleep_ms(60000);
    }
}

static void step(const char *name)
{
    if (strcmp(name, "overlap") == 0) {
        overlap();
    } else if (strcmp(name, "plain") == 0) {
        parallel_work(40, 40);
        transfer();
    } else if (strcmp(name, "uneven") == 0) {
        parallel_work(100, 10);
    } else if (strcmp(name, "even") == 0) {
        parallel_work(150, 150);
    } else if (strcmp(name, "serial") == 0) {
        struct span span = work(80);
        serial_s += (span.end - span.begin) * (THREADS - 1) / THREADS;
        parallel_work(20, 20);
    } else if (strcmp(name, "slow_rank") == 0) {
        parallel_work(rank == 1 ? 100 : 20, 20);
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (strcmp(name, "pause") == 0) {
        pause_recording();
    } else if (strcmp(name, "pause_inside") == 0) {
        pause_inside();
    } else if (strcmp(name, "many") == 0) {
        many();
    } else if (strcmp(name, "killed") == 0) {
        killed();
    }
}

int main(int argc, char **argv)
{
    /* The runtime and its threads are there before MPI. */
    int level = 0;
#pragma omp parallel num_threads(THREADS) reduction(+ : level)
    level++;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Op_create(add_slowly, 1, &slow_sum);
    for (int count = 0; count < STEPS; count++)
        step(argv[1]);
    printf("{\"rank\": %d, \"hidden_s\": %f, \"imbalance_s\": %f, \"serial_s\": %f, "
           "\"transfer_s\": %f, \"work_s\": %f}\n",
           rank, hidden_s, imbalance_s, serial_s, transfer_s, work_s);
    MPI_Op_free(&slow_sum);
    MPI_Finalize();
    return 0;
}
