/* The records of MPI calls, as docs/formats.md lays them down. */
#include "tests/convert/unit_tests.h"

START_TEST(a_send_is_at_the_entry_and_a_receive_at_the_end)
{
    put_world(0, 3);
    put_shape(1, "MPI_Sendrecv",
              SHAPE(SENDRECV, .comm = 1, .peer = 1, .sent = 8, .source = TLOG_ANY, .received = 99));
    put_enter(1, 5, 10);
    put_event(TLOG_RECORD_OWN_WORK, TLOG_OWN_FLUSH, 1, 2, 18);
    /* The result takes the slot of the call's own shape. */
    put_shape(1, "MPI_Sendrecv", SHAPE(SENDRECV, .comm = 1, .peer = 1, .source = 2, .received = 4));
    put_leave(TLOG_OUTCOME_RESULT, 1, 6, 20);
    convert_rank_0(3);
    EXPECT_EVENTS(0, "ENTER 10 MPI_Sendrecv\nMPI_SEND 10 1 world 5 8\n"
                     "ENTER 14 tlog flush\nLEAVE 18 tlog flush\n"
                     "MPI_RECV 20 2 world 6 4\nLEAVE 20 MPI_Sendrecv\n");
    ck_assert(result.complete);
    ck_assert_str_eq(result.message, "");
}

START_TEST(some_calls_are_only_regions)
{
    put_world(0, 1);
    put_comm((struct tlog_comm_definition){.index = 2, .kind = TLOG_COMM_EXTERNAL},
             (struct tlog_rank_range){0}, (struct tlog_rank_range){0}, "");
    put_shape(1, "null", SHAPE(SEND, .comm = 1, .peer = TLOG_NO_RANK));
    put_shape(2, "failed", SHAPE(SEND, .comm = 1));
    put_shape(3, "spawned", SHAPE(SEND, .comm = 2));
    put_shape(4, "unknown", SHAPE(BARRIER, .comm = 0));
    for (uint16_t slot = 1; slot <= 4; slot++) {
        put_enter(slot, 0, slot);
        put_leave(slot == 2 ? TLOG_OUTCOME_NONE : TLOG_OUTCOME_PLAIN, 0, 0, slot);
    }
    convert_rank_0(1);
    EXPECT_EVENTS(0, "ENTER 1 null\nLEAVE 1 null\nENTER 2 failed\nLEAVE 2 failed\n"
                     "ENTER 3 spawned\nLEAVE 3 spawned\nENTER 4 unknown\nLEAVE 4 unknown\n");
    EXPECT_IN(result.message, "rank 0: 2 operations have only their time");
}

START_TEST(requests_start_at_the_entry_and_end_at_the_end)
{
    put_world(0, 2);
    put_shape(0, "MPI_Startall", (struct tlog_shape){0});
    put_shape(1, "send", SHAPE(SEND, .comm = 1, .peer = 1, .sent = 8));
    put_shape(2, "receive", SHAPE(RECEIVE, .comm = 1, .source = TLOG_ANY));
    put_shape(3, "reduce", SHAPE(REDUCE, .comm = 1, .peer = 1, .sent = 4, .detail = 2));
    put_enter(0, 0, 10);
    for (uint16_t slot = 1; slot <= 3; slot++)
        put_action(TLOG_ACTION_STARTED, slot, slot, slot == 2 ? TLOG_ANY : 9);
    put_leave(TLOG_OUTCOME_NONE, 0, 0, 20);
    put_event(TLOG_RECORD_TIME, 0, 0, 0, 30);
    put_action(TLOG_ACTION_RELEASED, 1, 1, 0);
    put_action(TLOG_ACTION_CANCELLED, 2, 2, 0);
    put_shape(4, "MPI_Wait", (struct tlog_shape){0});
    put_enter(4, 3, 40);
    put_leave(TLOG_OUTCOME_COMPLETED, 3, 0, 50);
    convert_rank_0(2);
    EXPECT_EVENTS(0,
                  "ENTER 10 MPI_Startall\nMPI_ISEND 10 1 world 9 8 1\n"
                  "MPI_IRECV_REQUEST 10 2 comm=world peer=-1 tag=-1\n"
                  "NON_BLOCKING_COLLECTIVE_REQUEST 10 3 channel=2 operation=12 comm=world peer=1\n"
                  "LEAVE 20 MPI_Startall\n"
                  "MPI_ISEND_COMPLETE 30 1 released=1\nMPI_REQUEST_CANCELLED 30 2\n"
                  "ENTER 40 MPI_Wait\n"
                  "NON_BLOCKING_COLLECTIVE_COMPLETE 50 REDUCE world 1 4 0 3 channel=2\n"
                  "LEAVE 50 MPI_Wait\n");
}

