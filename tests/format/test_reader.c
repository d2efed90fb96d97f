#include "libtrace/format/reader.h"
#include "tests/format/raw_writer.h"
#include "tests/run_suite.h"

#include <check.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct tlog_problem problem;

static void put_numbered(uint32_t count)
{
    for (uint32_t number = 0; number < count; number++)
        put_event(TLOG_RECORD_CLASSIC, 0, 31, number, number * UINT64_C(5000));
}

/* Counts the records of put_numbered, which must come in order. */
static uint32_t read_numbered(uint64_t limit)
{
    struct tlog_log log;
    uint32_t count = 0;
    bool in_order = true;
    tlog_log_open(&log, "raw", 0, 0, limit);
    for (const struct tlog_record *record; (record = tlog_log_next(&log));)
        if (record->kind == TLOG_RECORD_CLASSIC)
            in_order &= record->arg == count++;
    ck_assert(in_order);
    ck_assert_ptr_null(tlog_log_next(&log));
    problem = log.problem;
    tlog_log_close(&log);
    return count;
}

static void patch(const char *path, size_t offset, unsigned char value)
{
    size_t size;
    char *data = read_file(path, &size);
    data[offset] = (char)value;
    write_file(path, data, size);
    free(data);
}

/* Where one of put_numbered's first 64 records stands in a log. After the word of the version, the
 * first takes five words, and the others one. */
static size_t offset_of(size_t number)
{
    return sizeof(struct tlog_log_header) + sizeof(struct tlog_log_block) + 4 * (5 + number);
}

#define EXPECT_PROBLEM(words) ck_assert_msg(strstr(problem.text, words), "got: %s", problem.text)

START_TEST(reads_a_closed_log)
{
    put_numbered(10000);
    save_closed_log(0, 0);
    ck_assert_uint_eq(read_numbered(TLOG_WHOLE_LOG), 10000);
    ck_assert_str_eq(problem.text, "");
    ck_assert_uint_eq(read_numbered(70 * sizeof(struct tlog_record)), 70);
    ck_assert_str_eq(problem.text, "");
}

START_TEST(joins_log_and_ring)
{
    static const size_t flushed[] = {0, 1, 4095, 4096, 9999, 10000};
    put_numbered(10000);
    save_open_log(0, 0, flushed[_i]);
    ck_assert_uint_eq(read_numbered(TLOG_WHOLE_LOG), 10000);
    ck_assert_str_eq(problem.text, "");
}

START_TEST(ignores_a_flush_that_was_cut_short)
{
    put_numbered(100);
    save_open_log(0, 0, 40);
    patch("raw/0-0.log", offset_of(40), 0xee);
    ck_assert_uint_eq(read_numbered(TLOG_WHOLE_LOG), 100);
    ck_assert_str_eq(problem.text, "");
}

START_TEST(keeps_a_long_definition_together)
{
    enum { SIZE = 200001 };
    static char name[SIZE];
    for (size_t index = 0; index + 1 < SIZE; index++)
        name[index] = (char)('a' + index % 23);
    put_numbered(4000);
    put_name(TLOG_RECORD_NAME, 3, name);
    save_open_log(0, 0, 9000);

    struct tlog_log log;
    tlog_log_open(&log, "raw", 0, 0, TLOG_WHOLE_LOG);
    const struct tlog_record *record = NULL;
    for (int index = 0; index <= 4000; index++)
        record = tlog_log_next(&log);
    ck_assert_uint_eq(record->arg, SIZE);
    ck_assert(memcmp(record + 1, name, SIZE) == 0);
    ck_assert_ptr_null(tlog_log_next(&log));
    tlog_log_close(&log);
}

START_TEST(reads_up_to_a_truncation)
{
    put_numbered(100);
    if (_i)
        save_open_log(0, 0, 80);
    else
        save_closed_log(0, 0);
    ck_assert_int_eq(truncate("raw/0-0.log", (off_t)offset_of(50) + 3), 0);
    ck_assert_uint_eq(read_numbered(TLOG_WHOLE_LOG), 50);
    EXPECT_PROBLEM("raw/0-0.log is truncated");
}

START_TEST(reads_the_log_of_a_ring_that_is_elsewhere)
{
    put_numbered(100);
    save_open_log(0, 0, 60);
    unlink("raw/0-0.ring");
    ck_assert_int_eq(symlink("../other-node/ring", "raw/0-0.ring"), 0);
    ck_assert_uint_eq(read_numbered(TLOG_WHOLE_LOG), 60);
    EXPECT_PROBLEM("raw/0-0.ring links to a file that this host lacks: ../other-node/ring");
}

