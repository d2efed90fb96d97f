/* Where records repeat in a loop, they differ from round to round only in their times and the ids
 * of their requests. So only the times of such rounds are added up one by one. Their operations are
 * counted all at once, by giving the last round the weight of all. */
#include "libtrace/format/summary/parts.h"

/* Less is not worth the search. */
enum { LEAST_ROUNDS = 5, LEAST_RECORDS = 256 };
/* The records that one search may compare. */
enum { MOST_EFFORT = 8192 };
/* A loop is likely to go on after a short break. With each search that fails, the next looks for
 * longer ones, and comes later. */
enum { LEAST_PAUSE = 48, FIRST_LONGEST = 32, MOST_FAILURES = 8 };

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
    const uint32_t failures = fold->hints.failed_searches;
    size_t longest = (size_t)(FIRST_LONGEST + fold->hints.last_loop_length) << failures;
    longest = longest < TLOG_FOLD_LONGEST_LOOP ? longest : TLOG_FOLD_LONGEST_LOOP;
    size_t effort = 0;
    for (uint32_t length = 2;
         length <= longest && effort < MOST_EFFORT && (size_t)(LEAST_ROUNDS + 1) * length <= count;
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
        loop.pause = LEAST_PAUSE + 2 * length;
        fold->hints.failed_searches = 0;
        fold->hints.last_loop_length = length;
        return loop;
    }
    fold->hints.failed_searches += failures < MOST_FAILURES;
    return (struct tlog_fold_loop){.pause = LEAST_PAUSE + (1 + failures) * effort};
}

/* Adds one call of each round. Returns false if the clock has stepped back, as the sums would then
 * depend on all calls before. */
static bool add_column(struct tlog_fold_loop_call *call, const struct tlog_record *round,
                       size_t rounds, size_t length, ptrdiff_t previous, uint64_t between_calls)
{
    const ptrdiff_t enter = call->enter - previous, leave = call->leave - previous;
    uint64_t computing = 0, time = 0, longest = call->longest;
    for (const struct tlog_record *before = round + previous, *end = before + rounds * length;
         before < end; before += length) {
        const int64_t gap = (int64_t)(before[enter].time - before->time - between_calls);
        const uint64_t computed = gap > 0 ? (uint64_t)gap : 0;
        const uint64_t inside = before[leave].time - before->time - computed;
        computing += computed;
        time += inside;
        longest = inside > longest ? inside : longest;
    }
    call->computing += computing;
    call->time += time;
    call->longest = longest;
    return longest <= INT64_MAX;
}

/* How many rounds end before the next mark, if the clock never steps back. */
static size_t rounds_before_mark(const struct tlog_fold_head *head, const struct tlog_record *last,
                                 size_t length, size_t most)
{
    size_t least = 0;
    while (least < most) {
        size_t middle = most - (most - least) / 2;
        if (last[(middle - 1) * length].time + head->clock.between_calls < head->next_mark)
            least = middle;
        else
            most = middle - 1;
    }
    return least;
}

size_t tlog_fold_add_rounds(struct tlog_fold *fold, const struct tlog_fold_loop *loop,
                            const struct tlog_record *first, size_t most)
{
    /* Records that are read several times should still be in the nearest cache. */
    enum { RECORDS_AT_ONCE = 1024, LEAST_ROUNDS_AT_ONCE = 16 };
    struct tlog_fold_head *head = &fold->head;
    struct tlog_fold_loop_call *const calls = fold->hints.loop_calls;
    const struct tlog_fold_loop_call *const end = calls + loop->calls;
    const size_t length = loop->length, at_once = LEAST_ROUNDS_AT_ONCE + RECORDS_AT_ONCE / length;
    const uint64_t between_calls = head->clock.between_calls;
    const ptrdiff_t before_first = end[-1].leave - (ptrdiff_t)length;
    if (head->now != first[before_first].time + between_calls)
        return 0;
    const size_t rounds = rounds_before_mark(head, first + end[-1].leave, length, most);
    for (struct tlog_fold_loop_call *call = calls; call < end; call++)
        call->computing = call->time = call->longest = 0;
    for (size_t done = 0; done < rounds; done += at_once)
        for (struct tlog_fold_loop_call *call = calls; call < end; call++)
            if (!add_column(call, first + done * length,
                            rounds - done < at_once ? rounds - done : at_once, length,
                            call == calls ? before_first : call[-1].leave, between_calls))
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
    head->now = first[(ptrdiff_t)(rounds * length) + before_first].time + between_calls;
    return rounds;
}
