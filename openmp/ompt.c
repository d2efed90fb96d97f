/* The callbacks of LLVM's runtime, and of any other that has the OpenMP standard's tool interface.
 * Its numbers and signatures are the standard's; GCC has no header for them. */
#include "libtrace/record/openmp_regions.h"
#include "openmp/openmp.h"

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

/* The forking thread writes a region's word each time, so reading it costs the others a cache miss.
 * As long as all regions have had the same team, a thread reads each word once. */
static struct {
    _Alignas(64) struct tlog_thread_team *first;
    bool differ;
} teams;

static _Thread_local const union word *known_region __attribute__((tls_model("initial-exec")));

static void note_team(struct tlog_thread_team *team)
{
    struct tlog_thread_team *first = __atomic_load_n(&teams.first, __ATOMIC_RELAXED);
    if (!first)
        __atomic_compare_exchange_n(&teams.first, &first, team, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    bool differs = !team || (first && first != team);
    if (differs && !__atomic_load_n(&teams.differ, __ATOMIC_RELAXED))
        __atomic_store_n(&teams.differ, true, __ATOMIC_RELAXED);
}

/* The runtime's fork orders this after the region's beginning. */
TLOG_INLINE const struct tlog_thread_team *team_of(const union word *region)
{
    if (TLOG_UNLIKELY(!region))
        return NULL;
    if (TLOG_LIKELY(region == known_region) &&
        TLOG_LIKELY(!__atomic_load_n(&teams.differ, __ATOMIC_RELAXED)))
        return __atomic_load_n(&teams.first, __ATOMIC_RELAXED);
    known_region = region->team ? region : NULL;
    return region->team;
}

static __attribute__((noinline)) void begin_any_region(union word *region, unsigned requested,
                                                       int flags, const void *site)
{
    region->team = flags & PARALLEL_LEAGUE ? NULL : tlog_openmp_fork((uintptr_t)site, requested);
    note_team(region->team);
}

static void parallel_begin(union word *task, const void *frame, union word *region,
                           unsigned requested, int flags, const void *site)
{
    (void)task, (void)frame;
    struct tlog_thread *thread = tlog_self;
    if (TLOG_LIKELY(!(flags & PARALLEL_LEAGUE)) && tlog_openmp_can_fork_inline(thread) &&
        TLOG_LIKELY(__atomic_load_n(&teams.first, __ATOMIC_RELAXED) == thread->openmp.teams))
        region->team = tlog_openmp_fork_inline(thread, (uintptr_t)site, requested);
    else
        begin_any_region(region, requested, flags, site);
}

static void parallel_end(union word *region, union word *task, int flags, const void *site)
{
    (void)task, (void)flags, (void)site;
    if (TLOG_LIKELY(region) && TLOG_LIKELY(region->team))
        tlog_openmp_join(tlog_self);
}

/* The runtime reports a worker's end of a region only when it wakes it for the next. */
static void implicit_task(int endpoint, union word *region, union word *task, unsigned size,
                          unsigned member, int flags)
{
    (void)task;
    if (TLOG_UNLIKELY(!(flags & TASK_IMPLICIT)))
        return;
    if (endpoint == SCOPE_BEGIN) {
        const struct tlog_thread_team *team = team_of(region);
        if (TLOG_LIKELY(team))
            tlog_openmp_team_begin(team, size, member);
    } else if (member > 0) {
        tlog_openmp_team_left();
    }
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
        if (team_of(region))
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
