/* Takes its arguments as steps: "mpi" starts MPI, "now:FILE" and "lazy:FILE" load a plugin
 * privately, and "run" runs all plugins so far. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    int (*plugins[16])(void);
    int count = 0, has_mpi = 0;
    for (int index = 1; index < argc; index++) {
        const char *step = argv[index];
        if (strcmp(step, "mpi") == 0) {
            has_mpi = MPI_Init(NULL, NULL) == MPI_SUCCESS;
        } else if (strcmp(step, "run") == 0) {
            for (int plugin = 0; plugin < count; plugin++)
                printf("%d\n", plugins[plugin]());
        } else {
            void *library = dlopen(strchr(step, ':') + 1, *step == 'n' ? RTLD_NOW : RTLD_LAZY);
            if (!library) {
                fprintf(stderr, "%s\n", dlerror());
                return 1;
            }
            plugins[count++] = (int (*)(void))dlsym(library, "count_threads");
        }
    }
    if (has_mpi)
        MPI_Finalize();
    return 0;
}
