/* The unwinder, against the C library's backtrace(). */
#include "libtrace/record/modules.h"
#include "libtrace/record/unwind.h"
#include "tests/run_suite.h"

#include <alloca.h>
#include <check.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

#define KEEP __attribute__((noinline))

enum { MOST_FRAMES = 100, WALKS_IN_SIGNALS = 100 };

static struct tlog_unwind_cache cache;
static volatile int walks, differences;

/* backtrace() begins further in, so the two are compared from the outermost frame. */
static void compare_with_libc(struct tlog_cursor *cursor, int least_frames)
{
    uint64_t found[MOST_FRAMES];
    int count = 0;
    enum tlog_unwind_result result = TLOG_UNWIND_LOST;
    while (count < MOST_FRAMES && (result = tlog_unwind_step(cursor)) == TLOG_UNWIND_CALLER)
        found[count++] = cursor->pc;
    void *expected[MOST_FRAMES];
    int all = backtrace(expected, MOST_FRAMES);
    differences += result != TLOG_UNWIND_OUTERMOST || count < least_frames || count > all ||
                   memcmp(found, expected + all - count, (size_t)count * sizeof *found) != 0;
    walks++;
}

static KEEP void walk(int least_frames)
{
    struct tlog_cursor cursor;
    tlog_unwind_from_here(&cursor, &cache);
    compare_with_libc(&cursor, least_frames);
}

/* GCC describes a frame with both of these by expressions. */
static KEEP int descend(int depth, int least_frames)
{
    _Alignas(64) volatile char aligned[64] = {1};
    volatile char *variable = alloca((size_t)depth * 24 + 1);
    *variable = aligned[0];
    if (depth > 0)
        descend(depth - 1, least_frames);
    else
        walk(least_frames);
    return *variable;
}

START_TEST(follows_frames_of_any_size_and_alignment)
{
    tlog_modules_refresh();
    descend(20, 22);
    descend(20, 22);
    ck_assert_int_eq(walks, 2);
    ck_assert_int_eq(differences, 0);
}
END_TEST

static void on_tick(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    struct tlog_cursor cursor;
    tlog_unwind_from_signal(&cursor, context, &cache);
    compare_with_libc(&cursor, 2);
    walk(4);
}

START_TEST(starts_at_any_instruction_and_passes_through_a_signal)
{
    tlog_modules_refresh();
    walk(2);
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    for (char text[64]; walks < WALKS_IN_SIGNALS;)
        snprintf(text, sizeof text, "%g", walks / 7.0);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    ck_assert_int_eq(differences, 0);
}
END_TEST

START_TEST(stops_where_memory_or_tables_end)
{
    tlog_modules_refresh();
    const size_t size = 1 << 16;
    char *pages = mmap(NULL, 2 * size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + size, size, PROT_NONE);
    uint64_t edge = (uintptr_t)pages + size, word;
    struct tlog_peek peek = {0};
    ck_assert(tlog_peek(&peek, edge - 8, &word, sizeof word));
    ck_assert(!tlog_peek(&peek, edge - 4, &word, sizeof word));
    ck_assert(!tlog_peek(&peek, 0, &word, sizeof word));

    struct tlog_cursor cursor;
    tlog_unwind_from_here(&cursor, &cache);
    for (int number = 0; number < TLOG_REGISTERS; number++)
        cursor.values[number] = edge + size / 2;
    ck_assert_int_eq(tlog_unwind_step(&cursor), TLOG_UNWIND_LOST);
    tlog_unwind_from_here(&cursor, &cache);
    cursor.pc = (uintptr_t)pages;
    ck_assert_int_eq(tlog_unwind_step(&cursor), TLOG_UNWIND_LOST);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("unwind");
    TCase *tests = tcase_create("unwind");
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, follows_frames_of_any_size_and_alignment);
    tcase_add_test(tests, starts_at_any_instruction_and_passes_through_a_signal);
    tcase_add_test(tests, stops_where_memory_or_tables_end);
    suite_add_tcase(suite, tests);
    return run_suite(suite);
}
