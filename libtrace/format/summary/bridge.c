/* Turns a fold's state back into ordinary records, so that readers of logs need not know of
 * summaries. They see the part that was only summed as a pause, with counts of the operations that
 * it skipped. */
#include "libtrace/format/summary/channels.h"
#include "libtrace/format/summary/log.h"
#include "libtrace/format/summary/operations.h"

#include <stdlib.h>

/* No MPI has so many functions. */
enum { SPARE_SLOT = TLOG_FUNCTION_SLOTS - 1 };

void tlog_records_add(struct tlog_records *list, const struct tlog_record *records, size_t count)
{
    if (list->count + count > list->capacity && !list->failed) {
        size_t capacity = 2 * (list->count + count);
        struct tlog_record *larger = realloc(list->records, capacity * sizeof *records);
        list->failed = !larger;
        list->records = larger ? larger : list->records;
        list->capacity = capacity;
    }
    if (list->failed || count == 0)
        return;
    memcpy(list->records + list->count, records, count * sizeof *records);
    list->count += count;
}

static void add(struct tlog_records *list, struct tlog_record record)
{
    tlog_records_add(list, &record, 1);
}

/* For the records that have a struct of their own. */
static void add_other(struct tlog_records *list, const void *other)
{
    struct tlog_record record;
    memcpy(&record, other, sizeof record);
    add(list, record);
}

static void define(struct tlog_records *list, struct tlog_record head, const void *payload,
                   size_t size)
{
    head.arg = (uint32_t)size;
    add(list, head);
    for (size_t done = 0; done < size; done += sizeof head) {
        struct tlog_record part = {0};
        memcpy(&part, (const char *)payload + done,
               size - done < sizeof part ? size - done : sizeof part);
        add(list, part);
    }
}

static void define_text(struct tlog_records *list, const struct tlog_record *text, size_t slot)
{
    struct tlog_record head = *text;
    head.slot = (uint16_t)slot;
    define(list, head, text + 1, text->arg);
}

static void define_shape(struct tlog_records *list, size_t slot, struct tlog_shape shape)
{
    define(list, (struct tlog_record){.kind = TLOG_RECORD_SHAPE, .slot = (uint16_t)slot}, &shape,
           sizeof shape);
}

static void define_path(struct tlog_records *list, const struct tlog_fold *fold, uint64_t id,
                        uint16_t node)
{
    uint64_t words[1 + TLOG_MAX_CALL_PATH] = {id};
    unsigned flags = 0;
    uint32_t count = tlog_fold_stack(fold, node, words + 1, &flags);
    define(list,
           (struct tlog_record){.kind = TLOG_RECORD_CALL_PATH,
                                .flags = (flags & TLOG_FRAME_CUT_SHORT) != 0},
           words, (1 + count) * sizeof *words);
}

/* Defines it, if it is a path. */
static uint64_t site_of(struct tlog_records *list, const struct tlog_fold *fold, uint32_t row)
{
    uint16_t node = fold->rows[row].node;
    if (!node || fold->nodes[node].flags & TLOG_NODE_IS_SITE)
        return fold->nodes[node].address;
    define_path(list, fold, TLOG_SITE_IS_PATH | node, node);
    return TLOG_SITE_IS_PATH | node;
}

static void define_code(struct tlog_records *list, const struct tlog_fold *fold)
{
    for (size_t index = 0; index < fold->head.modules; index++)
        define_text(list, &fold->texts[fold->modules[index].text], 0);
    for (size_t at = 1; at < fold->head.texts; at += tlog_record_length(&fold->texts[at]))
        if (fold->texts[at].kind == TLOG_RECORD_PYTHON_FRAME)
            define_text(list, &fold->texts[at], 0);
    for (uint32_t slot = 1; slot <= fold->head.frames; slot++) {
        const struct tlog_fold_node *node = &fold->nodes[fold->frames[slot].node];
        add(list, (struct tlog_record){TLOG_RECORD_FRAME,
                                       node->address ? (uint8_t)node->flags : TLOG_FRAME_CUT_SHORT,
                                       (uint16_t)slot, fold->frames[slot].caller, node->address});
    }
}

