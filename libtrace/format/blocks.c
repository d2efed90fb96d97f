/* The encoding of a block, in version 3.
 *
 * The checksum: A starts as the number of records plus an odd last word, and B as the bytes of
 * records in earlier blocks. Each pair of words is added to A as one 64-bit number, and then A to
 * B. The checksum is A xor B with its halves swapped.
 *
 * A block with four words for each record holds them as they are. Any other starts with the word
 * 0xc00. A record's key is its first four bytes, and most words tell how it differs from an earlier
 * record of the block with that key:
 *   bits 0-9    how many records back that one is
 *   bits 10-15  the step of `arg`, plus 31; 63: the next word holds the step
 *   bits 16-31  the step of bytes 8-15; 0xffff: a further, signed word holds it
 * For the kinds 1 to 3 and 7 to 15, that last step is from the latest such record outside a run.
 * For the others it is from the earlier record, plus 32,768.
 *
 * A word of 0 is followed by a whole record. Any other word with no distance starts a run, which
 * is for a loop. Bits 12-21 give the loop's length in records, bits 22-31 the groups of four words
 * that follow, and bits 10-11 what a group holds:
 *   1  four records: the steps of `arg` and of bytes 8-15 since the loop's last round, each in 16
 *      bits, plus 32,768
 *   2  eight records, the first four in the low halves. Each of a record's words is predicted as
 *      twice that of the last round, less that of the round before. 4 bits give the prediction
 *      less `arg`, plus 8, and 12 bits the prediction less bytes 8-11, plus 2,048.
 *
 * A packed block of version 1 or 2 starts with 0, and has these words:
 *   bits 0-7      bits 8-15         bits 16-31             followed by
 *   records back  arg's step + 128  step of bytes 8-15     if that is 0xffff, a word with the step
 *   0             0                 0                      the whole record
 *   0             0                 records back, a count  that many groups, as in a run of kind 1
 *   0             records back      a count                that many words of two records
 * In the last form the first record is in the low half, and each has 4 bits for the step of `arg`,
 * then 12 for that of bytes 8-15. */
#include "libtrace/format/blocks.h"

#include <string.h>

/* A word's low bits say how far back a record with the same key is. */
enum { DISTANCE_BITS = 10, FARTHEST = (1 << DISTANCE_BITS) - 1 };
/* With no distance, a word begins one of these. Older packed blocks begin with LITERAL. */
enum { LITERAL = 0, WIDE_RUN = 1 << 10, NARROW_RUN = 2 << 10, VERSION_3 = 3 << 10 };
enum { RUN_DISTANCE_SHIFT = 12, RUN_GROUPS_SHIFT = 22, MOST_GROUPS = 1023 };
enum { ARG_BIAS = 31, LONG_ARG = 63, TIME_BIAS = 0x8000, LONG_TIME = 0xffff };
enum { NARROW_ARG_BIAS = 8, NARROW_TIME_BIAS = 2048 };
enum { HOME_BITS = 10, SINGLES_BETWEEN_RUNS = 64 };

/* Any record: its first four bytes are its key, and `arg` is the upper half of `head`. */
struct halves {
    uint64_t head;
    uint64_t time;
} __attribute__((may_alias));

static_assert(sizeof(struct halves) == sizeof(struct tlog_record), "the same bytes");

typedef uint64_t wide_halves __attribute__((vector_size(16), aligned(4), may_alias));
typedef uint32_t four_words __attribute__((vector_size(16), aligned(4), may_alias));

typedef uint32_t whole_record __attribute__((vector_size(16), may_alias));
typedef float four_lanes __attribute__((vector_size(16)));

/* Two words of each vector. x86 does that in one instruction, but only for floats. */
#ifdef __clang__
#define PICK(one, other, ...)                                                                      \
    ((four_words)__builtin_shufflevector((four_lanes)(one), (four_lanes)(other), __VA_ARGS__))
#else
#define PICK(one, other, ...)                                                                      \
    ((four_words)__builtin_shuffle((four_lanes)(one), (four_lanes)(other),                         \
                                   (four_words){__VA_ARGS__}))
#endif

/* The kinds whose time follows closely on that of the last such record. */
static const bool is_timed[256] = {[1 ... 3] = true, [7 ... 15] = true};

struct packer {
    const struct halves *records;
    size_t count;
    size_t index;
    uint32_t *next;
    uint64_t clock;                  /* the latest time outside runs */
    uint16_t latest[1 << HOME_BITS]; /* the index of a record, by the hash of its key */
};

