/* The 16-byte records of a raw log. files.h describes the files around them. */
#ifndef TLOG_FORMAT_RECORDS_H
#define TLOG_FORMAT_RECORDS_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

/* A log is self-contained: a definition precedes its first use in the same log. */
enum tlog_record_kind {
    /* A call begins. slot: its shape. arg: the tag of a send, receive or probe, or the request
     * that a call on a single request is about (0: unknown). flags: 0 or TLOG_ENTERED_SLOWLY. */
    TLOG_RECORD_ENTER = 1,
    /* The open call ends. flags: a tlog_outcome, which gives slot and arg their meaning. */
    TLOG_RECORD_LEAVE = 2,
    /* The open call ends as a run of failed polls: see tlog_polls. */
    TLOG_RECORD_POLLS = 3,
    /* Something that a call did to one of several requests: see tlog_action. */
    TLOG_RECORD_ACTION = 4,
    /* Requests that the open call waits for: see tlog_awaits. */
    TLOG_RECORD_AWAITS = 5,
    /* Operations that happened unrecorded: see tlog_skipped. */
    TLOG_RECORD_SKIPPED = 6,
    /* MPI_Pcontrol. arg: 0 pauses the whole process, 1 resumes it. */
    TLOG_RECORD_RECORDING = 7,
    /* tlog_log2. slot: the event number. arg: its argument. Intervals need not nest. */
    TLOG_RECORD_CLASSIC = 8,
    /* tlog_begin, tlog_end and tlog_mark. slot: a name. Regions nest properly. */
    TLOG_RECORD_BEGIN = 9,
    TLOG_RECORD_END = 10,
    TLOG_RECORD_MARK = 11,
    /* The tracer's own work ended at `time`. flags: a tlog_own_work. arg: its length in ticks,
     * shifted right by slot. It may stand inside a call. */
    TLOG_RECORD_OWN_WORK = 12,
    /* Sets the time of the actions that follow outside any call. */
    TLOG_RECORD_TIME = 13,
    /* The last record of a log that was closed. */
    TLOG_RECORD_CLOSE = 14,
    /* flags: a tlog_openmp_step, which gives slot and arg their meaning. Never inside a call. */
    TLOG_RECORD_OPENMP = 15,
    /* Since version 2. Each changes a part of the shape in its slot: see tlog_shape_update. */
    TLOG_RECORD_SENDS = 16,    /* arg: peer. time: sent. */
    TLOG_RECORD_RECEIVES = 17, /* arg: source. time: received. */
    TLOG_RECORD_CONTEXT = 18,  /* arg: comm. time: the shape's last eight bytes. */
    TLOG_RECORD_DETAIL = 19,   /* arg: detail. */
    /* Since version 2. Both are about request arg and the `slot` that follow it, and refer to
     * earlier starts for their shapes and tags: see TLOG_RECENT_REQUESTS. */
    TLOG_RECORD_COMPLETED = 20, /* by the open call, just as they were started */
    TLOG_RECORD_RESTARTED = 21, /* by the open call, like request `time` and those that follow it */

    /* Definitions. arg: the bytes of payload that follow, padded with zeros to whole records.
     * `time` is unused. Strings end in a NUL. A slot may be defined again. */
    TLOG_RECORD_SHAPE = 64,     /* slot; tlog_shape */
    TLOG_RECORD_FUNCTION = 65,  /* slot; flags: a tlog_role; the name */
    TLOG_RECORD_COMM = 66,      /* tlog_comm_definition */
    TLOG_RECORD_COMM_NAME = 67, /* uint32_t comm, the name */
    TLOG_RECORD_MODULE = 68,    /* tlog_module_definition; replaces modules that it overlaps */
    /* uint64_t id, uint64_t return addresses, innermost first; flags: 1 if there were more */
    TLOG_RECORD_CALL_PATH = 69,
    TLOG_RECORD_NAME = 70,         /* slot; the name of a region or mark */
    TLOG_RECORD_EVENT_NAME = 71,   /* slot: a classic event number; its name, for the process */
    TLOG_RECORD_PYTHON_FRAME = 72, /* since version 2; see python.h */
};
#define TLOG_LAST_EVENT TLOG_RECORD_RESTARTED
#define TLOG_FIRST_DEFINITION TLOG_RECORD_SHAPE

struct tlog_record {
    uint8_t kind;
    uint8_t flags;
    uint16_t slot;
    uint32_t arg;
    uint64_t time; /* ticks; they may step back slightly when a thread changes cores */
};

