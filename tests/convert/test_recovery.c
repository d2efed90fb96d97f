/* Runs that did not end well, and conversions that do not. */
#include "tests/convert/unit_tests.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

static struct tlog_rank_file unfinished(uint32_t rank, uint32_t ranks)
{
    struct tlog_rank_file file = rank_file(rank, ranks);
    file.finished = 0;
    file.pid = (uint32_t)getpid(); /* with another start time, as if the pid were reused */
    return file;
}

static void save_killed(uint32_t rank, uint32_t ranks)
{
    save_open_log(rank, 0, records_put() / 2);
    struct tlog_rank_file file = unfinished(rank, ranks);
    save_rank_file(&file);
}

static void put_endless_wait(void)
{
    put_shape(1, "MPI_Wait", (struct tlog_shape){0});
    put_enter(1, 3, 10);
}

static void expect_failure(const char *output, const char *words)
{
    ck_assert(!tlog_convert_alone(".", output, NULL, NULL, &result));
    EXPECT_IN(result.message, words);
    ck_assert(!file_exists(".converting"));
}

START_TEST(open_calls_last_until_the_end_and_say_what_they_await)
{
    const struct tlog_shape shapes[] = {
        SHAPE(SEND, .comm = 1, .peer = 1, .sent = 8),
        SHAPE(RECEIVE, .comm = 1, .source = TLOG_ANY),
        SHAPE(BCAST, .comm = 1, .peer = 3),
        {0},
        SHAPE(SEND, .comm = 1, .peer = 1),
    };
    const char *names[] = {"MPI_Ssend", "MPI_Recv", "MPI_Bcast", "MPI_Waitall", "MPI_Isend"};
    for (uint32_t rank = 0; rank < 5; rank++) {
        put_world(rank, 5);
        put_shape(1, names[rank], shapes[rank]);
        put_enter(1, rank == 3 ? 0 : 6, 10 + rank);
        if (rank == 3)
            put(&(struct tlog_awaits){.kind = TLOG_RECORD_AWAITS, .following = 1, .requests = {7}});
        save_killed(rank, 5);
    }
    convert();
    EXPECT_EVENTS(0, "ENTER 10 MPI_Ssend\nMPI_SEND 10 1 world 6 8\n"
                     "LEAVE 14 MPI_Ssend unfinished=1 comm=world peer=1 tag=6\n");
    EXPECT_EVENTS(1,
                  "ENTER 11 MPI_Recv\nLEAVE 14 MPI_Recv unfinished=1 comm=world peer=-1 tag=6\n");
    EXPECT_EVENTS(2, "ENTER 12 MPI_Bcast\nMPI_COLLECTIVE_BEGIN 12\n"
                     "LEAVE 14 MPI_Bcast unfinished=1 operation=1 comm=world peer=3\n");
    EXPECT_EVENTS(3, "ENTER 13 MPI_Waitall\nLEAVE 14 MPI_Waitall unfinished=1 awaits=7,8\n");
    EXPECT_EVENTS(4, "ENTER 14 MPI_Isend\nLEAVE 14 MPI_Isend unfinished=1\n");
    EXPECT_IN(printed("-I traces.otf2"), "killed");
    ck_assert(!result.complete);
}

START_TEST(a_poll_that_its_run_has_counted_is_not_a_call)
{
    put_shape(1, "MPI_Test", (struct tlog_shape){0});
    put_enter(1, 0, 10);
    put_polls(3, 20, 50);
    put_enter(1, 0, 45);
    save_killed(0, 1);
    convert();
    EXPECT_EVENTS(0, "ENTER 10 MPI_Test\nLEAVE 50 MPI_Test failed=1 polls=3 inside=20\n");
}

static uint64_t own_start_time(void)
{
    char line[1024] = "";
    int descriptor = open("/proc/self/stat", O_RDONLY);
    ck_assert_int_gt(read(descriptor, line, sizeof line - 1), 0);
    close(descriptor);
    const char *field = strtok(line, " ");
    for (int number = 1; number < 22; number++)
        field = strtok(NULL, " ");
    return strtoull(field, NULL, 10);
}

