/* Threads of rank 0 read words from the last rank's window, in two ways:
 *
 * direct   Each thread calls MPI itself, under MPI_THREAD_MULTIPLE, and contends for its locks.
 * offload  Each hands its reads to one communication thread through a ring, and is called back.
 *          That thread issues all that it finds, and completes the batch with one flush.
 *
 *     mpiexec -n 2 tlog run ./offload --variant direct --threads 8
 *
 * --threads lists the reading threads of each row (1,2,4,8), --reads gives the reads of each thread
 * (20000), and --ring the slots (256). With --local, rank 0 reads its own window, so one rank is
 * enough. Rows with more threads than cores need --oversubscribe. In the output, latency is the
 * time until a read's data is there, and overhead the time that issuing it takes from the reader.
 * The exit status is 1 if the data is wrong. */
#include "../probes/cores.h"
#include "arguments.h"
#include "ring.h"

#include <string.h>

enum { WORDS = 1 << 16, IN_FLIGHT = 16, LARGEST_BATCH = 64, SPINS_BEFORE_YIELD = 1000 };

static int rank, target, reads = 20000, capacity = 256;
static const char *variant = "both", *thread_counts = "1,2,4,8";
static bool oversubscribe, local;
static MPI_Win window;
static struct ring ring;
static atomic_int readers_left;

struct totals {
    double reading_s, issuing_s; /* summed over the readers */
    double elapsed_s;
    long wrong, ring_full, batches;
};

