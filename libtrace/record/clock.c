#include "libtrace/record/clock.h"

#include "libtrace/format/hash.h"
#include "libtrace/record/host.h"

#include <string.h>
#include <time.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

bool tlog_clock_is_counter;

uint64_t tlog_clock_monotonic(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void finish_instructions(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#endif
}

uint64_t tlog_now_exactly(void)
{
    finish_instructions();
    uint64_t ticks = tlog_now();
    finish_instructions();
    return ticks;
}

static bool counter_is_invariant(void)
{
#if defined(__x86_64__)
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && (edx & 1U << 8);
#elif defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

/* The kernel stops offering the cycle counter once it has seen it differ between cores. */
static bool kernel_trusts_counter(void)
{
    char sources[256];
    if (!tlog_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                        sources, sizeof sources))
        return true;
    return strstr(sources, "tsc") || strstr(sources, "arch_sys_counter");
}

bool tlog_clock_choose(enum tlog_clock_choice choice)
{
    tlog_clock_is_counter = choice != TLOG_CHOOSE_MONOTONIC && counter_is_invariant() &&
                            (choice == TLOG_CHOOSE_COUNTER || kernel_trusts_counter());
    return tlog_clock_is_counter || choice != TLOG_CHOOSE_COUNTER;
}

struct tlog_clock_pair tlog_clock_pair(void)
{
    if (!tlog_clock_is_counter) {
        uint64_t now = tlog_clock_monotonic();
        return (struct tlog_clock_pair){now, now};
    }
    /* The quickest of a few tries is the least likely to have been interrupted. */
    struct tlog_clock_pair best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = tlog_now_exactly();
        uint64_t nanoseconds = tlog_clock_monotonic();
        uint64_t width = tlog_now_exactly() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct tlog_clock_pair){before + width / 2, nanoseconds};
        }
    }
    return best;
}

uint64_t tlog_clock_domain(void)
{
    char text[256];
    if (!tlog_read_text("/proc/sys/kernel/random/boot_id", text, sizeof text))
        tlog_host_name(text, sizeof text);
    uint64_t domain = tlog_hash_bytes(tlog_clock_is_counter, text, strlen(text));
    if (!tlog_clock_is_counter && tlog_read_text("/proc/self/timens_offsets", text, sizeof text))
        domain = tlog_hash_bytes(domain, text, strlen(text));
    return domain;
}
