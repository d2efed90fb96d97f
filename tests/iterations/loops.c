// Programs with a known number of steps. Usage: loops SHAPE. A sleep stands in for computing.
#include <mpi.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline))

enum { STEPS = 40 };

static int rank, size;

static void work(long microseconds)
{
    nanosleep(&(struct timespec){0, 1000 * microseconds}, NULL);
}

KEEP static void reduce(void)
{
    double value = 1;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

KEEP static void shift(int distance)
{
    double out = 1, in;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_DOUBLE, (rank + size - distance) % size, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&out, 1, MPI_DOUBLE, (rank + distance) % size, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

KEEP static void halo(void)
{
    for (volatile int face = 0; face < 6; face++)
        shift(1);
}

KEEP static void solve(int rounds)
{
    reduce();
    for (int round = 0; round < rounds; round++) {
        halo();
        work(100);
        reduce();
    }
}

static int rounds_of(int step)
{
    return 3 + step * step % 7;
}

static void no_loop(void)
{
    for (volatile int input = 0; input < 20; input++)
        MPI_Bcast(&(int){0}, 1, MPI_INT, 0, MPI_COMM_SELF);
    work(100000);
    reduce();
    work(100000);
    reduce();
    work(100000);
    reduce();
}

static void one_call(void)
{
    for (int step = 0; step < STEPS; step++) {
        work(1000);
        reduce();
    }
}

static void faces_only(void)
{
    for (int step = 0; step < STEPS; step++) {
        work(3000);
        halo();
    }
}

static void residual_now_and_then(void)
{
    for (int step = 0; step < STEPS; step++) {
        halo();
        work(3000);
        if (step % 10 == 9)
            reduce();
    }
}

// As in molecular dynamics: a new neighbour list at uneven times replaces the first exchange.
KEEP static void dynamics_for(int steps)
{
    for (int step = 0; step < steps; step++) {
        if (step * step % 11 == 3) {
            shift(1);
            reduce();
        } else {
            halo();
        }
        work(1000);
        halo();
        if (step % 5 == 4)
            reduce();
    }
}

static void dynamics(void)
{
    dynamics_for(STEPS);
}

// The same without a second exchange, so that no call is in every step.
static void dynamics_one_exchange(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (step % 7 == 6) {
            shift(1);
            halo();
        } else {
            halo();
        }
        work(3000);
    }
}

// Each rank passes a plane on once it has computed it.
KEEP static void sweep(void)
{
    double face = 0;
    for (volatile int plane = 0; plane < 6; plane++) {
        MPI_Recv(&face, 1, MPI_DOUBLE, rank > 0 ? rank - 1 : MPI_PROC_NULL, plane, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        work(300);
        MPI_Send(&face, 1, MPI_DOUBLE, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, plane,
                 MPI_COMM_WORLD);
    }
}

static void wavefront(void)
{
    for (int step = 0; step < STEPS; step++) {
        sweep();
        reduce();
    }
}

KEEP static void command(int is_run)
{
    reduce();
    if (is_run)
        dynamics_for(STEPS / 2);
}

// An input script, of whose lines two start a run.
static void two_runs(void)
{
    for (volatile int line = 0; line < 12; line++) {
        reduce();
        command(line == 7 || line == 10);
    }
}

static void solver(void)
{
    for (int step = 0; step < STEPS; step++) {
        solve(rounds_of(step));
        reduce();
    }
}

static void solver_only(void)
{
    for (int step = 0; step < STEPS; step++)
        solve(6);
}

static void solver_in_place(void)
{
    for (int step = 0; step < STEPS; step++) {
        for (int round = 0;; round++) {
            halo();
            work(100);
            reduce();
            if (round == rounds_of(step))
                break;
            reduce();
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

// As in GMRES, only a restart computes the residual first. The test calls this a library.
KEEP static void library_solve(int restarts)
{
    for (volatile int cycle = 0; cycle <= restarts; cycle++) {
        if (cycle > 0)
            halo();
        solve(4);
    }
}

static void restarts(void)
{
    for (int step = 0; step < STEPS; step++) {
        // Only real work gets samples.
        for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 500;)
            for (volatile int spin = 0; spin < 20000; spin++)
                ;
        library_solve(rounds_of(step));
    }
}

static void polls(void)
{
    for (int step = 0; step < STEPS; step++) {
        MPI_Request request;
        work(rank == 0 ? 300 * rounds_of(step) : 0);
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        for (int done = 0; !done; work(50))
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

static void own_code(void)
{
    int item = 0;
    for (int step = 0; rank == 0 && step < STEPS; step++) {
        work(3000);
        for (int peer = 1; peer < size; peer++)
            MPI_Send(&item, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    }
    for (int step = 0; rank > 0 && step < STEPS; step++) {
        MPI_Recv(&item, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        work(1000);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {{"no_loop", no_loop},
                  {"one_call", one_call},
                  {"faces_only", faces_only},
                  {"residual_now_and_then", residual_now_and_then},
                  {"dynamics", dynamics},
                  {"dynamics_one_exchange", dynamics_one_exchange},
                  {"wavefront", wavefront},
                  {"two_runs", two_runs},
                  {"solver", solver},
                  {"solver_only", solver_only},
                  {"solver_in_place", solver_in_place},
                  {"restarts", restarts},
                  {"polls", polls},
                  {"own_code", own_code}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    for (size_t shape = 0; argc == 2 && shape < sizeof shapes / sizeof *shapes; shape++)
        if (strcmp(argv[1], shapes[shape].name) == 0)
            shapes[shape].run();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
