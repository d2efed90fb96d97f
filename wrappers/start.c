#include "wrappers/start.h"

#include "libtrace/record/core_readings.h"
#include "libtrace/record/folder.h"
#include "libtrace/record/host.h"
#include "libtrace/record/say.h"
#include "libtrace/record/syscall_guard.h"
#include "openmp/openmp.h"
#include "wrappers/calls/call.h"
#include "wrappers/clock_sync.h"
#include "wrappers/costs.h"
#include "wrappers/finish.h"
#include "wrappers/mpi_state/job_comm.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct tlog_job tlog_job;
bool tlog_is_thread_multiple;

static MPI_Group world_group, session_group;
static char folder[PATH_MAX];
static char problem[2 * PATH_MAX];

static void prepare(void)
{
    static const struct tlog_client client = {tlog_functions, sizeof(struct tlog_mpi_thread),
                                              tlog_comm_table_refresh};
    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    tlog_job.pid = getpid();
    tlog_run_prepare(&client);
    tlog_syscall_guard_end(&guard);
}

uint64_t tlog_start_prepare(void)
{
    static pthread_once_t prepared = PTHREAD_ONCE_INIT;
    pthread_once(&prepared, prepare);
    return tlog_now();
}

static bool asks_for_progress_thread(void)
{
    static const char *const names[] = {"MPIR_CVAR_ASYNC_PROGRESS", "MPICH_ASYNC_PROGRESS",
                                        "MPIR_PARAM_ASYNC_PROGRESS", "I_MPI_ASYNC_PROGRESS"};
    static const char *const yes[] = {"1", "on", "yes", "true", "enable"};
#ifdef OPEN_MPI
    return false;
#endif
    for (size_t name = 0; name < sizeof names / sizeof *names; name++) {
        const char *value = getenv(names[name]);
        for (size_t word = 0; value && word < sizeof yes / sizeof *yes; word++)
            if (strcasecmp(value, yes[word]) == 0)
                return true;
    }
    return false;
}

static void describe_job(MPI_Group world)
{
    int rank = 0, size = 1, length = 0;
    PMPI_Group_rank(world, &rank);
    PMPI_Group_size(world, &size);
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    PMPI_Get_library_version(version, &length);
    for (char *tab = strchr(version, '\t'); tab; tab = strchr(tab, '\t'))
        *tab = ' ';
    version[strcspn(version, ",\n")] = '\0';
    tlog_run_set_rank((uint32_t)rank, (uint32_t)size, asks_for_progress_thread(), version);
}

static void note_unusable_folder(const char *wanted, int error)
{
    snprintf(problem, sizeof problem,
             "not tracing: cannot write to the folder %.*s: %s. Set TLOG_DIR to another.", PATH_MAX,
             wanted, strerror(error));
    tlog_run_finish();
}

static void start_recording(void)
{
    tlog_job.has_folder = true;
    int error = tlog_run_start(folder);
    if (error) {
        char host[64];
        tlog_host_name(host, sizeof host);
        snprintf(problem, sizeof problem, "rank %" PRIu32 " cannot record in %s on %s: %s.",
                 tlog_run.facts.rank, folder, host, strerror(error));
        return;
    }
    tlog_measure_costs();
    tlog_user_events_start(tlog_self);
    tlog_openmp_start();
}

static void start_alone(void)
{
    char name[64];
    struct tlog_folder_joiner joiner = {.key = tlog_job_key(tlog_run.facts.world_size),
                                        .rank = tlog_run.facts.rank,
                                        .ends_with_others = tlog_job.has_world};
    snprintf(name, sizeof name, "tlog-job-%08" PRIx32, (uint32_t)joiner.key);
    const char *wanted = *tlog_run.settings.folder ? tlog_run.settings.folder : name;
    int error = tlog_folder_join(wanted, &joiner, folder);
    tlog_job.is_leader = joiner.is_first;
    if (error)
        note_unusable_folder(wanted, error);
    else
        start_recording();
    if (*problem && (!error || tlog_run.facts.rank == 0))
        tlog_say("%s", problem);
    if (tlog_job.is_leader && *tlog_run.settings.complaint)
        tlog_say("%s", tlog_run.settings.complaint);
}

