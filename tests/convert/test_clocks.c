/* Simulated clocks, whose true time is known. */
#include "libtrace/convert/clocks.h"
#include "tests/convert/unit_tests.h"

#include <math.h>

enum { RANKS = 64 };
#define SECOND 1e9
#define RUN (100 * SECOND)

static struct {
    uint64_t offset;
    double ticks_per_ns;
    double drift; /* of its monotonic clock */
} clocks[RANKS];
static struct survey surveys[RANKS];
static struct clock_map maps[RANKS];
static uint64_t seed;

static double uniform(double limit)
{
    return ((double)(next_random(&seed) % 2001) / 1000 - 1) * limit;
}

static uint64_t ticks_at(uint32_t rank, double time)
{
    return clocks[rank].offset + (uint64_t)llround(time * clocks[rank].ticks_per_ns);
}

static struct tlog_clock_pair pair_at(uint32_t rank, double time)
{
    return (struct tlog_clock_pair){ticks_at(rank, time),
                                    (uint64_t)llround(time * (1 + clocks[rank].drift))};
}

static struct tlog_clock_sync sync_at(uint32_t rank, double time, double error)
{
    uint32_t parent = rank ? rank - (1U << (31 - __builtin_clz(rank))) : 0;
    return (struct tlog_clock_sync){ticks_at(rank, time), ticks_at(parent, time + uniform(error)),
                                    (uint64_t)(error * clocks[rank].ticks_per_ns), (int32_t)parent,
                                    1};
}

/* Hosts of `per_host` ranks, with both kinds of clock, up to 57 years apart. Rank 5 starts first.
 */
static void simulate(uint32_t per_host, int syncs)
{
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        uint32_t host = rank / per_host;
        clocks[rank] = clocks[rank - rank % per_host];
        if (rank % per_host == 0) {
            clocks[rank].offset = next_random(&seed) % 1000 * UINT64_C(1800000000000001);
            clocks[rank].drift = rank ? uniform(200e-6) : 0;
            clocks[rank].ticks_per_ns = (host % 2 ? 1 : 2.7) * (1 + clocks[rank].drift);
        }
        double start = rank == 5 ? 0 : SECOND;
        struct tlog_rank_file file = rank_file(rank, RANKS);
        file.clock_source = host % 2 ? TLOG_CLOCK_MONOTONIC : TLOG_CLOCK_COUNTER;
        file.clock_domain = host + 1;
        file.first_pair = pair_at(rank, start);
        file.last_pair = pair_at(rank, RUN);
        file.realtime_ns =
            UINT64_C(1800000000000000000) + (uint64_t)(int64_t)(start + uniform(1e6));
        file.realtime_error_ns = 1000000;
        if (syncs >= 1)
            file.first_sync = sync_at(rank, 2 * SECOND, 500);
        if (syncs >= 2)
            file.last_sync = sync_at(rank, RUN, 500);
        surveys[rank] = (struct survey){.file = file,
                                        .last_ticks = file.last_pair.ticks,
                                        .has_file = true,
                                        .synced_at_start = syncs >= 1};
    }
}

static void align(void)
{
    uint64_t realtime;
    ck_assert(align_clocks(surveys, RANKS, maps, &realtime));
}

static double error_at(uint32_t rank, double time)
{
    return fabs(clock_time(&maps[rank], ticks_at(rank, time)) -
                clock_time(&maps[0], ticks_at(0, time)));
}

START_TEST(the_true_time_is_within_the_bound)
{
    static const double widest[] = {53e6, 300e6, 6 * 504};
    int syncs = _i % 3;
    seed = (uint64_t)_i;
    simulate(_i % 2 ? 4 : 1, syncs);
    align();
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        ck_assert_double_le(maps[rank].error, widest[syncs]);
        for (int second = 2; second <= 100; second += 49)
            ck_assert_double_le(error_at(rank, second * SECOND), maps[rank].error + 1);
    }
    double earliest = clock_time(&maps[5], surveys[5].file.first_pair.ticks);
    ck_assert_double_eq_tol(earliest, 0, 1e-3);
    ck_assert_double_eq_tol(maps[0].rate, 1 / 2.7, 1e-10);
}

