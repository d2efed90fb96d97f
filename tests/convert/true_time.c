/* true_time ROUNDS PAUSE_US [die]: passes messages round a ring. Each round also has a call whose
 * true time goes to the file truth.RANK: the cycle counter, which libfaketime leaves alone. */
#define _GNU_SOURCE
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static uint64_t cycles(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
#else
    uint64_t value;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(value));
    return value;
#endif
}

/* Only the last of a few calls counts, since the first ones warm the caches. */
static void write_truth(FILE *truth)
{
    uint64_t before = 0;
    uint64_t after = 0;
    for (int call = 0; call < 3; call++) {
        before = cycles();
        MPI_Barrier(MPI_COMM_SELF);
        after = cycles();
    }
    fprintf(truth, "%" PRIu64 " %" PRIu64 "\n", before, after);
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    char name[32];
    snprintf(name, sizeof name, "truth.%d", rank);
    FILE *truth = fopen(name, "w");
    if (!truth)
        return 1;
    for (int round = 0; round < strtol(argv[1], NULL, 10); round++) {
        int distance = 1 + round * 7 % (size - 1);
        int value = rank;
        MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + distance) % size, round,
                             (rank + size - distance) % size, round, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        for (int call = 0; argc > 3 && call < 3; call++)
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        write_truth(truth);
        usleep((useconds_t)strtol(argv[2], NULL, 10));
    }
    fclose(truth);
    if (argc > 3) {
        MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        _exit(3);
    }
    MPI_Finalize();
    return 0;
}
