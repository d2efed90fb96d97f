/* A batch of 2D FFTs, each as row transforms, an MPI_Alltoall transpose, and column transforms.
 *
 * plain      All threads compute, and idle while the master thread transposes.
 * pipelined  The master thread transposes one matrix while the others work on the next one's rows
 *            and the last one's columns. The schedule is dynamic, so the master joins in after.
 *
 * With C of computing and T of transfer on N threads, the time should fall from C + T to C + T/N:
 *     mpiexec -n 2 tlog run ./fft --variant pipelined --threads 4
 *
 * --size gives the rows and columns (512, a multiple of the ranks), --batch the matrices (16), and
 * --repeats the passes over them (10). With more --threads than cores, no times are printed.
 * The exit status is 1 if the result is wrong. */
#include "../probes/cores.h"
#include "arguments.h"

#include <complex.h>
#include <fftw3.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { CHUNK = 4 }; /* lines that a thread takes at a time */

static int rank, ranks, size = 512, batch = 16, repeats = 10, threads;
static int lines; /* this rank's rows of the input, and its columns of the result */
static fftw_plan plan;
static double complex *roots, *inputs, *results, *scratch;
static double complex *outgoing[2], *incoming[2]; /* for even and odd matrices */

static double complex *numbers(size_t count)
{
    return memset(allocated(fftw_alloc_complex(count)), 0, count * sizeof(double complex));
}

static double complex *line_of(double complex *matrices, int matrix, int line)
{
    return matrices + ((size_t)matrix * lines + line) * size;
}

/* exp(2 pi i (a b + c d) / size) */
static double complex wave(long a, long b, long c, long d)
{
    return roots[(a * b + c * d) % size];
}

/* A plane wave plus a spike transforms into a spike plus a plane wave. */
static double complex input_at(int matrix, int row, int column)
{
    const bool is_spike = row == (matrix + 3) % size && column == (matrix + 5) % size;
    return wave(row, matrix + 1, column, 2 * matrix + 7) / size + is_spike;
}

static double complex result_at(int matrix, int row, int column)
{
    const bool is_spike = row == (matrix + 1) % size && column == (2 * matrix + 7) % size;
    return conj(wave(row, matrix + 3, column, matrix + 5)) + (is_spike ? size : 0);
}

static void prepare(void)
{
    const size_t part = (size_t)lines * size;
    roots = numbers(size);
    inputs = numbers(part * batch);
    results = numbers(part * batch);
    scratch = numbers((size_t)size * threads);
    for (int parity = 0; parity < 2; parity++) {
        outgoing[parity] = numbers(part);
        incoming[parity] = numbers(part);
    }
    for (int i = 0; i < size; i++)
        roots[i] = cexp(2 * M_PI * I * i / size);
    plan = fftw_plan_dft_1d(size, inputs, scratch, FFTW_FORWARD, FFTW_ESTIMATE | FFTW_UNALIGNED);
#pragma omp parallel for num_threads(threads)
    for (int matrix = 0; matrix < batch; matrix++)
        for (int line = 0; line < lines; line++)
            for (int column = 0; column < size; column++)
                line_of(inputs, matrix, line)[column] =
                    input_at(matrix, rank * lines + line, column);
}

static void transform_row(int matrix, int line)
{
    double complex *row = scratch + (size_t)omp_get_thread_num() * size;
    fftw_execute_dft(plan, line_of(inputs, matrix, line), row);
    for (size_t peer = 0; peer < (size_t)ranks; peer++)
        memcpy(outgoing[matrix % 2] + (peer * lines + line) * lines, row + peer * lines,
               lines * sizeof *row);
}

static void transform_column(int matrix, int line)
{
    double complex *column = scratch + (size_t)omp_get_thread_num() * size;
    for (size_t row = 0; row < (size_t)size; row++)
        column[row] = incoming[matrix % 2][row * lines + line];
    fftw_execute_dft(plan, column, line_of(results, matrix, line));
}

/* Returns the time that it took. */
static double transpose(int matrix)
{
    const double begin = omp_get_wtime();
    MPI_Alltoall(outgoing[matrix % 2], lines * lines, MPI_C_DOUBLE_COMPLEX, incoming[matrix % 2],
                 lines * lines, MPI_C_DOUBLE_COMPLEX, MPI_COMM_WORLD);
    return omp_get_wtime() - begin;
}

