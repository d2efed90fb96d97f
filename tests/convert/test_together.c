/* Threads play the ranks. A send waits for its receive, so a wrong order of messages hangs. */
#include "tests/convert/unit_tests.h"

#include <endian.h>
#include <pthread.h>

enum { MOST_RANKS = 37 };

static struct player {
    pthread_t thread;
    struct tlog_ranks job;
    const char *folder;
    const void *data; /* on offer to rank `to` */
    size_t size;
    int to;
    int received;
    bool written;
    struct tlog_convert_result result;
} players[MOST_RANKS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static _Thread_local struct player *self;
static const char *classic_path;
static int messages;
static int message_without_memory = -1;
static int blind_rank = -1;

static void send_to(int to, const void *data, size_t size)
{
    pthread_mutex_lock(&lock);
    self->data = data;
    self->size = size;
    self->to = to;
    pthread_cond_broadcast(&changed);
    while (self->data)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

static void *receive_from(int from, size_t *size)
{
    struct player *sender = &players[from];
    pthread_mutex_lock(&lock);
    while (!sender->data || sender->to != self->job.rank)
        pthread_cond_wait(&changed, &lock);
    *size = sender->size;
    void *data = messages++ == message_without_memory ? NULL : malloc(*size);
    if (data)
        memcpy(data, sender->data, *size);
    sender->data = NULL;
    self->received++;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return data;
}

static void *play(void *player)
{
    self = player;
    self->written =
        classic_path ? tlog_convert_classic(self->folder, classic_path, &self->job, &self->result)
                     : tlog_convert_together(self->folder, &self->job, &self->result);
    return NULL;
}

/* Returns the answer, on which all ranks must agree. */
static bool play_all(int ranks)
{
    messages = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const char *folder = rank % 2 ? "raw/.." : ".";
        players[rank] = (struct player){.job = {rank, ranks, send_to, receive_from},
                                        .folder = rank == blind_rank ? "unseen" : folder};
    }
    for (int rank = 0; rank < ranks; rank++)
        ck_assert_int_eq(pthread_create(&players[rank].thread, NULL, play, &players[rank]), 0);
    for (int rank = 0; rank < ranks; rank++) {
        pthread_join(players[rank].thread, NULL);
        ck_assert(players[rank].written == players[0].written);
    }
    result = players[ranks - 1].result;
    ck_assert(!file_exists(".converting"));
    return players[0].written;
}

START_TEST(together_gives_what_alone_gives)
{
    static const int sizes[] = {1, 2, 7, 8, MOST_RANKS};
    int ranks = sizes[_i];
    save_sample_run((uint32_t)ranks);
    ck_assert(tlog_convert_alone(".", "alone", NULL, NULL, &result));
    uint64_t events = result.events;
    ck_assert(play_all(ranks) && result.complete && result.events == events);
    char *expected = strdup(printed("-A alone/traces.otf2"));
    const char *actual = printed("-A traces.otf2");
    ck_assert(strcmp(strstr(expected, "=== Global"), strstr(actual, "=== Global")) == 0);
    free(expected);
    ck_assert_int_le(players[0].received, 5 * 6); /* five gathers, from log2(37) children */
}

START_TEST(a_rank_without_logs_gets_an_empty_location)
{
    save_sample_run(5);
    blind_rank = 2;
    ck_assert(play_all(5) && !result.complete);
    EXPECT_IN(result.message, "rank 2: it left no log");
    EXPECT_EVENTS(2, "");
    EXPECT_IN(events_of(3), "MPI_SEND 123 4 world 7 8");
}

START_TEST(a_failure_reaches_every_rank)
{
    ck_assert(!play_all(6));
    EXPECT_IN(result.message, "no rank left a log");
    save_sample_run(6);
    write_file("traces.otf2", "", 0);
    ck_assert(!play_all(6));
    EXPECT_IN(result.message, "is never overwritten");
    classic_path = "no/such/trace.log";
    ck_assert(!play_all(6));
    EXPECT_IN(result.message, "cannot create no/such/trace.log");
}

START_TEST(any_message_may_find_no_memory)
{
    save_sample_run(4);
    classic_path = _i ? "trace.log" : NULL;
    const char *output = _i ? classic_path : "traces.otf2";
    int failures = 0;
    do {
        message_without_memory++;
        bool written = play_all(4);
        failures += !written;
        ck_assert(written || _i || !file_exists(output));
        if (written && !_i) {
            EXPECT_IN(events_of(3), "MPI_SEND 123 0 world 7 8");
            char old[32];
            snprintf(old, sizeof old, "old %d", message_without_memory);
            ck_assert(rename("traces", old) == 0 && unlink("traces.def") == 0);
        }
        ck_assert(!written || unlink(output) == 0);
    } while (message_without_memory < messages);
    ck_assert_int_ge(failures, 12);
}

static void expect_record(const char *data, size_t index, const char *head, double seconds)
{
    uint64_t bits;
    memcpy(&bits, &seconds, sizeof bits);
    bits = htobe64(bits);
    ck_assert_mem_eq(data + 16 * index, head, 8);
    ck_assert_mem_eq(data + 16 * index + 8, &bits, 8);
}

START_TEST(the_classic_file_has_blocks_for_each_rank)
{
    enum { MANY = 40000 };
    put_event(TLOG_RECORD_CLASSIC, 0, 1, 0, 2000);
    put_event(TLOG_RECORD_CLASSIC, 0, 2, 0, 4000);
    save_open_log(0, 0, 1);
    put_event(TLOG_RECORD_CLASSIC, 0, 33, (uint32_t)-2, 3000);
    save_open_log(0, 1, 0);
    save_open_log(1, 0, 0);
    for (uint32_t index = 0; index < MANY; index++)
        put_event(TLOG_RECORD_CLASSIC, 0, index ? 31 : 1, index, 1000 + index);
    save_open_log(2, 0, MANY);
    for (uint32_t rank = 0; rank < 3; rank++) {
        struct tlog_rank_file file = rank_file(rank, 3);
        file.finished = 0;
        save_rank_file(&file);
    }
    classic_path = "trace.log";
    ck_assert(play_all(3) && result.complete);
    ck_assert_uint_eq(result.events, MANY + 3);

    size_t size;
    char *data = read_file("trace.log", &size);
    ck_assert_uint_eq(size, 1024 + 16 * MANY);
    expect_record(data, 0, "\0\0\1\0\0\0\0\0", 1e-6);
    expect_record(data, 1, "\0\0\x21\1\xff\xff\xff\xfe", 2e-6);
    expect_record(data, 2, "\0\0\2\0\0\0\0\0", 3e-6);
    expect_record(data, 63, "\0\0\0\0\0\0\0\0", 0);
    expect_record(data, 64, "\0\2\1\0\0\0\0\0", 0);
    expect_record(data, 63 + MANY, "\0\2\x1f\0\0\0\x9c\x3f", 39999e-9);
    free(data);
}

static void reset(void)
{
    classic_path = NULL;
    message_without_memory = blind_rank = -1;
}

void add_together_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, reset, NULL);
    tcase_add_loop_test(tests, together_gives_what_alone_gives, 0, 5);
    tcase_add_test(tests, a_rank_without_logs_gets_an_empty_location);
    tcase_add_test(tests, a_failure_reaches_every_rank);
    tcase_add_loop_test(tests, any_message_may_find_no_memory, 0, 2);
    tcase_add_test(tests, the_classic_file_has_blocks_for_each_rank);
}
