#include "libtrace/convert/collective_syncs.h"

#include <stdlib.h>
#include <string.h>

enum { TRACKED_COMMS = 8, KEPT = 64, SHORT_CALL_NS = 100000 };

struct call {
    uint64_t enter;
    uint64_t leave;
};

/* The collectives on one communicator over all ranks. */
struct series {
    uint64_t id;
    uint32_t index;
    /* The one that makes them; with several threads their order is unknown, and they are
     * unusable. */
    uint32_t thread;
    bool spoilt;
    uint64_t count;
    struct call first[KEPT];
    struct call last[KEPT]; /* by their number, modulo KEPT */
};

struct collectives {
    uint32_t rank;
    uint32_t series_count;
    struct series series[TRACKED_COMMS];
    struct tlog_shape shapes[TLOG_SHAPE_SLOTS];
};

static void track_comm(struct collectives *collectives, const struct tlog_record *record,
                       uint32_t ranks)
{
    struct tlog_comm_definition comm;
    struct cursor payload = {(const unsigned char *)(record + 1), record->arg, false};
    cursor_read(&payload, &comm, sizeof comm);
    uint64_t size = 0;
    struct tlog_rank_range range;
    for (uint32_t index = 0;
         index < comm.local_ranges && cursor_read(&payload, &range, sizeof range); index++)
        size += range.count;
    for (uint32_t index = 0; index < collectives->series_count; index++)
        if (collectives->series[index].index == comm.index)
            return;
    if (comm.kind == TLOG_COMM_INTRA && size == ranks && collectives->series_count < TRACKED_COMMS)
        collectives->series[collectives->series_count++] =
            (struct series){.id = comm.id, .index = comm.index};
}

/* With no data to move, MPI may return at once. */
static bool needs_all_ranks(const struct tlog_shape *shape)
{
    return shape->operation == TLOG_OP_BARRIER ||
           (shape->received &&
            (shape->operation == TLOG_OP_ALLREDUCE || shape->operation == TLOG_OP_ALLGATHER ||
             shape->operation == TLOG_OP_ALLTOALL));
}

static struct series *series_of(struct collectives *collectives, const struct tlog_shape *shape)
{
    for (uint32_t index = 0; needs_all_ranks(shape) && index < collectives->series_count; index++)
        if (collectives->series[index].index == shape->comm)
            return &collectives->series[index];
    return NULL;
}

static void add_call(struct series *series, uint32_t thread, struct call call)
{
    series->spoilt |= series->count && series->thread != thread;
    series->thread = thread;
    if (series->count < KEPT)
        series->first[series->count] = call;
    series->last[series->count++ % KEPT] = call;
}

/* Returns whether recording was paused, from when on the ranks' counts may differ. */
static bool scan_log(struct collectives *collectives, struct tlog_log *log, uint32_t thread,
                     uint32_t ranks)
{
    struct series *open = NULL;
    uint64_t entered = 0;
    for (const struct tlog_record *record; (record = tlog_log_next(log));) {
        /* A log defines each slot before its use. */
        struct tlog_shape *shape = &collectives->shapes[record->slot % TLOG_SHAPE_SLOTS];
        if (record->kind == TLOG_RECORD_ENTER) {
            open = series_of(collectives, shape);
            entered = record->time;
        } else if (record->kind == TLOG_RECORD_LEAVE) {
            if (open && record->flags == TLOG_OUTCOME_PLAIN)
                add_call(open, thread, (struct call){entered, record->time});
            open = NULL;
        } else if (record->kind == TLOG_RECORD_SHAPE && record->arg >= sizeof *shape) {
            memcpy(shape, record + 1, sizeof *shape);
        } else if (tlog_is_shape_update(record)) {
            tlog_shape_update(shape, record);
        } else if (record->kind == TLOG_RECORD_COMM) {
            track_comm(collectives, record, ranks);
        } else if (record->kind == TLOG_RECORD_RECORDING && record->arg == 0) {
            return true;
        }
    }
    return false;
}

