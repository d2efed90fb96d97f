/* Packs records for the log. Each new page of a file costs a program more than the calls that fill
 * it, so a repeated record shrinks to as little as an eighth. blocks.c describes the encoding. */
#ifndef TLOG_FORMAT_BLOCKS_H
#define TLOG_FORMAT_BLOCKS_H

#include "libtrace/format/records.h"

#include <stdbool.h>
#include <stddef.h>

enum { TLOG_BLOCK_RECORDS = 16384, TLOG_WORDS_PER_RECORD = 4 };

struct tlog_log_block_header {
    uint32_t records;
    uint32_t words; /* of 32 bits, which follow; four for each record if they are not packed */
    uint64_t checksum;
};

struct tlog_log_block {
    struct tlog_log_block_header header;
    uint32_t words[];
};

/* The bytes that packing `records` may use. */
#define TLOG_BLOCK_ROOM(records)                                                                   \
    (sizeof(struct tlog_log_block) + sizeof(uint32_t) +                                            \
     (size_t)(records) * (sizeof(struct tlog_record) + sizeof(uint32_t)))

/* `position` is the bytes of records in the log's earlier blocks. Returns the block's bytes. */
size_t tlog_log_block_pack(struct tlog_log_block *block, const struct tlog_record *records,
                           uint32_t count, uint64_t position);

/* The same without packing, which reads records twice: for those that may change meanwhile. */
size_t tlog_log_block_copy(struct tlog_log_block *block, const struct tlog_record *records,
                           uint32_t count, uint64_t position);

bool tlog_log_block_header_is_sound(const struct tlog_log_block_header *header);
uint64_t tlog_log_block_checksum(const struct tlog_log_block *block, uint64_t position);

/* Returns how many records the block's first `words` hold. Its header must be sound. */
uint32_t tlog_log_block_unpack(const struct tlog_log_block *block, uint32_t words,
                               struct tlog_record *records);

#endif
