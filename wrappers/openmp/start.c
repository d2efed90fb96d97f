#include "libtrace/record/run.h"
#include "wrappers/openmp/openmp.h"

/* Each side stores its own news before it looks at the other's, so one of them sees both. */
static const struct tlog_ompt_offer *ompt_offer;
static size_t startup_objects;
static bool started;

static bool is_on(void)
{
    return __atomic_load_n(&started, __ATOMIC_SEQ_CST) && tlog_run_state() != TLOG_ENDED;
}

static void accept_offer(void)
{
    const struct tlog_ompt_offer *offer = __atomic_load_n(&ompt_offer, __ATOMIC_SEQ_CST);
    if (!offer)
        return;
    tlog_any_function *set_callback = __atomic_load_n(&offer->set_callback, __ATOMIC_SEQ_CST);
    tlog_run_note_openmp_gap(set_callback && !tlog_ompt_register(set_callback)
                                 ? TLOG_GAP_RUNTIME
                                 : __atomic_load_n(&offer->gap, __ATOMIC_SEQ_CST));
}

static void redirect(void)
{
    tlog_run_note_openmp_gap(
        tlog_gomp_redirect(__atomic_load_n(&startup_objects, __ATOMIC_RELAXED)));
}

void tlog_openmp_take_offer(const struct tlog_ompt_offer *offer)
{
    __atomic_store_n(&ompt_offer, offer, __ATOMIC_SEQ_CST);
    if (is_on())
        accept_offer();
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
    accept_offer();
    redirect();
}
