#include "libtrace/record/openmp.h"

#include "libtrace/record/polls.h"
#include "libtrace/record/shapes.h"
#include "libtrace/record/shield.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LEVELS = 16 };

/* Something that is open on a thread. */
struct frame {
    uint64_t site;
    uint64_t time;
    uint64_t position; /* of the log, after its record */
    const void *interrupted;
    uint32_t argument; /* the threads that a fork asks for, or the member of a team */
    uint32_t size;
    uint32_t forker;
    uint32_t level;
    uint32_t ignored_waits; /* that are open inside it */
    uint8_t step;           /* that begins it */
    uint8_t construct;
};

struct tlog_openmp_thread {
    struct tlog_thread_team teams[MOST_LEVELS];
    uint64_t epoch; /* equals the run's while it is recording */
    uint64_t may_wait_since;
    uint32_t level;
    uint32_t depth;
    /* The frames above these are not in the log yet: a fork, or what began during a pause. */
    uint32_t written;
    struct frame frames[TLOG_OPENMP_NESTING + 1]; /* the first stands for being in no team */
};

static TLOG_COLD struct tlog_thread *recorder_slowly(uint32_t wanted_number)
{
    struct tlog_thread *thread = tlog_thread_current_as(wanted_number);
    if (!thread)
        return NULL;
    if (!thread->openmp) {
        struct tlog_shield shield;
        tlog_shield_raise(&shield);
        thread->openmp = aligned_alloc(_Alignof(struct tlog_openmp_thread), sizeof *thread->openmp);
        tlog_shield_lower(&shield);
        if (!thread->openmp)
            return NULL;
        memset(thread->openmp, 0, sizeof *thread->openmp);
    }
    thread->openmp->epoch = tlog_run_state() == TLOG_RECORDING ? thread->refreshed_epoch : 0;
    return thread;
}

/* NULL if nothing is to be recorded now. */
TLOG_INLINE struct tlog_thread *recorder(uint32_t wanted_number)
{
    struct tlog_thread *thread = tlog_self;
    if (TLOG_UNLIKELY(!thread->openmp ||
                      thread->openmp->epoch != __atomic_load_n(&tlog_run.epoch, __ATOMIC_RELAXED)))
        thread = recorder_slowly(wanted_number);
    return thread && !(thread->open_call && tlog_thread_is_in_call(thread)) ? thread : NULL;
}

/* A thread gets no log for what it does outside a team. */
TLOG_INLINE struct tlog_thread *recorder_in_team(void)
{
    const struct tlog_openmp_thread *own = tlog_self->openmp;
    return own && own->depth > 0 ? recorder(0) : NULL;
}

TLOG_INLINE struct frame *top(const struct tlog_thread *thread)
{
    return &thread->openmp->frames[thread->openmp->depth];
}

TLOG_INLINE bool is_wait(const struct frame *frame)
{
    return frame->construct >= TLOG_CONSTRUCT_BARRIER;
}

TLOG_INLINE uint16_t slot_of(struct tlog_thread *thread, const struct frame *frame,
                             uint32_t requested)
{
    struct tlog_shape shape = {.site = frame->site,
                               .sent = frame->level,
                               .received = requested,
                               .peer = (int32_t)frame->forker,
                               .source = (int32_t)frame->size,
                               .detail = frame->construct,
                               .function = TLOG_FUNCTION_OPENMP};
    return tlog_shape_slot(thread, &shape);
}

TLOG_INLINE struct tlog_record record_of(struct tlog_thread *thread, const struct frame *frame)
{
    uint16_t slot = frame->step == TLOG_STEP_BEGIN ? slot_of(thread, frame, 0) : 0;
    return (struct tlog_record){TLOG_RECORD_OPENMP, frame->step, slot, frame->argument, 0};
}

/* Whether the frame's record is the last, and still in the ring. */
TLOG_INLINE bool is_last_record(const struct tlog_ring *ring, const struct frame *frame)
{
    return frame->position == ring->position_of_null + (uintptr_t)ring->next &&
           ring->header->flushed != frame->position;
}

