#include "libtrace/record/user_events.h"

#include "libtrace/format/hash.h"
#include "libtrace/record/misuse.h"
#include "libtrace/record/thread.h"

#include <stdlib.h>
#include <string.h>

enum { WAYS = 8, UNRECORDED = TLOG_NAME_SLOTS };

struct open_region {
    uint64_t hash;
    uint16_t slot; /* UNRECORDED if it began during a pause */
};

/* Names are identified by their 64-bit hashes, so that none has to be stored. */
struct tlog_name_tables {
    uint64_t hashes[TLOG_NAME_SLOTS];
    uint16_t open_counts[TLOG_NAME_SLOTS]; /* an open region's slot must stay as it is */
    struct open_region open[TLOG_MAX_NESTING];
};

static char *early_event_names[TLOG_CLASSIC_EVENTS];

static struct tlog_thread *recorder_for(const char *function)
{
    struct tlog_thread *thread = tlog_self;
    if (TLOG_LIKELY(thread->epoch == __atomic_load_n(&tlog_run.epoch, __ATOMIC_RELAXED)))
        return thread;
    thread = tlog_thread_current();
    if (!thread && tlog_run_state() == TLOG_IDLE)
        tlog_misuse(TLOG_MISUSE_TIMING, "%s was called before MPI_Init, and is ignored", function);
    return thread;
}

static struct tlog_thread *recorder_with_names(const char *function)
{
    struct tlog_thread *thread = recorder_for(function);
    if (thread && !thread->user.tables)
        thread->user.tables = calloc(1, sizeof *thread->user.tables);
    return thread && thread->user.tables ? thread : NULL;
}

/* Cuts a long name between two characters of UTF-8. */
static size_t kept_length(const char *name, size_t length)
{
    if (length <= TLOG_MAX_NAME)
        return length;
    tlog_misuse(TLOG_MISUSE_ARGUMENT, "the name \"%.40s...\" is cut to %d bytes", name,
                TLOG_MAX_NAME);
    length = TLOG_MAX_NAME;
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--;
    return length;
}

static uint64_t hash_name(const char *name, size_t length)
{
    uint64_t hash = length;
    for (; length >= sizeof hash; name += sizeof hash, length -= sizeof hash) {
        uint64_t word;
        memcpy(&word, name, sizeof word);
        hash = tlog_hash(hash, word);
    }
    uint64_t tail = 0;
    while (length > 0)
        tail = tail << 8 | (unsigned char)name[--length];
    return tlog_hash(hash, tail) | UINT64_C(1) << 63;
}

static void define_name(struct tlog_thread *thread, enum tlog_record_kind kind, uint16_t slot,
                        const char *name, size_t length)
{
    tlog_ring_define(&thread->ring, (struct tlog_record){.kind = (uint8_t)kind, .slot = slot}, name,
                     kept_length(name, length), "", 1);
}

static uint16_t name_slot(struct tlog_thread *thread, uint64_t hash, const char *name,
                          size_t length)
{
    struct tlog_name_tables *tables = thread->user.tables;
    uint16_t slot = hash % TLOG_NAME_SLOTS;
    for (int way = 0; way < WAYS; way++) {
        uint16_t candidate = (hash + way) % TLOG_NAME_SLOTS;
        if (tables->hashes[candidate] == hash)
            return candidate;
        if (tables->hashes[candidate] == 0) {
            slot = candidate;
            break;
        }
    }
    static_assert(TLOG_MAX_NESTING < TLOG_NAME_SLOTS, "a slot is always free");
    while (tables->open_counts[slot] > 0)
        slot = (slot + 1) % TLOG_NAME_SLOTS;
    tables->hashes[slot] = hash;
    define_name(thread, TLOG_RECORD_NAME, slot, name, length);
    return slot;
}

/* Inside an MPI call, as in a callback, a region would split the call's records. */
static bool is_recording(struct tlog_thread *thread)
{
    return !(thread->open_call && tlog_thread_is_in_call(thread)) &&
           tlog_run_state() == TLOG_RECORDING;
}

static bool has_name(const char *function, const char *name, size_t length)
{
    if (!name || length == 0)
        tlog_misuse(TLOG_MISUSE_ARGUMENT, "%s was called without a name, and is ignored", function);
    return name && length > 0;
}

void tlog_user_begin(const char *name, size_t length)
{
    struct tlog_thread *thread = recorder_with_names("tlog_begin");
    if (!thread || !has_name("tlog_begin", name, length))
        return;
    struct tlog_name_tables *tables = thread->user.tables;
    uint32_t depth = thread->user.depth++;
    if (depth >= TLOG_MAX_NESTING) {
        tlog_misuse(TLOG_MISUSE_BALANCE,
                    "regions nest more than %d deep at \"%.*s\", and deeper ones are ignored; "
                    "is a tlog_end missing?",
                    TLOG_MAX_NESTING, (int)(length < 80 ? length : 80), name);
        return;
    }
    struct open_region *region = &tables->open[depth];
    *region = (struct open_region){hash_name(name, length), UNRECORDED};
    if (!is_recording(thread))
        return;
    region->slot = name_slot(thread, region->hash, name, length);
    tables->open_counts[region->slot]++;
    tlog_ring_put_now(&thread->ring,
                      (struct tlog_record){.kind = TLOG_RECORD_BEGIN, .slot = region->slot});
}