/* The call missed a cache, or has no fast path. Since version 2. */
enum { TLOG_ENTERED_SLOWLY = 1 };

enum tlog_outcome {
    /* A blocking operation in the call's shape has happened, as that shape and tag say. */
    TLOG_OUTCOME_PLAIN = 0,
    /* The same, but slot is the shape that it turned out to have: a receive's or probe's source
     * and bytes, with its tag in arg; or the new communicator of a creation without a parent. */
    TLOG_OUTCOME_RESULT = 1,
    /* The operation in the call's shape was started as request arg. For a matched probe, slot is
     * the message that it found, with its tag in the shape's `detail`. */
    TLOG_OUTCOME_STARTED = 2,
    /* The request in ENTER's arg has completed. slot: its operation as it turned out. arg: tag.
     * With TLOG_SLOT_AS_STARTED, both are those of its start. */
    TLOG_OUTCOME_COMPLETED = 3,
    /* Only the call's time counts: it failed, or its actions have records of their own. */
    TLOG_OUTCOME_NONE = 4,
};

/* The call in the preceding ENTER failed `count` times. Runs of different calls that alternate
 * follow each other and overlap in time. An ENTER that is earlier than the end of the run before
 * it, and has no end itself, is a leftover of a killed process and already counted. */
struct tlog_polls {
    uint32_t kind_and_count; /* the kind's byte first, then 24 bits of count */
    uint32_t inside;         /* ticks inside MPI */
    uint64_t end;
};
#define TLOG_POLLS_MAX_COUNT 0xffffffU

enum tlog_action_kind {
    TLOG_ACTION_STARTED = 1,   /* at the open call's entry */
    TLOG_ACTION_COMPLETED = 2, /* at its end; the shape is the operation as it turned out */
    TLOG_ACTION_CANCELLED = 3, /* at its end */
    TLOG_ACTION_RELEASED = 4,  /* freed while active, or failed: it will never complete */
};

struct tlog_action {
    uint8_t kind;
    uint8_t action;
    uint16_t slot;
    uint32_t request; /* unique in the process, never 0 */
    int32_t tag;
    uint32_t unused;
};

struct tlog_awaits {
    uint8_t kind;
    uint8_t unused;
    /* How many consecutive ids after the first are included; since version 2. */
    uint16_t following;
    uint32_t requests[3]; /* 0: none */
};

/* A reader keeps the latest start in a log for each request id modulo this, so that a completion
 * can refer to it. */
#define TLOG_RECENT_REQUESTS 4096
#define TLOG_SLOT_AS_STARTED UINT16_MAX

/* Readers add `count` to the position of a channel, so that what follows a pause still matches. */
struct tlog_skipped {
    uint8_t kind;
    uint8_t unused;
    uint16_t slot; /* operation (a send, a receive or a collective), comm, peer and channel */
    int32_t tag;
    int64_t count; /* negative after a receive was cancelled */
};

enum tlog_own_work {
    TLOG_OWN_FLUSH = 1,
    TLOG_OWN_CLOCK_SYNC = 2,
    TLOG_OWN_LOOKUP = 3,   /* of a new path or handle, for the next call */
    TLOG_OWN_REQUESTS = 4, /* going through a long array of them */
};

/* Forks and constructs nest properly, and at most this deep. */
#define TLOG_OPENMP_NESTING 128

enum tlog_openmp_step {
    TLOG_STEP_FORK = 1, /* arg: the threads that the program asks for; 0: it does not say */
    /* A construct begins. slot: a shape whose function is TLOG_FUNCTION_OPENMP, and whose detail is
     * a tlog_construct. For a team, its peer is the thread that forked, sent counts the teams which
     * that thread had open, source is the size, and arg is the member. A member other than 0 has
     * left all that it was in before, at its latest step. */
    TLOG_STEP_BEGIN = 2,
    TLOG_STEP_WORK_DONE = 3,  /* the last barrier of the innermost team begins */
    TLOG_STEP_END = 4,        /* of the innermost construct */
    TLOG_STEP_JOIN = 5,       /* ends the innermost fork, and all that is open inside it */
    TLOG_STEP_EXIT = 6,       /* the thread ends, and so has left all that it was in */
    TLOG_STEP_FORK_ALONE = 7, /* a FORK, and at once the BEGIN of the team of one in slot */
};

