#include "libtrace/record/run.h"

#include "libtrace/format/reader.h"
#include "libtrace/record/clock.h"
#include "libtrace/record/description.h"
#include "libtrace/record/folder.h"
#include "libtrace/record/host.h"
#include "libtrace/record/python.h"
#include "libtrace/record/sample_log.h"
#include "libtrace/record/sampler.h"
#include "libtrace/record/say.h"
#include "libtrace/record/syscall_guard.h"
#include "libtrace/record/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POLL_GAP_NS = 1000 };
/* Reserved under TLOG_MAX_SIZE for the last records, which no flush has counted, in their rings and
 * in the archive. */
enum { LAST_RINGS_SIZE = 1 << 20 };

struct tlog_recording tlog_recording = {.epoch = 1};
#undef tlog_run
#define tlog_run tlog_recording

static pthread_mutex_t facts_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t bytes_written;
static bool has_files;
static struct tlog_description *description; /* until it is in the rank's file */
static uint32_t command_size;                /* the part of it that every rank writes */

static void set_state(enum tlog_state state)
{
    __atomic_store_n(&tlog_run.state, state, __ATOMIC_RELEASE);
    tlog_run_changed();
}

static void rank_file_path(char *path)
{
    char name[32];
    snprintf(name, sizeof name, "%" PRIu32 ".rank", tlog_run.facts.rank);
    tlog_rank_path(path, tlog_run.folder, tlog_run.facts.rank, name);
}

