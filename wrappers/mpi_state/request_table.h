/* The requests that are under way. Most programs complete a request through the variable that MPI
 * has put its handle in, so a small array is indexed by that variable's address. The rest are in a
 * table with a queue for each handle, as live requests can share one. A call claims its entries
 * before MPI can free their handles for another thread, and puts back those that live on. */
#ifndef TLOG_WRAPPERS_REQUEST_TABLE_H
#define TLOG_WRAPPERS_REQUEST_TABLE_H

#include "wrappers/mpi_state/comm.h"

#include <stddef.h>

#define TLOG_REQUEST_KEY(handle) TLOG_HANDLE(handle)
#define TLOG_MESSAGE_KEY(handle) (TLOG_HANDLE(handle) ^ UINT64_C(1) << 62)

enum { TLOG_REQUEST_VARIABLES = 64 };

enum tlog_request_home {
    /* Unused entries of the array, without and with their bit in tlog_request_variables_used. */
    TLOG_UNLISTED,
    TLOG_VACANT,
    TLOG_BY_VARIABLE,
    TLOG_BY_VARIABLE_AND_CLAIMED,
    TLOG_IN_TABLE,
};

/* When the log's record of a request's start says all about its completion too. */
enum tlog_as_started { TLOG_NEVER_AS_STARTED, TLOG_AS_STARTED_IF_FULL, TLOG_ALWAYS_AS_STARTED };

struct tlog_request {
    uint64_t key;
    const void *variable; /* where the program had the handle put */
    struct tlog_comm
        *comm; /* an unused entry keeps its reference, as the next use is often alike */
    /* These three change together: see tlog_request_release. */
    uint32_t id; /* 0 unless it is active, and its start was recorded */
    uint16_t active;
    uint16_t home;
    uint32_t latest_id; /* that it had; a send-receive has the next too */
    uint32_t birth;     /* its thread's next id when it was made */
    int32_t tag;
    uint8_t as_started;
    struct tlog_shape shape;
    struct tlog_request *next_key; /* in the oldest of a queue; also links the spare entries */
    struct tlog_request *older;    /* the queue is a circle */
    struct tlog_request *newer;
    uint64_t padding; /* to a power of two, for the array */
};

/* Unused under MPI_THREAD_MULTIPLE. A bit in the mask is cleared only when a search passes it. */
extern TLOG_HIDDEN struct tlog_request tlog_requests_by_variable[TLOG_REQUEST_VARIABLES];
extern TLOG_HIDDEN uint64_t tlog_request_variables_used;
/* Under MPI_THREAD_MULTIPLE: NULL, or the one thread that has made requests, or another value if
 * several have. */
extern TLOG_HIDDEN const void *tlog_request_maker;

void tlog_request_insert_slowly(struct tlog_request *request, bool as_oldest);
struct tlog_request *tlog_request_find_slowly(uint64_t key, const void *variable, bool claims);
struct tlog_request *tlog_request_allocate(struct tlog_mpi_thread *thread);
void tlog_request_deallocate(struct tlog_mpi_thread *thread, struct tlog_request *request);
bool tlog_requests_were_made(void);
/* The first of a new block of them. */
uint32_t tlog_request_reserve_ids(void);

TLOG_INLINE size_t tlog_variable_index(const void *variable)
{
    return (uintptr_t)variable / sizeof(MPI_Request) % TLOG_REQUEST_VARIABLES;
}

TLOG_INLINE struct tlog_request *tlog_variable_entry(const void *variable)
{
    struct tlog_request *request = &tlog_requests_by_variable[tlog_variable_index(variable)];
    /* Otherwise GCC computes the address again for some of the fields. */
    __asm__("" : "+r"(request));
    if (!request)
        __builtin_unreachable();
    return request;
}

/* That of the next variable in an array of them. */
TLOG_INLINE struct tlog_request *tlog_next_entry(struct tlog_request *request)
{
    if (TLOG_LIKELY(++request != &tlog_requests_by_variable[TLOG_REQUEST_VARIABLES]))
        return request;
    __asm__ volatile(""); /* a branch is cheaper than a conditional move here */
    return tlog_requests_by_variable;
}

/* Whether an entry of the array that is in use is that of the request in `variable`. */
TLOG_INLINE bool tlog_request_is_in(const struct tlog_request *request, const MPI_Request *variable)
{
    return TLOG_LIKELY(request->variable == variable) &&
           TLOG_LIKELY(request->key == TLOG_REQUEST_KEY(*variable));
}

