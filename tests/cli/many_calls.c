/* many_calls SEED STEPS: all ranks draw the same random steps. Most need no other rank, so that
 * millions of events come quickly on a busy machine too. With -DREGIONS, some of the work is
 * marked. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef REGIONS
#include <tlog.h>
#else
#define tlog_begin(name) ((void)(name))
#define tlog_end(name) ((void)(name))
#endif

enum { most_items = 64, shared_steps = 60 };

static void exchange(int to, int from, int items, int tag)
{
    int sent[most_items] = {0}, received[most_items];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(received, items, MPI_INT, from, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(sent, items, MPI_INT, to, tag, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    unsigned seed = (unsigned)strtoul(argv[1], NULL, 10);
    const int steps = (int)strtol(argv[2], NULL, 10);
    for (int step = 0; step < steps; ++step) {
        const int items = rand_r(&seed) % most_items, tag = rand_r(&seed) % 4;
        if (rand_r(&seed) % steps >= shared_steps) {
            exchange(rank, rank, items, tag);
            continue;
        }
        int values[most_items] = {0}, sums[most_items];
        const int chosen = rand_r(&seed) % size, kind = rand_r(&seed) % 3;
        const char *work = tag % 2 ? "odd work" : "even work";
        tlog_begin("shared step");
        tlog_begin(work);
        if (rank == chosen)
            usleep(500);
        tlog_end(work);
        if (kind == 0)
            exchange((rank + 1) % size, (rank + size - 1) % size, items, tag);
        else if (kind == 1)
            MPI_Allreduce(values, sums, items, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        else
            MPI_Bcast(values, items, MPI_INT, chosen, MPI_COMM_WORLD);
        tlog_end("shared step");
    }
    MPI_Finalize();
    return 0;
}
