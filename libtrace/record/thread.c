#include "libtrace/record/thread.h"

#include "libtrace/record/large_stack.h"
#include "libtrace/record/openmp.h"
#include "libtrace/record/paths.h"
#include "libtrace/record/sample_log.h"
#include "libtrace/record/sampler.h"
#include "libtrace/record/syscall_guard.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static struct tlog_thread dummy;
_Thread_local struct tlog_thread *tlog_self __attribute__((tls_model("initial-exec"))) = &dummy;

static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
static struct tlog_thread *threads;
static uint32_t thread_count;
static pthread_key_t exit_key;

static void end_abandoned_call(struct tlog_thread *thread)
{
    thread->open_call = NULL;
    tlog_ring_put_now(&thread->ring,
                      (struct tlog_record){.kind = TLOG_RECORD_LEAVE, .flags = TLOG_OUTCOME_NONE});
}

/* Under the lock, since at the end of the run another thread may write them. */
static void write_own_skips(struct tlog_thread *thread)
{
    if (!thread->skips.any)
        return;
    pthread_mutex_lock(&threads_lock);
    tlog_skips_write(thread);
    pthread_mutex_unlock(&threads_lock);
}

/* The next new thread reuses this recorder, so thousands of short-lived threads need only a few
 * files. */
static void vacate(void *recorder)
{
    struct tlog_thread *thread = recorder;
    if (tlog_self != thread)
        return;
    if (tlog_run_state() != TLOG_ENDED) {
        if (thread->open_call)
            end_abandoned_call(thread);
        write_own_skips(thread);
        if (thread->openmp.is_used)
            tlog_openmp_close(thread);
        tlog_user_events_close(thread);
        tlog_core_read_last(thread);
    }
    tlog_sampler_use_recorder(NULL);
    tlog_self = &dummy;
    pthread_mutex_lock(&threads_lock);
    thread->vacant = true;
    pthread_mutex_unlock(&threads_lock);
}

static void free_thread(struct tlog_thread *thread)
{
    if (!thread)
        return;
    tlog_paths_close(&thread->paths);
    free(thread->ring.spare);
    free(thread->ring.block);
    free(thread->slots);
    free(thread);
}

/* Its ring is still to be opened. NULL without memory. */
static struct tlog_thread *new_thread(void)
{
    struct tlog_thread *thread =
        aligned_alloc(_Alignof(struct tlog_thread), tlog_run.client->thread_size);
    if (!thread)
        return NULL;
    memset(thread, 0, tlog_run.client->thread_size);
    thread->shapes_version = 1;
    tlog_paths_open(&thread->paths);
    thread->slots = calloc(1, sizeof *thread->slots);
    if (thread->slots)
        return thread;
    free_thread(thread);
    return NULL;
}

void tlog_thread_dry_run(void (*calls)(void))
{
    struct tlog_thread *own = tlog_self, *blank = new_thread();
    if (blank && tlog_ring_open_blank(&blank->ring) == 0) {
        blank->due = UINT64_MAX;
        blank->is_dry_run = true;
        tlog_self = blank;
        calls();
        tlog_self = own;
    }
    free_thread(blank);
}

static int add_thread_locked(struct tlog_thread **added)
{
    struct tlog_thread *thread = new_thread();
    int error = thread ? tlog_ring_open(&thread->ring, thread_count) : ENOMEM;
    if (error == ENOMEM) {
        free_thread(thread);
        return error;
    }
    thread->number = thread_count++;
    struct tlog_thread **last = &threads;
    while (*last)
        last = &(*last)->next;
    *added = *last = thread;
    if (error)
        return error;
    tlog_run_count_thread();
    thread->samples = tlog_sample_log_open(TLOG_SAMPLE_LOG | thread->number);
    return 0;
}

/* Returns the vacant recorder of that number, or else any vacant one, or NULL. */
static struct tlog_thread *find_vacant_locked(uint32_t number)
{
    struct tlog_thread *found = NULL;
    for (struct tlog_thread *thread = threads; thread; thread = thread->next)
        if (thread->vacant && (!found || (number > 0 && thread->number == number)))
            found = thread;
    return found;
}