static uint16_t *latest_like(struct packer *packer, const struct halves *record)
{
    /* The low half is the golden ratio, which spreads the slots, in the key's upper half. */
    return &packer->latest[(uint32_t)record->head * UINT32_C(0x79b19e37) >> (32 - HOME_BITS)];
}

/* Returns the place after the record, which takes more than one word. */
__attribute__((noinline)) static uint32_t *pack_long(uint32_t *next, const struct halves *record,
                                                     size_t distance, uint64_t time_step)
{
    const struct halves *earlier = record - distance;
    if (distance - 1 >= FARTHEST || (uint32_t)record->head != (uint32_t)earlier->head ||
        (int64_t)time_step != (int32_t)time_step) {
        *next = LITERAL;
        memcpy(next + 1, record, sizeof *record);
        return next + 1 + TLOG_WORDS_PER_RECORD;
    }
    uint32_t arg_step = (uint32_t)((record->head - earlier->head) >> 32) + ARG_BIAS;
    *next++ = (uint32_t)(distance | (arg_step < LONG_ARG ? arg_step : LONG_ARG) << DISTANCE_BITS |
                         (time_step < LONG_TIME ? time_step : LONG_TIME) << 16);
    if (arg_step >= LONG_ARG)
        *next++ = arg_step;
    if (time_step >= LONG_TIME)
        *next++ = (uint32_t)time_step;
    return next;
}

/* Packs records in any order, most into a word each. Returns the longest distance that it has used:
 * that of a loop's rarest record is the loop's length. */
static size_t pack_singles(struct packer *packer, size_t end)
{
    uint32_t *next = packer->next;
    uint64_t clock = packer->clock;
    size_t longest = 0;
    const struct halves *records = packer->records;
    for (size_t index = packer->index; index < end; index++) {
        const struct halves *record = &records[index];
        uint16_t *latest = latest_like(packer, record);
        const struct halves *earlier = &records[*latest];
        size_t distance = index - *latest;
        *latest = (uint16_t)index;
        /* Turned round, the step of `arg` is small only if the keys are equal too. */
        uint64_t arg_step = record->head - earlier->head + ((uint64_t)ARG_BIAS << 32);
        arg_step = arg_step >> 32 | arg_step << 32;
        /* Without a branch, as the kinds are hard to predict. */
        uint64_t timed = -(uint64_t)is_timed[(uint8_t)record->head];
        uint64_t time_step =
            record->time - ((clock & timed) | ((earlier->time - TIME_BIAS) & ~timed));
        clock += time_step & timed;
        if (__builtin_expect(
                distance - 1 < FARTHEST && arg_step < LONG_ARG && time_step < LONG_TIME, 1)) {
            *next++ = (uint32_t)(distance | arg_step << DISTANCE_BITS | time_step << 16);
        } else {
            const uint32_t *word = next;
            next = pack_long(next, record, distance, time_step);
            distance = *word & FARTHEST;
        }
        longest = distance > longest ? distance : longest;
    }
    packer->next = next;
    packer->clock = clock;
    packer->index = end;
    return longest;
}

/* Takes the second and third words out of four records. */
static inline void split(const four_words records[4], four_words *args, four_words *times)
{
    four_words one = PICK(records[0], records[1], 1, 2, 5, 6);
    four_words other = PICK(records[2], records[3], 1, 2, 5, 6);
    *args = PICK(one, other, 0, 2, 4, 6);
    *times = PICK(one, other, 1, 3, 5, 7);
}

/* Packs eight records into four words, if each is close to what the loop's last two rounds
 * predict. */
static inline bool pack_narrow(uint32_t *words, const struct halves *records, size_t distance)
{
    four_words packed[2], others = {0}, too_large = {0};
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        four_words errors[4];
#pragma GCC unroll 4
        for (int index = 0; index < 4; index++) {
            const whole_record *now = (const whole_record *)&records[4 * half + index];
            errors[index] = *(now - distance) * 2 - *(now - 2 * distance) - *now;
            others |= errors[index];
        }
        four_words args, times;
        split(errors, &args, &times);
        args += NARROW_ARG_BIAS;
        times += NARROW_TIME_BIAS;
        too_large |= args >> 4 | times >> 12;
        packed[half] = args | times << 4;
    }
    wide_halves unfit = (wide_halves)(too_large | (others & (four_words){~0U, 0, 0, ~0U}));
    *(four_words *)words = packed[0] | packed[1] << 16;
    return (unfit[0] | unfit[1]) == 0;
}

