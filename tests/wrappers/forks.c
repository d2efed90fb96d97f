/* Children that outlast some of their parent's calls, and then use MPI or tlog. */
#include "scenarios.h"

#include <signal.h>
#include <sys/wait.h>
#include <tlog.h>
#include <unistd.h>

enum { SEVERAL_RINGS = 50000 };

static pid_t child = -1;
static int go_ahead[2];

static void fork_and_hold_child(void)
{
    char word;
    CHECK(pipe(go_ahead) == 0);
    child = fork();
    if (child == 0) {
        alarm(30);
        CHECK(read(go_ahead[0], &word, 1) == 1);
    }
}

static void barriers_then_release_child(void)
{
    int status;
    for (int index = 0; index < SEVERAL_RINGS; index++)
        MPI_Barrier(MPI_COMM_SELF);
    CHECK(write(go_ahead[1], "x", 1) == 1);
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 3);
}

static void fork_on_error(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
    fork_and_hold_child();
}

/* The child returns through the wrapper. Only the ring's file has the parent's last calls. */
static void in_handler_then_killed(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(fork_on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Send(&rank, 1, MPI_INT, 77, 0, MPI_COMM_SELF);
    if (child == 0)
        _exit(3);
    barriers_then_release_child();
    raise(SIGKILL);
}

static void classic_child(void)
{
    tlog_initialize();
    fork_and_hold_child();
    if (child == 0) {
        for (int index = 0; index < SEVERAL_RINGS; index++)
            tlog_mark("child");
        tlog_flush();
        tlog_finalize();
        _exit(3);
    }
    barriers_then_release_child();
    CHECK(rank != 0 || access("trace.log", F_OK) != 0);
    tlog_finalize();
}

/* As an exit handler of the program's would. */
static void finalizing_child(void)
{
    fork_and_hold_child();
    if (child == 0) {
        MPI_Finalize();
        _exit(3);
    }
    barriers_then_release_child();
    MPI_Barrier(MPI_COMM_SELF);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(in_handler_then_killed), SCENARIO(classic_child), SCENARIO(finalizing_child)};
    if (argc != 2)
        return 2;
    return RUN(scenarios, MPI_THREAD_SINGLE);
}
