/* Whatever the ranks have recorded, no round of the plan can hang. Coroutines play the ranks. */
#include "reference_runs/hosts.h"
#include "reference_runs/plan.h"
#include "tests/run_suite.h"

#include <check.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_RANKS = 1000, CANDIDATES = 4, PARTS = 8, STACK_SIZE = 96 << 10 };
enum kind { SEND, RECEIVE, COLLECTIVE };

static struct rank {
    ucontext_t context;
    void *stack;
    bool has_ended;
    struct tlog_network network;
    const void *sent;
    size_t sent_size;
    int to;
    int vote;
    size_t messages;
    size_t bytes;

    struct tlog_planner planner;
    struct operation {
        enum kind kind;
        int peer; /* a collective's number of members */
        uint64_t bytes;
    } operations[CANDIDATES][PARTS];
    uint32_t part_counts[CANDIDATES];
    bool measured[CANDIDATES];
    struct tlog_placement placement;
    enum tlog_reference_outcome outcome;
} ranks[MOST_RANKS], *self;

static int size, rounds, highest_vote, checks_in_time, messages_to_failure;
static ucontext_t scheduler;

/* Returns once every other rank has come as far. */
static void meet_all(void)
{
    swapcontext(&self->context, &scheduler);
}

static void *exchange(int partner, const void *data, size_t bytes, size_t *received)
{
    self->to = partner;
    self->sent = data;
    self->sent_size = bytes;
    meet_all();
    if (ranks[partner].to != self->network.rank || ranks[partner].has_ended)
        ck_abort_msg("rank %d waits for ever for rank %d", self->network.rank, partner);
    *received = ranks[partner].sent_size;
    void *copy = messages_to_failure-- == 0 ? NULL : malloc(*received + 1);
    if (copy && *received)
        memcpy(copy, ranks[partner].sent, *received);
    self->messages++;
    self->bytes += bytes + *received;
    meet_all();
    self->to = -1;
    return copy;
}

static int max(int value)
{
    self->vote = value;
    meet_all();
    for (int rank = 0; self == ranks && rank < size; rank++) {
        if (ranks[rank].vote < 0)
            ck_abort_msg("rank %d does not vote", rank);
        if (rank == 0 || ranks[rank].vote > highest_vote)
            highest_vote = ranks[rank].vote;
    }
    meet_all();
    self->vote = -1;
    return highest_vote;
}

static bool has_time(void)
{
    return checks_in_time-- != 0;
}

static void begin_job(int count)
{
    size = count;
    rounds = 0;
    checks_in_time = messages_to_failure = -1;
    for (int rank = 0; rank < size; rank++) {
        ranks[rank] = (struct rank){.network = {rank, size, exchange, max}, .to = -1, .vote = -1};
        ranks[rank].planner =
            (struct tlog_planner){.network = &ranks[rank].network,
                                  .has_time = has_time,
                                  .parts = calloc(CANDIDATES, PARTS * sizeof(struct tlog_part))};
    }
}

/* A collective's `bytes` name it. */
static struct tlog_part *add(int rank, uint16_t candidate, enum kind kind, int peer, uint64_t bytes)
{
    struct tlog_planner *planner = &ranks[rank].planner;
    uint16_t index = (uint16_t)ranks[rank].part_counts[candidate]++;
    ranks[rank].operations[candidate][index] = (struct operation){kind, peer, bytes};
    if (planner->candidate_count <= candidate)
        planner->candidate_count = candidate + 1U;
    planner->candidates[candidate].wanted = true;
    planner->parts[planner->part_count] =
        (struct tlog_part){.key = kind == COLLECTIVE ? tlog_mix(1, bytes)
                                  : kind == SEND     ? tlog_message_key(rank, peer, bytes)
                                                     : tlog_message_key(peer, rank, bytes),
                           .members = kind == COLLECTIVE ? (uint32_t)peer : 2,
                           .candidate = candidate,
                           .index = index,
                           .is_send = kind == SEND};
    return &planner->parts[planner->part_count++];
}

static void add_shift(int rank, uint16_t candidate, int distance, uint64_t bytes)
{
    add(rank, candidate, RECEIVE, (rank + size - distance) % size, bytes);
    add(rank, candidate, SEND, (rank + distance) % size, bytes);
}

static int count_steps(int rank, struct operation like, uint32_t tag)
{
    const struct tlog_round_plan *round = &ranks[rank].planner.round;
    int count = 0;
    for (const struct tlog_step *at = round->steps; at < round->steps + round->step_count; at++) {
        struct operation step = ranks[rank].operations[at->candidate][at->part];
        bool matches = step.kind == like.kind && step.peer == like.peer &&
                       (like.kind == COLLECTIVE ? step.bytes == like.bytes : at->tag == tag);
        if (matches && step.bytes != like.bytes)
            ck_abort_msg("messages of two sizes have one tag");
        count += matches;
    }
    return count;
}

