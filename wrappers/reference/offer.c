#include "wrappers/reference/offer.h"

#include "wrappers/reference/blocks.h"
#include "wrappers/reference/layout.h"
#include "wrappers/reference/round.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* Rank 0 holds all offers at once. */
#define PARTS_OF_ALL_RANKS (1U << 21)
#define MOST_OFFERED_PARTS 8192U
/* Nothing moves faster than this many bytes a nanosecond, and hardly anything slower than that. */
#define FASTEST 50
#define SLOWEST 0.1

static enum tlog_reference_outcome judge_transfer(const struct tlog_transfer *transfer,
                                                  bool cut_short)
{
    unsigned pages = tlog_pages_of(transfer->sent, true) | tlog_pages_of(transfer->received, false);
    if (transfer->mode & TLOG_MODE_UNSUPPORTED || pages & TLOG_PAGES_OF_A_DEVICE)
        return TLOG_REFERENCE_UNSUPPORTED;
    if ((transfer->reduction & ~TLOG_IN_PLACE) == TLOG_USER_REDUCTION)
        return TLOG_REFERENCE_USER_REDUCTION;
    if (transfer->layout == TLOG_LAYOUT_LOST)
        return TLOG_REFERENCE_NO_RECIPE;
    /* The unread part of the log might hold a faster exchange that looks the same. */
    if (cut_short && !transfer->group && transfer->layout != 0)
        return TLOG_REFERENCE_NO_TIME;
    return TLOG_REFERENCE_NOT_CHOSEN;
}

static uint64_t bytes_of(const struct tlog_pattern *pattern)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < pattern->part_count; i++)
        bytes += pattern->parts[i].sent + pattern->parts[i].received;
    return bytes;
}

/* A repetition cannot be stopped, so one that might overrun the time is not begun. */
static bool may_fit(const struct tlog_pattern *pattern, uint64_t nanoseconds)
{
    double bytes = (double)bytes_of(pattern);
    return bytes / FASTEST * 2 * TLOG_LEAST_REPETITIONS < (double)nanoseconds &&
           (pattern->shortest < nanoseconds / 2 || bytes / SLOWEST < (double)nanoseconds / 2);
}

static void judge(struct tlog_pattern *pattern, bool cut_short, uint64_t nanoseconds)
{
    for (uint32_t i = 0; i < pattern->part_count && pattern->outcome == TLOG_REFERENCE_NOT_CHOSEN;
         i++)
        pattern->outcome = judge_transfer(&pattern->parts[i], cut_short && !pattern->blocking);
    if (pattern->outcome == TLOG_REFERENCE_NOT_CHOSEN && !may_fit(pattern, nanoseconds))
        pattern->outcome = TLOG_REFERENCE_NO_TIME;
}

static void choose(struct tlog_patterns *patterns, uint64_t nanoseconds, struct tlog_own_offer *own,
                   struct tlog_offer *head)
{
    uint32_t room = PARTS_OF_ALL_RANKS / tlog_run.facts.world_size;
    room = room < MOST_OFFERED_PARTS ? room : MOST_OFFERED_PARTS;
    for (int blocking = 0; blocking < 2; blocking++) {
        uint32_t most = blocking ? TLOG_MOST_OFFERED : TLOG_MOST_OFFERED / 2;
        for (uint32_t i = 0; i < patterns->count; i++) {
            struct tlog_pattern *pattern = patterns->all[i];
            if (pattern->blocking != blocking)
                continue;
            judge(pattern, patterns->cut_short, nanoseconds);
            if (pattern->outcome != TLOG_REFERENCE_NOT_CHOSEN || head->pattern_count == most ||
                head->part_count + pattern->part_count > room)
                continue;
            own->patterns[head->pattern_count++] = pattern;
            head->part_count += pattern->part_count;
        }
    }
}

static void describe_rank(struct tlog_offer *head)
{
    cpu_set_t cores;
    head->host = tlog_mix_bytes(0, tlog_run.facts.host, strlen(tlog_run.facts.host));
    head->core = (int16_t)sched_getcpu();
    head->threads = 1 + tlog_run.facts.progress_thread;
    static_assert(sizeof cores >= sizeof head->cores, "the offer holds no more than the set");
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        memcpy(head->cores, &cores, sizeof head->cores);
    else
        memset(head->cores, 0xff, sizeof head->cores);
}

static struct tlog_offered_part offer_part(const struct tlog_transfer *transfer)
{
    struct tlog_offered_part part = {
        .key = transfer->sent + transfer->received,
        .peer = transfer->peer,
        .tag = transfer->tag,
        .ordinal = transfer->ordinal,
        .kind = transfer->operation == TLOG_OP_SEND ? TLOG_OFFER_SEND : TLOG_OFFER_RECEIVE};
    if (transfer->group)
        tlog_offer_collective(transfer, &part);
    return part;
}

void tlog_make_offer(struct tlog_patterns *patterns, uint64_t nanoseconds,
                     struct tlog_own_offer *own)
{
    struct tlog_offer head = {0};
    describe_rank(&head);
    if (patterns)
        choose(patterns, nanoseconds, own, &head);
    own->size = sizeof head + head.pattern_count * sizeof(struct tlog_offered_pattern) +
                head.part_count * sizeof(struct tlog_offered_part);
    own->offer = malloc(own->size);
    if (!own->offer)
        return;
    *own->offer = head;
    struct tlog_offered_pattern *offered = (void *)(own->offer + 1);
    struct tlog_offered_part *parts = (void *)(offered + head.pattern_count);
    for (uint32_t p = 0, used = 0; p < head.pattern_count; p++) {
        const struct tlog_pattern *pattern = own->patterns[p];
        offered[p] = (struct tlog_offered_pattern){pattern->cost,
                                                   pattern->count,
                                                   bytes_of(pattern),
                                                   used,
                                                   (uint16_t)pattern->part_count,
                                                   !pattern->blocking};
        for (uint32_t i = 0; i < pattern->part_count; i++)
            parts[used++] = offer_part(&pattern->parts[i]);
    }
}
