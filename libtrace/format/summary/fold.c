/* Walks through records, and adds up the calls. The sums follow the rules by which the converter
 * and the analysis treat a full trace; tests/summary holds the two against each other. */
#include "libtrace/format/summary/operations.h"

#include <stdlib.h>

/* Linux adds 50 µs to every timer, so no shorter gap between two polls is a sleep. */
enum { SHORTEST_SLEEP_US = 25 };

struct tlog_fold *tlog_fold_new(void)
{
    struct tlog_fold *fold = calloc(1, sizeof *fold);
    if (fold)
        fold->head.rows = fold->head.nodes = fold->head.texts = fold->head.comm_records = 1;
    return fold;
}

TLOG_INLINE uint32_t state_in(const struct tlog_fold *fold, const struct tlog_fold_row *row)
{
    enum { OUTSIDE = TLOG_FOLD_IS_INIT | TLOG_FOLD_IS_FINALIZE };
    if (TLOG_LIKELY(!(row->traits & (OUTSIDE | TLOG_FOLD_IS_IO)) && !fold->head.is_paused))
        return TLOG_IN_CALL;
    return row->traits & OUTSIDE ? TLOG_OUTSIDE : fold->head.is_paused ? TLOG_PAUSING : TLOG_IN_IO;
}

/* Up to a record that neither begins nor ends a call. */
static void catch_up(struct tlog_fold *fold, uint64_t time)
{
    struct tlog_fold_head *head = &fold->head;
    if (head->poll_runs)
        tlog_fold_settle_polls(fold);
    if (head->call_row) {
        head->call_time += tlog_fold_spend(fold, time, state_in(fold, &fold->rows[head->call_row]));
    } else {
        uint64_t length = tlog_fold_spend(fold, time, head->state);
        head->lead_in += head->state == TLOG_COMPUTING ? length : 0;
    }
}

static void end_rare_call(struct tlog_fold *fold, const struct tlog_fold_row *row, uint64_t length)
{
    struct tlog_fold_head *head = &fold->head;
    if (row->traits & TLOG_FOLD_IS_FREE)
        tlog_fold_free_comm(fold, fold->slots[head->entry.slot].shape.comm);
    if (row->traits & TLOG_FOLD_IS_INIT && !head->initialized)
        head->initialized = head->now;
    if (row->traits & TLOG_FOLD_IS_FINALIZE)
        head->finalized = head->now - length;
    if (head->call_completes == TLOG_COMPLETES_IO && !row->traits &&
        head->spent[TLOG_IN_CALL] >= length) {
        head->spent[TLOG_IN_CALL] -= length;
        head->spent[TLOG_IN_IO] += length;
    }
}

TLOG_INLINE void end_call(struct tlog_fold *fold, uint64_t time)
{
    struct tlog_fold_head *head = &fold->head;
    struct tlog_fold_row *row = &fold->rows[head->call_row];
    if (TLOG_UNLIKELY(head->poll_runs))
        tlog_fold_settle_polls(fold);
    uint64_t length = head->call_time + tlog_fold_spend(fold, time, state_in(fold, row));
    row->time += length;
    row->longest = length > row->longest ? length : row->longest;
    enum { RARE = TLOG_FOLD_IS_INIT | TLOG_FOLD_IS_FINALIZE | TLOG_FOLD_IS_FREE };
    if (TLOG_UNLIKELY(row->traits & RARE || head->call_completes == TLOG_COMPLETES_IO))
        end_rare_call(fold, row, length);
    head->call_row = 0;
}

/* For a call that never returned. Its sends still count. */
static void abandon_call(struct tlog_fold *fold, uint64_t time)
{
    struct tlog_fold_head *head = &fold->head;
    struct tlog_fold_slot *asked = tlog_fold_slot(fold, head->entry.slot);
    if (asked && asked->has_comm && !(fold->rows[head->call_row].traits & TLOG_FOLD_IS_START))
        tlog_fold_blocking(fold, asked, (int32_t)head->entry.arg, NULL, 0);
    end_call(fold, time);
}

/* Returns the state of the time up to this entry. */
static uint32_t enter_slowly(struct tlog_fold *fold, const struct tlog_record *record,
                             const struct tlog_fold_row *row)
{
    struct tlog_fold_head *head = &fold->head;
    if (head->call_row)
        abandon_call(fold, record->time);
    bool follows_polls = head->poll_runs > 0;
    if (follows_polls && record->time >= head->polls_end)
        tlog_fold_settle_polls(fold);
    uint32_t state = head->state;
    if (head->is_parked) {
        head->is_parked = false;
        tlog_fold_find_state(fold);
    }
    bool may_sleep = follows_polls && row->traits & TLOG_FOLD_IS_POLL &&
                     record->time >= head->now + SHORTEST_SLEEP_US * head->clock.microsecond;
    return state == TLOG_COMPUTING && may_sleep ? TLOG_BETWEEN_POLLS : state;
}

