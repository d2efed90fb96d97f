/* The converter's state for one rank and one of its threads, which OTF2 calls a location. */
#ifndef TLOG_CONVERT_LOCATION_H
#define TLOG_CONVERT_LOCATION_H

#include "libtrace/convert/checkpoint.h"
#include "libtrace/convert/classic_events.h"
#include "libtrace/convert/comms.h"
#include "libtrace/convert/events.h"
#include "libtrace/convert/openmp.h"
#include "libtrace/convert/rank.h"
#include "libtrace/convert/sites.h"

#include <otf2/OTF2_Definitions.h>
#include <otf2/OTF2_Events.h>

enum { DEEPEST_NESTING = 2048, MOST_RUNS = 32 };

/* A name may come after the event's first use, or from another thread. */
struct classic_event {
    uint32_t region; /* these are NO_ID until it is used */
    uint32_t string;
    char *name;
};

/* What the threads of a rank share. */
struct process {
    const struct rank_job *job;
    struct failure *failure;
    struct checkpoint *checkpoint; /* or NULL */
    struct definitions definitions;
    struct comms comms;
    struct table members; /* of the rank's OpenMP teams */
    struct classic_event classic[CLASSIC_EVENTS];
    struct bytes warnings;
    uint32_t warning_count;
    bool incomplete;
    bool left_out;
    int64_t last_time;
    uint64_t transfers;     /* the matching ids that were given out */
    uint64_t without_comm;  /* operations whose communicator cannot be named */
    uint64_t unpaired_ends; /* of classic intervals */
    uint64_t too_deep;      /* regions that were left out */
    struct call_counts counts;
};

/* A shape, with its numbers turned into definitions. */
struct operation {
    uint64_t sent;
    uint64_t received;
    struct comm *comm; /* NULL: it gets no records */
    uint32_t region;   /* NO_ID: the function is not defined */
    struct site site;
    int32_t peer; /* these two index all members, or are TLOG_ANY or TLOG_NO_RANK */
    int32_t source;
    int32_t detail;
    uint8_t kind;
    bool lost_comm; /* it should have a communicator, but that is unknown */
};

struct shape_slot {
    union {
        struct operation operation;
        struct construct construct;
    };
    enum { SLOT_EMPTY, SLOT_DEFINED, SLOT_RESOLVED, SLOT_CONSTRUCT } state;
    struct tlog_shape shape;
    bool is_new; /* no call has come from its function and site yet */
};

enum { ACTION_SKIPPED = 0x100 };

/* A record inside a call, held until the call's outcome is known. */
struct action {
    struct operation operation;
    uint32_t kind; /* a tlog_action_kind, or ACTION_SKIPPED */
    int32_t tag;
    int64_t number; /* the request, or the count that was skipped */
};

struct own_work {
    int64_t start;
    int64_t end;
    uint32_t region;
};

struct call {
    struct operation operation;
    int64_t start;
    uint32_t argument;
    bool open;
    bool is_slow;     /* off the fast path, though not the first from its call path */
    bool entered;     /* its Enter is written, and it has a frame */
    bool has_details; /* any of the following */
    struct bytes actions;
    struct bytes awaited; /* uint32_t requests */
    struct bytes own_work;
};

/* Consecutive failed polls of one call. They are held back until all that overlap them are
 * known. */
struct run {
    struct operation operation;
    int64_t start;
    int64_t inside;
    uint32_t count;
    uint32_t request;
    int32_t tag; /* of a probe */
};

enum frame_kind { FRAME_CALL, FRAME_NAMED, FRAME_CLASSIC, FRAME_OPENMP };

struct frame {
    uint32_t region;
    uint32_t argument; /* of its end */
    uint8_t kind;
    uint8_t ending;
};

struct location {
    struct events events;
    struct process *process;
    uint32_t thread;
    struct clock_map clock;
    struct tlog_log log;
    struct sites sites;
    double latest;         /* the time that a record can plausibly have */
    int64_t between_calls; /* the recorder's time from a call's end to the next one's entry */
    struct table callers;  /* the pairs of function and site that slots have had */
    struct bytes kept_definitions; /* for a checkpoint */
    /* Ids plus 1, so that fresh memory means "not defined". */
    uint32_t own_regions[TLOG_OWN_REQUESTS + 1];
    uint32_t functions[TLOG_FUNCTION_SLOTS];
    struct {
        char *text;
        uint32_t region;
        uint32_t string;
    } names[TLOG_NAME_SLOTS];

