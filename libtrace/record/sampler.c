#include "libtrace/record/sampler.h"
#include "libtrace/record/python.h"

#include "libtrace/record/module_catalog.h"
#include "libtrace/record/sample_signal.h"
#include "libtrace/record/sampled_stacks.h"
#include "libtrace/record/thread.h"
#include "libtrace/record/watcher.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef AT_MINSIGSTKSZ /* before glibc 2.29 */
#define AT_MINSIGSTKSZ 51
#endif

enum {
    /* The program's own handlers run on it too, if they ask for a signal stack and set none. */
    SIGNAL_STACK_SIZE = 1024 * 1024,
    GUARD_SIZE = 64 * 1024,
    LARGEST_SURE_STACK = 64 * 1024 * 1024,
    USUAL_SIGNAL_FRAME = 5 * 1024, /* where the kernel does not tell */
    HANDLER_STACK = 1024,          /* until it has moved to a stack of its own */
    /* So many periods at once mean that the machine stalled, wherever the thread was. */
    STALL_PERIODS = 12,
    /* A thread that hardly runs gets no log. */
    SAMPLES_BEFORE_LOG = 3,
    MOST_EARLY_THREADS = 1024,
};

static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
static struct tlog_sampled_thread *threads;
static uint32_t living; /* counts the threads whose end we will hear of */
static pthread_key_t own_key;
static pid_t process; /* 0 unless it samples */
static pid_t early_threads[MOST_EARLY_THREADS];
static size_t early_count;
static uint32_t samples_without_log;
static size_t least_signal_stack;

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern void __tsan_init(void) __attribute__((weak));

/* ThreadSanitizer's versions of memset and the like must not run in a handler that it does not
 * know of, and Valgrind would complain of each walk up a stack. */
static bool is_being_checked(void)
{
    const char *preloads = getenv("LD_PRELOAD");
    return __tsan_init || (preloads && strstr(preloads, "/vgpreload_core"));
}

/* The handler reads the clock, and a replacement such as libfaketime's may take a lock. */
static bool clock_is_replaced(void)
{
    void *libc = tlog_clock_is_counter ? NULL : dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    if (!libc)
        return false;
    bool is_replaced = dlsym(libc, "clock_gettime") != dlsym(RTLD_DEFAULT, "clock_gettime");
    dlclose(libc);
    return is_replaced;
}

struct tlog_sampled_thread *tlog_sampled_threads(void)
{
    return __atomic_load_n(&threads, __ATOMIC_ACQUIRE);
}

/* A forked child has no timers, and may find the lock taken. */
static bool is_on(void)
{
    pid_t sampled = __atomic_load_n(&process, __ATOMIC_ACQUIRE);
    return sampled != 0 && sampled == getpid();
}

static stack_t signal_stack_of(const struct tlog_sampled_thread *thread)
{
    return (stack_t){.ss_sp = thread->signal_stack, .ss_size = SIGNAL_STACK_SIZE};
}

static struct tlog_sample_log *take_vacant_log(struct tlog_sampled_thread *thread)
{
    for (struct tlog_sample_log *log = tlog_sample_logs(); log; log = log->next) {
        if (__atomic_exchange_n(&log->is_vacant, false, __ATOMIC_ACQ_REL)) {
            __atomic_store_n(&thread->wants_log, false, __ATOMIC_RELAXED);
            __atomic_store_n(&thread->log, log, __ATOMIC_RELEASE);
            return log;
        }
    }
    if (__atomic_add_fetch(&samples_without_log, 1, __ATOMIC_RELAXED) >= SAMPLES_BEFORE_LOG) {
        __atomic_store_n(&thread->wants_log, true, __ATOMIC_RELAXED);
        tlog_watcher_ask_for_logs();
    }
    return NULL;
}

/* A long system call's CPU time is sampled as it returns, which is the right place to charge it. */
static bool returns_from_kernel(const ucontext_t *context)
{
#if defined(__x86_64__)
    return context->uc_mcontext.gregs[REG_RCX] == context->uc_mcontext.gregs[REG_RIP];
#else
    (void)context;
    return false;
#endif
}

static void on_timer(void *owner, uint32_t periods, ucontext_t *context)
{
    struct tlog_sampled_thread *thread = owner;
    /* This takes effect on return, and is the only way for a thread that was there before MPI. */
    if (context->uc_stack.ss_size == 0)
        context->uc_stack = signal_stack_of(thread);
    if (tlog_run_state() != TLOG_RECORDING || tlog_self->open_call || tlog_self->ring.own_steps)
        return;
    struct tlog_sample_log *log = thread->log ? thread->log : take_vacant_log(thread);
    if (!log || !log->stacks || !tlog_sample_log_try_lock(log))
        return;
    if (periods < STALL_PERIODS || returns_from_kernel(context))
        tlog_sample_interrupted(log, context, thread->stack, periods);
    else
        tlog_sample_write(log, 0, periods, tlog_now());
    tlog_sample_log_unlock(log);
}