START_TEST(isendrecv_is_two_requests)
{
    put_world(0, 2);
    put_shape(
        1, "MPI_Isendrecv",
        SHAPE(SENDRECV, .comm = 1, .peer = 1, .sent = 8, .source = 1, .received = 4, .detail = 6));
    put_enter(1, 5, 10);
    put_leave(TLOG_OUTCOME_STARTED, 0, 7, 20);
    put_action(TLOG_ACTION_COMPLETED, 1, 7, 6);
    convert_rank_0(2);
    EXPECT_EVENTS(0, "ENTER 10 MPI_Isendrecv\nMPI_ISEND 10 1 world 5 8 4294967303\n"
                     "MPI_IRECV_REQUEST 10 7 comm=world peer=1 tag=6\nLEAVE 20 MPI_Isendrecv\n"
                     "MPI_ISEND_COMPLETE 20 4294967303\nMPI_IRECV 20 1 world 6 4 7\n");
}

START_TEST(probes_name_what_they_found)
{
    put_world(0, 2);
    put_shape(1, "MPI_Probe", SHAPE(PROBE, .comm = 1, .source = TLOG_ANY));
    put_shape(2, "MPI_Mprobe", SHAPE(MATCHED_PROBE, .comm = 1, .source = TLOG_ANY));
    put_shape(3, "found", SHAPE(MATCHED_PROBE, .comm = 1, .source = 1, .detail = 4, .received = 8));
    put_enter(1, (uint32_t)TLOG_ANY, 10);
    put_leave(TLOG_OUTCOME_RESULT, 3, 4, 20);
    put_enter(2, (uint32_t)TLOG_ANY, 30);
    put_leave(TLOG_OUTCOME_STARTED, 3, 9, 40);
    put_action(TLOG_ACTION_COMPLETED, 3, 9, 4);
    convert_rank_0(2);
    EXPECT_EVENTS(0, "ENTER 10 MPI_Probe\nLEAVE 20 MPI_Probe comm=world peer=1 tag=4\n"
                     "ENTER 30 MPI_Mprobe\nMPI_IRECV_REQUEST 30 9 comm=world peer=1 tag=4\n"
                     "LEAVE 40 MPI_Mprobe comm=world peer=1 tag=4\nMPI_IRECV 40 1 world 4 8 9\n");
}

START_TEST(alternating_polls_share_their_span)
{
    put_shape(1, "MPI_Test", (struct tlog_shape){0});
    put_shape(2, "MPI_Iprobe", SHAPE(PROBE, .comm = 1));
    put_enter(1, 7, 1000);
    put_polls(10, 299, 1980);
    put_enter(2, 5, 1040);
    put_polls(9, 99, 2000);
    put_enter(1, 7, 5000);
    put_polls(1, 30, 5030);
    convert_rank_0(1);
    EXPECT_EVENTS(0,
                  "ENTER 1000 MPI_Test\nMPI_REQUEST_TEST 1000 7\n"
                  "LEAVE 1750 MPI_Test failed=1 polls=10 inside=299\n"
                  "ENTER 1750 MPI_Iprobe\nLEAVE 2000 MPI_Iprobe failed=1 polls=9 inside=99\n"
                  "ENTER 5000 MPI_Test\nMPI_REQUEST_TEST 5000 7\nLEAVE 5030 MPI_Test failed=1\n");
}

