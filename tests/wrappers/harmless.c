#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "scenarios.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 300, SHORT_LIVED = 2000, SEVERAL_RINGS = 20000 };

static void barriers(int count)
{
    for (int index = 0; index < count; index++)
        MPI_Barrier(MPI_COMM_SELF);
}

static void *exchange(void *argument)
{
    MPI_Comm parent = *(MPI_Comm *)argument, comm;
    int out = 0, in;
    MPI_Comm_dup(parent, &comm);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Irecv(&in, 1, MPI_INT, 1 - rank, round, comm, &requests[0]);
        MPI_Isend(&out, 1, MPI_INT, 1 - rank, round, comm, &requests[1]);
        if (round % 2)
            MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    barriers(SEVERAL_RINGS / 4);
    MPI_Comm_free(&comm);
    return NULL;
}

static void threads(void)
{
    pthread_t workers[THREADS];
    MPI_Comm comms[THREADS];
    for (int index = 0; index < THREADS; index++) {
        MPI_Comm_dup(WORLD, &comms[index]);
        pthread_create(&workers[index], NULL, exchange, &comms[index]);
    }
    for (int index = 0; index < THREADS; index++)
        pthread_join(workers[index], NULL);
}

static void *complete(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

static void short_lived_threads(void)
{
    int value = 0, copy;
    for (int index = 0; index < SHORT_LIVED; index++) {
        MPI_Request request;
        pthread_t worker;
        MPI_Irecv(&copy, 1, MPI_INT, 0, index, MPI_COMM_SELF, &request);
        MPI_Send(&value, 1, MPI_INT, 0, index, MPI_COMM_SELF);
        pthread_create(&worker, NULL, complete, &request);
        pthread_join(worker, NULL);
    }
}

static void children(void)
{
    int status;
    barriers(10);
    pid_t child = fork();
    if (child == 0) {
        barriers(SEVERAL_RINGS);
        _exit(3);
    }
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 3);
    CHECK(WEXITSTATUS(system("exit 4")) == 4); // NOLINT(cert-env33-c)
    barriers(10);
}

static pthread_barrier_t barrier;

static void *send_and_stay(void *unused)
{
    for (int index = 0; index < 3; index++)
        MPI_Send(&rank, 1, MPI_INT, 1, 0, WORLD);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

/* The messages of the pause come from a thread that records nothing afterwards. */
static void paused_threads(void)
{
    pthread_t sender;
    int word;
    MPI_Pcontrol(0);
    if (rank == 0) {
        pthread_barrier_init(&barrier, NULL, 2);
        pthread_create(&sender, NULL, send_and_stay, NULL);
        pthread_barrier_wait(&barrier);
    }
    for (int index = 0; rank == 1 && index < 3; index++)
        MPI_Recv(&word, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Pcontrol(1);
    if (rank == 0)
        MPI_Send(&rank, 1, MPI_INT, 1, 0, WORLD);
    else
        MPI_Recv(&word, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void errors_return(void)
{
    int data[4] = {0};
    MPI_Request request;
    MPI_Comm comm;
    /* MPI_COMM_WORLD's errors stay fatal, which a query about a bad type would meet. */
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, comm) != MPI_SUCCESS);
    CHECK(MPI_Send(data, -1, MPI_INT, 0, 0, comm) != MPI_SUCCESS);
    CHECK(MPI_Isend(data, 1, MPI_INT, 99, 0, comm, &request) != MPI_SUCCESS);
    CHECK(MPI_Bcast(data, 1, MPI_INT, 99, comm) != MPI_SUCCESS);
    if (rank == 0)
        MPI_Send(data, 4, MPI_INT, 1, 1, comm);
    else
        CHECK(MPI_Recv(data, 1, MPI_INT, 0, 1, comm, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_Barrier(comm);
}

static void short_broadcast(void)
{
    int data[4] = {0};
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Bcast(data, rank == 0 ? 1 : 4, MPI_INT, 0, WORLD);
    MPI_Barrier(WORLD);
}

static jmp_buf escape;

static void jump_out(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
    longjmp(escape, 1);
}

static void jumping_handler(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (!setjmp(escape))
        MPI_Send(&rank, 1, MPI_INT, 99, 0, WORLD);
    barriers(3);
}

/* The program's file takes the number of the tracer's log. */
static void stolen_descriptor(void)
{
    int own = open("own", O_WRONLY | O_CREAT, 0600), taken = 0;
    for (int file = 3; file < 256; file++) {
        char link[64], target[4096] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", file);
        if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, "-0.log"))
            taken = dup2(own, file);
    }
    CHECK(taken > 0);
    barriers(SEVERAL_RINGS);
    struct stat status;
    CHECK(fstat(taken, &status) == 0 && status.st_size == 0);
}

static void busy(void)
{
    barriers(SEVERAL_RINGS * (rank == 0 ? 10 : 1));
    MPI_Barrier(WORLD);
}

static void file_size_limit(void)
{
    if (rank == 0)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){300000, 300000});
    for (int index = 0; index < 8 * SEVERAL_RINGS; index++) {
        errno = EDOM;
        MPI_Barrier(MPI_COMM_SELF);
        CHECK(errno == EDOM);
    }
    MPI_Barrier(WORLD);
}

static void folder_removed(void)
{
    if (rank == 0)
        CHECK(system("rm -r \"$TLOG_DIR\"") == 0); // NOLINT(cert-env33-c)
    busy();
}

static void signal_handlers(void)
{
    sigset_t mask;
    barriers(SEVERAL_RINGS);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < 32; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        printf("%d: %d %d\n", number, action.sa_handler != SIG_DFL, sigismember(&mask, number));
    }
}

static void spawn(void)
{
    MPI_Comm parent, other;
    MPI_Comm_get_parent(&parent);
    other = parent;
    char self[4096] = "";
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    if (parent == MPI_COMM_NULL)
        MPI_Comm_spawn(self, (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(threads),
                                                SCENARIO(short_lived_threads),
                                                SCENARIO(paused_threads),
                                                SCENARIO(children),
                                                SCENARIO(errors_return),
                                                SCENARIO(short_broadcast),
                                                SCENARIO(jumping_handler),
                                                SCENARIO(stolen_descriptor),
                                                SCENARIO(busy),
                                                SCENARIO(file_size_limit),
                                                SCENARIO(folder_removed),
                                                SCENARIO(signal_handlers),
                                                SCENARIO(spawn)};
    if (argc != 2)
        return 2;
    return RUN(scenarios, strstr(argv[1], "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
