/* How OTF2 lays out the files of one location. The encoder and the decoder both work from this.
 *
 * tlog writes and reads these files itself, as OTF2's library takes several times as long. The
 * library handles the anchor and the global definitions, and everything in a version of OTF2 that
 * this account was not checked against. */
#ifndef TLOG_CONVERT_OTF2_LAYOUT_H
#define TLOG_CONVERT_OTF2_LAYOUT_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they are");

#define HOT static inline __attribute__((always_inline))
#ifdef __cplusplus
#define FOLDED constexpr
#else
#define FOLDED HOT
#endif

/* Before adding a version, run tests/convert/unit_tests and tests/analysis/unit_tests with it. */
FOLDED bool is_known_otf2(unsigned major, unsigned minor)
{
    return (major == 2 && minor <= 3) || (major == 3 && minor <= 2);
}

/* The user can leave all versions to the library. */
static inline bool is_library_wanted(void)
{
    const char *setting = getenv("TLOG_OTF2");
    return setting && strcmp(setting, "library") == 0;
}

/* As Score-P numbers them. */
static inline uint64_t location_id(uint32_t rank, uint32_t thread)
{
    return (uint64_t)thread << 32 | rank;
}

/* A file is a row of chunks of one size; only the last is shorter. Each begins with MARKER_CHUNK,
 * the byte order, and the numbers of its first and last event, which count from 1. */
enum {
    CHUNK_SIZE = 256 * 1024, /* of the files that tlog writes */
    LARGEST_CHUNK_SIZE = 16 * 1024 * 1024,
    CHUNK_HEADER_SIZE = 18,
};

/* An event is an optional timestamp, an optional list of attributes, and one record. */
enum marker {
    MARKER_END_OF_CHUNK = 0,
    MARKER_END_OF_BUFFER = 1, /* follows MARKER_END_OF_FILE */
    MARKER_END_OF_FILE = 2,
    MARKER_CHUNK = 3,
    MARKER_TIMESTAMP = 5, /* these two among events */
    MARKER_ATTRIBUTES = 6,
    MARKER_MAPPING_TABLE = 5, /* these two among definitions */
    MARKER_CLOCK_OFFSET = 6,
    MARKER_BIG_ENDIAN = 0x23,
    MARKER_LITTLE_ENDIAN = 0x42,
    MARKER_ALL_ONES = 0xff, /* in place of a number's size; as a length, 8 bytes of it follow */
};

/* The records that tlog writes: our name, OTF2's name, the id, the number of fields, the fields.
 *
 *   b  a byte      w  32 bits      q  64 bits      s  64 bits with a sign
 *
 * A capital is a reference of 32 bits, which the location's mapping tables translate:
 *
 *   C  communicator    G  interrupt generator    H  file handle    P  parameter
 *   R  region          S  string                 W  window         X  calling context */
