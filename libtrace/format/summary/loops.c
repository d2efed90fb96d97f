/* Where records repeat in a loop, they differ from round to round only in their times and the ids
 * of their requests. So only the times of such rounds are added up one by one. Their operations are
 * counted all at once, by giving the last round the weight of all. */
#include "libtrace/format/summary/parts.h"

/* Less is not worth the search. */
enum { LEAST_ROUNDS = 5, LEAST_RECORDS = 256 };
/* The records that one search may compare. */
enum { MOST_EFFORT = 8192 };

/* The lower half has a record's first four bytes, and then its `arg`. */
typedef uint64_t record_halves __attribute__((vector_size(16), aligned(8), may_alias));

/* Counts the records after the first two rounds that repeat those: with the same first four bytes,
 * and an `arg` that grows by the same step in each round. */
static size_t count_predicted(const struct tlog_record *records, size_t length, size_t count)
{
    enum { AT_ONCE = 8 };
    const record_halves *before = (const record_halves *)records, *last = before + length,
                        *now = last + length;
    size_t index = 0;
    for (; 2 * length + index + AT_ONCE <= count; index += AT_ONCE) {
        record_halves errors = {0};
#pragma GCC unroll 8
        for (size_t at = index; at < index + AT_ONCE; at++)
            errors |= now[at] + before[at] - last[at] - last[at];
        if (errors[0])
            break;
    }
    return index;
}

static bool have_one_key(const struct tlog_record *one, const struct tlog_record *other)
{
    return memcmp(one, other, offsetof(struct tlog_record, arg)) == 0;
}

static bool is_leave(const struct tlog_record *record, enum tlog_outcome outcome)
{
    return record->kind == TLOG_RECORD_LEAVE && record->flags == outcome;
}

static uint32_t count_started(const struct tlog_record *record)
{
    return record->kind == TLOG_RECORD_RESTARTED ? record->slot + 1U
                                                 : is_leave(record, TLOG_OUTCOME_STARTED);
}

/* A request that has not ended as it was started, such as a receive with a larger buffer. */
static bool is_completion(const struct tlog_record *record)
{
    return record->kind == TLOG_RECORD_ACTION && record->flags == TLOG_ACTION_COMPLETED;
}

static uint32_t count_completed(const struct tlog_record *record)
{
    return record->kind == TLOG_RECORD_COMPLETED
               ? record->slot + 1U
               : is_leave(record, TLOG_OUTCOME_COMPLETED) || is_completion(record);
}

/* The call of a round before which the fewest requests are active. */
static const struct tlog_record *calmest_call(const struct tlog_record *round, size_t length)
{
    const struct tlog_record *calmest = round;
    int64_t active = 0, fewest = 0;
    for (const struct tlog_record *record = round; record < round + length; record++) {
        if (record->kind == TLOG_RECORD_ENTER && active < fewest) {
            fewest = active;
            calmest = record;
        }
        active += (int64_t)count_started(record) - count_completed(record);
    }
    return calmest;
}

/* Whether the first round ends all requests that it starts and no other, which have ids in a row.
 */
static bool count_requests(struct tlog_fold_loop *loop)
{
    uint32_t first = 0, started = 0, completed = 0, asked = 0;
    for (const struct tlog_record *record = loop->first; record < loop->first + loop->length;
         record++) {
        uint32_t starts = count_started(record), ends = count_completed(record);
        first = starts && !started ? record->arg : first;
        asked = record->kind == TLOG_RECORD_ENTER ? record->arg : asked;
        uint32_t ended = record->kind == TLOG_RECORD_LEAVE ? asked : record->arg;
        if ((starts && record->arg != first + started) ||
            (ends && (uint64_t)(ended - first) + ends > started))
            return false;
        started += starts;
        completed += ends;
    }
    loop->requests = started;
    return started == completed && started < TLOG_RECENT_REQUESTS / 2;
}

/* Lists the first round's calls, if the second does just the same, and nothing unusual. */
static bool list_calls(struct tlog_fold *fold, struct tlog_fold_loop *loop)
{
    struct tlog_fold_loop_call *call = fold->hints.loop_calls;
    const struct tlog_record *entry = NULL;
    for (uint32_t at = 0; at < loop->length; at++) {
        const struct tlog_record *record = &loop->first[at], *next = record + loop->length;
        const uint32_t step = next->arg - record->arg;
        bool is_alike = have_one_key(record, next);
        if (record->kind == TLOG_RECORD_ENTER) {
            const struct tlog_fold_slot *slot = tlog_fold_slot(fold, record->slot);
            is_alike &= !entry && record->flags == 0 && slot &&
                        !(fold->rows[slot->row].traits & ~TLOG_FOLD_USUAL_TRAITS);
            entry = record;
        } else if (record->kind == TLOG_RECORD_LEAVE && entry) {
            uint32_t entry_step = entry[loop->length].arg - entry->arg;
            is_alike &= step == (count_started(record) ? loop->requests : 0) &&
                        (record->flags == TLOG_OUTCOME_NONE ||
                         entry_step == (count_completed(record) ? loop->requests : 0));
            *call++ = (struct tlog_fold_loop_call){.enter = (uint16_t)(entry - loop->first),
                                                   .leave = (uint16_t)at};
            entry = NULL;
        } else if (record->kind != TLOG_RECORD_LEAVE &&
                   (count_started(record) || count_completed(record))) {
            is_alike &= entry && step == loop->requests;
        } else {
            is_alike &=
                tlog_is_shape_update(record) ? step == 0 : record->kind == TLOG_RECORD_AWAITS;
        }
        if (!is_alike)
            return false;
    }
    loop->calls = (uint32_t)(call - fold->hints.loop_calls);
    return !entry;
}