/* Packs four records into four words, if each is within 15 bits of the loop's last round. */
static inline bool pack_wide(uint32_t *words, const struct halves *records, size_t distance)
{
    const four_words bias = {0, TIME_BIAS, TIME_BIAS, 0};
    const wide_halves *now = (const wide_halves *)records, *earlier = now - distance;
    four_words steps[4];
#pragma GCC unroll 4
    for (int index = 0; index < 4; index++)
        steps[index] = (four_words)(now[index] - earlier[index] + (wide_halves)bias);
    four_words args, times;
    split(steps, &args, &times);
    *(four_words *)words = args | times << 16;
    wide_halves any = (wide_halves)(steps[0] | steps[1] | steps[2] | steps[3]);
    return (any[0] & ~(UINT64_C(0xffff) << 32)) == 0 && any[1] <= 0xffff;
}

/* Packs up to `most` groups of four words, and returns whether any. */
static inline __attribute__((always_inline)) bool pack_run(struct packer *packer, uint32_t kind,
                                                           size_t distance, size_t most)
{
    const size_t size = kind == NARROW_RUN ? 8 : 4, room = (packer->count - packer->index) / size;
    const struct halves *records = &packer->records[packer->index];
    uint32_t *words = packer->next + 1, *next = words;
    for (const uint32_t *end = words + 4 * (most < room ? most : room);
         next < end && (kind == NARROW_RUN ? pack_narrow : pack_wide)(next, records, distance);
         next += 4)
        records += size;
    size_t groups = (size_t)(next - words) / 4;
    if (groups == 0)
        return false;
    *packer->next = (uint32_t)(kind | distance << RUN_DISTANCE_SHIFT | groups << RUN_GROUPS_SHIFT);
    packer->next = next;
    packer->index += groups * size;
    return true;
}

/* As long as the records repeat at that distance. */
static void pack_loop(struct packer *packer, size_t distance)
{
    const size_t start = packer->index;
    if (distance == 0 || start < 2 * distance ||
        (uintptr_t)packer->records % sizeof(whole_record) != 0)
        return;
    /* A wide run is short, so that a narrow one soon gets its next chance. */
    while (pack_run(packer, NARROW_RUN, distance, MOST_GROUPS) ||
           pack_run(packer, WIDE_RUN, distance, 16)) {
    }
    size_t index = packer->index - distance > start ? packer->index - distance : start;
    for (; index < packer->index; index++)
        *latest_like(packer, &packer->records[index]) = (uint16_t)index;
}

