/* This thread must never take the loader's lock, which a child that is forked meanwhile would find
 * taken for good. */
#include "libtrace/record/watcher.h"

#include "libtrace/record/host.h"
#include "libtrace/record/sample_signal.h"
#include "libtrace/record/sampled_stacks.h"
#include "libtrace/record/sampler.h"
#include "libtrace/record/thread.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PERIOD_NS = 100 * 1000 * 1000, MOST_OTHER_LOGS = 1024, ROUNDS_PER_MEMORY_READING = 10 };
enum { ASK_FOR_LOGS = 1, ASK_TO_STOP = 2 };

static pthread_t watcher;
static pid_t process; /* in which it runs, or 0 */
static uint32_t requests;
static uint32_t other_logs;

static void ask(uint32_t request)
{
    if (!(__atomic_fetch_or(&requests, request, __ATOMIC_SEQ_CST) & request))
        syscall(SYS_futex, &requests, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void tlog_watcher_ask_for_logs(void)
{
    ask(ASK_FOR_LOGS);
}

/* At least one, as the thread that asked may have ended, and others like it may follow. */
static void open_wanted_logs(void)
{
    int wanted = 0, vacant = 0;
    for (struct tlog_sampled_thread *thread = tlog_sampled_threads(); thread; thread = thread->next)
        wanted += __atomic_load_n(&thread->wants_log, __ATOMIC_RELAXED);
    for (struct tlog_sample_log *log = tlog_sample_logs(); log; log = log->next)
        vacant += __atomic_load_n(&log->is_vacant, __ATOMIC_RELAXED);
    for (; (vacant < wanted || vacant == 0) && other_logs < MOST_OTHER_LOGS; vacant++)
        other_logs = tlog_sample_log_open(TLOG_SAMPLE_LOG | TLOG_OTHER_THREAD | other_logs)
                         ? other_logs + 1
                         : MOST_OTHER_LOGS;
}

static uint64_t cpu_time_of(pid_t id)
{
    struct timespec time = {0};
    clock_gettime(tlog_cpu_clock_of(id), &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* The file ends in the stack pointer and the instruction, unless the thread is running. */
static bool find_blocked(pid_t id, uint64_t *instruction, uint64_t *stack_pointer)
{
    char path[64], text[256];
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", (int)id);
    tlog_read_text(path, text, sizeof text);
    *instruction = *stack_pointer = 0;
    for (char *word = strchr(text, ' '); word; word = strchr(word + 1, ' ')) {
        *stack_pointer = *instruction;
        *instruction = strtoull(word, NULL, 16);
    }
    return *instruction && *stack_pointer;
}

/* Once for each time that a thread stays blocked outside MPI, so that a hang has a stack. A signal
 * would cut its system call short. OpenMP's workers sleep between all regions. */
static void sample_if_blocked(struct tlog_sampled_thread *thread)
{
    pid_t id = __atomic_load_n(&thread->id, __ATOMIC_ACQUIRE);
    struct tlog_thread *recorder = __atomic_load_n(&thread->recorder, __ATOMIC_ACQUIRE);
    if (!id || !recorder || !recorder->samples || !recorder->samples->stacks ||
        (recorder->number > 0 && __atomic_load_n(&recorder->openmp.is_used, __ATOMIC_RELAXED)) ||
        __atomic_load_n(&recorder->open_call, __ATOMIC_RELAXED))
        return;
    uint64_t cpu_time = cpu_time_of(id);
    if (cpu_time != thread->cpu_time) {
        thread->cpu_time = cpu_time;
        thread->was_found_blocked = false;
        return;
    }
    struct tlog_sample_log *log = recorder->samples;
    uint64_t instruction = 0, stack_pointer = 0;
    if (thread->was_found_blocked || !find_blocked(id, &instruction, &stack_pointer) ||
        !tlog_sample_log_try_lock(log))
        return;
    uint64_t now = tlog_now();
    uint16_t frame = tlog_sample_walk_blocked(
        log, instruction, stack_pointer, __atomic_load_n(&thread->python_state, __ATOMIC_RELAXED));
    thread->was_found_blocked = frame && cpu_time_of(id) == cpu_time;
    if (thread->was_found_blocked)
        tlog_sample_write(log, frame, 0, now);
    tlog_sample_log_unlock(log);
}

static void flush_if_half_full(struct tlog_sample_log *log)
{
    const struct tlog_ring_header *header = __atomic_load_n(&log->ring.header, __ATOMIC_RELAXED);
    uint64_t used = __atomic_load_n(&header->position, __ATOMIC_RELAXED) -
                    __atomic_load_n(&header->flushed, __ATOMIC_RELAXED);
    if (used > header->capacity / 2 && tlog_sample_log_try_lock(log)) {
        tlog_ring_flush(&log->ring);
        tlog_sample_log_unlock(log);
    }
}

/* Records the time and the peak memory, so that both are known if the rank is killed. */
static void write_heartbeat(struct tlog_sample_log *log, bool reads_memory)
{
    typedef uint64_t whole_pair __attribute__((vector_size(16), aligned(8), may_alias));
    uint64_t peak_memory = reads_memory ? tlog_peak_memory() : 0;
    struct tlog_clock_pair pair = tlog_clock_pair();
    pthread_mutex_lock(&log->ring.lock);
    /* One store, so that a kill leaves no half of it. */
    *(whole_pair *)&log->ring.header->last_pair = (whole_pair){pair.ticks, pair.nanoseconds};
    if (peak_memory)
        log->ring.header->peak_memory = peak_memory;
    pthread_mutex_unlock(&log->ring.lock);
}

static void survey_and_plan(uint64_t round)
{
    for (struct tlog_sample_log *log = tlog_sample_logs(); log; log = log->next) {
        flush_if_half_full(log);
        /* The oldest log is that of thread 0. */
        if (!log->next)
            write_heartbeat(log, round % ROUNDS_PER_MEMORY_READING == 0);
    }
    for (struct tlog_sampled_thread *thread = tlog_sampled_threads();
         thread && tlog_run_state() == TLOG_RECORDING; thread = thread->next)
        sample_if_blocked(thread);
}

/* Gives this thread its own table of descriptors, so that its files never take a number that the
 * program expects. Only standard error stays open. */
static void leave_descriptors(void)
{
#ifdef SYS_close_range
    enum { UNSHARE = 2 };
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, UNSHARE) == 0)
        syscall(SYS_close_range, STDIN_FILENO, STDOUT_FILENO, 0);
#endif
}

static void *watch(void *unused)
{
    pthread_setname_np(pthread_self(), "tlog-watcher");
    leave_descriptors();
    for (uint64_t round = 0; tlog_run_state() != TLOG_ENDED;) {
        const struct timespec period = {0, PERIOD_NS};
        syscall(SYS_futex, &requests, FUTEX_WAIT_PRIVATE, 0, &period, NULL, 0);
        uint32_t asked = __atomic_exchange_n(&requests, 0, __ATOMIC_SEQ_CST);
        if ((asked & ASK_TO_STOP) || tlog_run_state() == TLOG_ENDED)
            break;
        if (asked & ASK_FOR_LOGS)
            open_wanted_logs();
        survey_and_plan(round++);
    }
    return unused;
}

bool tlog_watcher_start(void)
{
    /* It inherits the mask, and so gets none of the program's signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&watcher, NULL, watch, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    process = started ? getpid() : 0;
    return started;
}

void tlog_watcher_stop(void)
{
    if (__atomic_exchange_n(&process, 0, __ATOMIC_ACQ_REL) != getpid())
        return;
    ask(ASK_TO_STOP);
    pthread_join(watcher, NULL);
}
