/* The requests that are under way, by handle. Live requests can share a handle, so each handle has
 * a queue. A call claims its entries before MPI can free their handles for another thread, and
 * puts back those that live on. */
#ifndef TLOG_WRAPPERS_REQUEST_TABLE_H
#define TLOG_WRAPPERS_REQUEST_TABLE_H

#include "wrappers/comm.h"

#define TLOG_REQUEST_KEY(handle) (TLOG_HANDLE(handle) << 1)
#define TLOG_MESSAGE_KEY(handle) (TLOG_HANDLE(handle) << 1 | 1)

enum { TLOG_REQUEST_BUCKET_BITS = 14, TLOG_MAX_SPARE_REQUESTS = 1024 };

struct tlog_request {
    uint64_t key;
    struct tlog_request *next_key; /* in the oldest of a queue; also links the spare entries */
    struct tlog_request *older;    /* the queue is a circle */
    struct tlog_request *newer;
    const void *variable;   /* where the program had the handle put */
    struct tlog_comm *comm; /* a spare entry keeps its reference, as the next use is often alike */
    uint32_t id; /* 0 if its start was not recorded; a send-receive has the next id too */
    int32_t tag;
    bool active;
    uint64_t serial; /* see tlog_request_number; 0 if its completion cannot refer to its start */
    struct tlog_shape shape;
};

struct tlog_request_bucket {
    struct tlog_request *first;
    bool locked;
};

extern TLOG_HIDDEN struct tlog_request_bucket tlog_request_buckets[1 << TLOG_REQUEST_BUCKET_BITS];

void tlog_request_insert_slowly(struct tlog_request *request, bool as_oldest);
struct tlog_request *tlog_request_claim_slowly(uint64_t key, const void *variable);
struct tlog_request *tlog_request_find_slowly(uint64_t key, const void *variable);
struct tlog_request *tlog_request_allocate(void);
void tlog_request_deallocate(struct tlog_request *request);
bool tlog_requests_were_made(void);
void tlog_request_reserve_ids(struct tlog_mpi_thread *thread);
/* NULL, or the only thread that has put requests into the table while threads compete, or neither.
 */
extern TLOG_HIDDEN const void *tlog_request_maker;

TLOG_INLINE struct tlog_request_bucket *tlog_request_bucket(uint64_t key)
{
    return &tlog_request_buckets[tlog_handle_home(key, TLOG_REQUEST_BUCKET_BITS)];
}

TLOG_INLINE void tlog_request_insert(struct tlog_request *request, bool as_oldest)
{
    struct tlog_request_bucket *bucket = tlog_request_bucket(request->key);
    if (TLOG_UNLIKELY(tlog_threads_compete) || TLOG_UNLIKELY(bucket->first)) {
        tlog_request_insert_slowly(request, as_oldest);
        return;
    }
    request->next_key = NULL;
    request->older = request->newer = request;
    bucket->first = request;
}

TLOG_INLINE void tlog_request_put_back(struct tlog_request *request)
{
    tlog_request_insert(request, true);
}

/* Of several with one handle: the one that was put into `variable`, else the oldest. */
TLOG_INLINE struct tlog_request *tlog_request_claim(uint64_t key, const void *variable)
{
    struct tlog_request_bucket *bucket = tlog_request_bucket(key);
    if (TLOG_LIKELY(!tlog_threads_compete)) {
        struct tlog_request *first = bucket->first;
        if (TLOG_LIKELY(first) && TLOG_LIKELY(first->key == key) &&
            TLOG_LIKELY(first->newer == first)) {
            bucket->first = first->next_key;
            return first;
        }
    }
    return tlog_request_claim_slowly(key, variable);
}

/* The entry that a claim would get, left in the table. */
TLOG_INLINE struct tlog_request *tlog_request_find(uint64_t key, const void *variable)
{
    if (TLOG_LIKELY(!tlog_threads_compete)) {
        struct tlog_request *first = tlog_request_bucket(key)->first;
        if (TLOG_LIKELY(first) && TLOG_LIKELY(first->key == key) &&
            TLOG_LIKELY(first->variable == variable || first->newer == first))
            return first;
    }
    return tlog_request_find_slowly(key, variable);
}

/* Whether no other thread is likely to be given a handle that this one's call frees. */
TLOG_INLINE bool tlog_requests_are_own(const struct tlog_mpi_thread *thread)
{
    return TLOG_LIKELY(!tlog_threads_compete) ||
           __atomic_load_n(&tlog_request_maker, __ATOMIC_RELAXED) == thread;
}

/* NULL without memory. */
TLOG_INLINE struct tlog_request *tlog_request_new(struct tlog_mpi_thread *thread,
                                                  struct tlog_comm *comm)
{
    struct tlog_request *request = thread->spare_requests;
    if (TLOG_LIKELY(request)) {
        thread->spare_requests = request->next_key;
        thread->spare_request_count--;
    } else {
        request = tlog_request_allocate();
        if (!request)
            return NULL;
    }
    if (TLOG_UNLIKELY(request->comm != comm))
        tlog_comm_replace(&request->comm, comm);
    return request;
}

TLOG_INLINE void tlog_request_delete(struct tlog_mpi_thread *thread, struct tlog_request *request)
{
    if (TLOG_UNLIKELY(thread->spare_request_count == TLOG_MAX_SPARE_REQUESTS)) {
        tlog_request_deallocate(request);
        return;
    }
    request->next_key = thread->spare_requests;
    thread->spare_requests = request;
    thread->spare_request_count++;
}

/* Gives a request the first of `count` ids in a row. Its serial tells later whether this thread's
 * log still has its start among the recent ones, since a thread's ids run through those in turn. */
TLOG_INLINE void tlog_request_number(struct tlog_mpi_thread *thread, struct tlog_request *request,
                                     uint32_t count)
{
    if (TLOG_UNLIKELY(thread->end_of_serials - thread->request_serial < count))
        tlog_request_reserve_ids(thread);
    request->serial = thread->request_serial;
    request->id = (uint32_t)thread->request_serial + thread->request_id_offset;
    thread->request_serial += count;
}

#endif
