/* Spends half a second of processor time, nearly all of it in libm. */
#include <math.h>
#include <mpi.h>
#include <time.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double sum = 0;
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 2;)
        for (int index = 0; index < 100000; index++)
            sum += exp(-index * 1e-6 * argc);
    MPI_Finalize();
    return sum < 0;
}
