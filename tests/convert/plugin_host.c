/* Makes a call of its own, then loads each plugin in turn, perhaps at the same address. */
#include <dlfcn.h>
#include <mpi.h>

__attribute__((noinline)) static int own_call(void)
{
    return MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS; /* site: host */
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int failures = own_call(); /* site: main */
    for (int index = 1; index < argc; index++) {
        int (*work)(void);
        void *plugin = dlopen(argv[index], RTLD_NOW);
        if (!plugin)
            return 1;
        *(void **)&work = dlsym(plugin, "work");
        failures += work();
        dlclose(plugin);
    }
    MPI_Finalize();
    return failures;
}
