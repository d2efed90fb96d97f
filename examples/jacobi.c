/* Heat flow on a 2D grid that is cut into slabs of rows, solved in four ways with equal results.
 *
 *   blocking     exchanges the halos, then computes: nothing can be hidden
 *   overlapped   computes the inner rows while the halos travel, if the MPI library moves them
 *   temporal     exchanges deeper halos less often, and computes some rows twice
 *   unbalanced   is blocking, but rank 1 has three times the rows of any other: the rest wait
 *
 * It knows nothing of tlog:  mpiexec -n 2 tlog run ./jacobi --variant unbalanced */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum variant { BLOCKING, OVERLAPPED, TEMPORAL, UNBALANCED, VARIANTS };
static const char *const variant_names[] = {"blocking", "overlapped", "temporal", "unbalanced"};

enum { TAG_UP, TAG_DOWN };

struct options {
    int variant;
    int rows, columns, steps;
    int depth; /* rows of a halo, and steps between two exchanges */
};

struct slab {
    int first, rows; /* this rank's share of the grid */
    int columns, depth;
    int above, below; /* neighbouring ranks */
    double *now, *next;
};

/* Rows below 0 and from slab->rows on are halos. */
static double *row(const struct slab *slab, double *grid, int index)
{
    return grid + (size_t)(index + slab->depth) * slab->columns;
}

static void relax(const struct slab *slab, int from, int to)
{
    const int n = slab->columns;
    for (int i = from; i < to; i++) {
        const double *in = row(slab, slab->now, i);
        double *out = row(slab, slab->next, i);
        for (int j = 1; j < n - 1; j++)
            out[j] = 0.25 * (in[j - n] + in[j + n] + in[j - 1] + in[j + 1]);
    }
}

static void swap_grids(struct slab *slab)
{
    double *old = slab->now;
    slab->now = slab->next;
    slab->next = old;
}

