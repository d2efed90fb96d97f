// Inlined functions that have the same plain name, and under GCC no mangled one.
#include <mpi.h>

#define INLINED __attribute__((always_inline))

namespace
{

struct Fluid {
    INLINED static void update() { MPI_Barrier(MPI_COMM_WORLD); }
};

struct Solid {
    INLINED static void update() { MPI_Barrier(MPI_COMM_WORLD); }
};

} // namespace

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    Fluid::update();
    Solid::update();
    []() INLINED { MPI_Barrier(MPI_COMM_WORLD); }();
    []() INLINED { MPI_Barrier(MPI_COMM_WORLD); }();
    MPI_Finalize();
    return 0;
}