/* An entry with that key and variable, still to be inserted. NULL without memory. */
TLOG_INLINE struct tlog_request *tlog_request_new(struct tlog_mpi_thread *thread,
                                                  struct tlog_comm *comm, uint64_t key,
                                                  const void *variable)
{
    size_t index = tlog_variable_index(variable);
    struct tlog_request *request = &tlog_requests_by_variable[index];
    if (TLOG_LIKELY(!tlog_is_thread_multiple) && TLOG_LIKELY(variable) &&
        TLOG_LIKELY(request->home <= TLOG_VACANT)) {
        tlog_request_variables_used |= UINT64_C(1) << index;
        request->home = TLOG_BY_VARIABLE;
    } else if (!(request = tlog_request_allocate(thread))) {
        return NULL;
    }
    if (TLOG_UNLIKELY(request->comm != comm))
        tlog_comm_replace(&request->comm, comm);
    request->key = key;
    request->variable = variable;
    request->birth = thread->next_request_id;
    return request;
}

TLOG_INLINE void tlog_request_insert(struct tlog_request *request)
{
    if (TLOG_UNLIKELY(request->home == TLOG_IN_TABLE))
        tlog_request_insert_slowly(request, false);
}

/* Of several with one handle: the one that was put into `variable`, else the oldest. */
TLOG_INLINE struct tlog_request *tlog_request_find(uint64_t key, const void *variable, bool claims)
{
    struct tlog_request *request = tlog_variable_entry(variable);
    if (TLOG_UNLIKELY(request->variable != variable) || TLOG_UNLIKELY(request->key != key) ||
        TLOG_UNLIKELY(request->home != TLOG_BY_VARIABLE))
        return tlog_request_find_slowly(key, variable, claims);
    if (claims)
        request->home = TLOG_BY_VARIABLE_AND_CLAIMED;
    return request;
}

TLOG_INLINE void tlog_request_put_back(struct tlog_request *request)
{
    if (TLOG_LIKELY(request->home != TLOG_IN_TABLE))
        request->home = TLOG_BY_VARIABLE;
    else
        tlog_request_insert_slowly(request, true);
}

TLOG_INLINE void tlog_request_delete(struct tlog_mpi_thread *thread, struct tlog_request *request)
{
    if (TLOG_LIKELY(request->home != TLOG_IN_TABLE))
        request->home = TLOG_VACANT;
    else
        tlog_request_deallocate(thread, request);
}

/* Deactivates an entry of the array and ends its claim, in one store; GCC would make three. */
TLOG_INLINE void tlog_request_release(struct tlog_request *request, bool is_freed)
{
    uint64_t state = is_freed ? (uint64_t)TLOG_VACANT << 48 : (uint64_t)TLOG_BY_VARIABLE << 48;
    __builtin_memcpy((char *)request + offsetof(struct tlog_request, id), &state, sizeof state);
}

TLOG_INLINE void tlog_request_deactivate(struct tlog_request *request)
{
    request->active = false;
    request->id = 0;
}

/* Whether no other thread is likely to be given a handle that this one's call frees. */
TLOG_INLINE bool tlog_requests_are_own(const struct tlog_mpi_thread *thread)
{
    return TLOG_LIKELY(!tlog_is_thread_multiple) ||
           __atomic_load_n(&tlog_request_maker, __ATOMIC_RELAXED) == thread;
}

/* Activates a request with the first of `count` ids in a row, and returns that. */
TLOG_INLINE uint32_t tlog_request_activate(struct tlog_mpi_thread *thread,
                                           struct tlog_request *request, uint32_t count)
{
    uint32_t first = thread->next_request_id;
    if (TLOG_UNLIKELY(-first % TLOG_RECENT_REQUESTS < count))
        first = tlog_request_reserve_ids();
    thread->next_request_id = first + count;
    request->active = true;
    request->id = request->latest_id = first;
    return first;
}

/* Whether a record may refer to the start of that request: it has an id of this thread's block. */
TLOG_INLINE bool tlog_start_is_recent(const struct tlog_mpi_thread *thread, uint32_t id)
{
    return (id ^ (thread->next_request_id - 1)) < TLOG_RECENT_REQUESTS;
}

#endif
