/* The least that an event can cost: a counter read and a 16-byte store. */
#pragma once

#include <stdint.h>

enum { STAMPS = 4096 };

struct stamps {
    volatile struct {
        uint64_t what;
        uint64_t when;
    } ring[STAMPS];
    unsigned cursor;
};

static inline void stamp_in(struct stamps *stamps)
{
    uint64_t ticks;
#if defined(__x86_64__)
    ticks = __builtin_ia32_rdtsc();
#else
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
    unsigned place = stamps->cursor++ % STAMPS;
    stamps->ring[place].what = place;
    stamps->ring[place].when = ticks;
}
