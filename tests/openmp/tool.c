/* A user's own OMPT tool, which only says that the runtime has taken it. */
#include <stdio.h>

static int initialize(void *look_up, int device, void *data)
{
    (void)look_up, (void)device, (void)data;
    puts("the user's tool runs");
    return 1;
}

static void finalize(void *data)
{
    (void)data;
}

void *ompt_start_tool(unsigned version, const char *runtime)
{
    (void)version, (void)runtime;
    static struct {
        int (*initialize)(void *, int, void *);
        void (*finalize)(void *);
        void *data;
    } tool = {initialize, finalize, NULL};
    return &tool;
}
