/* Lets the sampler know of each new thread, also of one that never calls MPI, and of each new
 * signal stack. */
#include "wrappers/preload/loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static tlog_thread_creator *next;

/* Early, as dlsym waits for a dlopen whose constructors may wait for a thread. */
__attribute__((constructor)) static void find_next(void)
{
    __atomic_store_n(&next, (tlog_thread_creator *)dlsym(RTLD_NEXT, "pthread_create"),
                     __ATOMIC_RELAXED);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
TLOG_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*start)(void *), void *argument)
{
    /* Another library's constructor may run before ours. */
    if (!__atomic_load_n(&next, __ATOMIC_RELAXED))
        find_next();
    tlog_thread_creator *create = __atomic_load_n(&next, __ATOMIC_RELAXED);
    const struct tlog_tracer *tracer = tlog_loaded_tracer();
    return tracer ? tracer->create_thread(create, thread, attributes, start, argument)
                  : create(thread, attributes, start, argument);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
TLOG_EXPORT int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
    const struct tlog_tracer *tracer = tlog_loaded_tracer();
    if (tracer && stack)
        tracer->expect_signal_stack(stack);
    return (int)syscall(SYS_sigaltstack, stack, old);
}
