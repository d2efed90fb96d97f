/* Connects the recorder to the process's OpenMP runtimes, once MPI has started. */
#ifndef TLOG_OPENMP_OPENMP_H
#define TLOG_OPENMP_OPENMP_H

#include "libtrace/format/hints.h"
#include "loader/tracer.h"

#include <stdbool.h>

/* start.c */
void tlog_openmp_start(void);
void tlog_openmp_set_ompt_state(const struct tlog_ompt_state *state);
void tlog_openmp_new_libraries(size_t loaded_at_start);

/* ompt.c: returns false if the runtime lacks a callback that is needed. */
bool tlog_ompt_register(tlog_any_function *set_callback);

/* imports.c: points the calls of libgomp in all loaded objects at the wrappers. */
enum tlog_openmp_gap tlog_gomp_redirect(size_t loaded_at_start);

/* gomp.c */
typedef int tlog_gomp_query(void);

/* The queries are those of the same library, and NULL if it lacks them. */
struct tlog_gomp_target {
    tlog_any_function *function;
    tlog_gomp_query *team_size;
    tlog_gomp_query *member;
    tlog_gomp_query *default_size;
    tlog_gomp_query *is_dynamic;
    tlog_gomp_query *thread_limit;
};

bool tlog_gomp_is_wrapped(const char *name);
/* The wrapper that leads to `target`, or NULL if there can be none. One thread at a time. */
tlog_any_function *tlog_gomp_wrapper(const char *name, struct tlog_gomp_target target);

/* Whether an address lies in the tracer's own code. The linker defines these two. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern TLOG_HIDDEN const char __ehdr_start[], __etext[];

static inline bool tlog_gomp_is_own(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)__etext;
}

/* gomp_tasks.c: a function that runs `body` as a task, or `body` itself. */
typedef void tlog_gomp_body(void *data);
tlog_gomp_body *tlog_gomp_task_for(tlog_gomp_body *body);

#endif
