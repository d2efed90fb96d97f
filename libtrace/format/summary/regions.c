/* The program's regions and OpenMP's constructs, and the idling that the latter bring. */
#include "libtrace/format/summary/parts.h"

/* Each IN is followed by its OUT. */
enum { FIRST_CLASSIC_IN = 10, LAST_CLASSIC_OUT = 27, DEEPEST_CLASSIC_NESTING = 256 };

static struct tlog_fold_meter read_meter(const struct tlog_fold_head *head)
{
    const uint64_t *spent = head->spent;
    uint64_t all = head->now - head->first - spent[TLOG_PAUSING];
    return (struct tlog_fold_meter){all - spent[TLOG_IN_TRACER],
                                    spent[TLOG_COMPUTING] + spent[TLOG_BETWEEN_POLLS],
                                    all - spent[TLOG_OUTSIDE]};
}

void tlog_fold_find_state(struct tlog_fold *fold)
{
    struct tlog_fold_head *head = &fold->head;
    bool is_idle = head->is_parked || (head->depth > 0 && fold->open[head->depth - 1].is_idle);
    head->state = head->is_paused ? TLOG_PAUSING : is_idle ? TLOG_IDLING : TLOG_COMPUTING;
}

/* NULL if it nests too deeply. Recursion counts once. */
static struct tlog_fold_open *begin(struct tlog_fold *fold, const struct tlog_record *record,
                                    uint16_t row_number, struct tlog_fold_meter meter)
{
    struct tlog_fold_head *head = &fold->head;
    head->is_parked = false;
    if (head->depth == TLOG_FOLD_DEPTH)
        return NULL;
    struct tlog_fold_open *open = &fold->open[head->depth++];
    open->record = *record;
    open->meter = meter;
    open->row = row_number;
    open->is_idle = false;
    struct tlog_fold_row *row = &fold->rows[row_number];
    row->count++;
    if (row->open++ == 0) {
        row->time -= meter.time;
        row->computing -= meter.computing;
        row->elapsed -= meter.elapsed;
    }
    return open;
}

static void end(struct tlog_fold *fold, uint32_t index, struct tlog_fold_meter meter)
{
    struct tlog_fold_open *open = &fold->open[index];
    struct tlog_fold_row *row = &fold->rows[open->row];
    if (meter.time > open->meter.time && meter.time - open->meter.time > row->longest)
        row->longest = meter.time - open->meter.time;
    if (--row->open == 0) {
        row->time += meter.time;
        row->computing += meter.computing;
        row->elapsed += meter.elapsed;
    }
    if (index < --fold->head.depth)
        memmove(open, open + 1, (fold->head.depth - index) * sizeof *open);
}

static void end_latest(struct tlog_fold *fold, uint8_t kind, uint16_t slot)
{
    for (uint32_t index = fold->head.depth; index-- > 0;)
        if (fold->open[index].record.kind == kind && fold->open[index].record.slot == slot)
            return end(fold, index, read_meter(&fold->head));
}

void tlog_fold_user_event(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_fold_head *head = &fold->head;
    uint16_t slot = record->slot;
    bool is_interval =
        record->kind == TLOG_RECORD_CLASSIC && slot >= FIRST_CLASSIC_IN && slot <= LAST_CLASSIC_OUT;
    if (is_interval && slot % 2 == 1)
        end_latest(fold, TLOG_RECORD_CLASSIC, slot - 1);
    else if (is_interval && head->depth < DEEPEST_CLASSIC_NESTING)
        begin(fold, record, tlog_fold_row(fold, TLOG_ROW_CLASSIC, slot, 0), read_meter(head));
    else if (record->kind == TLOG_RECORD_BEGIN && slot < TLOG_NAME_SLOTS)
        head->too_deep +=
            !begin(fold, record, tlog_fold_row(fold, TLOG_ROW_NAMED, fold->names[slot], 0),
                   read_meter(head));
    else if (record->kind == TLOG_RECORD_END && head->too_deep)
        head->too_deep--;
    else if (record->kind == TLOG_RECORD_END)
        end_latest(fold, TLOG_RECORD_BEGIN, slot);
    tlog_fold_find_state(fold);
}

