/* The callbacks of LLVM's runtime, and of any other that has the OpenMP standard's tool interface.
 * Its numbers and signatures are the standard's; GCC has no header for them. */
#include "libtrace/record/openmp.h"
#include "wrappers/openmp/openmp.h"

enum callback {
    PARALLEL_BEGIN = 3,
    PARALLEL_END = 4,
    TASK_CREATE = 5,
    TASK_SCHEDULE = 6,
    IMPLICIT_TASK = 7,
    SYNC_REGION_WAIT = 16,
    MUTEX_ACQUIRE = 26,
    MUTEX_ACQUIRED = 27,
};
enum { SET_ALWAYS = 5 };
enum { SCOPE_BEGIN = 1 };
enum { PARALLEL_LEAGUE = 0x40000000 };
enum {
    TASK_IMPLICIT = 0x2,
    TASK_EXPLICIT = 0x4,
    TASK_TASKWAIT = 0x10,
    TASK_UNDEFERRED = 0x8000000
};
enum { STATUS_YIELD = 2, STATUS_SWITCH = 7, STATUS_TASKWAIT_COMPLETE = 8 };
enum { MUTEX_LOCK = 1, MUTEX_NEST_LOCK = 3, MUTEX_CRITICAL = 5, MUTEX_ORDERED = 7 };
enum {
    SYNC_IMPLICIT = 2, /* before OpenMP 5.1, also the last barrier of a region */
    SYNC_EXPLICIT = 3,
    SYNC_TASKWAIT = 5,
    SYNC_TASKGROUP = 6,
    SYNC_END_OF_PARALLEL = 9,
};

/* The word that the runtime keeps for us with each region and task. Of tasks, only those that can
 * be deferred get a value, their site: libomp reuses the others' words, and aborts unless they are
 * 0. */
union word {
    uint64_t value;
    struct tlog_thread_team *team;
};

static void parallel_begin(union word *task, const void *frame, union word *region,
                           unsigned requested, int flags, const void *site)
{
    (void)task, (void)frame;
    region->team = flags & PARALLEL_LEAGUE ? NULL : tlog_openmp_fork((uintptr_t)site, requested);
}

static void parallel_end(union word *region, union word *task, int flags, const void *site)
{
    (void)task, (void)flags, (void)site;
    if (region && region->team)
        tlog_openmp_join();
}

/* A worker hears of its region's end only when it is woken for the next. */
static void implicit_task(int endpoint, union word *region, union word *task, unsigned size,
                          unsigned member, int flags)
{
    (void)task;
    if (!(flags & TASK_IMPLICIT))
        return;
    if (endpoint == SCOPE_BEGIN && region && region->team)
        tlog_openmp_team_begin(region->team, size, member);
    else if (endpoint != SCOPE_BEGIN && member > 0)
        tlog_openmp_team_left();
}

static enum tlog_construct construct_of(int kind)
{
    switch (kind) {
    case SYNC_EXPLICIT:
        return TLOG_CONSTRUCT_BARRIER;
    case SYNC_TASKWAIT:
        return TLOG_CONSTRUCT_TASKWAIT;
    case SYNC_TASKGROUP:
        return TLOG_CONSTRUCT_TASKGROUP;
    default:
        return TLOG_CONSTRUCT_IMPLICIT_BARRIER;
    }
}

static void sync_region_wait(int kind, int endpoint, union word *region, union word *task,
                             const void *site)
{
    (void)task;
    bool may_be_last = kind == SYNC_IMPLICIT || kind == SYNC_END_OF_PARALLEL;
    if (endpoint != SCOPE_BEGIN) {
        /* At the end of the last barrier, the region is gone. */
        if (region || !may_be_last)
            tlog_openmp_wait_end();
    } else if (may_be_last && (kind == SYNC_END_OF_PARALLEL || !site ||
                               (uintptr_t)site == tlog_openmp_team_site())) {
        if (region && region->team)
            tlog_openmp_work_done();
    } else {
        tlog_openmp_wait(construct_of(kind), (uintptr_t)site);
    }
}

static void task_create(union word *parent, const void *frame, union word *task, int flags,
                        int has_dependences, const void *site)
{
    (void)parent, (void)frame, (void)has_dependences;
    if (flags & TASK_TASKWAIT)
        tlog_openmp_wait(TLOG_CONSTRUCT_TASKWAIT, (uintptr_t)site);
    else if (flags & TASK_EXPLICIT && !(flags & TASK_UNDEFERRED))
        task->value = (uintptr_t)site;
}

static void task_schedule(union word *prior, int status, union word *next)
{
    if (status == STATUS_TASKWAIT_COMPLETE) {
        tlog_openmp_wait_end();
        return;
    }
    /* An untied task also gives way by a switch, to the task that it interrupted. */
    if (!next || tlog_openmp_task_end(next))
        return;
    if (status == STATUS_SWITCH || status == STATUS_YIELD)
        tlog_openmp_task(next->value, prior);
}

/* LLVM 14 reports omp_test_lock like omp_set_lock, and says nothing when it fails. */
static void mutex_acquire(int kind, unsigned hint, unsigned implementation, uint64_t id,
                          const void *site)
{
    (void)hint, (void)implementation, (void)id;
    if (kind == MUTEX_LOCK || kind == MUTEX_NEST_LOCK)
        tlog_openmp_may_wait();
    else if (kind == MUTEX_CRITICAL || kind == MUTEX_ORDERED)
        tlog_openmp_wait(kind == MUTEX_CRITICAL ? TLOG_CONSTRUCT_CRITICAL : TLOG_CONSTRUCT_ORDERED,
                         (uintptr_t)site);
}

static void mutex_acquired(int kind, uint64_t id, const void *site)
{
    (void)id;
    if (kind == MUTEX_LOCK || kind == MUTEX_NEST_LOCK)
        tlog_openmp_waited(TLOG_CONSTRUCT_LOCK, (uintptr_t)site);
    else if (kind == MUTEX_CRITICAL || kind == MUTEX_ORDERED)
        tlog_openmp_wait_end();
}

bool tlog_ompt_register(tlog_any_function *set_callback)
{
    /* Threads may be running, so each end comes before its beginning, and the fork last. */
    static const struct {
        enum callback event;
        tlog_any_function *function;
    } callbacks[] = {
        {MUTEX_ACQUIRED, (tlog_any_function *)mutex_acquired},
        {MUTEX_ACQUIRE, (tlog_any_function *)mutex_acquire},
        {TASK_SCHEDULE, (tlog_any_function *)task_schedule},
        {TASK_CREATE, (tlog_any_function *)task_create},
        {SYNC_REGION_WAIT, (tlog_any_function *)sync_region_wait},
        {IMPLICIT_TASK, (tlog_any_function *)implicit_task},
        {PARALLEL_END, (tlog_any_function *)parallel_end},
        {PARALLEL_BEGIN, (tlog_any_function *)parallel_begin},
    };
    int (*set)(enum callback, tlog_any_function *) = (__typeof__(set))set_callback;
    for (size_t index = 0; index < sizeof callbacks / sizeof *callbacks; index++)
        if (set(callbacks[index].event, callbacks[index].function) != SET_ALWAYS)
            return false;
    return true;
}
