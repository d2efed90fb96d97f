/* Three sums in each step, as three collectives or, with --merged, as one.
 *
 * A small collective costs latency and next to no bandwidth, so one with three numbers takes about
 * as long as one with a single number:  mpiexec -n 2 tlog run ./reductions [--merged] [STEPS] */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MASS, MOMENTUM, ENERGY, SUMS };
enum { PARTICLES = 64 };

/* Whole numbers, so that the order of a sum does not change it. */
static void local_sums(int rank, long step, double sums[SUMS])
{
    sums[MASS] = sums[MOMENTUM] = sums[ENERGY] = 0;
    for (int i = 0; i < PARTICLES; i++) {
        const double mass = 1 + (rank + i) % 3;
        const double speed = (double)((step + i) % 7) - 2;
        sums[MASS] += mass;
        sums[MOMENTUM] += mass * speed;
        sums[ENERGY] += mass * speed * speed;
    }
}

int main(int argc, char **argv)
{
    int rank, merged = 0;
    long steps = 50000;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i < argc && steps > 0; i++) {
        if (!strcmp(argv[i], "--merged"))
            merged = 1;
        else
            steps = strtol(argv[i], NULL, 10);
    }
    if (steps < 1) {
        if (rank == 0)
            fprintf(stderr, "usage: reductions [--merged] [STEPS]\n");
        MPI_Finalize();
        return 2;
    }

    double mine[SUMS], all[SUMS], total = 0;
    const double start = MPI_Wtime();
    for (long step = 0; step < steps; step++) {
        local_sums(rank, step, mine);
        if (merged) {
            MPI_Allreduce(mine, all, SUMS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        } else {
            MPI_Allreduce(&mine[MASS], &all[MASS], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
            MPI_Allreduce(&mine[MOMENTUM], &all[MOMENTUM], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
            MPI_Allreduce(&mine[ENERGY], &all[ENERGY], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
        total += all[MASS] + all[MOMENTUM] + all[ENERGY];
    }
    if (rank == 0)
        printf("%s: %ld steps in %.3f s, checksum %.0f\n", merged ? "merged" : "separate", steps,
               MPI_Wtime() - start, total);
    MPI_Finalize();
    return 0;
}
