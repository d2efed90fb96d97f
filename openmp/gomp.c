/* Wrappers for libgomp's entry points. A process may hold several copies of libgomp, as Python's
 * wheels bring their own, so each wrapper exists several times and leads to one copy.
 *
 * The functions of a family take whole machine words, and differ only in how many. Each wrapper
 * passes on as many as the longest takes, and returns what its target left in the result's place.
 */
#include "libtrace/format/hints.h"
#include "libtrace/record/openmp_regions.h"
#include "openmp/openmp.h"

#include <limits.h>
#include <string.h>

enum { COPIES = 4 };
enum { TASK_HAS_DEPENDENCES = 1 << 3 };

typedef uintptr_t word;

#define FUNCTIONS(X)                                                                               \
    X(GOMP_parallel, region, 0)                                                                    \
    X(GOMP_parallel_reductions, region, true)                                                      \
    X(GOMP_parallel_sections, region, 0)                                                           \
    X(GOMP_parallel_loop_static, region, 0)                                                        \
    X(GOMP_parallel_loop_dynamic, region, 0)                                                       \
    X(GOMP_parallel_loop_guided, region, 0)                                                        \
    X(GOMP_parallel_loop_runtime, region, 0)                                                       \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, region, 0)                                          \
    X(GOMP_parallel_loop_nonmonotonic_guided, region, 0)                                           \
    X(GOMP_parallel_loop_nonmonotonic_runtime, region, 0)                                          \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, region, 0)                                    \
    X(GOMP_parallel_start, region_start, 0)                                                        \
    X(GOMP_parallel_sections_start, region_start, 0)                                               \
    X(GOMP_parallel_loop_static_start, region_start, 0)                                            \
    X(GOMP_parallel_loop_dynamic_start, region_start, 0)                                           \
    X(GOMP_parallel_loop_guided_start, region_start, 0)                                            \
    X(GOMP_parallel_loop_runtime_start, region_start, 0)                                           \
    X(GOMP_parallel_end, region_end, 0)                                                            \
    X(GOMP_barrier, wait, TLOG_CONSTRUCT_BARRIER)                                                  \
    X(GOMP_barrier_cancel, wait, TLOG_CONSTRUCT_BARRIER)                                           \
    X(GOMP_loop_end, wait, TLOG_CONSTRUCT_IMPLICIT_BARRIER)                                        \
    X(GOMP_loop_end_cancel, wait, TLOG_CONSTRUCT_IMPLICIT_BARRIER)                                 \
    X(GOMP_sections_end, wait, TLOG_CONSTRUCT_IMPLICIT_BARRIER)                                    \
    X(GOMP_sections_end_cancel, wait, TLOG_CONSTRUCT_IMPLICIT_BARRIER)                             \
    X(GOMP_single_copy_start, wait, TLOG_CONSTRUCT_IMPLICIT_BARRIER)                               \
    X(GOMP_single_copy_end, wait, TLOG_CONSTRUCT_IMPLICIT_BARRIER)                                 \
    X(GOMP_workshare_task_reduction_unregister, wait, TLOG_CONSTRUCT_IMPLICIT_BARRIER)             \
    X(GOMP_taskwait, wait, TLOG_CONSTRUCT_TASKWAIT)                                                \
    X(GOMP_taskwait_depend, wait, TLOG_CONSTRUCT_TASKWAIT)                                         \
    X(GOMP_taskgroup_end, wait, TLOG_CONSTRUCT_TASKGROUP)                                          \
    X(GOMP_critical_start, wait, TLOG_CONSTRUCT_CRITICAL)                                          \
    X(GOMP_critical_name_start, wait, TLOG_CONSTRUCT_CRITICAL)                                     \
    X(GOMP_ordered_start, wait, TLOG_CONSTRUCT_ORDERED)                                            \
    X(GOMP_loop_ordered_static_next, wait, TLOG_CONSTRUCT_ORDERED)                                 \
    X(GOMP_loop_ordered_dynamic_next, wait, TLOG_CONSTRUCT_ORDERED)                                \
    X(GOMP_loop_ordered_guided_next, wait, TLOG_CONSTRUCT_ORDERED)                                 \
    X(GOMP_loop_ordered_runtime_next, wait, TLOG_CONSTRUCT_ORDERED)                                \
    X(GOMP_loop_ull_ordered_static_next, wait, TLOG_CONSTRUCT_ORDERED)                             \
    X(GOMP_loop_ull_ordered_dynamic_next, wait, TLOG_CONSTRUCT_ORDERED)                            \
    X(GOMP_loop_ull_ordered_guided_next, wait, TLOG_CONSTRUCT_ORDERED)                             \
    X(GOMP_loop_ull_ordered_runtime_next, wait, TLOG_CONSTRUCT_ORDERED)                            \
    X(omp_set_lock, wait, TLOG_CONSTRUCT_LOCK)                                                     \
    X(omp_set_lock_, wait, TLOG_CONSTRUCT_LOCK)                                                    \
    X(omp_set_nest_lock, wait, TLOG_CONSTRUCT_LOCK)                                                \
    X(omp_set_nest_lock_, wait, TLOG_CONSTRUCT_LOCK)                                               \
    X(GOMP_task, task, 0)                                                                          \
    X(GOMP_taskloop, task, true)                                                                   \
    X(GOMP_taskloop_ull, task, true)

