/* Where a thread's samples and core readings go. A signal may come in the middle of a record of the
 * thread's calls, so they have a ring and a log of their own. */
#ifndef TLOG_RECORD_SAMPLE_LOG_H
#define TLOG_RECORD_SAMPLE_LOG_H

#include "libtrace/format/samples.h"
#include "libtrace/record/core_readings.h"
#include "libtrace/record/ring.h"

struct tlog_sample_log {
    struct tlog_ring ring;
    bool is_locked;
    bool is_vacant; /* it is for threads that have no recorder, and none of them is using it */
    struct tlog_sampled_stacks *stacks; /* NULL: there are no samples */
    struct tlog_core_account core;
    struct tlog_sample_log *next;
};

/* `number` is a log's, as in files.h. NULL if it cannot be made. Logs are never freed. */
struct tlog_sample_log *tlog_sample_log_open(uint32_t number);
/* The first of a list that any thread, and a signal handler, may walk. */
struct tlog_sample_log *tlog_sample_logs(void);

/* Nobody waits for this lock, as its holder may be the code that a signal has interrupted. */
static inline bool tlog_sample_log_try_lock(struct tlog_sample_log *log)
{
    return !__atomic_exchange_n(&log->is_locked, true, __ATOMIC_ACQUIRE);
}

static inline void tlog_sample_log_unlock(struct tlog_sample_log *log)
{
    __atomic_store_n(&log->is_locked, false, __ATOMIC_RELEASE);
}

/* Whether that many bytes can be written without a flush, which a signal handler must not do. */
static inline bool tlog_sample_log_has_room(const struct tlog_sample_log *log, size_t size)
{
    return (size_t)(log->ring.end - log->ring.next) > size / sizeof(struct tlog_record) + 2;
}

#endif
