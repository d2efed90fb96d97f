#include "libtrace/record/skipped.h"

#include "libtrace/record/shapes.h"

#include <stdlib.h>
#include <string.h>

static void write_skip(struct tlog_thread *thread, struct tlog_skip *skip)
{
    if (skip->count == 0)
        return;
    struct tlog_skipped record = {.kind = TLOG_RECORD_SKIPPED,
                                  .slot = tlog_shape_slot(thread, &skip->channel),
                                  .tag = skip->tag,
                                  .count = skip->count};
    tlog_ring_put_other(&thread->ring, &record);
    skip->count = 0;
}

static void count_in_channel(struct tlog_thread *thread, struct tlog_skip added)
{
    struct tlog_skips *skips = &thread->skips;
    if (!skips->channels)
        skips->channels = calloc(TLOG_SKIP_CHANNELS, sizeof *skips->channels);
    if (!skips->channels) {
        write_skip(thread, &added);
        return;
    }
    const struct tlog_shape *channel = &added.channel;
    uint64_t home = tlog_hash(channel->function | (uint64_t)channel->comm << 32,
                              (uint32_t)added.tag | (uint64_t)channel->peer << 32);
    struct tlog_skip *skip = &skips->channels[home % TLOG_SKIP_CHANNELS];
    if (skip->tag == added.tag && memcmp(&skip->channel, channel, sizeof *channel) == 0) {
        skip->count += added.count;
    } else {
        write_skip(thread, skip);
        *skip = added;
    }
    skips->any = true;
    /* The next recorded call must write the counts first. */
    thread->epoch = 0;
}

void tlog_skip(struct tlog_thread *thread, struct tlog_shape shape, int32_t tag, int count)
{
    struct tlog_shape channel = {.comm = shape.comm,
                                 .peer = TLOG_NO_RANK,
                                 .source = TLOG_NO_RANK,
                                 .function = shape.function,
                                 .operation = shape.operation,
                                 .detail = shape.detail};
    if (shape.comm == 0)
        return;
    if (shape.operation == TLOG_OP_SEND && shape.peer >= 0)
        channel.peer = shape.peer;
    else if (shape.operation == TLOG_OP_RECEIVE && shape.source >= 0)
        channel.peer = channel.source = shape.source;
    else if (TLOG_OP_IS_COLLECTIVE(shape.operation) || shape.operation == TLOG_OP_FENCE ||
             shape.operation == TLOG_OP_WINDOW_FREE)
        tag = 0;
    else
        return;
    count_in_channel(thread, (struct tlog_skip){channel, tag, count});
}

void tlog_skips_write(struct tlog_thread *thread)
{
    if (!thread->skips.any)
        return;
    thread->skips.any = false;
    for (int index = 0; index < TLOG_SKIP_CHANNELS; index++)
        write_skip(thread, &thread->skips.channels[index]);
}