static void check_round(void)
{
    const struct tlog_round_plan *round = &self->planner.round;
    int rank = self->network.rank;
    unsigned parts_seen = 0;
    for (const struct tlog_step *at = round->steps; at < round->steps + round->step_count; at++) {
        struct operation own = self->operations[at->candidate][at->part];
        int times = count_steps(rank, own, at->tag), members = 0;
        for (int other = 0; own.kind == COLLECTIVE && other < size; other++)
            members += count_steps(other, own, 0) == times;
        struct operation answer = {own.kind == SEND ? RECEIVE : SEND, rank, own.bytes};
        ck_assert(own.kind == COLLECTIVE ? members == own.peer
                                         : count_steps(own.peer, answer, at->tag) == times);
        parts_seen |= (unsigned)(at->candidate == round->measured) << at->part;
    }
    if (round->measured < 0)
        return;
    ck_assert_uint_eq(round->step_count, self->part_counts[round->measured]);
    ck_assert_uint_eq(parts_seen, (1U << round->step_count) - 1);
    self->measured[round->measured] = true;
}

static void plan(void)
{
    while ((self->outcome = tlog_plan_round(&self->planner)) == TLOG_REFERENCE_MEASURED) {
        meet_all();
        check_round();
        rounds += self == ranks;
        meet_all();
    }
    self->has_ended = true;
}

static void place(void)
{
    self->outcome = tlog_place_ranks(&self->network, &self->placement);
    self->has_ended = true;
}

static void start_rank(struct rank *rank, void (*function)(void))
{
    getcontext(&rank->context);
    rank->stack = malloc(STACK_SIZE);
    rank->context.uc_stack = (stack_t){.ss_sp = rank->stack, .ss_size = STACK_SIZE};
    rank->context.uc_link = &scheduler;
    makecontext(&rank->context, function, 0);
}

static void run_each_rank(void)
{
    for (self = ranks; self < ranks + size; self++)
        swapcontext(&scheduler, &self->context);
}

/* Returns the outcome, on which all ranks must agree. */
static enum tlog_reference_outcome run(void (*function)(void))
{
    for (int rank = 0; rank < size; rank++)
        start_rank(&ranks[rank], function);
    while (!ranks[0].has_ended)
        run_each_rank();
    for (int rank = 0; rank < size; rank++) {
        ck_assert(ranks[rank].has_ended && ranks[rank].outcome == ranks[0].outcome);
        free(ranks[rank].stack);
        tlog_planner_free(&ranks[rank].planner);
    }
    return ranks[0].outcome;
}

static int count_measured(void)
{
    int count = 0;
    for (int rank = 0; rank < size; rank++)
        for (int candidate = 0; candidate < CANDIDATES; candidate++)
            count += ranks[rank].measured[candidate];
    return count;
}

START_TEST(random_exchanges_give_closed_rounds)
{
    unsigned seed = 1;
    int measured = 0;
    for (int trial = 0; trial < 300; trial++) {
        begin_job(1 + rand_r(&seed) % 5);
        for (int rank = 0; rank < size; rank++) {
            for (int i = 0; i < CANDIDATES * 4; i++) {
                enum kind kind = i % 4 ? rand_r(&seed) % 5 : rand_r(&seed) % 3;
                int peer = kind == COLLECTIVE ? size : rand_r(&seed) % size;
                if (kind <= COLLECTIVE)
                    add(rank, (uint16_t)(i / 4), kind, peer, (uint64_t)rand_r(&seed) % 2);
            }
        }
        run(plan);
        measured += count_measured();
    }
    ck_assert_int_gt(measured, 300);
}

static void make_ring_and_pairs(int count)
{
    begin_job(count);
    for (int rank = 0; rank < size; rank++) {
        add_shift(rank, 0, 1, 8);
        add(rank, 1, COLLECTIVE, 2, (uint64_t)(rank % (size / 2)));
        add(rank, 2, COLLECTIVE, size, MOST_RANKS);
    }
}

static size_t most_bytes(void)
{
    size_t most = 0;
    for (int rank = 0; rank < size; rank++)
        most = ranks[rank].bytes > most ? ranks[rank].bytes : most;
    return most;
}

START_TEST(no_rank_has_traffic_in_proportion_to_the_job)
{
    make_ring_and_pairs(MOST_RANKS / 10);
    run(plan);
    size_t messages = ranks[0].messages, bytes = most_bytes();
    make_ring_and_pairs(MOST_RANKS);
    run(plan);
    ck_assert_int_eq(rounds, 3);
    ck_assert_int_eq(count_measured(), 3 * size);
    ck_assert_uint_eq(ranks[0].messages * 7, messages * 10); /* log2 of each size, rounded up */
    ck_assert_uint_lt(most_bytes(), 3 * bytes);
}