enum tlog_construct {
    TLOG_CONSTRUCT_TEAM = 1,
    TLOG_CONSTRUCT_TASK = 2, /* that runs inside one of the waits below */
    TLOG_CONSTRUCT_BARRIER = 3,
    TLOG_CONSTRUCT_IMPLICIT_BARRIER = 4,
    /* These are left out if they are over within a microsecond. */
    TLOG_CONSTRUCT_TASKWAIT = 5,
    TLOG_CONSTRUCT_TASKGROUP = 6,
    TLOG_CONSTRUCT_CRITICAL = 7, /* the wait to get in, as with the next two */
    TLOG_CONSTRUCT_ORDERED = 8,
    TLOG_CONSTRUCT_LOCK = 9,
};

enum tlog_role {
    TLOG_ROLE_OTHER = 0,
    TLOG_ROLE_POINT_TO_POINT = 1,
    TLOG_ROLE_BARRIER = 2,
    TLOG_ROLE_ONE_TO_ALL = 3,
    TLOG_ROLE_ALL_TO_ONE = 4,
    TLOG_ROLE_ALL_TO_ALL = 5,
    TLOG_ROLE_OTHER_COLLECTIVE = 6,
    TLOG_ROLE_ONE_SIDED = 7,
    TLOG_ROLE_FILE_DATA = 8,
    TLOG_ROLE_FILE_METADATA = 9,
};

enum tlog_operation {
    TLOG_OP_NONE = 0,
    TLOG_OP_SEND = 1,     /* peer, sent */
    TLOG_OP_RECEIVE = 2,  /* source, received (the buffer's size until it has completed) */
    TLOG_OP_SENDRECV = 3, /* both; `detail` is the tag to receive; either rank may be NO_RANK */
    TLOG_OP_PROBE = 4,    /* source */
    TLOG_OP_MATCHED_PROBE = 5, /* the same; starts a receive that MPI_Mrecv completes */

    /* Collectives. peer: the root, or NO_RANK. */
    TLOG_OP_BARRIER = 16,
    TLOG_OP_BCAST = 17,
    TLOG_OP_GATHER = 18,
    TLOG_OP_GATHERV = 19,
    TLOG_OP_SCATTER = 20,
    TLOG_OP_SCATTERV = 21,
    TLOG_OP_ALLGATHER = 22,
    TLOG_OP_ALLGATHERV = 23,
    TLOG_OP_ALLTOALL = 24,
    TLOG_OP_ALLTOALLV = 25,
    TLOG_OP_ALLTOALLW = 26,
    TLOG_OP_ALLREDUCE = 27,
    TLOG_OP_REDUCE = 28,
    TLOG_OP_REDUCE_SCATTER = 29,
    TLOG_OP_REDUCE_SCATTER_BLOCK = 30,
    TLOG_OP_SCAN = 31,
    TLOG_OP_EXSCAN = 32,
    TLOG_OP_NEIGHBOR_ALLGATHER = 33,
    TLOG_OP_NEIGHBOR_ALLGATHERV = 34,
    TLOG_OP_NEIGHBOR_ALLTOALL = 35,
    TLOG_OP_NEIGHBOR_ALLTOALLV = 36,
    TLOG_OP_NEIGHBOR_ALLTOALLW = 37,
    TLOG_OP_CREATE = 38, /* of a communicator, window or file; comm: the parent, or 0 */

    /* One-sided calls. comm: the window. peer: the target, or NO_RANK for all. */
    TLOG_OP_FENCE = 48,
    TLOG_OP_WINDOW_FREE = 49,
    TLOG_OP_PUT = 50,
    TLOG_OP_GET = 51,
    TLOG_OP_ACCUMULATE = 52,
    TLOG_OP_FETCH_AND_OP = 53, /* MPI_Get_accumulate too */
    TLOG_OP_COMPARE_AND_SWAP = 54,
    TLOG_OP_LOCK = 55, /* detail: 1 if exclusive */
    TLOG_OP_UNLOCK = 56,
    TLOG_OP_FLUSH = 57,
    TLOG_OP_EPOCH_END = 58, /* MPI_Win_complete */

    /* MPI-IO. comm: the file. detail: 1 if collective. */
    TLOG_OP_FILE_READ = 64,   /* received */
    TLOG_OP_FILE_WRITE = 65,  /* sent */
    TLOG_OP_FILE_OPENED = 66, /* an ACTION with request 0, inside MPI_File_open */
    TLOG_OP_FILE_CLOSE = 67,
    TLOG_OP_WINDOW_CREATED = 68, /* likewise, inside the call that creates a window */
};
#define TLOG_OP_IS_COLLECTIVE(operation)                                                           \
    ((operation) >= TLOG_OP_BARRIER && (operation) <= TLOG_OP_CREATE)

