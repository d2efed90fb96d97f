#include "wrappers/mpi_state/request_table.h"

#include <sched.h>
#include <stdlib.h>

/* How far from either end of a queue a claim looks for its variable. */
enum { SEARCH_LENGTH = 32 };
enum { BUCKET_BITS = 14, MOST_SPARE = 1024 };

_Alignas(64) struct tlog_request tlog_requests_by_variable[TLOG_REQUEST_VARIABLES];
static_assert(sizeof(struct tlog_request) == 128, "a shift finds an entry of the array");
uint64_t tlog_request_variables_used;
const void *tlog_request_maker;

static struct bucket {
    struct tlog_request *first;
    bool locked;
} buckets[1 << BUCKET_BITS];

static struct tlog_request **lock_queue(struct bucket *bucket, uint64_t key)
{
    while (tlog_is_thread_multiple && __atomic_test_and_set(&bucket->locked, __ATOMIC_ACQUIRE))
        sched_yield();
    struct tlog_request **link = &bucket->first;
    while (*link && (*link)->key != key)
        link = &(*link)->next_key;
    return link;
}

static void unlock(struct bucket *bucket)
{
    __atomic_clear(&bucket->locked, __ATOMIC_RELEASE);
}

/* `link` leads to the queue of the request's handle, or to NULL. */
static void queue_add(struct tlog_request **link, struct tlog_request *request, bool as_oldest)
{
    struct tlog_request *oldest = *link;
    if (!oldest) {
        request->next_key = NULL;
        *link = request->older = request->newer = request;
        return;
    }
    request->newer = oldest;
    request->older = oldest->older;
    oldest->older->newer = request;
    oldest->older = request;
    if (as_oldest) {
        request->next_key = oldest->next_key;
        *link = request;
    }
}

static void queue_remove(struct tlog_request **link, struct tlog_request *request)
{
    struct tlog_request *newer = request->newer;
    if (newer == request) {
        *link = request->next_key;
        return;
    }
    request->older->newer = newer;
    newer->older = request->older;
    if (request == *link) {
        newer->next_key = request->next_key;
        *link = newer;
    }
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
    if (tlog_is_thread_multiple)
        note_maker();
    struct bucket *bucket = &buckets[tlog_hash_index(request->key, BUCKET_BITS)];
    queue_add(lock_queue(bucket, request->key), request, as_oldest);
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

/* The oldest with that handle, among those that the program has copied to another variable. */
static struct tlog_request *search_variables(uint64_t key)
{
    struct tlog_request *oldest = NULL;
    for (uint64_t left = tlog_request_variables_used; left; left &= left - 1) {
        struct tlog_request *request = &tlog_requests_by_variable[__builtin_ctzll(left)];
        if (request->home == TLOG_VACANT && !tlog_is_thread_multiple) {
            request->home = TLOG_UNLISTED;
            tlog_request_variables_used &= ~(left & -left);
        }
        if (request->key == key && request->home == TLOG_BY_VARIABLE &&
            (!oldest || request->birth < oldest->birth))
            oldest = request;
    }
    return oldest;
}

struct tlog_request *tlog_request_find_slowly(uint64_t key, const void *variable, bool claims)
{
    struct bucket *bucket = &buckets[tlog_hash_index(key, BUCKET_BITS)];
    struct tlog_request **link = lock_queue(bucket, key);
    struct tlog_request *request = *link ? choose(*link, variable) : NULL;
    struct tlog_request *copied =
        request && request->variable == variable ? NULL : search_variables(key);
    if (copied && (!request || copied->birth <= request->birth))
        request = copied;
    if (claims && request && request == copied)
        request->home = TLOG_BY_VARIABLE_AND_CLAIMED;
    else if (claims && request)
        queue_remove(link, request);
    unlock(bucket);
    return request;
}

struct tlog_request *tlog_request_allocate(struct tlog_mpi_thread *thread)
{
    struct tlog_request *request = thread->spare_requests;
    if (request) {
        thread->spare_requests = request->next_key;
        thread->spare_request_count--;
    } else if ((request = malloc(sizeof *request))) {
        *request = (struct tlog_request){.home = TLOG_IN_TABLE};
    }
    return request;
}

void tlog_request_deallocate(struct tlog_mpi_thread *thread, struct tlog_request *request)
{
    if (thread->spare_request_count == MOST_SPARE) {
        tlog_comm_replace(&request->comm, NULL);
        free(request);
        return;
    }
    request->next_key = thread->spare_requests;
    thread->spare_requests = request;
    thread->spare_request_count++;
}

static uint32_t next_block;

bool tlog_requests_were_made(void)
{
    return __atomic_load_n(&next_block, __ATOMIC_RELAXED) != 0;
}

uint32_t tlog_request_reserve_ids(void)
{
    uint32_t first = __atomic_fetch_add(&next_block, TLOG_RECENT_REQUESTS, __ATOMIC_RELAXED);
    /* The last block is skipped: a thread that has none yet would seem to be at its end. */
    if (first + TLOG_RECENT_REQUESTS == 0)
        first = __atomic_fetch_add(&next_block, TLOG_RECENT_REQUESTS, __ATOMIC_RELAXED);
    /* 0 is no id. */
    return first ? first : 1;
}
