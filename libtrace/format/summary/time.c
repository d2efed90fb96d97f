/* A thread's time: the running sums at regular moments, and sequences of failed polls. */
#include "libtrace/format/summary/parts.h"

enum { FIRST_MARK_STEP = 1 << 16 };
/* The longest mean gap of a loop that does nothing but poll, as in analysis/measure/polls.cpp. */
enum { EMPTY_LOOP_NS = 200, EMPTY_SCRIPT_LOOP_NS = 1500 };

static void coarsen(struct tlog_fold *fold)
{
    fold->head.marks /= 2;
    fold->head.mark_step *= 2;
    for (size_t index = 0; index < fold->head.marks; index++)
        memcpy(fold->marks[index], fold->marks[2 * index + 1], sizeof *fold->marks);
}

/* Spends the time up to `time`, `share` of it in one state and the rest in the other. */
static void spend_mixed(struct tlog_fold *fold, uint64_t time, uint32_t state, uint64_t share,
                        uint32_t other)
{
    struct tlog_fold_head *head = &fold->head;
    while (head->now < time) {
        uint64_t until = time < head->next_mark ? time : head->next_mark;
        uint64_t length = until - head->now;
        uint64_t part = until == time
                            ? share
                            : (uint64_t)((unsigned __int128)share * length / (time - head->now));
        head->spent[state] += part;
        head->spent[other] += length - part;
        share -= part;
        head->now = until;
        if (until < head->next_mark)
            return;
        memcpy(fold->marks[head->marks++], head->spent, sizeof head->spent);
        if (head->marks == TLOG_MOST_MARKS)
            coarsen(fold);
        head->next_mark += head->mark_step;
        /* Only a damaged time is so late. */
        if (head->next_mark <= head->now)
            head->now = head->next_mark = UINT64_MAX;
    }
}

void tlog_fold_pass_marks(struct tlog_fold *fold, uint64_t time, uint32_t state)
{
    struct tlog_fold_head *head = &fold->head;
    if (!head->first) {
        head->first = head->now = time;
        head->mark_step = FIRST_MARK_STEP;
        head->next_mark = time + FIRST_MARK_STEP;
    }
    spend_mixed(fold, time, state, time - head->now, state);
}

void tlog_fold_add_polls(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_fold_head *head = &fold->head;
    struct tlog_polls polls;
    memcpy(&polls, record, sizeof polls);
    uint32_t count = polls.kind_and_count >> 8;
    if (!head->call_row || count == 0)
        return;
    if (head->poll_runs == TLOG_FOLD_POLL_RUNS)
        tlog_fold_settle_polls(fold);
    struct tlog_fold_row *row = &fold->rows[head->call_row];
    row->count += count - 1;
    row->failed_polls += count;
    row->time += head->call_time;
    head->slow_calls += head->entry.flags == TLOG_ENTERED_SLOWLY ? count - 1 : 0;
    if (!head->poll_runs || polls.end > head->polls_end)
        head->polls_end = polls.end;
    fold->polls[head->poll_runs++] = (struct tlog_fold_polls){
        polls.inside + (count - 1) * head->clock.between_calls, count, head->call_row};
    head->call_row = 0;
}

static void spend_run(struct tlog_fold *fold, const struct tlog_fold_polls *run, uint64_t until)
{
    struct tlog_fold_head *head = &fold->head;
    struct tlog_fold_row *row = &fold->rows[run->row];
    uint64_t length = until > head->now ? until - head->now : 0;
    uint64_t inside = run->count > 1 && run->inside < length ? run->inside : length;
    uint64_t empty_loop_ns =
        row->traits & TLOG_FOLD_IS_FROM_PYTHON ? EMPTY_SCRIPT_LOOP_NS : EMPTY_LOOP_NS;
    bool works = run->count > 1 && (length - inside) / (run->count - 1) * 1000 >
                                       empty_loop_ns * head->clock.microsecond;
    spend_mixed(fold, until, TLOG_IN_CALL, inside, works ? TLOG_COMPUTING : TLOG_POLLING);
    row->time += works ? inside : length;
    row->computing += works ? length - inside : 0;
    if (inside / run->count > row->longest)
        row->longest = inside / run->count;
}

/* The runs share their common span as in libtrace/convert/polls.c. */
void tlog_fold_settle_polls(struct tlog_fold *fold)
{
    struct tlog_fold_head *head = &fold->head;
    const uint64_t start = head->now;
    const double span = head->polls_end > start ? (double)(head->polls_end - start) : 0;
    double single = 0, folded = 0;
    for (uint32_t index = 0; index < head->poll_runs; index++) {
        const struct tlog_fold_polls *run = &fold->polls[index];
        *(run->count == 1 ? &single : &folded) += (double)run->inside + (run->count > 1);
    }
    double stretch = folded > 0 && span > single ? (span - single) / folded : 0;
    double elapsed = 0;
    for (uint32_t index = 0; index < head->poll_runs; index++) {
        const struct tlog_fold_polls *run = &fold->polls[index];
        elapsed += run->count == 1 ? (double)run->inside : ((double)run->inside + 1) * stretch;
        bool is_last = index + 1 == head->poll_runs || elapsed >= span;
        spend_run(fold, run, is_last ? head->polls_end : start + (uint64_t)elapsed);
    }
    head->poll_runs = 0;
}