/* Ranks 0 and 2 face ranks 1 and 3. */
START_TEST(an_intercommunicator_is_the_union_of_its_groups)
{
    static const int32_t roots[] = {1, TLOG_NO_RANK, 1, TLOG_THIS_ROOT};
    for (uint32_t rank = 0; rank < 4; rank++) {
        put_comm(
            (struct tlog_comm_definition){
                .id = 5, .index = 9 - rank, .kind = TLOG_COMM_INTER, .rank = rank / 2},
            (struct tlog_rank_range){(int32_t)rank % 2, 2, 2},
            (struct tlog_rank_range){1 - (int32_t)rank % 2, 2, 2}, "bridge");
        put_shape(1, "MPI_Send", SHAPE(SEND, .comm = 9 - rank, .peer = 1));
        put_shape(2, "MPI_Bcast", SHAPE(BCAST, .comm = 9 - rank, .peer = roots[rank]));
        for (uint16_t slot = 1; slot <= 2; slot++) {
            put_enter(slot, 0, slot);
            put_leave(TLOG_OUTCOME_PLAIN, 0, 0, slot);
        }
        save_closed_log(rank, 0);
        struct tlog_rank_file file = rank_file(rank, 4);
        save_rank_file(&file);
    }
    convert();
    EXPECT_IN(events_of(0), "MPI_SEND 1 3 bridge");
    EXPECT_IN(events_of(0), "BCAST bridge 3 ");
    EXPECT_IN(events_of(1), "MPI_SEND 1 1 bridge");
    EXPECT_IN(events_of(1), "BCAST bridge NONE ");
    EXPECT_IN(events_of(3), "BCAST bridge 3 ");
    EXPECT_IN(printed("-G traces.otf2"), "4 Members: 0, 2, 1, 3\n");
    EXPECT_IN(printed("-G traces.otf2"), "Name: tlog:first_group:0, Type: UINT64, Value: 2");
}

START_TEST(neighbors_and_skipped_operations_are_told)
{
    put_comm((struct tlog_comm_definition){.id = 2, .index = 1, .in_neighbors = 2},
             (struct tlog_rank_range){0, 1, 2}, (struct tlog_rank_range){0}, "old name");
    put_definition(TLOG_RECORD_COMM_NAME, 0, 0, "\1\0\0\0grid", 9);
    put_shape(1, "MPI_Neighbor_alltoall",
              SHAPE(NEIGHBOR_ALLTOALL, .comm = 1, .peer = TLOG_NO_RANK, .sent = 1, .received = 2));
    put_shape(2, "receive", SHAPE(RECEIVE, .comm = 1, .source = 1));
    put_enter(1, 0, 10);
    put_leave(TLOG_OUTCOME_PLAIN, 0, 0, 20);
    put(&(struct tlog_skipped){TLOG_RECORD_SKIPPED, 0, 2, 6, -1});
    convert_rank_0(2);
    EXPECT_IN(events_of(0), "PARAMETER_INT64 10 tlog:collective_begin 0\n"
                            "PARAMETER_INT64 20 tlog:collective_end 0 operation=8 comm=grid "
                            "neighbors=0,1 sent=1 received=2\n");
    EXPECT_IN(events_of(0), "PARAMETER_INT64 20 tlog:skipped_receives -1 comm=grid peer=1 tag=6\n");
}

