// A time loop whose hottest function, diffuse(), is even, while chemistry() has more cells on the
// last rank. Both lie between the same two MPI calls. Each change can really be made:
//
//     reactor STEPS [even-chemistry | fast-chemistry | fast-diffuse]
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { GRID_CELLS = 250000, FEW_REACTING = 40000, MANY_REACTING = 200000 };

static volatile double state = 1;

__attribute__((noinline)) static void diffuse(long cells)
{
    double value = state;
    for (long cell = 0; cell < cells; cell++)
        value = 0.999 * value + 0.001;
    state = value;
}

__attribute__((noinline)) static void chemistry(long cells)
{
    double value = state;
    for (long cell = 0; cell < cells; cell++)
        value = 0.998 * value + 0.002;
    state = value;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0, size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
    const char *change = argc > 2 ? argv[2] : "";

    long grid = GRID_CELLS, reacting = rank == size - 1 ? MANY_REACTING : FEW_REACTING;
    if (strcmp(change, "even-chemistry") == 0)
        reacting = FEW_REACTING + (MANY_REACTING - FEW_REACTING) / size;
    if (strcmp(change, "fast-chemistry") == 0)
        reacting /= 2;
    if (strcmp(change, "fast-diffuse") == 0)
        grid /= 2;

    for (long step = 0; step < steps; step++) {
        diffuse(grid);
        chemistry(reacting);
        double border = state;
        MPI_Sendrecv_replace(&border, 1, MPI_DOUBLE, (rank + 1) % size, 0, (rank + size - 1) % size,
                             0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        diffuse(grid / 8);
        MPI_Allreduce(MPI_IN_PLACE, &border, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
