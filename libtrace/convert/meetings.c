#include "libtrace/convert/meetings.h"

#include <stdlib.h>
#include <string.h>

enum { TRACKED_COMMS = 8, KEPT = 64 };

struct meeting {
    uint64_t enter;
    uint64_t leave;
};

/* The meetings on one communicator over all ranks. */
struct series {
    uint64_t id;
    uint32_t index;
    uint32_t thread; /* across threads their order is unknown, so a second one spoils them */
    bool spoilt;
    uint64_t count;
    struct meeting first[KEPT];
    struct meeting last[KEPT]; /* by their number, modulo KEPT */
};

struct meetings {
    uint32_t series_count;
    struct series series[TRACKED_COMMS];
    struct tlog_shape shapes[TLOG_SHAPE_SLOTS];
};

static void track_comm(struct meetings *meetings, const struct tlog_record *record, uint32_t ranks)
{
    struct tlog_comm_definition comm;
    struct cursor payload = {(const unsigned char *)(record + 1), record->arg, false};
    cursor_read(&payload, &comm, sizeof comm);
    uint64_t size = 0;
    struct tlog_rank_run run;
    for (uint32_t index = 0; index < comm.local_runs && cursor_read(&payload, &run, sizeof run);
         index++)
        size += run.count;
    for (uint32_t index = 0; index < meetings->series_count; index++)
        if (meetings->series[index].index == comm.index)
            return;
    if (comm.kind == TLOG_COMM_INTRA && size == ranks && meetings->series_count < TRACKED_COMMS)
        meetings->series[meetings->series_count++] =
            (struct series){.id = comm.id, .index = comm.index};
}

/* With no data to move, MPI may return at once. */
static bool is_meeting(const struct tlog_shape *shape)
{
    return shape->operation == TLOG_OP_BARRIER ||
           (shape->received &&
            (shape->operation == TLOG_OP_ALLREDUCE || shape->operation == TLOG_OP_ALLGATHER ||
             shape->operation == TLOG_OP_ALLTOALL));
}

static struct series *series_of(struct meetings *meetings, const struct tlog_shape *shape)
{
    for (uint32_t index = 0; is_meeting(shape) && index < meetings->series_count; index++)
        if (meetings->series[index].index == shape->comm)
            return &meetings->series[index];
    return NULL;
}

static void add_meeting(struct series *series, uint32_t thread, struct meeting meeting)
{
    series->spoilt |= series->count && series->thread != thread;
    series->thread = thread;
    if (series->count < KEPT)
        series->first[series->count] = meeting;
    series->last[series->count++ % KEPT] = meeting;
}

/* Returns whether recording was paused, from when on the ranks' counts may differ. */
static bool scan_log(struct meetings *meetings, struct tlog_log *log, uint32_t thread,
                     uint32_t ranks)
{
    struct series *open = NULL;
    uint64_t entered = 0;
    for (const struct tlog_record *record; (record = tlog_log_next(log));) {
        /* A log defines each slot before its use. */
        struct tlog_shape *shape = &meetings->shapes[record->slot % TLOG_SHAPE_SLOTS];
        if (record->kind == TLOG_RECORD_ENTER) {
            open = series_of(meetings, shape);
            entered = record->time;
        } else if (record->kind == TLOG_RECORD_LEAVE) {
            if (open && record->flags == TLOG_OUTCOME_PLAIN)
                add_meeting(open, thread, (struct meeting){entered, record->time});
            open = NULL;
        } else if (record->kind == TLOG_RECORD_SHAPE && record->arg >= sizeof *shape) {
            memcpy(shape, record + 1, sizeof *shape);
        } else if (tlog_is_shape_update(record)) {
            tlog_shape_update(shape, record);
        } else if (record->kind == TLOG_RECORD_COMM) {
            track_comm(meetings, record, ranks);
        } else if (record->kind == TLOG_RECORD_RECORDING && record->arg == 0) {
            return true;
        }
    }
    return false;
}

