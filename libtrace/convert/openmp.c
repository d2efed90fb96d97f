#include "libtrace/convert/openmp.h"

#include "libtrace/convert/location.h"
#include "libtrace/format/hash.h"

#include <stdlib.h>

static const struct {
    const char *name;
    OTF2_RegionRole role;
} kinds[] = {
    [TLOG_CONSTRUCT_TEAM] = {"!$omp parallel", OTF2_REGION_ROLE_PARALLEL},
    [TLOG_CONSTRUCT_TASK] = {"!$omp task", OTF2_REGION_ROLE_TASK},
    [TLOG_CONSTRUCT_BARRIER] = {"!$omp barrier", OTF2_REGION_ROLE_BARRIER},
    [TLOG_CONSTRUCT_IMPLICIT_BARRIER] = {"!$omp implicit barrier",
                                         OTF2_REGION_ROLE_IMPLICIT_BARRIER},
    [TLOG_CONSTRUCT_TASKWAIT] = {"!$omp taskwait", OTF2_REGION_ROLE_TASK_WAIT},
    [TLOG_CONSTRUCT_TASKGROUP] = {"!$omp taskgroup", OTF2_REGION_ROLE_TASK_WAIT},
    [TLOG_CONSTRUCT_CRITICAL] = {"!$omp critical", OTF2_REGION_ROLE_CRITICAL},
    [TLOG_CONSTRUCT_ORDERED] = {"!$omp ordered", OTF2_REGION_ROLE_ORDERED},
    [TLOG_CONSTRUCT_LOCK] = {"omp_set_lock", OTF2_REGION_ROLE_THREAD_WAIT},
};

/* An entry of process->members. */
struct membership {
    uint32_t team;
    uint32_t member;
    uint32_t thread;
};

uint32_t define_construct(struct definitions *definitions, uint8_t kind, uint32_t site)
{
    struct path name;
    path_format(&name, "%s", kinds[kind].name);
    if (site < definitions->tables[DEFINE_SITE].count) {
        struct cursor key = table_key(&definitions->tables[DEFINE_SITE], site);
        uint32_t line = cursor_u32(&key);
        const char *file = cursor_text(&key);
        const char *slash = strrchr(file, '/');
        if (line)
            path_format(&name, "%s @%.*s:%u", kinds[kind].name, TLOG_MAX_NAME,
                        slash ? slash + 1 : file, line);
        else
            path_format(&name, "%s @%.*s", kinds[kind].name, 2 * TLOG_MAX_NAME, file);
    }
    return define_region(definitions, name.text, kinds[kind].role, OTF2_PARADIGM_OPENMP);
}

/* The teams that one thread forks with one size at one level share a definition. */
static uint32_t define_team(struct process *process, const struct tlog_shape *shape)
{
    struct comm_key head = {
        .id = tlog_hash(tlog_hash((uint32_t)shape->peer, shape->sent), (uint32_t)shape->source),
        .kind = COMM_OF_THREADS};
    struct bytes key = {0};
    bytes_add(&key, &head, sizeof head);
    bytes_add_u32(&key, process->job->rank);
    uint32_t team = define_by_key(&process->definitions, DEFINE_COMM, &key);
    bytes_free(&key);
    return team;
}

static const struct construct *construct_in(struct location *location, uint16_t index)
{
    if (index >= TLOG_SHAPE_SLOTS)
        return NULL;
    struct shape_slot *slot = &location->shapes[index];
    const struct tlog_shape *shape = &slot->shape;
    if (slot->state == SLOT_CONSTRUCT)
        return &slot->construct;
    if (slot->state == SLOT_EMPTY || shape->function != TLOG_FUNCTION_OPENMP ||
        shape->detail < TLOG_CONSTRUCT_TEAM || shape->detail > TLOG_CONSTRUCT_LOCK)
        return NULL;
    struct definitions *definitions = &location->process->definitions;
    struct construct construct = {.site = sites_resolve(&location->sites, shape->site).place,
                                  .kind = (uint8_t)shape->detail};
    construct.region = define_construct(definitions, construct.kind, construct.site);
    if (construct.kind == TLOG_CONSTRUCT_TEAM) {
        construct.team = define_team(location->process, shape);
        construct.last_barrier =
            define_construct(definitions, TLOG_CONSTRUCT_IMPLICIT_BARRIER, construct.site);
    }
    slot->construct = construct;
    slot->state = SLOT_CONSTRUCT;
    return &slot->construct;
}

