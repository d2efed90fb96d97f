/* One call on its way through a wrapper: describe, enter, the real call, leave.
 *
 * A frequent function's wrapper is compiled twice from the same hooks. The fast path is for a
 * recorded call that finds all it needs in the caches. It calls no function before MPI's, so its
 * arguments and this struct stay in registers; at any miss it hands over to the slow path. */
#ifndef TLOG_CALLS_CALL_H
#define TLOG_CALLS_CALL_H

#include "libtrace/record/paths.h"
#include "libtrace/record/polls.h"
#include "wrappers/mpi_state/comm_table.h"

struct tlog_call {
    struct tlog_mpi_thread *thread;
    struct tlog_lookup lookup;
    unsigned parts;       /* of the shape, that may differ from the slot's */
    bool repeats_handles; /* of its slot's last call, so that TLOG_CONTEXT is as it was */
    tlog_return_word *return_word;
    bool lacks_fast_path;        /* its function has none, or the clock allows none */
    bool recorded;               /* else it is only counted */
    struct tlog_call_slot *slot; /* of its function and path, if it is recorded */
    struct tlog_shape shape;     /* without a site */
    int32_t tag;                 /* or the id of `request` */
    struct tlog_comm *comm;
    struct tlog_request *request;
    uint64_t entered;
    uint64_t left;
};

extern const struct tlog_function tlog_functions[];

TLOG_INLINE void tlog_call_init(struct tlog_call *call, tlog_return_word *return_word,
                                uint16_t function)
{
    struct tlog_shape shape = tlog_plain_shape(function);
    call->thread = tlog_mpi_thread(tlog_self);
    call->lookup = (struct tlog_lookup){.thread = call->thread};
    call->parts = TLOG_ALL_PARTS;
    call->repeats_handles = call->lacks_fast_path = false;
    call->return_word = return_word;
    call->slot = NULL;
    tlog_shape_copy(&call->shape, &shape);
    call->tag = 0;
    call->comm = NULL;
    call->request = NULL;
    call->entered = 0;
}

/* Returns false if the tracer has no interest in the call. */
TLOG_INLINE bool tlog_call_begin(struct tlog_call *call, tlog_return_word *return_word,
                                 uint16_t function)
{
    enum tlog_admission admission = tlog_admit(return_word);
    tlog_call_init(call, return_word, function);
    call->recorded = admission == TLOG_RECORDED;
    call->lacks_fast_path = true;
    if (TLOG_LIKELY(call->recorded)) {
        /* First, so that none of the tracer's work counts as the program's computing. */
        call->entered = tlog_now();
        call->slot = tlog_path_slot(&call->thread->recorder, return_word, function);
        call->lookup.missed = call->slot->is_ambiguous;
    }
    return TLOG_LIKELY(admission != TLOG_BYPASS);
}

/* For a call that the fast path has handed over. It counts as slow only if a cache misses, and not
 * if a flush or a reading of the CPU time was due. */
TLOG_INLINE bool tlog_call_begin_again(struct tlog_call *call, tlog_return_word *return_word,
                                       uint16_t function)
{
    bool is_of_interest = tlog_call_begin(call, return_word, function);
    call->lacks_fast_path = !tlog_clock_is_counter;
    return is_of_interest;
}

TLOG_INLINE bool tlog_entry_is_unsettled(const struct tlog_call *call)
{
    const struct tlog_thread *recorder = &call->thread->recorder;
    return TLOG_UNLIKELY(recorder->ring.next >= recorder->ring.prepared_end) ||
           TLOG_UNLIKELY(call->entered >= recorder->due);
}

/* Returns false if the call must take the slow path. It also must if a cache misses while it is
 * described. */
