/* Runs of like regions, between which the site, the size and the nesting change. It prints the line
 * and size of each outermost region that the trace should have. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { REGIONS = 12000, NO_SUCH_RANK = 99 };

static int choose(int choices)
{
    static unsigned state = 1;
    state = state * 1103515245 + 12345;
    return (int)(state >> 16) % choices;
}

static int members;

static void count_member(void)
{
#pragma omp atomic
    members++;
}

static void handle_in_parallel(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
#pragma omp parallel num_threads(2)
    count_member();
}

/* Returns the line of its directive. */
static int run_region(int kind, int threads)
{
    if (kind == 0) {
        omp_set_num_threads(threads);
#pragma omp parallel
        count_member();
        return __LINE__ - 2;
    }
    if (kind == 1) {
#pragma omp parallel num_threads(threads)
        {
#pragma omp barrier
            count_member();
        }
        return __LINE__ - 5;
    }
#pragma omp parallel num_threads(threads)
    {
#pragma omp parallel num_threads(1)
        count_member();
    }
    return __LINE__ - 5;
}

/* With "steady" nothing changes. The second half may have regions "nested", or "inside_mpi". */
int main(int argc, char **argv)
{
    int level, kind = 0, threads = 2;
    int nests = strcmp(argv[1], "nested") == 0, is_steady = strcmp(argv[1], "steady") == 0;
    MPI_Errhandler handler;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_create_errhandler(handle_in_parallel, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    for (int region = 0; region < REGIONS; region++) {
        int change = is_steady ? -1 : choose(16), is_late = region >= REGIONS / 2;
        kind = change == 0 ? choose(is_late && nests ? 3 : 2) : kind;
        threads = change == 1 ? 1 + choose(3) : threads;
        if (change == 2 && is_late && strcmp(argv[1], "inside_mpi") == 0)
            MPI_Send(NULL, 0, MPI_INT, NO_SUCH_RANK, 0, MPI_COMM_WORLD);
        members = 0;
        int line = run_region(kind, threads);
        printf("%d %d\n", line, members);
    }
    MPI_Errhandler_free(&handler);
    MPI_Finalize();
    return 0;
}
