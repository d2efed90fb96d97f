/* Calls from many stacks that look alike. Each call's tag spells the way to it: after a leading 1,
 * a 0 for each frame of `left` and a 1 for each of `right`, from the outermost. */
#include "scenarios.h"

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static void

static unsigned padding; /* the most bytes that a frame takes with alloca */
static void (*after_call)(void);

static unsigned choose(unsigned choices)
{
    static unsigned state = 1;
    state = state * 1103515245 + 12345;
    return (state >> 16) % choices;
}

FRAME communicate(int tag)
{
    MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, tag, NULL, 0, MPI_BYTE, 0, tag, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    if (after_call)
        after_call();
    __asm__ volatile("");
}

FRAME left(int levels, int way);
FRAME right(int levels, int way);

/* Both have frames of one size, so only their return addresses tell them apart. */
#define DESCEND(name, bit)                                                                         \
    FRAME name(int levels, int way)                                                                \
    {                                                                                              \
        volatile char *room = alloca(1 + (padding ? choose(padding) : 0));                         \
        way = 2 * way + (bit);                                                                     \
        if (levels == 1)                                                                           \
            communicate(way);                                                                      \
        else                                                                                       \
            (choose(2) ? right : left)(levels - 1, way);                                           \
        *room = 0;                                                                                 \
    }
DESCEND(left, 0)
DESCEND(right, 1)

static void wander(int calls, unsigned most_levels)
{
    for (int call = 0; call < calls; call++)
        (choose(2) ? right : left)(1 + (int)choose(most_levels), 1);
}

static void recursion(void)
{
    wander(3000, 5);
}

static void changing_frames(void)
{
    padding = 100;
    wander(3000, 5);
}

/* More stacks than the tracer has room for. */
static void many_stacks(void)
{
    padding = 4000;
    wander(16000, 4);
}

FRAME sink(int levels)
{
    if (levels > 0)
        sink(levels - 1);
    else
        wander(20, 3);
    __asm__ volatile("");
}

static void very_deep(void)
{
    sink(500);
}

static ucontext_t scheduler, *running;

static void yield(void)
{
    swapcontext(running, &scheduler);
}

static void coroutine(void)
{
    wander(40, 3);
    running = NULL;
}

/* Each stack ends below a page that cannot be read, and its place is then used for a smaller one.
 */
static void coroutines(void)
{
    enum { PAIR = 2, PAGES = 64 };
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), span = PAGES * page;
    char *area = mmap(NULL, PAIR * span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    after_call = yield;
    for (size_t round = 1; round <= 8; round++) {
        ucontext_t contexts[PAIR];
        for (size_t index = 0; index < PAIR; index++) {
            getcontext(&contexts[index]);
            contexts[index].uc_stack = (stack_t){area + index * span, 0, span - round * page};
            contexts[index].uc_link = &scheduler;
            mprotect(area + index * span, span - round * page, PROT_READ | PROT_WRITE);
            makecontext(&contexts[index], coroutine, 0);
        }
        for (int ended = 0, turn = 0; ended < PAIR; turn++) {
            running = &contexts[turn % PAIR];
            swapcontext(&scheduler, running);
            ended += !running;
        }
        mprotect(area, PAIR * span, PROT_NONE);
    }
}

static void called_back(void)
{
    wander(30, 3);
}

/* PLUGINS names libraries with a function `call_back`, which take each other's place. */
static void plugins(void)
{
    for (char *path = strtok(getenv("PLUGINS"), ":"); path; path = strtok(NULL, ":")) {
        void *plugin = dlopen(path, RTLD_NOW);
        CHECK(plugin != NULL);
        ((void (*)(void (*)(void)))dlsym(plugin, "call_back"))(called_back);
        dlclose(plugin);
    }
}

