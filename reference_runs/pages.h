/* What kind of pages the program's buffers lie in. Huge or never-written pages make a transfer up
 * to a third faster, so scratch buffers of another kind would give a wrong reference. The buffers
 * may be gone by the end, so a few calls check the page tables; nothing reads the buffers
 * themselves. */
#ifndef TLOG_REFERENCE_PAGES_H
#define TLOG_REFERENCE_PAGES_H

#include "libtrace/format/hints.h"

#include <stdbool.h>
#include <stdint.h>

#define TLOG_PAGES_MATTER_FROM 32768 /* bytes */

enum tlog_pages {
    TLOG_PAGES_HUGE = 1,
    TLOG_PAGES_UNWRITTEN = 2,
    TLOG_PAGES_SEVERAL_BUFFERS = 4,
    TLOG_PAGES_OF_A_DEVICE = 8, /* the processor cannot read them */
};

/* Buffers of about one size. Threads may race here, which at worst skips one check. */
struct tlog_size_class {
    uint64_t buffers_seen;
    uint64_t next_check; /* the count of buffers at which to check again */
    uintptr_t last_start;
    bool has_several;
    unsigned pages;
};

extern TLOG_HIDDEN struct tlog_size_class tlog_size_classes[2][64];

#define TLOG_LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define TLOG_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

TLOG_INLINE struct tlog_size_class *tlog_size_class(uint64_t bytes, bool is_send)
{
    return &tlog_size_classes[is_send][63 - __builtin_clzll(bytes | 1)];
}

/* Counts a buffer, or returns false if tlog_pages_check must look at it. */
TLOG_INLINE bool tlog_pages_pass(uintptr_t start, uint64_t bytes, bool is_send)
{
    struct tlog_size_class *class = tlog_size_class(bytes, is_send);
    uint64_t buffers_seen = TLOG_LOAD(class->buffers_seen);
    if (TLOG_UNLIKELY(buffers_seen >= TLOG_LOAD(class->next_check)))
        return false;
    TLOG_STORE(class->buffers_seen, buffers_seen + 1);
    if (start != TLOG_LOAD(class->last_start)) {
        TLOG_STORE(class->has_several, true);
        TLOG_STORE(class->last_start, start);
    }
    return true;
}

void tlog_pages_check(uintptr_t start, uint64_t bytes, bool is_send);
/* Of the latest buffer of about this size. */
void tlog_pages_note_again(uint64_t bytes, bool is_send);
/* Of the buffers of about this size. */
unsigned tlog_pages_of(uint64_t bytes, bool is_send);

#endif
