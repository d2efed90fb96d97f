#include "libtrace/record/path_check.h"

#include "libtrace/format/hash.h"
#include "libtrace/record/say.h"
#include "libtrace/record/thread.h"

#include <dlfcn.h>
#include <inttypes.h>

static int (*backtrace_of_libunwind)(void **frames, int size);
static uint64_t checked, differing;

/* Linked, libunwind would replace the unwinder that the program's exceptions rely on. */
static void load_libunwind(void)
{
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (library)
        backtrace_of_libunwind = (int (*)(void **, int))dlsym(library, "unw_backtrace");
    if (!backtrace_of_libunwind)
        tlog_say("cannot check call paths: %s", dlerror());
}

void tlog_path_check(struct tlog_thread *thread, tlog_return_word *return_word,
                     const struct tlog_stack_summary *remembered)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load_libunwind);
    if (!backtrace_of_libunwind || remembered->ambiguities & TLOG_AMBIGUITY_REGISTERS)
        return;
    void *frames[2 * TLOG_MAX_CALL_PATH];
    int count = backtrace_of_libunwind(frames, sizeof frames / sizeof *frames), index = 0;
    while (index < count && (uintptr_t)frames[index] != *return_word)
        index++;
    /* Where a frame has no unwind table, libunwind guesses, and a remembered path just ends. */
    uint64_t hash = 0;
    for (unsigned kept = 0; index < count && (remembered->is_whole || kept < remembered->frames);
         index++) {
        uint64_t address = (uintptr_t)frames[index];
        if (address && tlog_is_programs_frame(tlog_site_note(thread, address).kind)) {
            hash = tlog_hash(hash, address);
            kept++;
        }
    }
    if (thread->ring.closed) /* a rehearsal */
        return;
    __atomic_add_fetch(&checked, 1, __ATOMIC_RELAXED);
    if (hash != remembered->hash)
        __atomic_add_fetch(&differing, 1, __ATOMIC_RELAXED);
}

void tlog_path_check_report(void)
{
    if (backtrace_of_libunwind)
        tlog_say("rank %" PRIu32 " has checked the paths of %" PRIu64 " calls: %" PRIu64 " differ",
                 tlog_run.facts.rank, checked, differing);
}
