/* A snapshot that goes on from an earlier one equals one that is made from nothing. */
#include "libtrace/convert/otf2_layout.h"
#include "tests/convert/unit_tests.h"

enum { WHOLE = 1 << 20 };

static void save_first(size_t records, size_t in_ring, uint64_t stretch_ppm)
{
    records_in_a_block = 1;
    put_sample_rank(0, 1);
    keep_first_records(records);
    save_open_log(0, 0, records_put() - in_ring);
    struct tlog_rank_file file = rank_file(0, 1);
    file.finished = 0;
    file.clock_source = TLOG_CLOCK_COUNTER;
    file.first_pair = (struct tlog_clock_pair){0, 0};
    /* A tick is 20 us, so that a change of the rate by 50 ppm is a nanosecond. */
    file.last_pair = (struct tlog_clock_pair){100, 2 * (1000000 + stretch_ppm)};
    save_rank_file(&file);
}

static char *snapshot(const char *output, bool is_kept)
{
    struct tlog_snapshot_options options = {.is_kept = is_kept};
    ck_assert_msg(tlog_convert_snapshot(".", output, &options, &result), "%s", result.message);
    char anchor[64];
    snprintf(anchor, sizeof anchor, "%s/traces.otf2", output);
    char *text = strdup(printed(anchor));
    /* Lengths inside events keep their first scale, so their last digits may differ. */
    for (char *at = text; (at = strstr(at, "tlog:inside"));)
        memset((at = strchr(at, ')')) - 2, '_', 2);
    return text;
}

static void expect_snapshot(const char *expected)
{
    char *found = snapshot("kept", true);
    size_t same = 0;
    while (found[same] && found[same] == expected[same])
        same++;
    size_t from = same - (same < 100 ? same : 100);
    ck_assert_msg(found[same] == expected[same], "%.300s\nis not\n%.300s", found + from,
                  expected + from);
    free(found);
}

static void change_byte(const char *path, size_t offset)
{
    size_t size;
    char *data = read_file(path, &size);
    ck_assert(data && offset < size);
    data[offset] ^= 0x10;
    write_file(path, data, size);
    free(data);
}

static void spoil_first_record(void)
{
    change_byte("raw/0-0.log", sizeof(struct tlog_log_header) + 16);
}

/* The log grows by a few records at a time. Its beginning is spoilt, so it cannot be read twice. */
START_TEST(a_conversion_goes_on_from_any_record)
{
    put_sample_rank(0, 1);
    size_t all = records_put();
    keep_first_records(0);
    for (size_t records = 14 + (size_t)_i; records <= all; records += 11) {
        save_first(records, records % 3, 0);
        char name[32];
        snprintf(name, sizeof name, "fresh%zu", records);
        char *expected = snapshot(name, false);
        if (file_exists("kept/traces/0.checkpoint"))
            spoil_first_record();
        expect_snapshot(expected);
        free(expected);
    }
    ck_assert(file_exists("kept/traces/0.checkpoint"));
}

START_TEST(old_events_follow_a_better_clock)
{
    for (size_t records = 200; !file_exists("kept/traces/0.checkpoint"); records++) {
        ck_assert_uint_lt(records, 210); /* none is made inside a definition */
        save_first(records, 0, 0);
        free(snapshot("kept", true));
    }
    save_first(WHOLE, 0, 50);
    char *expected = snapshot("fresh", false);
    spoil_first_record();
    expect_snapshot(expected);
    free(expected);
}

START_TEST(what_is_stale_or_damaged_is_made_anew)
{
    save_first(WHOLE, 0, 0);
    free(snapshot("kept", true));
    if (_i == 0)
        change_byte("kept/traces/0.evt", CHUNK_HEADER_SIZE + 2);
    else if (_i == 1)
        change_byte("kept/traces/0.checkpoint", 100);
    else if (_i == 2)
        remove("kept/traces/0.evt");
    else if (_i == 3)
        save_first(200, 0, 0);
    else
        save_first(WHOLE, 0, 5000);
    if (_i == 5) {
        put_shape(1, "MPI_Other", (struct tlog_shape){0});
        for (uint64_t time = 0; time < 1000; time += 2) {
            put_enter(1, 0, time);
            put_leave(TLOG_OUTCOME_NONE, 0, 0, time + 1);
        }
        save_closed_log(0, 0);
        struct tlog_rank_file file = rank_file(0, 1);
        file.realtime_ns++;
        save_rank_file(&file);
    }
    char *expected = snapshot("fresh", false);
    expect_snapshot(expected);
    free(expected);
}

void add_checkpoint_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_conversion_goes_on_from_any_record, 0, 2);
    tcase_add_test(tests, old_events_follow_a_better_clock);
    tcase_add_loop_test(tests, what_is_stale_or_damaged_is_made_anew, 0, 6);
}
