#include "wrappers/finish.h"

#include "libtrace/format/command_line.h"
#include "libtrace/record/core_readings.h"
#include "libtrace/record/folder.h"
#include "libtrace/record/large_stack.h"
#include "libtrace/record/misuse.h"
#include "libtrace/record/path_check.h"
#include "libtrace/record/say.h"
#include "libtrace/record/syscall_guard.h"
#include "reference_runs/runs.h"
#include "wrappers/calls/control.h"
#include "wrappers/classic.h"
#include "wrappers/clock_sync.h"
#include "wrappers/converter.h"
#include "wrappers/mpi_state/job_comm.h"
#include "wrappers/start.h"

#include <stdio.h>
#include <unistd.h>

static struct {
    uint16_t function;
    tlog_return_word *return_word;
    uint64_t entered;
    uint64_t position; /* in the log, which tells whether a callback has recorded anything since */
    bool is_over;
} finalize;

static bool has_said_where;

void tlog_finish_say_where(const char *words)
{
    static char folder[4 * PATH_MAX + 3];
    if (__atomic_exchange_n(&has_said_where, true, __ATOMIC_RELAXED))
        return;
    if (!tlog_job.has_folder || access(tlog_run.folder, F_OK) != 0)
        return;
    tlog_shell_quote(folder, tlog_run.folder);
    tlog_say("%s %s; open it with: tlog report %s (or tlogview)", words, folder, folder);
}

void tlog_finish_expect(uint16_t function, tlog_return_word *return_word)
{
    struct tlog_thread *recorder = tlog_thread_current();
    if (!recorder)
        return;
    finalize.function = function;
    finalize.return_word = return_word;
    tlog_core_read_last(recorder);
    finalize.position = recorder->ring.header->position;
    finalize.entered = tlog_now();
}

static bool enter_finalize(void)
{
    struct tlog_thread *recorder = tlog_thread_current();
    if (!recorder)
        return false;
    tlog_user_events_close(recorder);
    tlog_skips_write(recorder);
    if (tlog_run_state() == TLOG_RECORDING)
        tlog_threads_write_skips();
    bool undisturbed = recorder->ring.header->position == finalize.position;
    return finalize.function != 0 && tlog_enter_late(finalize.function, finalize.return_word,
                                                     undisturbed ? finalize.entered : tlog_now());
}

/* Removes the raw logs, or else gathers those in fallback folders into the run's. */
static void clear_raw_logs(bool keep)
{
    if (keep && !tlog_converter_gather_raw_logs())
        return;
    bool removes = !keep || tlog_job.has_fallback_folder;
    if (removes)
        tlog_run_remove_files();
    tlog_job_barrier();
    if (removes && (tlog_job.is_leader || tlog_job.has_fallback_folder))
        tlog_folder_tidy(tlog_run.folder, tlog_job.has_fallback_folder);
}

/* Empty unless this rank has reached the limit, and could go on. */
static const char *max_size_notice(void)
{
    static char text[160];
    if (__atomic_load_n(&tlog_run.has_reached_max_size, __ATOMIC_RELAXED) &&
        tlog_run.facts.stop_reason == TLOG_STOP_NONE)
        snprintf(text, sizeof text,
                 "rank %u reached TLOG_MAX_SIZE (--max-size), so the trace is a summary: the whole "
                 "run's totals, and the events of its start and its end",
                 tlog_run.facts.rank);
    return text;
}

static void write_archive(void)
{
    tlog_job_say(max_size_notice());
    struct tlog_convert_result result;
    bool written = tlog_converter_write_archive(&result);
    if (written)
        tlog_run_references();
    /* The ranks' settings may differ, but all must take the same collective steps. */
    clear_raw_logs(tlog_job_max(!written || tlog_run.settings.keep_raw));
    if (!tlog_job.is_leader)
        return;
    if (!written)
        tlog_say("cannot write the OTF2 archive: %s", result.message);
    tlog_finish_say_where(!written          ? "the raw logs are kept in"
                          : result.complete ? "the trace is in"
                                            : "the trace, which is incomplete, is in");
}

static void finish_alone(void)
{
    tlog_run_finish();
    /* No other rank knows of it. */
    if (*max_size_notice())
        tlog_say("%s", max_size_notice());
    if (tlog_job.is_leader)
        tlog_finish_say_where("the raw logs are in");
}

static void report_misuses(void)
{
    const char *texts[TLOG_MISUSES];
    bool has_any = false;
    for (enum tlog_misuse kind = 0; kind < TLOG_MISUSES; kind++) {
        texts[kind] = tlog_misuse_take(kind);
        has_any |= *texts[kind] != '\0';
    }
    if (tlog_job_ranks() && !tlog_job_max(has_any))
        return;
    for (enum tlog_misuse kind = 0; kind < TLOG_MISUSES; kind++)
        tlog_job_say(texts[kind]);
}

static void finish_job(void *is_in_finalize)
{
    tlog_path_check_report();
    tlog_classic_wait_for_all();
    if (tlog_job_ranks() && tlog_run.settings.sync)
        tlog_run_note_last_sync(tlog_clock_sync());
    if (*(bool *)is_in_finalize)
        tlog_leave_late();
    report_misuses();

    /* An open session may go on communicating, and later there is no collective moment to convert
     * in. */
    if (tlog_job.is_together && !tlog_job_max(tlog_job.has_session)) {
        tlog_run_finish();
        write_archive();
    } else if (!tlog_job.has_session) {
        finish_alone();
    }
    /* Over TCP, MPICH's own end can hang unless the ranks come to it together. */
    if (tlog_job_ranks())
        tlog_job_barrier();
    tlog_job_comm_close();
    tlog_start_end_world();
}

void tlog_finish_world(void)
{
    if (!tlog_job.has_world || tlog_job_is_in_child())
        return;
    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    struct tlog_thread *recorder = tlog_thread_current();
    if (recorder)
        recorder->ring.own_steps++;
    bool entered = enter_finalize();
    tlog_on_large_stack(finish_job, &entered);
    if (recorder)
        recorder->ring.own_steps--;
    finalize.is_over = true;
    tlog_syscall_guard_end(&guard);
}

static int on_finalize(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;
    tlog_finish_world();
    return MPI_SUCCESS;
}

void tlog_finish_arrange(void)
{
    int keyval = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &keyval, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
    PMPI_Comm_free_keyval(&keyval);
}

/* While MPI is still up, nothing can be closed: a later destructor may go on using it. But a
 * session that has outlived MPI_Finalize until now has been forgotten. */
__attribute__((destructor)) static void finish_process(void)
{
    if (tlog_job_is_in_child())
        return;
    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    bool mpi_is_down = !tlog_job.has_world && (!tlog_job.has_session || finalize.is_over);
    if (mpi_is_down && tlog_job.has_folder && !tlog_run.facts.finished)
        finish_alone();
    for (enum tlog_misuse kind = 0; kind < TLOG_MISUSES; kind++) {
        const char *text = tlog_misuse_take(kind);
        if (*text && tlog_run.facts.rank == 0)
            tlog_say("%s", text);
    }
    tlog_syscall_guard_end(&guard);
}