static int attach(uint32_t number)
{
    pthread_mutex_lock(&threads_lock);
    struct tlog_thread *thread = NULL;
    int error = 0;
    while (!error && (thread_count <= number || !(thread = find_vacant_locked(number)))) {
        error = add_thread_locked(&thread);
        if (!error)
            thread->vacant = true;
    }
    if (!error) {
        thread->vacant = false;
        tlog_self = thread;
        pthread_setspecific(exit_key, thread);
    }
    pthread_mutex_unlock(&threads_lock);
    if (error)
        return error;
    tlog_run_count_cores();
    tlog_sampler_use_recorder(thread);
    return 0;
}

static void attach_or_stop(void *number)
{
    int error = attach(*(uint32_t *)number);
    if (error)
        tlog_run_stop(TLOG_STOP_WRITE_FAILED, error);
}

int tlog_threads_start(void)
{
    int error = pthread_key_create(&exit_key, vacate);
    return error ? error : attach(0);
}

void tlog_threads_forget(void)
{
    /* After a fork in a callback of MPI's, the wrapper around it still holds the recorder. */
    if (tlog_self != &dummy) {
        tlog_ring_disown(&tlog_self->ring);
        tlog_self->samples = NULL;
    }
    tlog_self = &dummy;
}

void tlog_threads_visit(void (*visit)(struct tlog_ring *ring))
{
    pthread_mutex_lock(&threads_lock);
    for (struct tlog_thread *thread = threads; thread; thread = thread->next)
        visit(&thread->ring);
    pthread_mutex_unlock(&threads_lock);
}

void tlog_threads_visit_with(void (*visit)(struct tlog_thread *thread, uint64_t value),
                             uint64_t value)
{
    pthread_mutex_lock(&threads_lock);
    for (struct tlog_thread *thread = threads; thread; thread = thread->next)
        visit(thread, value);
    pthread_mutex_unlock(&threads_lock);
}

void tlog_threads_write_skips(void)
{
    pthread_mutex_lock(&threads_lock);
    for (struct tlog_thread *thread = threads; thread; thread = thread->next)
        tlog_skips_write(thread);
    pthread_mutex_unlock(&threads_lock);
}

struct tlog_thread *tlog_thread_current(void)
{
    return tlog_thread_current_as(0);
}

struct tlog_thread *tlog_thread_current_as(uint32_t number)
{
    uint64_t epoch = __atomic_load_n(&tlog_run.epoch, __ATOMIC_ACQUIRE);
    enum tlog_state state = tlog_run_state();
    if (state != TLOG_RECORDING && state != TLOG_PAUSED)
        return NULL;
    if (tlog_self == &dummy) {
        struct tlog_syscall_guard guard;
        tlog_syscall_guard_begin(&guard);
        tlog_on_large_stack(attach_or_stop, &number);
        tlog_syscall_guard_end(&guard);
        if (tlog_self == &dummy)
            return NULL;
    }
    struct tlog_thread *thread = tlog_self;
    if (state == TLOG_RECORDING && !thread->open_call)
        write_own_skips(thread);
    if (thread->refreshed_epoch != epoch) {
        thread->refreshed_epoch = epoch;
        tlog_sites_refresh(thread);
        tlog_run.client->refresh(thread);
        tlog_openmp_refresh(thread);
    }
    return thread;
}

/* An error handler that throws or calls longjmp leaves a call open. We notice when the next call is
 * no deeper in the stack, or the open call's return address has been overwritten. */
__attribute__((no_sanitize("address"))) static bool is_inside(const struct tlog_thread *thread,
                                                              tlog_return_word *inner)
{
    tlog_return_word *outer = thread->open_call;
    return (uintptr_t)inner < (uintptr_t)outer && *outer == thread->return_address;
}

bool tlog_thread_is_in_call(struct tlog_thread *thread)
{
    tlog_return_word here = 0;
    if (thread->open_call && !is_inside(thread, &here))
        end_abandoned_call(thread);
    return thread->open_call != NULL;
}

TLOG_COLD enum tlog_admission tlog_admit_slowly(tlog_return_word *return_word)
{
    struct tlog_thread *thread = tlog_thread_current();
    if (!thread)
        return TLOG_BYPASS;
    if (thread->open_call && !is_inside(thread, return_word))
        end_abandoned_call(thread);
    if (thread->open_call || tlog_run_state() != TLOG_RECORDING) {
        thread->epoch = 0;
        return TLOG_UNRECORDED;
    }
    write_own_skips(thread);
    thread->epoch = thread->refreshed_epoch;
    return TLOG_RECORDED;
}