START_TEST(stops_at_a_record_of_no_kind)
{
    put_numbered(30);
    put_event(200, 0, 0, 0, 0);
    put_numbered(30);
    save_closed_log(0, 0);
    ck_assert_uint_eq(read_numbered(TLOG_WHOLE_LOG), 30);
    EXPECT_PROBLEM("raw/0-0.log is damaged near byte 32 (a record of no known kind)");
}

START_TEST(notices_any_changed_byte_of_a_block)
{
    put_numbered(TLOG_BLOCK_RECORDS + 20);
    save_closed_log(0, 0);
    size_t size;
    char *data = read_file("raw/0-0.log", &size);
    for (size_t at = offset_of(TLOG_BLOCK_RECORDS); at < size; at++) {
        data[at] ^= 4;
        write_file("raw/0-0.log", data, size);
        data[at] ^= 4;
        /* A block that claims more words than the file has looks truncated, and is read. */
        uint32_t count = read_numbered(TLOG_WHOLE_LOG);
        ck_assert(count == TLOG_BLOCK_RECORDS + 20 ||
                  (count == TLOG_BLOCK_RECORDS && *problem.text));
    }
    free(data);
}

START_TEST(a_tight_loop_takes_two_bytes_a_record)
{
    static struct tlog_record records[1003], unpacked[1003];
    struct tlog_log_block *block = malloc(TLOG_BLOCK_ROOM(1003));
    for (uint32_t index = 0; index < 1003; index++)
        records[index] = (struct tlog_record){.kind = (uint8_t)(1 + index % 3),
                                              .arg = index * 5 + index / 700,
                                              .time = index * 1365 + index / 400};
    ck_assert_uint_lt(tlog_log_block_pack(block, records, 1003, 0), 2 * 1003 + 300);
    for (uint32_t words = 0; words <= block->header.words; words++) {
        uint32_t count = tlog_log_block_unpack(block, words, unpacked);
        ck_assert(memcmp(records, unpacked, count * sizeof *records) == 0);
        ck_assert((count == 1003) == (words == block->header.words));
    }
    free(block);
}

START_TEST(tags_and_sizes_in_no_order_take_a_word_a_record)
{
    static struct tlog_record records[2002], unpacked[2002];
    struct tlog_log_block *block = malloc(TLOG_BLOCK_ROOM(2002));
    uint64_t seed = 1;
    for (uint32_t index = 0; index < 2002; index++)
        records[index] = (struct tlog_record){.kind = (uint8_t)(1 + index % 3),
                                              .arg = (uint32_t)(next_random(&seed) % 32768),
                                              .time = next_random(&seed) % 32768};
    ck_assert_uint_lt(tlog_log_block_pack(block, records, 2002, 0), 4 * 2002 + 600);
    for (uint32_t words = 0; words <= block->header.words; words++) {
        uint32_t count = tlog_log_block_unpack(block, words, unpacked);
        ck_assert(memcmp(records, unpacked, count * sizeof *records) == 0);
        ck_assert((count == 2002) == (words == block->header.words));
    }
    free(block);
}
END_TEST

static size_t assert_unpacks(const struct tlog_record *records)
{
    static struct tlog_record unpacked[TLOG_BLOCK_RECORDS];
    struct tlog_log_block *block = malloc(TLOG_BLOCK_ROOM(TLOG_BLOCK_RECORDS));
    size_t size = tlog_log_block_pack(block, records, TLOG_BLOCK_RECORDS, 0);
    ck_assert(tlog_log_block_header_is_sound(&block->header));
    ck_assert_uint_eq(tlog_log_block_unpack(block, block->header.words, unpacked),
                      TLOG_BLOCK_RECORDS);
    ck_assert(memcmp(records, unpacked, sizeof unpacked) == 0);
    free(block);
    return size;
}

START_TEST(calls_in_no_order_take_a_word_a_record)
{
    static struct tlog_record records[TLOG_BLOCK_RECORDS];
    uint64_t seed = 1, time = UINT64_C(1) << 40;
    for (uint32_t index = 0; index < TLOG_BLOCK_RECORDS; index++)
        records[index] = (struct tlog_record){.kind = TLOG_RECORD_ENTER,
                                              .slot = (uint16_t)(next_random(&seed) % 40),
                                              .time = time += next_random(&seed) % 60000};
    ck_assert_uint_lt(assert_unpacks(records), 4 * TLOG_BLOCK_RECORDS + 1000);
}

