/* Enters a region, and sets a mark, under each name on its command line. */
#include <mpi.h>
#include <tlog.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    tlog_initialize();
    for (int i = 1; i < argc; i++) {
        tlog_begin(argv[i]);
        MPI_Barrier(MPI_COMM_WORLD);
        tlog_mark(argv[i]);
        tlog_end(argv[i]);
    }
    tlog_finalize();
    MPI_Finalize();
    return 0;
}
