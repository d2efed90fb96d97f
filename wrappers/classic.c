#include "wrappers/classic.h"

#include "libtrace/record/folder.h"
#include "libtrace/record/large_stack.h"
#include "libtrace/record/misuse.h"
#include "libtrace/record/say.h"
#include "libtrace/record/syscall_guard.h"
#include "wrappers/clock_sync.h"
#include "wrappers/converter.h"
#include "wrappers/mpi_state/job_comm.h"
#include "wrappers/start.h"

/* Why a rank calls write_open_log. The highest value among the ranks decides what happens. */
enum reason { IN_MPI_FINALIZE, IN_TLOG_FINALIZE, HAS_LOG };

static char path[PATH_MAX] = "trace.log";
static bool is_open;

void tlog_classic_set_path(const char *name, size_t length)
{
    if (name && length > 0 && length < sizeof path)
        tlog_path(path, "%.*s", (int)length, name);
    else
        tlog_misuse(TLOG_MISUSE_ARGUMENT, "tlog_log_filename got no usable name, and is ignored");
}

/* Our MPI_Init is never called if the program names its MPI library before -ltlog. */
static void start_if_missed(void)
{
    int initialized = 0, finalized = 0;
    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    if (!initialized || finalized || tlog_run_state() != TLOG_IDLE)
        return;
    tlog_start_prepare();
    if (tlog_start_world())
        tlog_start_clocks();
    tlog_job_say("MPI calls are not traced, as the program finds MPI first: "
                 "put -ltlog before the MPI libraries");
}

void tlog_classic_initialize(void)
{
    start_if_missed();
    if (!tlog_job.has_world) {
        tlog_misuse(TLOG_MISUSE_TIMING,
                    "tlog_initialize was called outside MPI_Init and MPI_Finalize, and is ignored");
        return;
    }
    if (is_open) {
        tlog_misuse(TLOG_MISUSE_TIMING, "tlog_initialize was called twice");
        return;
    }
    is_open = true;
    tlog_user_classic(TLOG_CLASSIC_START, 0);
}

void tlog_classic_flush(void)
{
    struct tlog_thread *recorder = tlog_thread_current();
    if (recorder)
        tlog_ring_flush(&recorder->ring);
}

/* Collective. Writes trace.log if any rank has one open, and returns the highest reason. */
static enum reason write_open_log(enum reason own)
{
    int reason = (int)(is_open ? HAS_LOG : own);
    enum reason agreed =
        (enum reason)(own == IN_MPI_FINALIZE ? tlog_job_max(reason)
                                             : tlog_job_max_or_advise(reason, "tlog_finalize",
                                                                      "Every rank must call it."));
    if (agreed != HAS_LOG)
        return agreed;
    if (is_open)
        tlog_user_classic(TLOG_CLASSIC_END, 0);
    is_open = false;
    if (tlog_job_max(!tlog_job.has_folder))
        return agreed;
    tlog_run_note_last_sync(tlog_clock_sync());
    tlog_run_write_out();
    struct tlog_convert_result result;
    if (!tlog_converter_write_classic(path, &result) && tlog_job_ranks()->rank == 0)
        tlog_say("cannot write %s: %s", path, result.message);
    return agreed;
}

static void write_log_and_go_on(void *unused)
{
    (void)unused;
    write_open_log(IN_TLOG_FINALIZE);
}

void tlog_classic_finalize(void)
{
    if (tlog_job_is_in_child())
        return;
    if (!tlog_job.has_world) {
        tlog_misuse(TLOG_MISUSE_TIMING,
                    "tlog_finalize was called outside MPI_Init and MPI_Finalize, and is ignored");
        return;
    }
    /* It still takes part, as the other ranks may be waiting for it. */
    if (!is_open)
        tlog_misuse(TLOG_MISUSE_TIMING, "tlog_finalize was called without tlog_initialize");
    if (!tlog_job_ranks()) {
        is_open = false;
        tlog_user_classic(TLOG_CLASSIC_END, 0);
        tlog_misuse(TLOG_MISUSE_TIMING, "trace.log is not written with TLOG_SYNC=off; "
                                        "its events are in the run's folder");
        return;
    }
    struct tlog_syscall_guard guard;
    tlog_syscall_guard_begin(&guard);
    tlog_on_large_stack(write_log_and_go_on, NULL);
    tlog_syscall_guard_end(&guard);
}

void tlog_classic_wait_for_all(void)
{
    if (is_open)
        tlog_misuse(TLOG_MISUSE_TIMING, "tlog_finalize was not called before MPI_Finalize");
    while (tlog_job_ranks() && write_open_log(IN_MPI_FINALIZE) != IN_MPI_FINALIZE) {
    }
}
