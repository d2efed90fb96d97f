#include "libtrace/record/openmp.h"

#include "libtrace/record/openmp_regions.h"
#include "libtrace/record/shapes.h"

typedef struct tlog_openmp_frame frame;

static TLOG_COLD struct tlog_thread *recorder_slowly(uint32_t wanted_number)
{
    struct tlog_thread *thread = tlog_thread_current_as(wanted_number);
    if (!thread)
        return NULL;
    struct tlog_openmp_thread *own = &thread->openmp;
    own->is_used = true;
    own->is_recording = tlog_run_state() == TLOG_RECORDING;
    own->epoch = own->is_recording && own->held == 0 ? thread->refreshed_epoch : 0;
    own->inline_epoch = tlog_clock_is_counter ? own->epoch : 0;
    TLOG_UPDATE(own->teams[0].forker, thread->number);
    return thread;
}

/* NULL if nothing is to be recorded now. */
TLOG_INLINE struct tlog_thread *recorder(uint32_t wanted_number)
{
    struct tlog_thread *thread = tlog_self;
    if (TLOG_UNLIKELY(thread->openmp.epoch != __atomic_load_n(&tlog_run.epoch, __ATOMIC_RELAXED)))
        thread = recorder_slowly(wanted_number);
    return thread && !(thread->open_call && tlog_thread_is_in_call(thread)) ? thread : NULL;
}

/* A thread gets no log for what it does outside a team. */
TLOG_INLINE struct tlog_thread *recorder_in_team(void)
{
    return tlog_self->openmp.depth > 0 ? recorder(0) : NULL;
}

TLOG_INLINE frame *top(struct tlog_thread *thread)
{
    return &thread->openmp.frames[thread->openmp.depth];
}

TLOG_INLINE bool is_wait(const frame *open)
{
    return open->construct >= TLOG_CONSTRUCT_BARRIER;
}

TLOG_INLINE uint16_t slot_of(struct tlog_thread *thread, const frame *open)
{
    if (open->step != TLOG_STEP_BEGIN)
        return 0;
    return tlog_construct_slot(thread, open->site, open->construct, open->level, open->forker,
                               open->size);
}

/* Field by field: copied whole, the frame would go through memory, and stall. */
TLOG_INLINE void add_frame(struct tlog_openmp_thread *own, const frame *open)
{
    frame *added = &own->frames[++own->depth];
    added->time = open->time;
    added->position = open->position;
    added->argument = open->argument;
    added->ignored_waits = 0;
    added->slot = open->slot;
    added->step = open->step;
    added->construct = open->construct;
    if (open->step != TLOG_STEP_BEGIN)
        return;
    added->site = open->site;
    added->shapes_version = open->shapes_version;
    added->interrupted = open->interrupted;
    added->size = open->size;
    added->forker = open->forker;
    added->level = open->level;
}

static TLOG_COLD void write_held(struct tlog_thread *thread, uint64_t time)
{
    struct tlog_openmp_thread *own = &thread->openmp;
    for (; own->held > 0; own->held--) {
        const frame *open = &own->frames[own->depth + 1 - own->held];
        uint16_t slot = slot_of(thread, open);
        tlog_ring_put(&thread->ring, (struct tlog_record){TLOG_RECORD_OPENMP, open->step, slot,
                                                          open->argument, time});
    }
}

void tlog_openmp_refresh(struct tlog_thread *thread)
{
    const struct tlog_openmp_thread *own = &thread->openmp;
    uint64_t resumed = __atomic_load_n(&tlog_run.resumed, __ATOMIC_ACQUIRE);
    if (own->held > 0 && own->frames[own->depth + 1 - own->held].time <= resumed &&
        !thread->open_call)
        write_held(thread, resumed);
}