static void plain(double *transfer)
{
#pragma omp parallel num_threads(threads)
    for (int matrix = 0; matrix < batch; matrix++) {
#pragma omp for schedule(static)
        for (int line = 0; line < lines; line++)
            transform_row(matrix, line);
#pragma omp master
        *transfer += transpose(matrix);
#pragma omp barrier
#pragma omp for schedule(static)
        for (int line = 0; line < lines; line++)
            transform_column(matrix, line);
    }
}

static void pipelined(double *transfer)
{
#pragma omp parallel num_threads(threads)
    for (int matrix = -1; matrix <= batch; matrix++) {
#pragma omp master
        if (matrix >= 0 && matrix < batch)
            *transfer += transpose(matrix);
#pragma omp for schedule(dynamic, CHUNK)
        for (int line = 0; line < lines; line++) {
            if (matrix + 1 < batch)
                transform_row(matrix + 1, line);
            if (matrix >= 1)
                transform_column(matrix - 1, line);
        }
    }
}

/* Also clears the results, so that the next variant cannot pass with them. */
static long wrong_results(void)
{
    long wrong = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : wrong)
    for (int matrix = 0; matrix < batch; matrix++)
        for (int line = 0; line < lines; line++)
            for (int row = 0; row < size; row++) {
                double complex *result = line_of(results, matrix, line) + row;
                const double complex error = *result - result_at(matrix, row, rank * lines + line);
                wrong += !(fabs(creal(error)) + fabs(cimag(error)) < 1e-9);
                *result = 0;
            }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return wrong;
}

static bool run(const char *name, void (*variant)(double *), bool timed)
{
    double transfer = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    const double begin = omp_get_wtime();
    for (int repeat = 0; repeat < repeats; repeat++)
        variant(&transfer);
    const double elapsed = omp_get_wtime() - begin;
    const long wrong = wrong_results();
    if (rank != 0)
        return wrong == 0;
    if (wrong > 0)
        printf("%-9s  %ld results are WRONG\n", name, wrong);
    else if (!timed)
        printf("%-9s  result correct\n", name);
    else
        printf("%-9s  result correct, %.4f s, of which %.4f s in MPI_Alltoall\n", name, elapsed,
               transfer);
    /* The transposes still follow one another, so a pipeline takes T at the least. */
    if (wrong == 0 && timed && variant == plain)
        printf("estimate   C + T/N = %.4f s, with N = %d\n",
               fmax(elapsed - transfer + transfer / threads, transfer), threads);
    return wrong == 0;
}

static const char *parse(int argc, char **argv)
{
    const char *variant = "both";
    for (int i = 1; i < argc; i += 2) {
        const char *option = argv[i], *value = i + 1 < argc ? argv[i + 1] : "";
        if (!strcmp(option, "--size"))
            size = count_argument(option, value, 1 << 15);
        else if (!strcmp(option, "--batch"))
            batch = count_argument(option, value, 1 << 20);
        else if (!strcmp(option, "--repeats"))
            repeats = count_argument(option, value, 1 << 20);
        else if (!strcmp(option, "--threads"))
            threads = count_argument(option, value, 1024);
        else if (!strcmp(option, "--variant") &&
                 (!strcmp(value, "plain") || !strcmp(value, "pipelined") || !strcmp(value, "both")))
            variant = value;
        else
            refuse("usage: fft [--variant plain|pipelined|both] [--size N] [--batch N] "
                   "[--repeats N] [--threads N]");
    }
    if (size % ranks != 0)
        refuse("--size %d is not a multiple of the %d ranks", size, ranks);
    lines = size / ranks;
    return variant;
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (level < MPI_THREAD_FUNNELED)
        refuse("this MPI library does not allow threads");
    const char *variant = parse(argc, argv);
    const int cores = count_cores().each_rank;
    if (threads == 0)
        threads = getenv("OMP_NUM_THREADS") ? omp_get_max_threads() : cores + (cores == 0);
    const bool timed = threads <= cores;
    if (rank == 0) {
        printf("%d x %d FFTs of %d x %d; ranks: %d, threads in each: %d\n", repeats, batch, size,
               size, ranks, threads);
        if (!timed)
            printf("There are more threads than cores, so times would mislead and are left out.\n");
        else if (ranks == 1)
            printf("With one rank the transpose is only a copy.\n");
        else if (threads == 1)
            printf("With one thread a rank, a pipeline has nothing to overlap.\n");
    }

    prepare();
    bool correct = true;
    if (strcmp(variant, "pipelined") != 0)
        correct &= run("plain", plain, timed);
    if (strcmp(variant, "plain") != 0)
        correct &= run("pipelined", pipelined, timed);
    fftw_destroy_plan(plan);
    MPI_Finalize();
    return !correct;
}
