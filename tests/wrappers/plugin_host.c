/* Knows nothing of MPI. It calls FUNCTION in LIBRARY for each such pair of arguments, and opens
 * the libraries privately, as Python does. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int index = 1; index + 1 < argc; index += 2) {
        void *library = dlopen(argv[index], RTLD_NOW | RTLD_LOCAL);
        void (*function)(void) = library ? (void (*)(void))dlsym(library, argv[index + 1]) : NULL;
        if (!function) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        function();
    }
    return 0;
}