TLOG_INLINE bool tlog_call_begin_fast(struct tlog_call *call, tlog_return_word *return_word,
                                      uint16_t function, unsigned parts)
{
    tlog_call_init(call, return_word, function);
    if (!tlog_is_admitted(&call->thread->recorder) || TLOG_UNLIKELY(!tlog_clock_is_counter))
        return false;
    /* This load comes first, so that its latency overlaps the reading of the counter. */
    const struct tlog_paths *paths = &call->thread->recorder.paths;
    struct tlog_path *path =
        tlog_path_bucket_of(paths, tlog_root_key(return_word, function))->latest;
    __asm__ volatile("" : "+r"(path));
    call->entered = tlog_counter();
    call->lookup.is_fast = call->recorded = true;
    call->parts = parts;
    if (tlog_entry_is_unsettled(call))
        return false;
    struct tlog_path_key key = tlog_root_key(return_word, function);
    call->thread->recorder.return_address = key.value;
    if (TLOG_UNLIKELY(!tlog_is_on_path(path, key)) && !(path = tlog_known_path(paths, key)))
        return false;
    call->slot = &path->slot;
    return true;
}

/* After MPI's call on the fast path. The slot has the shape too, so it needs no registers. */
TLOG_INLINE void tlog_call_resume(struct tlog_call *call)
{
    const struct tlog_shape *held = &call->slot->shape;
    if (call->parts & TLOG_SENDS) {
        call->shape.peer = held->peer;
        call->shape.sent = held->sent;
    }
    if (call->parts & TLOG_RECEIVES) {
        call->shape.source = held->source;
        call->shape.received = held->received;
    }
    if (call->parts & TLOG_CONTEXT) {
        call->shape.comm = held->comm;
        call->shape.reduction = held->reduction;
        call->shape.layout = held->layout;
    }
    if (call->parts & TLOG_DETAIL)
        call->shape.detail = held->detail;
}

/* Without a known communicator the call keeps its time, and has no operation. */
TLOG_INLINE bool tlog_set_operation(struct tlog_call *call, enum tlog_operation operation,
                                    struct tlog_comm *comm)
{
    if (TLOG_UNLIKELY(!comm))
        return false;
    call->comm = comm;
    call->shape.comm = comm->definition.index;
    call->shape.operation = (uint8_t)operation;
    return true;
}

/* Accounts for the tracer's slow steps, and makes room. Returns the call's new beginning. */
uint64_t tlog_settle_entry(struct tlog_thread *recorder, uint64_t entered);
void tlog_read_core_after_call(struct tlog_thread *recorder, uint64_t left);

TLOG_INLINE void tlog_enter_as(struct tlog_call *call, const struct tlog_shape *shape)
{
    if (TLOG_UNLIKELY(!call->recorded))
        return;
    struct tlog_thread *recorder = &call->thread->recorder;
    struct tlog_ring *ring = &recorder->ring;
    if (!call->lookup.is_fast && tlog_entry_is_unsettled(call))
        call->entered = tlog_settle_entry(recorder, call->entered);
    unsigned parts = call->repeats_handles ? call->parts & ~TLOG_CONTEXT : call->parts;
    struct tlog_record *next = tlog_slot_update(call->slot, shape, parts, ring->next);
    struct tlog_record *end =
        tlog_slot_record(call->slot, next, TLOG_RECORD_ENTER, (uint32_t)call->tag, call->entered);
    if (call->lookup.missed || call->lacks_fast_path)
        next->flags = TLOG_ENTERED_SLOWLY;
    tlog_ring_publish(ring, end);
    /* A store that misses the cache would hold up MPI's own. */
    __builtin_prefetch(end + TLOG_PREFETCHED_RECORDS, 1);
    if (!call->lookup.is_fast)
        recorder->return_address = *call->return_word;
    recorder->open_call = call->return_word;
}

TLOG_INLINE void tlog_enter(struct tlog_call *call)
{
    tlog_enter_as(call, &call->shape);
}

/* For a call that prepares its operation, and does not start it. */
TLOG_INLINE void tlog_enter_plain(struct tlog_call *call)
{
    struct tlog_shape shape = tlog_plain_shape(call->shape.function);
    tlog_enter_as(call, &shape);
}

TLOG_INLINE void tlog_enter_with_status(struct tlog_call *call, MPI_Status **status,
                                        MPI_Status *spare)
{
    if (*status == MPI_STATUS_IGNORE)
        *status = spare;
    tlog_enter(call);
}