static struct tlog_sampled_thread *find_locked(pid_t id)
{
    struct tlog_sampled_thread *thread = threads;
    while (thread && thread->id != id)
        thread = thread->next;
    return thread;
}

static struct tlog_sampled_thread *add_locked(pid_t id)
{
    struct tlog_sampled_thread *thread = find_locked(0);
    if (!thread) {
        char *memory = mmap(NULL, GUARD_SIZE + SIGNAL_STACK_SIZE + sizeof *thread,
                            PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
        if (memory == MAP_FAILED)
            return NULL;
        mprotect(memory, GUARD_SIZE, PROT_NONE);
        thread = (struct tlog_sampled_thread *)(memory + GUARD_SIZE + SIGNAL_STACK_SIZE);
        thread->signal_stack = memory + GUARD_SIZE;
        thread->next = threads;
        __atomic_store_n(&threads, thread, __ATOMIC_RELEASE);
    }
    thread->timer = -1;
    thread->stack = (struct tlog_span){0};
    __atomic_store_n(&thread->id, id, __ATOMIC_RELEASE);
    return thread;
}

static void start_timer_locked(struct tlog_sampled_thread *thread)
{
    if (thread->timer < 0 && process)
        thread->timer = tlog_timer_start(thread->id, tlog_run.facts.sample_period_ns, thread);
}

/* The kernel kills a process whose signal stack cannot hold a signal's frame. */
static bool is_too_small(const stack_t *stack)
{
    return !(stack->ss_flags & SS_DISABLE) && stack->ss_size < least_signal_stack;
}

void tlog_sampler_expect_signal_stack(const stack_t *stack)
{
    /* Without the lock, as a signal handler may set a stack. */
    const struct tlog_sampled_thread *thread =
        is_too_small(stack) && is_on() ? pthread_getspecific(own_key) : NULL;
    if (thread)
        tlog_timer_disarm(thread->timer);
}

/* Without a stack limit, the main thread's reported stack covers addresses that others may map
 * later. */
static struct tlog_span own_stack(void)
{
    pthread_attr_t attributes;
    void *start = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
    }
    size_t sure = size < LARGEST_SURE_STACK ? size : LARGEST_SURE_STACK;
    return (struct tlog_span){(uintptr_t)start + size - sure, sure};
}

/* Starts to sample the calling thread, unless that has been done. NULL without memory. */
static struct tlog_sampled_thread *own_thread(void)
{
    struct tlog_sampled_thread *thread = pthread_getspecific(own_key);
    if (thread)
        return thread;
    pid_t id = (pid_t)syscall(SYS_gettid);
    struct tlog_span span = own_stack();
    pthread_mutex_lock(&threads_lock);
    thread = find_locked(id);
    if (thread)
        tlog_timer_delete(thread->timer); /* it may be that of an earlier thread with this id */
    thread = thread ? thread : add_locked(id);
    if (thread) {
        stack_t stack = {0};
        if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE)) {
            stack = signal_stack_of(thread);
            sigaltstack(&stack, NULL);
        }
        thread->timer = -1;
        thread->stack = span;
        if (!is_too_small(&stack))
            start_timer_locked(thread);
        living++;
        pthread_setspecific(own_key, thread);
    }
    pthread_mutex_unlock(&threads_lock);
    return thread;
}

static void use_recorder(struct tlog_sampled_thread *thread, struct tlog_thread *recorder)
{
    struct tlog_sample_log *former =
        __atomic_exchange_n(&thread->log, recorder ? recorder->samples : NULL, __ATOMIC_ACQ_REL);
    if (former && !thread->recorder)
        __atomic_store_n(&former->is_vacant, true, __ATOMIC_RELEASE);
    __atomic_store_n(&thread->wants_log, false, __ATOMIC_RELAXED);
    __atomic_store_n(&thread->python_state, recorder ? tlog_python_thread_state() : 0,
                     __ATOMIC_RELAXED);
    __atomic_store_n(&thread->recorder, recorder, __ATOMIC_RELEASE);
}

