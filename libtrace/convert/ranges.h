/* Finds which of many address ranges holds an address. */
#ifndef TLOG_CONVERT_RANGES_H
#define TLOG_CONVERT_RANGES_H

#include "libtrace/convert/bytes.h"

#include <stdlib.h>

/* A `struct bytes` holds a list of these. */
struct range {
    uint64_t start;
    uint64_t end;
    uint32_t item;
    uint32_t preference; /* among ranges with the same start, the highest wins */
};

static inline void ranges_add(struct bytes *ranges, struct range range)
{
    /* The linker leaves the ranges of code that it dropped at address 0 or 1. */
    if (range.start > 1 && range.start < range.end)
        bytes_add(ranges, &range, sizeof range);
}

static inline int ranges_compare(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->preference != b->preference)
        return a->preference < b->preference ? -1 : 1;
    return (a->item < b->item) - (a->item > b->item);
}

static inline void ranges_sort(struct bytes *ranges)
{
    if (ranges->size)
        qsort(ranges->data, ranges->size / sizeof(struct range), sizeof(struct range),
              ranges_compare);
}

/* NULL if there is none. */
static inline const struct range *ranges_find(const struct bytes *sorted, uint64_t address)
{
    const struct range *ranges = (const struct range *)sorted->data;
    size_t low = 0, high = sorted->size / sizeof *ranges;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < ranges[low - 1].end ? &ranges[low - 1] : NULL;
}

#endif
