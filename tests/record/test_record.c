/* The recorder without MPI. Check runs each test in a process of its own. */
#include "libtrace/format/reader.h"
#include "libtrace/record/folder.h"
#include "libtrace/record/polls.h"
#include "libtrace/record/shapes.h"
#include "tests/run_suite.h"

#include <check.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_RECORDS = 200000 };

static char scratch[] = "record-XXXXXX";
static struct tlog_record records[MAX_RECORDS];

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void set_up(void)
{
    ck_assert_ptr_nonnull(mkdtemp(scratch));
}

static void tear_down(void)
{
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

extern struct tlog_recording tlog_recording; /* to choose the gap between polls */

static void refresh(struct tlog_thread *thread)
{
    (void)thread;
}

static struct tlog_thread *start_recording(void)
{
    static const struct tlog_function functions[] = {{NULL, 0}, {"first", 0}, {"second", 0}};
    static const struct tlog_client client = {functions, sizeof(struct tlog_thread), refresh};
    tlog_run_prepare(&client);
    char folder[PATH_MAX];
    ck_assert_int_eq(tlog_folder_claim(scratch, &(struct tlog_folder_mark){0}, folder), 0);
    ck_assert_int_eq(tlog_run_start(folder), 0);
    return tlog_thread_current();
}

static FILE *open_raw(const char *name)
{
    char path[PATH_MAX];
    tlog_path(path, "%s/raw/%s", scratch, name);
    return fopen(path, "rb");
}

static size_t size_of_log(void)
{
    FILE *log = open_raw("0-0.log");
    ck_assert_int_eq(fseek(log, 0, SEEK_END), 0);
    size_t size = (size_t)ftell(log);
    fclose(log);
    return size;
}

/* By the rule in files.h, and not through the project's reader. */
static size_t read_records(void)
{
    static _Alignas(8) char bytes[TLOG_BLOCK_ROOM(MAX_RECORDS)];
    static _Alignas(8) char block[TLOG_BLOCK_ROOM(TLOG_BLOCK_RECORDS)];
    FILE *log = open_raw("0-0.log"), *ring = open_raw("0-0.ring");
    size_t size = fread(bytes, 1, sizeof bytes, log), count = 0;
    fclose(log);
    struct tlog_ring_header header = {0};
    if (ring) {
        ck_assert_uint_eq(fread(&header, sizeof header, 1, ring), 1);
        ck_assert_int_eq(fseek(ring, header.capacity, SEEK_CUR), 0);
        size_t tail = header.log_size % TLOG_TAIL_BYTES;
        ck_assert_uint_eq(fread(bytes + header.log_size - tail, 1, tail, ring), tail);
        size = header.log_size;
    }
    for (size_t at = sizeof(struct tlog_log_header); at < size;) {
        struct tlog_log_block_header head;
        memcpy(&head, bytes + at, sizeof head);
        size_t length = sizeof head + head.words * sizeof(uint32_t);
        memcpy(block, bytes + at, length);
        ck_assert_uint_le(count + head.records, MAX_RECORDS);
        count += tlog_log_block_unpack((struct tlog_log_block *)block, head.words, records + count);
        at += length;
    }
    if (!ring)
        return count;
    ck_assert_uint_eq(count, header.flushed / sizeof *records);
    ck_assert_int_eq(fseek(ring, sizeof header, SEEK_SET), 0);
    count +=
        fread(records + count, sizeof *records, header.position / sizeof *records - count, ring);
    fclose(ring);
    return count;
}

static void assert_classic_events(uint32_t expected)
{
    uint32_t found = 0;
    for (size_t index = 0, count = read_records(); index < count; index++)
        if (records[index].kind == TLOG_RECORD_CLASSIC && records[index].arg == found)
            found++;
    ck_assert_uint_eq(found, expected);
}

/* In the ring alone, and with a tail before and after the first large write. */
START_TEST(every_record_survives_a_kill)
{
    const int events = (const int[]){100, 40000, 190000}[_i];
    pid_t child = fork();
    if (child == 0) {
        start_recording();
        for (int index = 0; index < events; index++)
            tlog_user_classic(31, index);
        raise(SIGKILL);
    }
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    assert_classic_events((uint32_t)events);

    char raw[PATH_MAX];
    tlog_path(raw, "%s/raw", scratch);
    struct tlog_log log;
    tlog_log_open(&log, raw, 0, 0, TLOG_WHOLE_LOG);
    size_t count = read_records(), equal = 0;
    for (const struct tlog_record *record; (record = tlog_log_next(&log));)
        equal += memcmp(record, &records[equal], sizeof *record) == 0;
    ck_assert_uint_eq(equal, count);
    ck_assert_str_eq(log.problem.text, "");
    tlog_log_close(&log);
}
END_TEST

START_TEST(a_block_waits_in_the_tail_unless_the_last_write_is_long_ago)
{
    struct tlog_ring *ring = &start_recording()->ring;
    ring->tail.write_by = UINT64_MAX;
    tlog_user_classic(31, 0);
    tlog_ring_flush(ring);
    ck_assert_uint_eq(size_of_log(), sizeof(struct tlog_log_header));
    assert_classic_events(1);

    ring->tail.write_by = tlog_now();
    tlog_user_classic(31, 1);
    tlog_ring_flush(ring);
    ck_assert_uint_eq(size_of_log(), ring->header->log_size);
    assert_classic_events(2);
}
END_TEST

START_TEST(a_high_rank_records_in_a_subfolder_and_removes_it)
{
    tlog_run_set_rank(600, 601, false, "");
    start_recording();
    tlog_run_finish();
    FILE *facts = open_raw("2/600.rank"), *log = open_raw("2/600-0.log");
    ck_assert(facts && log);
    fclose(facts);
    fclose(log);
    tlog_run_remove_files();
    ck_assert_ptr_null(open_raw("2"));
}
END_TEST

START_TEST(a_closed_log_needs_no_ring_and_tells_of_its_flushes)
{
    start_recording();
    for (int index = 0; index < 40000; index++)
        tlog_user_classic(31, index);
    tlog_run_finish();
    tlog_user_classic(31, 40000);
    ck_assert_ptr_null(open_raw("0-0.ring"));
    assert_classic_events(40000);
    ck_assert_uint_eq(read_records(), 40000 + 2 + 1);
    ck_assert_int_eq(records[40002].kind, TLOG_RECORD_CLOSE);
}
END_TEST

START_TEST(a_definition_larger_than_the_ring_comes_through)
{
    static char payload[600001];
    for (size_t index = 0; index < sizeof payload; index++)
        payload[index] = (char)(index % 251);
    struct tlog_ring *ring = &start_recording()->ring;
    tlog_ring_define(ring, (struct tlog_record){.kind = TLOG_RECORD_COMM}, payload, 7, payload + 7,
                     sizeof payload - 7);
    ck_assert_uint_eq(read_records(), 1 + 37501);
    ck_assert_uint_eq(records[0].arg, sizeof payload);
    ck_assert_mem_eq(&records[1], payload, sizeof payload);
}
END_TEST

START_TEST(updates_carry_each_byte_of_a_shape_once)
{
    struct tlog_thread *thread = start_recording();
    struct tlog_shape shape = tlog_plain_shape(1), logged = shape;
    uint16_t slot = tlog_shape_slot(thread, &shape);
    for (size_t byte = sizeof shape.site; byte < sizeof shape; byte++) {
        if (byte / sizeof shape.function ==
            offsetof(struct tlog_shape, function) / sizeof shape.function)
            continue;
        size_t written = read_records();
        ((unsigned char *)&shape)[byte] ^= 0x83;
        ck_assert_uint_eq(tlog_shape_slot(thread, &shape), slot);
        ck_assert_uint_eq(tlog_shape_slot(thread, &shape), slot);
        ck_assert_uint_eq(read_records(), written + 1);
        ck_assert_uint_eq(records[written].slot, slot);
        tlog_shape_update(&logged, &records[written]);
        ck_assert_mem_eq(&logged, &shape, sizeof shape);
    }
}
END_TEST

static void fail_poll(struct tlog_thread *thread, uint16_t function, uint64_t entered,
                      uint64_t left)
{
    struct tlog_call_slot *slot = tlog_function_slot(thread, function);
    tlog_ring_put(&thread->ring,
                  (struct tlog_record){TLOG_RECORD_ENTER, 0, tlog_slot_number(slot), 0, entered});
    tlog_poll_failed(&thread->ring, slot, entered, left);
}

static void assert_run(size_t index, uint64_t start, uint32_t count, uint32_t inside, uint64_t end)
{
    struct tlog_polls polls;
    memcpy(&polls, &records[index + 1], sizeof polls);
    ck_assert_uint_eq(records[index].time, start);
    ck_assert_uint_eq(polls.kind_and_count, count << 8 | TLOG_RECORD_POLLS);
    ck_assert_uint_eq(polls.inside, inside);
    ck_assert_uint_eq(polls.end, end);
}

START_TEST(polls_fold_up_to_a_gap_or_an_overflow)
{
    struct tlog_thread *thread = start_recording();
    uint16_t one = tlog_shape_slot(thread, &(struct tlog_shape){.function = 1});
    uint16_t other = tlog_shape_slot(thread, &(struct tlog_shape){.function = 2});
    size_t first = read_records();
    tlog_recording.poll_gap = 100;
    fail_poll(thread, one, 1000, 1010);
    fail_poll(thread, other, 1020, 1025);
    fail_poll(thread, one, 1125, 1145);
    fail_poll(thread, one, 1246, 1250);
    fail_poll(thread, one, 1250, 1250 + (uint64_t)UINT32_MAX);
    ck_assert_uint_eq(read_records(), first + 8);
    assert_run(first, 1000, 2, 30, 1145);
    assert_run(first + 2, 1020, 1, 5, 1025);
    assert_run(first + 4, 1246, 1, 4, 1250);
    assert_run(first + 6, 1250, 1, UINT32_MAX, 1250 + (uint64_t)UINT32_MAX);
}
END_TEST

START_TEST(polls_fold_although_their_shape_changes)
{
    struct tlog_thread *thread = start_recording();
    struct tlog_shape probe = tlog_plain_shape(1);
    tlog_recording.poll_gap = 100;
    size_t first = 0;
    for (int32_t source = 0; source < 3; source++) {
        probe.source = source;
        tlog_shape_slot(thread, &probe);
        first = source == 0 ? read_records() : first;
        fail_poll(thread, 1, 1000 + 20 * (uint64_t)source, 1010 + 20 * (uint64_t)source);
    }
    ck_assert_uint_eq(read_records(), first + 2);
    assert_run(first, 1000, 3, 30, 1050);
    /* The log has not kept the last source, so it must be told again. */
    tlog_shape_slot(thread, &probe);
    ck_assert_uint_eq(read_records(), first + 3);
    ck_assert_uint_eq(records[first + 2].arg, 2);
}
END_TEST

START_TEST(sizes_are_read_with_their_units)
{
    static const struct {
        const char *text;
        uint64_t bytes; /* 0: refused */
    } cases[] = {{"123", 123},
                 {"2k", 2048},
                 {"500M", 524288000},
                 {"3 GiB", 3221225472},
                 {"1TB", 1099511627776},
                 {"1.5G", 1610612736},
                 {".25 m\r", 262144},
                 {"1,5G", 0},
                 {"-1", 0},
                 {"M", 0},
                 {"7x", 0},
                 {"99999999999T", 0}};
    static struct tlog_settings settings;
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        setenv("TLOG_MAX_SIZE", cases[index].text, 1);
        tlog_settings_read(&settings);
        ck_assert_uint_eq(settings.max_size, cases[index].bytes);
        ck_assert_int_eq(*settings.complaint != '\0', cases[index].bytes == 0);
    }
}
END_TEST

