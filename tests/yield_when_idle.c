/* A preload for tests: MPICH spins while it waits, which starves other ranks on few cores. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

/* Yielding gives little away on a loaded machine, where each rank has a scheduling group of its
 * own. A nap does, but it blurs the times that most tests look at. */
static void give_way(void)
{
#ifdef NAP_EVERY
    static _Thread_local unsigned idle_polls;
    if (++idle_polls % NAP_EVERY == 0)
        usleep(1);
#else
    sched_yield();
#endif
}

unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*progress)(void *);
    if (!progress)
        progress = (unsigned (*)(void *))dlsym(RTLD_NEXT, "ucp_worker_progress");
    if (!progress) {
        /* MPI was loaded with RTLD_LOCAL. */
        void *library = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
        progress = (unsigned (*)(void *))dlsym(library, "ucp_worker_progress");
    }
    unsigned events = progress(worker);
    if (events == 0)
        give_way();
    return events;
}