TLOG_INLINE void enter(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_fold_head *head = &fold->head;
    const struct tlog_fold_slot *slot = tlog_fold_slot(fold, record->slot);
    if (!slot)
        return;
    struct tlog_fold_row *row = &fold->rows[slot->row];
    uint32_t state = head->state;
    if (TLOG_UNLIKELY(head->call_row | head->poll_runs | head->is_parked))
        state = enter_slowly(fold, record, row);
    /* Polls that alternate between calls get their time together, later. */
    uint64_t length = head->poll_runs ? 0 : tlog_fold_spend(fold, record->time, state);
    row->computing += head->lead_in + (state <= TLOG_BETWEEN_POLLS ? length : 0);
    if (TLOG_UNLIKELY(record->flags == TLOG_ENTERED_SLOWLY))
        head->slow_calls += row->count > 0;
    row->count++;
    head->entry = *record;
    head->call_row = slot->row;
    head->call_completes = 0;
    head->call_time = head->lead_in = 0;
}

TLOG_INLINE void leave(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_fold_head *head = &fold->head;
    if (!head->call_row)
        return;
    if (record->flags != TLOG_OUTCOME_NONE)
        tlog_fold_outcome(fold, &head->entry, record);
    end_call(fold, record->time + head->clock.between_calls);
}

static bool just_computes(const struct tlog_fold_head *head)
{
    return !(head->call_row | head->poll_runs | head->is_parked | head->is_paused |
             head->lead_in) &&
           head->state == TLOG_COMPUTING;
}

static void own_work(struct tlog_fold *fold, const struct tlog_record *record)
{
    const struct tlog_fold_head *head = &fold->head;
    uint64_t length = (uint64_t)record->arg << record->slot % 32;
    bool is_outside = head->call_row && state_in(fold, &fold->rows[head->call_row]) == TLOG_OUTSIDE;
    if (is_outside || head->is_paused || length > record->time)
        return;
    catch_up(fold, record->time - length);
    tlog_fold_spend(fold, record->time, TLOG_IN_TRACER);
}

static void add_sample(struct tlog_fold *fold, const struct tlog_record *record)
{
    uint16_t node = record->slot <= fold->head.frames ? fold->frames[record->slot].node : 0;
    fold->weights[node].periods += record->arg;
    fold->weights[node].samples += record->arg > 0;
    fold->head.now = record->time;
}

static void add_core_reading(struct tlog_fold_head *head, const struct tlog_record *record)
{
    const float longest_ns = 1e18F;
    struct tlog_core_reading reading;
    if (record->arg != sizeof reading)
        return;
    memcpy(&reading, record + 1, sizeof reading);
    for (int in_call = 0; in_call < 2; in_call++) {
        if (reading.preempted[in_call] > 0 && reading.preempted[in_call] < longest_ns)
            head->preempted_ns[in_call] += (uint64_t)reading.preempted[in_call];
        if (reading.blocked[in_call] > 0 && reading.blocked[in_call] < longest_ns)
            head->blocked_ns[in_call] += (uint64_t)reading.blocked[in_call];
    }
    head->flags |= TLOG_HAS_CORE_READINGS;
    head->now = record->time > head->now ? record->time : head->now;
}

static void take_other(struct tlog_fold *fold, const struct tlog_record *record)
{
    switch (record->kind) {
    case TLOG_RECORD_SENDS:
    case TLOG_RECORD_RECEIVES:
    case TLOG_RECORD_CONTEXT:
    case TLOG_RECORD_DETAIL:
        return tlog_fold_update_slot(fold, record);
    case TLOG_RECORD_ACTION:
        return tlog_fold_action(fold, record);
    case TLOG_RECORD_COMPLETED:
    case TLOG_RECORD_RESTARTED:
        return tlog_fold_many_requests(fold, record);
    case TLOG_RECORD_POLLS:
        return tlog_fold_add_polls(fold, record);
    case TLOG_RECORD_SKIPPED:
        return tlog_fold_skipped(fold, record);
    case TLOG_RECORD_OWN_WORK:
        return own_work(fold, record);
    case TLOG_RECORD_RECORDING:
        catch_up(fold, record->time);
        fold->head.is_paused = record->arg == 0;
        return tlog_fold_find_state(fold);
    case TLOG_RECORD_CLASSIC:
    case TLOG_RECORD_BEGIN:
    case TLOG_RECORD_END:
    case TLOG_RECORD_MARK:
        catch_up(fold, record->time);
        return tlog_fold_user_event(fold, record);
    case TLOG_RECORD_OPENMP:
        catch_up(fold, record->time);
        return tlog_fold_openmp_step(fold, record);
    case TLOG_RECORD_FRAME:
        return tlog_fold_frame(fold, record);
    case TLOG_RECORD_SAMPLE:
        return add_sample(fold, record);
    case TLOG_RECORD_CORE_READING:
        return add_core_reading(&fold->head, record);
    default:
        if (record->kind >= TLOG_FIRST_DEFINITION)
            tlog_fold_define(fold, record);
    }
}

