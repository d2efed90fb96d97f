/* A serial library with its own stub of MPI, as MUMPS has. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv)
{
    puts("stub");
    return argc || argv;
}

void idle(void) {}

void solve(void)
{
    MPI_Init(NULL, NULL);
}