    /* A checkpoint copies all from here to the last used shape, so checkpoint.c must know of each
     * pointer in it. */
    struct call call;
    int64_t now;  /* of the latest record */
    bool closed;  /* the log had its CLOSE */
    bool is_slow; /* the next call has needed a lookup */
    uint32_t run_count;
    int64_t runs_end; /* of the latest run, also once it is written */
    struct run runs[MOST_RUNS];
    uint32_t depth;
    uint32_t dropped_depth; /* named regions past DEEPEST_NESTING */
    struct frame frames[DEEPEST_NESTING + 1];
    struct openmp_thread openmp;
    uint32_t used_slots; /* no later one is defined */
    struct action starts[TLOG_RECENT_REQUESTS];
    struct shape_slot shapes[TLOG_SHAPE_SLOTS];
};

/* rank.c */
PRINTF_LIKE(2) void warn(struct process *process, const char *format, ...);

/* translate.c: returns the number of events. */
uint64_t translate_log(struct process *process, uint32_t thread);

/* slots.c */
bool read_definition(struct location *location, const struct tlog_record *record);
uint32_t define_mpi_function(struct definitions *definitions, const char *name, uint8_t role);
bool update_slot(struct location *location, const struct tlog_record *record);
const struct operation *resolve_slot(struct location *location, uint16_t slot);

/* NULL if the slot is not defined. */
HOT const struct operation *operation_in(struct location *location, uint16_t slot)
{
    if (slot < TLOG_SHAPE_SLOTS && location->shapes[slot].state == SLOT_RESOLVED)
        return &location->shapes[slot].operation;
    return resolve_slot(location, slot);
}

/* calls.c. `result` is the operation as it turned out, if the outcome has one. */
void call_leave(struct location *location, int64_t time, const struct tlog_record *record,
                const struct operation *result);
/* For polls with other records inside, which stand alone. */
void call_leave_as_polls(struct location *location, int64_t time, const struct run *run);
void call_abandon(struct location *location, int64_t time);
/* For a call that may well have returned after the end of its log. */
void call_cut_off(struct location *location, int64_t time);
void call_add_action(struct location *location, const struct action *action);
void call_add_own_work(struct location *location, const struct own_work *work);
/* Writes the events that were held back, so that one with the current time can follow. */
void call_catch_up(struct location *location);
void call_write_enter(struct location *location, int64_t time, const struct operation *operation);
void call_clear(struct call *call);

/* polls.c */
void polls_add(struct location *location, int64_t end, const struct tlog_polls *record);
void polls_write(struct location *location);
void write_request_test(struct location *location, const struct run *run);
void add_poll_counts(struct location *location, const struct run *run, int64_t span);

/* operations.c: the records of an operation. A begin has the time of the latest event. */
void blocking_begin(struct location *location, const struct operation *operation, int32_t tag);
void blocking_end(struct location *location, int64_t time, const struct operation *operation,
                  int32_t tag);
void request_start(struct location *location, int64_t time, const struct operation *operation,
                   uint32_t request, int32_t tag);
void request_end(struct location *location, int64_t time, const struct action *action);
void write_skipped(struct location *location, int64_t time, const struct action *action);
void add_envelope(struct location *location, const struct operation *operation, int32_t peer,
                  int32_t tag);
void add_unfinished_operation(struct location *location, const struct operation *operation,
                              int32_t tag);

/* one_sided.c and file_io.c: the same, for their operations. */
void one_sided_begin(struct location *location, const struct operation *operation);
void one_sided_end(struct location *location, int64_t time, const struct operation *operation);
void one_sided_start(struct location *location, int64_t time, const struct operation *operation,
                     uint32_t request);
void one_sided_complete(struct location *location, int64_t time, const struct action *action);
void file_begin(struct location *location, const struct operation *operation);
void file_end(struct location *location, int64_t time, const struct operation *operation);
void file_start(struct location *location, int64_t time, const struct operation *operation,
                uint32_t request);
void file_complete(struct location *location, int64_t time, const struct action *action);

/* nesting.c */
bool nest_push(struct location *location, uint32_t region, enum frame_kind kind);
/* Ends the innermost frame of that kind and region; false if none is open. */
bool nest_end(struct location *location, int64_t time, enum frame_kind kind, uint32_t region,
              uint32_t argument);
/* Leaves the frames inside the open call, and after the call's own Leave, takes them up again. */
uint32_t nest_suspend_call(struct location *location, int64_t time);
void nest_resume_after_call(struct location *location, int64_t time, uint32_t call_frame);
void nest_abandon(struct location *location, int64_t time);
/* Only down to the innermost frame of that kind, which goes too. */
void nest_abandon_through(struct location *location, int64_t time, enum frame_kind kind);

/* user_events.c: false if the record is damaged. */
bool write_user_event(struct location *location, int64_t time, const struct tlog_record *record);
uint32_t define_user_region(struct process *process, const char *name);
/* Returns the region of the interval that `event` begins. */
uint32_t define_classic_interval(struct process *process, unsigned event);
void name_classic_events(struct process *process);

#endif