static struct open_construct *innermost(struct openmp_thread *thread)
{
    return thread->depth ? &thread->open[thread->depth - 1] : NULL;
}

static bool open_construct(struct location *location, uint8_t step, struct construct construct)
{
    struct openmp_thread *thread = &location->openmp;
    if (thread->depth == TLOG_OPENMP_NESTING)
        return false;
    bool is_entered = step != TLOG_STEP_FORK && nest_push(location, construct.region, FRAME_OPENMP);
    thread->open[thread->depth++] = (struct open_construct){construct, step, is_entered};
    if (is_entered) {
        event_at(&location->events, location->now);
        if (construct.site != NO_ID)
            event_attribute(&location->events, ATTRIBUTE_SITE, construct.site);
        RECORD(&location->events, EVENT_ENTER, construct.region);
    }
    return true;
}

static void close_construct(struct location *location, int64_t time, bool is_finished)
{
    const struct open_construct *open = &location->openmp.open[--location->openmp.depth];
    if (open->is_entered && is_finished)
        nest_end(location, time, FRAME_OPENMP, open->construct.region, 0);
    else if (open->is_entered)
        nest_abandon_through(location, time, FRAME_OPENMP);
    if (open->step == TLOG_STEP_FORK)
        EVENT(&location->events, time, EVENT_THREAD_JOIN, OTF2_PARADIGM_OPENMP);
    else if (open->construct.kind == TLOG_CONSTRUCT_TEAM)
        EVENT(&location->events, time, EVENT_THREAD_TEAM_END, open->construct.team);
}

/* No OpenMP runtime tells a worker when a region's last barrier is over, and tasks may still run in
 * it. So the worker's part ends at its last recorded step, which is known only once a later record
 * arrives. */
static bool may_be_done(const struct openmp_thread *thread)
{
    return thread->is_worker && thread->depth == 2 && thread->open[1].step == TLOG_STEP_WORK_DONE;
}

static void close_all(struct location *location, int64_t time, bool is_finished)
{
    struct openmp_thread *thread = &location->openmp;
    bool is_done = may_be_done(thread);
    while (thread->depth)
        close_construct(location, is_done ? thread->last_step : time, is_done || is_finished);
    thread->is_worker = false;
}

static void write_held_work(struct location *location)
{
    struct openmp_thread *thread = &location->openmp;
    if (!thread->held_region)
        return;
    struct own_work work = {thread->held_start, thread->held_end, thread->held_region - 1};
    thread->held_region = 0;
    call_add_own_work(location, &work);
}

bool openmp_holds_work(struct location *location, int64_t start, int64_t end, uint32_t region)
{
    struct openmp_thread *thread = &location->openmp;
    write_held_work(location);
    if (!may_be_done(thread) || location->call.open)
        return false;
    thread->held_start = start;
    thread->held_end = end;
    thread->held_region = region + 1;
    return true;
}

static void begin_team(struct location *location, uint32_t team, uint32_t member)
{
    struct membership membership = {team, member, location->thread};
    table_add(&location->process->members, &membership, sizeof membership);
    location->openmp.is_worker |= member > 0;
    EVENT(&location->events, location->now, EVENT_THREAD_TEAM_BEGIN, team);
}

static bool join(struct location *location)
{
    struct openmp_thread *thread = &location->openmp;
    uint32_t fork = thread->depth;
    while (fork > 0 && thread->open[fork - 1].step != TLOG_STEP_FORK)
        fork--;
    while (fork > 0 && thread->depth >= fork)
        close_construct(location, location->now, true);
    return fork > 0;
}

