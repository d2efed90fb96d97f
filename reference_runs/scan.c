/* Finds the patterns in one pass over this rank's raw logs, so that the program's calls pay nothing
 * for it. */
#include "libtrace/format/reader.h"
#include "libtrace/record/clock.h"
#include "libtrace/record/folder.h"
#include "libtrace/record/run.h"
#include "reference_runs/gathering.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { KEPT_STARTS = TLOG_RECENT_REQUESTS, RECORDS_BETWEEN_CLOCKS = 65536 };

struct scan {
    struct tlog_log_definitions definitions;
    struct tlog_gathering gathering;
    struct start {
        uint32_t request;
        bool paused;
        int32_t tag;
        struct tlog_origin origin;
        struct tlog_slot slot;
    } starts[KEPT_STARTS]; /* a later one takes an earlier one's place */
    int64_t same_exchange; /* these two in ticks */
    int64_t wrapper_end;   /* the archive adds it to a call, though not to failed polls */
    uint16_t thread;
    uint32_t completions;

    uint64_t calls;
    bool in_call;
    bool has_completed; /* the open call */
    struct tlog_record entry;
    uint64_t site;
    uint64_t last_leave;
    int64_t longest_gap; /* after which the next call can still end the same exchange */
};

static struct tlog_slot *slot_of(struct scan *scan, uint16_t index)
{
    struct tlog_slot *slot = &scan->definitions.slots[index % TLOG_SHAPE_SLOTS];
    if (!slot->is_resolved)
        tlog_log_resolve(&scan->definitions, slot);
    return slot;
}

static uint8_t traits_of(const struct scan *scan, const struct tlog_shape *shape)
{
    return scan->definitions.traits[shape->function % TLOG_FUNCTION_SLOTS];
}

static void enter(struct scan *scan, const struct tlog_record *record)
{
    const struct tlog_shape *shape =
        &scan->definitions.slots[record->slot % TLOG_SHAPE_SLOTS].shape;
    if (scan->gathering.count > 0 &&
        (!(traits_of(scan, shape) & TLOG_TRAIT_COMPLETES) ||
         (int64_t)(record->time - scan->last_leave) > scan->longest_gap))
        tlog_gather_end(&scan->gathering);
    scan->calls++;
    scan->in_call = true;
    scan->has_completed = false;
    scan->entry = *record;
    scan->site = shape->site;
}

static void start(struct scan *scan, uint32_t request, const struct tlog_slot *slot, int32_t tag,
                  uint64_t length)
{
    scan->starts[request % KEPT_STARTS] = (struct start){
        request, !scan->in_call, tag, {scan->calls, scan->entry.time, length}, *slot};
}

static void complete(struct scan *scan, uint32_t request, uint16_t index, int32_t tag)
{
    const struct start *start = &scan->starts[request % KEPT_STARTS];
    const struct tlog_slot *slot = &start->slot;
    if (index == TLOG_SLOT_AS_STARTED)
        tag = start->tag;
    else
        slot = slot_of(scan, index);
    if (traits_of(scan, &slot->shape) & TLOG_TRAIT_PROBES)
        return;
    bool is_known = start->request == request;
    struct tlog_origin origin =
        is_known ? start->origin : (struct tlog_origin){0, scan->entry.time, 0};
    /* MPI_Isendrecv has two halves. A message without a peer is not in the archive. */
    for (const struct tlog_transfer *part = slot->transfers; part < slot->transfers + slot->count;
         part++) {
        if (!TLOG_OP_IS_COLLECTIVE(part->operation) && part->peer < 0)
            continue;
        if (!scan->has_completed)
            tlog_gather_next_call(&scan->gathering, slot);
        bool is_send_half = slot->count == 2 && part == slot->transfers;
        tlog_gather_request(&scan->gathering, slot, part, is_send_half ? start->tag : tag, origin);
        origin.length = 0;
        scan->gathering.is_cut |= !scan->in_call || (is_known && start->paused);
        scan->has_completed = scan->in_call;
    }
}

static void end_blocking(struct scan *scan, const struct tlog_record *record)
{
    bool has_result = record->flags == TLOG_OUTCOME_RESULT;
    struct tlog_slot *slot = slot_of(scan, has_result ? record->slot : scan->entry.slot);
    if (slot->count == 0 || TLOG_OP_IS_COLLECTIVE(slot->shape.operation))
        return;
    bool sends = slot->transfers->operation == TLOG_OP_SEND;
    int32_t tags[] = {(int32_t)(sends ? scan->entry.arg : record->arg), (int32_t)record->arg};
    tlog_gather_blocking(
        &scan->gathering, slot, tags,
        (struct tlog_origin){scan->calls, scan->entry.time, scan->last_leave - scan->entry.time});
}

