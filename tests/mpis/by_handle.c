/* Reaches the MPI library that it is given as Julia does: by dlsym on that library's handle. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

enum { MPICH_WORLD = 0x44000000, STANDARD_WORLD = 0x101 };

int main(int argc, char **argv)
{
    /* Bindings look at a library before they settle on it. */
    dlclose(dlopen(argv[argc - 1], RTLD_LAZY));
    void *mpi = dlopen(argv[argc - 1], RTLD_LAZY);
    uintptr_t world = (uintptr_t)dlsym(mpi, "ompi_mpi_comm_world");
    if (!world)
        world = strstr(argv[argc - 1], "libmpi_abi") ? STANDARD_WORLD : MPICH_WORLD;
    ((int (*)(void *, void *))dlsym(mpi, "MPI_Init"))(NULL, NULL);
    for (int step = 0; step < 10; step++)
        ((int (*)(uintptr_t))dlsym(mpi, "MPI_Barrier"))(world);
    return ((int (*)(void))dlsym(mpi, "MPI_Finalize"))();
}