#define PARAMETERS_region                                                                          \
    tlog_gomp_body *body, void *data, word threads, word a, word b, word c, word d, word e
#define ARGUMENTS_region body, data, threads, a, b, c, d, e
#define PARAMETERS_region_start PARAMETERS_region
#define ARGUMENTS_region_start ARGUMENTS_region
#define PARAMETERS_wait word a, word b
#define ARGUMENTS_wait a, b
#define PARAMETERS_region_end PARAMETERS_wait
#define ARGUMENTS_region_end ARGUMENTS_wait
#define PARAMETERS_task                                                                            \
    tlog_gomp_body *body, word data, word copy, word size, word align, word a, word b, word c,     \
        word d, word e, word f
#define ARGUMENTS_task body, data, copy, size, align, a, b, c, d, e, f

#define CALL(target, family) ((word(*)(PARAMETERS_##family))(target)->function)(ARGUMENTS_##family)

/* What a wrapper tells its family's function. */
#define ORIGIN const struct tlog_gomp_target *target, int detail, const void *caller

TLOG_INLINE bool begin_member(const struct tlog_thread_team *team)
{
    const struct tlog_gomp_target *target = team->runtime;
    if (team->size == 1)
        return tlog_openmp_team_begin(team, 1, 0);
    uint32_t member = (uint32_t)target->member();
    uint32_t size = member > 0 && team->size > 0 ? team->size : (uint32_t)target->team_size();
    return tlog_openmp_team_begin(team, size, member);
}

/* Asking libgomp for a team's size costs each worker a cache miss. With no limit and no dynamic
 * adjustment, a team that has workers has the size that was asked for. Returns that, or 0. */
TLOG_INLINE uint32_t certain_size(const struct tlog_gomp_target *target, uint32_t requested)
{
    if (TLOG_UNLIKELY(!target->thread_limit))
        return 0;
    uint32_t size = requested > 0 ? requested : (uint32_t)target->default_size();
    return size == 1 || (!target->is_dynamic() && target->thread_limit() == INT_MAX) ? size : 0;
}

static void run_member(void *argument)
{
    const struct tlog_thread_team *team = argument;
    bool recorded = begin_member(team);
    team->body(team->data);
    if (recorded)
        tlog_openmp_work_done();
}

/* The body's first line is the directive, and a call of libgomp may have become a jump. */
TLOG_INLINE struct tlog_thread_team *fork_team(const struct tlog_gomp_target *target,
                                               tlog_gomp_body *body, void *data, word threads)
{
    struct tlog_thread_team *team = tlog_openmp_fork((uintptr_t)body + 1, (uint32_t)threads);
    if (team) {
        uint32_t size = certain_size(target, (uint32_t)threads);
        TLOG_UPDATE(team->size, size);
        TLOG_UPDATE(team->body, body);
        TLOG_UPDATE(team->data, data);
        TLOG_UPDATE(team->runtime, target);
    }
    return team;
}

/* `detail` says whether libgomp finds the region's reductions in the first word of its data. */
TLOG_INLINE word wrap_region(PARAMETERS_region, ORIGIN)
{
    (void)caller;
    struct tlog_thread_team *team = fork_team(target, body, data, threads);
    if (!team)
        return CALL(target, region);
    if (detail)
        team->first_word = *(void **)data;
    body = run_member;
    data = team;
    /* A region ends in a system call, after which each further load is slow. */
    struct tlog_thread *thread = tlog_self;
    word result = CALL(target, region);
    tlog_openmp_join(thread);
    return result;
}

