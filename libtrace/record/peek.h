/* Reads memory that may not be there, from a signal handler too. */
#ifndef TLOG_RECORD_PEEK_H
#define TLOG_RECORD_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No machine has smaller pages. */
enum { TLOG_PAGE_SIZE = 4096, TLOG_PEEK_PAGES = 8 };

struct tlog_span {
    uint64_t start;
    uint64_t size;
};

static inline bool tlog_span_has(struct tlog_span span, uint64_t address)
{
    return address - span.start < span.size;
}

/* The pages that were found readable. Start each walk with zeros, as pages may go away. */
struct tlog_peek {
    uint64_t pages[TLOG_PEEK_PAGES];
};

/* Copies `size` bytes, or returns false. Each page that is new to `peek` costs a system call. */
bool tlog_peek(struct tlog_peek *peek, uint64_t address, void *to, size_t size);

#endif