TLOG_INLINE void tlog_stop_clock(struct tlog_call *call)
{
    call->left = call->lookup.is_fast ? tlog_counter() : tlog_now();
}

TLOG_INLINE void tlog_close_call(struct tlog_thread *recorder, uint64_t left)
{
    recorder->open_call = NULL;
    if (TLOG_UNLIKELY(left >= recorder->due))
        tlog_read_core_after_call(recorder, left);
}

TLOG_INLINE void tlog_write_leave(struct tlog_thread *recorder, enum tlog_outcome outcome,
                                  uint16_t slot, uint32_t arg, uint64_t left)
{
    tlog_ring_put(&recorder->ring,
                  (struct tlog_record){TLOG_RECORD_LEAVE, (uint8_t)outcome, slot, arg, left});
    tlog_close_call(recorder, left);
}

TLOG_INLINE void tlog_leave(struct tlog_call *call, enum tlog_outcome outcome, uint16_t slot,
                            uint32_t arg)
{
    if (TLOG_LIKELY(call->recorded))
        tlog_write_leave(&call->thread->recorder, outcome, slot, arg, call->left);
}

TLOG_INLINE void tlog_leave_as(struct tlog_call *call, enum tlog_outcome outcome,
                               const struct tlog_shape *shape, uint32_t arg)
{
    if (TLOG_LIKELY(call->recorded))
        tlog_leave(call, outcome, tlog_shape_slot(&call->thread->recorder, shape), arg);
}

TLOG_INLINE void tlog_leave_bare(struct tlog_call *call)
{
    tlog_leave(call, TLOG_OUTCOME_NONE, 0, 0);
}

TLOG_INLINE void tlog_leave_plain(struct tlog_call *call, int error)
{
    (void)error;
    tlog_stop_clock(call);
    tlog_leave_bare(call);
}

TLOG_INLINE void tlog_leave_failed_poll(struct tlog_call *call)
{
    if (TLOG_UNLIKELY(!call->recorded))
        return;
    tlog_poll_failed(&call->thread->recorder.ring, call->slot, call->entered, call->left);
    tlog_close_call(&call->thread->recorder, call->left);
}

TLOG_INLINE void tlog_leave_poll(struct tlog_call *call, int error, const int *flag)
{
    tlog_stop_clock(call);
    if (error == MPI_SUCCESS && !*flag)
        tlog_leave_failed_poll(call);
    else
        tlog_leave_bare(call);
}

/* A message that was too long for its buffer has still arrived. */
bool tlog_is_truncation(int error);
bool tlog_has_errors_in_statuses(int error);
/* MPICH fails a collective in this way only on the ranks that got too little, after its messages.
 */
bool tlog_is_size_mismatch(int error, uint8_t operation);

TLOG_INLINE bool tlog_took_place(int error)
{
    return TLOG_LIKELY(error == MPI_SUCCESS) || tlog_is_truncation(error);
}

TLOG_INLINE void tlog_skip_as(const struct tlog_call *call, const struct tlog_shape *shape,
                              int32_t tag)
{
    struct tlog_shape copy;
    tlog_shape_copy(&copy, shape);
    tlog_skip(&call->thread->recorder, copy, tag, 1);
}

TLOG_INLINE void tlog_leave_operation(struct tlog_call *call, int error)
{
    bool took_place = tlog_took_place(error) || tlog_is_size_mismatch(error, call->shape.operation);
    if (TLOG_UNLIKELY(!call->recorded) && took_place)
        tlog_skip_as(call, &call->shape, call->tag);
    tlog_leave(call, took_place ? TLOG_OUTCOME_PLAIN : TLOG_OUTCOME_NONE, 0, 0);
}

TLOG_INLINE void tlog_leave_blocking(struct tlog_call *call, int error)
{
    tlog_stop_clock(call);
    tlog_leave_operation(call, error);
}

void tlog_write_action(struct tlog_thread *recorder, enum tlog_action_kind action,
                       const struct tlog_shape *shape, uint32_t request, int32_t tag);

#endif
