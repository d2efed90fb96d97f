/* The program's own regions and marks. */
#include "tests/convert/unit_tests.h"

static void put_classic(uint16_t event, int32_t argument, uint64_t time)
{
    put_event(TLOG_RECORD_CLASSIC, 0, event, (uint32_t)argument, time);
}

START_TEST(overlapping_intervals_are_split)
{
    put_name(TLOG_RECORD_NAME, 0, "halo");
    put_classic(10, -5, 1);
    put_event(TLOG_RECORD_BEGIN, 0, 0, 0, 2);
    put_classic(12, 0, 3);
    put_classic(11, 6, 4);
    put_event(TLOG_RECORD_END, 0, 0, 0, 5);
    put_classic(13, 0, 6);
    convert_rank_0(1);
    EXPECT_EVENTS(0, "ENTER 1 event 1 argument=-5\nENTER 2 halo\nENTER 3 event 2\n"
                     "LEAVE 4 event 2\nLEAVE 4 halo\nLEAVE 4 event 1 argument=6\n"
                     "ENTER 4 halo resumed=1\nENTER 4 event 2 resumed=1\n"
                     "LEAVE 5 event 2\nLEAVE 5 halo\nENTER 5 event 2 resumed=1\nLEAVE 6 event 2\n");
}

START_TEST(unbalanced_intervals_and_other_numbers_harm_nothing)
{
    put_classic(1, 0, 1);
    put_classic(27, 0, 2);
    put_classic(26, 0, 3);
    put_classic(33, 4, 4);
    put_classic(3, 0, 5);
    put_classic(255, 0, 6);
    convert_rank_0(1);
    EXPECT_EVENTS(0, "PARAMETER_STRING 1 tlog:mark start\nPARAMETER_STRING 2 tlog:mark event 9\n"
                     "ENTER 3 event 9\nPARAMETER_STRING 4 tlog:mark event 3 argument=4\n"
                     "PARAMETER_STRING 5 tlog:mark event #3\n"
                     "PARAMETER_STRING 6 tlog:mark event #255\nLEAVE 6 event 9 unfinished=1\n");
    EXPECT_IN(result.message, "1 of the program's intervals end without having begun");
}

START_TEST(a_call_is_never_split)
{
    put_shape(0, "MPI_Allreduce", (struct tlog_shape){0});
    put_classic(10, 0, 1);
    put_enter(0, 0, 2);
    put_classic(11, 0, 3);
    put_classic(12, 0, 4);
    put_leave(TLOG_OUTCOME_PLAIN, 0, 0, 5);
    put_classic(13, 0, 6);
    convert_rank_0(1);
    EXPECT_EVENTS(0, "ENTER 1 event 1\nENTER 2 MPI_Allreduce\nENTER 4 event 2\nLEAVE 5 event 2\n"
                     "LEAVE 5 MPI_Allreduce\nLEAVE 5 event 1\nENTER 5 event 2 resumed=1\n"
                     "LEAVE 6 event 2\n");
}

START_TEST(a_name_holds_for_earlier_events_of_other_threads)
{
    put_classic(10, 0, 1);
    put_classic(11, 0, 2);
    put_classic(31, 0, 3);
    save_closed_log(0, 0);
    put_name(TLOG_RECORD_EVENT_NAME, 10, "solve");
    put_name(TLOG_RECORD_EVENT_NAME, 31, "caf\xe9");
    save_closed_log(0, 1);
    struct tlog_rank_file file = rank_file(0, 1);
    save_rank_file(&file);
    convert();
    EXPECT_EVENTS(0,
                  "ENTER 1 solve\nLEAVE 2 solve\nPARAMETER_STRING 3 tlog:mark caf\xef\xbf\xbd\n");
    EXPECT_EVENTS(UINT64_C(1) << 32, "");
}

START_TEST(endless_nesting_is_cut_off)
{
    for (uint64_t time = 0; time < 1000; time++)
        put_classic(10, 0, time);
    convert_rank_0(1);
    ck_assert_uint_eq(result.events, 1000 + 256);
    EXPECT_IN(result.message, "744 of the program's intervals nest too deeply");
}

void add_user_event_tests(TCase *tests)
{
    tcase_add_test(tests, overlapping_intervals_are_split);
    tcase_add_test(tests, unbalanced_intervals_and_other_numbers_harm_nothing);
    tcase_add_test(tests, a_call_is_never_split);
    tcase_add_test(tests, a_name_holds_for_earlier_events_of_other_threads);
    tcase_add_test(tests, endless_nesting_is_cut_off);
}