START_TEST(a_running_job_is_closed_now_and_left_alone)
{
    put_endless_wait();
    save_open_log(0, 0, 0);
    struct tlog_rank_file file = unfinished(0, 1);
    file.process_start = own_start_time();
    file.realtime_ns = ((uint64_t)time(NULL) - 1000) * 1000000000;
    save_rank_file(&file);

    expect_failure(".", "still running");
    ck_assert(tlog_convert_alone(".", "a/snapshot", NULL, NULL, &result));
    ck_assert(!file_exists("traces.otf2"));
    ck_assert(!tlog_remove_raw_logs(".", &result));
    EXPECT_IN(result.message, "rank 0 may still be running");
    EXPECT_IN(printed("-I a/snapshot/traces.otf2"), "running");
    const char *leave = strstr(printed("a/snapshot/traces.otf2"), "LEAVE 0 ");
    ck_assert_double_eq_tol(strtod(leave + strlen("LEAVE 0 "), NULL), 1150e9, 151e9);
}

START_TEST(a_job_that_converts_its_logs_is_left_alone)
{
    save_sample_run(2);
    struct tlog_rank_file file = rank_file(1, 2);
    file.pid = (uint32_t)getpid();
    file.process_start = own_start_time();
    save_rank_file(&file);
    ck_assert(mkdir(".converting", 0777) == 0);
    write_file(".converting/events", "", 0);

    ck_assert(!tlog_convert_alone(".", ".", NULL, NULL, &result));
    EXPECT_IN(result.message, "still running");
    ck_assert(file_exists(".converting/events"));
    ck_assert(tlog_convert_alone(".", "snapshot", NULL, NULL, &result));

    file.process_start++;
    save_rank_file(&file);
    convert();
    ck_assert(result.complete && !file_exists(".converting"));
}

START_TEST(a_rank_whose_files_come_later_is_not_lost)
{
    save_sample_run(2);
    ck_assert(rename("raw/1.rank", "1.rank") == 0 && rename("raw/1-0.log", "1-0.log") == 0);
    convert();
    ck_assert(rename("1.rank", "raw/1.rank") == 0 && rename("1-0.log", "raw/1-0.log") == 0);
    ck_assert(!tlog_remove_raw_logs(".", &result) && file_exists("raw/1-0.log"));
    ck_assert(tlog_archive_is_outdated("."));
    convert();
    EXPECT_IN(events_of(1), "MPI_File_close");
    ck_assert(tlog_remove_raw_logs(".", &result));
}

START_TEST(a_job_on_another_host_is_not_called_killed)
{
    put_endless_wait();
    save_open_log(0, 0, 0);
    struct tlog_rank_file file = unfinished(0, 1);
    strcpy(file.host, "elsewhere");
    save_rank_file(&file);
    convert();
    EXPECT_IN(result.message, "only its host, elsewhere, can tell");
    EXPECT_IN(printed("-I traces.otf2"), "partial");
    ck_assert(!tlog_remove_raw_logs(".", &result));
    ck_assert(file_exists("raw/0-0.ring"));
}

START_TEST(missing_files_are_named)
{
    save_sample_run(4);
    unlink("raw/0.rank");
    unlink("raw/2.rank");
    unlink("raw/2-0.log");
    unlink("raw/3-0.log");
    convert();
    ck_assert(!result.complete);
    EXPECT_IN(events_of(0), "MPI_File_close");
    EXPECT_EVENTS(2, "");
    const char *definitions = printed("-G traces.otf2");
    EXPECT_IN(definitions, "that of the first rank: raw/0.rank is missing");
    EXPECT_IN(definitions, "it left no log: raw/2.rank is missing");
    EXPECT_IN(definitions, "raw/3-0.log is missing");
}