static uint32_t pack_words(uint32_t *words, const struct halves *records, size_t count)
{
    struct packer packer = {.records = records, .count = count, .next = words};
    *packer.next++ = VERSION_3;
    while (packer.index < count) {
        size_t end = packer.index + SINGLES_BETWEEN_RUNS;
        pack_loop(&packer, pack_singles(&packer, end < count ? end : count));
    }
    return (uint32_t)(packer.next - words);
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

struct unpacker {
    const uint32_t *next;
    const uint32_t *end;
    struct halves *records;
    uint32_t count;
    uint32_t most;
    uint64_t clock;
};

static void step_from(struct unpacker *unpacker, uint32_t distance, uint32_t arg_step,
                      uint64_t time_step)
{
    struct halves *record = &unpacker->records[unpacker->count++], earlier = *(record - distance);
    record->head = earlier.head + ((uint64_t)arg_step << 32);
    record->time = earlier.time + time_step;
}

/* These return false if the words end early, or cannot be right. */
static bool unpack_literal(struct unpacker *unpacker)
{
    if (unpacker->end - unpacker->next < TLOG_WORDS_PER_RECORD)
        return false;
    struct halves *record = &unpacker->records[unpacker->count++];
    memcpy(record, unpacker->next, sizeof *record);
    unpacker->next += TLOG_WORDS_PER_RECORD;
    if (is_timed[(uint8_t)record->head])
        unpacker->clock = record->time;
    return true;
}

static inline bool unpack_wide(struct unpacker *unpacker, uint32_t distance, uint32_t groups)
{
    if (distance == 0 || distance > unpacker->count ||
        4 * groups > unpacker->most - unpacker->count)
        return false;
    for (uint32_t left = 4 * groups; left > 0 && unpacker->next < unpacker->end; left--) {
        uint32_t word = *unpacker->next++;
        step_from(unpacker, distance, (word & 0xffff) - TIME_BIAS,
                  (uint64_t)(word >> 16) - TIME_BIAS);
    }
    return true;
}

static bool unpack_narrow(struct unpacker *unpacker, uint32_t distance, uint32_t groups)
{
    if (distance == 0 || 2 * distance > unpacker->count ||
        8 * groups > unpacker->most - unpacker->count)
        return false;
    for (; groups > 0 && unpacker->end - unpacker->next >= 4; groups--, unpacker->next += 4) {
#pragma GCC unroll 8
        for (int index = 0; index < 8; index++) {
            uint32_t half = unpacker->next[index % 4] >> 16 * (index / 4);
            four_words *record = (four_words *)&unpacker->records[unpacker->count++];
            *record = *(record - distance) * 2 - *(record - 2 * (size_t)distance) -
                      (four_words){0, half & 15, half >> 4 & 4095, 0} +
                      (four_words){0, NARROW_ARG_BIAS, NARROW_TIME_BIAS, 0};
        }
    }
    return groups == 0;
}

static bool unpack_single(struct unpacker *unpacker, uint32_t word)
{
    uint32_t distance = word & FARTHEST, arg_step = (word & 0xffff) >> DISTANCE_BITS;
    uint64_t time_step = word >> 16;
    if (distance > unpacker->count ||
        unpacker->end - unpacker->next < (arg_step == LONG_ARG) + (time_step == LONG_TIME))
        return false;
    if (arg_step == LONG_ARG)
        arg_step = *unpacker->next++;
    if (time_step == LONG_TIME)
        time_step = (uint64_t)(int32_t)*unpacker->next++;
    struct halves *record = &unpacker->records[unpacker->count];
    step_from(unpacker, distance, arg_step - ARG_BIAS, time_step - TIME_BIAS);
    if (is_timed[(uint8_t)record->head])
        record->time = unpacker->clock += time_step;
    return true;
}

static bool unpack_word(struct unpacker *unpacker, uint32_t word)
{
    if (word & FARTHEST)
        return unpack_single(unpacker, word);
    uint32_t distance = word >> RUN_DISTANCE_SHIFT & FARTHEST, groups = word >> RUN_GROUPS_SHIFT;
    switch (word % (1U << RUN_DISTANCE_SHIFT)) {
    case WIDE_RUN:
        return unpack_wide(unpacker, distance, groups);
    case NARROW_RUN:
        return unpack_narrow(unpacker, distance, groups);
    default:
        return word == LITERAL && unpack_literal(unpacker);
    }
}

static bool unpack_word_of_version_2(struct unpacker *unpacker, uint32_t word)
{
    uint32_t low = word & 0xff, middle = word >> 8 & 0xff, high = word >> 16;
    if (word == LITERAL)
        return unpack_literal(unpacker);
    if (low == 0 && middle == 0)
        return unpack_wide(unpacker, high & 0xff, high >> 8);
    if (low == 0) {
        if (middle > unpacker->count || high > (unpacker->most - unpacker->count) / 2)
            return false;
        for (; high > 0 && unpacker->next < unpacker->end; high--) {
            word = *unpacker->next++;
            step_from(unpacker, middle, word & 15, word >> 4 & 4095);
            step_from(unpacker, middle, word >> 16 & 15, word >> 20);
        }
        return true;
    }
    if (low > unpacker->count || (high == LONG_TIME && unpacker->next == unpacker->end))
        return false;
    step_from(unpacker, low, middle - 128, high == LONG_TIME ? *unpacker->next++ : high);
    return true;
}

__attribute__((flatten)) uint32_t tlog_log_block_unpack(const struct tlog_log_block *block,
                                                        uint32_t words, struct tlog_record *records)
{
    const uint32_t most = block->header.records;
    if (block->header.words == most * TLOG_WORDS_PER_RECORD) {
        memcpy(records, block->words, words / TLOG_WORDS_PER_RECORD * sizeof *records);
        return words / TLOG_WORDS_PER_RECORD;
    }
    bool is_version_3 = words > 0 && block->words[0] == VERSION_3;
    struct unpacker unpacker = {.next = block->words + is_version_3,
                                .end = block->words + words,
                                .records = (struct halves *)records,
                                .most = most};
    for (bool is_sound = true; is_sound && unpacker.count < most && unpacker.next < unpacker.end;) {
        uint32_t word = *unpacker.next++;
        is_sound =
            is_version_3 ? unpack_word(&unpacker, word) : unpack_word_of_version_2(&unpacker, word);
    }
    return unpacker.count;
}