/* Noise orders equally large exchanges differently on each rank. */
START_TEST(the_position_in_the_program_keeps_ranks_in_step)
{
    unsigned seed = 1;
    begin_job(200);
    for (int rank = 0; rank < size; rank++) {
        int first = rand_r(&seed);
        for (uint16_t candidate = 0; candidate < 3; candidate++) {
            int position = (first % 3 + candidate) % 3;
            add_shift(rank, candidate, 1 + position, 8);
            ranks[rank].planner.candidates[candidate].position = (uint32_t)position;
        }
    }
    run(plan);
    ck_assert_int_eq(rounds, 3);
    ck_assert_int_eq(count_measured(), 3 * size);
}

START_TEST(ranks_that_pick_wrongly_follow_their_peers)
{
    unsigned seed = 1;
    begin_job(200);
    for (int rank = 0; rank < size; rank++) {
        int first = rand_r(&seed) % 2;
        for (uint16_t candidate = 0; candidate < 2; candidate++)
            add_shift(rank, candidate, 1, candidate == first ? 8 : 9);
    }
    run(plan);
    ck_assert_int_le(rounds, 8);
    ck_assert_int_eq(count_measured(), 2 * size);
}

START_TEST(one_blocking_call_answers_several_messages)
{
    begin_job(2);
    add(0, 0, RECEIVE, 1, 8);
    add(0, 0, RECEIVE, 1, 8);
    add(1, 0, SEND, 0, 8);
    ranks[1].planner.candidates[0].wanted = false;
    run(plan);
    ck_assert(ranks[0].measured[0] && !ranks[1].measured[0] && rounds == 1);
}

START_TEST(counts_that_do_not_fit_are_skipped)
{
    begin_job(2);
    add(0, 0, COLLECTIVE, 2, 7);
    add(1, 0, COLLECTIVE, 2, 7)->balance = 1;
    run(plan);
    ck_assert_int_eq(rounds, 0);
    ck_assert(ranks[0].planner.candidates[0].lacks_partner);
    ck_assert(ranks[1].planner.candidates[0].lacks_partner);
}

START_TEST(one_rank_without_time_or_memory_stops_all)
{
    for (int event = 0;; event++) {
        make_ring_and_pairs(6);
        int *countdown = _i ? &messages_to_failure : &checks_in_time;
        *countdown = event;
        enum tlog_reference_outcome outcome = run(plan);
        if (*countdown >= 0)
            break;
        ck_assert(outcome == (_i ? TLOG_REFERENCE_NO_MEMORY : TLOG_REFERENCE_NO_TIME) ||
                  (!_i && rounds == 3));
    }
    ck_assert_int_eq(rounds, 3);
}

START_TEST(ranks_on_one_core_are_spread)
{
    begin_job(64);
    for (int rank = 0; rank < size; rank++)
        ranks[rank].placement = (struct tlog_placement){.host = tlog_mix(0, (uint64_t)rank % 2),
                                                        .cores = {0xffffffff0},
                                                        .threads = 1,
                                                        .core = 4};
    ranks[62].placement.core = 9;
    ck_assert_int_eq(run(place), TLOG_REFERENCE_MEASURED);
    uint64_t taken[2] = {0};
    for (int rank = 0; rank < size; rank++) {
        ck_assert(ranks[rank].placement.host_ranks == 32 && !ranks[rank].placement.shares_cores);
        taken[rank % 2] |= UINT64_C(1) << ranks[rank].placement.core;
    }
    ck_assert(taken[0] == 0xffffffff0 && taken[1] == 0xffffffff0);
    ck_assert(ranks[0].placement.core == 4 && ranks[62].placement.core == 9);
}

START_TEST(one_crowded_host_stops_all)
{
    begin_job(6);
    for (int rank = 0; rank < size; rank++)
        ranks[rank].placement = (struct tlog_placement){.host = rank > 0, .cores = {1}};
    ck_assert_int_eq(run(place), TLOG_REFERENCE_CROWDED);
}

int main(void)
{
    Suite *suite = suite_create("plan");
    TCase *tests = tcase_create("plan");
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, random_exchanges_give_closed_rounds);
    tcase_add_test(tests, no_rank_has_traffic_in_proportion_to_the_job);
    tcase_add_test(tests, the_position_in_the_program_keeps_ranks_in_step);
    tcase_add_test(tests, ranks_that_pick_wrongly_follow_their_peers);
    tcase_add_test(tests, one_blocking_call_answers_several_messages);
    tcase_add_test(tests, counts_that_do_not_fit_are_skipped);
    tcase_add_loop_test(tests, one_rank_without_time_or_memory_stops_all, 0, 2);
    tcase_add_test(tests, ranks_on_one_core_are_spread);
    tcase_add_test(tests, one_crowded_host_stops_all);
    suite_add_tcase(suite, tests);
    return run_suite(suite);
}
