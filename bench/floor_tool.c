/* The least that any tracer must do under libomp: an OMPT tool that reads the counter and stores 16
 * bytes at a region's fork and join, and where each thread of a team begins and ends its work. */
#include "stamp.h"

#include <stddef.h>

typedef void any_function(void);

enum { PARALLEL_BEGIN = 3, PARALLEL_END = 4, IMPLICIT_TASK = 7, SYNC_REGION_WAIT = 16 };
enum { SCOPE_BEGIN = 1 };

static _Thread_local struct stamps stamps __attribute__((tls_model("initial-exec")));

static void region(void)
{
    stamp_in(&stamps);
}

static void implicit_task(int endpoint, void *parallel, void *task, unsigned size)
{
    (void)parallel, (void)task;
    if (endpoint == SCOPE_BEGIN && size > 1)
        stamp_in(&stamps);
}

static void barrier(int kind, int endpoint)
{
    (void)kind;
    if (endpoint == SCOPE_BEGIN)
        stamp_in(&stamps);
}

static int initialize(any_function *(*look_up)(const char *name))
{
    int (*set_callback)(int, any_function *) =
        (int (*)(int, any_function *))look_up("ompt_set_callback");
    set_callback(PARALLEL_BEGIN, region);
    set_callback(PARALLEL_END, region);
    set_callback(IMPLICIT_TASK, (any_function *)implicit_task);
    set_callback(SYNC_REGION_WAIT, (any_function *)barrier);
    return 1;
}

static void finalize(void) {}

void *ompt_start_tool(void)
{
    static any_function *tool[] = {(any_function *)initialize, finalize, NULL};
    return (void *)tool;
}