static void many_requests(void)
{
    enum { COUNT = 5000 };
    static MPI_Request requests[COUNT];
    for (int index = 0; index < COUNT; index++)
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, index, MPI_COMM_SELF, &requests[index]);
    for (int index = 0; index < COUNT; index++)
        MPI_Send(NULL, 0, MPI_BYTE, 0, index, MPI_COMM_SELF);
    for (int index = 0, ended; index < COUNT; index++) {
        MPI_Waitany(COUNT - index, requests, &ended, MPI_STATUS_IGNORE);
        /* Programs keep such an array dense, so a handle is no longer where MPI has put it. */
        requests[ended] = requests[COUNT - index - 1];
    }
}

/* More starts than one block of ids has, by MPI_Startall and one by one. */
static void restarts(void)
{
    enum { PAIRS = 3 };
    static char in[PAIRS][PAIRS], out[PAIRS];
    MPI_Request requests[2 * PAIRS];
    for (int pair = 0; pair < PAIRS; pair++) {
        MPI_Recv_init(in[pair], PAIRS, MPI_BYTE, 0, pair, MPI_COMM_SELF, &requests[pair]);
        MPI_Send_init(out, pair + 1, MPI_BYTE, 0, pair, MPI_COMM_SELF, &requests[PAIRS + pair]);
    }
    for (int round = 0; round < 1500; round++) {
        for (int index = 0; round % 7 == 0 && index < 2 * PAIRS; index++)
            MPI_Start(&requests[index ^ 1]);
        if (round % 7 != 0)
            MPI_Startall(2 * PAIRS, requests);
        MPI_Waitall(2 * PAIRS, requests, MPI_STATUSES_IGNORE);
    }
}

/* Small sends may share one handle, and the first one's variable is not in the array. */
static void copied_handle(void)
{
    MPI_Request requests[2], other;
    MPI_Isend(NULL, 0, MPI_BYTE, 1 - rank, 0, WORLD, &requests[1]);
    MPI_Isend(NULL, 0, MPI_BYTE, 1 - rank, 1, WORLD, &other);
    requests[0] = other;
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < 2; tag++)
        MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, tag, WORLD, MPI_STATUS_IGNORE);
}

static void *make_request(void *request)
{
    MPI_Recv_init(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, request);
    return NULL;
}

static void inactive_among_threads(void)
{
    pthread_t thread;
    MPI_Request own, others;
    pthread_create(&thread, NULL, make_request, &others);
    pthread_join(thread, NULL);
    make_request(&own);
    for (int round = 0, index; round < 3; round++) {
        MPI_Start(&own);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF);
        do
            MPI_Waitany(1, &own, &index, MPI_STATUS_IGNORE);
        while (index != MPI_UNDEFINED);
    }
}

/* An edge of the domain, a large message with a derived type, and a type for each call. */
static void usual_calls(void)
{
    enum { HALF = 40000 };
    static char in[2 * HALF], out[2 * HALF];
    MPI_Datatype spaced, short_lived;
    MPI_Type_vector(2, HALF / 2, HALF, MPI_BYTE, &spaced);
    MPI_Type_commit(&spaced);
    for (int round = 0; round < 500; round++) {
        int peer = round % 2 ? MPI_PROC_NULL : 0;
        MPI_Sendrecv(out, 1, spaced, peer, 0, in, 1, spaced, peer, 0, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
        MPI_Type_contiguous(1 + round, MPI_BYTE, &short_lived);
        MPI_Type_commit(&short_lived);
        MPI_Bcast(out, 1, short_lived, 0, MPI_COMM_SELF);
        MPI_Type_free(&short_lived);
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    static const struct scenario scenarios[] = {
        SCENARIO(recursion),     SCENARIO(changing_frames),
        SCENARIO(many_stacks),   SCENARIO(very_deep),
        SCENARIO(coroutines),    SCENARIO(plugins),
        SCENARIO(many_requests), SCENARIO(restarts),
        SCENARIO(copied_handle), SCENARIO(inactive_among_threads),
        SCENARIO(usual_calls)};
    return RUN(scenarios, strstr(argv[1], "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