/* One exchange, then as many steps as the halos allow; each step spoils one halo row. */
static void exchange_then_compute(struct slab *s, int steps)
{
    const int count = s->depth * s->columns;
    MPI_Sendrecv(row(s, s->now, 0), count, MPI_DOUBLE, s->above, TAG_UP, row(s, s->now, s->rows),
                 count, MPI_DOUBLE, s->below, TAG_UP, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(row(s, s->now, s->rows - s->depth), count, MPI_DOUBLE, s->below, TAG_DOWN,
                 row(s, s->now, -s->depth), count, MPI_DOUBLE, s->above, TAG_DOWN, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int extra = steps - 1; extra >= 0; extra--) {
        relax(s, s->above == MPI_PROC_NULL ? 0 : -extra,
              s->rows + (s->below == MPI_PROC_NULL ? 0 : extra));
        swap_grids(s);
    }
}

static void compute_during_exchange(struct slab *s)
{
    const int n = s->columns;
    MPI_Comm all = MPI_COMM_WORLD;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(row(s, s->now, -1), n, MPI_DOUBLE, s->above, TAG_DOWN, all, &requests[0]);
    MPI_Irecv(row(s, s->now, s->rows), n, MPI_DOUBLE, s->below, TAG_UP, all, &requests[1]);
    MPI_Isend(row(s, s->now, 0), n, MPI_DOUBLE, s->above, TAG_UP, all, &requests[2]);
    MPI_Isend(row(s, s->now, s->rows - 1), n, MPI_DOUBLE, s->below, TAG_DOWN, all, &requests[3]);
    relax(s, 1, s->rows - 1);
    MPI_Waitall(4, requests, statuses);
    relax(s, 0, 1);
    relax(s, s->rows - 1, s->rows);
    swap_grids(s);
}

static int first_row(const struct options *options, int rank, int ranks)
{
    const int extra = options->variant == UNBALANCED && ranks > 1 ? 2 : 0;
    const int64_t shares_before = rank + (rank > 1 ? extra : 0);
    return (int)(options->rows * shares_before / (ranks + extra));
}

static void fill(struct slab *slab)
{
    const size_t cells = (size_t)(slab->rows + 2 * slab->depth) * slab->columns;
    slab->now = calloc(cells, sizeof(double));
    slab->next = calloc(cells, sizeof(double));
    if (!slab->now || !slab->next) {
        fprintf(stderr, "jacobi: no memory for %zu cells\n", 2 * cells);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int i = 0; i < slab->rows; i++)
        for (int j = 1; j < slab->columns - 1; j++)
            row(slab, slab->now, i)[j] = row(slab, slab->next, i)[j] =
                (7 * (slab->first + i) + 13 * j) % 100;
}

/* A sum of integers, which unlike one of doubles does not depend on how the grid is cut. */
static uint64_t checksum(const struct slab *slab)
{
    uint64_t mine = 0, all = 0;
    for (int i = 0; i < slab->rows; i++)
        for (int j = 0; j < slab->columns; j++) {
            uint64_t bits;
            memcpy(&bits, &row(slab, slab->now, i)[j], sizeof bits);
            mine += bits * (2 * ((uint64_t)(slab->first + i) * slab->columns + j) + 1);
        }
    MPI_Reduce(&mine, &all, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    return all;
}

static int parse(int argc, char **argv, struct options *options)
{
    for (int i = 1; i + 1 < argc; i += 2) {
        char *end;
        const long number = strtol(argv[i + 1], &end, 10);
        const int value = *end || number < 1 || number > 1 << 24 ? 0 : (int)number;
        if (!strcmp(argv[i], "--variant")) {
            options->variant = 0;
            while (options->variant < VARIANTS &&
                   strcmp(argv[i + 1], variant_names[options->variant]) != 0)
                options->variant++;
        } else if (!strcmp(argv[i], "--rows")) {
            options->rows = value;
        } else if (!strcmp(argv[i], "--columns")) {
            options->columns = value;
        } else if (!strcmp(argv[i], "--steps")) {
            options->steps = value;
        } else if (!strcmp(argv[i], "--depth")) {
            options->depth = value;
        } else {
            return 0;
        }
    }
    if (options->variant != TEMPORAL)
        options->depth = 1;
    return argc % 2 == 1 && options->variant < VARIANTS && options->columns >= 3 &&
           options->steps && options->depth && options->depth <= 64;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    struct options options = {BLOCKING, ranks > 12 ? 8 * ranks : 96, 32768, 200, 4};
    if (!parse(argc, argv, &options) || options.rows < (ranks + 2) * options.depth) {
        if (rank == 0)
            fprintf(stderr, "usage: jacobi [--variant blocking|overlapped|temporal|unbalanced]\n"
                            "              [--rows N] [--columns N] [--steps N] [--depth 1..64]\n"
                            "The grid needs (ranks + 2) * depth rows or more.\n");
        MPI_Finalize();
        return 2;
    }

    struct slab slab = {.first = first_row(&options, rank, ranks),
                        .columns = options.columns,
                        .depth = options.depth,
                        .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                        .below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL};
    slab.rows = first_row(&options, rank + 1, ranks) - slab.first;
    fill(&slab);

    const double start = MPI_Wtime();
    for (int left = options.steps; left > 0; left -= slab.depth) {
        if (options.variant == OVERLAPPED)
            compute_during_exchange(&slab);
        else
            exchange_then_compute(&slab, left < slab.depth ? left : slab.depth);
    }
    const uint64_t result = checksum(&slab);
    if (rank == 0)
        printf("%s: %d steps on %d x %d cells in %.3f s, checksum %016" PRIx64 "\n",
               variant_names[options.variant], options.steps, options.rows, options.columns,
               MPI_Wtime() - start, result);

    free(slab.now);
    free(slab.next);
    MPI_Finalize();
    return 0;
}
