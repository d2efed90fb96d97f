#include "probes/probe.h"

#include "probes/protocol.h"

#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct job job;

static int over_ranks(int value, MPI_Op operation)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, operation, MPI_COMM_WORLD);
    return value;
}

static void describe_job(void)
{
    MPI_Comm host;
    int leader = job.rank, length;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Bcast(&leader, 1, MPI_INT, 0, host);
    MPI_Comm_free(&host);
    const int hosts = over_ranks(leader == job.rank, MPI_SUM);
    job.partner = hosts == 1 ? 1 : over_ranks(leader != 0 ? job.rank : job.ranks, MPI_MIN);
    const int most_ranks = over_ranks(job.cores.host_ranks, MPI_MAX);
    const int fewest_cores = over_ranks(job.cores.host, MPI_MIN);
    say("job %d %d %d %d %d", job.ranks, hosts, most_ranks, fewest_cores, job.cores.each_rank);

    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(library, &length);
    say("library %.*s", (int)strcspn(library, ",\n"), library);
}

bool start_probe(int *argc, char ***argv, int thread_level, int least_arguments)
{
    if (*argc <= least_arguments) {
        fprintf(stderr, "This program is for 'tlog bench' to launch.\n");
        exit(2);
    }
    int provided;
    MPI_Init_thread(argc, argv, thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    job.cores = count_cores();
    describe_job();
    return provided >= MPI_THREAD_FUNNELED;
}

int finish_probe(void)
{
    say("end");
    MPI_Barrier(MPI_COMM_WORLD); /* without it, MPI_Finalize can hang over TCP */
    MPI_Finalize();
    return 0;
}

void say(const char *format, ...)
{
    if (job.rank != 0)
        return;
    va_list values;
    va_start(values, format);
    fputs(PROBE_TAG, stdout);
    vprintf(format, values);
    va_end(values);
    putchar('\n');
    fflush(stdout);
}

/* Short lines, which a launcher does not split. */
void say_samples(const char *key, const double *samples, int count)
{
    for (int i = 0; i < count; i++)
        say("%s %.6g", key, samples[i]);
}

bool fits_memory(double bytes)
{
    const double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return over_ranks(bytes * job.cores.host_ranks <= memory / 2, MPI_LAND);
}

void *allocate(size_t count, size_t size)
{
    void *memory = NULL;
    if (posix_memalign(&memory, sysconf(_SC_PAGESIZE), count * size + 1) != 0) {
        fprintf(stderr, "tlog: rank %d cannot allocate %zu bytes\n", job.rank, count * size);
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    return memset(memory, 0, count * size);
}

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}