/* Field by field: copied whole, the frame would go through memory, and stall. */
TLOG_INLINE void add_frame(struct tlog_openmp_thread *own, const struct frame *frame)
{
    struct frame *added = &own->frames[++own->depth];
    added->time = frame->time;
    added->position = frame->position;
    added->argument = frame->argument;
    added->ignored_waits = 0;
    added->step = frame->step;
    added->construct = frame->construct;
    if (frame->step != TLOG_STEP_BEGIN)
        return;
    added->site = frame->site;
    added->interrupted = frame->interrupted;
    added->size = frame->size;
    added->forker = frame->forker;
    added->level = frame->level;
}

static TLOG_COLD void write_held(struct tlog_thread *thread, uint64_t time)
{
    struct tlog_openmp_thread *own = thread->openmp;
    while (own->written < own->depth) {
        struct tlog_record record = record_of(thread, &own->frames[++own->written]);
        record.time = time;
        tlog_ring_put(&thread->ring, record);
    }
}

void tlog_openmp_refresh(struct tlog_thread *thread)
{
    const struct tlog_openmp_thread *own = thread->openmp;
    uint64_t resumed = __atomic_load_n(&tlog_run.resumed, __ATOMIC_ACQUIRE);
    if (own->written < own->depth && own->frames[own->written + 1].time <= resumed &&
        !thread->open_call)
        write_held(thread, resumed);
}

/* A time of 0 is now. */
TLOG_INLINE void push(struct tlog_thread *thread, struct frame frame)
{
    struct tlog_openmp_thread *own = thread->openmp;
    /* Work that the log has as begun must end there, even in a pause. */
    if (TLOG_LIKELY(own->epoch != 0) ||
        (frame.step == TLOG_STEP_WORK_DONE && own->written == own->depth)) {
        if (TLOG_UNLIKELY(own->written < own->depth))
            write_held(thread, tlog_now());
        struct tlog_record record = record_of(thread, &frame);
        tlog_ring_prepare(&thread->ring);
        record.time = frame.time = frame.time ? frame.time : tlog_now();
        tlog_ring_put_prepared(&thread->ring, record);
        frame.position = thread->ring.position_of_null + (uintptr_t)thread->ring.next;
        own->written++;
    } else {
        frame.time = tlog_now();
    }
    add_frame(own, &frame);
}

TLOG_INLINE void put_step(struct tlog_thread *thread, enum tlog_openmp_step step)
{
    tlog_ring_put_now(&thread->ring,
                      (struct tlog_record){.kind = TLOG_RECORD_OPENMP, .flags = (uint8_t)step});
}

/* Returns whether the log has any of the frames that it dropped. */
TLOG_INLINE bool drop_to(struct tlog_openmp_thread *own, uint32_t depth)
{
    bool was_written = own->written > depth;
    own->depth = depth;
    if (was_written)
        own->written = depth;
    return was_written;
}

TLOG_INLINE void pop(struct tlog_thread *thread)
{
    if (drop_to(thread->openmp, thread->openmp->depth - 1))
        put_step(thread, TLOG_STEP_END);
}

struct tlog_thread_team *tlog_openmp_fork(uint64_t site, uint32_t requested)
{
    struct tlog_thread *thread = recorder(0);
    if (!thread)
        return NULL;
    struct tlog_openmp_thread *own = thread->openmp;
    /* The fork, the team, its last barrier, and a task in that. */
    if (own->level == MOST_LEVELS || own->depth + 4 > TLOG_OPENMP_NESTING)
        return NULL;
    struct tlog_thread_team *team = &own->teams[own->level];
    TLOG_UPDATE(team->site, site);
    TLOG_UPDATE(team->forker, thread->number);
    TLOG_UPDATE(team->level, own->level);
    own->level++;
    /* The others are waiting to be woken, so its record is left to the team's beginning. */
    add_frame(own,
              &(struct frame){.step = TLOG_STEP_FORK, .argument = requested, .time = tlog_now()});
    return team;
}