static uint64_t word_at(size_t offset)
{
    return (offset + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

static void idle(unsigned *spins)
{
    if (++*spins > SPINS_BEFORE_YIELD)
        sched_yield();
}

static void issue(const struct read *read)
{
    MPI_Get(read->into, 1, MPI_UINT64_T, target, (MPI_Aint)read->offset, 1, MPI_UINT64_T, window);
}

/* Returns the number of batches. */
static long communicate(void)
{
    long batches = 0;
    for (unsigned spins = 0; atomic_load(&readers_left) > 0; idle(&spins)) {
        struct read batch[LARGEST_BATCH];
        int count = 0;
        while (count < LARGEST_BATCH && ring_try_pop(&ring, &batch[count]))
            issue(&batch[count++]);
        if (count == 0)
            continue;
        MPI_Win_flush_local(target, window);
        for (int i = 0; i < count; i++)
            batch[i].done(batch[i].context);
        batches++;
        spins = 0;
    }
    return batches;
}

static void count_arrival(void *arrived)
{
    atomic_fetch_add_explicit((atomic_int *)arrived, 1, memory_order_release);
}

/* One thread's reads, `depth` at a time. */
static struct totals read_words(bool offloaded, int depth)
{
    struct totals own = {0};
    const size_t first = (size_t)omp_get_thread_num() * reads;
    const double begin = omp_get_wtime();
    for (int done = 0; done < reads; done += depth) {
        const int count = reads - done < depth ? reads - done : depth;
        uint64_t words[IN_FLIGHT] = {0};
        atomic_int arrived = 0;
        unsigned spins = 0;
        const double before = omp_get_wtime();
        for (int i = 0; i < count; i++) {
            const struct read read = {&words[i], (first + done + i) % WORDS, count_arrival,
                                      &arrived};
            if (!offloaded) {
                issue(&read);
            } else if (!ring_try_push(&ring, &read)) {
                own.ring_full++;
                while (!ring_try_push(&ring, &read))
                    idle(&spins);
            }
        }
        own.issuing_s += omp_get_wtime() - before;
        if (!offloaded)
            MPI_Win_flush_local(target, window);
        while (offloaded && atomic_load_explicit(&arrived, memory_order_acquire) < count)
            idle(&spins);
        for (int i = 0; i < count; i++)
            own.wrong += words[i] != word_at((first + done + i) % WORDS);
    }
    own.reading_s = omp_get_wtime() - begin;
    return own;
}

static struct totals run(bool offloaded, int readers, int depth)
{
    struct totals all = {0};
    atomic_store(&readers_left, readers);
#pragma omp parallel num_threads(readers + offloaded)
    {
        if (omp_get_num_threads() != readers + offloaded) {
            fprintf(stderr, "OpenMP gave too few threads; is OMP_THREAD_LIMIT set?\n");
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
#pragma omp barrier
        const double begin = omp_get_wtime();
        if (offloaded && omp_get_thread_num() == 0) {
            all.batches = communicate();
        } else {
            const struct totals own = read_words(offloaded, depth);
            atomic_fetch_sub(&readers_left, 1);
#pragma omp critical
            {
                all.reading_s += own.reading_s;
                all.issuing_s += own.issuing_s;
                all.wrong += own.wrong;
                all.ring_full += own.ring_full;
                if (omp_get_wtime() - begin > all.elapsed_s)
                    all.elapsed_s = omp_get_wtime() - begin;
            }
        }
    }
    return all;
}

/* Prints a row, and returns the number of wrong words. */
static long measure(bool offloaded, int readers, int cores)
{
    const int threads = readers + offloaded;
    printf("%-8s %7d", offloaded ? "offload" : "direct", readers);
    if (threads > cores && !oversubscribe) {
        printf("  skipped: needs %d cores and has %d; --oversubscribe runs it\n", threads, cores);
        return 0;
    }
    const struct totals single = run(offloaded, readers, 1),
                        many = run(offloaded, readers, IN_FLIGHT);
    const double count = (double)reads * readers;
    printf(" %11.3f %12.3f %12.0f", 1e6 * single.reading_s / count, 1e6 * many.issuing_s / count,
           count / many.elapsed_s);
    if (offloaded)
        printf(" %6.1f %10ld", count / (double)many.batches, many.ring_full);
    else
        printf(" %6s %10s", "-", "-");
    printf("  %s%s\n", single.wrong + many.wrong > 0 ? "WRONG" : "correct",
           threads > cores ? "; more threads than cores, so this times the scheduler" : "");
    return single.wrong + many.wrong;
}

/* Takes the first number off a list such as "1,2,4"; 0 at its end. */
static int next_count(const char **list)
{
    char word[16];
    const int length = (int)strcspn(*list, ",");
    if (**list == '\0')
        return 0;
    snprintf(word, sizeof word, "%.*s", length, *list);
    *list += length + ((*list)[length] == ',');
    return count_argument("--threads", word, 1024);
}

static void parse(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *option = argv[i], *value = i + 1 < argc ? argv[i + 1] : "";
        if (!strcmp(option, "--oversubscribe") || !strcmp(option, "--local")) {
            *(strcmp(option, "--local") ? &oversubscribe : &local) = true;
            continue;
        }
        if (!strcmp(option, "--reads"))
            reads = count_argument(option, value, 1 << 30);
        else if (!strcmp(option, "--ring"))
            capacity = count_argument(option, value, 1 << 20);
        else if (!strcmp(option, "--threads") && *value)
            thread_counts = value;
        else if (!strcmp(option, "--variant") &&
                 (!strcmp(value, "direct") || !strcmp(value, "offload") || !strcmp(value, "both")))
            variant = value;
        else
            refuse("usage: offload [--variant direct|offload|both] [--threads N,N,...] [--reads N] "
                   "[--ring SLOTS] [--oversubscribe] [--local]");
        i++;
    }
    for (const char *list = thread_counts; next_count(&list) > 0;)
        continue;
    if (capacity < 2)
        refuse("--ring takes at least 2 slots");
    if (target == 0 && !local)
        refuse("this needs two ranks; with --local, one rank reads its own window");
    target = local ? 0 : target;
}

static long measure_all(int cores)
{
    long wrong = 0;
    struct slot *slots = allocated(aligned_alloc(CACHE_LINE, capacity * sizeof *slots));
    ring_init(&ring, slots, capacity);
    printf("%d reads of 8 bytes a thread from rank %d. Latency is with 1 in flight, the rest with "
           "%d.\nvariant  threads  latency/us  overhead/us      reads/s  batch  ring full  data\n",
           reads, target, IN_FLIGHT);
    MPI_Win_lock_all(0, window);
    for (int offloaded = 0; offloaded < 2; offloaded++) {
        const char *list = strcmp(variant, offloaded ? "direct" : "offload") ? thread_counts : "";
        for (int readers; (readers = next_count(&list)) > 0;)
            wrong += measure(offloaded, readers, cores);
    }
    MPI_Win_unlock_all(window);
    free(slots);
    return wrong;
}

int main(int argc, char **argv)
{
    /* Alone, the offloading variant spares the library its locks. */
    int wanted = MPI_THREAD_MULTIPLE, level, ranks;
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], "offload"))
            wanted = MPI_THREAD_FUNNELED;
    MPI_Init_thread(&argc, &argv, wanted, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    target = ranks - 1;
    parse(argc, argv);
    if (level < wanted)
        refuse("this MPI library lacks the thread support that the variant needs");
    /* The other ranks of the host spin in a barrier, each on a core. */
    const struct cores cores = count_cores();
    const int left = cores.host >= cores.host_ranks ? cores.host - cores.host_ranks + 1 : 0;

    uint64_t *words;
    MPI_Win_allocate(WORDS * sizeof *words, sizeof *words, MPI_INFO_NULL, MPI_COMM_WORLD, &words,
                     &window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    for (size_t offset = 0; offset < WORDS; offset++)
        words[offset] = rank == target ? word_at(offset) : 0;
    MPI_Win_unlock(rank, window);
    MPI_Barrier(MPI_COMM_WORLD);
    const long wrong = rank == 0 ? measure_all(left < cores.own ? left : cores.own) : 0;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&window);
    MPI_Finalize();
    return wrong > 0;
}
