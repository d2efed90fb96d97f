#include "libtrace/format/blocks.h"

#include <string.h>

enum { HOMES = 256, FARTHEST = 255, LITERAL = 0, LONG_STEP = 0xffff, SIGNED_STEP = 0x8000 };

/* Any record: its first four bytes are its key, and `arg` is the upper half of `head`. */
struct halves {
    uint64_t head;
    uint64_t time;
} __attribute__((may_alias));

static_assert(sizeof(struct halves) == sizeof(struct tlog_record), "the same bytes");

/* The step of `arg` plus 128, which is below 256 only if the keys are equal too. */
static uint64_t head_step(const struct halves *record, const struct halves *earlier)
{
    uint64_t step = record->head - earlier->head + (UINT64_C(128) << 32);
    return step >> 32 | step << 32;
}

typedef uint64_t wide_halves __attribute__((vector_size(16), aligned(4), may_alias));
typedef uint32_t four_words __attribute__((vector_size(16), aligned(4), may_alias));

/* Packs four records at a time while each takes a word or half of one, and returns how many. */
static size_t pack_fours(uint32_t **words, const struct halves *records, size_t count,
                         size_t distance)
{
    const four_words bias = {0, 128, 0, 0};
    uint32_t *next = *words;
    uint32_t *run = NULL;
    size_t done = 0;
    for (; done + 4 <= count; done += 4) {
        const wide_halves *now = (const wide_halves *)records + done;
        const wide_halves *earlier = now - distance;
        four_words steps[4];
#pragma GCC unroll 4
        for (int index = 0; index < 4; index++)
            steps[index] = (four_words)(now[index] - earlier[index]);
        four_words args = {steps[0][1], steps[1][1], steps[2][1], steps[3][1]};
        four_words times = {steps[0][2], steps[1][2], steps[2][2], steps[3][2]};
        wide_halves any = (wide_halves)(steps[0] | steps[1] | steps[2] | steps[3]);
        if ((any[0] & ~(UINT64_C(15) << 32)) == 0 && any[1] < 4096) {
            if (!run) {
                run = next++;
                *run = (uint32_t)distance << 8;
            }
            *run += 2 << 16;
            wide_halves halves = (wide_halves)(args | times << 4);
            halves |= halves >> 16;
            *next++ = (uint32_t)halves[0];
            *next++ = (uint32_t)halves[1];
            continue;
        }
        any = (wide_halves)((steps[0] + bias) | (steps[1] + bias) | (steps[2] + bias) |
                            (steps[3] + bias));
        if ((any[0] & ~(UINT64_C(255) << 32)) != 0 || any[1] >= LONG_STEP)
            break;
        *(four_words *)next = (uint32_t)distance | (args + 128) << 8 | times << 16;
        next += 4;
        run = NULL;
    }
    *words = next;
    return done;
}

/* Packs records that differ by other steps of up to 15 bits either way, as changing tags and sizes
 * do, into a word each. Returns how many. */
static size_t pack_signed_steps(uint32_t **words, const struct halves *records, size_t count,
                                size_t distance)
{
    const four_words bias = {0, SIGNED_STEP, SIGNED_STEP, 0};
    uint32_t *next = *words + 1;
    size_t done = 0;
    for (; done + 4 <= count && done < 4 * 255; done += 4) {
        const wide_halves *now = (const wide_halves *)records + done;
        const wide_halves *earlier = now - distance;
        four_words steps[4];
#pragma GCC unroll 4
        for (int index = 0; index < 4; index++)
            steps[index] = (four_words)(now[index] - earlier[index] + (wide_halves)bias);
        wide_halves any = (wide_halves)(steps[0] | steps[1] | steps[2] | steps[3]);
        if ((any[0] & ~(UINT64_C(0xffff) << 32)) != 0 || any[1] > 0xffff)
            break;
        four_words args = {steps[0][1], steps[1][1], steps[2][1], steps[3][1]};
        four_words times = {steps[0][2], steps[1][2], steps[2][2], steps[3][2]};
        *(four_words *)next = args | times << 16;
        next += 4;
    }
    if (done > 0) {
        **words = (uint32_t)(distance << 16 | done / 4 << 24);
        *words = next;
    }
    return done;
}

