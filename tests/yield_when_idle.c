/* A preload for tests: MPICH spins while it waits, which starves other ranks on few cores. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <sched.h>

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
        sched_yield();
    return events;
}