START_TEST(a_stopped_recording_ends_with_its_log)
{
    put_endless_wait();
    save_open_log(0, 0, 0);
    struct tlog_rank_file file = rank_file(0, 1);
    file.stop_reason = TLOG_STOP_SIZE_LIMIT;
    file.last_pair.ticks = 5000;
    save_rank_file(&file);
    convert();
    EXPECT_IN(
        events_of(0),
        "LEAVE 10 MPI_Wait\nMEASUREMENT_ON_OFF 10 OFF\nMEASUREMENT_ON_OFF 10 ON unfinished=1\n");
    EXPECT_IN(result.message, "TLOG_MAX_SIZE");
    ck_assert(!result.complete);
}

START_TEST(nothing_is_overwritten)
{
    static const char *const names[] = {"traces.otf2", "traces.def", "traces"};
    expect_failure(".", "no rank left a file");
    save_sample_run(1);
    write_file(names[_i], "mine", 4);
    mkdir(".converting", 0777);
    expect_failure(".", "is never overwritten");
    size_t size;
    char *kept = read_file(names[_i], &size);
    ck_assert_str_eq(kept, "mine");
    free(kept);
}

START_TEST(a_killed_conversion_is_cleared_away)
{
    save_sample_run(2);
    convert();
    mkdir(".converting", 0777);
    ck_assert_int_eq(rename("traces.otf2", ".converting/traces.otf2"), 0);
    if (_i >= 1)
        ck_assert_int_eq(rename("traces.def", ".converting/traces.def"), 0);
    if (_i >= 2)
        ck_assert_int_eq(rename("traces", ".converting/locations"), 0);
    convert();
    ck_assert(!file_exists(".converting"));
    EXPECT_IN(events_of(1), "MPI_File_close");
}

START_TEST(two_conversions_do_not_mix)
{
    save_sample_run(1);
    int lock = open(".", O_RDONLY);
    ck_assert_int_eq(flock(lock, LOCK_EX), 0);
    expect_failure(".", "another conversion");
    close(lock);
}

static void limit(int resource, rlim_t value)
{
    struct rlimit limits;
    getrlimit(resource, &limits);
    limits.rlim_cur = value < limits.rlim_max ? value : limits.rlim_max;
    ck_assert_int_eq(setrlimit(resource, &limits), 0);
}

/* The smaller limit stops an event file, the larger one traces.def. */
START_TEST(a_failed_write_leaves_no_archive)
{
    save_sample_run(2);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    limit(RLIMIT_FSIZE, _i ? 2500 : 1000);
    bool written = tlog_convert_alone(".", ".", NULL, NULL, &result);
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert(!written);
    EXPECT_IN(result.message, _i ? "cannot write the archive" : ".evt: File too large");
    ck_assert(!file_exists("traces.otf2") && !file_exists("traces") && !file_exists(".converting"));
    convert();
}

START_TEST(large_definitions_may_not_fit_either)
{
    char name[TLOG_MAX_NAME + 1];
    for (unsigned mark = 0; mark < 6000; mark++) {
        snprintf(name, sizeof name, "%0*u", TLOG_MAX_NAME, mark);
        put_name(TLOG_RECORD_NAME, 0, name);
        put_event(TLOG_RECORD_MARK, 0, 0, 0, mark);
    }
    save_killed(0, 1);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    limit(RLIMIT_FSIZE, 1 << 20);
    expect_failure(".", "too large");
    setrlimit(RLIMIT_FSIZE, &before);
    convert();
}

static bool cancel_half_way(void *last, double fraction)
{
    ck_assert(fraction >= *(double *)last && fraction <= 1);
    *(double *)last = fraction;
    return fraction < 0.5;
}

START_TEST(it_can_be_cancelled)
{
    save_sample_run(8);
    double last = 0;
    ck_assert(!tlog_convert_alone(".", ".", cancel_half_way, &last, &result));
    ck_assert_double_eq_tol(last, 0.6, 0.1);
    ck_assert(!file_exists("traces") && !file_exists(".converting"));
}

START_TEST(thousands_of_ranks_need_few_descriptors)
{
    save_sample_run(2000);
    limit(RLIMIT_NOFILE, 32);
    convert();
    ck_assert(result.complete);
    EXPECT_IN(events_of(1999), "MPI_SEND 2119 0 world 7 8");
}

