/* A fold's communicators. A program may make new ones for ever, so those out of use are dropped. */
#include "libtrace/format/summary/parts.h"

/* The oldest are likely to be the program's main ones, however long they have been unused. */
enum { OLDEST_KEPT = 64, NEWEST_KEPT = 64, MOST_USED_KEPT = 192 };
/* Dropping is slow, so each time it frees room for this many. */
enum { LEAST_DROPPED = 32 };
/* Bits in the unused `time` of a record. */
enum { IS_KEPT = 1, IS_FREED = 2 };
/* Which communicators to drop, the least harmful first. One with an active request always stays. */
enum victims { FREED_AND_UNUSED, FREED, UNUSED };

static const struct tlog_comm_definition *definition_at(const struct tlog_fold *fold, size_t place)
{
    return (const struct tlog_comm_definition *)&fold->comm_records[place + 1];
}

/* The bucket that holds it, or the empty one where it belongs. */
static size_t bucket_of(const struct tlog_fold *fold, uint32_t index)
{
    const uint16_t *buckets = fold->index.comms;
    size_t bucket = index % TLOG_COUNT_OF(fold->index.comms);
    while (buckets[bucket] && definition_at(fold, buckets[bucket])->index != index)
        bucket = (bucket + 1) % TLOG_COUNT_OF(fold->index.comms);
    return bucket;
}

const struct tlog_comm_definition *tlog_fold_comm(const struct tlog_fold *fold, uint32_t index)
{
    uint16_t place = fold->index.comms[bucket_of(fold, index)];
    return place ? definition_at(fold, place) : NULL;
}

int32_t tlog_fold_world_rank(const struct tlog_comm_definition *comm, int32_t peer)
{
    if (!comm || peer < 0)
        return -1;
    const struct tlog_rank_range *range = (const struct tlog_rank_range *)(comm + 1);
    range += comm->remote_ranges ? comm->local_ranges : 0;
    uint32_t left = (uint32_t)peer;
    for (uint32_t ranges = comm->remote_ranges ? comm->remote_ranges : comm->local_ranges; ranges;
         ranges--) {
        if (left < range->count)
            return (int32_t)((uint32_t)range->first + (uint32_t)range->stride * left);
        left -= range++->count;
    }
    return -1;
}

static bool is_sound(const struct tlog_record *record)
{
    const struct tlog_comm_definition *comm = (const struct tlog_comm_definition *)(record + 1);
    if (record->kind == TLOG_RECORD_COMM_NAME)
        return record->arg > sizeof comm->index;
    return record->arg >= sizeof *comm &&
           ((uint64_t)comm->local_ranges + comm->remote_ranges) * sizeof(struct tlog_rank_range) <=
               record->arg - sizeof *comm;
}

/* Of a definition or a name. */
static uint32_t index_in(const struct tlog_record *record)
{
    return record->kind == TLOG_RECORD_COMM
               ? ((const struct tlog_comm_definition *)(record + 1))->index
               : *(const uint32_t *)(record + 1);
}

void tlog_fold_index_comms(struct tlog_fold *fold)
{
    struct tlog_fold_head *head = &fold->head;
    memset(fold->index.comms, 0, sizeof fold->index.comms);
    head->comms = 0;
    for (size_t place = 1; place < head->comm_records;) {
        const struct tlog_record *record = &fold->comm_records[place];
        if (place + tlog_record_length(record) > head->comm_records || !is_sound(record)) {
            head->comm_records = (uint32_t)place;
            return;
        }
        if (record->kind == TLOG_RECORD_COMM && head->comms++ < TLOG_FOLD_COMMS)
            fold->index.comms[bucket_of(fold, index_in(record))] = (uint16_t)place;
        place += tlog_record_length(record);
    }
}

static void note_use(struct tlog_fold *fold, uint32_t comm, uint64_t when)
{
    if (comm == 0)
        return;
    uint64_t *last = &fold->index.last_uses[bucket_of(fold, comm)];
    *last = when > *last ? when : *last;
}