/* Turns the record of the last barrier into the join, in one store, so that a kill leaves either.
 */
TLOG_INLINE bool join_in_place(struct tlog_ring *ring, const struct frame *barrier)
{
    if (barrier->step != TLOG_STEP_WORK_DONE || !is_last_record(ring, barrier))
        return false;
    uint64_t now = tlog_now();
    uint64_t length = now - barrier->time;
    if (length == 0 || length > UINT32_MAX)
        return false;
    *(tlog_whole_record *)(ring->next - 1) =
        (tlog_whole_record){TLOG_RECORD_OPENMP | TLOG_STEP_JOIN << 8 | length << 32, now};
    return true;
}

void tlog_openmp_join(void)
{
    struct tlog_thread *thread = recorder_in_team();
    if (!thread || thread->openmp->level == 0)
        return;
    struct tlog_openmp_thread *own = thread->openmp;
    uint32_t fork = own->depth;
    while (own->frames[fork].step != TLOG_STEP_FORK)
        fork--;
    own->level--;
    const struct frame *last = top(thread);
    if (drop_to(own, fork - 1) && !join_in_place(&thread->ring, last))
        put_step(thread, TLOG_STEP_JOIN);
}

TLOG_INLINE void begin_with_fork(struct tlog_thread *thread, struct frame *team)
{
    const struct frame *fork = top(thread);
    uint16_t slot = slot_of(thread, team, fork->argument);
    tlog_ring_prepare(&thread->ring);
    /* A team of one has nobody to wait for. */
    team->time = team->size > 1 ? tlog_now() : fork->time;
    uint64_t delay = team->time > fork->time ? team->time - fork->time : 0;
    if (TLOG_UNLIKELY(delay > UINT32_MAX)) {
        write_held(thread, fork->time);
        push(thread, *team);
        return;
    }
    tlog_ring_put_prepared(&thread->ring,
                           (struct tlog_record){TLOG_RECORD_OPENMP, TLOG_STEP_FORK_AND_BEGIN, slot,
                                                (uint32_t)delay, team->time});
    add_frame(thread->openmp, team);
    thread->openmp->written += 2;
}

bool tlog_openmp_team_begin(const struct tlog_thread_team *team, uint32_t size, uint32_t member)
{
    /* The usual team's threads get the numbers that the program knows them by. */
    struct tlog_thread *thread = recorder(team->forker == 0 && team->level == 0 ? member : 0);
    if (!thread || (member == 0 && top(thread)->step != TLOG_STEP_FORK))
        return false;
    struct tlog_openmp_thread *own = thread->openmp;
    struct frame frame = {.step = TLOG_STEP_BEGIN,
                          .construct = TLOG_CONSTRUCT_TEAM,
                          .site = team->site,
                          .argument = member,
                          .size = size,
                          .forker = team->forker,
                          .level = team->level};
    if (member > 0) {
        drop_to(own, 0);
        own->level = 0;
    } else if (TLOG_LIKELY(own->epoch != 0 && own->written + 1 == own->depth)) {
        begin_with_fork(thread, &frame);
        return true;
    }
    push(thread, frame);
    return true;
}

void tlog_openmp_work_done(void)
{
    struct tlog_thread *thread = recorder_in_team();
    if (!thread)
        return;
    struct tlog_openmp_thread *own = thread->openmp;
    while (top(thread)->step == TLOG_STEP_BEGIN && top(thread)->construct != TLOG_CONSTRUCT_TEAM)
        pop(thread);
    if (top(thread)->construct != TLOG_CONSTRUCT_TEAM)
        return;
    /* Nothing would tell this thread that a team which lay within a pause is over. */
    if (top(thread)->argument > 0 && own->written == 0)
        drop_to(own, 0);
    else if (top(thread)->size > 1)
        push(thread, (struct frame){.step = TLOG_STEP_WORK_DONE,
                                    .construct = TLOG_CONSTRUCT_IMPLICIT_BARRIER});
}

