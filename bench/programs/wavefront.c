/* A sweep over a square grid of ranks, as in a transport solver: each rank needs the faces of the
 * ranks above it and to its left before it can start on a plane.
 *
 *   mpiexec -n 16 ./wavefront [STEPS [SLOW_RANK]]
 *
 * The slow rank, by default the second on the diagonal, also runs `scatter_neutrons`. The waits
 * that this causes reach ranks that never talk to it. `transport` sleeps, so that the ranks need no
 * core each.
 */
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

enum { PLANES = 6, FACE_CELLS = 512, TRANSPORT_NS = 1000000, SCATTER_ROUNDS = 1200000 };

static double faces[2][FACE_CELLS];

__attribute__((noinline)) static void transport(void)
{
    nanosleep(&(struct timespec){.tv_nsec = TRANSPORT_NS}, NULL);
}

__attribute__((noinline)) static void scatter_neutrons(void)
{
    double flux = faces[0][0];
    for (int round = 0; round < SCATTER_ROUNDS; round++)
        flux = 0.999 * flux + 0.001;
    faces[0][0] = flux;
}

__attribute__((noinline)) static void sweep(MPI_Comm grid, int is_slow)
{
    int before[2], after[2];
    for (int axis = 0; axis < 2; axis++)
        MPI_Cart_shift(grid, axis, 1, &before[axis], &after[axis]);
    for (int plane = 0; plane < PLANES; plane++) {
        for (int axis = 0; axis < 2; axis++)
            MPI_Recv(faces[axis], FACE_CELLS, MPI_DOUBLE, before[axis], plane, grid,
                     MPI_STATUS_IGNORE);
        transport();
        if (is_slow)
            scatter_neutrons();
        for (int axis = 0; axis < 2; axis++)
            MPI_Send(faces[axis], FACE_CELLS, MPI_DOUBLE, after[axis], plane, grid);
    }
}

int main(int argc, char **argv)
{
    int rank, ranks, sides[2] = {0, 0};
    MPI_Comm grid;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, sides);
    MPI_Cart_create(MPI_COMM_WORLD, 2, sides, (int[]){0, 0}, 0, &grid);
    const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 40;
    const long slow_rank = argc > 2 ? strtol(argv[2], NULL, 10) : sides[1] + 1;

    for (long step = 0; step < steps; step++) {
        sweep(grid, rank == slow_rank);
        double residual = faces[0][0];
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, grid);
    }
    MPI_Comm_free(&grid);
    MPI_Finalize();
    return 0;
}
