/* Steps of about 1 ms, most of it in `diffuse`, which is the same on all ranks.
 *
 *   mpiexec -n 2 ./react [STEPS [TIMES]]
 *
 * The last rank does TIMES as much work as the others in the lesser function, `chemistry`. Both
 * are chains of dependent operations, whose speed hardly depends on the core or its neighbours.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { DIFFUSION_ROUNDS = 320000, CHEMISTRY_ROUNDS = 40000 };

__attribute__((noinline)) static double diffuse(double heat)
{
    for (int round = 0; round < DIFFUSION_ROUNDS; round++)
        heat = 0.999 * heat + 0.001;
    return heat;
}

__attribute__((noinline)) static double chemistry(double heat, long times)
{
    for (long round = 0; round < times * CHEMISTRY_ROUNDS; round++)
        heat = 0.998 * heat + 0.003;
    return heat;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
    const long times = argc > 2 && rank == ranks - 1 ? strtol(argv[2], NULL, 10) : 1;

    double heat = 0, in_diffuse = 0, in_chemistry = 0;
    for (long step = 0; step < steps; step++) {
        const double start = MPI_Wtime();
        heat = diffuse(heat);
        const double middle = MPI_Wtime();
        heat = chemistry(heat, times);
        in_diffuse += middle - start;
        in_chemistry += MPI_Wtime() - middle;
        MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    printf("rank %d: %.4f s in diffuse, %.4f s in chemistry\n", rank, in_diffuse, in_chemistry);
    MPI_Finalize();
    return 0;
}
