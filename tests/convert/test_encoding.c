/* Our event files against those that OTF2's own writer makes of the same events. */
#include "libtrace/convert/events.h"
#include "tests/convert/unit_tests.h"

static OTF2_FlushType flush(void *user, OTF2_FileType type, OTF2_LocationRef location, void *caller,
                            bool last)
{
    (void)user, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

struct writers {
    struct events ours;
    OTF2_EvtWriter *theirs;
    OTF2_AttributeList *list;
    int64_t time;
};

#define BOTH(our_kind, their_kind, ...)                                                            \
    (event_at(&both->ours, ++both->time),                                                          \
     event_record(&both->ours, our_kind, (uint64_t[MOST_FIELDS]){__VA_ARGS__}),                    \
     OTF2_EvtWriter_##their_kind(both->theirs, both->list, (uint64_t)both->time, __VA_ARGS__))

static void write_every_record(struct writers *both, uint32_t w, uint64_t q)
{
    BOTH(EVENT_MEASUREMENT_ON_OFF, MeasurementOnOff, 2);
    BOTH(EVENT_ENTER, Enter, w);
    BOTH(EVENT_LEAVE, Leave, w);
    BOTH(EVENT_SEND, MpiSend, w, 2, 3, q);
    BOTH(EVENT_ISEND, MpiIsend, 1, w, 3, q, 5);
    BOTH(EVENT_ISEND_COMPLETE, MpiIsendComplete, q);
    BOTH(EVENT_IRECV_REQUEST, MpiIrecvRequest, q);
    BOTH(EVENT_RECV, MpiRecv, 1, 2, w, q);
    BOTH(EVENT_IRECV, MpiIrecv, w, w, w, q, q);
    BOTH(EVENT_REQUEST_TEST, MpiRequestTest, q);
    BOTH(EVENT_REQUEST_CANCELLED, MpiRequestCancelled, q);
    BOTH(EVENT_COLLECTIVE_END, MpiCollectiveEnd, 11, w, w, q, q);
    BOTH(EVENT_PARAMETER_STRING, ParameterString, w, w);
    BOTH(EVENT_PARAMETER_INT, ParameterInt, w, q);
    BOTH(EVENT_WINDOW_CREATE, RmaWinCreate, w);
    BOTH(EVENT_WINDOW_DESTROY, RmaWinDestroy, w);
    BOTH(EVENT_RMA_COLLECTIVE_END, RmaCollectiveEnd, 18, w, w, w, q, q);
    BOTH(EVENT_RMA_REQUEST_LOCK, RmaRequestLock, w, w, q, 1);
    BOTH(EVENT_RMA_ACQUIRE_LOCK, RmaAcquireLock, w, w, q, 0);
    BOTH(EVENT_RMA_RELEASE_LOCK, RmaReleaseLock, w, w, q);
    BOTH(EVENT_RMA_PUT, RmaPut, w, w, q, q);
    BOTH(EVENT_RMA_GET, RmaGet, w, w, q, q);
    BOTH(EVENT_RMA_ATOMIC, RmaAtomic, w, w, 7, q, q, q);
    BOTH(EVENT_RMA_COMPLETE_BLOCKING, RmaOpCompleteBlocking, w, q);
    BOTH(EVENT_RMA_COMPLETE_NON_BLOCKING, RmaOpCompleteNonBlocking, w, q);
    BOTH(EVENT_THREAD_FORK, ThreadFork, 3, w);
    BOTH(EVENT_THREAD_JOIN, ThreadJoin, 3);
    BOTH(EVENT_THREAD_TEAM_BEGIN, ThreadTeamBegin, w);
    BOTH(EVENT_THREAD_TEAM_END, ThreadTeamEnd, w);
    BOTH(EVENT_IO_CREATE_HANDLE, IoCreateHandle, w, 2, w, w);
    BOTH(EVENT_IO_DESTROY_HANDLE, IoDestroyHandle, w);
    BOTH(EVENT_IO_BEGIN, IoOperationBegin, w, 1, w, q, q);
    BOTH(EVENT_IO_ISSUED, IoOperationIssued, w, q);
    BOTH(EVENT_IO_COMPLETE, IoOperationComplete, w, q, q);
    BOTH(EVENT_IO_CANCELLED, IoOperationCancelled, w, q);
    BOTH(EVENT_ICOLLECTIVE_REQUEST, NonBlockingCollectiveRequest, q);
    BOTH(EVENT_ICOLLECTIVE_COMPLETE, NonBlockingCollectiveComplete, 3, w, w, q, q, q);
    BOTH(EVENT_SAMPLE, CallingContextSample, w, w, w);
    event_at(&both->ours, 0);
    event_metric(&both->ours, w, (uint64_t[]){q, 7}, 2);
    OTF2_EvtWriter_Metric(both->theirs, NULL, (uint64_t)both->time, w, 2,
                          (OTF2_Type[]){OTF2_TYPE_UINT64, OTF2_TYPE_UINT64},
                          (OTF2_MetricValue[]){{.unsigned_int = q}, {.unsigned_int = 7}});

    EVENT(&both->ours, 0, EVENT_RMA_COLLECTIVE_BEGIN, 0);
    OTF2_EvtWriter_RmaCollectiveBegin(both->theirs, NULL, (uint64_t)both->time);
    event_at(&both->ours, 0);
    event_attribute(&both->ours, ATTRIBUTE_POLLS, q);
    event_attribute(&both->ours, ATTRIBUTE_TAG, w);
    event_attribute(&both->ours, ATTRIBUTE_CHANNEL, w);
    event_attribute(&both->ours, ATTRIBUTE_FAILED, 1);
    RECORD(&both->ours, EVENT_COLLECTIVE_BEGIN, 0);
    OTF2_AttributeList_AddUint64(both->list, ATTRIBUTE_POLLS, q);
    OTF2_AttributeList_AddInt32(both->list, ATTRIBUTE_TAG, (int32_t)w);
    OTF2_AttributeList_AddUint32(both->list, ATTRIBUTE_CHANNEL, w);
    OTF2_AttributeList_AddUint8(both->list, ATTRIBUTE_FAILED, 1);
    OTF2_EvtWriter_MpiCollectiveBegin(both->theirs, both->list, (uint64_t)both->time);
}

/* The second time, our events take the way for an unknown version of OTF2. */
START_TEST(bytes_equal_those_of_otf2)
{
    setenv("TLOG_OTF2", _i ? "library" : "", 1);
    static const OTF2_FlushCallbacks callbacks = {flush, NULL};
    OTF2_Archive *archive =
        OTF2_Archive_Open(".", "theirs", OTF2_FILEMODE_WRITE, CHUNK_SIZE, CHUNK_SIZE,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    struct failure failure = {""};
    struct writers both = {.theirs = OTF2_Archive_GetEvtWriter(archive, 0),
                           .list = OTF2_AttributeList_New()};
    ck_assert(events_open(&both.ours, ".", 0, &failure));
    ck_assert_int_eq(both.ours.library != NULL, _i);
    unsetenv("TLOG_OTF2");
    for (unsigned bits = 0; bits < 64; bits++) {
        write_every_record(&both, 1U << bits % 32, UINT64_C(1) << bits);
        write_every_record(&both, UINT32_MAX >> bits % 32, UINT64_MAX >> bits);
    }
    write_every_record(&both, 0, 0);
    events_close(&both.ours);
    OTF2_AttributeList_Delete(both.list);
    OTF2_Archive_CloseEvtWriter(archive, both.theirs);
    OTF2_Archive_Close(archive);

    size_t our_size;
    size_t their_size;
    char *ours = read_file("0.evt", &our_size);
    char *theirs = read_file("theirs/0.evt", &their_size);
    ck_assert_uint_eq(our_size, their_size);
    ck_assert(memcmp(ours, theirs, our_size) == 0);
    free(ours);
    free(theirs);
}

static OTF2_CallbackCode count_right_times(OTF2_LocationRef location, OTF2_TimeStamp time,
                                           uint64_t position, void *right, OTF2_AttributeList *list,
                                           OTF2_RegionRef region)
{
    (void)location, (void)list, (void)region;
    *(uint64_t *)right += time == position / 2 / 3 * 10;
    return OTF2_CALLBACK_SUCCESS;
}

START_TEST(events_run_on_over_many_chunks)
{
    enum { CALLS = 100000 };
    put_shape(0, "MPI_Wait", (struct tlog_shape){0});
    for (uint64_t call = 0; call < CALLS; call++) {
        put_enter(0, 0, call / 3 * 10);
        put_leave(TLOG_OUTCOME_NONE, 0, 0, call / 3 * 10);
    }
    convert_rank_0(1);
    ck_assert_uint_eq(result.events, UINT64_C(2) * CALLS);

    uint64_t right = 0;
    ck_assert_uint_eq(read_regions("traces.otf2", 0, count_right_times, NULL, &right),
                      result.events);
    ck_assert_uint_eq(right, CALLS);
}

START_TEST(the_library_writes_the_same_archive)
{
    save_sample_run(2);
    convert();
    char *ours = strdup(printed("traces.otf2"));
    struct tlog_convert_result other;
    setenv("TLOG_OTF2", "library", 1);
    ck_assert_msg(tlog_convert_alone(".", "other", NULL, NULL, &other), "%s", other.message);
    unsetenv("TLOG_OTF2");
    ck_assert(strcmp(ours, printed("other/traces.otf2")) == 0);
    ck_assert(access("other/traces/0.archive", F_OK) != 0);
    free(ours);
}

/* Scalasca takes a pause for a region of the location. */
START_TEST(off_and_on_come_in_pairs)
{
    const uint32_t switches[] = {1, 0, 0};
    for (uint64_t index = 0; index < 3; index++)
        put(&(struct tlog_record){TLOG_RECORD_RECORDING, 0, 0, switches[index], 10 * (index + 1)});
    convert_rank_0(1);
    EXPECT_EVENTS(0, "MEASUREMENT_ON_OFF 10 OFF unfinished=1\nMEASUREMENT_ON_OFF 10 ON\n"
                     "MEASUREMENT_ON_OFF 20 OFF\nMEASUREMENT_ON_OFF 30 ON unfinished=1\n"
                     "MEASUREMENT_ON_OFF 30 OFF\nMEASUREMENT_ON_OFF 30 ON unfinished=1\n");
}

void add_encoding_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bytes_equal_those_of_otf2, 0, 2);
    tcase_add_test(tests, the_library_writes_the_same_archive);
    tcase_add_test(tests, off_and_on_come_in_pairs);
    tcase_add_test(tests, events_run_on_over_many_chunks);
}
