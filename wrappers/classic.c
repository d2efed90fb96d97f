#include "wrappers/classic.h"

#include "libtrace/record/folder.h"
#include "libtrace/record/large_stack.h"
#include "libtrace/record/misuse.h"
#include "libtrace/record/shield.h"
#include "wrappers/clock_sync.h"
#include "wrappers/converter.h"
#include "wrappers/job_comm.h"
#include "wrappers/start.h"

/* Why a rank has come to a meeting. */
enum reason { ENDS, GOES_ON, HAS_LOG };

static char path[PATH_MAX] = "trace.log";
static bool is_open;

void tlog_classic_set_path(const char *name, size_t length)
{
    if (name && length > 0 && length < sizeof path)
        tlog_path(path, "%.*s", (int)length, name);
    else
        tlog_misuse(TLOG_MISUSE_ARGUMENT, "tlog_log_filename got no usable name, and is ignored");
}

/* MPI_Init passes us by if the program names its MPI library before -ltlog. */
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

/* Collective. Writes trace.log if any rank has one open, and returns the most urgent reason. */
static enum reason meet(enum reason own)
{
    int reason = (int)(is_open ? HAS_LOG : own);
    enum reason agreed = (enum reason)(
        own == ENDS ? tlog_job_max(reason)
                    : tlog_job_max_or_advise(reason, "tlog_finalize", "Every rank must call it."));
    if (agreed != HAS_LOG)
        return agreed;
    if (is_open)
        tlog_user_classic(TLOG_CLASSIC_END, 0);
    is_open = false;
    if (tlog_job_max(!tlog_job.has_folder))
        return agreed;
    tlog_run.facts.last_sync = tlog_clock_sync();
    tlog_run_write_out();
    struct tlog_convert_result result;
    if (!tlog_converter_write_classic(path, &result) && tlog_job_ranks()->rank == 0)
        tlog_say("cannot write %s: %s", path, result.message);
    return agreed;
}

static void write_log_and_go_on(void *unused)
{
    (void)unused;
    meet(GOES_ON);
}

void tlog_classic_finalize(void)
{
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
    struct tlog_shield shield;
    tlog_shield_raise(&shield);
    tlog_on_large_stack(write_log_and_go_on, NULL);
    tlog_shield_lower(&shield);
}

void tlog_classic_meet_at_end(void)
{
    if (is_open)
        tlog_misuse(TLOG_MISUSE_TIMING, "tlog_finalize was not called before MPI_Finalize");
    while (tlog_job_ranks() && meet(ENDS) != ENDS) {
    }
}