static void end_thread(void *own)
{
    struct tlog_sampled_thread *thread = own;
    if (!is_on())
        return;
    pthread_mutex_lock(&threads_lock);
    tlog_timer_delete(thread->timer);
    thread->timer = -1;
    use_recorder(thread, NULL);
    stack_t stack = {0};
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_sp == thread->signal_stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    __atomic_store_n(&thread->id, 0, __ATOMIC_RELEASE);
    bool is_last = --living == 0;
    pthread_mutex_unlock(&threads_lock);
    /* Otherwise the watcher thread would keep the process alive. */
    if (is_last)
        tlog_sampler_stop();
}

void tlog_sampler_use_recorder(struct tlog_thread *recorder)
{
    if (!is_on())
        return;
    struct tlog_sampled_thread *thread = recorder ? own_thread() : pthread_getspecific(own_key);
    if (thread)
        use_recorder(thread, recorder);
}

struct launch {
    void *(*start)(void *);
    void *argument;
};

static void *launch_thread(void *memory)
{
    struct launch launch = *(struct launch *)memory;
    free(memory);
    int saved_errno = errno;
    own_thread();
    errno = saved_errno;
    return launch.start(launch.argument);
}

int tlog_sampler_create_thread(tlog_thread_creator *create, pthread_t *thread,
                               const pthread_attr_t *attributes, void *(*start)(void *),
                               void *argument)
{
    /* A thread that is created inside an MPI call belongs to the MPI library. */
    struct launch *launch = is_on() && !tlog_self->open_call ? malloc(sizeof *launch) : NULL;
    if (!launch)
        return create(thread, attributes, start, argument);
    *launch = (struct launch){start, argument};
    int error = create(thread, attributes, launch_thread, launch);
    if (error)
        free(launch);
    return error;
}

void tlog_sampler_prepare(void)
{
    DIR *tasks = tlog_run.settings.sample_rate ? opendir("/proc/self/task") : NULL;
    if (!tasks)
        return;
    for (const struct dirent *entry; early_count < MOST_EARLY_THREADS && (entry = readdir(tasks));)
        if (*entry->d_name != '.')
            early_threads[early_count++] = (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(tasks);
}

/* CPU timers fire only on the kernel's tick, which is the resolution of its coarse clocks. */
static uint32_t choose_period(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    uint32_t wanted = 1000000000 / tlog_run.settings.sample_rate;
    return wanted > tick.tv_nsec ? wanted : (uint32_t)tick.tv_nsec;
}

static enum tlog_sample_gap start(void)
{
    if (!tlog_run.settings.sample_rate)
        return TLOG_SAMPLES_OFF;
    if (!tlog_timers_are_harmless())
        return TLOG_SAMPLES_OLD_KERNEL;
    if (is_being_checked())
        return TLOG_SAMPLES_CHECKER;
    if (clock_is_replaced())
        return TLOG_SAMPLES_OTHER_CLOCK;
    if (pthread_key_create(&own_key, end_thread) != 0 || !tlog_watcher_start())
        return TLOG_SAMPLES_REFUSED;
    if (!tlog_sample_signal_take(on_timer))
        return TLOG_SAMPLES_NO_SIGNAL;
    tlog_run_note_sampling(choose_period(), TLOG_SAMPLES_TAKEN);
    size_t frame = getauxval(AT_MINSIGSTKSZ);
    least_signal_stack = (frame ? frame : USUAL_SIGNAL_FRAME) + HANDLER_STACK;
    __atomic_store_n(&process, getpid(), __ATOMIC_RELEASE);
    const struct tlog_sampled_thread *own = own_thread();
    if (!own || own->timer < 0)
        return TLOG_SAMPLES_REFUSED;
    tlog_catalog_refresh();
    pthread_mutex_lock(&threads_lock);
    for (size_t index = 0; index < early_count; index++) {
        struct tlog_sampled_thread *early =
            find_locked(early_threads[index]) ? NULL : add_locked(early_threads[index]);
        if (early)
            start_timer_locked(early);
    }
    pthread_mutex_unlock(&threads_lock);
    return TLOG_SAMPLES_TAKEN;
}

void tlog_sampler_start(void)
{
    enum tlog_sample_gap gap = start();
    if (gap == TLOG_SAMPLES_TAKEN)
        return;
    tlog_sampler_stop();
    tlog_run_note_sampling(0, gap);
}

void tlog_sampler_stop(void)
{
    if (is_on()) {
        pthread_mutex_lock(&threads_lock);
        __atomic_store_n(&process, 0, __ATOMIC_RELEASE);
        for (struct tlog_sampled_thread *thread = threads; thread; thread = thread->next) {
            tlog_timer_delete(thread->timer);
            thread->timer = -1;
        }
        pthread_mutex_unlock(&threads_lock);
    }
    tlog_watcher_stop();
}
