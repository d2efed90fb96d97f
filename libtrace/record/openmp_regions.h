/* The steps of a parallel region. A program may run a million a second, so the usual case is
 * inline: an outermost region, with the same team as the thread's last. openmp.c has all other
 * cases. */
#ifndef TLOG_RECORD_OPENMP_REGIONS_H
#define TLOG_RECORD_OPENMP_REGIONS_H

#include "libtrace/record/core_readings.h"
#include "libtrace/record/openmp.h"

/* Where the frames of an outermost region stand. */
enum { TLOG_FORK_DEPTH = 1, TLOG_FORKER_TEAM_DEPTH = 2, TLOG_WORKER_TEAM_DEPTH = 1 };

/* Each condition has its own TLOG_LIKELY, since GCC does not apply one to the parts of an &&. */
TLOG_INLINE bool tlog_openmp_is_ready(const struct tlog_thread *thread)
{
    uint64_t epoch = __atomic_load_n(&tlog_run.epoch, __ATOMIC_RELAXED);
    return TLOG_LIKELY(((thread->openmp.inline_epoch ^ epoch) | (uintptr_t)thread->open_call) ==
                       0) &&
           TLOG_LIKELY(thread->ring.next < thread->ring.prepared_end);
}

/* Reads the time off the CPU where work begins or ends, since a worker makes no MPI calls at which
 * to do so. */
TLOG_INLINE void tlog_openmp_read_core(struct tlog_thread *thread, uint8_t step, uint64_t now)
{
    if ((step == TLOG_STEP_BEGIN || step == TLOG_STEP_WORK_DONE) &&
        TLOG_UNLIKELY(now >= thread->due))
        thread->due = tlog_core_read(thread, now, false);
}

TLOG_INLINE void tlog_openmp_put(struct tlog_thread *thread, enum tlog_openmp_step step,
                                 uint16_t slot, uint32_t argument)
{
    uint64_t now = tlog_counter();
    tlog_ring_put_prepared(&thread->ring, (struct tlog_record){TLOG_RECORD_OPENMP, (uint8_t)step,
                                                               slot, argument, now});
    tlog_openmp_read_core(thread, step, now);
}

TLOG_INLINE void tlog_openmp_open(struct tlog_openmp_thread *own, uint32_t depth,
                                  enum tlog_openmp_step step, uint8_t construct)
{
    struct tlog_openmp_frame *frame = &own->frames[depth];
    frame->ignored_waits = 0;
    frame->slot = 0;
    frame->step = (uint8_t)step;
    frame->construct = construct;
    own->depth = depth;
}

TLOG_INLINE bool tlog_openmp_flush_is_near(const struct tlog_ring *ring)
{
    return ring->end - ring->next < TLOG_RING_RECORDS / 8;
}

/* Whether the frame's record is the last, and still in the ring. */
TLOG_INLINE bool tlog_openmp_is_last_record(const struct tlog_ring *ring,
                                            const struct tlog_openmp_frame *frame)
{
    return TLOG_LIKELY(frame->position == tlog_ring_position(ring)) &&
           TLOG_LIKELY(ring->header->flushed != frame->position);
}

/* A team of one thread has nobody to wait for, so one record serves for the fork and the beginning.
 * It is changed in one store, so that a kill leaves a valid record. */
TLOG_INLINE bool tlog_openmp_begin_alone(struct tlog_ring *ring,
                                         const struct tlog_openmp_frame *fork, uint16_t slot)
{
    if (!tlog_openmp_is_last_record(ring, fork))
        return false;
    uint32_t key = TLOG_RECORD_OPENMP | TLOG_STEP_FORK_ALONE << 8 | (uint32_t)slot << 16;
    __builtin_memcpy(ring->next - 1, &key, sizeof key);
    return true;
}

TLOG_INLINE bool tlog_openmp_can_fork_inline(const struct tlog_thread *thread)
{
    return tlog_openmp_is_ready(thread) && TLOG_LIKELY(thread->openmp.depth == 0) &&
           TLOG_LIKELY(!tlog_openmp_flush_is_near(&thread->ring));
}

TLOG_INLINE struct tlog_thread_team *tlog_openmp_fork_inline(struct tlog_thread *thread,
                                                             uint64_t site, uint32_t requested)
{
    struct tlog_openmp_thread *own = &thread->openmp;
    tlog_openmp_put(thread, TLOG_STEP_FORK, 0, requested);
    tlog_openmp_open(own, TLOG_FORK_DEPTH, TLOG_STEP_FORK, 0);
    own->frames[TLOG_FORK_DEPTH].position = tlog_ring_position(&thread->ring);
    own->level = 1;
    TLOG_UPDATE(own->teams[0].site, site);
    return &own->teams[0];
}

/* NULL if the region is not recorded. Otherwise tlog_openmp_join must follow. */
TLOG_INLINE struct tlog_thread_team *tlog_openmp_fork(uint64_t site, uint32_t requested)
{
    struct tlog_thread *thread = tlog_self;
    return tlog_openmp_can_fork_inline(thread) ? tlog_openmp_fork_inline(thread, site, requested)
                                               : tlog_openmp_fork_slowly(site, requested);
}

