/* What kind of pages the program's buffers lie in. Huge or never-written pages make a transfer up
 * to a third faster, which scratch of another kind would turn into hidden time. The buffers may be
 * gone by the end, so a few calls look at the page tables; nothing reads the buffers themselves. */
#ifndef TLOG_REFERENCE_PAGES_H
#define TLOG_REFERENCE_PAGES_H

#include <stdbool.h>
#include <stdint.h>

#define TLOG_PAGES_MATTER_FROM 32768 /* bytes */

enum tlog_pages {
    TLOG_PAGES_HUGE = 1,
    TLOG_PAGES_UNWRITTEN = 2,
    TLOG_PAGES_SEVERAL_BUFFERS = 4,
    TLOG_PAGES_OF_A_DEVICE = 8, /* the processor cannot read them */
};

/* Returns whether it has looked, which takes a while. */
bool tlog_pages_note(uintptr_t start, uint64_t bytes, bool is_send);
/* Of the latest buffer of about this size. */
void tlog_pages_note_again(uint64_t bytes, bool is_send);
/* Of the buffers of about this size. */
unsigned tlog_pages_of(uint64_t bytes, bool is_send);

#endif