/* Ends the loop where a size or tag changes, or a call restarts other requests than in the round
 * before.
 */
static void check_values(struct tlog_fold_loop *loop)
{
    for (const struct tlog_record *first = loop->first; first < loop->first + loop->length;
         first++) {
        const bool restarts = first->kind == TLOG_RECORD_RESTARTED;
        if (!restarts && !tlog_is_shape_update(first) && !is_completion(first))
            continue;
        size_t rounds = 1;
        for (const struct tlog_record *record = first + loop->length;
             rounds < loop->rounds &&
             record->time == (restarts ? record->arg - loop->requests : first->time);
             record += loop->length)
            rounds++;
        loop->rounds = rounds;
    }
}

static bool is_long(size_t rounds, size_t length)
{
    return rounds >= LEAST_ROUNDS && rounds * length >= LEAST_RECORDS;
}

struct tlog_fold_loop tlog_fold_find_loop(struct tlog_fold *fold, const struct tlog_record *records,
                                          size_t count)
{
    size_t effort = 0;
    for (uint32_t length = 2; length <= TLOG_FOLD_LONGEST_LOOP && effort < MOST_EFFORT &&
                              (size_t)(LEAST_ROUNDS + 1) * length <= count;
         length++, effort++) {
        if (!have_one_key(records, &records[length]))
            continue;
        /* Only as much as a loop must have, since a run of tags that rise looks like one too. */
        const size_t least = (LEAST_ROUNDS + 1) * length + LEAST_RECORDS;
        size_t repeated =
            2 * length + count_predicted(records, length, least < count ? least : count);
        effort += repeated - 2 * length;
        if (!is_long(repeated / length - 1, length))
            continue;
        effort += 4 * length;
        struct tlog_fold_loop loop = {
            .first = calmest_call(records, length), .length = length, .rounds = LEAST_ROUNDS};
        if (!count_requests(&loop) || !list_calls(fold, &loop))
            continue;
        check_values(&loop);
        if (loop.rounds < LEAST_ROUNDS)
            continue;
        size_t rest = count - (size_t)(loop.first - records);
        loop.rounds = 2 + count_predicted(loop.first, length, rest) / length;
        check_values(&loop);
        return loop;
    }
    return (struct tlog_fold_loop){.effort = effort};
}

size_t tlog_fold_add_rounds(struct tlog_fold *fold, const struct tlog_fold_loop *loop,
                            const struct tlog_record *first, size_t most)
{
    struct tlog_fold_head *head = &fold->head;
    struct tlog_fold_loop_call *const calls = fold->hints.loop_calls;
    const struct tlog_fold_loop_call *const end = calls + loop->calls;
    for (struct tlog_fold_loop_call *call = calls; call < end; call++)
        call->computing = call->time = call->longest = 0;
    const uint64_t between_calls = head->clock.between_calls, next_mark = head->next_mark;
    const size_t length = loop->length, last = end[-1].leave;
    uint64_t now = head->now;
    size_t rounds = 0;
    for (const struct tlog_record *round = first;
         rounds < most && round[last].time + between_calls < next_mark; rounds++, round += length) {
        for (struct tlog_fold_loop_call *call = calls; call < end; call++) {
            uint64_t entered = round[call->enter].time > now ? round[call->enter].time : now;
            call->computing += entered - now;
            now = round[call->leave].time + between_calls;
            now = now > entered ? now : entered;
            call->time += now - entered;
            if (__builtin_expect(now - entered > call->longest, 0))
                call->longest = now - entered;
        }
    }
    /* The clock has stepped back. */
    if (now >= next_mark)
        return 0;
    for (const struct tlog_fold_loop_call *call = calls; call < end; call++) {
        struct tlog_fold_row *row = &fold->rows[fold->slots[first[call->enter].slot].row];
        row->count += rounds;
        row->computing += call->computing;
        row->time += call->time;
        row->longest = call->longest > row->longest ? call->longest : row->longest;
        head->spent[TLOG_COMPUTING] += call->computing;
        head->spent[TLOG_IN_CALL] += call->time;
    }
    head->now = now;
    return rounds;
}
