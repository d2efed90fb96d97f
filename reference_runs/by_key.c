/* A record travels to the rank that its key hashes to, along one dimension of a hypercube in each
 * hop. Records with one key are combined where they meet, and the totals go back the same way. The
 * cube has a power of two ranks; the others hand all their records to it in the first hop. */
#include "reference_runs/by_key.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct reduction {
    const struct tlog_network *network;
    const struct tlog_record_type *type;
    int cube;
    bool failed;
};

struct records {
    char *data;
    size_t size; /* in bytes */
};

static uint64_t key_of(const void *record)
{
    return *(const uint64_t *)record;
}

static int compare_keys(const void *left, const void *right)
{
    return (key_of(left) > key_of(right)) - (key_of(left) < key_of(right));
}

static struct records allocate(struct reduction *reduction, size_t capacity)
{
    struct records records = {malloc(capacity + 1), 0};
    reduction->failed |= !records.data;
    return records;
}

static void append(struct records *records, const char *data, size_t size)
{
    if (size > 0)
        memcpy(records->data + records->size, data, size);
    records->size += size;
}

/* Gives one record for each key, in their order. */
static struct records combine_equal_keys(struct reduction *reduction, struct records records)
{
    size_t size = reduction->type->size;
    struct records totals = allocate(reduction, records.size);
    if (reduction->failed || records.size == 0)
        return totals;
    memcpy(totals.data, records.data, records.size);
    qsort(totals.data, records.size / size, size, compare_keys);
    char *last = totals.data;
    for (const char *next = last + size; next < totals.data + records.size; next += size) {
        if (key_of(next) == key_of(last))
            reduction->type->combine(last, next);
        else
            last = memmove(last + size, next, size);
    }
    totals.size = (size_t)(last - totals.data) + size;
    return totals;
}

static bool takes_hop(const struct reduction *reduction, const void *record, int hop)
{
    int home = (int)(key_of(record) % (uint64_t)reduction->cube);
    return (home ^ reduction->network->rank) & hop;
}

/* A rank without a partner in this hop has nothing to send, and exchanges that with itself. */
static struct records exchange(struct reduction *reduction, struct records sent, int hop)
{
    const struct tlog_network *network = reduction->network;
    int partner = network->rank ^ hop;
    if (hop == reduction->cube ? partner >= network->size : partner >= reduction->cube)
        partner = network->rank;
    struct records received;
    received.data =
        network->exchange(partner, sent.data, reduction->failed ? 0 : sent.size, &received.size);
    reduction->failed |= !received.data;
    return received;
}

static void reduce(struct reduction *reduction, struct records records, int hop);

/* Sends on the records that take this hop, and replaces all by their totals over the job. */
static void forward(struct reduction *reduction, struct records own, int hop)
{
    size_t size = reduction->type->size;
    struct records leaving = allocate(reduction, own.size);
    for (size_t at = 0; at < own.size && !reduction->failed; at += size)
        if (takes_hop(reduction, own.data + at, hop))
            append(&leaving, own.data + at, size);
    struct records arrived = exchange(reduction, leaving, hop);

    struct records here = allocate(reduction, arrived.size + own.size);
    if (!reduction->failed)
        append(&here, arrived.data, arrived.size);
    for (size_t at = 0; at < own.size && !reduction->failed; at += size)
        if (!takes_hop(reduction, own.data + at, hop))
            append(&here, own.data + at, size);
    reduce(reduction, here, hop / 2);

    struct records returned = exchange(reduction, (struct records){here.data, arrived.size}, hop);
    reduction->failed |= returned.size != leaving.size;
    for (size_t at = 0, left = 0, stayed = arrived.size; at < own.size && !reduction->failed;
         at += size) {
        bool has_left = takes_hop(reduction, own.data + at, hop);
        memcpy(own.data + at, has_left ? returned.data + left : here.data + stayed, size);
        *(has_left ? &left : &stayed) += size;
    }
    free(leaving.data);
    free(arrived.data);
    free(here.data);
    free(returned.data);
}

/* After a failure it still takes every step, as other ranks wait for its messages. */
static void reduce(struct reduction *reduction, struct records records, int hop)
{
    size_t size = reduction->type->size;
    struct records totals = combine_equal_keys(reduction, records);
    if (hop > 0)
        forward(reduction, totals, hop);
    for (size_t at = 0; at < records.size && !reduction->failed; at += size) {
        char *record = records.data + at;
        const void *total = bsearch(record, totals.data, totals.size / size, size, compare_keys);
        if (total)
            memcpy(record, total, size);
    }
    free(totals.data);
}

bool tlog_reduce_by_key(const struct tlog_network *network, const struct tlog_record_type *type,
                        void *records, size_t count)
{
    int cube = 1;
    while (cube <= network->size / 2)
        cube *= 2;
    struct reduction reduction = {network, type, cube, false};
    reduce(&reduction, (struct records){records, count * type->size},
           cube < network->size ? cube : cube / 2);
    return !reduction.failed;
}