/* A time of 0 is now. */
TLOG_INLINE void push(struct tlog_thread *thread, frame open)
{
    struct tlog_openmp_thread *own = &thread->openmp;
    /* A construct whose beginning is in the log must end there too, even during a pause. */
    if (TLOG_LIKELY(own->is_recording) || (open.step == TLOG_STEP_WORK_DONE && own->held == 0)) {
        if (TLOG_UNLIKELY(own->held > 0))
            write_held(thread, tlog_now());
        open.slot = slot_of(thread, &open);
        open.shapes_version = thread->shapes_version;
        tlog_ring_prepare(&thread->ring);
        open.time = open.time ? open.time : tlog_now();
        tlog_ring_put_prepared(&thread->ring,
                               (struct tlog_record){TLOG_RECORD_OPENMP, open.step, open.slot,
                                                    open.argument, open.time});
        open.position = tlog_ring_position(&thread->ring);
        /* Otherwise a lock that was free would look like a wait. */
        if (open.construct <= TLOG_CONSTRUCT_IMPLICIT_BARRIER)
            tlog_openmp_read_core(thread, open.step, open.time);
    } else {
        open.time = tlog_now();
        own->held++;
    }
    add_frame(own, &open);
}

TLOG_INLINE void put_step(struct tlog_thread *thread, enum tlog_openmp_step step)
{
    tlog_ring_put_now(&thread->ring,
                      (struct tlog_record){.kind = TLOG_RECORD_OPENMP, .flags = (uint8_t)step});
}

/* Returns whether the log has any of the frames that it dropped. */
TLOG_INLINE bool drop_to(struct tlog_openmp_thread *own, uint32_t depth)
{
    uint32_t dropped = own->depth - depth;
    bool was_written = dropped > own->held;
    own->held = was_written ? 0 : own->held - dropped;
    own->depth = depth;
    return was_written;
}

TLOG_INLINE void pop(struct tlog_thread *thread)
{
    if (drop_to(&thread->openmp, thread->openmp.depth - 1))
        put_step(thread, TLOG_STEP_END);
}

struct tlog_thread_team *tlog_openmp_fork_slowly(uint64_t site, uint32_t requested)
{
    struct tlog_thread *thread = recorder(0);
    if (!thread)
        return NULL;
    struct tlog_openmp_thread *own = &thread->openmp;
    /* The fork, the team, its last barrier, and a task in that. */
    if (own->level == TLOG_OPENMP_LEVELS || own->depth + 4 > TLOG_OPENMP_NESTING)
        return NULL;
    struct tlog_thread_team *team = &own->teams[own->level];
    TLOG_UPDATE(team->site, site);
    TLOG_UPDATE(team->forker, thread->number);
    TLOG_UPDATE(team->level, own->level);
    if (own->level == 0 && own->is_recording && tlog_openmp_flush_is_near(&thread->ring))
        team->flushes++;
    own->level++;
    push(thread, (frame){.step = TLOG_STEP_FORK, .argument = requested});
    return team;
}

void tlog_openmp_join_slowly(void)
{
    struct tlog_thread *thread = recorder_in_team();
    if (!thread || thread->openmp.level == 0)
        return;
    struct tlog_openmp_thread *own = &thread->openmp;
    uint32_t fork = own->depth;
    while (own->frames[fork].step != TLOG_STEP_FORK)
        fork--;
    own->level--;
    if (drop_to(own, fork - 1))
        put_step(thread, TLOG_STEP_JOIN);
}

bool tlog_openmp_team_begin_slowly(const struct tlog_thread_team *team, uint32_t size,
                                   uint32_t member)
{
    /* Where possible, a thread's log gets the number that omp_get_thread_num gives it. */
    struct tlog_thread *thread = recorder(team->forker == 0 && team->level == 0 ? member : 0);
    if (!thread || (member == 0 && top(thread)->step != TLOG_STEP_FORK))
        return false;
    struct tlog_openmp_thread *own = &thread->openmp;
    if (member > 0) {
        drop_to(own, 0);
        own->level = 0;
    }
    if (team->level == 0 && own->flushes != team->flushes) {
        own->flushes = team->flushes;
        if (thread->ring.end - thread->ring.next < thread->ring.capacity * 3 / 4)
            tlog_ring_flush(&thread->ring);
    }
    frame open = {.step = TLOG_STEP_BEGIN,
                  .construct = TLOG_CONSTRUCT_TEAM,
                  .site = team->site,
                  .argument = member,
                  .size = size,
                  .forker = team->forker,
                  .level = team->level};
    if (size == 1 && own->epoch != 0) {
        open.slot = slot_of(thread, &open);
        open.shapes_version = thread->shapes_version;
        if (tlog_openmp_begin_alone(&thread->ring, top(thread), open.slot)) {
            add_frame(own, &open);
            return true;
        }
    }
    push(thread, open);
    return true;
}

