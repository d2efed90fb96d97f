/* Prints which of some functions it finds, by a weak import and by dlsym. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdio.h>

#define SHOW(name)                                                                                 \
    extern int name(void) __attribute__((weak));                                                   \
    printf("%s %d %d\n", #name, name != NULL, dlsym(RTLD_DEFAULT, #name) != NULL)

int main(void)
{
    SHOW(MPI_Init);
    SHOW(MPI_Allreduce_c);
    SHOW(MPI_Barrier_init);
    SHOW(MPI_Buffer_flush);
    return 0;
}