static void define_calls(struct tlog_records *list, const struct tlog_fold *fold)
{
    for (size_t slot = 0; slot < TLOG_FUNCTION_SLOTS; slot++)
        if (fold->functions[slot])
            define_text(list, &fold->texts[fold->functions[slot]], slot);
    for (size_t slot = 0; slot < TLOG_FOLD_CLASSIC_EVENTS; slot++)
        if (fold->event_names[slot])
            define_text(list, &fold->texts[fold->event_names[slot]], slot);
    for (uint16_t slot = 0; slot < TLOG_NAME_SLOTS; slot++) {
        if (fold->names[slot])
            define_text(list, &fold->texts[fold->names[slot]], slot);
        else if (fold->head.flags & TLOG_LOST_NAMES)
            define(list, (struct tlog_record){.kind = TLOG_RECORD_NAME, .slot = slot},
                   TLOG_OTHER_REGIONS, sizeof TLOG_OTHER_REGIONS);
    }
    tlog_records_add(list, fold->comm_records + 1, fold->head.comm_records - 1);
    for (size_t index = 0; index < TLOG_FOLD_PATHS; index++)
        if (fold->paths[index].id)
            define_path(list, fold, fold->paths[index].id, (uint16_t)fold->paths[index].node);
    for (size_t slot = 0; slot < fold->head.slots; slot++) {
        struct tlog_shape shape = fold->slots[slot].shape;
        shape.site = site_of(list, fold, fold->slots[slot].row);
        if (fold->slots[slot].row)
            define_shape(list, slot, shape);
    }
}

static void act(struct tlog_records *list, const struct tlog_fold_request *request,
                enum tlog_action_kind action)
{
    define_shape(list, SPARE_SLOT, request->slot.shape);
    add_other(list, &(struct tlog_action){TLOG_RECORD_ACTION, (uint8_t)action, SPARE_SLOT,
                                          request->id, request->tag, 0});
}

static int compare_starts(const void *first, const void *second)
{
    const struct tlog_fold_request *a = first, *b = second;
    return (int32_t)(a->id - b->id);
}

/* Copies those that are active in `fold` and not in `other`, in the order of their starts. */
static size_t list_requests(struct tlog_fold *fold, struct tlog_fold *other,
                            struct tlog_fold_request *requests)
{
    size_t count = 0;
    for (size_t index = 0; index < TLOG_RECENT_REQUESTS + TLOG_FOLD_OLDER_REQUESTS; index++) {
        const struct tlog_fold_request *request = index < TLOG_RECENT_REQUESTS
                                                      ? &fold->recent[index]
                                                      : &fold->older[index - TLOG_RECENT_REQUESTS];
        if (request->is_active && !tlog_fold_find_request(other, request->id))
            requests[count++] = *request;
    }
    qsort(requests, count, sizeof *requests, compare_starts);
    return count;
}

/* `told` holds, for each channel, how many operations the records so far account for. */
static void skip_to(struct tlog_records *list, const struct tlog_fold *fold, uint64_t *told,
                    const struct tlog_fold_channel *channel, uint64_t position)
{
    static const uint8_t operations[] = {[TLOG_CHANNEL_SENDS] = TLOG_OP_SEND,
                                         [TLOG_CHANNEL_RECEIVES] = TLOG_OP_RECEIVE,
                                         [TLOG_CHANNEL_COLLECTIVES] = TLOG_OP_BARRIER};
    const struct tlog_channel_key *key = &channel->key;
    int64_t count = (int64_t)(position - told[channel - fold->channels]);
    told[channel - fold->channels] = position;
    if (count == 0)
        return;
    define_shape(list, SPARE_SLOT,
                 (struct tlog_shape){.comm = key->comm,
                                     .peer = key->peer,
                                     .source = key->peer,
                                     .detail = (int32_t)(key->kind_and_number >> 2),
                                     .operation = operations[key->kind_and_number % 4]});
    add_other(list, &(struct tlog_skipped){TLOG_RECORD_SKIPPED, 0, SPARE_SLOT, key->tag, count});
}

static void start_in_place(struct tlog_records *list, const struct tlog_fold *fold, uint64_t *told,
                           const struct tlog_fold_request *request)
{
    struct tlog_channel_key keys[2];
    tlog_fold_keys(&request->slot.shape, request->tag, keys);
    for (int side = 0; side < 2; side++) {
        const struct tlog_fold_channel *channel = tlog_fold_find_channel(fold, keys[side]);
        if (!channel)
            continue;
        uint32_t later = (uint32_t)channel->count - request->places[side];
        if (later > 0 && later <= channel->count)
            skip_to(list, fold, told, channel, channel->count - later);
        told[channel - fold->channels]++;
    }
    act(list, request, TLOG_ACTION_STARTED);
}

