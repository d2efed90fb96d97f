#include "libtrace/record/core_readings.h"

#include "libtrace/record/host.h"
#include "libtrace/record/sample_log.h"
#include "libtrace/record/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum {
    READING_GAP_NS = 900 * 1000,
    /* A shorter time off the CPU is carried over to the next reading. */
    LEAST_LOSS_NS = 100 * 1000,
    /* Readings are merged beyond one in RECORD_GAP_NS, until they add up to MOST_HELD_NS. */
    RECORD_GAP_NS = 10 * 1000 * 1000,
    RECORD_BURST = 200,
    MOST_HELD_NS = 3 * 1000 * 1000,
};

static uint64_t ticks_in(uint64_t nanoseconds)
{
    return (uint64_t)((double)nanoseconds * tlog_run.ticks_per_ns);
}

static uint64_t nanoseconds_of(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* A thread is often preempted as it returns from reading its CPU clock. At a call's entry that
 * counts as before the call, and at its end as after it. The scheduler's clock is not slewed. */
static uint64_t read_off_core(bool in_call)
{
    uint64_t wall = in_call ? nanoseconds_of(CLOCK_MONOTONIC_RAW) : 0;
    uint64_t running = nanoseconds_of(CLOCK_THREAD_CPUTIME_ID);
    return (in_call ? wall : nanoseconds_of(CLOCK_MONOTONIC_RAW)) - running;
}

/* The time that the thread has waited for a core. False if the kernel does not count it. */
static bool read_run_queue(uint64_t *nanoseconds)
{
    char text[96], *rest = NULL;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    tlog_read_text("/proc/thread-self/schedstat", text, sizeof text);
    pthread_setcancelstate(cancel_state, NULL);
    strtoull(text, &rest, 10);
    *nanoseconds = strtoull(rest, &rest, 10);
    return strtoull(rest, NULL, 10) > 0; /* the times that it got one */
}

static void count_switches(struct tlog_core_account *account)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    account->sleeps = (uint64_t)usage.ru_nvcsw;
    account->preemptions = (uint64_t)usage.ru_nivcsw;
}

static void write_held(struct tlog_sample_log *log)
{
    struct tlog_core_account *account = &log->core;
    if (!account->held.since || !tlog_sample_log_try_lock(log))
        return;
    tlog_ring_define(
        &log->ring,
        (struct tlog_record){.kind = TLOG_RECORD_CORE_READING, .time = account->held_until},
        &account->held, sizeof account->held, NULL, 0);
    tlog_sample_log_unlock(log);
    account->held = (struct tlog_core_reading){0};
    if (account->paid_until < account->held_until)
        account->paid_until = account->held_until;
    account->paid_until += ticks_in(RECORD_GAP_NS);
}

static bool may_write(const struct tlog_core_account *account, uint64_t now)
{
    const struct tlog_core_reading *held = &account->held;
    return held->preempted[0] + held->preempted[1] + held->blocked[0] + held->blocked[1] >=
               MOST_HELD_NS ||
           now - held->since >= ticks_in(RECORD_GAP_NS) ||
           account->paid_until <= now + RECORD_BURST * ticks_in(RECORD_GAP_NS);
}

/* A first reading of zeros tells readers that this thread's time off the CPU is measured. */
static bool begin(struct tlog_sample_log *log, uint64_t now)
{
    struct tlog_core_account *account = &log->core;
    write_held(log);
    account->has_begun = read_run_queue(&account->run_queue);
    count_switches(account);
    account->off_core = read_off_core(false);
    account->read_at = now;
    if (account->has_begun && !account->held.since) {
        account->held.since = account->held_until = now;
        write_held(log);
    }
    return account->has_begun;
}

/* Time stolen by a hypervisor is in no run queue, so it can be seen only if the thread did not
 * sleep. */
static void hold_loss(struct tlog_core_account *account, uint64_t lost, uint64_t now, bool in_call)
{
    uint64_t sleeps = account->sleeps, preemptions = account->preemptions;
    count_switches(account);
    /* Without a context switch it waited in no run queue, so the slow read of schedstat is
     * skipped. */
    bool has_switched = sleeps != account->sleeps || preemptions != account->preemptions;
    uint64_t run_queue = 0;
    if (!has_switched || !read_run_queue(&run_queue) || run_queue < account->run_queue)
        run_queue = account->run_queue;
    uint64_t preempted = sleeps == account->sleeps ? lost : run_queue - account->run_queue;
    preempted = preempted < lost ? preempted : lost;
    /* What is left is a preemption since `lost` was read. */
    account->run_queue += preempted;
    if (account->run_queue > run_queue)
        account->run_queue = run_queue;
    account->off_core += lost;

    if (!account->held.since)
        account->held.since = account->read_at;
    account->held_until = now;
    account->held.preempted[in_call] += (float)preempted;
    account->held.blocked[in_call] += (float)(lost - preempted);
}

static void take_reading(struct tlog_sample_log *log, uint64_t now, bool in_call)
{
    struct tlog_core_account *account = &log->core;
    int64_t lost = (int64_t)(read_off_core(in_call) - account->off_core);
    if (!in_call)
        now = tlog_now();
    if (now < account->read_at)
        now = account->read_at;
    if (account->held.since && may_write(account, now))
        write_held(log);
    if (lost >= LEAST_LOSS_NS) {
        hold_loss(account, (uint64_t)lost, now, in_call);
        if (may_write(account, now))
            write_held(log);
    } else if (lost <= -LEAST_LOSS_NS) {
        /* The two clocks run at slightly different rates. */
        account->off_core += (uint64_t)lost;
    }
    account->read_at = now;
}

TLOG_COLD uint64_t tlog_core_read(struct tlog_thread *thread, uint64_t now, bool in_call)
{
    struct tlog_sample_log *log = thread->samples;
    if (!log)
        return UINT64_MAX;
    int saved_errno = errno;
    thread->ring.own_steps++;
    uint64_t gap = ticks_in(READING_GAP_NS);
    if (log->core.has_begun &&
        log->core.read_at >= __atomic_load_n(&tlog_run.resumed, __ATOMIC_ACQUIRE))
        take_reading(log, now, in_call);
    else if (!begin(log, now))
        gap = ticks_in(1000 * (uint64_t)READING_GAP_NS);
    thread->ring.own_steps--;
    errno = saved_errno;
    return log->core.read_at + gap;
}

void tlog_core_read_last(struct tlog_thread *thread)
{
    struct tlog_sample_log *log = thread->samples;
    if (!log || !log->core.has_begun)
        return;
    if (tlog_run_state() == TLOG_RECORDING)
        tlog_core_read(thread, tlog_now(), false);
    write_held(log);
    log->core.has_begun = false;
}
