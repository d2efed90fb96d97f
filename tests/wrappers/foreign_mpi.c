/* An MPI of no kind that tlog knows, whose handles are wide; with PROGRAM, a program for it. */
#include <stdint.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Send(const void *data, int count, uint64_t type, int peer, int tag, uint64_t comm);

#define TYPE UINT64_C(0x1122334455667788)
#define COMM UINT64_C(0x8877665544332211)

#ifdef PROGRAM
int main(void)
{
    return MPI_Init(0, 0) + MPI_Send(0, 1, TYPE, 2, 3, COMM);
}
#else
int MPI_Init(int *argc, char ***argv)
{
    return argc || argv;
}

int MPI_Send(const void *data, int count, uint64_t type, int peer, int tag, uint64_t comm)
{
    return data || count != 1 || type != TYPE || peer != 2 || tag != 3 || comm != COMM;
}
#endif