START_TEST(linked_logs_are_collected_and_removed)
{
    save_sample_run(2);
    char *folder = getcwd(NULL, 0);
    char target[PATH_MAX];
    snprintf(target, sizeof target, "%s/tlog-1-0.log-abcdef", folder);
    free(folder);
    ck_assert(rename("raw/1-0.log", "hidden") == 0 && symlink(target, "raw/1-0.log") == 0);
    ck_assert(!tlog_remove_raw_logs(".", &result));
    ck_assert(tlog_collect_raw_logs(".", &result) && !result.complete);

    /* An archive that was made without the log does not stand in for it. */
    convert();
    ck_assert_int_eq(rename("hidden", target), 0);
    ck_assert(!tlog_remove_raw_logs(".", &result));
    ck_assert(rename("traces", "old") == 0 && unlink("traces.def") + unlink("traces.otf2") == 0);

    if (_i) {
        ck_assert(tlog_collect_raw_logs(".", &result) && result.complete && result.events == 1);
        ck_assert(!file_exists(target));
    }
    convert();
    ck_assert(result.complete);
    ck_assert(tlog_remove_raw_logs(".", &result));
    ck_assert(!file_exists("raw") && !file_exists(target));
}

START_TEST(higher_ranks_lie_in_subfolders)
{
    save_sample_run(258);
    ck_assert(mkdir("raw/1", 0777) == 0);
    static const char *const names[] = {"256.rank", "256-0.log", "257.rank", "257-0.log"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        char from[32], to[32];
        snprintf(from, sizeof from, "raw/%s", names[index]);
        snprintf(to, sizeof to, "raw/1/%s", names[index]);
        ck_assert_int_eq(rename(from, to), 0);
    }
    ck_assert(tlog_copy_raw_logs(".", "copy", &result) && result.events == 258);
    ck_assert(file_exists("copy/raw/255-0.log") && file_exists("copy/raw/1/257-0.log"));
    convert();
    ck_assert(result.complete);
    EXPECT_IN(events_of(257), "MPI_SEND 377 0 world 7 8");
    ck_assert(tlog_remove_raw_logs(".", &result) && !file_exists("raw"));
}

START_TEST(a_file_that_someone_else_linked_is_kept)
{
    save_sample_run(1);
    ck_assert(rename("raw/0-0.log", "mine") == 0 && symlink("../mine", "raw/0-0.log") == 0);
    write_file("raw/notes", "", 0);
    convert();
    ck_assert(tlog_remove_raw_logs(".", &result));
    ck_assert(file_exists("mine") && file_exists("raw/notes") && !file_exists("raw/0.rank"));
}

void add_recovery_tests(TCase *tests)
{
    tcase_add_test(tests, open_calls_last_until_the_end_and_say_what_they_await);
    tcase_add_test(tests, a_poll_that_its_run_has_counted_is_not_a_call);
    tcase_add_test(tests, a_running_job_is_closed_now_and_left_alone);
    tcase_add_test(tests, a_job_on_another_host_is_not_called_killed);
    tcase_add_test(tests, a_job_that_converts_its_logs_is_left_alone);
    tcase_add_test(tests, a_rank_whose_files_come_later_is_not_lost);
    tcase_add_test(tests, missing_files_are_named);
    tcase_add_test(tests, a_stopped_recording_ends_with_its_log);
    tcase_add_loop_test(tests, nothing_is_overwritten, 0, 3);
    tcase_add_loop_test(tests, a_killed_conversion_is_cleared_away, 0, 3);
    tcase_add_test(tests, two_conversions_do_not_mix);
    tcase_add_loop_test(tests, a_failed_write_leaves_no_archive, 0, 2);
    tcase_add_test(tests, large_definitions_may_not_fit_either);
    tcase_add_test(tests, it_can_be_cancelled);
    tcase_add_test(tests, thousands_of_ranks_need_few_descriptors);
    tcase_add_loop_test(tests, linked_logs_are_collected_and_removed, 0, 2);
    tcase_add_test(tests, higher_ranks_lie_in_subfolders);
    tcase_add_test(tests, a_file_that_someone_else_linked_is_kept);
}