/* Fills `last_uses`, and returns the time after which no more than MOST_USED_KEPT were used. */
static uint64_t find_last_uses(struct tlog_fold *fold)
{
    const struct tlog_fold_head *head = &fold->head;
    memset(fold->index.last_uses, 0, sizeof fold->index.last_uses);
    for (size_t slot = 0; slot < head->slots; slot++)
        note_use(fold, fold->slots[slot].shape.comm, 1);
    for (size_t index = 0; index < TLOG_FOLD_CHANNELS; index++)
        note_use(fold, fold->channels[index].key.comm,
                 fold->channels[index].used % TLOG_CHANNEL_STAYS);
    for (size_t index = 0; index < TLOG_RECENT_REQUESTS; index++)
        if (fold->recent[index].is_active)
            note_use(fold, fold->recent[index].slot.shape.comm, UINT64_MAX);
    for (size_t index = 0; head->has_older_requests && index < TLOG_FOLD_OLDER_REQUESTS; index++)
        if (fold->older[index].is_active)
            note_use(fold, fold->older[index].slot.shape.comm, UINT64_MAX);
    uint64_t low = 0, high = head->events;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2, later = 0;
        for (size_t bucket = 0; bucket < TLOG_COUNT_OF(fold->index.comms); bucket++)
            later += fold->index.comms[bucket] && fold->index.last_uses[bucket] > middle;
        if (later > MOST_USED_KEPT)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void drop(struct tlog_fold *fold, enum victims victims)
{
    struct tlog_fold_head *head = &fold->head;
    /* Tallies point to channels, and still need their communicators to look up peers. */
    tlog_fold_release_tallies(fold);
    const uint64_t long_ago = find_last_uses(fold);
    /* Moving records invalidates the index, so all are marked before any is moved. */
    uint32_t number = 0;
    for (size_t place = 1; place < head->comm_records;) {
        struct tlog_record *record = &fold->comm_records[place];
        size_t bucket = bucket_of(fold, index_in(record));
        place += tlog_record_length(record);
        if (record->kind != TLOG_RECORD_COMM) {
            record->time = fold->comm_records[fold->index.comms[bucket]].time & IS_KEPT;
            continue;
        }
        uint64_t last_use = fold->index.last_uses[bucket];
        bool is_recent = last_use > long_ago || number + NEWEST_KEPT >= head->comms;
        bool is_freed = record->time & IS_FREED;
        bool stays = last_use == UINT64_MAX ||
                     (is_freed ? victims == FREED_AND_UNUSED && is_recent
                               : victims != UNUSED || is_recent || number < OLDEST_KEPT);
        if (!stays && !is_freed)
            head->flags |= TLOG_LOST_CHANNELS;
        record->time = (record->time & IS_FREED) | (stays ? IS_KEPT : 0);
        number++;
    }
    size_t kept = 1;
    for (size_t place = 1, length = 0; place < head->comm_records; place += length) {
        const struct tlog_record *record = &fold->comm_records[place];
        length = tlog_record_length(record);
        if (!(record->time & IS_KEPT))
            continue;
        memmove(&fold->comm_records[kept], record, length * sizeof *record);
        kept += length;
    }
    head->comm_records = (uint32_t)kept;
    tlog_fold_index_comms(fold);
    for (size_t index = 0; index < TLOG_FOLD_CHANNELS; index++)
        if (fold->channels[index].key.comm && !tlog_fold_comm(fold, fold->channels[index].key.comm))
            fold->channels[index] = (struct tlog_fold_channel){0};
}

static bool has_room(const struct tlog_fold_head *head, uint32_t comms, size_t length)
{
    return head->comms + comms <= TLOG_FOLD_COMMS &&
           head->comm_records + length <= TLOG_FOLD_COMM_RECORDS;
}

static void make_room(struct tlog_fold *fold, size_t length)
{
    for (enum victims victims = FREED_AND_UNUSED; victims <= UNUSED; victims++)
        if (!has_room(&fold->head, victims == FREED_AND_UNUSED ? 1 : LEAST_DROPPED, length))
            drop(fold, victims);
        else
            return;
    if (!has_room(&fold->head, 1, length))
        fold->head.flags |= TLOG_LOST_CHANNELS;
}

void tlog_fold_free_comm(struct tlog_fold *fold, uint32_t index)
{
    uint16_t place = fold->index.comms[bucket_of(fold, index)];
    if (place)
        fold->comm_records[place].time |= IS_FREED;
}

void tlog_fold_define_comm(struct tlog_fold *fold, const struct tlog_record *record)
{
    struct tlog_fold_head *head = &fold->head;
    size_t length = tlog_record_length(record);
    bool is_name = record->kind == TLOG_RECORD_COMM_NAME;
    if (!is_sound(record) || (tlog_fold_comm(fold, index_in(record)) != NULL) != is_name)
        return;
    if (!is_name)
        make_room(fold, length);
    if (!has_room(head, !is_name, length))
        return;
    memcpy(&fold->comm_records[head->comm_records], record, length * sizeof *record);
    fold->comm_records[head->comm_records].time = 0;
    if (!is_name) {
        fold->index.comms[bucket_of(fold, index_in(record))] = (uint16_t)head->comm_records;
        head->comms++;
    }
    head->comm_records += (uint32_t)length;
}
