#include "libtrace/record/shapes.h"

#include <string.h>

/* A construct may use any of this many slots, so that a few with the same hash do not evict each
 * other. */
enum { WAYS = 4 };

static void write_shape(struct tlog_thread *thread, uint16_t slot, const struct tlog_shape *shape)
{
    tlog_ring_define(&thread->ring, (struct tlog_record){.kind = TLOG_RECORD_SHAPE, .slot = slot},
                     shape, sizeof *shape, NULL, 0);
}

static void make_plain(struct tlog_thread *thread, struct tlog_call_slot *slot, uint16_t number,
                       uint16_t function, uint64_t site)
{
    slot->shape = tlog_plain_shape(function);
    slot->shape.site = site;
    slot->handles.version = 0;
    slot->head = (uint32_t)number << 16;
    write_shape(thread, number, &slot->shape);
}

TLOG_COLD void tlog_function_define(struct tlog_thread *thread, uint16_t function)
{
    const struct tlog_function *known = &tlog_run.client->functions[function];
    struct tlog_record head = {
        .kind = TLOG_RECORD_FUNCTION, .flags = (uint8_t)known->role, .slot = function};
    tlog_ring_define(&thread->ring, head, known->name, strlen(known->name) + 1, NULL, 0);
    make_plain(thread, &thread->slots->functions[function], function, function, 0);
}

void tlog_slot_define(struct tlog_thread *thread, struct tlog_call_slot *slot, uint16_t number,
                      uint16_t function, uint64_t site)
{
    tlog_function_slot(thread, function);
    make_plain(thread, slot, number, function, site);
}

uint16_t tlog_construct_slot_slowly(struct tlog_thread *thread, size_t home, uint64_t site,
                                    uint64_t team, uint64_t kind)
{
    struct tlog_construct_shape *constructs = thread->slots->constructs;
    const struct tlog_construct_shape wanted = {site, team, kind};
    /* Evicts a pseudo-random one, chosen by the ring's position. */
    size_t index = home ^ (tlog_hash(0, (uintptr_t)thread->ring.next) % WAYS);
    for (size_t way = 0; way < WAYS; way++) {
        if (tlog_constructs_equal(&constructs[home ^ way], wanted))
            return (uint16_t)(TLOG_FIRST_CONSTRUCT_SLOT + (home ^ way));
        if (constructs[home ^ way].kind == 0) {
            index = home ^ way;
            break;
        }
    }
    if (site)
        tlog_site_note(thread, site);
    thread->shapes_version += constructs[index].kind != 0;
    constructs[index] = wanted;
    uint16_t slot = (uint16_t)(TLOG_FIRST_CONSTRUCT_SLOT + index);
    write_shape(thread, slot,
                &(struct tlog_shape){.site = site,
                                     .sent = kind >> 32,
                                     .peer = (int32_t)(team >> 32),
                                     .source = (int32_t)team,
                                     .detail = (int32_t)kind,
                                     .function = TLOG_FUNCTION_OPENMP});
    return slot;
}

void tlog_constructs_forget(struct tlog_thread *thread)
{
    memset(thread->slots->constructs, 0, sizeof thread->slots->constructs);
    thread->shapes_version++;
}
