/* Seeded damage to raw files: the result is a valid archive or a clear error. */
#include "tests/convert/unit_tests.h"

enum { SEEDS = 3, ROUNDS = 100, DEEPEST = 4096 };

static void damage(const char *path, uint64_t *seed)
{
    size_t size;
    char *data = read_file(path, &size);
    for (uint64_t hits = 1 + next_random(seed) % 3; hits > 0 && size >= 16; hits--) {
        size_t at = next_random(seed) % size;
        size_t other = next_random(seed) % (size / 16) * 16;
        switch (next_random(seed) % 8) {
        case 0:
            size = at;
            break;
        case 1:
        case 2:
            memmove(data + other, data + (at / 16 < size / 16 ? at / 16 * 16 : 0), 16);
            break;
        case 3:
        case 4:
            data[at] = (char)next_random(seed);
            break;
        default:
            data[at] = (char)(data[at] ^ 1 << next_random(seed) % 8);
        }
    }
    write_file(path, data, size);
    free(data);
}

struct stack {
    OTF2_RegionRef open[DEEPEST];
    size_t depth;
};

static OTF2_CallbackCode push(OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position,
                              void *context, OTF2_AttributeList *list, OTF2_RegionRef region)
{
    (void)location, (void)time, (void)position, (void)list;
    struct stack *stack = context;
    stack->open[stack->depth++] = region;
    return stack->depth < DEEPEST ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

static OTF2_CallbackCode pop(OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position,
                             void *context, OTF2_AttributeList *list, OTF2_RegionRef region)
{
    (void)location, (void)time, (void)position, (void)list;
    struct stack *stack = context;
    return stack->depth && stack->open[--stack->depth] == region ? OTF2_CALLBACK_SUCCESS
                                                                 : OTF2_CALLBACK_INTERRUPT;
}

static void expect_nested(const char *anchor)
{
    static struct stack stack;
    read_regions(anchor, 1, push, pop, &stack);
    ck_assert_uint_eq(stack.depth, 0);
}

START_TEST(damage_never_gives_an_invalid_archive)
{
    static const char *const files[] = {"raw/1-0.log", "raw/1-0.ring", "raw/1-0.ring",
                                        "raw/1.rank"};
    uint64_t seed = (uint64_t)_i;
    int named = 0;
    save_sample_run(2);
    for (int round = 0; round < ROUNDS; round++) {
        put_sample_rank(1, 2);
        /* Only in the ring does damage get past the checksums. */
        save_open_log(1, 0, round % 3 ? 0 : records_put() * 3 / 4);
        struct tlog_rank_file file = rank_file(1, 2);
        file.finished = 0;
        file.clock_domain = 1 + (uint64_t)round % 2;
        save_rank_file(&file);
        damage(files[next_random(&seed) % 4], &seed);

        char output[32];
        char anchor[64];
        snprintf(output, sizeof output, "%d", round);
        snprintf(anchor, sizeof anchor, "%s/traces.otf2", output);
        ck_assert_msg(tlog_convert_alone(".", output, NULL, NULL, &result), "%s", result.message);
        named += strstr(result.message, "raw/1") != NULL;
        expect_nested(anchor);
        if (round % 5 == 0) /* otf2-print is slow to start */
            expect_valid(anchor);
    }
    ck_assert_int_gt(named, ROUNDS / 10);
}

START_TEST(regions_nest_whatever_their_order)
{
    uint64_t seed = 7;
    bool in_call = false;
    save_sample_run(2);
    put_shape(0, "MPI_Test", (struct tlog_shape){0});
    put_name(TLOG_RECORD_NAME, 0, "one");
    put_name(TLOG_RECORD_NAME, 1, "two");
    for (uint64_t time = 0; time < 3000; time++) {
        uint64_t choice = next_random(&seed);
        uint16_t which = (uint16_t)(choice / 8 % 6);
        if (choice % 8 < 3)
            put_event(TLOG_RECORD_CLASSIC, 0, 10 + which, 0, time);
        else if (choice % 8 < 6)
            put_event(which < 2 ? TLOG_RECORD_BEGIN : TLOG_RECORD_END, 0, which % 2, 0, time);
        else if (!in_call)
            put_enter(0, 0, time);
        else if (which % 2)
            put_polls(which, 1, time);
        else
            put_leave(TLOG_OUTCOME_NONE, 0, 0, time);
        in_call ^= choice % 8 >= 6;
    }
    save_closed_log(1, 0);
    convert();
    ck_assert(result.complete);
    expect_nested("traces.otf2");
}

START_TEST(a_wild_time_is_reported)
{
    put_shape(1, "MPI_Wait", (struct tlog_shape){0});
    put_enter(1, 0, 10);
    put_leave(TLOG_OUTCOME_NONE, 0, 0, 20);
    put_enter(1, 0, 30 + (UINT64_C(1) << (_i ? 36 : 55)));
    put_leave(TLOG_OUTCOME_NONE, 0, 0, 40);
    convert_rank_0(1);
    EXPECT_IN(result.message, "raw/0-0.log is damaged near byte");
    EXPECT_IN(result.message, "an impossible time");
    ck_assert(!result.complete);
    EXPECT_IN(events_of(0), "ENTER 10 MPI_Wait\nLEAVE 20 MPI_Wait\n");
}

void add_damage_tests(TCase *tests)
{
    tcase_add_loop_test(tests, damage_never_gives_an_invalid_archive, 0, SEEDS);
    tcase_add_test(tests, regions_nest_whatever_their_order);
    tcase_add_loop_test(tests, a_wild_time_is_reported, 0, 2);
}
