#include "libtrace/record/shapes.h"

#include <string.h>

/* A shape may stand in this many slots, so that a few with one home do not evict each other. */
enum { WAYS = 4 };

static void define_function(struct tlog_thread *thread, uint16_t number)
{
    uint8_t *defined = &thread->defined_functions[number / 8];
    if (*defined & 1U << number % 8)
        return;
    *defined |= 1U << number % 8;
    const struct tlog_function *function = &tlog_run.client->functions[number];
    struct tlog_record head = {
        .kind = TLOG_RECORD_FUNCTION, .flags = (uint8_t)function->role, .slot = number};
    tlog_ring_define(&thread->ring, head, function->name, strlen(function->name) + 1, NULL, 0);
}

__attribute__((noinline)) uint16_t tlog_shape_slot_slowly(struct tlog_thread *thread,
                                                          struct tlog_shape *shape)
{
    bool is_call = shape->function != TLOG_FUNCTION_OPENMP;
    if (shape->site && !is_call)
        tlog_site_note(thread, shape->site);
    else if (shape->site && !(shape->site & TLOG_SITE_IS_PATH))
        shape->site = tlog_site_resolve(thread, shape->site);
    uint16_t home = tlog_shape_home(shape);
    /* Where the ring stands is as good as a random choice. */
    uint16_t slot = home ^ (tlog_hash(0, (uintptr_t)thread->ring.next) % WAYS);
    for (int way = 0; way < WAYS; way++) {
        const struct tlog_shape *occupant = &thread->shapes[home ^ way];
        if (tlog_shapes_equal(occupant, shape))
            return home ^ way;
        if (occupant->function == 0) {
            slot = home ^ way;
            break;
        }
    }
    if (is_call)
        define_function(thread, shape->function);
    thread->shapes_version += thread->shapes[slot].function != 0;
    thread->shapes[slot] = *shape;
    tlog_ring_define(&thread->ring, (struct tlog_record){.kind = TLOG_RECORD_SHAPE, .slot = slot},
                     shape, sizeof *shape, NULL, 0);
    return slot;
}
