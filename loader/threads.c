/* Lets the sampler know of each new thread, also of one that never calls MPI, and of each new
 * signal stack. Gives a small stack room for the tracer's frames. */
#include "loader/launcher.h"
#include "loader/loader.h"
#include "loader/mpi_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SMALL_STACK = 1 << 20, TRACER_STACK = 64 << 10 };

static tlog_thread_creator *next;

/* Early, as dlsym waits for a dlopen whose constructors may wait for a thread. */
__attribute__((constructor)) static void find_next(void)
{
    __atomic_store_n(&next, (tlog_thread_creator *)dlsym(RTLD_NEXT, "pthread_create"),
                     __ATOMIC_RELAXED);
}

/* The copy shares its parts with the original, and so must not be destroyed. */
static const pthread_attr_t *with_room(const pthread_attr_t *attributes, pthread_attr_t *copy)
{
    void *lowest = NULL;
    size_t size = 0;
    if (!attributes || pthread_attr_getstack(attributes, &lowest, &size) != 0)
        return attributes;
    /* glibc keeps the upper end, which is 0 unless the program brings the memory itself. */
    bool is_small = size > 0 && size < SMALL_STACK && (!lowest || (uintptr_t)lowest + size == 0);
    if (!is_small || (!tlog_mpi_library() && !tlog_launcher_rank()))
        return attributes;
    *copy = *attributes;
    pthread_attr_setstacksize(copy, size + TRACER_STACK);
    return copy;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
TLOG_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*start)(void *), void *argument)
{
    /* Another library's constructor may run before ours. */
    if (!__atomic_load_n(&next, __ATOMIC_RELAXED))
        find_next();
    tlog_thread_creator *create = __atomic_load_n(&next, __ATOMIC_RELAXED);
    pthread_attr_t copy;
    attributes = with_room(attributes, &copy);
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

/* AddressSanitizer refuses to start behind another library, which might hide its functions. Of
 * those we define only the two above, and pass threads on to it. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
TLOG_EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
