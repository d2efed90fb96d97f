#include "libtrace/format/summary/log.h"
#include "libtrace/format/summary/parts.h"

#include <stdlib.h>
#include <string.h>

/* With its rings, a rank of up to eight OpenMP threads has less than 4 MB. A single thread does
 * even once its samples' halves have doubled twice, which holds their largest checkpoint. */
enum {
    FIRST_THREAD_HALF = 896 << 10,
    LESS_FOR_EACH_THREAD = 80 << 10,
    LEAST_FIRST_THREAD_HALF = 320 << 10,
    OTHER_HALF = 160 << 10, /* the first thread's samples, and other threads that communicate */
    WORKER_HALF = 64 << 10,
    WORKER_SAMPLE_HALF = 24 << 10,
};
/* A summary from the start keeps about so many events, with MPI_Init. */
enum { FIRST_EVENTS = 1024 };

bool tlog_summary_writer_open(struct tlog_summary_writer *writer, uint32_t number,
                              uint32_t block_records, struct tlog_summary_output output)
{
    *writer = (struct tlog_summary_writer){
        .output = output,
        .fold = tlog_fold_new(),
        .checkpoint = malloc(TLOG_CHECKPOINT_ROOM),
        .block = malloc(TLOG_BLOCK_ROOM(block_records)),
        .number = number,
        .block_records = block_records,
    };
    if (writer->fold && writer->checkpoint && writer->block)
        return true;
    tlog_summary_writer_free(writer);
    return false;
}

void tlog_summary_writer_free(struct tlog_summary_writer *writer)
{
    free(writer->fold);
    free(writer->checkpoint);
    free(writer->block);
    *writer = (struct tlog_summary_writer){0};
}

static bool append(struct tlog_summary_writer *writer, const void *data, size_t size)
{
    uint64_t end = writer->next + size;
    const struct tlog_summary_output *output = &writer->output;
    if (end > writer->size && !output->may_grow(output->context, end - writer->size))
        return false;
    if (!output->write(output->context, data, size, writer->next))
        return false;
    writer->next = end;
    writer->size = end > writer->size ? end : writer->size;
    return true;
}

/* Switches to the log's other half, which must have room for a block of that size. */
static bool turn(struct tlog_summary_writer *writer, size_t block_size)
{
    size_t size = tlog_checkpoint_pack(writer->checkpoint, writer->fold);
    bool is_second = writer->half == writer->halves;
    /* A larger first half would reach into the second, so the second moves on at once. */
    while (size + block_size > writer->half_size || size > writer->half_size / 4 * 3) {
        writer->half_size *= 2;
        is_second = writer->half != 0;
    }
    writer->next = writer->half = writer->halves + (is_second ? writer->half_size : 0);
    writer->limit = writer->half + writer->half_size;
    return append(writer, writer->checkpoint, size);
}

bool tlog_summary_add(struct tlog_summary_writer *writer, const struct tlog_record *records,
                      uint32_t count)
{
    if (count == 0)
        return true;
    size_t size = tlog_log_block_pack(writer->block, records, count, writer->fold->head.position);
    if (writer->next + size > writer->limit && !turn(writer, size))
        return false;
    tlog_fold_records(writer->fold, records, count);
    return append(writer, writer->block, size);
}

bool tlog_summary_write_ahead(struct tlog_summary_writer *writer, const void *block, size_t size)
{
    /* With room for any block: a reader could not order two checkpoints of one position. */
    if (writer->next + size > writer->limit &&
        !turn(writer, TLOG_BLOCK_ROOM(writer->block_records)))
        return false;
    return writer->output.write(writer->output.context, block, size, writer->next);
}

static uint64_t first_half_size(const struct tlog_summary_writer *writer, uint32_t threads)
{
    if (writer->number == 0) {
        const int64_t left = FIRST_THREAD_HALF - (threads - INT64_C(1)) * LESS_FOR_EACH_THREAD;
        return left > LEAST_FIRST_THREAD_HALF ? (uint64_t)left : LEAST_FIRST_THREAD_HALF;
    }
    if (writer->number == TLOG_SAMPLE_LOG || writer->fold->head.comms > 0)
        return OTHER_HALF;
    return writer->number & TLOG_SAMPLE_LOG ? WORKER_SAMPLE_HALF : WORKER_HALF;
}

bool tlog_summary_begin(struct tlog_summary_writer *writer, const struct tlog_record *records,
                        uint32_t count, uint64_t size, uint32_t threads)
{
    writer->next = writer->size = size;
    uint64_t position = writer->fold->head.position;
    uint32_t kept = (uint32_t)tlog_fold_until(writer->fold, records, count, FIRST_EVENTS);
    if (kept &&
        !append(writer, writer->block, tlog_log_block_pack(writer->block, records, kept, position)))
        return false;
    writer->half_size = first_half_size(writer, threads);
    struct tlog_summary_marker marker = {.version = TLOG_SUMMARY_VERSION,
                                         .half_size = (uint32_t)writer->half_size};
    memcpy(marker.magic, TLOG_SUMMARY_MAGIC, sizeof marker.magic);
    if (!append(writer, &marker, sizeof marker) ||
        !append(writer, writer->checkpoint, tlog_checkpoint_pack(writer->checkpoint, writer->fold)))
        return false;
    writer->halves = writer->limit = writer->next;
    return tlog_summary_add(writer, records + kept, count - kept);
}
