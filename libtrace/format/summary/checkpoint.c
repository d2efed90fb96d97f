/* Stores a fold: the used part of each table, as 32-bit words. A word is a signed number in as few
 * bytes as it needs (zigzag, then LEB128), and a zero is followed by the count of further zeros. */
#include "libtrace/format/signature.h"
#include "libtrace/format/summary/log.h"
#include "libtrace/format/summary/parts.h"

#include <stdlib.h>

static_assert(sizeof(struct tlog_fold_head) == 1440 && offsetof(struct tlog_fold, index) == 4440480,
              "a change needs a new TLOG_SUMMARY_VERSION");

typedef uint32_t word __attribute__((may_alias));
typedef uint64_t two_words __attribute__((may_alias, aligned(4)));

struct table {
    void *data;
    size_t size; /* in use */
    size_t capacity;
};

enum { TABLES = 20 };

static void list_tables(struct tlog_fold *fold, struct table tables[TABLES])
{
    const struct tlog_fold_head *head = &fold->head;
#define USED(array, count)                                                                         \
    {                                                                                              \
        fold->array, (size_t)(count) * sizeof *fold->array, sizeof fold->array                     \
    }
#define WHOLE(array)                                                                               \
    {                                                                                              \
        fold->array, sizeof fold->array, sizeof fold->array                                        \
    }
    const struct table all[TABLES] = {
        USED(polls, head->poll_runs),
        USED(open, head->depth),
        USED(marks, head->marks),
        USED(rows, head->rows),
        USED(nodes, head->nodes),
        USED(weights, head->nodes),
        USED(pairs, head->slots ? TLOG_FOLD_PAIRS : 0),
        USED(channels, head->comms ? TLOG_FOLD_CHANNELS : 0),
        USED(recent, head->requests ? TLOG_RECENT_REQUESTS : 0),
        USED(older, head->has_older_requests ? TLOG_FOLD_OLDER_REQUESTS : 0),
        USED(slots, head->slots),
        USED(frames, head->frames + 1ULL),
        USED(paths, head->slots ? TLOG_FOLD_PATHS : 0),
        WHOLE(traits),
        USED(texts, head->texts),
        WHOLE(functions),
        WHOLE(names),
        WHOLE(event_names),
        USED(modules, head->modules),
        USED(comm_records, head->comm_records),
    };
    memcpy(tables, all, sizeof all);
}

TLOG_INLINE unsigned char *put(unsigned char *at, uint32_t number)
{
    for (; number >= 128; number >>= 7)
        *at++ = (unsigned char)(number | 128);
    *at++ = (unsigned char)number;
    return at;
}

static unsigned char *pack(unsigned char *at, const void *data, size_t size)
{
    const word *end = (const word *)data + size / sizeof(word);
    for (const word *next = data; next < end;) {
        uint32_t value = *next++;
        at = put(at, value << 1 ^ (uint32_t)((int32_t)value >> 31));
        if (value)
            continue;
        const word *first = next;
        for (const two_words *wide; end - next >= 8; next += 8)
            if (wide = (const two_words *)next, wide[0] | wide[1] | wide[2] | wide[3])
                break;
        while (next < end && !*next)
            next++;
        at = put(at, (uint32_t)(next - first));
    }
    return at;
}

static uint64_t checksum_of(const struct tlog_checkpoint *checkpoint)
{
    uint64_t sum = tlog_mix(checkpoint->position, checkpoint->size), sum_of_sums = 0;
    for (size_t at = 0; at < checkpoint->size; at += sizeof sum) {
        sum += *(const two_words *)&checkpoint->packed[at];
        sum_of_sums += sum;
    }
    return tlog_mix(sum, tlog_mix(sum_of_sums, 0));
}

size_t tlog_checkpoint_pack(struct tlog_checkpoint *checkpoint, struct tlog_fold *fold)
{
    /* Requests that have ended for good would be most of a checkpoint. */
    for (size_t index = 0; fold->head.requests && index < TLOG_RECENT_REQUESTS; index++)
        if (!fold->recent[index].is_active && !fold->recent[index].may_restart)
            fold->recent[index] = (struct tlog_fold_request){0};
    struct table tables[TABLES];
    list_tables(fold, tables);
    unsigned char *at = pack(checkpoint->packed, &fold->head, sizeof fold->head);
    for (size_t index = 0; index < TABLES; index++)
        at = pack(at, tables[index].data, tables[index].size);
    while ((at - checkpoint->packed) % 8)
        *at++ = 0;
    checkpoint->position = fold->head.position;
    checkpoint->size = (uint64_t)(at - checkpoint->packed);
    checkpoint->checksum = checksum_of(checkpoint);
    return sizeof *checkpoint + checkpoint->size;
}

bool tlog_checkpoint_is_sound(const struct tlog_checkpoint *checkpoint, size_t size)
{
    return size >= sizeof *checkpoint && checkpoint->size > 0 && checkpoint->size % 8 == 0 &&
           checkpoint->size <= size - sizeof *checkpoint &&
           checkpoint->checksum == checksum_of(checkpoint);
}

struct input {
    const unsigned char *at;
    const unsigned char *end;
    bool failed;
};

