/* libgomp runs tasks inside its barriers, where they must not pass for idling. It also copies a
 * task's data and writes into it, so nothing can be added there. Instead, each body that the
 * program has gets one of a fixed number of trampolines, which knows it by its place in a table. */
#include "libtrace/format/hash.h"
#include "libtrace/record/openmp.h"
#include "libtrace/record/run.h"
#include "openmp/openmp.h"

enum { BITS = 10, PLACES = 1 << BITS };

static tlog_gomp_body *bodies[PLACES];

__attribute__((noinline)) static void run_task(void *data, unsigned place)
{
    tlog_gomp_body *body = __atomic_load_n(&bodies[place], __ATOMIC_ACQUIRE);
    /* A site is a return address, which lies behind the instruction that it names. */
    tlog_openmp_task((uintptr_t)body + 1, &body);
    body(data);
    tlog_openmp_task_end(&body);
}

/* These make the octal numbers from 00000 to 01777. */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n)                                                                             \
    TIMES_8(X, n##0)                                                                               \
    TIMES_8(X, n##1)                                                                               \
    TIMES_8(X, n##2)                                                                               \
    TIMES_8(X, n##3) TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_512(X, n)                                                                            \
    TIMES_64(X, n##0)                                                                              \
    TIMES_64(X, n##1)                                                                              \
    TIMES_64(X, n##2)                                                                              \
    TIMES_64(X, n##3) TIMES_64(X, n##4) TIMES_64(X, n##5) TIMES_64(X, n##6) TIMES_64(X, n##7)
#define EACH_PLACE(X) TIMES_512(X, 00) TIMES_512(X, 01)

#define DEFINE(place)                                                                              \
    static void task_##place(void *data)                                                           \
    {                                                                                              \
        run_task(data, place);                                                                     \
    }
EACH_PLACE(DEFINE)

#define NAME(place) task_##place,
static tlog_gomp_body *const trampolines[PLACES] = {EACH_PLACE(NAME)};

tlog_gomp_body *tlog_gomp_task_for(tlog_gomp_body *body)
{
    size_t home = (uintptr_t)body * TLOG_HASH_MULTIPLIER >> (64 - BITS);
    for (size_t step = 0; step < PLACES; step++) {
        size_t place = (home + step) % PLACES;
        tlog_gomp_body *known = __atomic_load_n(&bodies[place], __ATOMIC_ACQUIRE);
        if (!known && __atomic_compare_exchange_n(&bodies[place], &known, body, false,
                                                  __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            known = body;
        if (known == body)
            return trampolines[place];
    }
    tlog_run_note_openmp_gap(TLOG_GAP_TASKS);
    return body;
}
