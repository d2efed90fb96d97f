/* Hashes that give the same value in every process. */
#ifndef TLOG_FORMAT_HASH_H
#define TLOG_FORMAT_HASH_H

#include <stddef.h>
#include <stdint.h>

#define TLOG_HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t tlog_hash(uint64_t seed, uint64_t value)
{
    uint64_t mixed = (seed + 1) * TLOG_HASH_MULTIPLIER;
    mixed = (mixed ^ (mixed >> 29) ^ value) * TLOG_HASH_MULTIPLIER;
    return mixed ^ (mixed >> 32);
}

/* A key's first index in a table of 2^bits entries. It uses the key's low half, and takes two
 * instructions. */
static inline size_t tlog_hash_index(uint64_t key, int bits)
{
    return (uint32_t)key * (uint32_t)(TLOG_HASH_MULTIPLIER >> 32) >> (32 - bits);
}

static inline uint64_t tlog_hash_bytes(uint64_t seed, const void *data, size_t size)
{
    for (size_t index = 0; index < size; index++)
        seed = tlog_hash(seed, ((const unsigned char *)data)[index]);
    return seed;
}

#endif
