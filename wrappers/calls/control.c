#include "wrappers/calls/control.h"

#include "wrappers/finish.h"
#include "wrappers/start.h"

bool tlog_enter_late(uint16_t function, tlog_return_word *return_word, uint64_t entered)
{
    struct tlog_thread *recorder = tlog_thread_current();
    if (!recorder)
        return false;
    /* Inside another call, whose slot must stay as it is, the site is left out. */
    struct tlog_call_slot *slot = recorder->open_call
                                      ? tlog_function_slot(recorder, function)
                                      : tlog_path_slot(recorder, return_word, function);
    recorder->left_fast_path = false;
    tlog_ring_put(&recorder->ring, (struct tlog_record){.kind = TLOG_RECORD_ENTER,
                                                        .slot = tlog_slot_number(slot),
                                                        .time = entered});
    return true;
}

void tlog_leave_late(void)
{
    struct tlog_thread *recorder = tlog_thread_current();
    if (recorder)
        tlog_ring_put_now(&recorder->ring, (struct tlog_record){.kind = TLOG_RECORD_LEAVE,
                                                                .flags = TLOG_OUTCOME_NONE});
}

static int finish_init(uint16_t function, tlog_return_word *return_word, uint64_t entered,
                       int error)
{
    if (error == MPI_SUCCESS && tlog_start_world()) {
        tlog_enter_late(function, return_word, entered);
        tlog_start_clocks();
        tlog_leave_late();
    }
    return error;
}

int tlog_init(uint16_t function, tlog_return_word *return_word, int *argc, char ***argv)
{
    uint64_t entered = tlog_start_prepare();
    return finish_init(function, return_word, entered, PMPI_Init(argc, argv));
}

int tlog_init_thread(uint16_t function, tlog_return_word *return_word, int *argc, char ***argv,
                     int required, int *provided)
{
    uint64_t entered = tlog_start_prepare();
    return finish_init(function, return_word, entered,
                       PMPI_Init_thread(argc, argv, required, provided));
}

int tlog_finalize_world(uint16_t function, tlog_return_word *return_word)
{
    tlog_finish_expect(function, return_word);
    /* MPICH would delay the callbacks of MPI_COMM_SELF until the last session ends. */
    if (tlog_job.has_session)
        tlog_finish_world();
    return PMPI_Finalize();
}

int tlog_abort(uint16_t function, tlog_return_word *return_word, MPI_Comm comm, int code)
{
    struct tlog_call call;
    if (!tlog_call_begin(&call, return_word, function))
        return PMPI_Abort(comm, code);
    tlog_enter(&call);
    tlog_finish_say_where("the trace up to MPI_Abort is in");
    int error = PMPI_Abort(comm, code);
    tlog_leave_plain(&call, error);
    return error;
}

int tlog_pcontrol(uint16_t function, tlog_return_word *return_word, int level)
{
    (void)function, (void)return_word;
    struct tlog_thread *recorder = tlog_thread_current();
    if (recorder && (level == 0 || level == 1) && tlog_run_pause(level == 0)) {
        tlog_skips_write(recorder);
        tlog_ring_put_now(&recorder->ring, (struct tlog_record){.kind = TLOG_RECORD_RECORDING,
                                                                .arg = (uint32_t)level});
    }
    return PMPI_Pcontrol(level);
}