/* Before GCC 4.9, the program runs the first member itself, between a start and an end. Each open
 * region has a bit here, which says whether it is recorded. */
static _Thread_local uint64_t started_regions;

static word wrap_region_start(PARAMETERS_region, ORIGIN)
{
    (void)detail, (void)caller;
    struct tlog_thread_team *team = fork_team(target, body, data, threads);
    started_regions = started_regions << 1 | (team != NULL);
    if (!team)
        return CALL(target, region);
    body = run_member;
    data = team;
    word result = CALL(target, region);
    begin_member(team);
    return result;
}

static word wrap_region_end(PARAMETERS_wait, ORIGIN)
{
    (void)detail, (void)caller;
    bool recorded = started_regions & 1;
    started_regions >>= 1;
    if (recorded)
        tlog_openmp_work_done();
    word result = CALL(target, wait);
    if (recorded)
        tlog_openmp_join(tlog_self);
    return result;
}

/* A body's last call may have become a jump, which returns into the tracer. */
TLOG_INLINE uint64_t site_of(const void *caller)
{
    return tlog_gomp_is_own(caller) ? tlog_openmp_team_site() : (uintptr_t)caller;
}

static word wrap_wait(PARAMETERS_wait, ORIGIN)
{
    tlog_openmp_wait((enum tlog_construct)detail, site_of(caller));
    word result = CALL(target, wait);
    tlog_openmp_wait_end();
    return result;
}

/* `detail` says whether it is a loop, which waits for its tasks. A single task waits if it may not
 * be deferred (a) and has dependences (b). */
static word wrap_task(PARAMETERS_task, ORIGIN)
{
    bool waits = detail || ((uint8_t)a == 0 && b & TASK_HAS_DEPENDENCES);
    body = tlog_gomp_task_for(body);
    if (waits)
        tlog_openmp_wait(detail ? TLOG_CONSTRUCT_TASKGROUP : TLOG_CONSTRUCT_TASKWAIT,
                         site_of(caller));
    word result = CALL(target, task);
    if (waits)
        tlog_openmp_wait_end();
    return result;
}

#define DEFINE_COPY(name, family, detail, copy)                                                    \
    static word name##_##copy(PARAMETERS_##family)                                                 \
    {                                                                                              \
        return wrap_##family(ARGUMENTS_##family, &name##_targets[copy], detail,                    \
                             __builtin_return_address(0));                                         \
    }
#define DEFINE(name, family, detail)                                                               \
    static struct tlog_gomp_target name##_targets[COPIES];                                         \
    DEFINE_COPY(name, family, detail, 0)                                                           \
    DEFINE_COPY(name, family, detail, 1)                                                           \
    DEFINE_COPY(name, family, detail, 2)                                                           \
    DEFINE_COPY(name, family, detail, 3)
FUNCTIONS(DEFINE)

static const struct wrapped {
    const char *name;
    struct tlog_gomp_target *targets;
    tlog_any_function *wrappers[COPIES];
} functions[] = {
#define ENTRY(name, family, detail)                                                                \
    {#name,                                                                                        \
     name##_targets,                                                                               \
     {(tlog_any_function *)name##_0, (tlog_any_function *)name##_1, (tlog_any_function *)name##_2, \
      (tlog_any_function *)name##_3}},
    FUNCTIONS(ENTRY)};

static const struct wrapped *find(const char *name)
{
    for (size_t index = 0; index < sizeof functions / sizeof *functions; index++)
        if (strcmp(functions[index].name, name) == 0)
            return &functions[index];
    return NULL;
}

bool tlog_gomp_is_wrapped(const char *name)
{
    return find(name) != NULL;
}

tlog_any_function *tlog_gomp_wrapper(const char *name, struct tlog_gomp_target target)
{
    const struct wrapped *wrapped = find(name);
    if (strncmp(name, "GOMP_parallel", strlen("GOMP_parallel")) == 0 &&
        (!target.team_size || !target.member || !target.default_size || !target.is_dynamic))
        return NULL;
    for (size_t copy = 0; copy < COPIES; copy++) {
        struct tlog_gomp_target *known = &wrapped->targets[copy];
        if (!known->function)
            *known = target;
        if (memcmp(known, &target, sizeof target) == 0)
            return wrapped->wrappers[copy];
    }
    return NULL;
}
