/* Finds the slot for a call from its call path, nearly always without unwinding. */
#ifndef TLOG_RECORD_PATHS_H
#define TLOG_RECORD_PATHS_H

#include <stdint.h>

struct tlog_thread;
struct tlog_call_slot;

/* Where a wrapper keeps its return address, which stays as it is while the call lasts. Asking for
 * it makes the wrapper save the frame pointer, so that unwinding needs no register. */
typedef const volatile uint64_t tlog_anchor;
#define TLOG_ANCHOR() ((tlog_anchor *)__builtin_frame_address(0) + 1)

struct tlog_paths {
    struct tlog_path *const *buckets;
    struct tlog_path_store *store; /* NULL until the thread's first call */
};

void tlog_paths_open(struct tlog_paths *paths);
void tlog_paths_close(struct tlog_paths *paths);
/* The slot of an open call stays valid. */
void tlog_paths_forget(struct tlog_paths *paths);

/* Only between calls. The slot is valid until this is asked again. */
struct tlog_call_slot *tlog_path_slot(struct tlog_thread *thread, tlog_anchor *anchor,
                                      uint16_t function);

#endif
