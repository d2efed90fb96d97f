/* Gathers a log's blocks in the ring's file, where they outlive a kill (files.h). For each byte, a
 * large and aligned write takes a third of the time. Functions return an errno. */
#ifndef TLOG_RECORD_LOG_TAIL_H
#define TLOG_RECORD_LOG_TAIL_H

#include "libtrace/format/files.h"
#include "libtrace/record/storage.h"

/* Offsets count from the end of the log's header. */
struct tlog_log_tail {
    /* Its file has room for the tail. NULL: each block is written at once. */
    struct tlog_ring_header *ring;
    uint64_t end;
    uint64_t written;
    uint64_t last_block;
    uint64_t write_by; /* the tick from which a block does not wait for others */
};

int tlog_log_tail_append(struct tlog_log_tail *tail, struct tlog_storage *storage,
                         const void *block, size_t size);
/* Brings the log's own file up to date. */
int tlog_log_tail_write(struct tlog_log_tail *tail, struct tlog_storage *storage);

#endif
