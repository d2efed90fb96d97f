#include "wrappers/request_table.h"

#include <sched.h>
#include <stdlib.h>

/* How far from either end of a queue a claim looks for its variable. */
enum { SEARCH_LENGTH = 32 };

struct tlog_request_bucket tlog_request_buckets[1 << TLOG_REQUEST_BUCKET_BITS];
const void *tlog_request_maker;

static struct tlog_request **lock_queue(struct tlog_request_bucket *bucket, uint64_t key)
{
    while (tlog_threads_compete && __atomic_test_and_set(&bucket->locked, __ATOMIC_ACQUIRE))
        sched_yield();
    struct tlog_request **link = &bucket->first;
    while (*link && (*link)->key != key)
        link = &(*link)->next_key;
    return link;
}

static void unlock(struct tlog_request_bucket *bucket)
{
    __atomic_clear(&bucket->locked, __ATOMIC_RELEASE);
}

static void note_maker(void)
{
    const void *maker = __atomic_load_n(&tlog_request_maker, __ATOMIC_RELAXED);
    const void *several = &tlog_request_maker;
    if (maker != tlog_self && maker != several)
        __atomic_store_n(&tlog_request_maker, maker ? several : tlog_self, __ATOMIC_RELAXED);
}

void tlog_request_insert_slowly(struct tlog_request *request, bool as_oldest)
{
    if (tlog_threads_compete)
        note_maker();
    struct tlog_request_bucket *bucket = tlog_request_bucket(request->key);
    struct tlog_request **link = lock_queue(bucket, request->key);
    struct tlog_request *oldest = *link;
    request->next_key = oldest ? oldest->next_key : NULL;
    request->newer = oldest ? oldest : request;
    request->older = oldest ? oldest->older : request;
    request->newer->older = request;
    request->older->newer = request;
    if (!oldest || as_oldest)
        *link = request;
    unlock(bucket);
}

static struct tlog_request *choose(struct tlog_request *oldest, const void *variable)
{
    struct tlog_request *candidate = oldest;
    for (int step = 0; step < SEARCH_LENGTH; step++) {
        if (candidate->variable == variable)
            return candidate;
        candidate = candidate->newer;
        if (candidate == oldest)
            return oldest;
    }
    candidate = oldest->older;
    for (int step = 0; step < SEARCH_LENGTH; step++, candidate = candidate->older)
        if (candidate->variable == variable)
            return candidate;
    return oldest;
}

struct tlog_request *tlog_request_claim_slowly(uint64_t key, const void *variable)
{
    struct tlog_request_bucket *bucket = tlog_request_bucket(key);
    struct tlog_request **link = lock_queue(bucket, key);
    struct tlog_request *oldest = *link;
    struct tlog_request *request = oldest ? choose(oldest, variable) : NULL;
    if (request && request->newer == request) {
        *link = request->next_key;
    } else if (request) {
        request->older->newer = request->newer;
        request->newer->older = request->older;
        if (request == oldest) {
            request->newer->next_key = request->next_key;
            *link = request->newer;
        }
    }
    unlock(bucket);
    return request;
}

struct tlog_request *tlog_request_find_slowly(uint64_t key, const void *variable)
{
    struct tlog_request_bucket *bucket = tlog_request_bucket(key);
    struct tlog_request *oldest = *lock_queue(bucket, key);
    struct tlog_request *request = oldest ? choose(oldest, variable) : NULL;
    unlock(bucket);
    return request;
}

struct tlog_request *tlog_request_allocate(void)
{
    return calloc(1, sizeof(struct tlog_request));
}

void tlog_request_deallocate(struct tlog_request *request)
{
    tlog_comm_replace(&request->comm, NULL);
    free(request);
}

static uint32_t next_block;

bool tlog_requests_were_made(void)
{
    return __atomic_load_n(&next_block, __ATOMIC_RELAXED) != 0;
}

void tlog_request_reserve_ids(struct tlog_mpi_thread *thread)
{
    uint32_t first = __atomic_fetch_add(&next_block, TLOG_RECENT_REQUESTS, __ATOMIC_RELAXED);
    /* Far from 0, and from the serials of all other threads. */
    uint64_t serial = thread->end_of_serials ? thread->end_of_serials
                                             : (uint64_t)(thread->recorder.number + 1) << 44;
    thread->request_id_offset = first - (uint32_t)serial;
    thread->request_serial = serial + (first == 0); /* 0 is no id */
    thread->end_of_serials = serial + TLOG_RECENT_REQUESTS;
}