static void leave(struct scan *scan, const struct tlog_record *record)
{
    scan->last_leave = record->time > scan->entry.time ? record->time : scan->entry.time;
    scan->longest_gap = scan->same_exchange + scan->wrapper_end;
    uint64_t length = scan->last_leave - scan->entry.time;
    if (record->flags == TLOG_OUTCOME_STARTED)
        start(scan, record->arg, slot_of(scan, scan->entry.slot), (int32_t)scan->entry.arg, length);
    else if (record->flags == TLOG_OUTCOME_COMPLETED)
        complete(scan, scan->entry.arg, record->slot, (int32_t)record->arg);
    else if (record->flags != TLOG_OUTCOME_NONE)
        end_blocking(scan, record);
    if (scan->has_completed) {
        scan->gathering.own_time += length;
        scan->gathering.end = scan->last_leave;
        scan->gathering.use = (struct tlog_use){scan->site, scan->completions++, scan->thread};
    }
    scan->in_call = scan->has_completed = false;
}

static void take(struct scan *scan, const struct tlog_record *record)
{
    struct tlog_action action;
    switch (record->kind) {
    case TLOG_RECORD_ENTER:
        enter(scan, record);
        break;
    case TLOG_RECORD_LEAVE:
        leave(scan, record);
        break;
    case TLOG_RECORD_POLLS:
        scan->last_leave = record->time > scan->last_leave ? record->time : scan->last_leave;
        scan->longest_gap = scan->same_exchange;
        scan->in_call = false;
        break;
    case TLOG_RECORD_ACTION:
        __builtin_memcpy(&action, record, sizeof action);
        if (action.action == TLOG_ACTION_STARTED)
            start(scan, action.request, slot_of(scan, action.slot), action.tag, 0);
        else if (action.action == TLOG_ACTION_COMPLETED)
            complete(scan, action.request, action.slot, action.tag);
        break;
    case TLOG_RECORD_RESTARTED:
        for (uint32_t index = 0; index <= record->slot; index++) {
            const struct start *earlier = &scan->starts[(record->time + index) % KEPT_STARTS];
            start(scan, record->arg + index, &earlier->slot, earlier->tag, 0);
        }
        break;
    case TLOG_RECORD_COMPLETED:
        for (uint32_t index = 0; index <= record->slot; index++)
            complete(scan, record->arg + index, TLOG_SLOT_AS_STARTED, 0);
        break;
    default:
        if (record->kind >= TLOG_FIRST_DEFINITION || tlog_is_shape_update(record))
            tlog_log_define(&scan->definitions, scan->gathering.patterns, record);
    }
}

static double nanoseconds_a_tick(void)
{
    const struct tlog_rank_file *facts = &tlog_run.facts;
    uint64_t ticks = facts->last_pair.ticks - facts->first_pair.ticks;
    uint64_t nanoseconds = facts->last_pair.nanoseconds - facts->first_pair.nanoseconds;
    return ticks && nanoseconds ? (double)nanoseconds / (double)ticks : 1;
}

/* Returns whether it came to the end. */
static bool scan_thread(struct tlog_patterns *patterns, uint16_t thread, uint64_t deadline)
{
    if (tlog_clock_monotonic() > deadline)
        return false;
    /* calloc may write all of these megabytes, of which a scan needs few. */
    struct scan *scan =
        mmap(NULL, sizeof *scan, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (scan == MAP_FAILED)
        return false;
    scan->thread = thread;
    scan->gathering.patterns = patterns;
    scan->gathering.nanoseconds_a_tick = nanoseconds_a_tick();
    scan->same_exchange = (int64_t)(TLOG_SAME_EXCHANGE_NS / nanoseconds_a_tick());
    scan->wrapper_end = tlog_run.facts.costs.between_calls / TLOG_COST_SCALE;

    char raw[PATH_MAX];
    tlog_path(raw, "%s/" TLOG_RAW_FOLDER, tlog_run.folder);
    struct tlog_log log;
    tlog_log_open(&log, raw, tlog_run.facts.rank, thread, TLOG_WHOLE_LOG);
    const struct tlog_record *record;
    for (uint64_t count = 1; (record = tlog_log_next(&log)); count++) {
        take(scan, record);
        if (count % RECORDS_BETWEEN_CLOCKS == 0 && tlog_clock_monotonic() > deadline)
            break;
    }
    bool ended = !record;
    if (ended)
        tlog_gather_end(&scan->gathering);
    tlog_log_close(&log);
    patterns->completions[thread] = scan->completions;
    munmap(scan, sizeof *scan);
    return ended;
}

struct tlog_patterns *tlog_find_patterns(uint64_t deadline)
{
    struct tlog_patterns *patterns = calloc(1, sizeof *patterns);
    if (patterns)
        patterns->completions = calloc(tlog_run.facts.threads + 1U, sizeof(uint32_t));
    if (!patterns || !patterns->completions) {
        tlog_patterns_free(patterns);
        return NULL;
    }
    for (uint32_t thread = 0; thread < tlog_run.facts.threads; thread++)
        patterns->cut_short |= !scan_thread(patterns, (uint16_t)thread, deadline);
    tlog_patterns_sort(patterns);
    return patterns;
}
