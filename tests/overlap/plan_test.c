/* Whatever the ranks offer, no round of the plan can hang. */
#include "wrappers/reference/plan.h"

#include <check.h>
#include <stdlib.h>

enum { MOST_RANKS = 4096, PATTERNS = 4, PARTS = 4 };

static struct tlog_offer *offers[MOST_RANKS];
static struct tlog_orders *orders[MOST_RANKS];
static uint32_t ranks;

static bool always(void)
{
    return true;
}

static struct tlog_offered_pattern *pattern_of(uint32_t rank, int pattern)
{
    return (struct tlog_offered_pattern *)(offers[rank] + 1) + pattern;
}

static struct tlog_offered_part *parts_of(uint32_t rank, int pattern)
{
    return (struct tlog_offered_part *)pattern_of(rank, PATTERNS) + pattern * PARTS;
}

static void make_offers(uint32_t count)
{
    ranks = count;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        offers[rank] = calloc(1, sizeof **offers + PATTERNS * sizeof *pattern_of(0, 0) +
                                     PATTERNS * PARTS * sizeof *parts_of(0, 0));
        *offers[rank] = (struct tlog_offer){rank, {1}, 0, 1, PATTERNS, PATTERNS * PARTS};
        for (int p = 0; p < PATTERNS; p++)
            pattern_of(rank, p)->first_part = p * PARTS;
    }
}

static void add(uint32_t rank, int pattern, uint32_t kind, uint32_t peer, uint64_t key)
{
    struct tlog_offered_pattern *offered = pattern_of(rank, pattern);
    offered->wanted = true;
    parts_of(rank, pattern)[offered->part_count++] =
        (struct tlog_offered_part){.key = key, .peer = (int32_t)peer, .kind = kind};
}

static void plan(void)
{
    ck_assert(tlog_plan((const struct tlog_offer *const *)offers, ranks, orders, always));
}

static void release(void)
{
    for (uint32_t rank = 0; rank < ranks; rank++) {
        free(offers[rank]);
        free(orders[rank]);
    }
}

static const struct tlog_step *steps_of(uint32_t rank)
{
    return (const struct tlog_step *)(orders[rank] + 1);
}

static int count_answers(uint32_t rank, const struct tlog_step *step, uint32_t other)
{
    const struct tlog_offered_part *part = &parts_of(rank, step->pattern)[step->part];
    int count = 0;
    for (uint32_t i = 0; i < orders[other]->step_count; i++) {
        const struct tlog_step *theirs = &steps_of(other)[i];
        const struct tlog_offered_part *answer = &parts_of(other, theirs->pattern)[theirs->part];
        bool fits = part->kind == TLOG_OFFER_COLLECTIVE
                        ? answer->kind == part->kind
                        : answer->kind == 1 - part->kind && answer->peer == (int32_t)rank;
        if (fits && theirs->round == step->round && theirs->number == step->number) {
            ck_assert_uint_eq(answer->key, part->key);
            count++;
        }
    }
    return count;
}

/* Returns the number of measured steps. */
static int check_steps(uint32_t rank)
{
    int measured = 0;
    for (uint32_t i = 0; i < orders[rank]->step_count; i++) {
        const struct tlog_step *step = &steps_of(rank)[i];
        const struct tlog_offered_part *part = &parts_of(rank, step->pattern)[step->part];
        int members = 0, in_round = 0;
        for (uint32_t other = 0; part->kind == TLOG_OFFER_COLLECTIVE && other < ranks; other++)
            members += count_answers(rank, step, other);
        if (part->kind == TLOG_OFFER_COLLECTIVE)
            ck_assert_int_eq(members, part->peer);
        else
            ck_assert_int_eq(count_answers(rank, step, (uint32_t)part->peer), 1);
        for (uint32_t j = 0; j < orders[rank]->step_count; j++)
            in_round += steps_of(rank)[j].round == step->round;
        if (step->measured)
            ck_assert_int_eq(in_round, pattern_of(rank, step->pattern)->part_count);
        measured += step->measured;
    }
    return measured;
}