/* Ranks are relative to the communicator; in an intercommunicator, to its remote group. */
#define TLOG_ANY (-1)       /* a wildcard source or tag, or one that MPI did not tell */
#define TLOG_NO_RANK (-2)   /* MPI_PROC_NULL, or no peer at all */
#define TLOG_THIS_ROOT (-3) /* MPI_ROOT */

/* A site with this bit is the id of a call path, not a return address. */
#define TLOG_SITE_IS_PATH (UINT64_C(1) << 63)

#define TLOG_SHAPE_SLOTS 16384
#define TLOG_NAME_SLOTS 1024
#define TLOG_FUNCTION_SLOTS 2048
#define TLOG_FUNCTION_OPENMP UINT16_MAX /* has no definition */
#define TLOG_MAX_NAME 1023
#define TLOG_MAX_CALL_PATH 256

/* A call's shape: its site, function and arguments, but for the tag. A log keeps shapes in numbered
 * slots, so that a repeated call only names its slot. */
struct tlog_shape {
    uint64_t site;     /* the return address into the program; 0: unknown */
    uint64_t sent;     /* bytes */
    uint64_t received; /* bytes */
    uint32_t comm;     /* a tlog_comm_definition's index; 0: none or unknown */
    int32_t peer;
    int32_t source;
    /* In a persistent collective or a partitioned transfer, its channel: operations match in the
     * order of their *_init calls, which this counts from 1. Else as the operation says, or 0. */
    int32_t detail;
    uint16_t function;
    uint8_t operation;
    uint8_t reduction; /* this and `layout` mean something only to the process that wrote them */
    uint32_t layout;
};

/* Ranks of MPI_COMM_WORLD: first, first + stride, and so on. */
struct tlog_rank_range {
    int32_t first;
    int32_t stride;
    uint32_t count;
};

enum tlog_comm_kind {
    TLOG_COMM_INTRA = 0,
    TLOG_COMM_INTER = 1,
    TLOG_COMM_WINDOW = 2,
    TLOG_COMM_FILE = 3,
    TLOG_COMM_EXTERNAL = 4, /* has members outside this job; no ranges follow */
};

/* Followed by local_ranges + remote_ranges tlog_rank_range, in_neighbors int32_t ranks, and a name.
 */
struct tlog_comm_definition {
    uint64_t id;    /* equal in all members, and different for every other communicator */
    uint32_t index; /* unique in the process, counted from 1 */
    uint32_t kind;
    uint32_t local_ranges;
    uint32_t remote_ranges;
    uint32_t in_neighbors;
    uint32_t rank; /* of this process */
};

/* Followed by the build id and the file's absolute path. */
struct tlog_module_definition {
    uint64_t start;
    uint64_t end;
    uint64_t bias; /* address in memory less address in the file */
    uint64_t file_size;
    int64_t modified_ns; /* with file_size, tells a rebuilt file that has no build id */
    uint32_t build_id_size;
    uint32_t unused;
};

static inline bool tlog_is_shape_update(const struct tlog_record *record)
{
    return record->kind >= TLOG_RECORD_SENDS && record->kind <= TLOG_RECORD_DETAIL;
}

static inline void tlog_shape_update(struct tlog_shape *shape, const struct tlog_record *update)
{
    if (update->kind == TLOG_RECORD_SENDS) {
        shape->peer = (int32_t)update->arg;
        shape->sent = update->time;
    } else if (update->kind == TLOG_RECORD_RECEIVES) {
        shape->source = (int32_t)update->arg;
        shape->received = update->time;
    } else if (update->kind == TLOG_RECORD_CONTEXT) {
        shape->comm = update->arg;
        shape->operation = (uint8_t)(update->time >> 16);
        shape->reduction = (uint8_t)(update->time >> 24);
        shape->layout = (uint32_t)(update->time >> 32);
    } else {
        shape->detail = (int32_t)update->arg;
    }
}

static_assert(sizeof(struct tlog_record) == 16, "a record has 16 bytes");
static_assert(sizeof(struct tlog_polls) == 16, "a record has 16 bytes");
static_assert(sizeof(struct tlog_action) == 16, "a record has 16 bytes");
static_assert(sizeof(struct tlog_awaits) == 16, "a record has 16 bytes");
static_assert(sizeof(struct tlog_skipped) == 16, "a record has 16 bytes");
static_assert(sizeof(struct tlog_shape) == 48, "a shape fills three records");

#endif