void tlog_openmp_team_left(void)
{
    struct tlog_thread *thread = recorder_in_team();
    if (!thread || thread->openmp->level > 0)
        return;
    tlog_openmp_work_done();
    drop_to(thread->openmp, 0);
}

uint64_t tlog_openmp_team_site(void)
{
    const struct tlog_openmp_thread *own = tlog_self->openmp;
    for (uint32_t depth = own ? own->depth : 0; depth > 0; depth--)
        if (own->frames[depth].construct == TLOG_CONSTRUCT_TEAM)
            return own->frames[depth].site;
    return 0;
}

/* Room is left for a task, so that what nests too deeply counts as work. */
TLOG_INLINE bool can_wait(const struct tlog_thread *thread)
{
    return !is_wait(top(thread)) && top(thread)->step != TLOG_STEP_FORK &&
           thread->openmp->depth + 2 <= TLOG_OPENMP_NESTING;
}

void tlog_openmp_wait(enum tlog_construct construct, uint64_t site)
{
    struct tlog_thread *thread = recorder_in_team();
    if (thread && can_wait(thread))
        push(thread, (struct frame){
                         .step = TLOG_STEP_BEGIN, .construct = (uint8_t)construct, .site = site});
    else if (thread)
        top(thread)->ignored_waits++;
}

/* Most locks are free, and a loop may take millions of them. */
TLOG_INLINE bool was_no_wait(const struct tlog_thread *thread, const struct frame *frame)
{
    return frame->construct > TLOG_CONSTRUCT_IMPLICIT_BARRIER &&
           is_last_record(&thread->ring, frame) && tlog_now() - frame->time <= tlog_run.poll_gap;
}

void tlog_openmp_wait_end(void)
{
    struct tlog_thread *thread = recorder_in_team();
    if (!thread)
        return;
    if (top(thread)->ignored_waits > 0) {
        top(thread)->ignored_waits--;
        return;
    }
    if (top(thread)->construct == TLOG_CONSTRUCT_TASK)
        pop(thread);
    if (!is_wait(top(thread)))
        return;
    if (was_no_wait(thread, top(thread))) {
        drop_to(thread->openmp, thread->openmp->depth - 1);
        tlog_ring_publish(&thread->ring, thread->ring.next - 1);
    } else {
        pop(thread);
    }
}

void tlog_openmp_may_wait(void)
{
    struct tlog_thread *thread = recorder_in_team();
    if (thread)
        thread->openmp->may_wait_since = tlog_now();
}

void tlog_openmp_waited(enum tlog_construct construct, uint64_t site)
{
    struct tlog_thread *thread = recorder_in_team();
    if (!thread)
        return;
    uint64_t since = thread->openmp->may_wait_since;
    thread->openmp->may_wait_since = 0;
    if (since == 0 || tlog_now() - since <= tlog_run.poll_gap || !can_wait(thread))
        return;
    push(thread, (struct frame){.step = TLOG_STEP_BEGIN,
                                .construct = (uint8_t)construct,
                                .site = site,
                                .time = since});
    pop(thread);
}

void tlog_openmp_task(uint64_t site, const void *interrupted)
{
    struct tlog_thread *thread = recorder_in_team();
    if (thread && is_wait(top(thread)) && thread->openmp->depth < TLOG_OPENMP_NESTING)
        push(thread, (struct frame){.step = TLOG_STEP_BEGIN,
                                    .construct = TLOG_CONSTRUCT_TASK,
                                    .site = site,
                                    .interrupted = interrupted});
}

bool tlog_openmp_task_end(const void *resumed)
{
    struct tlog_thread *thread = recorder_in_team();
    bool ends = thread && top(thread)->construct == TLOG_CONSTRUCT_TASK &&
                top(thread)->interrupted == resumed;
    if (ends)
        pop(thread);
    return ends;
}

void tlog_openmp_close(struct tlog_thread *thread)
{
    drop_to(thread->openmp, 0);
    thread->openmp->level = 0;
    put_step(thread, TLOG_STEP_EXIT);
}