static uint32_t take(struct input *input)
{
    uint32_t number = 0;
    for (int shift = 0; shift < 32 && input->at < input->end; shift += 7) {
        number |= (uint32_t)(*input->at & 127) << shift;
        if (*input->at++ < 128)
            return number;
    }
    input->failed = true;
    return 0;
}

/* Into zeros. */
static void unpack(struct input *input, void *data, size_t size)
{
    for (size_t index = 0; index < size / sizeof(word) && !input->failed; index++) {
        uint32_t number = take(input);
        if (number)
            ((word *)data)[index] = number >> 1 ^ (0 - (number & 1));
        else
            index += take(input);
    }
}

static bool is_text(const struct tlog_fold *fold, uint16_t place, uint8_t kind, size_t least)
{
    const struct tlog_record *record = &fold->texts[place % TLOG_FOLD_TEXT_RECORDS];
    return place < fold->head.texts && record->kind == kind && record->arg > least &&
           place + tlog_record_length(record) <= fold->head.texts &&
           ((const char *)(record + 1))[record->arg - 1] == '\0';
}

static bool are_texts(const struct tlog_fold *fold, const uint16_t *places, size_t count,
                      uint8_t kind)
{
    for (size_t index = 0; index < count; index++)
        if (places[index] && !is_text(fold, places[index], kind, 0))
            return false;
    return true;
}

static bool definitions_are_sound(const struct tlog_fold *fold)
{
    const struct tlog_fold_head *head = &fold->head;
    for (size_t place = 1; place < head->texts; place += tlog_record_length(&fold->texts[place]))
        if (fold->texts[place].kind < TLOG_FIRST_DEFINITION ||
            !is_text(fold, (uint16_t)place, fold->texts[place].kind, 0))
            return false;
    bool ok = are_texts(fold, fold->functions, TLOG_FUNCTION_SLOTS, TLOG_RECORD_FUNCTION) &&
              are_texts(fold, fold->names, TLOG_NAME_SLOTS, TLOG_RECORD_NAME) &&
              are_texts(fold, fold->event_names, TLOG_FOLD_CLASSIC_EVENTS, TLOG_RECORD_EVENT_NAME);
    for (size_t index = 0; index < head->modules; index++)
        ok &= is_text(fold, fold->modules[index].text, TLOG_RECORD_MODULE,
                      sizeof(struct tlog_module_definition));
    for (size_t index = 0; index < head->nodes; index++)
        ok &= !fold->nodes[index].caller || fold->nodes[index].caller < index;
    for (size_t index = 0; index <= head->frames; index++)
        ok &= fold->frames[index].node < head->nodes;
    for (size_t index = 0; index < TLOG_FOLD_PATHS; index++)
        ok &= fold->paths[index].node < head->nodes;
    for (size_t index = 0; index < head->rows; index++) {
        const struct tlog_fold_row *row = &fold->rows[index];
        ok &= row->node < head->nodes &&
              (row->kind == TLOG_ROW_NAMED ? are_texts(fold, &row->name, 1, TLOG_RECORD_NAME)
                                           : row->name < TLOG_FUNCTION_SLOTS);
    }
    return ok;
}

/* A right checksum does not prove that the indexes inside are in range. */
static bool is_consistent(const struct tlog_fold *fold)
{
    const struct tlog_fold_head *head = &fold->head;
    bool ok = head->rows && head->nodes && head->texts && head->comm_records &&
              head->state < TLOG_STATES && head->call_row < head->rows &&
              head->entry.slot < TLOG_SHAPE_SLOTS && head->marks < TLOG_MOST_MARKS &&
              (head->first ? head->mark_step && head->now < head->next_mark : !head->next_mark);
    for (size_t index = 0; index < head->poll_runs; index++)
        ok &= fold->polls[index].row < head->rows && fold->polls[index].count > 0;
    for (size_t index = 0; index < head->depth; index++)
        ok &= fold->open[index].row < head->rows;
    for (size_t index = 0; index < head->slots; index++)
        ok &= fold->slots[index].row < head->rows;
    for (size_t index = 0; head->requests && index < TLOG_RECENT_REQUESTS; index++)
        ok &= fold->recent[index].slot.row < head->rows;
    for (size_t index = 0; head->has_older_requests && index < TLOG_FOLD_OLDER_REQUESTS; index++)
        ok &= fold->older[index].slot.row < head->rows;
    return ok && definitions_are_sound(fold);
}

struct tlog_fold *tlog_checkpoint_unpack(const struct tlog_checkpoint *checkpoint)
{
    struct tlog_fold *fold = calloc(1, sizeof *fold);
    if (!fold)
        return NULL;
    struct input input = {checkpoint->packed, checkpoint->packed + checkpoint->size, false};
    unpack(&input, &fold->head, sizeof fold->head);
    struct table tables[TABLES];
    list_tables(fold, tables);
    for (size_t index = 0; index < TABLES; index++) {
        input.failed |= tables[index].size > tables[index].capacity;
        unpack(&input, tables[index].data, tables[index].size);
    }
    if (input.failed || fold->head.position != checkpoint->position || !is_consistent(fold)) {
        free(fold);
        return NULL;
    }
    tlog_fold_index(fold);
    return fold;
}
