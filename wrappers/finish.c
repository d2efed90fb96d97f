#include "wrappers/finish.h"

#include "libtrace/record/core_readings.h"
#include "libtrace/record/folder.h"
#include "libtrace/record/large_stack.h"
#include "libtrace/record/misuse.h"
#include "libtrace/record/path_check.h"
#include "libtrace/record/shield.h"
#include "wrappers/calls/control.h"
#include "wrappers/classic.h"
#include "wrappers/clock_sync.h"
#include "wrappers/converter.h"
#include "wrappers/job_comm.h"
#include "wrappers/reference/runs.h"
#include "wrappers/start.h"

#include <string.h>
#include <unistd.h>

static struct {
    uint16_t function;
    tlog_anchor *anchor;
    uint64_t entered;
    uint64_t position; /* in the log, which tells whether a callback has recorded anything since */
    bool is_over;
} finalize;

static bool has_said_where;

/* As one word of a shell, so that the command can be pasted. */
static void quote(const char *text, char *quoted)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    bool needs_quotes = text[strspn(text, plain)] != '\0';
    if (needs_quotes)
        *quoted++ = '\'';
    for (; *text; text++) {
        if (*text == '\'')
            quoted = stpcpy(quoted, "'\\'");
        *quoted++ = *text;
    }
    if (needs_quotes)
        *quoted++ = '\'';
    *quoted = '\0';
}

void tlog_finish_say_where(const char *words)
{
    static char folder[4 * PATH_MAX + 3];
    if (__atomic_exchange_n(&has_said_where, true, __ATOMIC_RELAXED))
        return;
    if (!tlog_job.has_folder || access(tlog_run.folder, F_OK) != 0)
        return;
    quote(tlog_run.folder, folder);
    tlog_say("%s %s; open it with: tlog report %s (or tlogview)", words, folder, folder);
}

void tlog_finish_expect(uint16_t function, tlog_anchor *anchor)
{
    struct tlog_thread *recorder = tlog_thread_current();
    if (!recorder)
        return;
    finalize.function = function;
    finalize.anchor = anchor;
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
    return finalize.function != 0 && tlog_enter_late(finalize.function, finalize.anchor,
                                                     undisturbed ? finalize.entered : tlog_now());
}

/* Those that are kept belong in the run's folder. */
static void clear_raw_logs(bool keep)
{
    if (keep && !tlog_converter_bring_raw_logs())
        return;
    bool removes = !keep || tlog_job.has_stand_in;
    if (removes)
        tlog_run_remove_files();
    tlog_job_barrier();
    if (removes && (tlog_job.speaks || tlog_job.has_stand_in))
        tlog_folder_tidy(tlog_run.folder, tlog_job.has_stand_in);
}

static void write_archive(void)
{
    struct tlog_convert_result result;
    bool written = tlog_converter_write_archive(&result);
    if (written)
        tlog_run_references();
    /* The ranks' settings may differ, but all must take the same collective steps. */
    clear_raw_logs(tlog_job_max(!written || tlog_run.settings.keep_raw));
    if (!tlog_job.speaks)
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
    if (tlog_job.speaks)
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
    tlog_classic_meet_at_end();
    if (tlog_job_ranks() && tlog_run.settings.sync)
        tlog_run.facts.last_sync = tlog_clock_sync();
    if (*(bool *)is_in_finalize)
        tlog_leave_late();
    report_misuses();

    /* An open session may go on communicating, and afterwards the ranks cannot meet again. */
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
    if (!tlog_job.has_world)
        return;
    struct tlog_shield shield;
    tlog_shield_raise(&shield);
    bool entered = enter_finalize();
    tlog_on_large_stack(finish_job, &entered);
    finalize.is_over = true;
    tlog_shield_lower(&shield);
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
    if (tlog_job.pid != 0 && tlog_job.pid != getpid())
        return;
    struct tlog_shield shield;
    tlog_shield_raise(&shield);
    bool mpi_is_down = !tlog_job.has_world && (!tlog_job.has_session || finalize.is_over);
    if (mpi_is_down && tlog_job.has_folder && !tlog_run.facts.finished)
        finish_alone();
    for (enum tlog_misuse kind = 0; kind < TLOG_MISUSES; kind++) {
        const char *text = tlog_misuse_take(kind);
        if (*text && tlog_run.facts.rank == 0)
            tlog_say("%s", text);
    }
    tlog_shield_lower(&shield);
}
