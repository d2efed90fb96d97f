/* What each thread remembers of MPI's handles, beside its recorder. */
#ifndef TLOG_WRAPPERS_MPI_THREAD_H
#define TLOG_WRAPPERS_MPI_THREAD_H

#include "libtrace/record/hash.h"
#include "libtrace/record/thread.h"
#include "wrappers/generated/features.h"

#include <mpi.h>

/* A handle is an int in MPICH and a pointer in Open MPI. */
#define TLOG_HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

enum { TLOG_COMM_CACHE_BITS = 5, TLOG_TYPE_CACHE_BITS = 6, TLOG_CALL_CACHE_BITS = 8 };
enum { TLOG_KEY_ARGUMENTS = 7 };

struct tlog_comm;
struct tlog_request;

struct tlog_cached_comm {
    uint64_t key;
    struct tlog_comm *comm; /* holds a reference */
};

struct tlog_cached_type {
    uint64_t key;
    uint32_t size;   /* 0 for a derived type, whose handle may be freed and reused */
    uint32_t number; /* of a predefined type, for tlog_predefined_type; else 0 */
};

/* See calls/repeats.h. It holds as long as the version is the thread's. */
struct tlog_known_call {
    _Alignas(64) struct tlog_shape shape;
    uint64_t shapes_version;
    struct tlog_comm *comm; /* holds a reference */
    uint16_t slot;
    uint64_t arguments[TLOG_KEY_ARGUMENTS];
};

struct tlog_mpi_thread {
    struct tlog_thread recorder;
    struct tlog_cached_comm comms[1 << TLOG_COMM_CACHE_BITS];
    struct tlog_cached_type types[1 << TLOG_TYPE_CACHE_BITS];
    struct tlog_request *spare_requests;
    uint32_t spare_request_count;
    uint32_t next_request_id;
    uint32_t end_of_request_ids;
    struct tlog_known_call calls[1 << TLOG_CALL_CACHE_BITS];
};

/* Whether two threads can be in MPI at once. */
extern TLOG_HIDDEN bool tlog_threads_compete;

TLOG_INLINE struct tlog_mpi_thread *tlog_mpi_thread(struct tlog_thread *recorder)
{
    return (struct tlog_mpi_thread *)recorder;
}

TLOG_INLINE size_t tlog_handle_home(uint64_t key, int bits)
{
    return key * TLOG_HASH_MULTIPLIER >> (64 - bits);
}

#endif
