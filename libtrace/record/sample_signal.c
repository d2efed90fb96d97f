#include "libtrace/record/sample_signal.h"

#include "libtrace/format/hash.h"
#include "libtrace/record/clock.h"
#include "libtrace/record/folder.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { SAMPLE_SIGNAL = __SIGRTMIN + 1 };

struct kernel_action {
    void (*handler)(int number, siginfo_t *info, void *context);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct kernel_action of_glibc;
static tlog_timer_handler *on_timer;

/* A distribution may have added it to an older kernel. */
static bool is_configured(const char *release)
{
    char path[PATH_MAX], line[128];
    tlog_path(path, "/boot/config-%s", release);
    FILE *file = fopen(path, "re");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strcmp(line, "CONFIG_POSIX_CPU_TIMERS_TASK_WORK=y\n") == 0;
    if (file)
        fclose(file);
    return found;
}

/* From these versions on, a kernel cannot be built without CONFIG_POSIX_CPU_TIMERS_TASK_WORK. */
bool tlog_timers_are_harmless(void)
{
#if defined(__x86_64__)
    const char *first = "5.10";
#else
    const char *first = "5.16";
#endif
    struct utsname system;
    return uname(&system) == 0 &&
           (strverscmp(system.release, first) >= 0 || is_configured(system.release));
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TIMER)
        on_timer(info->si_value.sival_ptr, 1 + (uint32_t)info->si_overrun, context);
    else
        of_glibc.handler(number, info, context);
}

bool tlog_sample_signal_take(tlog_timer_handler *handler)
{
    if (SIGRTMIN <= SAMPLE_SIGNAL ||
        syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, NULL, &of_glibc, sizeof of_glibc.mask) != 0 ||
        !(of_glibc.flags & SA_SIGINFO) || (uintptr_t)of_glibc.handler <= (uintptr_t)SIG_IGN)
        return false;
    on_timer = handler;
    /* With all signals blocked, no handler of the program's can jump out of ours. */
    const struct kernel_action ours = {on_signal, of_glibc.flags | SA_ONSTACK | SA_RESTART,
                                       of_glibc.restorer, UINT64_MAX};
    return syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &ours, NULL, sizeof ours.mask) == 0;
}

static struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
}

int tlog_timer_start(pid_t thread, uint64_t period_ns, void *owner)
{
    struct sigevent event = {.sigev_value.sival_ptr = owner,
                             .sigev_signo = SAMPLE_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = thread};
    int timer = -1;
    if (syscall(SYS_timer_create, tlog_cpu_clock_of(thread), &event, &timer) != 0)
        return -1;
    /* At random, or threads that are shorter than a period would never be sampled. */
    uint64_t first = 1 + tlog_hash((uint64_t)thread, tlog_now()) % period_ns;
    const struct itimerspec times = {timespec_of(period_ns), timespec_of(first)};
    if (syscall(SYS_timer_settime, timer, 0, &times, NULL) == 0)
        return timer;
    tlog_timer_delete(timer);
    return -1;
}

void tlog_timer_disarm(int timer)
{
    if (timer >= 0)
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){0}, NULL);
}

void tlog_timer_delete(int timer)
{
    if (timer >= 0)
        syscall(SYS_timer_delete, timer);
}