static void pass_operations(struct tlog_records *list, struct tlog_fold *from, struct tlog_fold *to)
{
    struct tlog_fold_request *requests = malloc(sizeof to->recent + sizeof to->older);
    uint64_t *told = calloc(TLOG_FOLD_CHANNELS, sizeof *told);
    list->failed |= !requests || !told;
    if (requests && told) {
        for (size_t index = 0, count = list_requests(from, to, requests); index < count; index++) {
            const struct tlog_fold_request *request = &requests[index];
            bool is_wildcard = request->slot.shape.source == TLOG_ANY || request->tag == TLOG_ANY;
            act(list, request, is_wildcard ? TLOG_ACTION_RELEASED : TLOG_ACTION_COMPLETED);
        }
        for (size_t index = 0; index < TLOG_FOLD_CHANNELS; index++) {
            const struct tlog_fold_channel *earlier =
                tlog_fold_find_channel(from, to->channels[index].key);
            told[index] = earlier ? earlier->count : 0;
        }
        for (size_t index = 0, count = list_requests(to, from, requests); index < count; index++)
            start_in_place(list, to, told, &requests[index]);
        for (size_t index = 0; index < TLOG_FOLD_CHANNELS; index++)
            if (to->channels[index].key.comm)
                skip_to(list, to, told, &to->channels[index], to->channels[index].count);
    }
    free(requests);
    free(told);
}

static void end_all(struct tlog_records *list, const struct tlog_fold *fold, uint64_t time)
{
    if (fold->head.call_row)
        add(list, (struct tlog_record){TLOG_RECORD_LEAVE, TLOG_OUTCOME_NONE, 0, 0, time});
    bool has_constructs = false;
    for (uint32_t index = fold->head.depth; index-- > 0;) {
        const struct tlog_record *begin = &fold->open[index].record;
        if (begin->kind == TLOG_RECORD_BEGIN)
            add(list, (struct tlog_record){TLOG_RECORD_END, 0, begin->slot, 0, time});
        else if (begin->kind == TLOG_RECORD_CLASSIC)
            add(list, (struct tlog_record){TLOG_RECORD_CLASSIC, 0, begin->slot + 1, 0, time});
        else
            has_constructs = true;
    }
    if (has_constructs)
        add(list, (struct tlog_record){TLOG_RECORD_OPENMP, TLOG_STEP_EXIT, 0, 0, time});
}

static void begin_all(struct tlog_records *list, const struct tlog_fold *fold, uint64_t time)
{
    for (uint32_t index = 0; index < fold->head.depth; index++) {
        const struct tlog_fold_open *open = &fold->open[index];
        struct tlog_record begin = open->record;
        begin.time = time;
        if (begin.kind == TLOG_RECORD_OPENMP && begin.flags == TLOG_STEP_BEGIN) {
            struct tlog_shape shape = open->shape;
            shape.site = site_of(list, fold, open->row);
            define_shape(list, begin.slot = SPARE_SLOT, shape);
        }
        add(list, begin);
    }
    if (fold->head.call_row)
        add(list, fold->head.entry);
}

void tlog_bridge_gap(struct tlog_records *list, struct tlog_fold *from, struct tlog_fold *to,
                     bool holds_samples)
{
    if (holds_samples)
        return define_code(list, to);
    uint64_t begin = tlog_fold_latest(&from->head), end = tlog_fold_latest(&to->head);
    end_all(list, from, begin);
    if (!from->head.is_paused)
        add(list, (struct tlog_record){TLOG_RECORD_RECORDING, 0, 0, 0, begin});
    define_code(list, to);
    define_calls(list, to);
    add(list, (struct tlog_record){.kind = TLOG_RECORD_TIME, .time = end});
    pass_operations(list, from, to);
    if (!to->head.is_paused)
        add(list, (struct tlog_record){TLOG_RECORD_RECORDING, 0, 0, 1, end});
    begin_all(list, to, end);
}

void tlog_bridge_records(struct tlog_records *list, struct tlog_fold *fold,
                         const struct tlog_record *records, size_t count)
{
    for (size_t at = 0, length = 0; at < count; at += length) {
        const struct tlog_record *record = &records[at];
        length = fold->head.overhang ? fold->head.overhang : tlog_record_length(record);
        length = length < count - at ? length : count - at;
        bool restarts = !fold->head.overhang && record->kind == TLOG_RECORD_RESTARTED;
        if (!restarts)
            tlog_records_add(list, record, length);
        tlog_fold_records(fold, record, length);
        for (uint32_t index = 0; restarts && index <= record->slot; index++) {
            const struct tlog_fold_request *request =
                tlog_fold_find_request(fold, record->arg + index);
            if (request)
                act(list, request, TLOG_ACTION_STARTED);
        }
    }
}