void tlog_openmp_work_done_slowly(void)
{
    struct tlog_thread *thread = recorder_in_team();
    if (!thread)
        return;
    struct tlog_openmp_thread *own = &thread->openmp;
    while (top(thread)->step == TLOG_STEP_BEGIN && top(thread)->construct != TLOG_CONSTRUCT_TEAM)
        pop(thread);
    if (top(thread)->construct != TLOG_CONSTRUCT_TEAM)
        return;
    /* This thread would never learn that a team which began and ended during a pause is over. */
    if (top(thread)->argument > 0 && own->held == own->depth)
        drop_to(own, 0);
    else if (top(thread)->size > 1)
        push(thread,
             (frame){.step = TLOG_STEP_WORK_DONE, .construct = TLOG_CONSTRUCT_IMPLICIT_BARRIER});
}

void tlog_openmp_team_left_slowly(void)
{
    struct tlog_thread *thread = recorder_in_team();
    if (!thread || thread->openmp.level > 0)
        return;
    tlog_openmp_work_done_slowly();
    drop_to(&thread->openmp, 0);
}

/* Room is left for a task, so that what nests too deeply counts as work. */
TLOG_INLINE bool can_wait(struct tlog_thread *thread)
{
    return !is_wait(top(thread)) && top(thread)->step != TLOG_STEP_FORK &&
           thread->openmp.depth + 2 <= TLOG_OPENMP_NESTING;
}

void tlog_openmp_wait(enum tlog_construct construct, uint64_t site)
{
    struct tlog_thread *thread = recorder_in_team();
    if (thread && can_wait(thread))
        push(thread,
             (frame){.step = TLOG_STEP_BEGIN, .construct = (uint8_t)construct, .site = site});
    else if (thread)
        top(thread)->ignored_waits++;
}

/* Most locks are free, and a loop may take millions of them. */
TLOG_INLINE bool was_no_wait(const struct tlog_thread *thread, const frame *open)
{
    return open->construct > TLOG_CONSTRUCT_IMPLICIT_BARRIER &&
           tlog_openmp_is_last_record(&thread->ring, open) &&
           tlog_now() - open->time <= tlog_run.poll_gap;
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
        drop_to(&thread->openmp, thread->openmp.depth - 1);
        tlog_ring_publish(&thread->ring, thread->ring.next - 1);
    } else {
        pop(thread);
    }
}

void tlog_openmp_may_wait(void)
{
    struct tlog_thread *thread = recorder_in_team();
    if (thread)
        thread->openmp.may_wait_since = tlog_now();
}

void tlog_openmp_waited(enum tlog_construct construct, uint64_t site)
{
    struct tlog_thread *thread = recorder_in_team();
    if (!thread)
        return;
    uint64_t since = thread->openmp.may_wait_since;
    thread->openmp.may_wait_since = 0;
    if (since == 0 || tlog_now() - since <= tlog_run.poll_gap || !can_wait(thread))
        return;
    push(thread, (frame){.step = TLOG_STEP_BEGIN,
                         .construct = (uint8_t)construct,
                         .site = site,
                         .time = since});
    pop(thread);
}

void tlog_openmp_task(uint64_t site, const void *interrupted)
{
    struct tlog_thread *thread = recorder_in_team();
    if (thread && is_wait(top(thread)) && thread->openmp.depth < TLOG_OPENMP_NESTING)
        push(thread, (frame){.step = TLOG_STEP_BEGIN,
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
    drop_to(&thread->openmp, 0);
    thread->openmp.level = 0;
    put_step(thread, TLOG_STEP_EXIT);
}
