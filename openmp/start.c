#include "libtrace/record/run.h"
#include "openmp/openmp.h"

/* The OpenMP runtime and MPI may start at once, on two threads. Each sets its own variable before
 * it reads the other's, so at least one sees both. */
static const struct tlog_ompt_state *ompt_state;
static size_t startup_objects;
static bool started;

static bool is_on(void)
{
    return __atomic_load_n(&started, __ATOMIC_SEQ_CST) && tlog_run_state() != TLOG_ENDED;
}

static void register_ompt_callbacks(void)
{
    const struct tlog_ompt_state *state = __atomic_load_n(&ompt_state, __ATOMIC_SEQ_CST);
    if (!state)
        return;
    tlog_any_function *set_callback = __atomic_load_n(&state->set_callback, __ATOMIC_SEQ_CST);
    tlog_run_note_openmp_gap(set_callback && !tlog_ompt_register(set_callback)
                                 ? TLOG_GAP_RUNTIME
                                 : __atomic_load_n(&state->gap, __ATOMIC_SEQ_CST));
}

static void redirect(void)
{
    tlog_run_note_openmp_gap(
        tlog_gomp_redirect(__atomic_load_n(&startup_objects, __ATOMIC_RELAXED)));
}

void tlog_openmp_set_ompt_state(const struct tlog_ompt_state *state)
{
    __atomic_store_n(&ompt_state, state, __ATOMIC_SEQ_CST);
    if (is_on())
        register_ompt_callbacks();
}

void tlog_openmp_new_libraries(size_t loaded_at_start)
{
    __atomic_store_n(&startup_objects, loaded_at_start, __ATOMIC_RELAXED);
    if (is_on())
        redirect();
}

void tlog_openmp_start(void)
{
    if (!tlog_run.settings.openmp) {
        tlog_run_note_openmp_gap(TLOG_GAP_OFF);
        return;
    }
    __atomic_store_n(&started, true, __ATOMIC_SEQ_CST);
    register_ompt_callbacks();
    redirect();
}
