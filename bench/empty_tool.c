/* An OMPT tool that takes tlog's callbacks and does nothing: what libomp costs any tool. */
#include <stddef.h>

typedef void any_function(void);

static void nothing(void) {}

static int initialize(any_function *(*look_up)(const char *name))
{
    /* The standard's numbers for regions, tasks, waits and mutexes. */
    static const int events[] = {3, 4, 5, 6, 7, 16, 26, 27};
    int (*set_callback)(int, any_function *) =
        (int (*)(int, any_function *))look_up("ompt_set_callback");
    for (size_t index = 0; index < sizeof events / sizeof *events; index++)
        set_callback(events[index], nothing);
    return 1;
}

void *ompt_start_tool(void)
{
    static any_function *tool[] = {(any_function *)initialize, nothing, NULL};
    return (void *)tool;
}