START_TEST(windows_files_and_sites_have_their_records)
{
    save_sample_run(2);
    convert();
    static const char *const expected[] = {
        "ENTER 141 MPI_Recv site=libx.so+0x10:0 call_path=libx.so+0x10\nlibx.so+0x20\n",
        "RMA_WIN_CREATE 641 handle\n",
        "RMA_PUT 651 handle 0 16 4294967296\n",
        "RMA_COLLECTIVE_BEGIN 671\nRMA_OP_COMPLETE_BLOCKING 681 handle 4294967296\n"
        "RMA_COLLECTIVE_END 681 BARRIER handle {PROCESS, MEMORY} NONE 0 0\n",
        "RMA_REQUEST_LOCK 691 handle 0 0 EXCLUSIVE\nRMA_ACQUIRE_LOCK 701 handle 0 0 EXCLUSIVE\n",
        "RMA_ATOMIC 711 handle 0 ACCUMULATE 4 0 4294967297\n",
        "RMA_GET 731 handle 0 32 4\n",
        "RMA_OP_COMPLETE_NON_BLOCKING 871 handle 4\n",
        "RMA_OP_COMPLETE_BLOCKING 891 handle 4294967297\nRMA_RELEASE_LOCK 891 handle 0 0\n",
        "RMA_WIN_DESTROY 911 handle\n",
        "IO_OPERATION_BEGIN 941 handle WRITE {COLLECTIVE} 99 4294967296\n"
        "IO_OPERATION_COMPLETE 951 handle 99 4294967296\n",
        "IO_OPERATION_BEGIN 961 handle READ {NON_BLOCKING} 77 5\nIO_OPERATION_ISSUED 961 handle "
        "5\n",
        "IO_OPERATION_COMPLETE 1101 handle 77 5\n",
        "IO_DESTROY_HANDLE 1121 handle\n",
    };
    const char *events = events_of(1);
    for (size_t index = 0; index < sizeof expected / sizeof *expected; index++)
        EXPECT_IN(events, expected[index]);
}

START_TEST(time_never_runs_backwards)
{
    put_shape(1, "MPI_Wait", (struct tlog_shape){0});
    put_enter(1, 0, 100);
    put_leave(TLOG_OUTCOME_NONE, 0, 0, 90);
    convert_rank_0(1);
    EXPECT_EVENTS(0, "ENTER 100 MPI_Wait\nLEAVE 100 MPI_Wait\n");
}

/* Rank 1 numbers them in the opposite order, and its mapping is larger than a usual chunk. */
START_TEST(many_communicators_are_unified)
{
    enum { COMMS = 90000 };
    for (uint32_t rank = 0; rank < 2; rank++) {
        for (uint32_t index = 1; index <= COMMS; index++) {
            uint32_t id = rank ? COMMS + 1 - index : index;
            put_comm((struct tlog_comm_definition){.id = id, .index = index, .rank = rank},
                     (struct tlog_rank_range){0, 1, 2}, (struct tlog_rank_range){0},
                     id == 7 && !rank ? "seventh" : "");
        }
        put_shape(1, "MPI_Send", SHAPE(SEND, .comm = rank ? COMMS - 6 : 7));
        put_enter(1, 0, 1);
        put_leave(TLOG_OUTCOME_PLAIN, 0, 0, 2);
        save_closed_log(rank, 0);
        struct tlog_rank_file file = rank_file(rank, 2);
        save_rank_file(&file);
    }
    convert();
    EXPECT_IN(events_of(1), "MPI_SEND 1 0 seventh");
}

void add_event_tests(TCase *tests)
{
    tcase_add_test(tests, a_send_is_at_the_entry_and_a_receive_at_the_end);
    tcase_add_test(tests, some_calls_are_only_regions);
    tcase_add_test(tests, requests_start_at_the_entry_and_end_at_the_end);
    tcase_add_test(tests, isendrecv_is_two_requests);
    tcase_add_test(tests, probes_name_what_they_found);
    tcase_add_test(tests, alternating_polls_share_their_span);
    tcase_add_test(tests, an_intercommunicator_is_the_union_of_its_groups);
    tcase_add_test(tests, neighbors_and_skipped_operations_are_told);
    tcase_add_test(tests, windows_files_and_sites_have_their_records);
    tcase_add_test(tests, time_never_runs_backwards);
    tcase_add_test(tests, many_communicators_are_unified);
}
