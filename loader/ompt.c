#include "loader/ompt.h"

#include "libtrace/record/settings.h"
#include "loader/launcher.h"
#include "loader/loader.h"
#include "loader/objects.h"

#include <errno.h>
#include <stdlib.h>

/* The OpenMP standard's ompt_start_tool_result_t. GCC has no header for it. */
struct tool {
    int (*initialize)(tlog_any_function *(*look_up)(const char *name), int device, void *data);
    void (*finalize)(void *data);
    uint64_t data;
};

typedef struct tool *start_tool(unsigned version, const char *runtime);

static struct tlog_ompt_state state;

void tlog_ompt_notify_tracer(void)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    const struct tlog_tracer *tracer = tlog_loaded_tracer();
    if (tracer)
        tracer->set_ompt_state(&state);
}

/* The tool has no callbacks until MPI starts, and so costs nothing. */
static int initialize(tlog_any_function *(*look_up)(const char *name), int device, void *data)
{
    (void)device, (void)data;
    __atomic_store_n(&state.set_callback, look_up("ompt_set_callback"), __ATOMIC_SEQ_CST);
    tlog_ompt_notify_tracer();
    return 1;
}

static void finalize(void *data)
{
    (void)data;
    __atomic_store_n(&state.set_callback, NULL, __ATOMIC_SEQ_CST);
}

struct survey {
    start_tool *other_tool;
    bool has_mpi;
    bool has_sanitizer; /* ThreadSanitizer, for which the runtime loads a tool by itself */
};

static int examine_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct survey *survey = context;
    struct tlog_object object = tlog_object_of(info);
    if (tlog_object_holds(&object, &state))
        return 0;
    survey->has_mpi |= tlog_object_function(&object, "PMPI_Init") != NULL;
    survey->has_sanitizer |= tlog_object_function(&object, "__tsan_init") != NULL;
    /* The runtime's own definition only looks for the next. */
    if (!survey->other_tool && !tlog_object_function(&object, "__kmpc_fork_call"))
        survey->other_tool = (start_tool *)tlog_object_function(&object, "ompt_start_tool");
    return 0;
}

static bool is_wanted(void)
{
    struct tlog_settings *settings = malloc(sizeof *settings);
    if (settings)
        tlog_settings_read(settings);
    bool wanted = settings && settings->openmp;
    free(settings);
    return wanted;
}

/* A runtime takes one tool, and the user's own comes first. */
TLOG_EXPORT struct tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static struct tool own = {initialize, finalize, 0};
    int saved_errno = errno;
    struct survey survey = {0};
    dl_iterate_phdr(examine_object, &survey);
    struct tool *tool = survey.other_tool ? survey.other_tool(version, runtime) : NULL;
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");
    bool is_taken = tool || (libraries && *libraries) || survey.has_sanitizer;
    /* Python may load MPI much later, but then a launcher's variables are set. */
    bool may_start_mpi = survey.has_mpi || tlog_launcher_rank();
    if (!is_taken && may_start_mpi && is_wanted()) {
        tool = &own;
    } else {
        __atomic_store_n(&state.gap, is_taken ? TLOG_GAP_OTHER_TOOL : TLOG_GAP_RUNTIME,
                         __ATOMIC_SEQ_CST);
        tlog_ompt_notify_tracer();
    }
    errno = saved_errno;
    return tool;
}