/* If even the fallback folder cannot be made, the rank's start fails and says why. */
static void follow_rank_0(struct tlog_folder_mark mark)
{
    if (tlog_folder_follow(mark, tlog_run.facts.rank, tlog_run.settings.local_folder, folder,
                           &tlog_job.has_fallback_folder) != 0 ||
        !tlog_job.has_fallback_folder)
        return;
    char host[64];
    tlog_host_name(host, sizeof host);
    snprintf(
        problem, sizeof problem,
        "%s does not share the run's folder, so its ranks record in its own %s, and send their "
        "data in MPI_Finalize. After a kill, run there: tlog recover --collect --output "
        "SHARED-FOLDER THAT-FOLDER",
        host, folder);
}

static void start_together(void)
{
    struct tlog_folder_mark mark = {0};
    tlog_job.is_leader = tlog_run.facts.rank == 0;
    if (tlog_job.is_leader) {
        char name[NAME_MAX];
        tlog_folder_default_name(name, sizeof name);
        const char *wanted = *tlog_run.settings.folder ? tlog_run.settings.folder : name;
        int error = tlog_folder_claim(wanted, &mark, folder);
        if (error) {
            note_unusable_folder(wanted, error);
            *folder = '\0';
        }
    }
    tlog_job_broadcast(folder, sizeof folder);
    tlog_job_broadcast(&mark, sizeof mark);
    tlog_job.is_together = *folder != '\0';
    if (tlog_job.is_together && !tlog_job.is_leader)
        follow_rank_0(mark);
    if (tlog_job.is_together)
        start_recording();
    else
        tlog_run_finish();
    tlog_job_say(problem);
    /* That was collective, so all ranks have their folder. */
    if (tlog_job.is_together && (tlog_job.is_leader || tlog_job.has_fallback_folder))
        tlog_folder_unmark(folder);
    tlog_job_say(tlog_run.settings.complaint);
}

static void choose_world_group(void)
{
    tlog_comm_set_world_group(tlog_job.has_world     ? world_group
                              : tlog_job.has_session ? session_group
                                                     : MPI_GROUP_NULL);
}

bool tlog_start_world(void)
{
    if (tlog_job.has_world)
        return false;
    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    int level = MPI_THREAD_MULTIPLE;
    PMPI_Query_thread(&level);
    tlog_is_thread_multiple |= level == MPI_THREAD_MULTIPLE;
    PMPI_Comm_group(MPI_COMM_WORLD, &world_group);
    tlog_job.has_world = true;
    choose_world_group();

    bool started = tlog_run_state() != TLOG_IDLE;
    if (!started)
        describe_job(world_group);
    /* A rank that a session has started keeps its folder, and the others must find that one. */
    if (tlog_run.settings.sync && tlog_job_comm_open() && !tlog_job_max(started))
        start_together();
    else if (!started)
        start_alone();
    tlog_finish_arrange();
    tlog_core_read(tlog_self, tlog_now(), true);
    tlog_syscall_guard_end(&guard);
    return true;
}

void tlog_start_clocks(void)
{
    if (!tlog_job_ranks() || !tlog_run.settings.sync)
        return;
    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    tlog_run_note_first_sync(tlog_clock_sync());
    tlog_run_write_out();
    /* The ranks must leave MPI_Init together, or we would cause the program's first wait. */
    tlog_job_barrier();
    tlog_job_barrier();
    tlog_core_read(tlog_self, tlog_now(), true);
    tlog_syscall_guard_end(&guard);
}

void tlog_start_with_sessions(MPI_Group world)
{
    bool is_first = !tlog_job.has_session;
    session_group = world;
    tlog_job.has_session = world != MPI_GROUP_NULL;
    if (!tlog_is_thread_multiple)
        tlog_is_thread_multiple = true;
    choose_world_group();
    if (is_first && tlog_run.facts.finished && tlog_job.is_leader)
        tlog_say("a session has started after MPI_Finalize, and is not in the trace");
    if (tlog_run_state() != TLOG_IDLE)
        return;
    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    describe_job(world);
    start_alone();
    tlog_syscall_guard_end(&guard);
}

void tlog_start_end_world(void)
{
    tlog_job.has_world = false;
    choose_world_group();
    PMPI_Group_free(&world_group);
}