TLOG_INLINE void tlog_openmp_join(struct tlog_thread *thread)
{
    struct tlog_openmp_thread *own = &thread->openmp;
    if (!tlog_openmp_is_ready(thread) || TLOG_UNLIKELY(own->level != 1) ||
        TLOG_UNLIKELY(own->frames[TLOG_FORK_DEPTH].step != TLOG_STEP_FORK)) {
        tlog_openmp_join_slowly();
        return;
    }
    tlog_openmp_put(thread, TLOG_STEP_JOIN, 0, 0);
    own->level = 0;
    own->depth = 0;
}

TLOG_INLINE bool tlog_openmp_team_repeats(const struct tlog_thread *thread, uint32_t depth,
                                          const struct tlog_thread_team *team, uint32_t size,
                                          uint32_t member)
{
    const struct tlog_openmp_frame *last = &thread->openmp.frames[depth];
    return TLOG_LIKELY(last->construct == TLOG_CONSTRUCT_TEAM) &&
           TLOG_LIKELY(last->site == team->site) && TLOG_LIKELY(last->argument == member) &&
           TLOG_LIKELY(last->size == size) && TLOG_LIKELY(last->forker == team->forker) &&
           TLOG_LIKELY(last->level == team->level) &&
           TLOG_LIKELY(last->shapes_version == thread->shapes_version) &&
           TLOG_LIKELY(thread->openmp.flushes == team->flushes);
}

TLOG_INLINE bool tlog_openmp_forker_begins_again(struct tlog_thread *thread,
                                                 const struct tlog_thread_team *team, uint32_t size)
{
    struct tlog_openmp_thread *own = &thread->openmp;
    struct tlog_openmp_frame *frame = &own->frames[TLOG_FORKER_TEAM_DEPTH];
    const struct tlog_openmp_frame *fork = &own->frames[TLOG_FORK_DEPTH];
    if (TLOG_UNLIKELY(own->depth != TLOG_FORK_DEPTH) ||
        TLOG_UNLIKELY(fork->step != TLOG_STEP_FORK) ||
        !tlog_openmp_team_repeats(thread, TLOG_FORKER_TEAM_DEPTH, team, size, 0))
        return false;
    if (size > 1 || !tlog_openmp_begin_alone(&thread->ring, fork, frame->slot))
        tlog_openmp_put(thread, TLOG_STEP_BEGIN, frame->slot, 0);
    frame->ignored_waits = 0;
    own->depth = TLOG_FORKER_TEAM_DEPTH;
    return true;
}

TLOG_INLINE bool tlog_openmp_worker_begins_again(struct tlog_thread *thread,
                                                 const struct tlog_thread_team *team, uint32_t size,
                                                 uint32_t member)
{
    struct tlog_openmp_thread *own = &thread->openmp;
    struct tlog_openmp_frame *frame = &own->frames[TLOG_WORKER_TEAM_DEPTH];
    if (!tlog_openmp_team_repeats(thread, TLOG_WORKER_TEAM_DEPTH, team, size, member))
        return false;
    tlog_openmp_put(thread, TLOG_STEP_BEGIN, frame->slot, member);
    frame->ignored_waits = 0;
    own->level = 0;
    own->depth = TLOG_WORKER_TEAM_DEPTH;
    return true;
}

/* In each member; member 0 is the thread that forked. Returns whether it is recorded. */
TLOG_INLINE bool tlog_openmp_team_begin(const struct tlog_thread_team *team, uint32_t size,
                                        uint32_t member)
{
    struct tlog_thread *thread = tlog_self;
    if (tlog_openmp_is_ready(thread) &&
        (member == 0 ? tlog_openmp_forker_begins_again(thread, team, size)
                     : tlog_openmp_worker_begins_again(thread, team, size, member)))
        return true;
    return tlog_openmp_team_begin_slowly(team, size, member);
}

/* The member has reached the team's last barrier. */
TLOG_INLINE void tlog_openmp_work_done(void)
{
    struct tlog_thread *thread = tlog_self;
    struct tlog_openmp_thread *own = &thread->openmp;
    uint32_t depth = own->depth;
    if (!tlog_openmp_is_ready(thread) ||
        TLOG_UNLIKELY(own->frames[depth].construct != TLOG_CONSTRUCT_TEAM)) {
        tlog_openmp_work_done_slowly();
    } else if (own->frames[depth].size > 1) {
        tlog_openmp_put(thread, TLOG_STEP_WORK_DONE, 0, 0);
        tlog_openmp_open(own, depth + 1, TLOG_STEP_WORK_DONE, TLOG_CONSTRUCT_IMPLICIT_BARRIER);
    }
}

/* For a runtime that tells a member other than the first when it is out of the team. */
TLOG_INLINE void tlog_openmp_team_left(void)
{
    struct tlog_openmp_thread *own = &tlog_self->openmp;
    if (TLOG_LIKELY(own->depth == TLOG_WORKER_TEAM_DEPTH + 1 && own->held == 0 &&
                    own->frames[TLOG_WORKER_TEAM_DEPTH + 1].step == TLOG_STEP_WORK_DONE))
        own->depth = 0;
    else
        tlog_openmp_team_left_slowly();
}

/* Of the innermost team, or 0. */
TLOG_INLINE uint64_t tlog_openmp_team_site(void)
{
    const struct tlog_openmp_thread *own = &tlog_self->openmp;
    for (uint32_t depth = own->depth; depth > 0; depth--)
        if (own->frames[depth].construct == TLOG_CONSTRUCT_TEAM)
            return own->frames[depth].site;
    return 0;
}

#endif
