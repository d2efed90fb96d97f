/* The recorder's clock: the cycle counter where it is sound, else CLOCK_MONOTONIC. */
#ifndef TLOG_RECORD_CLOCK_H
#define TLOG_RECORD_CLOCK_H

#include "libtrace/format/files.h"
#include "libtrace/record/hints.h"
#include "libtrace/record/settings.h"

extern TLOG_HIDDEN bool tlog_clock_is_counter;

uint64_t tlog_clock_monotonic(void);

TLOG_INLINE uint64_t tlog_now(void)
{
#if defined(__x86_64__)
    if (TLOG_LIKELY(tlog_clock_is_counter))
        return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    if (TLOG_LIKELY(tlog_clock_is_counter)) {
        uint64_t ticks;
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
    }
#endif
    return tlog_clock_monotonic();
}

/* Slower, but not moved past the instructions around it. */
uint64_t tlog_now_exactly(void);

/* Returns false if the counter was asked for and there is no sound one. */
bool tlog_clock_choose(enum tlog_clock_choice choice);
struct tlog_clock_pair tlog_clock_pair(void);
uint64_t tlog_clock_domain(void);

#endif
