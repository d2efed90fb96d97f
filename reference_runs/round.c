#include "reference_runs/round.h"

#include "libtrace/record/clock.h"
#include "reference_runs/pages.h"
#include "reference_runs/replica.h"
#include "wrappers/mpi_state/job_comm.h"

#include <sched.h>
#include <stdlib.h>

/* Once it has the least repetitions, a round goes on only for this long, as the job is waiting;
 * or for longer if something disturbs its times. */
#define ENOUGH_NS 10000000
#define ENOUGH_IF_DISTURBED_NS 50000000
/* An exchange of this length is steady enough for a few repetitions, if time is short. */
#define LONG_EXCHANGE_NS 5000000
#define FEW_REPETITIONS 3
#define TIMING_NOISE_NS 20000
#define NS_TO_WRITE_A_BYTE 2 /* page faults included */

struct round {
    const struct tlog_limits *limits;
    struct tlog_replica *replicas;
    MPI_Request *requests;
    uint32_t count;
};

/* A rank's vote before a repetition. The highest wins. Higher still are STOP + an outcome. */
enum vote { HAS_ENOUGH, GO_ON, NO_MORE, NO_SECOND_SERIES, STOP };

static enum tlog_reference_outcome agree(enum tlog_reference_outcome outcome)
{
    return (enum tlog_reference_outcome)tlog_job_max((int)outcome);
}

/* Receives come first, as in most programs. Collectives need one order in all their members. */
static int in_starting_order(const void *left, const void *right)
{
    const struct tlog_replica *sides[] = {left, right};
    int kinds[2];
    for (int i = 0; i < 2; i++) {
        uint8_t operation = sides[i]->transfer->operation;
        kinds[i] = operation == TLOG_OP_RECEIVE ? 0 : operation == TLOG_OP_SEND ? 1 : 2;
    }
    const struct tlog_step *a = &sides[0]->step, *b = &sides[1]->step;
    if (kinds[0] != kinds[1])
        return kinds[0] - kinds[1];
    if (sides[0]->transfer->group && a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->part - b->part;
}

/* A program that sends one buffer to several peers finds it in the cache. */
static const struct tlog_replica *shares_buffer_with(const struct round *round, uint32_t index)
{
    const struct tlog_replica *replica = &round->replicas[index];
    if (replica->transfer->operation != TLOG_OP_SEND ||
        replica->transfer->sent < TLOG_PAGES_MATTER_FROM ||
        replica->send.scratch.pages & TLOG_PAGES_SEVERAL_BUFFERS)
        return NULL;
    for (const struct tlog_replica *other = round->replicas; other < replica; other++)
        if (other->transfer->operation == TLOG_OP_SEND &&
            other->transfer->sent == replica->transfer->sent &&
            other->transfer->layout == replica->transfer->layout)
            return other;
    return NULL;
}

static enum tlog_reference_outcome prepare(struct round *round,
                                           struct tlog_pattern *const *candidates,
                                           const struct tlog_round_plan *plan)
{
    uint32_t count = plan->step_count;
    round->replicas = calloc(count + 1, sizeof *round->replicas);
    round->requests = calloc(count + 1, sizeof(MPI_Request));
    if (!round->replicas || !round->requests)
        return TLOG_REFERENCE_NO_MEMORY;
    round->count = count;
    for (uint32_t i = 0; i < count; i++) {
        const struct tlog_step *step = &plan->steps[i];
        round->replicas[i].transfer = &candidates[step->candidate]->parts[step->part];
        round->replicas[i].step = *step;
    }
    qsort(round->replicas, count, sizeof *round->replicas, in_starting_order);
    uint64_t memory = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct tlog_replica *replica = &round->replicas[i];
        if (tlog_clock_monotonic() > round->limits->deadline)
            return TLOG_REFERENCE_NO_TIME;
        enum tlog_reference_outcome outcome = tlog_replica_prepare(replica);
        if (outcome != TLOG_REFERENCE_MEASURED)
            return outcome;
        memory +=
            tlog_scratch_footprint(&replica->receive.scratch) +
            (shares_buffer_with(round, i) ? 0 : tlog_scratch_footprint(&replica->send.scratch));
        if (memory > round->limits->memory)
            return TLOG_REFERENCE_NO_MEMORY;
    }
    return tlog_clock_monotonic() + memory * NS_TO_WRITE_A_BYTE > round->limits->deadline
               ? TLOG_REFERENCE_NO_TIME
               : TLOG_REFERENCE_MEASURED;
}

static bool map(struct tlog_replica_side *side)
{
    bool mapped = tlog_scratch_map(&side->scratch);
    side->address = (void *)((uintptr_t)side->scratch.start - (uintptr_t)side->offset);
    return mapped;
}

/* It goes on after a failure, as the other members wait for it to create their communicators. */
static enum tlog_reference_outcome allocate_and_connect(struct round *round)
{
    enum tlog_reference_outcome outcome = TLOG_REFERENCE_MEASURED;
    for (uint32_t i = 0; i < round->count; i++) {
        struct tlog_replica *replica = &round->replicas[i];
        const struct tlog_replica *lender = shares_buffer_with(round, i);
        if (lender)
            replica->send.address = lender->send.address;
        if (!map(&replica->receive) || (!lender && !map(&replica->send)))
            outcome = TLOG_REFERENCE_NO_MEMORY;
        if (!tlog_replica_connect(round->replicas, i))
            outcome = TLOG_REFERENCE_FAILED;
    }
    return outcome;
}