/* A loop repeats its records at one distance, so the table is needed only when that fails. */
static uint32_t pack_words(uint32_t *words, const struct halves *records, size_t count)
{
    uint16_t last_miss[HOMES] = {0};
    uint32_t *next = words;
    size_t distance = 0;
    for (size_t index = 0; index < count; index++) {
        for (; distance > 0 && index < count; index++) {
            index += pack_fours(&next, &records[index], count - index - 1, distance);
            uint64_t arg_step = head_step(&records[index], &records[index - distance]);
            uint64_t time_step = records[index].time - records[index - distance].time;
            if (arg_step > 255 || time_step > UINT32_MAX)
                break;
            uint32_t word = (uint32_t)(distance | arg_step << 8);
            if (__builtin_expect(time_step < LONG_STEP, 1)) {
                *next++ = word | (uint32_t)time_step << 16;
            } else {
                *next++ = word | (uint32_t)LONG_STEP << 16;
                *next++ = (uint32_t)time_step;
            }
        }
        if (index == count)
            break;
        const struct halves *record = &records[index];
        uint16_t *miss = &last_miss[(uint32_t)record->head * UINT32_C(0x9e3779b1) >> 24];
        size_t other = index - *miss;
        *miss = (uint16_t)index;
        bool is_near = other > 0 && other <= FARTHEST;
        if (is_near && head_step(record, record - other) <= 255 &&
            record->time - (record - other)->time <= UINT32_MAX) {
            distance = other;
            index--; /* again, at that distance */
            continue;
        }
        size_t done = distance > 0 ? pack_signed_steps(&next, record, count - index, distance) : 0;
        if (done > 0) {
            index += done - 1;
        } else {
            /* With no small step to go by, the next record tries the distance to a like one. */
            distance = is_near ? other : distance;
            *next++ = LITERAL;
            memcpy(next, record, sizeof *record);
            next += TLOG_WORDS_PER_RECORD;
        }
    }
    return (uint32_t)(next - words);
}

static size_t seal(struct tlog_log_block *block, uint32_t count, uint32_t words, uint64_t position)
{
    block->header.records = count;
    block->header.words = words;
    block->header.checksum = tlog_log_block_checksum(block, position);
    return sizeof *block + words * sizeof *block->words;
}

size_t tlog_log_block_copy(struct tlog_log_block *block, const struct tlog_record *records,
                           uint32_t count, uint64_t position)
{
    memcpy(block->words, records, count * sizeof *records);
    return seal(block, count, count * TLOG_WORDS_PER_RECORD, position);
}

size_t tlog_log_block_pack(struct tlog_log_block *block, const struct tlog_record *records,
                           uint32_t count, uint64_t position)
{
    uint32_t words = pack_words(block->words, (const struct halves *)records, count);
    return words < count * TLOG_WORDS_PER_RECORD
               ? seal(block, count, words, position)
               : tlog_log_block_copy(block, records, count, position);
}

bool tlog_log_block_header_is_sound(const struct tlog_log_block_header *header)
{
    return header->records > 0 && header->records <= TLOG_BLOCK_RECORDS &&
           header->words >= header->records / 2 &&
           header->words <= header->records * TLOG_WORDS_PER_RECORD;
}

/* Fletcher's sums, of two words at a time. The position tells a block in the wrong place. */
uint64_t tlog_log_block_checksum(const struct tlog_log_block *block, uint64_t position)
{
    size_t words = block->header.words;
    uint64_t sum = (uint64_t)block->header.records + (words % 2 ? block->words[words - 1] : 0);
    uint64_t sum_of_sums = position;
#pragma GCC unroll 8
    for (size_t index = 0; index < words / 2; index++) {
        uint64_t pair;
        memcpy(&pair, &block->words[2 * index], sizeof pair);
        sum += pair;
        sum_of_sums += sum;
    }
    return sum ^ (sum_of_sums << 32 | sum_of_sums >> 32);
}

static void step_from(struct halves *record, uint32_t distance, uint32_t arg_step,
                      uint64_t time_step)
{
    struct halves earlier = *(record - distance);
    record->head = earlier.head + ((uint64_t)arg_step << 32);
    record->time = earlier.time + time_step;
}

uint32_t tlog_log_block_unpack(const struct tlog_log_block *block, uint32_t words,
                               struct tlog_record *records)
{
    const uint32_t most = block->header.records;
    if (block->header.words == most * TLOG_WORDS_PER_RECORD) {
        memcpy(records, block->words, words / TLOG_WORDS_PER_RECORD * sizeof *records);
        return words / TLOG_WORDS_PER_RECORD;
    }
    struct halves *unpacked = (struct halves *)records;
    const uint32_t *next = block->words;
    const uint32_t *end = next + words;
    uint32_t count = 0;
    while (count < most && next < end) {
        uint32_t word = *next++;
        uint32_t low = word & 0xff, middle = word >> 8 & 0xff, high = word >> 16;
        if (word == LITERAL) {
            if (end - next < TLOG_WORDS_PER_RECORD)
                break;
            memcpy(&unpacked[count++], next, sizeof *unpacked);
            next += TLOG_WORDS_PER_RECORD;
        } else if (low == 0 && middle == 0) {
            uint32_t distance = high & 0xff, steps = 4 * (high >> 8);
            if (distance == 0 || distance > count || steps > most - count)
                break;
            for (; steps > 0 && next < end; steps--, next++)
                step_from(&unpacked[count++], distance, (*next & 0xffff) - SIGNED_STEP,
                          (uint64_t)(*next >> 16) - SIGNED_STEP);
        } else if (low == 0) {
            if (middle > count || high > (most - count) / 2)
                break;
            for (; high > 0 && next < end; high--, next++) {
                step_from(&unpacked[count++], middle, *next & 15, *next >> 4 & 4095);
                step_from(&unpacked[count++], middle, *next >> 16 & 15, *next >> 20);
            }
        } else {
            if (low > count || (high == LONG_STEP && next == end))
                break;
            step_from(&unpacked[count++], low, middle - 128, high == LONG_STEP ? *next++ : high);
        }
    }
    return count;
}