/* From malloc, or NULL. */
static struct collectives *scan_rank(const char *raw, uint32_t rank, const struct plan *plan)
{
    struct collectives *collectives = calloc(1, sizeof *collectives);
    if (!collectives)
        return NULL;
    collectives->rank = rank;
    uint32_t threads = plan->surveys[rank].threads;
    for (uint32_t thread = 0; thread < threads; thread++) {
        struct tlog_log log;
        tlog_log_open(&log, raw, rank, thread, TLOG_WHOLE_LOG);
        bool has_gap = scan_log(collectives, &log, thread, plan->ranks) || log.problem.text[0];
        tlog_log_close(&log);
        if (has_gap && threads > 1) {
            collectives->series_count = 0;
            break;
        }
    }
    return collectives;
}

static const struct call *call_at(const struct series *series, uint64_t number)
{
    if (number < KEPT)
        return &series->first[number];
    return number + KEPT >= series->count ? &series->last[number % KEPT] : NULL;
}

/* A rank's calls against the reference's. */
struct comparison {
    const struct clock_map *own_clock;
    const struct clock_map *other_clock;
    bool is_contradicted; /* by the clocks as they are, a call ends before its partner begins */
};

/* The two calls overlap, so their ends are at most the longer one apart. Usually they are much
 * closer, even if one rank has waited long for the other. */
static void keep_tightest(struct comparison *comparison, const struct series *own,
                          const struct series *other, uint64_t from, uint64_t to,
                          struct tlog_clock_sync *sync)
{
    const struct clock_map *own_clock = comparison->own_clock;
    const struct clock_map *other_clock = comparison->other_clock;
    for (uint64_t number = from; number < to; number++) {
        const struct call *mine = call_at(own, number);
        const struct call *theirs = call_at(other, number);
        if (!mine || !theirs || mine->leave < mine->enter || theirs->leave < theirs->enter)
            continue;
        comparison->is_contradicted |=
            clock_time(own_clock, mine->leave) < clock_time(other_clock, theirs->enter) ||
            clock_time(other_clock, theirs->leave) < clock_time(own_clock, mine->enter);
        double length = (double)(mine->leave - mine->enter);
        double other_length =
            (double)(theirs->leave - theirs->enter) * other_clock->rate / own_clock->rate;
        double error = (length > other_length ? length : other_length) + 1;
        if (error < LATEST_TIME && (!sync->measured || error < (double)sync->error_ticks))
            *sync = (struct tlog_clock_sync){mine->leave, theirs->leave, (uint64_t)error,
                                             sync->parent, 1};
    }
}

static bool fill_syncs(const struct collectives *own, const struct collectives *reference,
                       int32_t parent, struct comparison comparison, struct tlog_rank_file *file)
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
        keep_tightest(&comparison, mine, theirs, 0, window, &early);
        keep_tightest(&comparison, mine, theirs, count - window, count, &late);
    }
    /* Long calls give too loose a bound to move a clock that does not contradict them. */
    uint64_t error = early.error_ticks > late.error_ticks ? early.error_ticks : late.error_ticks;
    if (!comparison.is_contradicted && (double)error * comparison.own_clock->rate > SHORT_CALL_NS)
        return false;
    if (!file->first_sync.measured)
        file->first_sync = early;
    file->last_sync = late;
    return early.measured || late.measured;
}

static bool lacks_sync(const struct plan *plan, uint32_t rank)
{
    return plan->of_rank[rank].clock.owner == rank && !plan->surveys[rank].file.last_sync.measured;
}

struct collectives *reference_collectives(const char *raw, const struct plan *plan)
{
    uint32_t reference = 0;
    while (reference < plan->ranks && !plan->surveys[reference].has_file)
        reference++;
    for (uint32_t rank = reference + 1; rank < plan->ranks; rank++)
        if (lacks_sync(plan, rank))
            return scan_rank(raw, reference, plan);
    return NULL;
}

bool sync_by_collectives(const char *raw, const struct plan *plan,
                         const struct collectives *reference, uint32_t rank,
                         struct tlog_rank_file *file)
{
    struct collectives *own =
        rank > reference->rank && lacks_sync(plan, rank) ? scan_rank(raw, rank, plan) : NULL;
    const struct comparison clocks = {&plan->of_rank[rank].clock,
                                      &plan->of_rank[reference->rank].clock, false};
    bool found = own && fill_syncs(own, reference, (int32_t)reference->rank, clocks, file);
    free(own);
    return found;
}