static void end_innermost(struct tlog_thread *thread)
{
    struct tlog_name_tables *tables = thread->user.tables;
    uint32_t depth = --thread->user.depth;
    if (depth >= TLOG_MAX_NESTING || tables->open[depth].slot == UNRECORDED)
        return;
    uint16_t slot = tables->open[depth].slot;
    tables->open_counts[slot]--;
    tlog_ring_put_now(&thread->ring, (struct tlog_record){.kind = TLOG_RECORD_END, .slot = slot});
}

void tlog_user_end(const char *name, size_t length)
{
    struct tlog_thread *thread = recorder_with_names("tlog_end");
    if (!thread)
        return;
    uint32_t depth = thread->user.depth;
    if (name && depth <= TLOG_MAX_NESTING) {
        uint64_t hash = hash_name(name, length);
        while (depth > 0 && thread->user.tables->open[depth - 1].hash != hash)
            depth--;
    }
    int shown = (int)(length < 80 ? length : 80);
    if (depth == 0) {
        tlog_misuse(TLOG_MISUSE_BALANCE, "tlog_end(\"%.*s\") has no tlog_begin, and is ignored",
                    shown, name ? name : "");
        return;
    }
    if (depth < thread->user.depth)
        tlog_misuse(TLOG_MISUSE_BALANCE,
                    "tlog_end(\"%.*s\") also ends the regions that were still open inside it",
                    shown, name);
    while (thread->user.depth >= depth)
        end_innermost(thread);
}

void tlog_user_mark(const char *name, size_t length)
{
    struct tlog_thread *thread = recorder_with_names("tlog_mark");
    if (!thread || !has_name("tlog_mark", name, length) || !is_recording(thread))
        return;
    uint16_t slot = name_slot(thread, hash_name(name, length), name, length);
    tlog_ring_put_now(&thread->ring, (struct tlog_record){.kind = TLOG_RECORD_MARK, .slot = slot});
}

static bool is_event_number(int event)
{
    /* Event 0 is the padding of trace.log. */
    bool valid = event > 0 && event < TLOG_CLASSIC_EVENTS;
    if (!valid)
        tlog_misuse(TLOG_MISUSE_ARGUMENT, "event %d is not from 1 to 255, and is ignored", event);
    return valid;
}

void tlog_user_classic(int event, int argument)
{
    struct tlog_thread *thread = recorder_for("tlog_log");
    if (!thread || !is_event_number(event))
        return;
    int offset = event - TLOG_CLASSIC_FIRST_IN;
    if (offset >= 0 && offset < 2 * TLOG_CLASSIC_INTERVALS) {
        uint32_t *open = &thread->user.open_intervals[offset / 2];
        if (offset % 2 == 0)
            ++*open;
        else if (*open > 0)
            --*open;
        else
            tlog_misuse(TLOG_MISUSE_BALANCE, "TLOG_EVENT_%d_OUT was logged without its IN",
                        offset / 2 + 1);
    }
    tlog_ring_put_now(&thread->ring, (struct tlog_record){.kind = TLOG_RECORD_CLASSIC,
                                                          .slot = (uint16_t)event,
                                                          .arg = (uint32_t)argument});
}

void tlog_user_name_event(int event, const char *name, size_t length)
{
    if (!is_event_number(event) || !has_name("tlog_name_event", name, length))
        return;
    struct tlog_thread *thread = tlog_thread_current();
    if (thread)
        define_name(thread, TLOG_RECORD_EVENT_NAME, (uint16_t)event, name, length);
    else
        free(__atomic_exchange_n(&early_event_names[event], strndup(name, length),
                                 __ATOMIC_ACQ_REL));
}

void tlog_user_events_start(struct tlog_thread *thread)
{
    for (int event = 0; event < TLOG_CLASSIC_EVENTS; event++) {
        char *name = __atomic_exchange_n(&early_event_names[event], NULL, __ATOMIC_ACQ_REL);
        if (name)
            define_name(thread, TLOG_RECORD_EVENT_NAME, (uint16_t)event, name, strlen(name));
        free(name);
    }
}

void tlog_user_events_close(struct tlog_thread *thread)
{
    struct tlog_user_events *user = &thread->user;
    if (user->depth > 0)
        tlog_misuse(TLOG_MISUSE_BALANCE,
                    "a tlog_begin has no tlog_end; its region ends with its thread");
    while (user->depth > 0)
        end_innermost(thread);
    for (int interval = 0; interval < TLOG_CLASSIC_INTERVALS; interval++) {
        if (user->open_intervals[interval] > 0)
            tlog_misuse(TLOG_MISUSE_BALANCE, "TLOG_EVENT_%d_IN was logged without its OUT",
                        interval + 1);
        user->open_intervals[interval] = 0;
    }
}