/* Each field of a loop is now and then off by about as much as some kind of word can hold. */
START_TEST(a_disturbed_loop_loses_nothing)
{
    static struct tlog_record records[TLOG_BLOCK_RECORDS];
    const uint32_t length = 1 + 37 * (uint32_t)(_i * _i);
    uint64_t seed = (uint64_t)_i, time = UINT32_MAX - 1000000;
    for (uint32_t index = 0; index < TLOG_BLOCK_RECORDS; index++) {
        struct tlog_record *record = &records[index];
        *record = (struct tlog_record){(uint8_t)(1 + index % length % 21), 0,
                                       (uint16_t)(index % length), index, time += 200};
        uint64_t error = (UINT64_C(1) << next_random(&seed) % 40) + next_random(&seed) % 3 - 1;
        error = next_random(&seed) % 2 ? error : -error;
        uint64_t field = next_random(&seed) % 300;
        record->slot += field == 0 ? (uint16_t)error : 0;
        record->arg += field == 1 ? (uint32_t)error : 0;
        record->time += field == 2 ? error : 0;
    }
    ck_assert_uint_lt(assert_unpacks(records), sizeof records);
}

START_TEST(packing_loses_nothing)
{
    static struct tlog_record records[TLOG_BLOCK_RECORDS];
    static const uint64_t steps[] = {0,      1,      31,        32,         -31ULL,
                                     -32ULL, 0x7ffe, 0x7fff,    -0x8000ULL, -0x8001ULL,
                                     0xfffe, 0xffff, INT32_MAX, 1ULL << 31, 1ULL << 32};
    uint64_t seed = (uint64_t)_i;
    struct tlog_record record = {0};
    for (size_t index = 0; index < TLOG_BLOCK_RECORDS; index++) {
        record.kind = (uint8_t)(next_random(&seed) % 2);
        record.slot = (uint16_t)(next_random(&seed) % (1U << 3 * _i));
        record.arg += (uint32_t)steps[next_random(&seed) % 6];
        record.time += steps[next_random(&seed) % (sizeof steps / sizeof *steps)];
        records[index] = record;
    }
    ck_assert_uint_le(assert_unpacks(records), sizeof(struct tlog_log_block) + sizeof records);
}

START_TEST(refuses_what_is_no_log)
{
    read_numbered(TLOG_WHOLE_LOG);
    EXPECT_PROBLEM("raw/0-0.log is missing");
    ck_assert_int_eq(mkfifo("raw/0-0.log", 0600), 0);
    read_numbered(TLOG_WHOLE_LOG);
    EXPECT_PROBLEM("raw/0-0.log is not a file");
    put_numbered(5);
    save_closed_log(0, 0);
    patch("raw/0-0.log", offsetof(struct tlog_log_header, rank), 4);
    ck_assert_uint_eq(read_numbered(TLOG_WHOLE_LOG), 0);
    EXPECT_PROBLEM("belongs to thread 0 of rank 4");
    patch("raw/0-0.log", offsetof(struct tlog_log_header, version), 9);
    read_numbered(TLOG_WHOLE_LOG);
    EXPECT_PROBLEM("has format version 9, but this tlog reads 1 to 4");
}

START_TEST(checks_rank_files)
{
    struct tlog_rank_file file = rank_file(2, 4);
    memset(file.program, 'x', sizeof file.program);
    save_rank_file(&file);
    ck_assert(tlog_read_rank_file("raw", 2, &file, &problem));
    ck_assert_uint_eq(strlen(file.program), sizeof file.program - 1);
    file.world_size = 2;
    save_rank_file(&file);
    ck_assert(!tlog_read_rank_file("raw", 2, &file, &problem));
    EXPECT_PROBLEM("raw/2.rank is damaged");
}

int main(void)
{
    TCase *tests = tcase_create("reader");
    tcase_set_timeout(tests, 120);
    tcase_add_checked_fixture(tests, folder_setup, folder_teardown);
    tcase_add_test(tests, reads_a_closed_log);
    tcase_add_loop_test(tests, joins_log_and_ring, 0, 6);
    tcase_add_test(tests, ignores_a_flush_that_was_cut_short);
    tcase_add_test(tests, keeps_a_long_definition_together);
    tcase_add_loop_test(tests, reads_up_to_a_truncation, 0, 2);
    tcase_add_test(tests, reads_the_log_of_a_ring_that_is_elsewhere);
    tcase_add_test(tests, stops_at_a_record_of_no_kind);
    tcase_add_test(tests, notices_any_changed_byte_of_a_block);
    tcase_add_test(tests, a_tight_loop_takes_two_bytes_a_record);
    tcase_add_test(tests, tags_and_sizes_in_no_order_take_a_word_a_record);
    tcase_add_test(tests, calls_in_no_order_take_a_word_a_record);
    tcase_add_loop_test(tests, a_disturbed_loop_loses_nothing, 0, 6);
    tcase_add_loop_test(tests, packing_loses_nothing, 0, 5);
    tcase_add_test(tests, refuses_what_is_no_log);
    tcase_add_test(tests, checks_rank_files);
    Suite *suite = suite_create("format");
    suite_add_tcase(suite, tests);
    return run_suite(suite);
}