static bool take_step(struct location *location, const struct tlog_record *record,
                      const struct construct *construct)
{
    struct openmp_thread *thread = &location->openmp;
    const struct open_construct *open = innermost(thread);
    switch (record->flags) {
    case TLOG_STEP_FORK:
        if (!open_construct(location, TLOG_STEP_FORK, (struct construct){0}))
            return false;
        EVENT(&location->events, location->now, EVENT_THREAD_FORK, OTF2_PARADIGM_OPENMP,
              record->arg);
        return true;
    case TLOG_STEP_BEGIN:
        if (!construct || thread->depth == TLOG_OPENMP_NESTING)
            return false;
        if (construct->kind == TLOG_CONSTRUCT_TEAM)
            begin_team(location, construct->team, record->arg);
        return open_construct(location, TLOG_STEP_BEGIN, *construct);
    case TLOG_STEP_WORK_DONE:
        return open && open->construct.kind == TLOG_CONSTRUCT_TEAM &&
               open_construct(location, TLOG_STEP_WORK_DONE,
                              (struct construct){.region = open->construct.last_barrier,
                                                 .site = NO_ID,
                                                 .kind = TLOG_CONSTRUCT_IMPLICIT_BARRIER});
    case TLOG_STEP_END:
        if (open)
            close_construct(location, location->now, true);
        return open != NULL;
    case TLOG_STEP_JOIN:
        return join(location);
    default:
        return record->flags == TLOG_STEP_EXIT;
    }
}

bool openmp_step(struct location *location, const struct tlog_record *record)
{
    bool forks = record->flags == TLOG_STEP_FORK_ALONE;
    const struct construct *construct =
        forks || record->flags == TLOG_STEP_BEGIN ? construct_in(location, record->slot) : NULL;
    bool is_team = construct && construct->kind == TLOG_CONSTRUCT_TEAM;
    call_catch_up(location);
    if (record->flags == TLOG_STEP_EXIT || (is_team && !forks && record->arg > 0))
        close_all(location, location->now, true);
    write_held_work(location);
    location->openmp.last_step = location->now;
    if (!forks)
        return take_step(location, record, construct);
    const struct tlog_record fork = {.flags = TLOG_STEP_FORK, .arg = record->arg};
    const struct tlog_record begin = {.flags = TLOG_STEP_BEGIN};
    return is_team && take_step(location, &fork, NULL) && take_step(location, &begin, construct);
}

void openmp_finish(struct location *location, int64_t time)
{
    if (!may_be_done(&location->openmp))
        write_held_work(location);
    close_all(location, time, false);
    write_held_work(location);
}

static int compare_memberships(const void *first, const void *second)
{
    const struct membership *a = first, *b = second;
    if (a->team != b->team)
        return a->team < b->team ? -1 : 1;
    if (a->member != b->member)
        return a->member < b->member ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

void openmp_define_teams(struct process *process)
{
    size_t count = process->members.count;
    if (count == 0)
        return;
    struct table *comms = &process->definitions.tables[DEFINE_COMM];
    struct membership *all = malloc(count * sizeof *all);
    /* For each thread, the team that it was last added to, plus 1. */
    uint32_t *listed = calloc(process->job->survey->threads, sizeof *listed);
    struct bytes key = {0};
    process->members.failed |= !all || !listed;
    if (!process->members.failed && !definitions_failed(&process->definitions)) {
        for (size_t index = 0; index < count; index++)
            memcpy(&all[index], process->members.entries[index].key, sizeof *all);
        qsort(all, count, sizeof *all, compare_memberships);
        for (size_t index = 0; index < count;) {
            uint32_t team = all[index].team;
            key.size = 0;
            bytes_add(&key, comms->entries[team].key, comms->entries[team].size);
            for (; index < count && all[index].team == team; index++) {
                if (listed[all[index].thread] != team + 1)
                    bytes_add_u32(&key, all[index].thread);
                listed[all[index].thread] = team + 1;
            }
            table_rekey(comms, team, key.failed ? NULL : key.data, key.size);
        }
    }
    bytes_free(&key);
    free(all);
    free(listed);
}