START_TEST(random_offers_give_closed_rounds)
{
    unsigned seed = 1;
    int measured = 0;
    for (int trial = 0; trial < 500; trial++) {
        make_offers(1 + rand_r(&seed) % 5);
        for (uint32_t rank = 0; rank < ranks; rank++) {
            for (int i = 0; i < PATTERNS * PARTS; i++) {
                uint32_t kind = rand_r(&seed) % 5;
                uint32_t peer = rand_r(&seed) % ranks;
                if (kind <= TLOG_OFFER_COLLECTIVE)
                    add(rank, i / PARTS, kind, kind == TLOG_OFFER_COLLECTIVE ? ranks : peer,
                        rand_r(&seed) % 2);
            }
        }
        plan();
        for (uint32_t rank = 0; rank < ranks; rank++)
            measured += check_steps(rank);
        release();
    }
    ck_assert_int_gt(measured, 500);
}

START_TEST(a_ring_and_its_pairs_take_a_round_each)
{
    make_offers(MOST_RANKS);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        add(rank, 0, TLOG_OFFER_RECEIVE, (rank + ranks - 1) % ranks, 8);
        add(rank, 0, TLOG_OFFER_SEND, (rank + 1) % ranks, 8);
        add(rank, 1, TLOG_OFFER_COLLECTIVE, 2, rank / 2);
    }
    plan();
    ck_assert_uint_eq(orders[0]->rounds, 2);
    for (uint32_t rank = 0; rank < ranks; rank++)
        ck_assert_int_eq(check_steps(rank), 3);
    release();
}

START_TEST(counts_that_do_not_fit_are_skipped)
{
    make_offers(2);
    add(0, 0, TLOG_OFFER_COLLECTIVE, 2, 7);
    add(1, 0, TLOG_OFFER_COLLECTIVE, 2, 7);
    parts_of(1, 0)->balance = 1;
    plan();
    ck_assert_uint_eq(orders[0]->rounds, 0);
    ck_assert_uint_eq(orders[1]->outcomes[0], TLOG_REFERENCE_NO_PARTNER);
    release();
}

static bool for_a_while(void)
{
    static int calls;
    return ++calls < 50;
}

START_TEST(a_round_that_is_not_planned_in_time_is_dropped_whole)
{
    make_offers(100);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        add(rank, 0, TLOG_OFFER_RECEIVE, (rank + ranks - 1) % ranks, 8);
        add(rank, 0, TLOG_OFFER_SEND, (rank + 1) % ranks, 8);
    }
    ck_assert(tlog_plan((const struct tlog_offer *const *)offers, ranks, orders, for_a_while));
    for (uint32_t rank = 0; rank < ranks; rank++) {
        ck_assert_uint_eq(orders[rank]->step_count, 0);
        ck_assert_uint_eq(orders[rank]->outcomes[0], TLOG_REFERENCE_NO_TIME);
    }
    release();
}

START_TEST(ranks_on_one_core_are_spread)
{
    make_offers(3);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        offers[rank]->host = 0;
        offers[rank]->cores[0] = 0xe;
        offers[rank]->core = rank < 2 ? 2 : 1;
    }
    plan();
    ck_assert_int_eq(orders[0]->core, 2);
    ck_assert_int_eq(orders[1]->core, 3);
    ck_assert_int_eq(orders[2]->core, 1);
    ck_assert_uint_eq(orders[0]->host_ranks, 3);
    release();
}

int main(void)
{
    Suite *suite = suite_create("plan");
    TCase *tests = tcase_create("plan");
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, random_offers_give_closed_rounds);
    tcase_add_test(tests, a_ring_and_its_pairs_take_a_round_each);
    tcase_add_test(tests, counts_that_do_not_fit_are_skipped);
    tcase_add_test(tests, ranks_on_one_core_are_spread);
    tcase_add_test(tests, a_round_that_is_not_planned_in_time_is_dropped_whole);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