static void scan_rank(struct meetings *meetings, const char *raw, uint32_t rank,
                      const struct plan *plan)
{
    meetings->series_count = 0;
    uint32_t threads = plan->surveys[rank].threads;
    for (uint32_t thread = 0; thread < threads; thread++) {
        struct tlog_log log;
        tlog_log_open(&log, raw, rank, thread, TLOG_WHOLE_LOG);
        bool has_gap = scan_log(meetings, &log, thread, plan->ranks) || log.problem.text[0];
        tlog_log_close(&log);
        if (has_gap && threads > 1) {
            meetings->series_count = 0;
            return;
        }
    }
}

static const struct meeting *meeting_at(const struct series *series, uint64_t number)
{
    if (number < KEPT)
        return &series->first[number];
    return number + KEPT >= series->count ? &series->last[number % KEPT] : NULL;
}

/* Two calls that overlap have their middles at most half of both lengths apart. */
static void keep_tightest(const struct series *own, const struct series *other, uint64_t from,
                          uint64_t to, double ticks_per_other, struct tlog_clock_sync *sync)
{
    for (uint64_t number = from; number < to; number++) {
        const struct meeting *mine = meeting_at(own, number);
        const struct meeting *theirs = meeting_at(other, number);
        if (!mine || !theirs || mine->leave < mine->enter || theirs->leave < theirs->enter)
            continue;
        uint64_t length = mine->leave - mine->enter;
        uint64_t other_length = theirs->leave - theirs->enter;
        double error = ((double)length + (double)other_length * ticks_per_other) / 2 + 1;
        if (error < LATEST_TIME && (!sync->measured || error < (double)sync->error_ticks))
            *sync =
                (struct tlog_clock_sync){mine->enter + length / 2, theirs->enter + other_length / 2,
                                         (uint64_t)error, sync->parent, 1};
    }
}

static bool fill_syncs(const struct meetings *own, const struct meetings *reference, int32_t parent,
                       double ticks_per_other, struct tlog_rank_file *file)
{
    struct tlog_clock_sync early = {.parent = parent};
    struct tlog_clock_sync late = {.parent = parent};
    uint64_t most = 0;
    for (uint32_t pair = 0; pair < own->series_count * reference->series_count; pair++) {
        const struct series *mine = &own->series[pair % own->series_count];
        const struct series *theirs = &reference->series[pair / own->series_count];
        uint64_t count = mine->count < theirs->count ? mine->count : theirs->count;
        if (mine->id != theirs->id || mine->spoilt || theirs->spoilt || count <= most)
            continue;
        /* The two must lie far apart to give a rate. */
        uint64_t window = count / 4 < KEPT ? count / 4 + 1 : KEPT;
        most = count;
        early.measured = late.measured = 0;
        keep_tightest(mine, theirs, 0, window, ticks_per_other, &early);
        keep_tightest(mine, theirs, count - window, count, ticks_per_other, &late);
    }
    if (!file->first_sync.measured)
        file->first_sync = early;
    file->last_sync = late;
    return early.measured || late.measured;
}

bool sync_by_meetings(const char *raw, const struct plan *plan, struct survey *surveys)
{
    uint32_t reference = 0;
    while (reference < plan->ranks && !surveys[reference].has_file)
        reference++;
    struct meetings *meetings = NULL; /* the reference's, then the other rank's */
    bool found = false;
    for (uint32_t rank = reference + 1; rank < plan->ranks; rank++) {
        const struct clock_map *clock = &plan->of_rank[rank].clock;
        if (clock->owner != rank || surveys[rank].file.last_sync.measured)
            continue;
        if (!meetings) {
            meetings = calloc(2, sizeof *meetings);
            if (!meetings)
                return false;
            scan_rank(&meetings[0], raw, reference, plan);
        }
        scan_rank(&meetings[1], raw, rank, plan);
        found |= fill_syncs(&meetings[1], &meetings[0], (int32_t)reference,
                            plan->of_rank[reference].clock.rate / clock->rate, &surveys[rank].file);
    }
    free(meetings);
    return found;
}