#define TLOG_OTF2_WRITTEN_EVENTS(X)                                                                \
    X(MEASUREMENT_ON_OFF, MeasurementOnOff, 11, 1, "b")                                            \
    X(ENTER, Enter, 12, 1, "R")                                                                    \
    X(LEAVE, Leave, 13, 1, "R")                                                                    \
    X(SEND, MpiSend, 14, 4, "wCwq")                                                                \
    X(ISEND, MpiIsend, 15, 5, "wCwqq")                                                             \
    X(ISEND_COMPLETE, MpiIsendComplete, 16, 1, "q")                                                \
    X(IRECV_REQUEST, MpiIrecvRequest, 17, 1, "q")                                                  \
    X(RECV, MpiRecv, 18, 4, "wCwq")                                                                \
    X(IRECV, MpiIrecv, 19, 5, "wCwqq")                                                             \
    X(REQUEST_TEST, MpiRequestTest, 20, 1, "q")                                                    \
    X(REQUEST_CANCELLED, MpiRequestCancelled, 21, 1, "q")                                          \
    X(COLLECTIVE_BEGIN, MpiCollectiveBegin, 22, 0, "")                                             \
    X(COLLECTIVE_END, MpiCollectiveEnd, 23, 5, "bCwqq")                                            \
    X(PARAMETER_STRING, ParameterString, 32, 2, "PS")                                              \
    X(PARAMETER_INT, ParameterInt, 33, 2, "Ps")                                                    \
    X(WINDOW_CREATE, RmaWinCreate, 35, 1, "W")                                                     \
    X(WINDOW_DESTROY, RmaWinDestroy, 36, 1, "W")                                                   \
    X(RMA_COLLECTIVE_BEGIN, RmaCollectiveBegin, 37, 0, "")                                         \
    X(RMA_COLLECTIVE_END, RmaCollectiveEnd, 38, 6, "bwWwqq")                                       \
    X(RMA_REQUEST_LOCK, RmaRequestLock, 40, 4, "Wwqb")                                             \
    X(RMA_ACQUIRE_LOCK, RmaAcquireLock, 41, 4, "Wwqb")                                             \
    X(RMA_RELEASE_LOCK, RmaReleaseLock, 43, 3, "Wwq")                                              \
    X(RMA_PUT, RmaPut, 46, 4, "Wwqq")                                                              \
    X(RMA_GET, RmaGet, 47, 4, "Wwqq")                                                              \
    X(RMA_ATOMIC, RmaAtomic, 48, 6, "Wwbqqq")                                                      \
    X(RMA_COMPLETE_BLOCKING, RmaOpCompleteBlocking, 49, 2, "Wq")                                   \
    X(RMA_COMPLETE_NON_BLOCKING, RmaOpCompleteNonBlocking, 50, 2, "Wq")                            \
    X(THREAD_FORK, ThreadFork, 53, 2, "bw")                                                        \
    X(THREAD_JOIN, ThreadJoin, 54, 1, "b")                                                         \
    X(THREAD_TEAM_BEGIN, ThreadTeamBegin, 55, 1, "C")                                              \
    X(THREAD_TEAM_END, ThreadTeamEnd, 56, 1, "C")                                                  \
    X(SAMPLE, CallingContextSample, 68, 3, "XwG")                                                  \
    X(IO_CREATE_HANDLE, IoCreateHandle, 69, 4, "Hbww")                                             \
    X(IO_DESTROY_HANDLE, IoDestroyHandle, 70, 1, "H")                                              \
    X(IO_BEGIN, IoOperationBegin, 75, 5, "Hbwqq")                                                  \
    X(IO_ISSUED, IoOperationIssued, 77, 2, "Hq")                                                   \
    X(IO_COMPLETE, IoOperationComplete, 78, 3, "Hqq")                                              \
    X(IO_CANCELLED, IoOperationCancelled, 79, 2, "Hq")                                             \
    X(ICOLLECTIVE_REQUEST, NonBlockingCollectiveRequest, 85, 1, "q")                               \
    X(ICOLLECTIVE_COMPLETE, NonBlockingCollectiveComplete, 86, 6, "bCwqqq")

/* Those that only other tools write, with the fields that tlog reads. t is a time in 8 bytes. */
#define TLOG_OTF2_FOREIGN_EVENTS(X)                                                                \
    X(BUFFER_FLUSH, BufferFlush, 10, 1, "t")                                                       \
    X(PARAMETER_UNSIGNED, ParameterUnsignedInt, 34, 0, "")                                         \
    X(RMA_GROUP_SYNC, RmaGroupSync, 39, 0, "")                                                     \
    X(RMA_TRY_LOCK, RmaTryLock, 42, 0, "")                                                         \
    X(RMA_SYNC, RmaSync, 44, 0, "")                                                                \
    X(RMA_WAIT_CHANGE, RmaWaitChange, 45, 0, "")                                                   \
    X(RMA_TEST, RmaOpTest, 51, 0, "")                                                              \
    X(RMA_COMPLETE_REMOTE, RmaOpCompleteRemote, 52, 0, "")                                         \
    X(THREAD_ACQUIRE_LOCK, ThreadAcquireLock, 57, 0, "")                                           \
    X(THREAD_RELEASE_LOCK, ThreadReleaseLock, 58, 0, "")                                           \
    X(TASK_CREATE, ThreadTaskCreate, 59, 0, "")                                                    \
    X(TASK_SWITCH, ThreadTaskSwitch, 60, 0, "")                                                    \
    X(TASK_COMPLETE, ThreadTaskComplete, 61, 0, "")                                                \
    X(THREAD_CREATE, ThreadCreate, 62, 0, "")                                                      \
    X(THREAD_BEGIN, ThreadBegin, 63, 0, "")                                                        \
    X(THREAD_WAIT, ThreadWait, 64, 0, "")                                                          \
    X(THREAD_END, ThreadEnd, 65, 0, "")                                                            \
    X(CONTEXT_ENTER, CallingContextEnter, 66, 2, "Xw")                                             \
    X(CONTEXT_LEAVE, CallingContextLeave, 67, 1, "X")                                              \
    X(IO_DUPLICATE_HANDLE, IoDuplicateHandle, 71, 0, "")                                           \
    X(IO_SEEK, IoSeek, 72, 0, "")                                                                  \
    X(IO_CHANGE_FLAGS, IoChangeStatusFlags, 73, 0, "")                                             \
    X(IO_DELETE_FILE, IoDeleteFile, 74, 0, "")                                                     \
    X(IO_TEST, IoOperationTest, 76, 0, "")                                                         \
    X(IO_ACQUIRE_LOCK, IoAcquireLock, 80, 0, "")                                                   \
    X(IO_RELEASE_LOCK, IoReleaseLock, 81, 0, "")                                                   \
    X(IO_TRY_LOCK, IoTryLock, 82, 0, "")                                                           \
    X(PROGRAM_BEGIN, ProgramBegin, 83, 0, "")                                                      \
    X(PROGRAM_END, ProgramEnd, 84, 0, "")                                                          \
    X(COMM_CREATE, CommCreate, 87, 0, "")                                                          \
    X(COMM_DESTROY, CommDestroy, 88, 0, "")

