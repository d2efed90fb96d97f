/* The bytes of operations, their requests, and how many have passed on each channel. Bytes belong
 * to the call that starts an operation, though those that arrive are known only at its end. */
#ifndef TLOG_FORMAT_SUMMARY_OPERATIONS_H
#define TLOG_FORMAT_SUMMARY_OPERATIONS_H

#include "libtrace/format/summary/parts.h"

/* The operation that the open call's last record tells of. */
void tlog_fold_outcome(struct tlog_fold *fold, const struct tlog_record *entry,
                       const struct tlog_record *leave);
/* Without a `result`, the call never returned. */
void tlog_fold_blocking(struct tlog_fold *fold, struct tlog_fold_slot *asked, int32_t tag,
                        const struct tlog_fold_slot *result, int32_t result_tag);
/* `result` is NULL if it turned out as it was started. */
void tlog_fold_end(struct tlog_fold *fold, uint32_t id, enum tlog_action_kind how,
                   const struct tlog_fold_slot *result, int32_t tag);
void tlog_fold_action(struct tlog_fold *fold, const struct tlog_record *record);
/* A COMPLETED or RESTARTED record. */
void tlog_fold_many_requests(struct tlog_fold *fold, const struct tlog_record *record);
void tlog_fold_skipped(struct tlog_fold *fold, const struct tlog_record *record);
/* Adds the bytes of what the tally has counted. */
void tlog_fold_add_tally(struct tlog_fold *fold, struct tlog_fold_tally *tally);

/* NULL if it is not active. */
struct tlog_fold_request *tlog_fold_find_request(struct tlog_fold *fold, uint32_t id);
void tlog_fold_keep_older(struct tlog_fold *fold, const struct tlog_fold_request *request);

TLOG_INLINE void tlog_fold_add_bytes(struct tlog_fold *fold, uint32_t row, enum tlog_byte_kind kind,
                                     uint64_t bytes)
{
    fold->rows[row].bytes += bytes;
    /* Row 0 is no call, as while recording is paused. */
    fold->head.bytes[kind] += row ? bytes : 0;
}

TLOG_INLINE void tlog_add_traffic(struct tlog_message_totals *traffic, uint64_t count,
                                  uint64_t bytes)
{
    traffic->messages += count;
    traffic->bytes += bytes;
}

/* Adds messages to the histogram of sizes. */
TLOG_INLINE void tlog_fold_add_size(struct tlog_fold *fold, uint64_t size, uint64_t count)
{
    tlog_add_traffic(&fold->head.sizes[size ? 64 - __builtin_clzll(size) : 0], count, size * count);
}

#endif