static int save_facts_locked(int flags)
{
    char path[PATH_MAX];
    rank_file_path(path);
    tlog_run.facts.last_pair = tlog_clock_pair();
    snprintf(tlog_run.facts.unknown_python, sizeof tlog_run.facts.unknown_python, "%s",
             tlog_python_unknown());
    int file = open(path, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (file < 0)
        return errno;
    if (flags & O_CREAT)
        tlog_lock_rank_file(path, &tlog_run.facts);
    int error = tlog_write_at(file, &tlog_run.facts, sizeof tlog_run.facts, 0);
    if (!error && flags & O_CREAT && description)
        error = tlog_write_at(file, description, tlog_description_size(description),
                              sizeof tlog_run.facts);
    return close(file) == 0 || error ? error : errno;
}

void tlog_run_prepare(const struct tlog_client *client)
{
    tlog_run.client = client;
    tlog_settings_read(&tlog_run.settings);
    if (!tlog_clock_choose(tlog_run.settings.clock))
        tlog_settings_complain(&tlog_run.settings, "TLOG_CLOCK", "tsc",
                               "needs an invariant cycle counter, using monotonic");
    struct tlog_rank_file *facts = &tlog_run.facts;
    memcpy(facts->magic, TLOG_RANK_MAGIC, sizeof facts->magic);
    facts->version = TLOG_FORMAT_VERSION;
    facts->clock_source = tlog_clock_is_counter ? TLOG_CLOCK_COUNTER : TLOG_CLOCK_MONOTONIC;
    facts->is_call_path_set = tlog_run.settings.is_call_path_set && tlog_run.settings.call_path > 0;
    /* Only a trace can stop at any size, with an archive that still fits. */
    if (tlog_run.settings.max_size && tlog_run.settings.max_size < TLOG_LEAST_SUMMARY_ROOM)
        tlog_run.settings.summary = false;
    facts->may_summarize =
        tlog_run.settings.summary || tlog_run.settings.max_size >= TLOG_SUMMARY_ROOM;
    /* TLOG_SUMMARY_ROOM already includes that reserve. */
    bytes_written = facts->may_summarize ? 0 : LAST_RINGS_SIZE;
    /* Before MPI_Init, which changes both the arguments and the environment. */
    description = tlog_describe_command(tlog_run.settings.label, &facts->command_hash);
    if (description) {
        command_size = description->header.size;
        tlog_describe_environment(description);
    }
    facts->clock_domain = tlog_clock_domain();
    facts->first_pair = tlog_clock_pair();
    tlog_describe_realtime(facts);
    tlog_sampler_prepare();
}

static void settle_local_folder(struct tlog_settings *settings)
{
    char absolute[PATH_MAX];
    if (!*settings->local_folder)
        return;
    if (tlog_make_folders(settings->local_folder) == 0 &&
        realpath(settings->local_folder, absolute) && access(absolute, W_OK | X_OK) == 0) {
        memcpy(settings->local_folder, absolute, sizeof absolute);
        return;
    }
    tlog_settings_complain(settings, "TLOG_LOCAL_DIR", settings->local_folder,
                           "cannot be written, using the run's folder");
    *settings->local_folder = '\0';
}

/* A forked child shares the rings' memory with its parent, and so must not record. */
static void leave_run_in_child(void)
{
    has_files = false;
    set_state(TLOG_ENDED);
    tlog_threads_forget();
    tlog_leave_rank_file_to_parent();
}

void tlog_run_set_rank(uint32_t rank, uint32_t world_size, bool has_progress_thread,
                       const char *mpi_library)
{
    struct tlog_rank_file *facts = &tlog_run.facts;
    facts->rank = rank;
    facts->world_size = world_size;
    facts->progress_thread = has_progress_thread;
    snprintf(facts->mpi_library, sizeof facts->mpi_library, "%s", mpi_library);
}

int tlog_run_start(const char *folder)
{
    struct tlog_rank_file *facts = &tlog_run.facts;
    tlog_path(tlog_run.folder, "%s", folder);
    if (description && facts->rank == 0)
        tlog_describe_processor(description);
    else if (description)
        description->header.size = command_size;
    tlog_describe_process(facts);
    tlog_modules_refresh();
    settle_local_folder(&tlog_run.settings);
    char raw[PATH_MAX];
    tlog_path(raw, "%s/" TLOG_RAW_FOLDER, tlog_run.folder);
    int error = tlog_make_rank_folder(raw, facts->rank);
    if (!error)
        error = save_facts_locked(O_CREAT | O_EXCL);
    free(description);
    description = NULL;
    has_files = error == 0;
    if (!error) {
        tlog_sampler_start();
        error = tlog_threads_start();
    }
    if (error) {
        tlog_sampler_stop();
        facts->stop_reason = TLOG_STOP_WRITE_FAILED;
        facts->stop_errno = (uint32_t)error;
        facts->stop_ticks = tlog_now();
        set_state(TLOG_ENDED);
        return error;
    }
    uint64_t nanoseconds = facts->last_pair.nanoseconds - facts->first_pair.nanoseconds;
    uint64_t ticks = facts->last_pair.ticks - facts->first_pair.ticks;
    tlog_run.poll_gap = ticks * POLL_GAP_NS / (nanoseconds ? nanoseconds : 1);
    tlog_run.ticks_per_ns = (double)ticks / (double)(nanoseconds ? nanoseconds : 1);
    pthread_atfork(NULL, NULL, leave_run_in_child);
    set_state(TLOG_RECORDING);
    return 0;
}

bool tlog_run_pause(bool paused)
{
    enum tlog_state expected = paused ? TLOG_RECORDING : TLOG_PAUSED;
    if (paused && !tlog_self->open_call)
        tlog_core_read_last(tlog_self);
    if (!__atomic_compare_exchange_n(&tlog_run.state, &expected,
                                     paused ? TLOG_PAUSED : TLOG_RECORDING, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
        return false;
    if (!paused) {
        __atomic_store_n(&tlog_run.resumed, tlog_now(), __ATOMIC_RELEASE);
        tlog_core_read(tlog_self, tlog_now(), false);
    }
    tlog_run_changed();
    return true;
}

void tlog_run_stop(enum tlog_stop_reason reason, int error)
{
    struct tlog_rank_file *facts = &tlog_run.facts;
    pthread_mutex_lock(&facts_lock);
    if (facts->stop_reason == TLOG_STOP_NONE) {
        set_state(TLOG_ENDED);
        facts->stop_reason = reason;
        facts->stop_errno = (uint32_t)error;
        facts->stop_ticks = tlog_now();
        save_facts_locked(0);
        const uint64_t needed = tlog_summary_room(facts->threads);
        if (reason == TLOG_STOP_SIZE_LIMIT && tlog_run.settings.max_size < needed)
            tlog_say("rank %" PRIu32 " stops recording: its trace has reached TLOG_MAX_SIZE, and a "
                     "summary would need %" PRIu64 "M. The program goes on.",
                     facts->rank, (needed + (1 << 20) - 1) >> 20);
        else if (reason == TLOG_STOP_SIZE_LIMIT)
            tlog_say("rank %" PRIu32 " stops recording: its trace has reached TLOG_MAX_SIZE. "
                     "The program goes on.",
                     facts->rank);
        else
            tlog_say("rank %" PRIu32 " stops recording: cannot write its log in %s: %s. "
                     "The program goes on.",
                     facts->rank,
                     *tlog_run.settings.local_folder ? tlog_run.settings.local_folder
                                                     : tlog_run.folder,
                     strerror(error));
    }
    pthread_mutex_unlock(&facts_lock);
}

void tlog_run_count_bytes(uint64_t size)
{
    __atomic_add_fetch(&bytes_written, size, __ATOMIC_RELAXED);
}

bool tlog_run_may_write(uint64_t size)
{
    uint64_t limit = tlog_run.settings.max_size;
    if (limit == 0 || __atomic_add_fetch(&bytes_written, size, __ATOMIC_RELAXED) <= limit)
        return true;
    tlog_run_stop(TLOG_STOP_SIZE_LIMIT, 0);
    return false;
}

uint64_t tlog_run_room_left(void)
{
    uint64_t limit = tlog_run.settings.max_size;
    uint64_t written = __atomic_load_n(&bytes_written, __ATOMIC_RELAXED);
    return limit == 0 ? UINT64_MAX : written < limit ? limit - written : 0;
}

void tlog_run_count_thread(void)
{
    pthread_mutex_lock(&facts_lock);
    tlog_run.facts.threads++;
    save_facts_locked(0);
    pthread_mutex_unlock(&facts_lock);
}

void tlog_run_count_cores(void)
{
    static cpu_set_t all;
    cpu_set_t own;
    if (sched_getaffinity(0, sizeof own, &own) != 0)
        return;
    pthread_mutex_lock(&facts_lock);
    CPU_OR(&all, &all, &own);
    static_assert(sizeof all == sizeof tlog_run.facts.binding, "both have a bit for each core");
    if (memcmp(&all, tlog_run.facts.binding, sizeof all) != 0) {
        memcpy(tlog_run.facts.binding, &all, sizeof all);
        tlog_run.facts.cores = (uint32_t)CPU_COUNT(&all);
        save_facts_locked(0);
    }
    pthread_mutex_unlock(&facts_lock);
}

void tlog_run_note_first_sync(struct tlog_clock_sync sync)
{
    tlog_run.facts.first_sync = sync;
}

void tlog_run_note_last_sync(struct tlog_clock_sync sync)
{
    tlog_run.facts.last_sync = sync;
}

void tlog_run_note_costs(struct tlog_costs costs)
{
    tlog_run.facts.costs = costs;
}

void tlog_run_note_sampling(uint32_t period_ns, enum tlog_sample_gap gap)
{
    tlog_run.facts.sample_period_ns = period_ns;
    tlog_run.facts.sample_gap = gap;
}

void tlog_run_note_max_size(void)
{
    __atomic_store_n(&tlog_run.has_reached_max_size, true, __ATOMIC_RELAXED);
}

void tlog_run_note_openmp_gap(enum tlog_openmp_gap gap)
{
    static bool noted;
    if (gap == TLOG_GAP_NONE || tlog_run_state() == TLOG_ENDED ||
        __atomic_exchange_n(&noted, true, __ATOMIC_RELAXED))
        return;
    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    pthread_mutex_lock(&facts_lock);
    tlog_run.facts.openmp_gap = gap;
    save_facts_locked(0);
    pthread_mutex_unlock(&facts_lock);
    tlog_syscall_guard_end(&guard);
}

static void save_facts(bool finished)
{
    pthread_mutex_lock(&facts_lock);
    tlog_run.facts.finished = finished;
    tlog_run.facts.peak_memory = tlog_peak_memory();
    save_facts_locked(0);
    pthread_mutex_unlock(&facts_lock);
}

void tlog_run_write_out(void)
{
    if (!has_files)
        return;
    tlog_threads_visit(tlog_ring_write_out);
    save_facts(false);
}

static void visit_all_rings(void (*visit)(struct tlog_ring *ring))
{
    tlog_threads_visit(visit);
    for (struct tlog_sample_log *log = tlog_sample_logs(); log; log = log->next)
        visit(&log->ring);
}

void tlog_run_finish(void)
{
    set_state(TLOG_ENDED);
    if (!has_files)
        return;
    tlog_sampler_stop();
    visit_all_rings(tlog_ring_close);
    save_facts(true);
}

static void remove_ring_files(struct tlog_ring *ring)
{
    tlog_storage_remove(&ring->storage);
}

void tlog_run_remove_files(void)
{
    if (!has_files)
        return;
    char path[PATH_MAX];
    visit_all_rings(remove_ring_files);
    rank_file_path(path);
    tlog_release_rank_file();
    unlink(path);
    tlog_path(path, "%s/" TLOG_RAW_FOLDER, tlog_run.folder);
    tlog_remove_rank_folder(path, tlog_run.facts.rank);
    has_files = false;
}
