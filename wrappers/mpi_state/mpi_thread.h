/* What each thread remembers of MPI's handles, beside its recorder. */
#ifndef TLOG_WRAPPERS_MPI_THREAD_H
#define TLOG_WRAPPERS_MPI_THREAD_H

#include "libtrace/format/hash.h"
#include "libtrace/record/thread.h"
#include "wrappers/mpi_state/abi.h"

/* A handle is an int in MPICH and a pointer in Open MPI. */
#define TLOG_HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

/* The caches are two-way: an evicted entry moves to the neighbouring index. */
enum { TLOG_COMM_CACHE_BITS = 7, TLOG_TYPE_CACHE_BITS = 9, TLOG_PAIR_CACHE_BITS = 7 };

struct tlog_comm;
struct tlog_request;

struct tlog_cached_comm {
    uint64_t key;
    struct tlog_comm *comm; /* holds a reference */
};

struct tlog_type {
    uint64_t size;
    uint32_t number; /* of a predefined type, for tlog_predefined_type; else 0 */
    uint32_t layout; /* of a derived type, once a reference run may need it; else 0 */
    int64_t offset;  /* of its first byte in a buffer, with the layout */
};

struct tlog_cached_type {
    uint64_t key; /* the thread that frees the type sets it to 0 */
    struct tlog_type type;
};

/* The layouts of a send-receive's halves, and the one that stands for both. */
struct tlog_cached_pair {
    uint64_t halves;
    uint32_t layout;
};

struct tlog_mpi_thread {
    struct tlog_thread recorder;
    /* Goes up when a handle may have lost its meaning; any thread may raise it. Never 0 in a call.
     */
    uint64_t handles_version;
    uint32_t next_request_id; /* at the end of a block, it needs a new one */
    struct tlog_cached_comm comms[1 << TLOG_COMM_CACHE_BITS];
    struct tlog_cached_type types[1 << TLOG_TYPE_CACHE_BITS];
    struct tlog_cached_pair pairs[1 << TLOG_PAIR_CACHE_BITS];
    struct tlog_request *spare_requests;
    uint32_t spare_request_count;
};

/* How a call asks the caches. A miss sets `missed`; the fast path must then ignore the answer. */
struct tlog_lookup {
    struct tlog_mpi_thread *thread;
    bool is_fast;
    bool missed;
    /* The type that was found last, as a call often asks for one twice. */
    uint64_t type_key;
    const struct tlog_cached_type *type;
};

#define TLOG_LOOKUP(owner) (&(struct tlog_lookup){.thread = (owner)})

/* Whether the work after a miss may be done now. */
TLOG_INLINE bool tlog_may_be_slow(struct tlog_lookup *lookup)
{
    lookup->missed = true;
    return !lookup->is_fast;
}

/* Whether two threads can be in MPI at once. */
extern TLOG_HIDDEN bool tlog_is_thread_multiple;

TLOG_INLINE void tlog_forget_slot_handles(struct tlog_mpi_thread *thread)
{
    __atomic_add_fetch(&thread->handles_version, 1, __ATOMIC_RELAXED);
}

TLOG_INLINE struct tlog_mpi_thread *tlog_mpi_thread(struct tlog_thread *recorder)
{
    return (struct tlog_mpi_thread *)recorder;
}

#endif