static bool is_step(const struct tlog_fold_open *open, uint8_t step)
{
    return open->record.kind == TLOG_RECORD_OPENMP && open->record.flags == step;
}

/* Ends the innermost construct or fork, and returns the step that began it, or 0. */
static uint8_t end_construct(struct tlog_fold *fold, struct tlog_fold_meter meter)
{
    for (uint32_t index = fold->head.depth; index-- > 0;) {
        const struct tlog_fold_open *open = &fold->open[index];
        if (open->record.kind != TLOG_RECORD_OPENMP)
            continue;
        uint8_t step = open->record.flags;
        fold->head.is_parked = step == TLOG_STEP_BEGIN &&
                               open->shape.detail == TLOG_CONSTRUCT_TEAM && open->record.arg > 0;
        end(fold, index, meter);
        return step;
    }
    return 0;
}

/* No OpenMP runtime tells a worker when a region's last barrier is over, so its part ends at its
 * last recorded step. */
static void end_constructs(struct tlog_fold *fold)
{
    struct tlog_fold_head *head = &fold->head;
    bool is_done = head->is_worker && head->depth > 0 &&
                   is_step(&fold->open[head->depth - 1], TLOG_STEP_WORK_DONE);
    struct tlog_fold_meter meter = is_done ? head->last_step : read_meter(head);
    while (end_construct(fold, meter)) {
    }
    head->is_worker = false;
}

static void begin_construct(struct tlog_fold *fold, struct tlog_record record,
                            struct tlog_fold_meter meter)
{
    struct tlog_fold_head *head = &fold->head;
    const struct tlog_fold_slot *slot = tlog_fold_slot(fold, record.slot);
    if (!slot)
        return;
    bool is_team = slot->shape.detail == TLOG_CONSTRUCT_TEAM;
    if (is_team && record.arg > 0) {
        end_constructs(fold);
        head->is_worker = true;
        head->flags |= TLOG_WAS_WORKER;
    } else if (is_team && head->depth && is_step(&fold->open[head->depth - 1], TLOG_STEP_FORK)) {
        meter = fold->open[head->depth - 1].meter;
    }
    struct tlog_fold_open *open = begin(fold, &record, slot->row, meter);
    if (open) {
        open->shape = slot->shape;
        open->is_idle = !is_team && slot->shape.detail != TLOG_CONSTRUCT_TASK;
    }
}

void tlog_fold_openmp_step(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_fold_head *head = &fold->head;
    const struct tlog_fold_meter meter = read_meter(head);
    struct tlog_record step = *record;
    switch (record->flags) {
    case TLOG_STEP_FORK:
    case TLOG_STEP_FORK_ALONE:
        step.flags = TLOG_STEP_FORK;
        begin(fold, &step, 0, meter);
        head->is_parked = true;
        if (record->flags == TLOG_STEP_FORK_ALONE)
            begin_construct(
                fold, (struct tlog_record){step.kind, TLOG_STEP_BEGIN, step.slot, 0, step.time},
                meter);
        break;
    case TLOG_STEP_BEGIN:
        begin_construct(fold, step, meter);
        break;
    case TLOG_STEP_WORK_DONE:
        if (begin(fold, &step, 0, meter))
            fold->open[head->depth - 1].is_idle = true;
        break;
    case TLOG_STEP_END:
        end_construct(fold, meter);
        break;
    case TLOG_STEP_JOIN:
        while (end_construct(fold, meter) > TLOG_STEP_FORK) {
        }
        break;
    default:
        end_constructs(fold);
    }
    head->last_step = meter;
    tlog_fold_find_state(fold);
}

void tlog_fold_close_regions(struct tlog_fold *fold)
{
    end_constructs(fold);
    while (fold->head.depth > 0)
        end(fold, fold->head.depth - 1, read_meter(&fold->head));
}
