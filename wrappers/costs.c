#include "wrappers/costs.h"

#include "wrappers/calls/completions.h"
#include "wrappers/calls/starts.h"

#include <stdlib.h>
#include <string.h>

/* Together they make fewer requests than one block of ids, and fewer records than fill a ring. */
enum { ROUNDS = 9, CALLS = 128, ANY_FUNCTION = 1, WORK_STEPS = 64 };

/* These are wrappers of no MPI function. Each returns the time between its two stamps. */
typedef uint64_t wrapper(MPI_Request *handle);

#define WRAPPER(name, steps)                                                                       \
    __attribute__((noinline)) static uint64_t name(MPI_Request *handle)                            \
    {                                                                                              \
        struct tlog_call fast, slow;                                                               \
        if (tlog_call_begin_fast(&fast, TLOG_RETURN_WORD(), ANY_FUNCTION, TLOG_ALL_PARTS))         \
            return steps(&fast, handle);                                                           \
        return tlog_call_begin(&slow, TLOG_RETURN_WORD(), ANY_FUNCTION) ? steps(&slow, handle)     \
                                                                        : 0;                       \
    }

/* Stands for a cheap MPI call. Beside any, a part of the clock's slow reading is hidden. */
__attribute__((noinline)) static void work(void)
{
    for (int step = 0; step < WORK_STEPS; step++)
        __asm__ volatile("");
}

__attribute__((noinline)) static uint64_t untraced(MPI_Request *handle)
{
    (void)handle;
    work();
    return 0;
}

TLOG_INLINE uint64_t do_nothing(struct tlog_call *call, MPI_Request *handle)
{
    (void)handle;
    tlog_enter(call);
    work();
    tlog_leave_plain(call, MPI_SUCCESS);
    return call->left - call->entered;
}

TLOG_INLINE uint64_t start_request(struct tlog_call *call, MPI_Request *handle)
{
    call->shape.operation = TLOG_OP_SEND;
    tlog_enter(call);
    work();
    tlog_leave_started(call, MPI_SUCCESS, handle);
    return call->left - call->entered;
}

TLOG_INLINE uint64_t complete_request(struct tlog_call *call, MPI_Request *handle)
{
    tlog_claim_one(call, handle);
    tlog_enter(call);
    work();
    tlog_stop_clock(call);
    tlog_leave_completed(call, MPI_SUCCESS, true, &(MPI_Status){0});
    return call->left - call->entered;
}

WRAPPER(plain, do_nothing)
WRAPPER(start, start_request)
WRAPPER(wait, complete_request)

struct timing {
    uint64_t whole;
    uint64_t inside;
};

/* Returns the fastest round, which was not preempted and found its call paths cached. */
static struct timing time_pair(wrapper *first, wrapper *second)
{
    struct timing best = {UINT64_MAX, 0};
    MPI_Request handle = (MPI_Request)1;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t inside = 0, began = tlog_now();
        for (int call = 0; call < CALLS; call += 2) {
            inside += first(&handle);
            inside += second(&handle);
        }
        uint64_t whole = tlog_now() - began;
        if (whole < best.whole && inside <= whole)
            best = (struct timing){whole, inside};
    }
    return best;
}

static void time_wrappers(void)
{
    struct tlog_mpi_thread *thread = tlog_mpi_thread(tlog_self);
    /* Else each round would pay for the first touch of a page, which a real ring does only once. */
    struct tlog_ring *ring = &thread->recorder.ring;
    memset(ring->next, 0, (size_t)(ring->end - ring->next) * sizeof *ring->next);
    /* Ids of its own, so that the program's still count from 1. */
    thread->next_request_id = 1;
    struct timing calls = time_pair(plain, plain), requests = time_pair(start, wait);
    const uint64_t bare = time_pair(untraced, untraced).whole;
    free(thread->spare_requests);
    const uint64_t longest = UINT32_MAX / TLOG_COST_SCALE;
    if (calls.whole > longest || requests.whole > longest || calls.whole <= bare)
        return;
    uint64_t more = requests.whole > calls.whole ? requests.whole - calls.whole : 0;
    uint64_t added = calls.whole - bare, between = calls.whole - calls.inside;
    tlog_run_note_costs((struct tlog_costs){
        .call = (uint32_t)(added * TLOG_COST_SCALE / CALLS),
        .between_calls = (uint32_t)((between < added ? between : added) * TLOG_COST_SCALE / CALLS),
        .request = (uint32_t)(more * TLOG_COST_SCALE / (CALLS / 2)),
    });
}

void tlog_measure_costs(void)
{
    tlog_thread_dry_run(time_wrappers);
    tlog_run_write_out();
}