#define TLOG_OTF2_EVENTS(X) TLOG_OTF2_WRITTEN_EVENTS(X) TLOG_OTF2_FOREIGN_EVENTS(X)

enum { MOST_FIELDS = 6 };

enum event_kind {
#define TLOG_ROW(name, their_name, id, count, fields) EVENT_##name = (id),
    TLOG_OTF2_EVENTS(TLOG_ROW)
#undef TLOG_ROW
    /* A reference to its class, a byte for the number of values, and a type and a q for each. */
    EVENT_METRIC = 31,
    /* OpenMP's records of OTF2 1.0, which the library turns into those of threads. */
    EVENT_OLD_FORK = 24,
    EVENT_OLD_TASK_CREATE = 28,
    EVENT_OLD_TASK_COMPLETE = 30,
};

#define TLOG_ROW(name, their_name, id, count, fields)                                              \
    static_assert(sizeof(fields) == (count) + 1 && (count) <= MOST_FIELDS, #name);
TLOG_OTF2_EVENTS(TLOG_ROW)
#undef TLOG_ROW

FOLDED const char *event_fields(unsigned kind)
{
    switch (kind) {
#define TLOG_ROW(name, their_name, id, count, fields)                                              \
    case id:                                                                                       \
        return fields;
        TLOG_OTF2_EVENTS(TLOG_ROW) /* NOLINT(bugprone-branch-clone) */
#undef TLOG_ROW
    default:
        return "";
    }
}

/* A record's length follows its id, unless it is one of the oldest that hold a single number. */
FOLDED bool event_has_length(unsigned kind)
{
    return kind != EVENT_ENTER && kind != EVENT_LEAVE && kind != EVENT_ISEND_COMPLETE &&
           kind != EVENT_IRECV_REQUEST && kind != EVENT_REQUEST_TEST &&
           kind != EVENT_REQUEST_CANCELLED && kind != EVENT_OLD_FORK &&
           (kind < EVENT_OLD_TASK_CREATE || kind > EVENT_OLD_TASK_COMPLETE);
}

/* Each returns the end of what it wrote, and may scribble on the 8 bytes after that. */
HOT uint8_t *put_u8(uint8_t *at, uint8_t value)
{
    *at = value;
    return at + 1;
}

HOT uint8_t *put_fixed(uint8_t *at, uint64_t value)
{
    memcpy(at, &value, sizeof value);
    return at + sizeof value;
}

/* The number of significant bytes, then those. */
HOT uint8_t *put_trimmed(uint8_t *at, uint64_t value)
{
    uint8_t size = value ? (uint8_t)((71 - __builtin_clzll(value)) / 8) : 0;
    put_fixed(put_u8(at, size), value);
    return at + 1 + size;
}

HOT uint8_t *put_u32(uint8_t *at, uint32_t value)
{
    return value == UINT32_MAX ? put_u8(at, MARKER_ALL_ONES) : put_trimmed(at, value);
}

HOT uint8_t *put_u64(uint8_t *at, uint64_t value)
{
    return value == UINT64_MAX ? put_u8(at, MARKER_ALL_ONES) : put_trimmed(at, value);
}

HOT uint8_t *put_chunk_header(uint8_t *at, uint64_t first_event, uint64_t last_event)
{
    at = put_u8(put_u8(at, MARKER_CHUNK), MARKER_LITTLE_ENDIAN);
    return put_fixed(put_fixed(at, first_event), last_event);
}

HOT uint8_t *put_end_of_file(uint8_t *at)
{
    return put_u8(put_u8(at, MARKER_END_OF_FILE), MARKER_END_OF_BUFFER);
}

/* Each moves `at` past what it has read, and may look at the 8 bytes after that. */
HOT uint64_t take_fixed(const uint8_t **at)
{
    uint64_t value;
    memcpy(&value, *at, sizeof value);
    *at += sizeof value;
    return value;
}

/* Any size above 8 is taken for MARKER_ALL_ONES. */
HOT uint64_t take_trimmed(const uint8_t **at)
{
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX};
    uint8_t size = *(*at)++;
    if (size > sizeof(uint64_t))
        return UINT64_MAX;
    uint64_t value;
    memcpy(&value, *at, sizeof value);
    *at += size;
    return value & masks[size];
}

#endif