/* Folds the records that begin before `until`, and returns the next. */
static const struct tlog_record *take_each(struct tlog_fold *fold, const struct tlog_record *record,
                                           const struct tlog_record *until,
                                           const struct tlog_record *end)
{
    while (record < until) {
        if (record->kind == TLOG_RECORD_ENTER) {
            const bool may_tally = just_computes(&fold->head) && !fold->hints.further_rounds;
            const struct tlog_record *next =
                may_tally ? tlog_fold_usual_calls(fold, record, until) : record;
            if (next == record)
                enter(fold, next++);
            record = next;
        } else if (record->kind == TLOG_RECORD_LEAVE) {
            leave(fold, record++);
        } else if (tlog_record_length(record) <= (size_t)(end - record)) {
            take_other(fold, record);
            record += tlog_record_length(record);
        } else {
            fold->head.overhang = tlog_record_length(record) - (size_t)(end - record);
            fold->head.flags |= record->kind == TLOG_RECORD_COMM ? TLOG_LOST_CHANNELS : 0;
            return end;
        }
    }
    return record;
}

/* The first round leaves the slots as all later ones find them. */
static const struct tlog_record *take_loop(struct tlog_fold *fold,
                                           const struct tlog_fold_loop *loop,
                                           const struct tlog_record *record)
{
    const struct tlog_record *end = loop->first + loop->rounds * loop->length;
    record = take_each(fold, record, loop->first + loop->length, end);
    for (size_t left = loop->rounds - 1, added = 1; left > 1 && just_computes(&fold->head);) {
        const size_t added_before = added;
        added = tlog_fold_add_rounds(fold, loop, record, left - 1);
        /* The rounds are too slow to gain by this, or the clock steps back in one of them. */
        if (added + added_before == 0)
            return take_each(fold, record, end, end);
        record += added * loop->length;
        fold->hints.further_rounds = added;
        fold->hints.further_requests = (uint32_t)added * loop->requests;
        record = take_each(fold, record, record + loop->length, end);
        fold->hints.further_rounds = fold->hints.further_requests = 0;
        left -= added + 1;
    }
    return record;
}

void tlog_fold_records(struct tlog_fold *fold, const struct tlog_record *records, size_t count)
{
    enum { BEFORE_FIRST_SEARCH = 48 };
    struct tlog_fold_head *head = &fold->head;
    head->position += count * sizeof *records;
    head->events += count;
    const struct tlog_record *end = records + count;
    size_t passed = head->overhang < count ? head->overhang : count;
    head->overhang -= passed;
    size_t singly = BEFORE_FIRST_SEARCH;
    for (const struct tlog_record *record = records + passed; record < end;) {
        record =
            take_each(fold, record, (size_t)(end - record) > singly ? record + singly : end, end);
        singly = 1;
        if (record == end || record->kind != TLOG_RECORD_ENTER)
            continue;
        struct tlog_fold_loop loop = tlog_fold_find_loop(fold, record, (size_t)(end - record));
        if (loop.first)
            record = take_loop(fold, &loop, record);
        singly = loop.pause;
    }
    tlog_fold_release_tallies(fold);
}

size_t tlog_fold_until(struct tlog_fold *fold, const struct tlog_record *records, size_t count,
                       uint64_t events)
{
    const struct tlog_fold_head *head = &fold->head;
    size_t done = 0;
    while (done < count) {
        /* A run of polls may overlap the runs before it. */
        if (head->events >= events && !head->call_row && !head->overhang &&
            (!head->poll_runs ||
             (records[done].kind == TLOG_RECORD_ENTER && records[done].time >= head->polls_end)))
            break;
        size_t length = head->overhang ? head->overhang : tlog_record_length(&records[done]);
        length = length < count - done ? length : count - done;
        tlog_fold_records(fold, &records[done], length);
        done += length;
    }
    return done;
}

void tlog_fold_finish(struct tlog_fold *fold, uint64_t end, bool goes_on)
{
    struct tlog_fold_head *head = &fold->head;
    /* The process was killed in a poll that the preceding TLOG_RECORD_POLLS already counts. */
    if (head->call_row && head->poll_runs && head->entry.time < head->polls_end) {
        fold->rows[head->call_row].count--;
        head->call_row = 0;
    }
    if (head->call_row)
        abandon_call(fold, end);
    if (head->first)
        catch_up(fold, goes_on || head->depth > 0 ? end : 0);
    tlog_fold_close_regions(fold);
}
