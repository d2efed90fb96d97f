/* The recorder's clock: the cycle counter where it is sound, else CLOCK_MONOTONIC. */
#ifndef TLOG_RECORD_CLOCK_H
#define TLOG_RECORD_CLOCK_H

#include "libtrace/format/files.h"
#include "libtrace/format/hints.h"
#include "libtrace/record/settings.h"

extern TLOG_HIDDEN bool tlog_clock_is_counter;

uint64_t tlog_clock_monotonic(void);

/* Only if tlog_clock_is_counter. */
TLOG_INLINE uint64_t tlog_counter(void)
{
    uint64_t ticks = 0;
#if defined(__x86_64__)
    ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
    return ticks;
}

TLOG_INLINE uint64_t tlog_now(void)
{
    return TLOG_LIKELY(tlog_clock_is_counter) ? tlog_counter() : tlog_clock_monotonic();
}

/* Slower, but not moved past the instructions around it. */
uint64_t tlog_now_exactly(void);

/* Returns false if the counter was asked for and there is no sound one. */
bool tlog_clock_choose(enum tlog_clock_choice choice);
struct tlog_clock_pair tlog_clock_pair(void);
uint64_t tlog_clock_domain(void);

#endif