START_TEST(ranks_on_one_counter_share_a_map)
{
    simulate(8, 2);
    align();
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        ck_assert(clock_time(&maps[rank], ticks_at(rank, RUN)) ==
                  clock_time(&maps[rank / 8 * 8], ticks_at(rank, RUN)));
        ck_assert((maps[rank].error == 0) == (rank < 8));
    }
}

START_TEST(a_sync_overrules_the_domain)
{
    simulate(1, 2);
    for (uint32_t rank = 0; rank < RANKS; rank++)
        surveys[rank].file.clock_domain = 1;
    align();
    for (uint32_t rank = 1; rank < RANKS; rank++)
        ck_assert_double_le(error_at(rank, 50 * SECOND), 6 * 504);
}

START_TEST(syncs_close_together_give_no_rate)
{
    simulate(1, 1);
    surveys[1].file.last_sync = surveys[1].file.first_sync;
    surveys[1].file.last_sync.ticks += 10000;
    surveys[1].file.last_sync.parent_ticks += 27000 + 2000;
    align();
    ck_assert_double_eq_tol(maps[1].rate, 1, 1e-3);
}

START_TEST(an_unknown_bound_stays_unknown)
{
    simulate(1, 0);
    surveys[3].file.realtime_error_ns = -1;
    align();
    ck_assert_double_lt(maps[3].error, 0);
    ck_assert_double_gt(maps[4].error, 2e6);
}

/* Rank 1 is 5 s ahead and 200 ppm fast, and the run is killed after 1,000 barriers of 2 us. */
START_TEST(collectives_stand_in_for_missing_syncs)
{
    for (uint32_t rank = 0; rank < 2; rank++) {
        clocks[rank].offset = rank * UINT64_C(5000000000);
        clocks[rank].ticks_per_ns = 1 + rank * 200e-6;
        put_world(rank, 2);
        put_shape(1, "MPI_Barrier", SHAPE(BARRIER, .comm = 1, .peer = TLOG_NO_RANK));
        for (int barrier = 1; barrier <= 1000; barrier++) {
            put_enter(1, 0, ticks_at(rank, barrier * 1e7 - 1000 - rank * 300));
            put_leave(TLOG_OUTCOME_PLAIN, 0, 0, ticks_at(rank, barrier * 1e7 + 1000));
        }
        save_open_log(rank, 0, 100);
        struct tlog_rank_file file = rank_file(rank, 2);
        file.finished = 0;
        file.clock_domain = rank + 1;
        file.first_pair.ticks = file.last_pair.ticks = ticks_at(rank, 0);
        if (_i && rank)
            file.first_sync = sync_at(1, 1e6, 500);
        save_rank_file(&file);
    }
    convert();
    double last[2];
    for (uint32_t rank = 0; rank < 2; rank++) {
        const char *line = events_of(rank);
        line += strlen(line) - strlen("10000001000 MPI_Barrier\n");
        last[rank] = strtod(line, NULL);
    }
    ck_assert_double_eq_tol(last[0], 10000001000, 1000);
    ck_assert_double_eq_tol(last[1], last[0], 500);
    static const char property[] = "MPI Rank 1, Name: tlog:clock_error, Type: UINT64, Value: ";
    const char *bound = strstr(printed("-G traces.otf2"), property);
    ck_assert_ptr_nonnull(bound);
    ck_assert_double_eq_tol(strtod(bound + strlen(property), NULL), 2400, 300);
}

void add_clock_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_true_time_is_within_the_bound, 0, 30);
    tcase_add_test(tests, ranks_on_one_counter_share_a_map);
    tcase_add_test(tests, a_sync_overrules_the_domain);
    tcase_add_test(tests, syncs_close_together_give_no_rate);
    tcase_add_test(tests, an_unknown_bound_stays_unknown);
    tcase_add_loop_test(tests, collectives_stand_in_for_missing_syncs, 0, 2);
}
