/* The short way for a call that repeats: its site and arguments lead straight to its shape's slot.
 * Such a wrapper hands all other calls to the full one, which remembers them for the next time. */
#ifndef TLOG_CALLS_REPEATS_H
#define TLOG_CALLS_REPEATS_H

#include "wrappers/calls/call.h"

/* All that a call's shape depends on. The first arguments are the most likely to differ at a site.
 */
struct tlog_call_key {
    uint16_t function;
    uint8_t operation;
    int count;
    uint64_t arguments[TLOG_KEY_ARGUMENTS];
};

TLOG_INLINE struct tlog_known_call *tlog_known_call(struct tlog_mpi_thread *thread, uint64_t site,
                                                    const struct tlog_call_key *key)
{
    const uint64_t *arguments = key->arguments;
    /* Each step is one instruction. */
    uint32_t mixed = (uint32_t)arguments[0] + 8 * (uint32_t)arguments[1];
    mixed = (uint32_t)arguments[2] + 8 * mixed;
    mixed = (uint32_t)site + 8 * mixed;
    mixed *= (uint32_t)(TLOG_HASH_MULTIPLIER >> 32);
    return &thread->calls[mixed >> (32 - TLOG_CALL_CACHE_BITS)];
}

/* After the entry. Describing a derived type, or noting a layout, leaves `is_plain` false. */
TLOG_INLINE void tlog_remember(const struct tlog_call *call, const struct tlog_call_key *key)
{
    if (!call->is_plain || call->shape.operation != key->operation || !tlog_clock_is_counter ||
        call->thread->recorder.shapes[call->slot].site != call->shape.site)
        return;
    struct tlog_known_call *known = tlog_known_call(call->thread, call->shape.site, key);
    tlog_shape_store(&known->shape, &call->shape);
    known->shapes_version = call->shapes_version;
    if (known->comm != call->comm)
        tlog_comm_replace(&known->comm, call->comm);
    known->slot = call->slot;
#pragma GCC unroll 8
    for (int index = 0; index < key->count; index++)
        known->arguments[index] = key->arguments[index];
}

/* Stands for tlog_call_begin and the describe hook, if it returns true. Each condition has its own
 * hint, since GCC does not pass one on to the parts. */
TLOG_INLINE bool tlog_call_repeats(struct tlog_call *call, tlog_anchor *anchor, const void *site,
                                   const struct tlog_call_key *key)
{
    struct tlog_thread *recorder = tlog_self;
    if (!tlog_is_admitted(recorder) ||
        TLOG_UNLIKELY(recorder->ring.next >= recorder->ring.prepared_end))
        return false;
    const struct tlog_known_call *known =
        tlog_known_call(tlog_mpi_thread(recorder), (uintptr_t)site, key);
    if (TLOG_UNLIKELY(known->shape.site != (uintptr_t)site) ||
        TLOG_UNLIKELY(known->shape.function != key->function) ||
        TLOG_UNLIKELY(known->shapes_version != recorder->shapes_version))
        return false;
#pragma GCC unroll 8
    for (int index = 0; index < key->count; index++)
        if (TLOG_UNLIKELY(known->arguments[index] != key->arguments[index]))
            return false;
    call->thread = tlog_mpi_thread(recorder);
    call->anchor = anchor;
    call->recorded = true;
    call->repeats = true;
    call->known = known;
    call->tag = 0;
    call->comm = known->comm;
    call->request = NULL;
    call->entered = tlog_counter();
    return true;
}

/* Before the leave hook. What that does not need is never loaded, and so takes no register. */
TLOG_INLINE void tlog_recall(struct tlog_call *call, const struct tlog_call_key *key)
{
    tlog_shape_copy(&call->shape, &call->known->shape);
    call->shape.function = key->function;
    call->shape.operation = key->operation;
    call->slot = call->known->slot;
    call->shapes_version = call->known->shapes_version;
}

#endif
