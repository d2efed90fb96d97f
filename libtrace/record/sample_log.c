#include "libtrace/record/sample_log.h"

#include "libtrace/record/run.h"
#include "libtrace/record/sampled_stacks.h"

#include <errno.h>
#include <stdlib.h>

static struct tlog_sample_log *logs;

struct tlog_sample_log *tlog_sample_log_open(uint32_t number)
{
    struct tlog_sample_log *log = calloc(1, sizeof *log);
    int error = log ? tlog_ring_open(&log->ring, number) : ENOMEM;
    if (error) {
        if (log) {
            tlog_storage_remove(&log->ring.storage);
            free(log->ring.spare);
            free(log->ring.block);
        }
        free(log);
        return NULL;
    }
    if (tlog_run.facts.sample_period_ns)
        log->stacks = tlog_sampled_stacks_new(log);
    log->is_vacant = (number & TLOG_OTHER_THREAD) && log->stacks;
    log->next = tlog_sample_logs();
    while (!__atomic_compare_exchange_n(&logs, &log->next, log, false, __ATOMIC_RELEASE,
                                        __ATOMIC_ACQUIRE)) {
    }
    return log;
}

struct tlog_sample_log *tlog_sample_logs(void)
{
    return __atomic_load_n(&logs, __ATOMIC_ACQUIRE);
}
