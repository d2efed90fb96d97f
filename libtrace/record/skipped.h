/* Counts the operations that pass unrecorded, so that later ones still match across ranks. */
#ifndef TLOG_RECORD_SKIPPED_H
#define TLOG_RECORD_SKIPPED_H

#include "libtrace/format/records.h"

#include <stdbool.h>

struct tlog_thread;

enum { TLOG_SKIP_CHANNELS = 256 };

struct tlog_skip {
    struct tlog_shape channel;
    int32_t tag;
    int64_t count;
};

struct tlog_skips {
    bool any;
    struct tlog_skip *channels; /* allocated at the first skip */
};

/* Does nothing for an operation that no other rank takes part in. */
void tlog_skip(struct tlog_thread *thread, struct tlog_shape shape, int32_t tag, int count);
void tlog_skips_write(struct tlog_thread *thread);

#endif