START_TEST(ranks_of_one_job_share_a_folder_and_others_get_a_sibling)
{
    char wanted[PATH_MAX], one[PATH_MAX], same[PATH_MAX], other[PATH_MAX], claimed[PATH_MAX];
    struct tlog_folder_joiner first = {.key = 7}, second = {.key = 7, .rank = 1};
    tlog_path(wanted, "%s/a/b", scratch);
    ck_assert_int_eq(tlog_folder_join(wanted, &first, one), 0);
    ck_assert(first.is_first);
    ck_assert_int_eq(tlog_folder_join(wanted, &(struct tlog_folder_joiner){.key = 8}, other), 0);
    ck_assert_int_eq(tlog_folder_join(wanted, &second, same), 0);
    ck_assert(!second.is_first);
    ck_assert_int_eq(tlog_folder_claim(wanted, &(struct tlog_folder_mark){0}, claimed), 0);
    ck_assert_str_eq(one, same);
    ck_assert_str_eq(other + strlen(one), "-2");
    ck_assert_str_eq(claimed + strlen(one), "-3");
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("record");
    TCase *tests = tcase_create("record");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, every_record_survives_a_kill, 0, 3);
    tcase_add_test(tests, a_block_waits_in_the_tail_unless_the_last_write_is_long_ago);
    tcase_add_test(tests, a_high_rank_records_in_a_subfolder_and_removes_it);
    tcase_add_test(tests, a_closed_log_needs_no_ring_and_tells_of_its_flushes);
    tcase_add_test(tests, a_definition_larger_than_the_ring_comes_through);
    tcase_add_test(tests, updates_carry_each_byte_of_a_shape_once);
    tcase_add_test(tests, polls_fold_up_to_a_gap_or_an_overflow);
    tcase_add_test(tests, polls_fold_although_their_shape_changes);
    tcase_add_test(tests, sizes_are_read_with_their_units);
    tcase_add_test(tests, ranks_of_one_job_share_a_folder_and_others_get_a_sibling);
    suite_add_tcase(suite, tests);
    return run_suite(suite);
}
