/* The names of docs/formats.md, for the writer and the reader. Ids are the same in every rank. */
#ifndef TLOG_CONVERT_ATTRIBUTES_H
#define TLOG_CONVERT_ATTRIBUTES_H

#include <otf2/OTF2_Definitions.h>

/* Version 1 is read too. It has OTF2's own records for all collectives. */
#define ARCHIVE_FORMAT "2"

#define ARCHIVE_PROPERTY_FORMAT "TLOG::FORMAT"
#define ARCHIVE_PROPERTY_STATE "TLOG::STATE"
#define ARCHIVE_PROPERTY_PROGRAM "TLOG::PROGRAM"
#define ARCHIVE_PROPERTY_MPI "TLOG::MPI"
#define ARCHIVE_PROPERTY_HOLDS_ALL_LOGS "TLOG::HOLDS_ALL_LOGS"

#define PROPERTY_PREFIX "tlog:"
/* Of a rank. */
#define PROPERTY_BINDING PROPERTY_PREFIX "binding"
#define PROPERTY_NO_SAMPLES PROPERTY_PREFIX "no_samples"
#define PROPERTY_CLOCK_ERROR PROPERTY_PREFIX "clock_error"
#define PROPERTY_CLOCK_START_ERROR PROPERTY_PREFIX "clock_start_error"
#define PROPERTY_CLOCK PROPERTY_PREFIX "clock"
#define PROPERTY_COMMAND_RANKS PROPERTY_PREFIX "command_ranks"
#define PROPERTY_CORES PROPERTY_PREFIX "cores"
#define PROPERTY_HOST_CORES PROPERTY_PREFIX "host_cores"
#define PROPERTY_PROGRESS_THREAD PROPERTY_PREFIX "progress_thread"
#define PROPERTY_LACKS_THREADS PROPERTY_PREFIX "lacks_threads"
#define PROPERTY_PEAK_MEMORY PROPERTY_PREFIX "peak_memory"
#define PROPERTY_LAST_SEEN PROPERTY_PREFIX "last_seen"
#define PROPERTY_CALL_PATH_SET PROPERTY_PREFIX "call_path_set"
#define PROPERTY_OVERHEAD PROPERTY_PREFIX "overhead"
#define PROPERTY_CALLS PROPERTY_PREFIX "calls"
#define PROPERTY_FIRST_CALLS PROPERTY_PREFIX "first_calls"
#define PROPERTY_SLOW_CALLS PROPERTY_PREFIX "slow_calls"
#define PROPERTY_WARNING PROPERTY_PREFIX "warning"
#define WARNING_OF_STOP "recording stopped early"           /* readers know it by this beginning */
#define PROPERTY_FIRST_GROUP PROPERTY_PREFIX "first_group:" /* and a communicator's id */
/* Of a calling context. */
#define PROPERTY_NO_LINE PROPERTY_PREFIX "no_line"
#define PROPERTY_INLINED PROPERTY_PREFIX "inlined"
#define PROPERTY_CUT_SHORT PROPERTY_PREFIX "cut_short"
#define PROPERTY_CALL_PATH PROPERTY_PREFIX "call_path"

#define TLOG_ATTRIBUTES(X)                                                                         \
    X(SITE, "tlog:site", SOURCE_CODE_LOCATION, "where the program made the call")                  \
    X(CALL_PATH, "tlog:call_path", STRING, "the callers, innermost first")                         \
    X(POLLS, "tlog:polls", UINT64, "the failed polls that the region stands for")                  \
    X(INSIDE, "tlog:inside", UINT64, "the nanoseconds that the polls spent in MPI")                \
    X(FAILED, "tlog:failed", UINT8, "the poll found nothing")                                      \
    X(COMM, "tlog:comm", COMM, "the communicator")                                                 \
    X(PEER, "tlog:peer", INT32, "the peer or root; -1 is any")                                     \
    X(TAG, "tlog:tag", INT32, "the tag; -1 is any")                                                \
    X(CHANNEL, "tlog:channel", UINT32, "operations match only within their channel")               \
    X(NEIGHBORS, "tlog:neighbors", STRING, "the ranks that the collective receives from")          \
    X(RELEASED, "tlog:released", UINT8, "the request's true end is unknown")                       \
    X(ARGUMENT, "tlog:argument", INT32, "the argument of tlog_log2")                               \
    X(UNFINISHED, "tlog:unfinished", UINT8, "the region never ended")                              \
    X(AWAITS, "tlog:awaits", STRING, "the requests that the call waits for")                       \
    X(OPERATION, "tlog:operation", UINT8, "the collective operation")                              \
    X(RESUMED, "tlog:resumed", UINT8, "continues a region that was split to make it nest")         \
    X(WEIGHT, "tlog:weight", UINT64, "the sample's nanoseconds of CPU time, if not one period")    \
    X(SENT, "tlog:sent", UINT64, "the bytes that the collective sends")                            \
    X(RECEIVED, "tlog:received", UINT64, "the bytes that it receives")

#define TLOG_PARAMETERS(X)                                                                         \
    X(MARK, "tlog:mark", STRING)                                                                   \
    X(SKIPPED_SENDS, "tlog:skipped_sends", INT64)                                                  \
    X(SKIPPED_RECEIVES, "tlog:skipped_receives", INT64)                                            \
    X(SKIPPED_COLLECTIVES, "tlog:skipped_collectives", INT64)                                      \
    X(COLLECTIVE_BEGIN, "tlog:collective_begin", INT64)                                            \
    X(COLLECTIVE_END, "tlog:collective_end", INT64)                                                \
    X(COLLECTIVE_REQUEST, "tlog:collective_request", INT64)                                        \
    X(COLLECTIVE_COMPLETE, "tlog:collective_complete", INT64)

#define TLOG_ROW(id, name, type, description) ATTRIBUTE_##id,
enum attribute { TLOG_ATTRIBUTES(TLOG_ROW) ATTRIBUTE_COUNT };
#undef TLOG_ROW

#define TLOG_ROW(id, name, type) PARAMETER_##id,
enum parameter { TLOG_PARAMETERS(TLOG_ROW) PARAMETER_COUNT };
#undef TLOG_ROW

#define TLOG_ROW(id, name, type, description) {name, OTF2_TYPE_##type, description},
static const struct {
    const char *name;
    OTF2_Type type;
    const char *description;
} attributes[] = {TLOG_ATTRIBUTES(TLOG_ROW)};
#undef TLOG_ROW

#define TLOG_ROW(id, name, type) {name, OTF2_PARAMETER_TYPE_##type},
static const struct {
    const char *name;
    OTF2_ParameterType type;
} parameters[] = {TLOG_PARAMETERS(TLOG_ROW)};
#undef TLOG_ROW

/* The ids of the definitions that samples and core readings refer to. */
enum { SAMPLE_TIMER = 0, CORE_METRIC = 0 };

enum core_member {
    CORE_WINDOW,
    CORE_PREEMPTED,
    CORE_BLOCKED,
    CORE_PREEMPTED_IN_MPI,
    CORE_BLOCKED_IN_MPI,
    CORE_MEMBERS
};

static const struct {
    const char *name;
    const char *description;
} core_members[CORE_MEMBERS] = {
    {"tlog:window", "the time up to this record in which the other members lie"},
    {"tlog:preempted", "time outside MPI in which the thread could run, but had no core"},
    {"tlog:blocked", "time outside MPI in which it slept, or waited for a file"},
    {"tlog:preempted_in_mpi", "as tlog:preempted, inside MPI calls"},
    {"tlog:blocked_in_mpi", "as tlog:blocked, inside MPI calls"},
};

#endif
