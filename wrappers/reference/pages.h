/* What kind of pages the program's buffers lie in. Huge or never-written pages make a transfer up
 * to a third faster, which scratch of another kind would turn into hidden time. The buffers may be
 * gone by the end, so a few calls look at the page tables; nothing reads the buffers themselves. */
#ifndef TLOG_REFERENCE_PAGES_H
#define TLOG_REFERENCE_PAGES_H

#include "libtrace/record/hints.h"

#include <stdbool.h>
#include <stdint.h>

#define TLOG_PAGES_MATTER_FROM 32768 /* bytes */

enum tlog_pages {
    TLOG_PAGES_HUGE = 1,
    TLOG_PAGES_UNWRITTEN = 2,
    TLOG_PAGES_SEVERAL_BUFFERS = 4,
    TLOG_PAGES_OF_A_DEVICE = 8, /* the processor cannot read them */
};

/* Buffers of about one size. Threads may overwrite each other here, which at worst loses a look. */
struct tlog_size_class {
    uint64_t sightings;
    uint64_t next_look; /* after that many sightings */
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

/* Counts a buffer, or returns false if it is one for tlog_pages_look. */
TLOG_INLINE bool tlog_pages_pass(uintptr_t start, uint64_t bytes, bool is_send)
{
    struct tlog_size_class *class = tlog_size_class(bytes, is_send);
    uint64_t sightings = TLOG_LOAD(class->sightings);
    if (TLOG_UNLIKELY(sightings >= TLOG_LOAD(class->next_look)))
        return false;
    TLOG_STORE(class->sightings, sightings + 1);
    if (start != TLOG_LOAD(class->last_start)) {
        TLOG_STORE(class->has_several, true);
        TLOG_STORE(class->last_start, start);
    }
    return true;
}

void tlog_pages_look(uintptr_t start, uint64_t bytes, bool is_send);
/* Of the latest buffer of about this size. */
void tlog_pages_note_again(uint64_t bytes, bool is_send);
/* Of the buffers of about this size. */
unsigned tlog_pages_of(uint64_t bytes, bool is_send);

#endif