static int wait_for_all(struct round *round)
{
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE; /* else GCC takes it for an empty array */
    if (!round->limits->shares_cores)
        return PMPI_Waitall((int)round->count, round->requests, ignored);
    for (;;) {
        int done = 0;
        int error = PMPI_Testall((int)round->count, round->requests, &done, ignored);
        if (done || error != MPI_SUCCESS)
            return error;
        sched_yield();
    }
}

static bool repeat(struct round *round, uint64_t *nanoseconds)
{
    bool succeeded = true;
    uint64_t began = tlog_clock_monotonic();
    for (uint32_t i = 0; i < round->count; i++) {
        round->requests[i] = MPI_REQUEST_NULL;
        succeeded &= tlog_replica_start(&round->replicas[i], &round->requests[i]) == MPI_SUCCESS;
    }
    succeeded &= wait_for_all(round) == MPI_SUCCESS;
    *nanoseconds = tlog_clock_monotonic() - began;
    return succeeded;
}

static int ascending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Sorts the times. */
static uint64_t tenth_percentile(uint64_t *times, unsigned count)
{
    qsort(times, count, sizeof *times, ascending);
    return times[(count - 1) / 10];
}

static int vote_without_time(uint64_t *times, unsigned done, uint64_t each)
{
    if (done < FEW_REPETITIONS || each < LONG_EXCHANGE_NS)
        return STOP + TLOG_REFERENCE_NO_TIME;
    uint64_t fastest = tenth_percentile(times, done);
    bool is_steady = times[1] - fastest <= fastest / 10 + TIMING_NOISE_NS;
    return is_steady ? NO_SECOND_SERIES : STOP + TLOG_REFERENCE_NO_TIME;
}

/* Leaves time for as many repetitions again, which follow without barriers. */
static int vote(const struct round *round, uint64_t *times, unsigned done, uint64_t began)
{
    uint64_t now = tlog_clock_monotonic();
    uint64_t each = done ? (now - began) / done : 0;
    if (done < TLOG_LEAST_REPETITIONS) {
        /* The first repetitions are slow, so their time predicts only the next one. */
        uint64_t to_come = done < FEW_REPETITIONS ? 1 : 2 * TLOG_LEAST_REPETITIONS - done;
        return now + to_come * each > round->limits->deadline ? vote_without_time(times, done, each)
                                                              : GO_ON;
    }
    if (done == TLOG_LEAST_REPETITIONS && now + done * each > round->limits->deadline)
        return vote_without_time(times, done, each);
    if (done == TLOG_MOST_REPETITIONS || now + (done + 2) * each > round->limits->deadline)
        return NO_MORE;
    if (now - began < ENOUGH_NS)
        return GO_ON;
    uint64_t low = tenth_percentile(times, done);
    bool is_steady = times[done / 2] < 2 * low;
    return is_steady || now - began > ENOUGH_IF_DISTURBED_NS ? HAS_ENOUGH : GO_ON;
}

/* The all-reduce of the votes serves as the barrier too. It does not yield the core, which might
 * make this rank start late. */
static int count_votes(const struct round *round, int own)
{
    if (round->limits->shares_cores)
        return tlog_job_max(own);
    int highest = own;
    MPI_Request request = MPI_REQUEST_NULL;
    PMPI_Iallreduce(&own, &highest, 1, MPI_INT, MPI_MAX, tlog_job_comm(), &request);
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
    return highest;
}

static enum tlog_reference_outcome measure(struct round *round, uint64_t *reference)
{
    uint64_t times[TLOG_MOST_REPETITIONS];
    uint64_t began = tlog_clock_monotonic();
    unsigned done = 0;
    bool succeeded = true;
    int result;
    for (;; done++) {
        result = count_votes(round, succeeded ? vote(round, times, done, began)
                                              : STOP + TLOG_REFERENCE_FAILED);
        if (result >= STOP)
            return (enum tlog_reference_outcome)(result - STOP);
        if (result != GO_ON)
            break;
        succeeded = repeat(round, &times[done]);
    }
    uint64_t with_barriers = tenth_percentile(times, done);
    for (unsigned i = 0; i < done && result != NO_SECOND_SERIES; i++)
        succeeded &= repeat(round, &times[i]);
    uint64_t without = tenth_percentile(times, done);
    *reference = with_barriers < without ? with_barriers : without;
    return agree(succeeded ? TLOG_REFERENCE_MEASURED : TLOG_REFERENCE_FAILED);
}

enum tlog_reference_outcome tlog_run_round(struct tlog_pattern *const *candidates,
                                           const struct tlog_round_plan *plan,
                                           const struct tlog_limits *limits, uint64_t *reference)
{
    struct round round = {.limits = limits};
    enum tlog_reference_outcome outcome = agree(prepare(&round, candidates, plan));
    if (outcome == TLOG_REFERENCE_MEASURED)
        outcome = agree(allocate_and_connect(&round));
    if (outcome == TLOG_REFERENCE_MEASURED)
        outcome = measure(&round, reference);
    for (uint32_t i = 0; i < round.count; i++)
        tlog_replica_free(&round.replicas[i]);
    free(round.replicas);
    free(round.requests);
    return outcome;
}
